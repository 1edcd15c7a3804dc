"""The bot dies, or stops dead and comes back, in the middle of a landing."""

import asyncio
import sqlite3
from contextlib import closing

import asyncpg

from bot.effects import Effects
from bot.store import train_history, trains
from bot.store.database import open_database
from bot.store.work import LEASE_SECONDS
from bot.work.logs import log_context
from tests.support.clocks import SkippingClock
from tests.support.databases import end_leases
from tests.support.world import PATIENCE, running_world
from tests.train.stories import (
    builds,
    candidate_branches,
    state,
    subjects,
    tree,
    two_repos,
    updates,
)


def lane():
    return (log_context.get(None) or {}).get("lane")


async def first_of(*awaitables):
    tasks = [asyncio.ensure_future(each) for each in awaitables]
    done, pending = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    for task in pending:
        task.cancel()
    await asyncio.gather(*pending, return_exceptions=True)
    for task in done:
        task.result()


async def open_unit(app, lib, name="it"):
    provider = await lib.open_pull(f"Offer {name}")
    rules = f"Take-With: lib#{provider.number}\nDepends-On: lib#{provider.number}"
    return provider, await app.open_pull(f"Use {name}", body=rules)


async def peek(url, query):
    """One row, read past the bot's own connections, which are in the middle of a commit."""
    if url.startswith("sqlite:"):
        with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as store:
            return store.execute(query).fetchone()
    connection = await asyncpg.connect(url)
    try:
        return tuple(await connection.fetchrow(query))
    finally:
        await connection.close()


class Killer(Effects):
    """Kills the bot before and after each write, once for each state that the landing is in."""

    def __init__(self, world, repos):
        self.struck = asyncio.Event()
        self.kills = []
        self._repos = [world.sandbox.hub.repos[repo.id] for repo in repos]
        self._store = world.env["DATABASE_URL"]

    async def before(self, effect):
        await self._strike("before", effect)

    async def after(self, effect):
        await self._strike("after", effect)

    async def _strike(self, moment, effect):
        stored = effect.system == "store"
        ours = lane() == "train" or (
            lane() == "checks" and (stored or "/comments" in effect.action)
        )
        if not (ours and effect.writes) or (stored and effect.action != "commit"):
            return
        point = (moment, effect.action, await self._progress(stored, lane()))
        if point not in self.kills:
            self.kills.append(point)
            self.struck.set()
            await asyncio.Future()

    async def _progress(self, stored, lane):
        events, train = await peek(
            self._store,
            "SELECT (SELECT count(*) FROM train_history), max(CAST(state AS TEXT)) FROM trains",
        )
        if lane == "checks":
            return bool(events)  # Before and after the command has had its effect.
        refs = [sorted(repo.branches.items()) for repo in self._repos]
        return train if stored else refs


async def test_killed_around_every_effect_of_a_landing_it_finishes_and_keeps_all_seven_guarantees(
    world,
):
    app, lib = await two_repos(world)
    provider, consumer = await open_unit(app, lib)
    heads = {lib.id: await provider.head(), app.id: await consumer.head()}
    bases = {repo.id: await repo.tip() for repo in (lib, app)}
    await world.settle()
    killer = world.effects = Killer(world, [lib, app])
    await world.stop()
    await world.start()
    await consumer.comment("/merge-train")

    halfway = 0
    while True:
        await first_of(killer.struck.wait(), world.settle())
        if not killer.struck.is_set():
            break
        await world.stop(crash=True)
        killer.struck.clear()
        moved = [await repo.tip() != bases[repo.id] for repo in (lib, app)]
        assert moved != [False, True], "3: never a change without what it needs"
        halfway += moved == [True, False]
        if not world.env["DATABASE_URL"].startswith("sqlite:"):
            async with open_database(world.env["DATABASE_URL"]) as database:
                await end_leases(database)
        await world.start()

    pushes = [moment for moment, action, _ in killer.kills if action == "push"]
    assert min(pushes.count("before"), pushes.count("after")) >= 4
    assert halfway >= 2
    for repo, pull in ((lib, provider), (app, consumer)):
        (build,) = builds(world, repo.full_name.partition("/")[2])
        assert (build.conclusion, build.tree) == ("success", await tree(repo)), "1: the tested tree"
        parents = [each["sha"] for each in (await repo.log())[0]["parents"]]
        assert parents == [bases[repo.id], heads[repo.id]], "2: the pinned head"
        (update,) = await updates(repo)
        assert (update["before"], update["activity_type"]) == (bases[repo.id], "push"), (
            "4: forwards"
        )
        assert await state(pull) == "merged", "3 and 5: all of the unit"
        assert await candidate_branches(repo) == []
    async with world.services.database.reading() as connection:
        kinds = [
            each.kind for each in (await train_history.list_events(connection, app.id)).values()
        ]
        train = await trains.get(connection, app.id)
    assert kinds[::-1] == ["queued", "testing", "passed", "landing", "landed"], "6: nobody blamed"
    assert [*train.entries, *train.landings, *train.branch_holds, *train.just_landed] == []
    assert [reply[:10] for reply in world.take_replies()] == ["Queued for"], "7: one command, once"


