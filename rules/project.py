"""A project: the repositories that agreed to be governed together, and their channels."""

from collections.abc import Mapping
from dataclasses import dataclass

from rules.keys import Branch, RepoId


@dataclass(frozen=True, slots=True)
class Repo:
    id: RepoId
    full_name: str
    default_branch: str
    private: bool = False


@dataclass(frozen=True, slots=True)
class Channel:
    name: str
    branches: Mapping[RepoId, str]

    def branch_in(self, repo: RepoId) -> Branch | None:
        name = self.branches.get(repo)
        return None if name is None else Branch(repo, name)


@dataclass(frozen=True, slots=True)
class Project:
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
