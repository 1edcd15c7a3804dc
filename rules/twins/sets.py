"""Twins are compared as sets: all that declarations connect between two branches."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from rules.checks.context import CheckContext, ignored_paths
from rules.checks.lineage import twins_of
from rules.content import Change, Unreadable
from rules.keys import Branch, ChangeKey, PullKey, sort_key
from rules.twins.questions import CompareTwins, Surplus
from rules.vocabulary import Likeness


@dataclass(frozen=True, slots=True)
class TwinSets:
    here: Branch
    there: Branch
    ours: tuple[ChangeKey, ...]
    theirs: tuple[ChangeKey, ...]
    adapted: frozenset[ChangeKey] = frozenset()
    partial: frozenset[ChangeKey] = frozenset()
    """The ends of the declarations that say so."""


@dataclass(frozen=True, slots=True)
class TwinVerification:
    surpluses: Mapping[ChangeKey, Surplus]
    """Only the changes that have a hunk which the other side lacks."""
    expected: tuple[str, ...]
    only_fragments: bool


def find_twin_sets(
    context: CheckContext,
    key: ChangeKey,
    here: Branch,
    there: Branch,
    counts: Callable[[CheckContext, ChangeKey], bool],
) -> TwinSets:
    """`key` is aimed at `here`. Of the others, only those that `counts` accepts take part."""
    aims, todo = {key: here}, [key]
    marked: dict[Likeness, set[ChangeKey]] = {likeness: set() for likeness in Likeness}
    while todo:
        one = todo.pop()
        across = there if aims[one] == here else here
        for twin, likeness in twins_of(context, one).get(across, {}).items():
            if twin not in aims and counts(context, twin):
                aims[twin] = across
                todo.append(twin)
            if twin in aims:
                marked[likeness] |= {one, twin}
    ours, theirs = (
        tuple(
            sorted(
                (each for each, target_branch in aims.items() if target_branch == side),
                key=sort_key,
            )
        )
        for side in (here, there)
    )
    adapted, partial = frozenset(marked[Likeness.ADAPTED]), frozenset(marked[Likeness.PARTIAL])
    return TwinSets(here, there, ours, theirs, adapted, partial)


def verify_twins(context: CheckContext, pairing: TwinSets) -> TwinVerification | None:
    """None if some of it cannot be read. Both sides must have a member."""
    # The older side is the original. Its hunks need no copy where the copies' branch has them.
    sides = sorted((pairing.ours, pairing.theirs), key=lambda side: sort_key(side[0]))
    originals, copies = (_changes(context, side) for side in sides)
    if originals is None or copies is None:
        return None
    repo, branches = pairing.here.repo, (pairing.here, pairing.there)
    ignored = {glob for branch in branches for glob in ignored_paths(context, branch)}
    expected = expected_differences(context, *branches)
    keys = (*sides[0], *sides[1])
    numbers = tuple(key.number if isinstance(key, PullKey) else None for key in keys)
    found = context.facts[
        CompareTwins(repo, originals, copies, tuple(sorted(ignored)), expected, numbers)
    ]
    if isinstance(found, Unreadable):
        return None
    owned = zip(keys, found.surpluses, strict=True)
    surpluses = {key: surplus for key, surplus in owned if surplus.count}
    return TwinVerification(surpluses, found.expected, found.empty)


def expected_differences(context: CheckContext, one: Branch, other: Branch) -> tuple[str, ...]:
    """The patterns of a channel of either branch that promotes to the other."""
    membership, project = context.snapshot.membership, context.project
    patterns = {
        pattern
        for source, target in ((one, other), (other, one))
        for channel in project.channels_of(source)
        if membership.channel(channel.name).promotes_to
        in [each.name for each in project.channels_of(target)]
        for pattern in membership.expected_differences(channel.name, source.repo)
    }
    return tuple(sorted(patterns))


def _changes(context: CheckContext, keys: tuple[ChangeKey, ...]) -> tuple[Change, ...] | None:
    changes = tuple(filter(None, map(context.change, keys)))
    return changes if len(changes) == len(keys) else None
