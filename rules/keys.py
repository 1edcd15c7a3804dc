"""The keys of branches, pull requests and commits. They hold repository ids, as names change."""

from dataclasses import dataclass

RepoId = int
Sha = str


@dataclass(frozen=True, slots=True, order=True)
class Branch:
    """A branch of one repository. A name alone would confuse a fork's `main` with ours."""

    repo: RepoId
    name: str


@dataclass(frozen=True, slots=True, order=True)
class PullKey:
    """A pull request's repository and number."""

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
