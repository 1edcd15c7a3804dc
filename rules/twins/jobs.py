"""Decides which twins to open, in which order, and onto what."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from rules.checks.context import CheckContext, ignored_paths
from rules.checks.included_commits import synced_branches
from rules.checks.lineage import lineage_of, lineage_rules, twin_family
from rules.checks.locations import is_live, locate
from rules.checks.snapshot import Snapshot
from rules.checks.units import find_unit
from rules.config.settings import EnforcementMode
from rules.content import Change, Evidence
from rules.facts import decide_each
from rules.keys import Branch, ChangeKey, CommitKey, PullKey, Sha, sort_key
from rules.project import Channel
from rules.pulls import Pull
from rules.twins.backlog import included_originals, is_excused, live_twins, sibling_twins
from rules.twins.branches import PORT_PREFIX
from rules.twins.follow_ups import FollowUp, find_follow_up
from rules.twins.lookalikes import find_lookalikes
from rules.twins.rejections import Rejection, rejection_of
from rules.twins.requests import TwinOutcome, TwinRequest, TwinResult, TwinStep
from rules.vocabulary import RuleKind

_MOST_TRIED = 5


@dataclass(frozen=True, slots=True)
class TwinJob:
    """All that is needed to open or update one twin."""

    key: ChangeKey
    change: Change
    source: Branch
    target: Branch
    branch: Branch
    """The twin's own."""
    twin: Pull | None
    """The open pull request from that branch."""
    parents: tuple[Pull, ...]
    """The open twins to stack it on, the best first. With none, it goes on the target."""
    fragments: tuple[str, ...]
    """Globs of those that the source may have fixed since."""
    follow_up: FollowUp | None = None
    """Set if only what the change has gained in review is to be ported."""
    rejection: Rejection | None = None


def twin_branch_for(key: ChangeKey, channel: str) -> Branch:
    name = key.number if isinstance(key, PullKey) else key.sha[:12]
    return Branch(key.repo, f"{PORT_PREFIX}{re.sub(r'[^A-Za-z0-9_-]', '-', channel)}/{name}")


def with_unit_members(context: CheckContext, key: PullKey) -> list[ChangeKey]:
    """The pull request, and each other member of its unit as this channel has it."""
    unit = find_unit(context, lineage_of(context, key))
    ends = sorted({end for rule in unit.rules for end in rule.ends} if unit else (), key=sort_key)

    def equivalents(end: ChangeKey) -> Sequence[ChangeKey]:
        location = locate(context, end)
        if context.target_branch(end) == location.branch and is_live(context, end):
            return [end]
        return location.awaited or (location.through if location.present else [])

    members = (member for some in decide_each(equivalents, ends) for member in some)
    return sorted({key, *members}, key=sort_key)


def needs_of(context: CheckContext, key: ChangeKey) -> list[ChangeKey]:
    """In its own repository: what it needs, and what it is stacked on."""
    pull = context.pull(key)
    parent = context.parent(pull) if pull else None
    rules = lineage_rules(context, lineage_of(context, key), RuleKind.NEEDS)
    needs = (*(rule.target for rule, _ in rules), parent and parent.key)
    return [need for need in needs if need and need.repo == key.repo]


def plan_stacks(
    changes: Sequence[ChangeKey], providers: Mapping[ChangeKey, Collection[ChangeKey]]
) -> list[TwinStep]:
    """Order the changes so that each comes after its providers, and is stacked on them.

    A pull request has one base. So providers that are unrelated get stacked on each other.
    """
    order: dict[ChangeKey, int] = {}
    for key in changes:
        path = [key]
        while path:
            waiting = (p for p in changes if p in providers[path[-1]] and p not in order)
            if first := next((p for p in waiting if p not in path), None):
                path.append(first)
            else:
                order.setdefault(path.pop(), len(order))
    after: dict[ChangeKey, ChangeKey | None] = {}
    for key in order:
        below: set[ChangeKey] = set()
        for provider in after.keys() & providers[key]:
            link: ChangeKey | None = provider
            while link:
                below.add(link)
                link = after[link]
        stack = [*sorted(below, key=order.__getitem__), key]
        after.update(zip(stack, [None, *stack], strict=False))
    return [TwinStep(key, after[key]) for key in order]


