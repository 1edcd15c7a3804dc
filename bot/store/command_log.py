"""Logs each command that has run, in the transaction of its effect, so that none runs twice."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta

from sqlalchemy import BigInteger, Boolean, Column, Index, Integer, Table, Text, func, select
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.command_posts import WRITTEN_KINDS, CommandPost, received_commands
from bot.store.tables import SafeText, UtcDateTime, metadata, prune_when
from rules.keys import RepoId

command_log = Table(
    "command_log",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("post", BigInteger, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("repo", BigInteger, nullable=False),
    Column("number", BigInteger, nullable=False),
    Column("author", Text, nullable=False),
    Column("posted_at", UtcDateTime, nullable=False),
    Column("line", SafeText, nullable=False),
    Column("accepted", Boolean, nullable=False),
    Column("reply", SafeText, nullable=False),
    Column("lasting", SafeText, key="receipt_line"),
    Index(None, "author", "posted_at"),
)
_KEPT = timedelta(days=365)
_still_received = (
    received_commands.select().filter_by(kind=command_log.c.kind, id=command_log.c.post).exists()
)
# A post's own row goes only once it is handled, and too old ever to be read again.
prune_when(command_log, lambda now: (command_log.c.posted_at < now - _KEPT) & ~_still_received)


@dataclass(frozen=True, slots=True)
class CommandResult:
    """How one command of a post ended, and the reply to it."""

    line: str
    accepted: bool
    reply: str
    receipt_line: str | None = None
    """The command as the reply's receipt records it, for restoring a lost store."""


async def results_of(connection: AsyncConnection, post: CommandPost) -> list[CommandResult]:
    columns = command_log.c
    query = (
        select(columns.line, columns.accepted, columns.reply, columns.receipt_line)
        .filter_by(kind=post.kind, post=post.id)
        .order_by(columns.position)
    )
    return [CommandResult(*row) for row in await connection.execute(query)]


async def record(
    connection: AsyncConnection, post: CommandPost, position: int, result: CommandResult
) -> None:
    """Fails, and the effect with it, if this command has been recorded already."""
    key = {"kind": post.kind, "post": post.id, "position": position}
    origin = {"repo": post.repo, "number": post.number, "author": post.author}
    row = key | origin | asdict(result) | {"posted_at": post.posted_at}
    await connection.execute(command_log.insert(), row)


async def forget(connection: AsyncConnection, post: CommandPost) -> None:
    await connection.execute(command_log.delete().filter_by(kind=post.kind, post=post.id))


async def count_earlier_posts(
    connection: AsyncConnection, post: CommandPost, span: timedelta, *, only_written: bool
) -> int:
    """Count the author's other posts in the span that ends with this one."""
    columns = command_log.c
    query = select(func.count()).where(
        columns.author == post.author,
        columns.position == 0,
        columns.post != post.id,
        columns.posted_at > post.posted_at - span,
        columns.posted_at <= post.posted_at,
    )
    if only_written:
        query = query.where(columns.kind.in_(WRITTEN_KINDS))
    return await connection.scalar(query) or 0


async def was_told(connection: AsyncConnection, post: CommandPost, reply: str) -> bool:
    """Whether the post's author has had this very reply on its thread before."""
    same = {"author": post.author, "repo": post.repo, "number": post.number, "reply": reply}
    return bool(await connection.scalar(select(command_log.select().filter_by(**same).exists())))


@dataclass(frozen=True, slots=True)
class LoggedCommand:
    """A command that has run, with who wrote it and where."""

    repo: RepoId
    number: int
    author: str
    line: str
    accepted: bool


async def written_after(
    connection: AsyncConnection, repos: Collection[RepoId], moment: datetime
) -> list[LoggedCommand]:
    columns = command_log.c
    query = select(
        columns.repo, columns.number, columns.author, columns.line, columns.accepted
    ).where(columns.repo.in_(repos), columns.posted_at > moment)
    return [LoggedCommand(*row) for row in await connection.execute(query)]
