"""The server keeps most of an audit for the next one. That must equal a fresh one all the same."""

from dataclasses import replace

import pytest

from bot.query import audit as queries
from bot.store import audits
from bot.work.audit import entries
from bot.work.audit.cache import AuditCaches
from bot.work.audit.comparison import ChannelAuditor
from bot.work.context.loader import ProjectLoader
from bot.work.context.resolver import FactSources
from bot.work.lanes import make_lanes
from rules.audit.channels import StoredFacts
from rules.audit.comparison import AuditStatus
from rules.content import PresenceState, UnknownReason, Unreadable
from rules.membership import RepoConfigFile, membership_of
from rules.presence.search import unknown_presence
from rules.project import Repo
from tests.audit.stories import audit_issue, land_on_beta
from tests.support.repos import numbered
from tests.support.world import CONFIG as CONFIG_PATH
from tests.twins.lines import CONFIG

FILES = {name: numbered(name) for name in "abcdef"}
A, B, C, D, E, F = ({name: numbered(name, l3="new")} for name in FILES)


@pytest.fixture
def world_lanes(world_lanes):
    return {name: lane for name, lane in world_lanes.items() if name not in ("plans", "port")}


async def two_lines(world, config=CONFIG):
    app = await world.repo(files=FILES, config=config)
    await app.branch("beta")
    return app


async def stored(world, app):
    await world.settle()
    async with world.services.database.reading() as connection:
        return (await audits.latest(connection, app.id))["beta"].audit


async def fresh(world, app):
    """What a bot that has only just started would find."""
    services = world.services
    sources = FactSources(services.database, services.github, services.mirrors)
    context = await ProjectLoader(sources, services.settings.github_url, None).load(app.id)
    async with services.database.reading() as connection:
        facts = StoredFacts(await audits.notes_in(connection, [app.id]), [], {})
    with AuditCaches().of(context.snapshot.membership, ["beta"]) as caches:
        return await ChannelAuditor(context, facts, caches["beta"], set()).audit("beta")


async def test_a_kept_audit_equals_a_fresh_one_after_each_kind_of_change(world):
    app = await two_lines(world)
    start = await app.tip()
    one, two, three = [await land_on_beta(app, "Landed", files) for files in (A, B, C)]
    bare = await app.commit("beta", D, "By hand")
    seen = [await stored(world, app)]

    async def then(change):
        result = await change
        kept = await stored(world, app)
        assert kept == await fresh(world, app)
        assert kept.parts != seen[-1].parts
        seen.append(kept)
        return result

    def config(more):
        return app.commit("main", {CONFIG_PATH: CONFIG + more})

    twin = await then(app.by(world.contributor).open_pull("Twin", A, body="Twin: #1"))
    await then(twin.by(world.maintainer).review("No.", "REQUEST_CHANGES"))
    await then(twin.close())
    await then(one.edit(title="Renamed"))
    await then(world.command(two, "/merge-train needs #3"))
    # Only the need of #2 tells it of these two pushes.
    picked = await then(app.commit("main", C))
    await then(app.revert("main", picked))
    await then(world.command(three, "/merge-train twin none (only for beta)"))
    await then((await audit_issue(world, app)).comment("/merge-train note #2 later"))
    adapted = await then(app.open_pull("Adapted", {"b": "b\n"}, body="Twin: #2 (adapted: older)"))
    await then(adapted.merge("squash"))
    await then(app.revert("main", await app.tip()))
    await then(world.command(two, "/merge-train forget"))
    # No row names this pull request yet, and it is for neither line.
    await app.branch("other")
    await then(app.open_pull("By hand", D, base="other"))
    await then(app.revert("beta", bare))
    await then(config("    expected_differences: {'*': [a]}\n"))
    await app.commit("beta", {".changeset/e.md": "---\n---\n\nMore.\n", **E})
    await then(config("fragments: {format: changesets}\n"))
    await then(app.commit("main", E))
    await then(app.force_push("beta", start))


async def test_a_push_has_only_the_entries_that_it_changes_decided_again(world, monkeypatch):
    app = await two_lines(world)
    await land_on_beta(app, "Picked", A)
    await land_on_beta(app, "Needs it", B, body="Depends-On: #1")
    await land_on_beta(app, "Apart", C)
    await app.commit("beta", D)
    await world.settle()
    decided, annotate = set(), entries.annotate_entry

    def counting(context, promotion, entry):
        decided.add(entry.files or entry.status)
        return annotate(context, promotion, entry)

    monkeypatch.setattr(entries, "annotate_entry", counting)
    await app.commit("beta", E)
    await app.commit("main", F)
    await world.sweep()
    assert decided == {("e",)}
    decided.clear()
    await app.commit("main", A)
    await world.settle()
    assert decided == {AuditStatus.ARRIVED, ("b",)}


async def test_what_git_could_not_read_is_asked_again_though_no_tip_has_moved(world, monkeypatch):
    async def lacking(_, questions, progress):
        return [unknown_presence(UnknownReason.MISSING_OBJECT)] * len(questions)

    app = await two_lines(world)
    with monkeypatch.context() as patch:
        patch.setattr(queries, "answer_presence", lacking)
        await app.commit("beta", A)
        assert (await stored(world, app)).parts[0].entries[0].state is PresenceState.UNKNOWN
    await world.sweep()
    assert (await stored(world, app)).parts[0].entries[0].state is PresenceState.ABSENT


async def test_a_file_that_git_could_not_read_is_traced_again(world, monkeypatch):
    app, lines = await two_lines(world), queries._lines
    both = {"a": numbered("a", l3="new", l9="mine")}
    with monkeypatch.context() as patch:
        patch.setattr(queries, "_lines", lambda pair, _: lines(pair, Unreadable("")))
        await app.commit("beta", A)
        await app.commit("beta", both)
        await app.commit("beta", {"a": numbered("a", l9="mine")})
        blind = await stored(world, app)
    await world.sweep()
    assert blind != await stored(world, app) == await fresh(world, app)


async def test_a_replica_replaces_what_another_stored_while_it_was_idle(world):
    replicas, turn = {}, "first"

    async def audit(services, lease):
        if turn not in replicas:
            replicas[turn] = make_lanes(services)["audit"]
        return await replicas[turn](lease)

    world.lanes["audit"] = audit
    await world.restart()
    app = await two_lines(world)
    tip = await app.commit("beta", A)
    before = await stored(world, app)
    turn = "second"
    await app.commit("beta", B)
    assert await stored(world, app) != before
    turn = "first"
    await app.force_push("beta", tip)
    assert await stored(world, app) == before


def test_the_projects_share_one_budget_and_one_that_is_over_it_stays_alone():
    caches = AuditCaches(megabytes=1)

    def audit(home, size):
        """Whether the last audit was still there."""
        file = RepoConfigFile(Repo(home, f"acme/app{home}", "main"), CONFIG)
        with caches.of(membership_of(home, [file]), ["beta"]) as kept:
            last = kept["beta"].of(home)
            kept["beta"].repos[home] = replace(last, size=size)
        return bool(last.size)

    assert [audit(home, 400_000) for home in (1, 2, 1, 3, 1, 2)] == [0, 0, 1, 0, 1, 0]
    assert [audit(home, 5_000_000) for home in (4, 4, 1)] == [0, 1, 0]
