"""Each command that has run, stored with its effect, so that none runs twice."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Index,
    Integer,
    Table,
    Text,
    exists,
    func,
    select,
)
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.pruning import prune_when
from bot.store.received import Received, received_commands
from bot.store.tables import Moment, Words, metadata

command_log = Table(
    "command_log",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("post", BigInteger, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("repo", BigInteger, nullable=False),
    Column("number", BigInteger, nullable=False),
    Column("author", Text, nullable=False),
    Column("posted_at", Moment, nullable=False),
    Column("line", Words, nullable=False),
    Column("accepted", Boolean, nullable=False),
    Column("reply", Words, nullable=False),
    Index(None, "author", "posted_at"),
)
_KEPT = timedelta(days=365)
_still_received = exists().where(
    received_commands.c.kind == command_log.c.kind, received_commands.c.id == command_log.c.post
)
# A post's own row goes only once it is handled, and too old ever to be read again.
prune_when(command_log, lambda now: (command_log.c.posted_at < now - _KEPT) & ~_still_received)


@dataclass(frozen=True, slots=True)
class Step:
    line: str
    accepted: bool
    reply: str


async def steps_of(connection: AsyncConnection, post: Received) -> list[Step]:
    columns = command_log.c
    query = (
        select(columns.line, columns.accepted, columns.reply)
        .where(columns.kind == post.kind, columns.post == post.id)
        .order_by(columns.position)
    )
    return [Step(*row) for row in await connection.execute(query)]


async def record(connection: AsyncConnection, post: Received, position: int, step: Step) -> None:
    """Fails, and the effect with it, if this step has been recorded already."""
    place = {"kind": post.kind, "post": post.id, "position": position}
    origin = {"repo": post.repo, "number": post.number, "author": post.author}
    outcome = {"line": step.line, "accepted": step.accepted, "reply": step.reply}
    row = place | origin | outcome | {"posted_at": post.posted_at}
    await connection.execute(command_log.insert(), row)


async def posts_between(
    connection: AsyncConnection, author: str, start: datetime, end: datetime
) -> int:
    columns = command_log.c
    query = select(func.count()).where(
        columns.author == author,
        columns.position == 0,
        columns.posted_at > start,
        columns.posted_at <= end,
    )
    return await connection.scalar(query) or 0
