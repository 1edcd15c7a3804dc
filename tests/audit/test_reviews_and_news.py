"""What the audit shows beyond the difference: reviews, units, remarks, and what is new or open."""

import re
from dataclasses import replace
from datetime import timedelta

from inline_snapshot import snapshot

from bot.store import releases
from rules.keys import Branch, PullKey
from rules.releases.record import Release, ReleasePart, ReleaseState
from tests.audit.stories import FILES, audit_issue, audit_of, land_on_beta, planned
from tests.plans.test_restoring import lose_store
from tests.support.replies import stable
from tests.support.repos import numbered

A, B, C = ({f"{name}.py": numbered(name, l3="new")} for name in "abc")
DAY = 24 * 60 * 60


def section(report, title):
    found = re.search(rf"^(#+) {title}.*?\n\n(.*?)(?=\n\n##? |\Z)", report, re.M | re.S)
    return found and found[2]


async def test_a_twins_reviews_are_followed_and_a_rejected_one_is_not_ported_again(world):
    vllm, _, _ = await world.project(files=FILES)
    await land_on_beta(vllm, "Turned down", A)
    twin = await vllm.by(world.contributor).open_pull("Its twin", A, body="Twin: #1")
    await land_on_beta(vllm, "Dropped by its author", B)
    dropped = await vllm.by(world.contributor).open_pull("Its twin", B, body="Twin: #3")
    await dropped.by(world.outsider).review("No.", "REQUEST_CHANGES")
    await dropped.close()
    issue = await audit_issue(world, vllm)

    async def states():
        return re.findall(r"\| vllm#[24] \((.*?)\)", await audit_of(world, issue))

    assert await states() == ["open, unreviewed", "closed"]
    await twin.by(world.maintainer).approve()
    assert await states() == ["open, approved by maintainer", "closed"]
    await twin.by(world.maintainer).review("Too slow.", "REQUEST_CHANGES")
    await twin.by(world.maintainer).review("A comment changes nothing.")
    assert await states() == ["open, changes requested by maintainer", "closed"]
    await twin.close()
    assert await states() == ["rejected by maintainer", "closed"]

    skipped = await world.command(issue, "/merge-train port")
    assert "/pull/2#pullrequestreview-" in skipped
    assert stable(skipped) == snapshot("""\
Skipped 1 change:

- vllm#1: its twin vllm#2 was rejected by maintainer.

To try one again, reopen its twin, or ask for the port on its own pull request.\
""")
    assert stable(await world.reply(issue)) == "Opened vllm#6, the twin of vllm#3 in canonical."
    world.take_replies()

    await vllm.commit("main", A, "The same, by hand")
    assert section(await audit_of(world, issue), "What makes no difference") == snapshot("""\
| Change | Why | Summary |
| --- | --- | --- |
| vllm#1 | `canonical` cherry-picked it: `<sha>`; not through vllm#2 (rejected by maintainer) | Turned down |\
""")


async def test_an_included_pull_request_takes_the_place_of_a_twin(world):
    vllm, _, _ = await world.project(files=FILES)
    original = await vllm.open_pull("The original", A)
    both = await land_on_beta(vllm, "It, and more", A | B, body="Includes: #1")
    issue = await audit_issue(world, vllm)
    report = await audit_of(world, issue)
    assert "| vllm#1 (included, open, unreviewed) |" in report
    assert planned(report) == ["vllm#1"]
    assert "nothing to port" in await world.command(issue, "/merge-train port")
    assert stable(await world.command(both, "/merge-train port")) == snapshot(
        "vllm#2 was not ported: a twin would repeat what it includes, which is open for canonical as vllm#1. Land that first, and ask again if anything is left."
    )
    await original.merge()
    assert "Opened vllm#4" in stable(await world.command(both, "/merge-train port"))


