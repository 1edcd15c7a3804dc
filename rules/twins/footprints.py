"""What a snapshot keeps of each pull request's content, to find its twin without a search."""

from dataclasses import dataclass

from rules.keys import RepoId


@dataclass(frozen=True, slots=True)
class Lookalikes:
    """The pull requests that have this fingerprint."""

    repo: RepoId
    fingerprint: str


@dataclass(frozen=True, slots=True)
class Footprint:
    paths: frozenset[str]
    """Without fragments."""
    lookalikes: Lookalikes | None = None
    """Its lines are only read once a pull request for another branch has the same paths."""
