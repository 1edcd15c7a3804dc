"""Asks whether a pull request needs another, where its description may say so."""

from dataclasses import dataclass

from rules.checks.context import CheckContext
from rules.checks.lineage import Lineage, twin_family
from rules.findings import Finding, Severity
from rules.keys import ChangeKey
from rules.pulls import Pull
from rules.rulebook.rule import Rule


@dataclass(frozen=True, kw_only=True)
class PossibleNeed(Finding):
    """A description names an open pull request in words that may mean a need."""

    code = "possible_need"
    severity: Severity = Severity.BLOCKED
    rule: Rule
    """The rule that it would be."""


def possible_need_findings(context: CheckContext, pull: Pull, lineage: Lineage) -> list[Finding]:
    """Whatever would take on the rule also waits for the answer."""
    context.read.update(lineage)
    return [
        PossibleNeed(rule=rule, source=rule.source, about=(rule.target,))
        for key in lineage
        for rule in context.snapshot.rulebook.possible_needs.get(key, ())
        if key == pull.key or rule.source.trusted
        if rule.target and rule.target not in lineage
        if _is_unsettled(context, rule.subject, rule.target)
    ]


def _is_unsettled(context: CheckContext, subject: ChangeKey, target: ChangeKey) -> bool:
    """A rule between the two, or a stack, already says how they relate."""
    own, other = context.pull(subject), context.pull(target)
    if not (own and other and other.is_open):
        return False
    for rule in context.snapshot.rulebook.index.about(subject):
        # An outsider's own rule answers no question for anyone else.
        if rule.other_end(subject) == target and (rule.source.trusted or rule.subject == subject):
            return False
    if _is_stacked_on(context, own, other) or _is_stacked_on(context, other, own):
        return False
    return all(it.key != target for it in twin_family(context, subject))


def _is_stacked_on(context: CheckContext, pull: Pull, other: Pull) -> bool:
    seen = {pull.key}
    while (parent := context.parent(pull)) and parent.key not in seen:
        seen.add(parent.key)
        pull = parent
    return other.key in seen
