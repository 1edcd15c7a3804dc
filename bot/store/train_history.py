"""The train's history: what it did, who asked for it, why, and with which commits."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import BigInteger, Column, Index, Table, Text, func, select
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.copies.pull_copies import pulls
from bot.store.tables import JsonColumn, Serial, UtcDateTime, metadata, prune_when
from rules.checks.snapshot import LandedHead
from rules.keys import Branch, PullKey, RepoId, Sha
from rules.language.commands import Priority
from rules.pulls import PullState
from rules.train.candidates import CandidatePart, PullMerge
from rules.train.causes import Cause
from rules.train.departures import LASTING, Departure
from rules.train.events import EventKind, TrainEvent

KEPT = timedelta(days=365)
_FOR_EVER = (
    *(EventKind.LANDED, EventKind.MARKED_LANDED, EventKind.SIGNED_OFF),
    *(EventKind.OVERRIDDEN, EventKind.FORGOTTEN, EventKind.HELD, EventKind.UNHELD),
    *(EventKind.FROZEN, EventKind.UNFROZEN),
)
_LEAVING = (EventKind.DROPPED, EventKind.STRANDED)
LOST_ENTRY = 0
"""Stands for the entry's id in a record that was restored from a receipt."""


@dataclass(frozen=True, slots=True)
class QueueRequest:
    """A unit, as someone asked for it."""

    entry: int
    by: str
    channel: str
    heads: tuple[tuple[PullKey, Sha], ...]
    priority: Priority = Priority.NORMAL
    hotfix: bool = False
    trial: bool = False
    plan: str | None = None
    forced: Cause | None = None
    waivers: tuple[Cause, ...] = ()
    """Only in a landing's record."""


@dataclass(frozen=True, slots=True)
class HistoryRecord:
    """One event, as it is kept."""

    kind: EventKind
    at: datetime
    by: str | None = None
    """Who commanded it. None when the bot decided."""
    requests: tuple[QueueRequest, ...] = ()
    cause: Cause | None = None
    candidate: str | None = None
    """The name of its branch."""
    parts: tuple[CandidatePart, ...] = ()
    """For a landing, all that a lock needs: each repository's base, ordered heads and tree."""
    about: tuple[PullKey, ...] = ()

    @property
    def pulls(self) -> list[PullKey]:
        queued = (pull for request in self.requests for pull, _ in request.heads)
        return list(dict.fromkeys([*queued, *self.about]))


