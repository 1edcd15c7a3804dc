"""What one channel has reverted does not land in another, or come back from there, unsaid."""

from dataclasses import replace

import pytest
from inline_snapshot import snapshot

from rules.keys import Branch, CommitKey
from rules.pulls import PullState
from rules.vocabulary import Likeness, RuleKind
from tests.audit.stories import audit_issue, audit_of
from tests.checks.reading import BLOCKED, PASSED, conclusions, verdict
from tests.support.replies import stable
from tests.support.repos import numbered
from tests.support.world import LANES
from tests.train.stories import add_ci, ci_finishes, config, queue, queue_at_once, state
from tests.twins.lines import REPO, a
from tests.twins.test_port import landed, two_lines

FAST = a(l3="fast")


@pytest.fixture
def world_lanes(world_lanes):
    return world_lanes | {"audit": LANES["audit"]}


async def blockers(lines, number):
    return [each.code for each in await lines.findings(number) if each.blocks]


async def test_a_revert_stops_the_twin_and_then_the_sync_and_the_audit_tells(world):
    app = await two_lines(world)
    original = await landed(app, "Speed up", FAST)
    twin = await app.open_pull("Speed up main", FAST, body="Twin: #1")
    assert await conclusions(world, twin) == [PASSED]
    await landed(app, "Too fast", a())
    assert await verdict(world, twin) == (BLOCKED, "Its twin app#1 was reverted by app#3")
    await world.command(twin, "/merge-train override main wants it")
    assert await conclusions(world, twin) == [PASSED]
    await twin.merge("squash")

    sync = await app.open_pull("Sync", head="main", base="beta")
    assert await verdict(world, sync) == (BLOCKED, "Would undo app#3, the revert of app#1")
    assert stable((await world.check(sync)).summary) == snapshot("""\
- ⏳ **Would undo app#3, the revert of app#1**

  It brings app#1 “Speed up” back to app's `beta` from another channel. To land it anyway, someone with write access can comment `/merge-train override <why>`.

  **Next:** app#4 comes from a channel's branch, so commit nothing to it. Start a new branch from `beta`, merge `main` into it, and open a pull request from there instead. On the new branch, revert that change again, and push.\
""")
    await sync.merge()
    report = await audit_of(world, await audit_issue(world, original.repo))
    assert report == snapshot("""\
# Audit: `beta` against `canonical`

**`canonical` lacks no change of `beta`.** No file differs.

## Findings

**1 sync that undid a revert.** Unless the change is wanted there, open a pull request that reverts it again. If it is, say so of the sync, as in `/merge-train app#4 twin none (why)`.

- app#4 brought `<sha>` back to `beta`, which `<sha>` had reverted

## Changes in app

`beta` is at `<sha>`. `main` is at `<sha>`, which is an ancestor of it.

### What makes no difference

| Change | Why | Summary |
| --- | --- | --- |
| app#1 | `canonical` cherry-picked it: app#2 (landed) | Speed up |
| app#3 | none of its lines differ now | Too fast |
| app#4 | a sync from `canonical` | Sync |

## Plan

There is nothing to merge into `canonical`.\
""")


@pytest.mark.parametrize("said", [Likeness.SAME, Likeness.ADAPTED, Likeness.PARTIAL, None])
async def test_a_twin_waits_while_the_revert_stands_however_it_is_declared(lines, said):
    lines.land(1, "beta", FAST)
    lines.open(2, "main", a(l3="adapted") if said is Likeness.ADAPTED else FAST)
    if said:
        lines.say(2, 1, likeness=said)
    assert await blockers(lines, 2) == []
    revert = lines.repo.commit("beta", a())
    assert await blockers(lines, 2) == ["twin_reverted"]
    (first,) = await lines.findings(2)
    assert first.about[1].sha == revert

    lines.repo.commit("beta", FAST)
    assert await blockers(lines, 2) == []
    lines.repo.commit("beta", a())
    (second,) = await lines.findings(2)
    assert second.identity != first.identity, "An override of one revert would cover the next."


