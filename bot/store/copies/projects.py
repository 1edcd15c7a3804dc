"""A project, as its repositories' copies describe it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.copies import repositories, tips
from bot.store.copies.repositories import RepoCopy
from bot.store.copies.tips import MergeGroup, Tip
from rules.config.reading import read_config
from rules.config.settings import Pointer
from rules.keys import Branch, RepoId
from rules.membership import Membership, RepoFile, membership_of
from rules.project import Project


@dataclass(frozen=True, slots=True)
class ProjectCopy:
    membership: Membership
    """The same object for as long as no config or name changes, so `is` can compare it."""
    repos: Mapping[RepoId, RepoCopy]
    tips: Mapping[Branch, Tip]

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


async def load_project(connection: AsyncConnection, home: RepoId) -> ProjectCopy | None:
    """None if `home` is no project's home, or while a repository that it names is still unread.

    Its lanes are woken when either changes.
    """
    own = await repositories.get(connection, home)
    if own is None or own.installation is None:
        return None
    names = names_in(own.file)
    others = await repositories.named(connection, names) if names else []
    copies = {copy.repo.id: copy for copy in [own, *others]}
    if any(copy.cursors is None for copy in copies.values()):
        return None
    membership = _membership(home, tuple(copy.file for copy in copies.values()))
    if membership.project.home != home:
        return None
    members = {repo: copies[repo] for repo in membership.project.repos}
    return ProjectCopy(membership, members, await tips.of(connection, members))


@lru_cache(maxsize=1024)
def names_in(file: RepoFile) -> frozenset[str]:
    """The repositories that the config in force names, in lower case."""
    value = read_config(file.content or "").value or read_config(file.last_valid or "").value
    if value is None:
        return frozenset()
    names = [value.home] if isinstance(value, Pointer) else value.repos.values()
    return frozenset(name.lower() for name in names)


_membership = lru_cache(maxsize=256)(membership_of)
