"""Holds comments to post once. Each commits with whatever it reports, and is sent afterwards."""

from collections.abc import Collection, Set
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from sqlalchemy import BigInteger, Boolean, Column, Index, Table, Text, select
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.copies.repo_copies import is_long_gone
from bot.store.database import insert_new
from bot.store.tables import MAX_IN_LIST, JsonColumn, Serial, UtcDateTime, metadata, prune_when
from bot.store.work import wake
from rules.keys import RepoId, Sha

Reaction = Literal["+1", "confused"]
KEPT = timedelta(days=30)


@dataclass(frozen=True, slots=True)
class OutboxMessage:
    """A comment to post, a reaction, or both."""

    marker: str
    """Names the occasion, in letters, digits and `-`. A second message for it is dropped."""
    repo: RepoId
    to: int | Sha
    """An issue's or pull request's number, or a commit."""
    body: str
    """Empty: only the reaction."""
    reaction: tuple[int, Reaction] | None = None
    """The comment that it answers, and what to put on that."""
    writers: tuple[str, ...] = ()
    """It mentions those of these who can write, or else someone who can, if it finds one."""
    authors: tuple[str, ...] = ()
    """It mentions these whatever their access."""


@dataclass(frozen=True, slots=True)
class UnsentMessage:
    """A message that still waits in the outbox."""

    id: int
    message: OutboxMessage
    tried: bool
    """It may be on GitHub already."""


outbox = Table(
    "outbox",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("repo", BigInteger, nullable=False),
    Column("marker", Text, nullable=False),
    Column("letter", JsonColumn(OutboxMessage), nullable=False),
    Column("tried", Boolean, nullable=False, default=False),
    Column("sent_at", UtcDateTime),
    Index(None, "repo", "marker", unique=True),
    Index(None, "repo", "sent_at"),
)
prune_when(outbox, lambda now: (outbox.c.sent_at < now - KEPT) | is_long_gone(outbox.c.repo, now))


async def post_once(
    connection: AsyncConnection, home: RepoId, message: OutboxMessage, *, may_exist: bool = False
) -> None:
    """With `may_exist` it is looked for first, as a store that is lost may have sent it."""
    row = {"repo": message.repo, "marker": message.marker, "letter": message, "tried": may_exist}
    if await insert_new(connection, outbox, row):
        await wake(connection, "checks", home)


async def remember(connection: AsyncConnection, message: OutboxMessage, now: datetime) -> None:
    """For one that its lane posts itself, so that it is not taken for a trace of a lost store."""
    row = {"repo": message.repo, "marker": message.marker, "letter": message, "sent_at": now}
    await insert_new(connection, outbox, row)


async def unsent(
    connection: AsyncConnection, repos: Collection[RepoId], limit: int
) -> list[UnsentMessage]:
    columns = outbox.c
    query = (
        select(columns.id, columns.letter, columns.tried)
        .where(columns.repo.in_(repos), columns.sent_at.is_(None))
        .order_by(columns.id)
        .limit(limit)
    )
    return [UnsentMessage(*row) for row in await connection.execute(query)]


async def known_markers(connection: AsyncConnection, repo: RepoId, markers: Set[str]) -> Set[str]:
    """The markers for which there is a message, sent or not."""
    query = select(outbox.c.marker).where(outbox.c.repo == repo)
    if len(markers) <= MAX_IN_LIST:
        query = query.where(outbox.c.marker.in_(markers))
    return markers & set(await connection.scalars(query)) if markers else markers


async def mark_tried(connection: AsyncConnection, entry: UnsentMessage) -> None:
    await connection.execute(outbox.update().where(outbox.c.id == entry.id).values(tried=True))


async def mark_sent(connection: AsyncConnection, entry: UnsentMessage, now: datetime) -> None:
    await connection.execute(outbox.update().where(outbox.c.id == entry.id).values(sent_at=now))