history = Table(
    "train_history",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("home", BigInteger, nullable=False),
    Column("kind", Text, nullable=False),
    Column("at", UtcDateTime, nullable=False),
    Column("record", JsonColumn(HistoryRecord), nullable=False),
    Index(None, "home", "id"),
    sqlite_autoincrement=True,
)
mentions = Table(
    "train_mentions",
    metadata,
    Column("repo", BigInteger, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("event", BigInteger, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("at", UtcDateTime, nullable=False),
)
landed_pulls = Table(
    "landed_pulls",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("repo", BigInteger, nullable=False),
    Column("branch", Text, nullable=False),
    Column("first", Text, nullable=False),
    Column("merge", JsonColumn(PullMerge), nullable=False),
    Index(None, "repo", "first"),
)
_TURNS_OF_OPEN_PULLS = (
    select(mentions.c.event)
    .join_from(
        pulls, mentions, (mentions.c.repo == pulls.c.repo) & (mentions.c.number == pulls.c.number)
    )
    .where(pulls.c.state == PullState.OPEN.value)
    .where(mentions.c.kind.in_([EventKind.QUEUED, *_LEAVING]))
    .correlate(None)
)
"""Kept however old, as a failure stands until its head is pushed to or queued again."""


def _prune(table: Table, event: Column[int]) -> None:
    unneeded = table.c.kind.not_in(_FOR_EVER) & event.not_in(_TURNS_OF_OPEN_PULLS)
    prune_when(table, lambda now: (table.c.at < now - KEPT) & unneeded)


_prune(history, history.c.id)
_prune(mentions, mentions.c.event)


async def record(
    connection: AsyncConnection, home: RepoId, event: TrainEvent, now: datetime
) -> int:
    """Store the event, and return its id."""
    requests = tuple(
        QueueRequest(
            entry.id,
            entry.by,
            entry.channel,
            tuple((member.pull, member.head) for member in entry.members),
            entry.priority,
            entry.hotfix,
            entry.trial,
            entry.plan,
            entry.forced,
            entry.waivers if event.kind is EventKind.LANDED else (),
        )
        for entry in event.entries
    )
    candidate = event.candidate
    name, parts = (candidate.name, candidate.open_parts) if candidate else (None, ())
    kept = HistoryRecord(event.kind, now, event.by, requests, event.cause, name, parts, event.about)
    number = await add(connection, home, kept)
    landed = [
        {
            "repo": part.branch.repo,
            "branch": part.branch.name,
            "first": merge.first_commit,
            "merge": merge,
        }
        for part in parts
        for merge in part.merges
        if event.kind is EventKind.LANDED and merge.first_commit
    ]
    if landed:
        await connection.execute(landed_pulls.insert(), landed)
    return number


async def add(connection: AsyncConnection, home: RepoId, kept: HistoryRecord) -> int:
    row = {"kind": kept.kind.value, "at": kept.at}
    insert = history.insert().values(home=home, record=kept, **row).returning(history.c.id)
    number: int = (await connection.execute(insert)).scalar_one()
    named = [{"repo": it.repo, "number": it.number, "event": number, **row} for it in kept.pulls]
    if named:
        await connection.execute(mentions.insert(), named)
    return number


async def last_event(connection: AsyncConnection, home: RepoId) -> int | None:
    query = select(func.max(history.c.id)).where(history.c.home == home)
    last: int | None = await connection.scalar(query)
    return last


async def departures(
    connection: AsyncConnection, repos: Collection[RepoId]
) -> dict[PullKey, Departure]:
    """How the open pull requests left the train, unless queued again since. A trial is neither.

    Receipts are read in any order, so a restored record counts only if no later failure is known.
    The restored end of a failure bears that failure's time, and comes after it.
    """
    turns = _TURNS_OF_OPEN_PULLS.where(pulls.c.repo.in_(repos))
    if await connection.scalar(turns.where(mentions.c.kind.in_(_LEAVING)).limit(1)) is None:
        return {}
    query = select(history.c.record).where(history.c.id.in_(turns)).order_by(history.c.id)
    found: dict[PullKey, Departure] = {}
    latest: dict[PullKey, tuple[datetime, bool]] = {}
    for kept in await connection.scalars(query):
        is_failure = kept.cause is not None and kept.cause.code in LASTING
        order = kept.at, not is_failure
        for request in (it for it in kept.requests if not it.trial):
            is_restored = request.entry == LOST_ENTRY
            for key, _ in request.heads:
                if is_restored and order < latest.get(key, order):
                    continue
                if is_restored or is_failure:
                    latest[key] = order
                if kept.kind in _LEAVING and kept.cause:
                    found[key] = Departure(request.heads, kept.cause, kept.at)
                else:
                    found.pop(key, None)
    return found


async def list_events(
    connection: AsyncConnection,
    home: RepoId,
    *,
    pull: PullKey | None = None,
    kinds: Collection[EventKind] = (),
    before: int | None = None,
    limit: int = 100,
) -> dict[int, HistoryRecord]:
    """By id, newest first. `before` pages on from an id."""
    query = select(history.c.id, history.c.record).where(history.c.home == home)
    if pull:
        about = (mentions.c.repo == pull.repo) & (mentions.c.number == pull.number)
        query = query.where(history.c.id.in_(select(mentions.c.event).where(about)))
    if kinds:
        query = query.where(history.c.kind.in_([kind.value for kind in kinds]))
    if before is not None:
        query = query.where(history.c.id < before)
    rows = await connection.execute(query.order_by(history.c.id.desc()).limit(limit))
    return {row.id: row.record for row in rows}


async def list_rewritten(
    connection: AsyncConnection, repos: Collection[RepoId], known: Sequence[LandedHead] = ()
) -> tuple[LandedHead, ...]:
    """What was squashed or rebased there, oldest first. `known` is an earlier answer."""
    columns = landed_pulls.c
    query = select(columns.branch, columns.first, columns.merge).where(columns.repo.in_(repos))
    rows = await connection.execute(query.order_by(columns.id).offset(len(known)))
    new = (
        LandedHead(merge.pull, Branch(merge.pull.repo, branch), merge.head, merge.commit, first)
        for branch, first, merge in rows
    )
    return (*known, *new)
