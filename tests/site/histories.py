"""Histories of the train, written straight into the store."""

from datetime import timedelta
from random import Random

from bot.store import audit_counts, trains
from bot.store.train_history import HistoryRecord, QueueRequest, history
from rules.keys import Branch, PullKey
from rules.train.candidates import CandidatePart, PullMerge
from rules.train.causes import Cause, ReasonCode
from rules.train.ci_history import FinishedRun
from rules.train.events import EventKind
from rules.train.state import Train


class History:
    def __init__(self, home):
        self.home, self.records = home, []

    def unit(self, *numbers, head="a", channel="main", forced=False, trial=False):
        heads = tuple((PullKey(self.home, it), head * 40) for it in numbers)
        forced = Cause(ReasonCode.FORCED) if forced else None
        return QueueRequest(
            numbers[0], "maintainer", channel, heads, trial=bool(trial), forced=forced
        )

    def add(self, kind, at, *units, code=None, only=None):
        """`only` is what a landing that stopped halfway has landed."""
        merges = tuple(
            PullMerge(unit.entry, pull, head, head, head)
            for unit in units
            for pull, head in unit.heads
            if kind == "landed" and only in (None, pull.number)
        )
        part = CandidatePart(Branch(self.home, "main"), "0" * 40, "1" * 40, "2" * 40, merges)
        cause, parts = code and Cause(ReasonCode(code)), (part,) if merges else ()
        self.records.append(HistoryRecord(EventKind(kind), at, None, units, cause, None, parts))

    async def store(self, database):
        rows = [
            {"home": self.home, "kind": it.kind.value, "at": it.at, "record": it}
            for it in self.records
        ]
        async with database.transaction() as connection:
            await connection.execute(history.insert(), rows)
        self.records = []


async def seed_weeks(database, home, now, days=45, busiest=16, flaky="e2e (ubuntu, 3.12)"):
    """For the project of `world.project`. Weekends are quiet, and three days went uncompared."""
    made, chance, ahead, counts = History(home), Random(1), 6, {}
    reasons = (
        ["checks_failed"] * 8 + ["head_moved"] * 4 + ["conflict"] * 3 + ["cancelled", "closed"]
    )
    for ago in range(days, 0, -1):
        day = (now - timedelta(ago)).replace(hour=6)
        for _ in range(chance.randint(0, 2) if day.weekday() > 4 else chance.randint(4, busiest)):
            channel, forced = chance.choice(["beta", "canonical"]), chance.random() < 0.02
            unit = made.unit(1000 + len(made.records), channel=channel, forced=forced)
            at = day + timedelta(hours=chance.uniform(0, 10))
            made.add("queued", at, unit)
            at += timedelta(minutes=9 + chance.lognormvariate(2.8, 1.2))
            code = chance.choice(reasons) if chance.random() < 0.15 else None
            made.add("dropped" if code else "landed", at, unit, code=code)
        ahead = ahead // 5 if ago % 14 == 6 else ahead + chance.randint(0, 4)
        if ago not in (10, 11, 12):
            counts["beta", "canonical", day.date()] = ahead
    made.records.sort(key=lambda it: it.at)
    await made.store(database)
    branch = Branch(home, "main")
    runs = [FinishedRun(it, str(it), frozenset([branch])) for it in range(180)]
    for at, name in enumerate([flaky] * 11 + ["integration"] * 4 + ["docs"]):
        runs.append(
            FinishedRun(200 + at, str(at), frozenset([branch]), frozenset([(branch, name)]))
        )
    async with database.transaction() as connection:
        await audit_counts.put(connection, home, counts)
        await trains.lock(connection, home)
        await trains.put(connection, home, Train(runs=tuple(runs)))
