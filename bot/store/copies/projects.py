"""Loads a project from the copies of its repositories."""

from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from cachetools import LRUCache
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.parsing import parse_configs
from bot.store.copies import port_targets, repo_copies, tips
from bot.store.copies.repo_copies import RepoCopy
from bot.store.copies.tips import MergeGroup, TipCopy
from bot.store.database import Database
from rules.branch_channels import find_channel_branches
from rules.config.parser import parse_config
from rules.config.settings import ProjectPointer
from rules.keys import Branch, RepoId
from rules.membership import Membership, RepoConfigFile, membership_of
from rules.project import Project

Result = TypeVar("Result")


@dataclass(frozen=True, slots=True)
class ProjectCopy:
    """A project's membership, repositories and branch tips, from one view of the store."""

    membership: Membership
    """The same object for as long as no config, name or channel changes, so `is` can compare it."""
    repos: Mapping[RepoId, RepoCopy]
    tips: Mapping[Branch, TipCopy]

    @property
    def project(self) -> Project:
        return self.membership.project

    @property
    def revisions(self) -> dict[RepoId, int]:
        return {repo: copy.revision for repo, copy in self.repos.items()}

    @property
    def epoch(self) -> int:
        """When it changes, what GitHub said of access and of outside repositories is stale."""
        return sum(copy.epoch for copy in self.repos.values())

    @property
    def merge_groups(self) -> list[MergeGroup]:
        return tips.merge_groups(self.tips)


async def load_project(database: Database, home: RepoId) -> ProjectCopy | None:
    """None if `home` is no project's home, or while a repository that it names is still unread.

    Its lanes are woken when either changes.
    """
    async with reading_project(database, home) as (_, copy):
        return copy


@asynccontextmanager
async def reading_project(
    database: Database, home: RepoId
) -> AsyncIterator[tuple[AsyncConnection, ProjectCopy | None]]:
    """The project as `load_project` gives it, and the view of the store that it was read from."""
    while True:
        async with database.reading() as connection:
            try:
                copy = await _load(connection, home)
            except _NotParsed as gap:
                key = gap.args
            else:
                yield connection, copy
                return
        # Connections are few, so none is held meanwhile.
        _parsed.setdefault(key, await parse_configs(partial(key[0], *key[1:])))


async def _load(connection: AsyncConnection, home: RepoId) -> ProjectCopy | None:
    own = await repo_copies.get(connection, home)
    if own is None or own.installation is None:
        return None
    names = _cached(repo_names_in, own.config)
    others = await repo_copies.by_name(connection, names) if names else []
    copies = {copy.repo.id: copy for copy in [own, *others]}
    if any(copy.cursors is None for copy in copies.values()):
        return None
    files = tuple(copy.config for copy in copies.values())
    membership = _cached(membership_of, home, files)
    if membership.project.home != home:
        return None
    members = {repo: copies[repo] for repo in membership.project.repos}
    branches = await tips.in_repos(connection, members)
    targets = await port_targets.names_in(connection, members)
    if (found := find_channel_branches(membership.config, branches, targets)) or targets:
        membership = _cached(_with_branches, home, files, found, targets)
    return ProjectCopy(membership, members, branches)


def _with_branches(
    home: RepoId,
    files: tuple[RepoConfigFile, ...],
    branches: frozenset[Branch],
    targets: frozenset[str],
) -> Membership:
    return membership_of(home, files).with_branches(branches, targets)


def repo_names_in(file: RepoConfigFile) -> frozenset[str]:
    """The repositories that the config in force names, in lower case."""
    value = parse_config(file.content or "").value or parse_config(file.last_valid or "").value
    if value is None:
        return frozenset()
    names = [value.home] if isinstance(value, ProjectPointer) else value.repos.values()
    return frozenset(name.lower() for name in names)


class _NotParsed(Exception):
    """Its arguments are a parser and what to call it with, in a thread."""


def _cached(read: Callable[..., Result], *arguments: object) -> Result:
    """The result of `read`, which parses configs. Raises `_NotParsed` until a thread has run it."""
    key = (read, *arguments)
    if key not in _parsed:
        raise _NotParsed(*key)
    found: Result = _parsed[key]
    return found


_parsed: LRUCache[tuple[Any, ...], Any] = LRUCache(1024)
