"""A rule that was in force, and that nobody with the right took back, waits for a maintainer.

It does not simply stay in force, as it also permits: a unit lands its other members, and a
successor meets needs.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from rules.facts import Facts, each
from rules.findings import Origin
from rules.keys import ChangeKey, PullKey
from rules.membership import Membership
from rules.pulls import Pull
from rules.rulebook.faults import Lapse, LapsedRule
from rules.rulebook.gathering import RESTRICTING, Gathered
from rules.rulebook.questions import Access, AccessOf
from rules.rulebook.resolving import affected_repos
from rules.rulebook.rule import MUTUAL, Rule, RuleIndex


def worth_knowing(gathered: Gathered) -> list[Rule]:
    """The rules that hang on an author's access, or on a repository's staying in the project."""
    in_force = (
        rule
        for rule in gathered.book.rules
        if rule.source.trusted and rule.binds
        if rule.source.origin is Origin.DESCRIPTION
        or any(end.repo != rule.source.repo for end in rule.ends)
    )
    return [*in_force, *gathered.lapsed]


def with_lapsed(
    gathered: Gathered,
    known: Iterable[Rule],
    membership: Membership,
    pulls: Mapping[PullKey, Pull],
    facts: Facts,
) -> Gathered:
    """`known` is what `worth_knowing` gave the last time."""
    rules = gathered.book.rules
    said = {_meaning(rule) for rule in rules if rule.source.trusted}
    missing = {_meaning(rule): rule for rule in known if _meaning(rule) not in said}
    if not missing:
        return gathered
    # These permit nothing, so they bind others for as long as their line is there.
    kept = {it: missing.pop(_meaning(it), None) for it in rules if it.kind in RESTRICTING}
    book = RuleIndex(
        replace(it, source=replace(it.source, trusted=True)) if kept.get(it) else it for it in rules
    )
    gone = list(missing.values())
    reasons = each(lambda rule: _lapse(rule, gathered, membership, pulls, facts), gone)
    lapsed = {rule: reason for rule, reason in zip(gone, reasons, strict=True) if reason}
    restricted = {key for it in (*book.rules, *lapsed) for key in it.restricts}
    faults = dict(gathered.faults)
    for rule, reason in lapsed.items():
        shown = rule.source if rule.source.repo in membership.project.repos else None
        for key in _left_open(rule, restricted):
            # A faulty line blocks its own pull request already.
            if reason is not Lapse.FAULTY_LINE or key != rule.subject:
                fault = LapsedRule(rule=rule, lapse=reason, source=shown, on=key)
                faults[key] = (*faults.get(key, ()), fault)
    return Gathered(book, faults, tuple(lapsed))


def _meaning(rule: Rule) -> object:
    return rule.kind, frozenset(rule.ends) if rule.kind in MUTUAL else rule.ends, rule.channels


def _lapse(
    rule: Rule,
    gathered: Gathered,
    membership: Membership,
    pulls: Mapping[PullKey, Pull],
    facts: Facts,
) -> Lapse | None:
    """Why it is not in force. None if it was taken back, or has run its course."""
    source, members = rule.source, membership.project.repos
    if rule.subject.repo not in members:
        return Lapse.REPO_LEFT
    if source.origin is Origin.CONFIG:
        return None if source.repo in members else Lapse.REPO_LEFT
    if source.origin is not Origin.DESCRIPTION or not isinstance(rule.subject, PullKey):
        return None
    pull = pulls.get(rule.subject)
    if pull is None:
        return Lapse.FAULTY_LINE
    if rule.kind in RESTRICTING and (pull.is_open or pull.has_merged):
        return None  # Anyone may take back what restricts their own pull request.
    merged = pull.key if pull.has_merged else None
    asked = (AccessOf(pull.author, repo, merged) for repo in affected_repos(rule, membership))
    if lacking := set(facts.all(asked)) - {Access.WRITE}:
        return Lapse.ACCESS_UNKNOWN if lacking == {Access.UNKNOWN} else Lapse.NO_ACCESS
    faults = gathered.faults.get(pull.key, ())
    faulty = any(it.blocks and it.source and it.source.origin is source.origin for it in faults)
    return Lapse.FAULTY_LINE if faulty else None


def _left_open(rule: Rule, restricted: set[ChangeKey]) -> Iterator[ChangeKey]:
    """The changes that could land without it, and could not with it."""
    directly = rule.restricts
    yield from directly
    yield from (it for it in rule.binds if it not in directly and rule.other_end(it) in restricted)
