"""Compares twins as sets: all the changes that declarations connect between two branches."""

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
    """The changes on two branches that are compared with each other."""

    here: Branch
    there: Branch
    ours: tuple[ChangeKey, ...]
    theirs: tuple[ChangeKey, ...]
    adapted: frozenset[ChangeKey] = frozenset()
    explained: frozenset[ChangeKey] = frozenset()
    """The ends of the declarations that say `adapted`, and of those that say it or `partial`."""


@dataclass(frozen=True, slots=True)
class TwinVerification:
    """How two sets of twins differ, by change."""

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
    """The sets around `key`, which is for `here`. Others take part if `counts` accepts them."""
    targets, todo = {key: here}, [key]
    marked: dict[Likeness, set[ChangeKey]] = {likeness: set() for likeness in Likeness}
    while todo:
        one = todo.pop()
        across = there if targets[one] == here else here
        for twin, likeness in twins_of(context, one).get(across, {}).items():
            if twin not in targets and counts(context, twin):
                targets[twin] = across
                todo.append(twin)
            if twin in targets:
                marked[likeness] |= {one, twin}
    keys = sorted(targets, key=sort_key)
    ours, theirs = (tuple(it for it in keys if targets[it] == side) for side in (here, there))
    adapted = frozenset(marked[Likeness.ADAPTED])
    return TwinSets(here, there, ours, theirs, adapted, adapted | marked[Likeness.PARTIAL])


def verify_twins(context: CheckContext, sets: TwinSets) -> TwinVerification | None:
    """Compare the sets, which must both have a member. None if some of it cannot be read."""
    # The older side is the original. Its hunks need no copy where the copies' branch has them.
    sides = sorted((sets.ours, sets.theirs), key=lambda side: sort_key(side[0]))
    originals, copies = (_changes(context, side) for side in sides)
    if originals is None or copies is None:
        return None
    repo, branches = sets.here.repo, (sets.here, sets.there)
    ignored = {glob for branch in branches for glob in ignored_paths(context, branch)}
    expected = expected_differences(context, *branches)
    keys = (*sides[0], *sides[1])
    numbers = tuple(key.number if isinstance(key, PullKey) else None for key in keys)
    question = CompareTwins(repo, originals, copies, tuple(sorted(ignored)), expected, numbers)
    if isinstance(found := context.facts[question], Unreadable):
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
