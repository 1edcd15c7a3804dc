"""Finds what an audit shows beside a change: its twins, its needs, and what it must go with."""

from collections.abc import Iterable
from dataclasses import replace

from rules.audit.record import AuditEntry, LinkedChange, LinkState
from rules.checks.context import CheckContext
from rules.checks.lineage import lineage_of, lineage_rules, twins_of
from rules.checks.locations import is_live, locate
from rules.checks.units import find_unit
from rules.facts import decide_each
from rules.issues import IssueState
from rules.keys import Branch, ChangeKey, sort_key
from rules.twins.rejections import ReviewState, deciding_review, rejection_of
from rules.vocabulary import RuleKind


def twin_links(context: CheckContext, key: ChangeKey, target: Branch) -> list[LinkedChange]:
    """Its declared twins for the target that count, and those that were closed unmerged."""

    def shown(twin: ChangeKey) -> LinkedChange | None:
        link = twin_link(context, twin)
        return link if link.is_closed or is_live(context, twin) else None

    declared = sorted(twins_of(context, key).get(target, ()), key=sort_key)
    return list(filter(None, decide_each(shown, declared)))


def twin_link(context: CheckContext, twin: ChangeKey) -> LinkedChange:
    """What became of this very pull request, though its content may have come another way."""
    pull = context.pull(twin)
    if pull is None or pull.has_merged:
        return change_link(context, twin)
    if pull.is_open:
        link = LinkedChange(twin, LinkState.OPEN, review=ReviewState.UNREVIEWED)
        if review := deciding_review(context, pull):
            return replace(link, review=review.state, reviewer=review.by, review_url=review.url)
        return link
    if rejection := rejection_of(context, twin):
        against = ReviewState.CHANGES_REQUESTED
        return LinkedChange(twin, LinkState.REJECTED, (), against, rejection.by, rejection.url)
    return LinkedChange(twin, LinkState.CLOSED)


def change_link(context: CheckContext, key: ChangeKey) -> LinkedChange:
    """How far the change has come in the context's channel, by whichever pull requests."""
    if needed := context.issue(key):
        unmet = LinkState.OPEN if needed.issue.state is IssueState.OPEN else LinkState.CLOSED
        return LinkedChange(key, LinkState.COMPLETED if needed.closed_with_right else unmet)
    location = locate(context, key)
    if location.present:
        return LinkedChange(key, LinkState.LANDED)
    if not location.awaited:
        return LinkedChange(key, LinkState.NOWHERE)
    return LinkedChange(key, LinkState.OPEN, () if key in location.awaited else location.awaited)


def with_rules(context: CheckContext, entry: AuditEntry) -> AuditEntry:
    """Add what the change needs in the context's channel, and the rest of its unit."""

    def links(keys: Iterable[ChangeKey]) -> tuple[LinkedChange, ...]:
        others = sorted(set(keys) - lineage.keys(), key=sort_key)
        return tuple(decide_each(lambda key: change_link(context, key), others))

    lineage = lineage_of(context, entry.key)
    needs = (it.target for it, _ in lineage_rules(context, lineage, RuleKind.NEEDS) if it.target)
    unit = find_unit(context, lineage)
    mates = (end for rule in (unit.rules if unit else ()) for end in rule.ends)
    return replace(entry, needs=links(needs), take_with=links(mates))
