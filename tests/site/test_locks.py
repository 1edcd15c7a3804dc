"""The links to a landing's locks."""

from benchmarks import site_project
from bot.store import locks, train_history
from bot.store.copies import repo_copies
from rules.keys import Branch, PullKey
from rules.train.candidates import CandidatePart, PullMerge
from rules.train.events import EventKind


async def test_two_branches_of_one_repository_have_a_lock_each(world, visitor):
    await site_project.seed(world.services.database, 1)
    commits = {"main": "1" * 40, 'release/"1+1"&#': "2" * 40}
    async with world.services.database.transaction() as connection:
        (home,) = await repo_copies.home_ids(connection)
        parts = tuple(
            CandidatePart(
                Branch(home, name), it, it, it, (PullMerge(1, PullKey(home, 1), it, it, it),)
            )
            for name, it in commits.items()
        )
        landing = train_history.HistoryRecord(EventKind.LANDED, world.clock.now(), parts=parts)
        event = await train_history.add(connection, home, landing)
        for it in parts:
            await locks.record(
                connection, locks.LandingLock(event, it.branch, it.commit, it.commit)
            )
    (shown,) = (await visitor.json(f"{site_project.PAGE}/history"))["events"]
    replies = [await visitor.get(move["lock"]) for move in shown["moves"]]
    assert [it.text for it in replies] == list(commits.values())
    assert [it.headers["Content-Disposition"] for it in replies] == [
        'inline; filename="busy-main-11111111.lock.json"',
        'inline; filename="busy-release-1-1-22222222.lock.json"',
    ]
