"""Finds whether a change is in a channel and, if not, what would bring it there."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial

from rules.checks.context import CheckContext, ignored_paths
from rules.checks.landed_heads import amended_head, drops_part_of, find_landed_heads
from rules.checks.lineage import superseding_rules, twins_of
from rules.checks.snapshot import Snapshot, SnapshotKey
from rules.content import (
    Evidence,
    OwnCommits,
    Presence,
    PresenceOn,
    PresenceState,
    UnknownReason,
    Unreadable,
)
from rules.facts import Facts, decide_each
from rules.keys import Branch, ChangeKey, CommitKey, PullKey, sort_key
from rules.pulls import Pull, PullState
from rules.twins.branches import is_own_sync
from rules.twins.sets import find_twin_sets, verify_twins
from rules.vocabulary import Likeness, RuleKind

_UNREADABLE = Presence(PresenceState.UNKNOWN, doubt=UnknownReason.MISSING_OBJECT)
_MAX_DEPTH = 50
"""The longest chain of twins, successors and includers. Nothing further counts as present."""


@dataclass(frozen=True, slots=True)
class Location:
    """Whether one change is on a channel's branch, by itself or through other changes."""

    key: ChangeKey
    branch: Branch
    presence: Presence
    through: tuple[ChangeKey, ...] = ()
    """The twins, successors or includer that stand for it here."""
    route: Evidence | None = None
    """Whether `through` holds twins, successors or an includer."""
    awaited: tuple[PullKey, ...] = ()
    """Open pull requests for this channel that would bring it."""
    stranded: tuple[ChangeKey, ...] = ()
    """Changes that it requires too, and that no open pull request would bring here."""
    begun: bool = False
    """Whether a part of `through` has landed."""

    @property
    def present(self) -> bool:
        return self.presence.state is PresenceState.PRESENT

    @property
    def coming(self) -> bool:
        return bool(self.awaited) and not self.stranded


def locate(context: CheckContext, key: ChangeKey) -> Location:
    return _locate(context, key, {}, 0)


def content_presence(context: CheckContext, key: ChangeKey, branch: Branch) -> Presence:
    """Whether git finds the change on the branch, whatever the rules say."""
    change, pull = context.change(key), context.pull(key)
    if change is None:
        return _UNREADABLE
    if pull and pull.base == branch and is_own_sync(pull) and context.tip(branch):
        # It brings history, so its lines may be there before it, and be reverted one by one after.
        ends = [
            it for it in (pull.merge_commit, pull.head) if it and context.has_commit(branch, it)
        ]
        if ends:
            return Presence(PresenceState.PRESENT, Evidence.ANCESTOR, (ends[0],))
        if pull.is_open:
            return Presence(PresenceState.ABSENT)
    merged_here = pull is not None and pull.has_merged and pull.base == branch
    presence = context.presence_on(change, branch, merged_here) or _UNREADABLE
    by_content = presence.state is PresenceState.PRESENT and presence.evidence != Evidence.ANCESTOR
    if not (pull and pull.is_open and by_content and (tip := context.tip(branch))):
        return presence
    question = PresenceOn(change, tip, merged_here, ignored_paths(context, branch))
    if not presence.commits and _has_unlanded_parent(context, pull, question):
        return Presence(PresenceState.ABSENT)
    if (amended := amended_head(context, pull, branch)) and drops_part_of(context, pull, amended):
        return Presence(PresenceState.ABSENT)
    return _missing_follow_up(context, pull.key, branch, question) or presence


def _has_unlanded_parent(context: CheckContext, pull: Pull, asked: PresenceOn) -> bool:
    """Whether a parent is missing, so that what its child removes only looks removed already."""
    stack = [pull]
    while (parent := context.parent(stack[-1])) and parent not in stack:
        stack.append(parent)
    found = context.facts.all(replace(asked, change=context.change_of(it)) for it in stack[1:])
    return any(it.state is not PresenceState.PRESENT for it in found)


def _missing_follow_up(
    context: CheckContext, key: PullKey, branch: Branch, whole: PresenceOn
) -> Presence | None:
    """What is missing of commits pushed after a squash. The whole diff hides those that undo."""
    own = context.facts[OwnCommits(whole.change)]
    if isinstance(own, Unreadable):
        return _UNREADABLE
    heads = find_landed_heads(context, key, branch, own)
    if not heads or whole.change.head in heads:
        return None
    rest = context.facts[replace(whole, change=replace(whole.change, base=heads[-1]))]
    landed = rest.state is PresenceState.PRESENT or rest.doubt is UnknownReason.EMPTY
    return None if landed else rest


def is_live(context: CheckContext, key: ChangeKey) -> bool:
    """Whether the change is open or has landed, and was neither undone nor superseded."""
    pull, target_branch = context.pull(key), context.target_branch(key)
    if target_branch is None or context.rules_targeting(key, RuleKind.SUPERSEDES):
        return False
    if pull and pull.is_open:
        return True
    state = content_presence(context, key, target_branch).state
    if state is PresenceState.PRESENT or _recorded_landing(context, key, target_branch):
        return True
    closed = pull is not None and pull.state is PullState.CLOSED
    return not closed and state not in (PresenceState.REVERTED, PresenceState.VANISHED)