def prepare_job(
    context: CheckContext, request: TwinRequest, key: ChangeKey, below: ChangeKey | None
) -> TwinJob | TwinOutcome:
    """The job for one change, or why it gets no twin. `below` is the twin to stack it on."""
    channels = context.project.channels
    source, target = channels.get(request.source), channels.get(request.target)
    here, there = (channel and channel.branch_in(key.repo) for channel in (source, target))
    if context.snapshot.membership.config.mode is EnforcementMode.REPORT:
        return TwinOutcome(key, TwinResult.REPORT_ONLY)
    if not (source and target and here and there and context.tip(there)):
        return TwinOutcome(key, TwinResult.NO_BRANCH)
    context, pull, change = context.within(source), context.pull(key), context.change(key)
    if here == there:
        return TwinOutcome(key, TwinResult.SHARED_BRANCH)
    if change is None:
        return TwinOutcome(key, TwinResult.UNREADABLE)
    if result := _reason_to_skip(context, request, key, target):
        return TwinOutcome(key, result)
    branch = twin_branch_for(key, target.name)
    from_branch = context.snapshot.pulls_by_head_branch.get(branch, ())
    twin = next((each for each in from_branch if each.is_open), None)
    if twin and _is_for_a_namesake(context, key, twin, target):
        return TwinOutcome(key, TwinResult.NAME_TAKEN, (twin.key,))
    follow_up = find_follow_up(context, pull, there, twin) if pull and request.reply_to else None
    if follow_up and not follow_up.differs:
        return TwinOutcome(key, TwinResult.HAS_TWIN, follow_up.originals)
    if not (twin or follow_up) and (found := _existing_twin(context, key, target, bool(below))):
        return found
    earlier = [] if twin else _closed_twins(context, key, there, from_branch)
    rejections = decide_each(lambda it: rejection_of(context, it), earlier)
    rejection = next(filter(None, reversed(rejections)), None)
    if rejection and key != request.reply_to:
        return TwinOutcome(key, TwinResult.REJECTED, rejection=rejection)
    if earlier and request.landed:
        return TwinOutcome(key, TwinResult.PORTED_BEFORE, (earlier[-1],))
    parents = _parents(context.within(target), key, twin, below)
    if follow_up:
        parents = (*_usable(context, follow_up.originals, there, twin), *parents)
    fragments = () if follow_up or (pull and pull.is_open) else ignored_paths(context, here)
    return TwinJob(key, change, here, there, branch, twin, parents, fragments, follow_up, rejection)


def _is_for_a_namesake(context: CheckContext, key: ChangeKey, twin: Pull, target: Channel) -> bool:
    channels = context.project.channels_of(context.target(twin))
    return target not in channels and any(
        twin_branch_for(key, it.name) == twin.head_branch for it in channels
    )


def _closed_twins(
    context: CheckContext, key: ChangeKey, there: Branch, from_branch: Sequence[Pull]
) -> list[PullKey]:
    """Oldest first. One that the bot opened counts whatever its description says now."""
    family = (context.pull(it.key) for it in twin_family(context, key))
    closed = (it for it in (*family, *from_branch) if it and not it.is_open)
    return sorted({it.key for it in closed if context.target(it) == there})


def _reason_to_skip(
    context: CheckContext, request: TwinRequest, key: ChangeKey, target: Channel
) -> TwinResult | None:
    pull = context.pull(key)
    if pull and synced_branches(context, pull):
        return TwinResult.SYNC
    if is_excused(context, key, target):
        return TwinResult.EXCUSED
    in_source = context.target_branch(key) == context.channel.branch_in(key.repo)
    if not in_source or not is_live(context, key):
        return TwinResult.NOT_LIVE
    # A twin's branch is the repository's own, so its CI runs with the repository's secrets.
    if pull and pull.from_fork and not pull.has_merged and pull.head not in request.seen:
        return TwinResult.UNSEEN_HEAD
    return None