class Trap:
    """Stops dead whichever replica first comes to an effect."""

    def __init__(self):
        self.applies = lambda effect: False
        self.caught = asyncio.Queue()


class Replica(Effects):
    def __init__(self, world, trap):
        self.world, self._trap = world, trap
        self.clock = world.clock = FreezingClock()
        world.effects = self

    async def before(self, effect):
        if self._trap.applies(effect):
            self._trap.applies = lambda effect: False
            self._lane = asyncio.current_task()
            self.clock.running.clear()
            self.clock.renewing.clear()
            self._trap.caught.put_nowait(self)
            await self.clock.running.wait()

    async def thaw(self):
        """The worst case: it goes on with its work before it notices that its lease is lost."""
        self.clock.running.set()
        await asyncio.wait([self._lane], timeout=PATIENCE)
        self.clock.renewing.set()
        await self.world.settle()

    async def take_over(self):
        self.world.sandbox.send_webhooks_to(f"{self.world.bot.url}/webhook")
        await end_leases(self.world.services.database)
        await self.world.sweep()


class FreezingClock(SkippingClock):
    """A frozen process renews no lease, and claims no work."""

    def __init__(self):
        super().__init__(seed=None)
        self.running, self.renewing = asyncio.Event(), asyncio.Event()
        self.running.set()
        self.renewing.set()

    async def wait(self, event, seconds):
        result = await super().wait(event, seconds)
        await (self.renewing if seconds == LEASE_SECONDS / 3 else self.running).wait()
        return result


async def test_of_two_replicas_one_is_killed_and_one_frozen_and_nothing_is_lost_or_done_twice(
    sandbox, postgresql, tmp_path
):
    url, trap = await postgresql.new_database(), Trap()
    async with (
        running_world(sandbox, tmp_path / "one", url) as one,
        running_world(sandbox, tmp_path / "two", url) as two,
    ):
        await one.stop()
        app, lib = await two_repos(two)
        units = [await open_unit(app, lib, name) for name in ("one", "two", "three")]
        await two.settle()
        await two.stop()
        replicas = [Replica(world, trap) for world in (one, two)]
        for world in (one, two):
            await world.start()

        async def caught(applies, pull):
            await two.settle()
            trap.applies = applies
            await pull.comment("/merge-train")
            victim = await asyncio.wait_for(trap.caught.get(), PATIENCE)
            return victim, replicas[victim is replicas[0]]

        def halfway():
            repo = sandbox.hub.repos[lib.id]
            before = repo.branches["main"]
            return lambda effect: effect.action == "push" and repo.branches["main"] != before

        victim, survivor = await caught(halfway(), units[0][1])
        await victim.world.stop(crash=True)
        await survivor.take_over()
        assert await state(units[0][1]) == "merged"
        await victim.world.start()
        await victim.thaw()

        victim, survivor = await caught(halfway(), units[1][1])
        await survivor.take_over()
        assert await state(units[1][1]) == "merged"
        await app.commit("main", {"later.txt": "x\n"}, "Later")
        await victim.thaw()

        last = units[2][1]
        victim, survivor = await caught(
            lambda it: it.writes and it.action.endswith(f"app/issues/{last.number}/comments"), last
        )
        await survivor.take_over()
        await victim.thaw()

        assert sandbox.app_requests(r"DELETE .*/issues/comments/")
        merges = [f"Merge pull request #{number}" for number in (1, 2, 3)]
        assert await subjects(lib) == merges
        assert await subjects(app) == [*merges[:2], "Later", merges[2]]
        assert len(builds(two)) == 6
        for _, pull in units:
            assert sum("Queued for" in body for body in await pull.bot_comments()) == 1
