"""A required workflow whose `paths` or `paths-ignore` keeps it from starting on a candidate."""

import re

import pytest
from inline_snapshot import snapshot
from ruamel.yaml import YAML

from bot.report.names import Names
from bot.report.train.causes import explain
from rules.train.causes import Cause, CheckNote, ReasonCode
from rules.train.workflow_triggers import filtered_checks
from tests.checks.model import REPO, Model
from tests.support.replies import stable
from tests.train.stories import add_ci, config, state

PATH = ".github/workflows/ci.yml"


def workflow(push):
    return f"on:\n  push: {{{push}}}\njobs:\n  ci: {{}}\n"


@pytest.mark.parametrize(
    ("push", "changed", "key"),
    [
        ("paths: ['src/**']", "docs/a.md", "paths"),
        ("paths: ['src/**']", "docs/a.md src/a/b.py", ""),
        ("paths: ['**/*.py']", "a.py", ""),
        ("paths: ['*.py']", "src/a.py", "paths"),
        ("paths: ['src/**', '!**.md']", "src/a.md", "paths"),
        ("paths-ignore: ['docs/**', '**/README.md']", "docs/a.md README.md", "paths-ignore"),
        ("paths-ignore: ['docs/**']", "docs/a.md a.py", ""),
        ("paths: ['src/**'], branches: [main]", "docs/a.md", ""),
        ("paths: ['[']", "docs/a.md", ""),
        ("branches: ['**']", "docs/a.md", ""),
    ],
)
def test_a_filter_is_named_only_where_it_alone_stops_the_check(push, changed, key):
    files, asked = {PATH: workflow(push).encode()}, (["ci"], "merge-train/main/1", changed.split())
    assert filtered_checks(files, *asked) == ({"ci": (PATH, key)} if key else {})
    assert not filtered_checks(files | {"other.yml": workflow("").encode()}, *asked)


@pytest.mark.parametrize(
    "checks", [["a  b   c"], [f"test (ubuntu, shard {it})" for it in range(20)]]
)
def test_the_line_for_the_config_can_be_copied(checks):
    cause = Cause(ReasonCode.NO_TRIGGER, checks=tuple(map(CheckNote, checks)), detail="paths")
    said = explain(cause, Names(Model([]).snapshot, "https://github.test", REPO))
    assert YAML().load(re.search("put `(.*?)`", said)[1]) == {"train": {"may_skip": checks}}


async def test_the_filter_is_named_at_once_and_at_the_deadline_and_removing_it_works(world):
    job = add_ci(world, diff="paths", paths=["src/*"])
    files = {PATH: workflow("branches: ['merge-train/**'], paths: ['src/**']")}
    app = await world.repo("app", files, config=config(start_timeout="1m"))
    pull = await app.open_pull("Docs", {"docs/a.md": "a\n"})
    await pull.by(world.maintainer).comment("/merge-train")
    await world.settle()
    await world.advance(61)
    assert list(map(stable, world.take_replies()[1:])) == snapshot(
        [
            """\
**Still queued, but it cannot go on.** The train waits for `ci`, which these files do not start. The `push` trigger in `.github/workflows/ci.yml` is filtered by `paths`, and a check that does not start never counts as a pass. Do one of these:

- Remove the filter, so that it always runs.
- Move the filter into the workflow, as an `if:` on its steps, so that it passes at once where it has nothing to do.
- Move it to an `if:` on the job, and put `train: {may_skip: ["ci"]}` in `.github/merge-train.yml`.

Once that is on app's `main`, this goes on by itself.\
""",
            """\
**Still queued, but it cannot go on.** `ci` never started on the test merge for app's `main`. The `push` trigger in `.github/workflows/ci.yml` is filtered by `paths`, and a check that does not start never counts as a pass. Do one of these:

- Remove the filter, so that it always runs.
- Move the filter into the workflow, as an `if:` on its steps, so that it passes at once where it has nothing to do.
- Move it to an `if:` on the job, and put `train: {may_skip: ["ci"]}` in `.github/merge-train.yml`.

Afterwards, `/merge-train retry` tries again.\
""",
        ]
    )
    job.paths = None
    await app.commit("main", {PATH: workflow("branches: ['merge-train/**']")}, "CI")
    await world.settle()
    assert await state(pull) == "merged"
    world.take_replies()
