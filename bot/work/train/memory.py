"""What the train lane keeps of one project between its runs. Losing it costs only time."""

from dataclasses import dataclass, field

from cachetools import LRUCache

from bot.work.train.facts import FactCache
from rules.checks.snapshot import Snapshot
from rules.keys import Branch, PullKey, RepoId, Sha
from rules.train.candidates import Candidate, PullMerge
from rules.train.pins import PullFacts
from rules.train.staleness import OutdatedCopy

Subject = tuple[str, int]
"""What the gate was asked, and the number of the entry or candidate."""


@dataclass(slots=True)
class TrainMemory:
    """One project's caches and timers, none of which is stored."""

    facts: FactCache = field(default_factory=FactCache)
    snapshot: Snapshot | None = None
    pull_facts: dict[PullKey, PullFacts] = field(default_factory=dict)
    """What the rules say of queued pull requests, in that snapshot."""
    refused: Candidate | None = None
    """The last that the gate turned away with no change to the queue."""
    outdated_since: dict[Subject, dict[OutdatedCopy | None, float]] = field(default_factory=dict)
    """Since when each copy has been outdated. None stands for any unknown fact."""
    merges: LRUCache[object, PullMerge] = field(default_factory=lambda: LRUCache(2000))
    """Speculation and bisection ask for the same merges again and again."""
    async_merges: dict[tuple[Branch, Sha], str] = field(default_factory=dict)
    """GitHub's ids of merges that are under way. Asking again would give the same one."""
    restored_checks: dict[Branch, Sha] = field(default_factory=dict)
    """The parts whose checks are as they were. To post one again would spend a write."""
    refusals: dict[tuple[RepoId, str], tuple[float, float]] = field(default_factory=dict)
    """When each kind of write was first refused, and when last."""
    cleaned: LRUCache[tuple[Branch, int], bool] = field(default_factory=lambda: LRUCache(1000))
    """The copies go on showing a deleted branch for a moment, so each is tried once in a sweep."""