async def test_units_shared_branches_and_what_is_open_or_new(world):
    vllm, b12x, docker = await world.project(files=FILES)
    with world.unheard():
        await land_on_beta(vllm, "Released", A)
        await land_on_beta(b12x, "Kernel", A, body="Take-With: vllm#1")
        await (await docker.open_pull("Use it", body="Depends-On: vllm#1")).merge()
        await (await docker.open_pull("Released too")).merge()
        lines = ((vllm, "beta"), (b12x, "beta"), (docker, "main"))
        parts = [ReleasePart(Branch(it.id, name), await it.tip(name)) for it, name in lines]
        await land_on_beta(vllm, "After the release", B)
        below = await vllm.open_pull("Open", C, base="beta")
        await vllm.open_pull("Stacked", base=below.branch, draft=True)
        await vllm.open_pull("Its twin", C, body="Twin: #3")
    await world.advance(2 * DAY)
    await (await docker.open_pull("Two days later")).merge()
    release = Release("v1", "beta", tuple(parts), world.clock.now(), "a", PullKey(0, 0), "")
    async with world.services.database.transaction() as connection:
        await releases.put(connection, vllm.id, replace(release, state=ReleaseState.PUBLISHED))
    await world.sweep()
    issue = await audit_issue(world, vllm)
    report = await audit_of(world, issue)
    assert section(report, "New since `v1`") == snapshot("""\
| Change | Landed | On `canonical` | Title |
| --- | --- | --- | --- |
| vllm#2 | <time> | lacking | After the release |
| docker#3 | <time> | shared branch | Two days later |\
""")
    assert section(report, "Changes in b12x") == snapshot("""\
`beta` is at `<sha>`. `main` is at `<sha>`, which is an ancestor of it.

### What `canonical` lacks

| Change | Commit | Author | State | Files | Twins | Take with | Summary |
| --- | --- | --- | --- | --- | --- | --- | --- |
| b12x#1 | `<sha>` | maintainer | absent | 1 | none | vllm#1 (not on its way) | Kernel |\
""")
    assert section(report, "Shared branches") == snapshot("""\
Both channels use these.

- docker: `main`, at `<sha>`

### Latest changes in docker

| Change | Landed | Author | Needs | Summary |
| --- | --- | --- | --- | --- |
| docker#1 | <time> | maintainer | vllm#1 (not on its way) | Use it |
| docker#3 | <time> | maintainer |  | Two days later |\
""")
    assert section(report, "Still open") == snapshot("""\
| Pull request | Author | State | Twins | Title |
| --- | --- | --- | --- | --- |
| vllm#3 | maintainer | open | vllm#5 (open, unreviewed) | Open |
| vllm#4 | maintainer | draft |  | Stacked |\
""")

    yesterday = (world.clock.now() - timedelta(days=1)).date()
    await issue.comment(f"/merge-train audit since {yesterday}")
    assert section(await audit_of(world, issue), f"New since `{yesterday}`") == snapshot("""\
| Change | Landed | On `canonical` | Title |
| --- | --- | --- | --- |
| docker#3 | <time> | shared branch | Two days later |\
""")
    assert stable(await world.command(issue, "/merge-train audit since 2026-02-30")) == snapshot("""\
`/merge-train audit` does not take `since 2026-02-30`. Write `/merge-train audit [CHANNEL] [since DATE]`, as in `/merge-train audit beta since 2026-03-31`.

Nothing was changed. Write a new comment: an edited one does not run.\
""")

    await docker.update(private=True)
    assert "Use it" not in await audit_of(world, issue)


async def test_remarks_belong_to_no_row(world, database_url):
    vllm, _, _ = await world.project()
    pull = await vllm.open_pull("For canonical")
    issue = await audit_issue(world, vllm)
    await pull.comment("/merge-train note a row would not show this")
    for words in ("First", "Nothing ships before Friday, @all", "First", "1 none", "Third"):
        await issue.comment(f"/merge-train note {words}")
    assert section(await audit_of(world, issue), "Remarks") == snapshot("""\
- *Remark 2 by maintainer:* Nothing ships before Friday, @all
- *Remark 3 by maintainer:* Third
- vllm#1 For canonical · *Note by maintainer:* a row would not show this\
""")
    assert stable(await world.command(issue, "/merge-train note 1 none")) == snapshot(
        "This audit has no remark 1, so nothing was removed. Each shows its number."
    )
    assert stable(await world.command(issue, "/merge-train note none")) == snapshot(
        "Say which remark to remove, by the number that it shows: `/merge-train note 2 none`."
    )


async def test_an_audit_comes_back_whole_after_a_lost_store(world, empty_store, tmp_path):
    vllm, _, _ = await world.project(files=FILES)
    await land_on_beta(vllm, "Noted", A)
    issue = await vllm.open_issue("Audit")
    await world.settle()
    with world.unheard():
        await issue.comment("/merge-train audit since 2020-01-01")
        world.sandbox.advance(5)
    await world.sweep()
    for words in ("First", "Second", "1 none", "vllm#1 waits for a benchmark"):
        await issue.comment(f"/merge-train note {words}")
    await world.advance(3 * DAY)
    await lose_store(world, empty_store, tmp_path / "new")
    await land_on_beta(vllm, "Afterwards", B)
    report = await audit_of(world, issue)
    assert section(report, "Remarks") == "- *Remark 2 by maintainer:* Second"
    assert "Afterwards" in section(report, "New since `2020-01-01`")
    assert "waits for a benchmark" in report
    world.take_replies()


async def test_what_is_new_includes_what_a_merge_of_the_lines_took_to_the_target(world):
    vllm, _, _ = await world.project(files=FILES)
    await land_on_beta(vllm, "Promoted", A)
    await (await vllm.open_pull("Promote", C, start="beta")).merge()
    await land_on_beta(vllm, "Not yet", B)
    issue = await vllm.open_issue("Audit")
    await world.command(issue, "/merge-train audit since 2020-01-01")
    new = section(await audit_of(world, issue), "New since")
    assert "| vllm#1 | <time> | in its history | Promoted |\n| vllm#3 | <time> | lacking |" in new
