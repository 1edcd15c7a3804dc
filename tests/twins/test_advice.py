"""No advice leads to a commit on a channel's branch."""

import pytest
from inline_snapshot import snapshot

from bot.report.names import Names
from bot.report.train.causes import explain
from rules.keys import Branch
from rules.train.causes import Cause, CheckNote, ReasonCode
from tests.support.replies import stable
from tests.twins.lines import CONFIG, REPO, a, key
from tests.twins.test_verdicts import FRAGMENT

ELSEWHERE = "Start a new branch from `beta`, merge `main` into it"


async def test_a_check_sends_no_fix_to_a_channels_branch(world):
    app = await world.repo(
        files=a(), config=CONFIG + "fragments: {format: lil, required_in: [beta]}\n"
    )
    await app.branch("beta")
    markers = {"b": "<<<<<<< ours\n1\n=======\n2\n>>>>>>> theirs\n"}
    await app.commit("main", markers)
    sync = await app.open_pull("Sync", head="main", base="beta")
    plain = await app.open_pull("Plain", markers, base="beta")

    said = (await world.check(sync)).summary
    assert stable(said) == snapshot("""\
- ❌ **Adds conflict markers at `b:1`**

  **Next:** app#1 comes from a channel's branch, so commit nothing to it. Start a new branch from `beta`, merge `main` into it, and open a pull request from there instead. On the new branch, resolve the conflict and push. If they are meant, give the file a `conflict-marker-size` in `.gitattributes`, or have someone with write access comment `/merge-train override <why>`.

- ❌ **Needs a release fragment**

  Each pull request for this branch must add one. Editing, renaming or deleting an old one does not count.

  **Next:** app#1 comes from a channel's branch, so commit nothing to it. Start a new branch from `beta`, merge `main` into it, and open a pull request from there instead. On the new branch, check this draft of `.lil/changes/app-1.json`, then commit it.

  ```json
  {
    "schema": "local-inference-release-change/v1",
    "id": "app-1",
    "category": "fix",
    "summary": "Sync",
    "models": ["all"],
    "compatibility": "No user action required.",
    "pull_requests": [1],
    "authors": ["maintainer"]
  }
  ```\
""")
    assert "/new/" not in said
    assert said.count(ELSEWHERE) == said.count("**Next:**") == 2
    said = (await world.check(plain)).summary
    assert "/new/plain?" in said
    assert stable(said) == snapshot("""\
- ❌ **Adds conflict markers at `b:1`**

  **Next:** Resolve the conflict and push. If they are meant, give the file a `conflict-marker-size` in `.gitattributes`, or have someone with write access comment `/merge-train override <why>`.

- ❌ **Needs a release fragment**

  Each pull request for this branch must add one. Editing, renaming or deleting an old one does not count.

  **Next:** Check this draft of `.lil/changes/app-2.json`, then create it in this branch.

  ```json
  {
    "schema": "local-inference-release-change/v1",
    "id": "app-2",
    "category": "fix",
    "summary": "Plain",
    "models": ["all"],
    "compatibility": "No user action required.",
    "pull_requests": [2],
    "authors": ["maintainer"]
  }
  ```\
""")

    await app.commit("main", {FRAGMENT: "{}"})
    assert stable((await world.tip_check(app)).summary) == snapshot("""\
- ❌ **`.lil/changes/app-1.json` is not valid**

  - Line 1: `schema` is missing. Add it, set to `local-inference-release-change/v1`.
  - Line 1: `id` is missing. Add it.
  - Line 1: `category` is missing. Add it, set to `breaking`, `compatibility`, `feature`, `fix`, `internal` or `performance`.
  - Line 1: `summary` is missing. Add it.
  - Line 1: `compatibility` is missing. Add it.
  - Line 1: `models` is missing. Add it.
  - Line 1: It names no pull request and no author. Put a number in `pull_requests`, or a name in `authors`.

  **Next:** Open a pull request for this, from a new branch. On the new branch, correct it and push. `merge-train fragments` checks it beforehand.

Last pushed by @maintainer.\
""")


@pytest.mark.parametrize(
    "why",
    [
        *(ReasonCode.CONFLICT, ReasonCode.CANNOT_REBASE, ReasonCode.CARRIES_REMOVED),
        *(ReasonCode.NOTHING_TO_MERGE, ReasonCode.CHECKS_FAILED, ReasonCode.BEHIND),
    ],
)
async def test_nor_does_the_train(lines, why):
    lines.open(1, "beta", a(l3="x"))
    # A failed run is its whole unit's, so its cause names no pull request.
    pull = None if why is ReasonCode.CHECKS_FAILED else key(1)
    cause = Cause(why, Branch(REPO, "beta"), pull, checks=(CheckNote("ci"),))

    async def said():
        return stable(explain(cause, Names(await lines.snapshot(), "https://github.example", REPO)))

    assert "new branch" not in await said()
    lines.change(1, head_branch=Branch(REPO, "main"))
    assert "Start a new branch from `beta`" in await said()
    assert "Merge the branch into it" not in await said()
    assert "Rebase it" not in await said()
