"""What a process keeps in memory for each project."""

from collections.abc import Callable
from typing import TypeVar

from cachetools import LRUCache

from rules.keys import RepoId

PROJECTS_KEPT = 100
State = TypeVar("State")


class PerProject(LRUCache[RepoId, State]):
    """One owner's state for each project, made on first use. It may be dropped between runs."""

    def __init__(self, make: Callable[[], State]) -> None:
        super().__init__(PROJECTS_KEPT)
        self._make = make

    def __missing__(self, home: RepoId) -> State:
        state = self[home] = self._make()
        return state
