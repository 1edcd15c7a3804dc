"""Checks a pull request's twins, declared or not."""

from collections.abc import Iterable
from functools import partial
from itertools import chain
from typing import TypedDict

from rules.checks.context import CheckContext, component_of
from rules.checks.included_commits import synced_branches
from rules.checks.lineage import twin_family
from rules.checks.locations import is_live
from rules.config.settings import TwinPolicy
from rules.content import CommitsBetween, Unreadable
from rules.facts import decide_each
from rules.findings import Finding, RuleSource, Severity
from rules.keys import Branch, ChangeKey, CommitKey, PullKey
from rules.pulls import Pull
from rules.rulebook.rule import Rule
from rules.twins.backlog import promoted_to, wants_twin
from rules.twins.branches import is_own_sync
from rules.twins.findings import (
    SyncHasOtherWork,
    TracedHunk,
    TracedHunks,
    TwinAdapted,
    TwinDiffers,
    TwinGone,
    TwinMissing,
    TwinNone,
    TwinOnSameBranch,
    TwinPartial,
    TwinReverted,
    TwinSame,
    TwinSuggested,
    TwinUnreadable,
)
from rules.twins.fragments import fragment_findings
from rules.twins.lookalikes import find_lookalikes
from rules.twins.questions import ChangesLines, UnmatchedHunk
from rules.twins.reverts import check_reverted_twins, check_undone_reverts
from rules.twins.sets import TwinSets, TwinVerification, find_twin_sets, verify_twins
from rules.vocabulary import Likeness, RuleKind

_MOST_SHOWN = 10
_MOST_SOURCES = 20
"""The newest pull requests that touch a file are the ones searched for a hunk of it."""


class _Compared(TypedDict):
    pull: PullKey
    there: Branch
    siblings: tuple[ChangeKey, ...]
    about: tuple[ChangeKey, ...]
    source: RuleSource


def twin_findings(context: CheckContext, pull: Pull) -> list[Finding]:
    if not context.channel.name:
        return []
    finders = (check_reverted_twins, check_undone_reverts, _declared, _undeclared, _other_work)
    found = list(chain.from_iterable(decide_each(lambda find: find(context, pull), finders)))
    reverted = {finding.about[0] for finding in found if isinstance(finding, TwinReverted)}
    return [it for it in found if not (isinstance(it, TwinGone) and it.about[0] in reverted)]


def _declared(context: CheckContext, pull: Pull) -> list[Finding]:
    key, here, rules = pull.key, context.target(pull), context.rules(pull.key, RuleKind.TWINS)
    twins = dict.fromkeys(filter(None, (rule.other_end(key) for rule in rules)))
    live = decide_each(lambda t: context.target_branch(t) if is_live(context, t) else None, twins)
    targets = dict(zip(twins, live, strict=True))
    findings: list[Finding] = []
    for rule in rules:
        twin, source = rule.other_end(key), rule.source
        if twin is None:
            findings.append(TwinNone(pull=key, rule=rule, source=source))
        elif targets[twin] is None:
            findings.append(TwinGone(pull=key, about=(twin,), source=source))
        elif targets[twin] == here:
            findings.append(TwinOnSameBranch(pull=key, about=(twin,), source=source))
        elif (likeness := context.likeness(rule)) is not Likeness.SAME:
            kind = TwinAdapted if likeness is Likeness.ADAPTED else TwinPartial
            findings.append(kind(pull=key, rule=rule, about=(twin,), source=source))
    branches = sorted(set(filter(None, targets.values())) - {here})
    compared = decide_each(partial(_compared, context, pull, rules), branches)
    return [*chain.from_iterable(compared), *findings]


def _compared(context: CheckContext, pull: Pull, rules: list[Rule], there: Branch) -> list[Finding]:
    key = pull.key
    sets = find_twin_sets(context, key, context.target(pull), there, is_live)
    siblings, theirs = tuple(each for each in sets.ours if each != key), sets.theirs
    own = [rule for rule in rules if rule.other_end(key) in theirs]
    common = _Compared(pull=key, there=there, siblings=siblings, about=theirs, source=own[0].source)
    if (verified := verify_twins(context, sets)) is None:
        return [TwinUnreadable(**common)]
    fragments = fragment_findings(context, pull, sets, verified.only_fragments)
    missing, extra = decide_each(partial(_hunks, context, sets, verified), (theirs, sets.ours))
    if missing.count or extra.count:
        outdated = tuple(rule for rule in own if context.likeness(rule) is not rule.likeness)
        return [TwinDiffers(**common, missing=missing, extra=extra, outdated=outdated), *fragments]
    if key in sets.explained or (verified.only_fragments and fragments):
        return fragments
    same = TwinSame(**common, expected=verified.expected, whole=not verified.surpluses)
    return [same, *fragments]


