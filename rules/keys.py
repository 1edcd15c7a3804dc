"""What things are called. Keys hold repository ids, because names change."""

from dataclasses import dataclass

RepoId = int
Sha = str


@dataclass(frozen=True, slots=True, order=True)
class Branch:
    """A fork's `main` is not ours, so a branch is never a name alone."""

    repo: RepoId
    name: str


@dataclass(frozen=True, slots=True, order=True)
class PullKey:
    repo: RepoId
    number: int


@dataclass(frozen=True, slots=True, order=True)
class CommitKey:
    """A change that was pushed with no pull request."""

    repo: RepoId
    sha: Sha


ChangeKey = PullKey | CommitKey


def sort_key(key: ChangeKey) -> tuple[RepoId, int, Sha]:
    if isinstance(key, PullKey):
        return key.repo, key.number, ""
    return key.repo, 0, key.sha
