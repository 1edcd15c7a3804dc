"""A port's order, its commits and its triggers, without a server."""

from datetime import UTC, datetime

import pytest

from bot.git.merges import MergeConflict
from bot.git.output import GitIdentity
from bot.report.twins import commit_message
from bot.work.twins.original import OriginalChange, picked_from
from rules.keys import Branch
from rules.pulls import PullState
from rules.twins.auto_port import advance_cursor, landed_twin_branches, start_cursor
from rules.twins.jobs import plan_stacks, prepare_job
from rules.twins.requests import TwinRequest, TwinResult
from rules.vocabulary import RuleKind
from tests.support.repos import numbered
from tests.twins.lines import REPO, a, key

BOT = GitIdentity("merge-train[bot]", "bot@example.invalid", datetime(2020, 1, 1, tzinfo=UTC))


@pytest.mark.parametrize(
    ("providers", "expected"),
    [
        ({}, "1 2 3 4"),
        ({2: [1], 3: [1]}, "1 2<1 3<1 4"),
        ({4: [1, 3]}, "1 2 3<1 4<3"),
        ({2: [1], 4: [2, 3]}, "1 2<1 3<2 4<3"),
        ({1: [3]}, "3 1<3 2 4"),
        ({1: [2], 2: [1], 3: [9]}, "2 1<2 3 4"),
    ],
)
def test_twins_are_stacked_only_where_they_must_be(providers, expected):
    wanted = {key(n): set(map(key, providers.get(n, ()))) for n in range(1, 5)}
    steps = plan_stacks(list(wanted), wanted)
    shown = [f"{s.key.number}<{s.after.number}" if s.after else str(s.key.number) for s in steps]
    assert " ".join(shown) == expected


async def ported(lines, start, commits):
    """The messages and the file `a` that the commits give on main."""
    repository, main = lines.repository, lines.repo["main"]
    own = await repository.commits(commits)
    head = await OriginalChange(
        repository, "acme/app#1", "Title", start, commits[-1], own, BOT
    ).onto(main)
    if isinstance(head, MergeConflict):
        return head.files
    made = await repository.commits(
        lines.repo.git("rev-list", "--reverse", head, f"^{main}").split()
    )
    assert {sha for commit in made for sha in picked_from(commit)} <= set(commits)
    return [commit.subject for commit in made], lines.repo.git("show", f"{head}:a") + "\n"


@pytest.mark.parametrize(
    ("in_merge", "subjects", "result"),
    [
        ({}, ["Own"], numbered("a", l3="x")),
        (
            a(l3="x", l20="hidden"),
            ["Own", "Apply what the original's merge commits changed"],
            numbered("a", l3="x", l20="hidden"),
        ),
    ],
    ids=["plain", "with a change of its own"],
)
async def test_a_merge_of_the_base_brings_only_what_it_changed(lines, in_merge, subjects, result):
    own = lines.repo.commit("pr", a(l3="x"), "Own", on="beta")
    start = lines.repo.commit("beta", {"b": "beta only\n"})
    merge = lines.repo.commit("pr", {"b": "beta only\n"} | in_merge, "Merge", merging=["beta"])
    assert await ported(lines, start, [own, merge]) == (subjects, result)


async def test_commits_that_conflict_only_on_the_way_are_ported_as_one(lines):
    lines.repo.commit("main", a(l20="main"))
    first = lines.repo.commit("pr", a(l3="x", l20="detour"), on="beta")
    second = lines.repo.commit("pr", a(l3="x"))
    start = lines.repo["beta"]
    assert await ported(lines, start, [first, second]) == (["Title"], a(l3="x", l20="main")["a"])
    assert await ported(lines, start, [first]) == ("a",)


def test_the_origin_joins_a_messages_own_trailers():
    message = commit_message("Fix: it\n\nSigned-off-by: A <a@b>\n", "acme/app#1", ["abc"])
    assert message.endswith("<a@b>\nPorted-from: acme/app#1\n(cherry picked from commit abc)")
    assert commit_message("Fix: it", "acme/app#1", []) == "Fix: it\n\nPorted-from: acme/app#1"


async def test_what_needs_no_port_is_told_apart(lines):
    lines.repo.commit("main", {"hotfix": "1\n", "other": "2\n"})
    lines.open(1, "beta", {"other": "resolved\n"}, merging=["main"])
    lines.open(2, "beta", {"hotfix": "1\n"})
    lines.land(3, "beta", a(l3="reverted"))
    lines.land(4, "beta", a())
    for number in (5, 6, 7, 8):
        lines.open(number, "beta", {f"file{number}": "new\n"})
    lines.say(5, None, why="beta only")
    lines.open(16, "main", {"file6": "new\n"})
    lines.open(17, "main", {"file7": "new\n"})
    lines.say(17, 7)
    lines.say(5, 8, kind=RuleKind.SUPERSEDES)
    expected = {
        1: TwinResult.SYNC,
        2: TwinResult.PRESENT,
        3: TwinResult.NOT_LIVE,
        5: TwinResult.EXCUSED,
        6: TwinResult.LOOKALIKE,
        7: TwinResult.HAS_TWIN,
        8: TwinResult.NOT_LIVE,
    }
    request = TwinRequest("test", (), "beta", "canonical")

    def results(context):
        return {
            number: prepare_job(context, request, key(number), None).result for number in expected
        }

    assert await lines.within("beta", results) == expected


async def test_each_landing_is_noticed_once_and_an_old_one_never(lines):
    lines.land(2, "beta", {"two": "\n"})
    lines.open(3, "beta", {"three": "\n"})
    watch = start_cursor(await lines.snapshot(), REPO)

    lines.land(1, "beta", {"read_late": "\n"})
    lines.land(6, "beta", {"six": "\n"})
    lines.land(7, "main", {"seven": "\n"})
    lines.change(3, state=PullState.CLOSED)
    landed, watch = advance_cursor(await lines.snapshot(), REPO, watch)
    assert [it.key for it in landed] == [key(6), key(7)]

    lines.land(5, "beta", {"five": "\n"})
    lines.say(3, 2, kind=RuleKind.LANDED_AS)
    landed, watch = advance_cursor(await lines.snapshot(), REPO, watch)
    assert [it.key for it in landed] == [key(3), key(5)]
    assert advance_cursor(await lines.snapshot(), REPO, watch) == ([], watch)


async def test_a_ports_branch_is_spent_only_as_it_landed_and_while_nobody_uses_it(lines):
    def from_port(number):
        branch = Branch(REPO, f"merge-train-port/canonical/{number}")
        lines.repo.branch(branch.name, f"pr-{number}")
        lines.change(number, head_branch=branch)
        return branch

    for number in range(1, 8):
        lines.land(number, "main", {f"file-{number}": "new\n"})
    spent, pushed_to, stacked_on, reused, _, _ = map(from_port, range(1, 7))
    lines.repo.commit(pushed_to.name, {"late": "never landed\n"})
    lines.open(11, stacked_on.name, {"child": "new\n"})
    lines.open(12, "beta", {"again": "new\n"})
    lines.change(12, head_branch=reused)
    lines.change(5, state=PullState.CLOSED, merge_commit=None)
    lines.change(6, base=stacked_on)
    assert list(landed_twin_branches(await lines.snapshot())) == [spent]
