"""What every lane and page works with."""

from collections.abc import AsyncIterator, Callable, Hashable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

from cachetools import LRUCache

from bot.clock import Clock
from bot.effects import Effects
from bot.store.database import Database, open_database
from bot.work.settings import Settings

_T = TypeVar("_T")
_CACHES = 256


@dataclass(frozen=True, slots=True)
class Services:
    settings: Settings
    clock: Clock
    effects: Effects
    database: Database
    _caches: LRUCache[Hashable, Any] = field(default_factory=lambda: LRUCache(_CACHES))

    def cache(self, kind: Callable[[], _T], key: Hashable) -> _T:
        """This process's `kind()` for a key, such as a project. It may be dropped at any time."""
        if (kind, key) not in self._caches:
            self._caches[kind, key] = kind()
        found: _T = self._caches[kind, key]
        return found


@asynccontextmanager
async def open_services(
    settings: Settings, clock: Clock, effects: Effects
) -> AsyncIterator[Services]:
    async with AsyncExitStack() as stack:
        database = await stack.enter_async_context(
            open_database(settings.store_url, clock, effects)
        )
        yield Services(settings, clock, effects, database)
