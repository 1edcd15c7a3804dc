"""Each project's train, as one value, so that commands and the lane change it under one lock."""

from sqlalchemy import BigInteger, Column, Table, func, select
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.database import insert_new
from bot.store.inbox import deliveries
from bot.store.tables import Typed, metadata
from rules.keys import RepoId, Sha
from rules.train.state import Train

trains = Table(
    "trains",
    metadata,
    Column("home", BigInteger, primary_key=True, autoincrement=False),
    Column("state", Typed(Train), nullable=False),
)


async def get(connection: AsyncConnection, home: RepoId) -> Train:
    state: Train | None = await connection.scalar(
        select(trains.c.state).where(trains.c.home == home)
    )
    return state or Train()


async def lock(connection: AsyncConnection, home: RepoId) -> Train:
    """The train, which nobody else changes until this transaction ends."""
    await insert_new(connection, trains, {"home": home, "state": Train()})
    query = select(trains.c.state).where(trains.c.home == home).with_for_update()
    state: Train = (await connection.execute(query)).scalar_one()
    return state


async def put(connection: AsyncConnection, home: RepoId, train: Train) -> None:
    await connection.execute(trains.update().where(trains.c.home == home).values(state=train))


async def heard_of_head_first(connection: AsyncConnection, head: Sha, comment: int) -> bool:
    """Whether a pull request's webhook with this head came before that of the comment."""

    async def first(event: str, fragment: str) -> float | None:
        wanted = (deliveries.c.event == event) & deliveries.c.hint.contains(fragment)
        query = select(func.min(deliveries.c.received_at)).where(wanted)
        at: float | None = await connection.scalar(query)
        return at

    pushed = await first("pull_request", f'"{head}"')
    commented = await first("issue_comment", f'"comment_id":{comment},')
    return pushed is not None and commented is not None and pushed <= commented
