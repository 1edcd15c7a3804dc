"""A project: the repositories that agreed to be governed together, and their channels."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from rules.keys import Branch, RepoId


@dataclass(frozen=True, slots=True)
class Repo:
    """A repository, as far as the rules care."""

    id: RepoId
    full_name: str
    default_branch: str
    private: bool = False


@dataclass(frozen=True, slots=True)
class Channel:
    """A release line: at most one branch in each repository."""

    name: str
    branches: Mapping[RepoId, str]
    found_by: str = ""
    """The key of the config's entry whose pattern found its branches, if one did."""

    @property
    def config_names(self) -> tuple[str, ...]:
        """What a setting may call it."""
        return (self.name, self.found_by) if self.found_by else (self.name,)

    def branch_in(self, repo: RepoId) -> Branch | None:
        name = self.branches.get(repo)
        return None if name is None else Branch(repo, name)


@dataclass(frozen=True, slots=True)
class Project:
    """The repositories and channels that the config in `home` governs."""

    home: RepoId
    repos: Mapping[RepoId, Repo]
    aliases: Mapping[RepoId, str]
    """Each repository's key under `repos:`, or its bare name where there is no config."""
    channels: Mapping[str, Channel]

    @property
    def private_repos(self) -> frozenset[RepoId]:
        return frozenset(repo.id for repo in self.repos.values() if repo.private)

    def channels_of(self, branch: Branch) -> list[Channel]:
        return [each for each in self.channels.values() if each.branch_in(branch.repo) == branch]


def branches_of(channels: Iterable[Channel]) -> set[Branch]:
    return {Branch(*pair) for channel in channels for pair in channel.branches.items()}