async def test_a_twin_that_landed_in_other_words_is_followed_there(lines):
    lines.open(1, "beta", FAST)
    lines.change(1, state=PullState.CLOSED)
    commit = lines.repo.commit("beta", a(l9="by hand"))
    lines.open(2, "main", FAST)
    lines.say(2, 1)
    lines.say(1, 1, kind=RuleKind.LANDED_AS)
    lines.rules[-1] = replace(lines.rules[-1], target=CommitKey(REPO, commit))
    assert await blockers(lines, 2) == []
    lines.repo.commit("beta", a())
    assert await blockers(lines, 2) == ["twin_reverted"]


async def test_a_revert_of_a_part_blocks_until_it_has_a_twin_too(lines):
    b = {"b": numbered("b", l3="fast")}
    lines.land(1, "beta", FAST | b)
    lines.land(2, "beta", {"b": numbered("b")})
    lines.open(3, "main", FAST | b)
    lines.say(3, 1)
    assert await blockers(lines, 3) == ["twin_reverted"]
    lines.open(4, "pr-3", {"b": numbered("b")})
    lines.say(4, 2)
    assert await blockers(lines, 3) == []


async def test_a_twin_of_the_fixed_change_passes_once_that_has_landed(lines):
    lines.land(1, "beta", FAST)
    lines.repo.commit("beta", a())
    lines.open(2, "beta", a(l9="safe"))
    lines.open(3, "main", a(l9="safe"))
    lines.say(3, 1, 2)
    assert await blockers(lines, 3) == ["twin_reverted"]
    merge = lines.repo.commit("beta", a(l9="safe"))
    lines.change(2, state=PullState.MERGED, merge_commit=merge)
    assert await blockers(lines, 3) == []


async def test_what_carries_the_twins_commits_waits_too(world):
    app = await two_lines(world)
    await landed(app, "Speed up", FAST)
    twin = await app.open_pull("Speed up main", FAST, body="Twin: #1")
    carrier = await app.open_pull("Built on it", start=twin.branch)
    await app.commit("beta", a())
    assert await conclusions(world, twin, carrier) == [BLOCKED, BLOCKED]


def straight_from_main(lines):
    lines.open(9, "main")
    lines.change(9, base=Branch(REPO, "beta"), head_branch=Branch(REPO, "main"))


def branched_from_main(lines):
    lines.open(9, "main", {"new": "x\n"})
    lines.change(9, base=Branch(REPO, "beta"))


def merged_on_a_branch(lines):
    lines.open(9, "beta", {"a": lines.repo.files("main")["a"]}, merging=["main"])


def merged_and_kept_out(lines):
    lines.open(9, "beta", {"new": "x\n"}, merging=["main"])


@pytest.mark.parametrize(
    ("sync", "expected"),
    [
        (straight_from_main, ["undoes_revert"]),
        (branched_from_main, ["undoes_revert"]),
        (merged_on_a_branch, ["undoes_revert"]),
        (merged_and_kept_out, []),
    ],
)
@pytest.mark.parametrize("twin", [FAST, a(l9="adapted")], ids=["undeclared", "adapted"])
async def test_a_sync_blocks_if_it_brings_the_change_back(lines, twin, sync, expected):
    lines.land(1, "beta", FAST)
    lines.land(2, "main", twin)
    if twin != FAST:
        lines.say(2, 1, likeness=Likeness.ADAPTED)
    lines.repo.commit("beta", a())
    sync(lines)
    assert await blockers(lines, 9) == expected


@pytest.mark.parametrize(
    ("change", "revert"),
    [
        (a(l3=None), a()),
        ({"new": "file\n"}, {"new": None}),
        ({"logo": b"\0new"}, {"logo": b"\0old"}),
    ],
    ids=["deletion", "new file", "binary"],
)
async def test_any_kind_of_change_is_noticed_and_none_that_both_reverted(lines, change, revert):
    for files in (change, revert):
        lines.repo.commit("beta", files)
    lines.repo.commit("main", change, "The twin")
    straight_from_main(lines)
    assert await blockers(lines, 9) == ["undoes_revert"]
    lines.repo.commit("main", revert | {"b": numbered("b", l3="more")})
    straight_from_main(lines)
    assert await blockers(lines, 9) == []


