"""Blocks on a rule that fell out of force although nobody with the right took it back.

It waits for a maintainer and does not simply stay in force, because a rule also permits: a unit
lands its other members, and a successor meets needs.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from rules.facts import Facts, decide_each
from rules.findings import SourceKind
from rules.keys import ChangeKey, PullKey
from rules.membership import Membership
from rules.pulls import Pull
from rules.rulebook.builder import RESTRICTING_KINDS, Rulebook
from rules.rulebook.faults import LapseCause, LapsedRule
from rules.rulebook.questions import Access, AccessOf
from rules.rulebook.references import affected_repos
from rules.rulebook.rule import SYMMETRIC_KINDS, Rule, RuleIndex


def rules_that_can_lapse(rulebook: Rulebook) -> list[Rule]:
    """The rules that hang on an author's access, or on a repository's staying in the project."""
    in_force = (
        rule
        for rule in rulebook.index.rules
        if rule.source.trusted and rule.binds
        if rule.source.origin is SourceKind.DESCRIPTION
        or any(end.repo != rule.source.repo for end in rule.ends)
    )
    return [*in_force, *rulebook.lapsed]


def mark_lapsed_rules(
    rulebook: Rulebook,
    known: Iterable[Rule],
    membership: Membership,
    pulls: Mapping[PullKey, Pull],
    facts: Facts,
) -> Rulebook:
    """Adds a fault for each lapsed rule of `known`, the last result of `rules_that_can_lapse`."""
    rules = rulebook.index.rules
    declared = {_meaning(rule) for rule in rules if rule.source.trusted}
    missing = {_meaning(rule): rule for rule in known if _meaning(rule) not in declared}
    if not missing:
        return rulebook
    # These permit nothing, so they bind others for as long as their line is there.
    kept = {it: missing.pop(_meaning(it), None) for it in rules if it.kind in RESTRICTING_KINDS}
    index = RuleIndex(
        replace(it, source=replace(it.source, trusted=True)) if kept.get(it) else it for it in rules
    )
    gone = list(missing.values())
    reasons = decide_each(lambda it: _lapse_cause(it, rulebook, membership, pulls, facts), gone)
    lapsed = {rule: reason for rule, reason in zip(gone, reasons, strict=True) if reason}
    restricted = {key for it in (*index.rules, *lapsed) for key in it.restricts}
    faults = dict(rulebook.faults)
    for rule, reason in lapsed.items():
        shown = rule.source if rule.source.repo in membership.project.repos else None
        for key in _unblocked_changes(rule, restricted):
            # A faulty line blocks its own pull request already.
            if reason is not LapseCause.FAULTY_LINE or key != rule.subject:
                fault = LapsedRule(rule=rule, lapse=reason, source=shown, on=key)
                faults[key] = (*faults.get(key, ()), fault)
    return replace(rulebook, index=index, faults=faults, lapsed=tuple(lapsed))


def _meaning(rule: Rule) -> object:
    ends = frozenset(rule.ends) if rule.kind in SYMMETRIC_KINDS else rule.ends
    return rule.kind, ends, rule.channels


def _lapse_cause(
    rule: Rule,
    rulebook: Rulebook,
    membership: Membership,
    pulls: Mapping[PullKey, Pull],
    facts: Facts,
) -> LapseCause | None:
    """Why it is not in force. None if it was taken back, or has run its course."""
    source, members = rule.source, membership.project.repos
    if rule.subject.repo not in members:
        return LapseCause.REPO_LEFT
    if source.origin is SourceKind.CONFIG:
        return None if source.repo in members else LapseCause.REPO_LEFT
    if source.origin is not SourceKind.DESCRIPTION or not isinstance(rule.subject, PullKey):
        return None
    pull = pulls.get(rule.subject)
    if pull is None:
        return LapseCause.FAULTY_LINE
    if rule.kind in RESTRICTING_KINDS and (pull.is_open or pull.has_merged):
        return None  # Anyone may take back what restricts their own pull request.
    merged = pull.key if pull.has_merged else None
    asked = (AccessOf(pull.author, repo, merged) for repo in affected_repos(rule, membership))
    if lacking := set(facts.all(asked)) - {Access.WRITE}:
        return LapseCause.ACCESS_UNKNOWN if lacking == {Access.UNKNOWN} else LapseCause.NO_ACCESS
    faults = rulebook.faults.get(pull.key, ())
    faulty = any(it.blocks and it.source and it.source.origin is source.origin for it in faults)
    return LapseCause.FAULTY_LINE if faulty else None


def _unblocked_changes(rule: Rule, restricted: set[ChangeKey]) -> Iterator[ChangeKey]:
    """The changes that could land without it, and could not with it."""
    directly = rule.restricts
    yield from directly
    yield from (it for it in rule.binds if it not in directly and rule.other_end(it) in restricted)
