"""Opens the connections of a server process: to the store, to GitHub and to the mirrors."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass, field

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


@dataclass(frozen=True, slots=True)
class Services:
    """All that a process has open. `make_lanes` gives each lane only the parts that it uses."""

    settings: Settings
    clock: Clock
    effects: Effects
    database: Database
    github: GitHub
    mirrors: Mirrors
    metrics: Metrics = field(default_factory=Metrics)
    webhook_burst: asyncio.Event = field(default_factory=asyncio.Event)
    """Set when deliveries pour in. Workers then give way, and later handle many in one run."""


def repo_api(github: GitHub, copy: RepoCopy) -> RepoApi:
    """The API of a repository that the App can reach, with its installation's token."""
    assert copy.installation is not None
    return github.repo(copy.installation, copy.repo.full_name)


def open_mirror(mirrors: Mirrors, repo: RepoId, api: RepoApi) -> GitRepository:
    """The repository's mirror, which fetches and pushes with the token of `api`."""
    own = api.api.credentials
    return mirrors.repository(repo, api.clone_url, own.token, own.discard, own.wait_before_retry)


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
    async with open_database(settings.store_url, clock, effects) as database:
        github = github_client(settings, clock, effects)
        try:
            with closing(Mirrors(settings.data / "mirrors", clock, effects)) as mirrors:
                yield Services(settings, clock, effects, database, github, mirrors)
        finally:
            await github.close()