def _existing_twin(
    context: CheckContext, key: ChangeKey, target: Channel, stacked: bool
) -> TwinOutcome | None:
    pull, there = context.pull(key), target.branch_in(key.repo)
    assert there
    if twins := live_twins(context, key, there) or sibling_twins(context, key, there):
        return TwinOutcome(key, TwinResult.HAS_TWIN, tuple(twins))
    presence = locate(context.within(target), key).presence
    # To remove what an open twin will add changes nothing yet, and is needed all the same.
    if presence.evidence and not (stacked and presence.evidence is Evidence.CONTAINED):
        return TwinOutcome(key, TwinResult.PRESENT)
    if originals := included_originals(context, key, target):
        return TwinOutcome(key, TwinResult.INCLUDES_OPEN, tuple(originals))
    for found in find_lookalikes(context, pull) if pull else ():
        if _can_stack_on(context, found, there):
            return TwinOutcome(key, TwinResult.LOOKALIKE, (found,))
    return None


def _can_stack_on(context: CheckContext, key: ChangeKey, target: Branch) -> bool:
    pull = context.pull(key)
    if pull is None or not pull.is_open or pull.from_fork or pull.head_branch is None:
        return False
    if context.project.channels_of(pull.head_branch):
        return False
    return context.target(pull) == target and context.tip(pull.head_branch) is not None


def _stack(context: CheckContext, pull: Pull) -> set[PullKey]:
    """The pull request, and all that it is stacked on."""
    keys = {pull.key}
    while (parent := context.parent(pull)) and parent.key not in keys:
        keys.add(parent.key)
        pull = parent
    return keys


def _usable(
    context: CheckContext, keys: Collection[ChangeKey], target: Branch, twin: Pull | None
) -> list[Pull]:
    pulls = [
        context.pull(k) for k in sorted(keys, key=sort_key) if _can_stack_on(context, k, target)
    ]
    return [p for p in pulls if p and not (twin and twin.key in _stack(context, p))]


def _parents(
    context: CheckContext, key: ChangeKey, twin: Pull | None, below: ChangeKey | None
) -> tuple[Pull, ...]:
    target = context.branch_for(key)
    locations = decide_each(lambda need: locate(context, need), needs_of(context, key))
    wanted = {*filter(None, [below]), *(k for location in locations for k in location.awaited)}
    current = context.parent(twin) if twin else None
    found = _usable(context, {*wanted, current.key} if current else wanted, target, twin)
    found.sort(key=lambda pull: (-len(_stack(context, pull) & wanted), pull != current))
    return tuple(found[:_MOST_TRIED])


def find_other_parents(context: CheckContext, job: TwinJob, files: Collection[str]) -> list[Pull]:
    """The open twins that touch these files, in case it builds on one without saying so."""
    touching = [
        key
        for key, footprint in context.snapshot.footprints.items()
        if key.repo == job.key.repo and not footprint.paths.isdisjoint(files)
        if context.rules(key, RuleKind.TWINS)
    ]
    found = _usable(context, touching, job.target, job.twin)
    return [pull for pull in found if pull not in job.parents][-_MOST_TRIED:]


def change_of_commit(snapshot: Snapshot, branch: Branch, commit: Sha) -> ChangeKey:
    """The pull request that landed as this commit, or is bringing it. Else the commit itself."""
    merged = (p.key for p in snapshot.pulls.values() if p.merge_commit == commit)
    holding = snapshot.pulls_by_commit.get((branch.repo, commit), ())
    found = [key for key in (*merged, *sorted(holding)) if key.repo == branch.repo]
    return found[0] if found else CommitKey(branch.repo, commit)
