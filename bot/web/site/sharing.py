"""All who watch a project share its large documents, until one of its lanes has run."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from cachetools import LRUCache

from bot.store.copies.projects import ProjectCopy
from bot.store.site_queries import lane_tokens
from bot.work.services import Services

_Document = TypeVar("_Document")
_MOST_DOCUMENTS = 64
_KEPT_SECONDS = 10
"""For what a lane stores in the middle of a long run."""


@dataclass(slots=True)
class _Latest:
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    made_from: object = None
    document: Any = None


class Shared:
    """Apart from the lanes' caches, so that visits can never push those out."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._latest: LRUCache[Hashable, _Latest] = LRUCache(_MOST_DOCUMENTS)

    async def get(
        self, copy: ProjectCopy, name: str, read: Callable[[], Awaitable[_Document]]
    ) -> _Document:
        home, services = copy.project.home, self._services
        latest = self._latest.setdefault((home, name), _Latest())
        async with latest.turn:
            async with services.database.reading() as connection:
                done = await lane_tokens(connection, home)
            made_from = copy, done, services.clock.monotonic() // _KEPT_SECONDS
            if latest.made_from != made_from:
                latest.document, latest.made_from = await read(), made_from
            document: _Document = latest.document
            return document