async def test_a_sync_may_not_take_mains_side_over_a_revert_of_what_both_had(lines):
    lines.repo.branch("beta", lines.repo.commit("main", FAST))
    lines.repo.commit("beta", a())
    lines.repo.commit("main", a(l3="fast", l4="next to it"))
    merged_on_a_branch(lines)
    assert await blockers(lines, 9) == ["undoes_revert"]


async def test_a_sync_that_edits_other_lines_of_the_file_passes(lines):
    for files in (FAST, a()):
        lines.repo.commit("beta", files)
    lines.repo.commit("main", a(l20="fast"))
    straight_from_main(lines)
    assert await blockers(lines, 9) == []


async def test_a_promotion_may_not_undo_canonicals_revert(lines):
    for files in (FAST, a()):
        lines.repo.commit("main", files)
    lines.repo.commit("beta", FAST, "The twin")
    lines.open(9, "beta")
    lines.change(9, base=Branch(REPO, "main"), head_branch=Branch(REPO, "beta"))
    assert await blockers(lines, 9) == ["undoes_revert"]


async def test_a_sync_does_not_land_in_one_batch_with_the_revert_that_it_undoes(world):
    add_ci(world)
    app = await two_lines(world, config(slots=1))
    await landed(app, "Speed up", FAST)
    await app.commit("main", FAST | {"other": "x\n"})
    revert = await app.open_pull("Too fast", a(), base="beta")
    sync = await app.open_pull("Sync", head="main", base="beta")
    await queue_at_once(world, revert, sync)
    assert [await state(each) for each in (revert, sync)] == ["merged", "open"]
    assert await app.read("a", "beta") == a()["a"]
    assert (await verdict(world, sync))[1].startswith("Would undo")


async def test_a_revert_whose_webhook_is_lost_still_stops_the_queued_twin(world):
    add_ci(world)
    app = await two_lines(world, config())
    await landed(app, "Speed up", FAST)
    twin = await app.open_pull("Speed up main", FAST, body="Twin: #1")
    world.sandbox.ci.hold()
    await queue(world, twin)
    with world.unheard():
        await app.commit("beta", a())
    await ci_finishes(world)
    await world.advance(5)
    assert await state(twin) == "open"
    assert await conclusions(world, twin) == [BLOCKED]


@pytest.mark.parametrize("through_a_branch", [False, True])
async def test_a_sync_may_bring_the_revert_of_a_revert_that_a_sync_brought(lines, through_a_branch):
    lines.repo.commit("beta", {"own": "beta's\n"})
    for files in (FAST, a()):
        lines.repo.commit("main", files)
        if through_a_branch:
            lines.repo.commit("sync", files, on="beta", merging=["main"])
        lines.repo.commit("beta", files, merging=["sync" if through_a_branch else "main"])
    lines.repo.commit("main", FAST)
    straight_from_main(lines)
    assert await blockers(lines, 9) == []


async def test_a_revert_inside_a_merge_is_the_branchs_own(lines):
    lines.repo.commit("main", FAST)
    lines.repo.commit("beta", FAST, merging=["main"])
    lines.repo.commit("main", {"more": "x\n"})
    lines.repo.commit("beta", a() | {"more": "x\n"}, merging=["main"])
    lines.repo.commit("main", a(l3="fast", l4="next to it"))
    merged_on_a_branch(lines)
    assert await blockers(lines, 9) == ["undoes_revert"]


async def test_a_twin_waits_while_a_force_push_has_removed_the_change(lines):
    start = lines.repo["beta"]
    lines.land(1, "beta", FAST)
    lines.open(2, "main", FAST)
    lines.say(2, 1)
    lines.repo.branch("beta", start)
    assert await lines.codes(2) == ["twin_reverted"]
    assert stable(await lines.text(2)) == snapshot("""\
- ⏳ **Its twin app#1 was removed by a force push**

  app#1 “Title 1” was merged into app's `beta`, and is no longer there. This would land that change here.

  **Next:** Close this, or wait until the change is back there. To land it anyway, someone with write access can comment `/merge-train override <why>`.\
""")
    lines.repo.commit("beta", FAST, "Again")
    assert await blockers(lines, 2) == []
