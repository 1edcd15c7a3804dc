"""What every lane and page works with."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

from cachetools import LRUCache

from bot.clock import Clock
from bot.effects import Effects
from bot.git.mirrors import Mirrors
from bot.git.repository import GitRepository
from bot.github.client import GitHub, RepoApi
from bot.store.copies.repo_copies import RepoCopy
from bot.store.database import Database, open_database
from bot.work.metrics import Metrics
from bot.work.settings import Settings
from rules.keys import RepoId

_T = TypeVar("_T")
PROJECTS_KEPT = 100


@dataclass(frozen=True, slots=True)
class Services:
    settings: Settings
    clock: Clock
    effects: Effects
    database: Database
    github: GitHub
    mirrors: Mirrors
    metrics: Metrics = field(default_factory=Metrics)
    burst: asyncio.Event = field(default_factory=asyncio.Event)
    """Set when deliveries pour in. Workers then give way, and later handle many in one run."""
    _shared: dict[object, Any] = field(default_factory=dict)
    _by_project: LRUCache[RepoId, dict[object, Any]] = field(
        default_factory=lambda: LRUCache(PROJECTS_KEPT)
    )

    def cache(self, kind: Callable[[], _T], home: RepoId | None) -> _T:
        """This process's `kind()`. A project's may be dropped at any time; one for None stays."""
        kept = self._shared if home is None else self._by_project.setdefault(home, {})
        if kind not in kept:
            kept[kind] = kind()
        found: _T = kept[kind]
        return found

    def api(self, copy: RepoCopy) -> RepoApi:
        """A repository in reach, as its installation sees it."""
        assert copy.installation is not None
        return self.github.repo(copy.installation, copy.repo.full_name)

    def mirror(self, repo: RepoId, api: RepoApi) -> GitRepository:
        own = api.api.credentials
        return self.mirrors.repository(
            repo, api.clone_url, own.token, own.discard, own.wait_before_retry
        )


def github_client(settings: Settings, clock: Clock, effects: Effects) -> GitHub:
    return GitHub(
        app_id=str(settings.github_app_id),
        private_key=settings.private_key.get_secret_value(),
        api_url=settings.api_url,
        web_url=settings.github_url,
        clock=clock,
        effects=effects,
        write_spacing=settings.merge_train_write_spacing,
    )


@asynccontextmanager
async def open_services(
    settings: Settings, clock: Clock, effects: Effects
) -> AsyncIterator[Services]:
    async with AsyncExitStack() as stack:
        database = await stack.enter_async_context(
            open_database(settings.store_url, clock, effects)
        )
        github = github_client(settings, clock, effects)
        stack.push_async_callback(github.close)
        mirrors = Mirrors(settings.data / "mirrors", clock, effects)
        yield Services(settings, clock, effects, database, github, mirrors)