def _locate(
    context: CheckContext, key: ChangeKey, seen: dict[ChangeKey, Location], depth: int
) -> Location:
    if key in seen:
        return seen[key]
    branch = context.branch_for(key)
    presence = content_presence(context, key, branch)
    if presence.state is not PresenceState.PRESENT:
        presence = _recorded_landing(context, key, branch) or presence
    if presence.state is PresenceState.PRESENT:
        return Location(key, branch, presence)
    # Nothing is its own evidence: while its routes are tried, it counts as not there.
    direct = seen[key] = _direct_location(context, Location(key, branch, presence))
    if depth < _MAX_DEPTH:
        locate_part = partial(_locate, context, seen=seen, depth=depth + 1)
        routes = _routes(context, direct)
        ways = [_combine_parts(direct, it, decide_each(locate_part, parts)) for it, parts in routes]
        ways = decide_each(lambda way: _verify_twin_route(context, way), ways)
        if presence.state is PresenceState.PARTIAL and not _is_adapted(context, key):
            # Twins that claim to be the same are not believed once git sees that they are a part.
            ways = [way for way in ways if not (way.present and way.route is Evidence.TWINS)]
        seen[key] = _best_location(direct, ways)
    return seen[key]


def _recorded_landing(context: CheckContext, key: ChangeKey, branch: Branch) -> Presence | None:
    for rule in context.rules_of(key, RuleKind.LANDED_AS):
        if isinstance(commit := rule.target, CommitKey):
            state = content_presence(context, commit, branch).state
            empty = state is PresenceState.UNKNOWN and context.has_commit(branch, commit.sha)
            if state is PresenceState.PRESENT or empty:
                return Presence(PresenceState.PRESENT, Evidence.LANDED_AS, (commit.sha,))
    return None


def _direct_location(context: CheckContext, location: Location) -> Location:
    pull = context.pull(location.key)
    if pull and pull.is_open and context.target(pull) == location.branch:
        return replace(location, awaited=(pull.key,))
    return replace(location, stranded=(location.key,))


def _routes(context: CheckContext, direct: Location) -> list[tuple[Evidence, list[ChangeKey]]]:
    """The sets of other changes that could together stand for this one."""
    routes = []
    if successors := _sorted_keys(rule.subject for rule in superseding_rules(context, direct.key)):
        routes.append((Evidence.SUCCESSOR, successors))
    twins = twins_of(context, direct.key)
    groups = [twins[direct.branch]] if direct.branch in twins else twins.values()
    whole = [group for group in groups if set(group.values()) != {Likeness.PARTIAL}]
    routes += [(Evidence.TWINS, _sorted_keys(group)) for group in whole]
    includers = (rule.subject for rule in context.rules_targeting(direct.key, RuleKind.INCLUDES))
    return routes + [(Evidence.INCLUDER, [includer]) for includer in _sorted_keys(includers)]


def _verify_twin_route(context: CheckContext, way: Location) -> Location:
    """Landed twins stand for a change only if they have all of its hunks, or are adapted."""
    if not way.present or way.route is not Evidence.TWINS:
        return way
    here, there = context.target_branch(way.key), context.target_branch(way.through[0])
    if here is None or there is None or here == there:
        return way
    pairing = find_twin_sets(context, way.key, here, there, is_live)
    if way.key in pairing.adapted or not pairing.theirs:
        return way
    verified = verify_twins(context, pairing)
    if verified is None:
        doubt = _UNREADABLE
    elif surplus := verified.surpluses.get(way.key):
        doubt = Presence(PresenceState.PARTIAL, missing=tuple(it.hunk for it in surplus.unmatched))
    else:
        return way
    return replace(way, presence=doubt, stranded=(way.key,), begun=True)


def _is_adapted(context: CheckContext, key: ChangeKey) -> bool:
    return Likeness.ADAPTED in map(context.likeness, context.rules(key, RuleKind.TWINS))


def _combine_parts(direct: Location, route: Evidence, parts: list[Location]) -> Location:
    through = tuple(part.key for part in parts)
    if all(part.present for part in parts):
        commits = dict.fromkeys(sha for part in parts for sha in part.presence.commits)
        presence = Presence(PresenceState.PRESENT, route, tuple(commits))
        return Location(direct.key, direct.branch, presence, through, route)
    return replace(
        direct,
        through=through,
        route=route,
        awaited=tuple(sorted({key for part in parts for key in part.awaited})),
        stranded=tuple(_sorted_keys(key for part in parts for key in part.stranded)),
        begun=any(part.present or part.begun for part in parts),
    )


def _best_location(direct: Location, ways: list[Location]) -> Location:
    if landed := next((way for way in ways if way.present), None):
        return landed
    if ways and ways[0].route is Evidence.SUCCESSOR:
        return ways[0]
    return max([direct, *ways], key=lambda way: (way.coming, way.begun, bool(way.awaited)))


def _sorted_keys(keys: Iterable[ChangeKey]) -> list[ChangeKey]:
    return sorted(set(keys), key=sort_key)


@dataclass(frozen=True, slots=True)
class LocatedChange:
    """One pull request's location in every channel."""

    key: PullKey
    locations: Mapping[str, Location]
    """By channel. One with no branch in the change's repository is left out."""
    read: frozenset[SnapshotKey]


def locate_everywhere(snapshot: Snapshot, key: PullKey, facts: Facts) -> LocatedChange:
    context = CheckContext(snapshot, facts)
    # The rules that name it are shown with their other ends' titles.
    context.read.update([key], *(rule.ends for rule in snapshot.rulebook.index.about(key)))
    channels = [it for it in snapshot.project.channels.values() if it.branch_in(key.repo)]
    found = decide_each(lambda it: (it.name, locate(context.within(it), key)), channels)
    return LocatedChange(key, dict(found), frozenset(context.read))
