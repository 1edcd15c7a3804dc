"""Ports that were asked for, the branches that the bot made for them, and `auto_port`'s place."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import BigInteger, Column, Table, Text, select
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.database import upsert
from bot.store.tables import JsonColumn, SafeText, Serial, metadata
from bot.store.work import wake
from rules.keys import Branch, RepoId, Sha
from rules.twins.landings import Watch
from rules.twins.ports import Progress, Request


@dataclass(frozen=True, slots=True)
class Pending:
    id: int
    request: Request
    progress: Progress | None


@dataclass(frozen=True, slots=True)
class PortBranchState:
    own: tuple[Sha, ...] = ()
    """Tips that hold only the bot's commits, and may be replaced. Stored before the push."""
    reported: tuple[int, Sha | None] | None = None
    """The pull request and the bot's last push, as people were told."""
    pushed: Sha | None = None


port_requests = Table(
    "port_requests",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("home", BigInteger, nullable=False, index=True),
    Column("request", JsonColumn(Request), nullable=False),
    Column("progress", JsonColumn(Progress)),
)

port_branches = Table(
    "port_branches",
    metadata,
    Column("repo", BigInteger, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("made", JsonColumn(PortBranchState), nullable=False),
)

port_watches = Table(
    "port_watches",
    metadata,
    Column("repo", BigInteger, primary_key=True),
    Column("name", SafeText, primary_key=True),
    Column("target", SafeText, primary_key=True),
    Column("watch", JsonColumn(Watch), nullable=False),
)


async def ask(connection: AsyncConnection, home: RepoId, request: Request) -> None:
    await connection.execute(port_requests.insert(), {"home": home, "request": request})
    await wake(connection, "port", home)


async def oldest(connection: AsyncConnection, home: RepoId) -> Pending | None:
    columns = port_requests.c
    query = select(columns.id, columns.request, columns.progress).where(columns.home == home)
    row = (await connection.execute(query.order_by(columns.id).limit(1))).first()
    return Pending(*row) if row else None


async def advance(connection: AsyncConnection, pending: Pending, progress: Progress) -> None:
    """A request that is done is dropped."""
    this = port_requests.c.id == pending.id
    if progress.is_done:
        await connection.execute(port_requests.delete().where(this))
    else:
        await connection.execute(port_requests.update().where(this).values(progress=progress))


async def made_on(connection: AsyncConnection, branch: Branch) -> PortBranchState:
    columns = port_branches.c
    query = select(columns.made).where(columns.repo == branch.repo, columns.name == branch.name)
    found: PortBranchState | None = await connection.scalar(query)
    return found or PortBranchState()


async def put_made(connection: AsyncConnection, branch: Branch, made: PortBranchState) -> None:
    await upsert(
        connection, port_branches, {"repo": branch.repo, "name": branch.name, "made": made}
    )


async def forget_made(connection: AsyncConnection, branch: Branch) -> None:
    await connection.execute(port_branches.delete().filter_by(repo=branch.repo, name=branch.name))


async def watches(
    connection: AsyncConnection, repos: Collection[RepoId]
) -> dict[tuple[Branch, str], Watch]:
    rows = await connection.execute(select(port_watches).where(port_watches.c.repo.in_(repos)))
    return {(Branch(row.repo, row.name), row.target): row.watch for row in rows}


async def put_watch(
    connection: AsyncConnection, branch: Branch, target: str, watch: Watch | None
) -> None:
    """None ends it."""
    key = {"repo": branch.repo, "name": branch.name, "target": target}
    if watch is None:
        await connection.execute(port_watches.delete().filter_by(**key))
    else:
        await upsert(connection, port_watches, key | {"watch": watch})
