"""Stores requests for twins, the state of the twins' branches, and `auto_port`'s cursors."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import BigInteger, Column, Table, Text, select
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.database import upsert
from bot.store.tables import JsonColumn, SafeText, Serial, metadata
from bot.store.work import wake
from rules.keys import Branch, RepoId, Sha
from rules.twins.auto_port import AutoPortCursor
from rules.twins.requests import TwinProgress, TwinRequest


@dataclass(frozen=True, slots=True)
class PendingTwinRequest:
    """A request that is not done yet."""

    id: int
    request: TwinRequest
    progress: TwinProgress | None


@dataclass(frozen=True, slots=True)
class TwinBranchState:
    """What the bot has pushed to a twin's branch, and what it has reported."""

    own: tuple[Sha, ...] = ()
    """Tips that hold only the bot's commits, and may be replaced. Stored before the push."""
    reported: tuple[int, Sha | None] | None = None
    """The pull request and the bot's last push, as people were told."""
    pushed: Sha | None = None
    asked_by: str = ""
    """Who asked for the reported pull request, if it is a sync or a revert."""


LANE = "port"
"""The stored name of the twins lane."""

port_requests = Table(
    "port_requests",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("home", BigInteger, nullable=False, index=True),
    Column("request", JsonColumn(TwinRequest), nullable=False),
    Column("progress", JsonColumn(TwinProgress)),
)

port_branches = Table(
    "port_branches",
    metadata,
    Column("repo", BigInteger, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("made", JsonColumn(TwinBranchState), nullable=False),
)

port_watches = Table(
    "port_watches",
    metadata,
    Column("repo", BigInteger, primary_key=True),
    Column("name", SafeText, primary_key=True),
    Column("target", SafeText, primary_key=True),
    Column("watch", JsonColumn(AutoPortCursor), nullable=False),
)


async def add_request(connection: AsyncConnection, home: RepoId, request: TwinRequest) -> None:
    await connection.execute(port_requests.insert(), {"home": home, "request": request})
    await wake(connection, LANE, home)


async def oldest_request(connection: AsyncConnection, home: RepoId) -> PendingTwinRequest | None:
    columns = port_requests.c
    query = select(columns.id, columns.request, columns.progress).where(columns.home == home)
    row = (await connection.execute(query.order_by(columns.id).limit(1))).first()
    return PendingTwinRequest(*row) if row else None


async def save_progress(
    connection: AsyncConnection, pending: PendingTwinRequest, progress: TwinProgress
) -> None:
    """Store the progress, or delete the request if it is done."""
    this = port_requests.c.id == pending.id
    if progress.is_done:
        await connection.execute(port_requests.delete().where(this))
    else:
        await connection.execute(port_requests.update().where(this).values(progress=progress))


async def branch_state(connection: AsyncConnection, branch: Branch) -> TwinBranchState:
    query = select(port_branches.c.made).filter_by(repo=branch.repo, name=branch.name)
    return await connection.scalar(query) or TwinBranchState()


async def put_branch_state(
    connection: AsyncConnection, branch: Branch, state: TwinBranchState
) -> None:
    row = {"repo": branch.repo, "name": branch.name, "made": state}
    await upsert(connection, port_branches, row)


async def delete_branch_state(connection: AsyncConnection, branch: Branch) -> None:
    await connection.execute(port_branches.delete().filter_by(repo=branch.repo, name=branch.name))


async def load_cursors(
    connection: AsyncConnection, repos: Collection[RepoId]
) -> dict[tuple[Branch, str], AutoPortCursor]:
    rows = await connection.execute(select(port_watches).where(port_watches.c.repo.in_(repos)))
    return {(Branch(row.repo, row.name), row.target): row.watch for row in rows}


async def put_cursor(
    connection: AsyncConnection, branch: Branch, target: str, cursor: AutoPortCursor | None
) -> None:
    """Store the cursor. None deletes it."""
    key = {"repo": branch.repo, "name": branch.name, "target": target}
    if cursor is None:
        await connection.execute(port_watches.delete().filter_by(**key))
    else:
        await upsert(connection, port_watches, key | {"watch": cursor})
