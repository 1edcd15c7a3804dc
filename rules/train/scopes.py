"""Scopes: the parts of a repository that a team declares independent of each other.

Throughout, an empty set of scopes stands for the whole branch, so what is unknown touches all.
"""

from collections.abc import Iterable, Mapping, Sequence, Set
from functools import lru_cache

from rules.config.settings import CONFIG_PATHS
from rules.globs import matches_any
from rules.keys import Branch
from rules.train import code_owners
from rules.train.entries import BranchTargets, QueueEntry

CONFIG_FILES = frozenset((*CONFIG_PATHS, *code_owners.PATHS))
"""They decide what may land, so they are in no scope, whatever its patterns say."""

ScopePatterns = Mapping[str, tuple[str, ...]]
Line = Branch | tuple[Branch, str]
"""What keeps an order and has slots: a branch, or each of its scopes."""


def scopes_of(paths: Iterable[str], patterns: ScopePatterns) -> frozenset[str]:
    """The scopes that a change to these files touches. Empty if one is outside all."""
    found: set[str] = set()
    hashable = tuple(patterns.items())
    for path in paths:
        if not (own := _scopes_of_file(path, hashable)):
            return frozenset()
        found |= own
    return frozenset(found)


@lru_cache(maxsize=2**15)  # The gate asks again at each event.
def _scopes_of_file(path: str, patterns: tuple[tuple[str, tuple[str, ...]], ...]) -> frozenset[str]:
    found = (name for name, globs in patterns if matches_any(globs, path))
    return frozenset(() if path in CONFIG_FILES else found)


def overlap(one: Set[str], other: Set[str]) -> bool:
    return not (one and other and one.isdisjoint(other))


def union(sets: Iterable[frozenset[str]]) -> frozenset[str]:
    listed = list(sets)
    return frozenset().union(*listed) if all(listed) else frozenset()


def scopes_on(branch: Branch, entries: Iterable[QueueEntry]) -> frozenset[str]:
    """Of those entries that land on the branch."""
    return union(entry.scopes_on(branch) for entry in entries if branch in entry.branches)


def share_a_scope(one: QueueEntry, other: QueueEntry) -> bool:
    shared = one.branches & other.branches
    return any(overlap(one.scopes_on(it), other.scopes_on(it)) for it in shared)


def lines_of(branch: Branch, scopes: Iterable[str]) -> list[Line]:
    return [(branch, name) for name in scopes] or [branch]


def assign_lines(
    entries: Sequence[QueueEntry], landing: Set[int], targets: BranchTargets
) -> dict[int, Set[Line]]:
    """The lines that each entry is in. One that must not be overtaken is in every scope's."""
    if not any(target.scopes for target in targets.values()):
        return {entry.id: entry.branches for entry in entries}
    plans = {it.plan for it in entries if it.plan and _needs_people(it, targets)}

    def lines(entry: QueueEntry, branch: Branch) -> list[Line]:
        own, every = entry.scopes_on(branch), targets[branch].scopes
        # A branch takes one landing at a time: a second could cut a unit of several in half.
        whole = entry.id in landing or entry.plan in plans or _needs_people(entry, targets)
        return lines_of(branch, own if own and own <= every and not whole else every)

    return {
        entry.id: {
            line
            for branch in entry.branches
            for line in (lines(entry, branch) if branch in targets else [branch])
        }
        for entry in entries
    }


def _needs_people(entry: QueueEntry, targets: BranchTargets) -> bool:
    known = targets.keys() >= entry.branches  # A landing goes on though its branch has gone.
    return not known or needs_people(entry, targets)


def needs_people(entry: QueueEntry, targets: BranchTargets) -> bool:
    """Whether it takes a sign-off or a combined pull request. Either is for one tree."""
    by_api = [it.branch for it in entry.members if not targets[it.branch].batches]
    combined = bool(entry.plan and by_api) or len(set(by_api)) < len(by_api)
    return combined or any(targets[branch].sign_offs for branch in entry.branches)
