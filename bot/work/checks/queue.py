"""Reads what the checks must know of the train, and parses it again only once it has changed."""

from dataclasses import replace

from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store import train_history, trains
from bot.work.context.loader import ProjectContext
from rules.keys import PullKey
from rules.train.departures import Departure
from rules.train.queue_view import QueueView, view_queue


class QueueReader:
    """Gives one project's `QueueView`."""

    def __init__(self) -> None:
        self._stored: str | None = None
        self._view = QueueView()
        self._history: object = None
        self._departures: dict[PullKey, Departure] = {}

    async def read(self, connection: AsyncConnection, context: ProjectContext) -> QueueView:
        home, snapshot = context.home, context.snapshot
        if (stored := await trains.as_stored(connection, home)) != self._stored:
            self._view, self._stored = view_queue(await trains.get(connection, home)), stored
        last = await train_history.last_event(connection, home)
        if (history := (last, {pull.key for pull in snapshot.open_pulls})) != self._history:
            self._departures = await train_history.departures(connection, context.copy.repos)
            self._history = history
        standing = {key: it for key, it in self._departures.items() if it.stands(snapshot)}
        return replace(self._view, departures=standing)
