"""A release as it is stored, before its first tag is made."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from rules.keys import Branch, PullKey, RepoId, Sha


class ReleaseState(StrEnum):
    """How far a release has got."""

    PENDING = "pending"
    STOPPED = "stopped"
    """Some of its tags are made. The rest waits for the command to be repeated."""
    PUBLISHED = "published"


@dataclass(frozen=True, slots=True)
class ReleasePart:
    """The commit that a release tags in one repository."""

    branch: Branch
    commit: Sha

    @property
    def repo(self) -> RepoId:
        return self.branch.repo


@dataclass(frozen=True, slots=True)
class Release:
    """One tag on a channel's tips."""

    tag: str
    channel: str
    parts: tuple[ReleasePart, ...]
    at: datetime
    by: str
    reply_to: PullKey
    marker: str
    """Names the command that is to be answered."""
    prerelease: bool = False
    state: ReleaseState = ReleaseState.PENDING

    def commit_in(self, repo: RepoId) -> Sha | None:
        return next((part.commit for part in self.parts if part.repo == repo), None)
