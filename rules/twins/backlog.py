"""Decides which changes still need a twin."""

from rules.checks.context import CheckContext
from rules.checks.included_commits import synced_branches
from rules.checks.lineage import superseding_rules, twin_family, twins_of
from rules.checks.locations import is_live, locate
from rules.facts import decide_each, decide_filter
from rules.globs import matches_any
from rules.keys import Branch, ChangeKey, PullKey, sort_key
from rules.project import Channel
from rules.pulls import Pull
from rules.twins.lookalikes import fingerprint_of, paths_of
from rules.twins.sets import expected_differences
from rules.vocabulary import RuleKind


def promoted_to(context: CheckContext) -> Channel | None:
    name = context.snapshot.membership.channel(context.channel.name).promotes_to
    return context.project.channels.get(name or "")


def live_twins(context: CheckContext, key: ChangeKey, branch: Branch) -> list[ChangeKey]:
    declared = sorted(twins_of(context, key).get(branch, ()), key=sort_key)
    return decide_filter(lambda twin: is_live(context, twin), declared)


def sibling_twins(context: CheckContext, key: ChangeKey, branch: Branch) -> list[ChangeKey]:
    """The live changes for the branch that are whole copies of the same change, declared or not."""
    whole = (it.key for it in twin_family(context, key) if it.lands_whole)
    there = [it for it in whole if context.target_branch(it) == branch]
    return decide_filter(lambda twin: is_live(context, twin), there)


def included_originals(context: CheckContext, key: ChangeKey, target: Channel) -> list[PullKey]:
    """The pull requests open for the target that bring what a merged one `Includes:`.

    A twin of it would repeat them. `context` is within its own channel.
    """
    pull, there = context.pull(key), context.within(target)
    if pull is None or not pull.has_merged:
        return []
    rules = (rule for it in (context, there) for rule in it.rules_of(key, RuleKind.INCLUDES))
    included = (rule.target for rule in rules if rule.target and rule.target.repo == key.repo)
    locations = decide_each(lambda other: locate(there, other), included)
    return sorted({other for location in locations for other in location.awaited})


def is_excused(context: CheckContext, key: ChangeKey, target: Channel) -> bool:
    """Whether someone has said `Twin: none`, for either channel."""
    ours, theirs = (it.rules_of(key, RuleKind.TWINS) for it in (context, context.within(target)))
    return any(rule.target is None for rule in (*ours, *theirs))


def wants_twin(context: CheckContext, pull: Pull, target: Channel) -> bool:
    """Whether the target lacks a twin of it. `context` is within the pull request's own channel."""
    key, here, there = pull.key, context.target(pull), target.branch_in(pull.key.repo)
    if there is None or there == here or is_excused(context, key, target):
        return False
    replaced = live_twins(context, key, there) or superseding_rules(context, key)
    if replaced or sibling_twins(context, key, there) or synced_branches(context, pull):
        return False
    paths, expected = paths_of(context, pull), expected_differences(context, here, there)
    if paths is not None and all(matches_any(expected, path) for path in paths):
        return False
    location = locate(context.within(target), key)
    return not (location.present or location.coming or _reverts_unported(context, pull, target))


def _reverts_unported(context: CheckContext, pull: Pull, target: Channel) -> bool:
    """Whether it undoes a change that the target never got, and is not about to get."""
    snapshot, here, paths = context.snapshot, context.target(pull), paths_of(context, pull)
    # A new merge moves this branch, which has been read, so none of these need be.
    merged = [
        other
        for key in snapshot.pulls_by_paths.get(paths or frozenset(), ())
        if (other := snapshot.pulls[key]).has_merged
        if other.base == here and key < pull.key
    ]
    if not merged:
        return False
    own, *others = decide_each(lambda one: fingerprint_of(context, one), [pull, *merged])
    if own is None or own.done == own.undone:
        return False
    # A revert of a revert brings the change back, so only an even run nets to nothing.
    prints = zip(merged, others, strict=True)
    run = [other for other, found in prints if found and found.done in (own.done, own.undone)]
    if len(run) % 2 == 0 or others[merged.index(run[0])] == own:
        return False
    location = locate(context.within(target), run[0].key)
    return not (location.present or location.begun or location.awaited or location.presence.missing)
