"""Finds undeclared twins by their content."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace

from rules.checks.context import CheckContext, ignored_paths
from rules.checks.locations import is_live
from rules.checks.snapshot import Snapshot
from rules.content import ChangedFiles, Unreadable
from rules.facts import Facts, decide_each
from rules.keys import PullKey, RepoId
from rules.presence.history_index import is_ignored
from rules.pulls import Pull
from rules.twins.questions import Fingerprint, FingerprintKey, FingerprintOf, Footprint
from rules.twins.sets import TwinSets, verify_twins

MOST_MERGED = 300
"""In each repository, the newest that can be found as a twin or as the source of a hunk."""


def with_footprints(snapshot: Snapshot, before: Snapshot, facts: Facts) -> Snapshot:
    """Update the footprints. Only changed pull requests and their new neighbours are read."""
    context, pulls = CheckContext(snapshot, facts), _searched(snapshot)
    known = {
        pull.key: before.footprints[pull.key]
        for pull in pulls
        if before.pulls.get(pull.key) is pull and pull.key in before.footprints
    }
    new = [pull for pull in pulls if pull.key not in known]
    for pull, paths in decide_each(lambda it: (it, paths_of(context, it)), new):
        if paths is not None:
            known[pull.key] = Footprint(paths)
    unread = [pull for pull in _with_neighbours(pulls, known) if not known[pull.key].lookalikes]
    for pull, found in decide_each(lambda it: (it, fingerprint_of(context, it)), unread):
        if found:
            group = FingerprintKey(pull.key.repo, found.done)
            known[pull.key] = replace(known[pull.key], lookalikes=group)
    return replace(snapshot, footprints=known)


def _searched(snapshot: Snapshot) -> list[Pull]:
    """The pull requests that can be twins. A repository with one branch for all has none."""
    channels = snapshot.project.channels.values()
    found: list[Pull] = []
    for repo in snapshot.project.repos:
        branches = set(filter(None, (channel.branch_in(repo) for channel in channels)))
        ours = [pull for pull in snapshot.pulls.values() if pull.key.repo == repo]
        if len(branches) > 1:
            merged = [p for p in ours if p.has_merged and p.base in branches]
            found += sorted(merged, key=lambda pull: pull.key.number)[-MOST_MERGED:]
            found += (pull for pull in ours if pull.is_open)
    return found


def _with_neighbours(pulls: Iterable[Pull], known: dict[PullKey, Footprint]) -> list[Pull]:
    groups: defaultdict[tuple[RepoId, frozenset[str]], list[Pull]] = defaultdict(list)
    for pull in pulls:
        if (footprint := known.get(pull.key)) and footprint.paths:
            groups[pull.key.repo, footprint.paths].append(pull)
    return [
        pull
        for group in groups.values()
        if any(each.base != group[0].base for each in group[1:])
        if any(each.is_open for each in group)
        for pull in group
    ]


def paths_of(context: CheckContext, pull: Pull) -> frozenset[str] | None:
    """The files that it changes, but for fragments. None if they cannot be read."""
    files = context.facts[ChangedFiles(context.change_of(pull))]
    if isinstance(files, Unreadable):
        return None
    ignored = ignored_paths(context, context.target(pull))
    return frozenset(file.path for file in files if not is_ignored(ignored, file.path))


def fingerprint_of(context: CheckContext, pull: Pull) -> Fingerprint | None:
    ignored = ignored_paths(context, context.target(pull))
    found = context.facts[FingerprintOf(context.change_of(pull), ignored)]
    return None if isinstance(found, Unreadable) else found


def find_lookalikes(
    context: CheckContext, pull: Pull, counts: Callable[[CheckContext, PullKey], bool] = is_live
) -> list[PullKey]:
    """For each other channel's branch, the oldest pull request that makes the very same change.

    It must be one that `counts` accepts, which by default means a live one.
    """
    snapshot, own = context.snapshot, context.target(pull)
    context.read.add(pull.key)
    footprint = snapshot.footprints.get(pull.key)
    if footprint is None or footprint.lookalikes is None:
        return []
    context.read.add(footprint.lookalikes)
    found = {}
    for key in snapshot.pulls_by_lookalikes[footprint.lookalikes]:
        there = context.target_branch(key)
        if there is None or there == own or there in found:
            continue
        if context.project.channels_of(there) and counts(context, key):
            verdict = verify_twins(context, TwinSets(own, there, (pull.key,), (key,)))
            if verdict and not verdict.surpluses:
                found[there] = key
    return list(found.values())