def _hunks(
    context: CheckContext, sets: TwinSets, verified: TwinVerification, side: Iterable[ChangeKey]
) -> TracedHunks:
    """What one side has and the other lacks, but for the changes that are said to differ."""
    owners = [key for key in side if key in verified.surpluses and key not in sets.explained]
    shown = [(it, key) for key in owners for it in verified.surpluses[key].unmatched][:_MOST_SHOWN]
    origins = decide_each(partial(_origin, context, sets), (it for it, _ in shown))
    traced = (TracedHunk(it.hunk, key, by) for (it, key), by in zip(shown, origins, strict=True))
    return TracedHunks(tuple(traced), sum(verified.surpluses[key].count for key in owners))


def _origin(context: CheckContext, sets: TwinSets, extra: UnmatchedHunk) -> PullKey | None:
    """The oldest other pull request that makes this change."""
    snapshot, path, compared = context.snapshot, extra.hunk.path, {*sets.ours, *sets.theirs}
    if not extra.lines:
        return None
    touching = sorted(
        key
        for key, footprint in snapshot.footprints.items()
        if path in footprint.paths and key.repo == sets.here.repo and key not in compared
    )[-_MOST_SOURCES:]
    # Only the one that is named counts as read, or a push to any of them would judge this again.
    unwatched = CheckContext(snapshot, context.facts)
    changes = [unwatched.change_of(snapshot.pulls[key]) for key in touching]
    asked = (ChangesLines(change, path, extra.lines) for change in changes)
    answers = zip(touching, context.facts.all(asked), strict=True)
    origin = next((key for key, brings in answers if brings is True), None)
    context.read.update(filter(None, [origin]))
    return origin


def _other_work(context: CheckContext, pull: Pull) -> list[Finding]:
    """A sync needs no twin and no fragment. What people push to its branch is not spared them."""
    if not (pull.is_open and is_own_sync(pull)):
        return []
    repo, component = pull.key.repo, component_of(context, pull.key.repo)
    required_in = component.settings.required_in if component else ()
    twins = context.snapshot.membership.channel(context.channel.name).twins
    if twins is not TwinPolicy.REQUIRE and set(context.channel.config_names).isdisjoint(
        required_in
    ):
        return []
    sources = filter(None, map(context.tip, synced_branches(context, pull)))
    other = context.own_commits(context.change_of(pull))
    for commits in context.facts.all(CommitsBetween(repo, tip, pull.head) for tip in sources):
        if not isinstance(commits, Unreadable):
            other = other & {it.sha for it in commits if not it.is_merge}
    about = tuple(CommitKey(repo, sha) for sha in sorted(other)[:_MOST_SHOWN])
    return [SyncHasOtherWork(pull=pull.key, about=about)] if about else []


def _may_be_twin(context: CheckContext, key: PullKey) -> bool:
    """A sync may make the same change as another pull request, and is still no twin of it."""
    pull = context.pull(key)
    return is_live(context, key) and not (pull and synced_branches(context, pull))


def _undeclared(context: CheckContext, pull: Pull) -> list[Finding]:
    key, target = pull.key, promoted_to(context)
    declared = [it.key for it in twin_family(context, key)]
    covered = {context.target_branch(twin) for twin in declared if is_live(context, twin)}
    alike = find_lookalikes(context, pull, _may_be_twin)
    alike = alike if alike and not synced_branches(context, pull) else []
    found = {context.target_branch(twin): twin for twin in alike}
    findings: list[Finding] = []
    if target and wants_twin(context, pull, target):
        policy = context.snapshot.membership.channel(context.channel.name).twins
        required, there = policy is TwinPolicy.REQUIRE, target.branch_in(key.repo)
        if required or there not in found:
            severity = Severity.BLOCKED if required else Severity.NOTE
            about = (found.pop(there),) if there in found else ()
            missing = TwinMissing(pull=key, severity=severity, channel=target.name, about=about)
            findings.append(missing)
    suggested = [twin for target_branch, twin in found.items() if target_branch not in covered]
    return [*findings, *(TwinSuggested(pull=key, about=(twin,)) for twin in suggested)]
