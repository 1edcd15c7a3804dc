"""Checks holds and superseded changes, and lists the rules that are only shown."""

from dataclasses import dataclass

from rules.checks.context import CheckContext
from rules.checks.included_commits import carried_changes, contains_carried_change
from rules.checks.lineage import Lineage, lineage_rules, superseding_rules
from rules.findings import Finding, Severity
from rules.keys import ChangeKey, PullKey
from rules.pulls import Pull
from rules.rulebook.rule import Rule
from rules.vocabulary import RuleKind


@dataclass(frozen=True, kw_only=True)
class Held(Finding):
    """A hold blocks the pull request, or a change in its lineage."""

    code = "held"
    severity: Severity = Severity.BLOCKED
    rule: Rule

    @property
    def identity(self) -> str:
        return super().identity + self.rule.why


@dataclass(frozen=True, kw_only=True)
class Superseded(Finding):
    """The pull request is, or would land, a change that another replaces."""

    code = "superseded"
    severity: Severity = Severity.FAILURE
    rule: Rule
    carried: ChangeKey | None = None
    """The superseded change that it would land, if that is not its own."""


@dataclass(frozen=True, kw_only=True)
class RelatedRule(Finding):
    """A rule that is shown, and blocks nothing here."""

    code = "related"
    severity: Severity = Severity.NOTE
    rule: Rule


@dataclass(frozen=True, kw_only=True)
class CarriesCommits(Finding):
    """The pull request has other changes' commits, which is why their rules bind it."""

    code = "carries"
    severity: Severity = Severity.NOTE


def hold_and_supersede_findings(
    context: CheckContext, pull: Pull, lineage: Lineage
) -> list[Finding]:
    key = pull.key
    holds: list[Finding] = [
        Held(rule=rule, source=rule.source, about=_other_ends(rule, key))
        for rule, _ in lineage_rules(context, lineage, RuleKind.HOLD)
        if not rule.excludes
    ]
    if not context.channel.name:
        return holds
    superseded = [
        Superseded(rule=rule, source=rule.source, about=(rule.subject,))
        for rule in superseding_rules(context, key)
    ]
    superseded = superseded or _carried_superseded(context, pull, lineage)
    shown = [
        *context.rules(key, RuleKind.PAIRS_WITH),
        *context.rules(key, RuleKind.INCLUDES),
        *context.rules_of(key, RuleKind.SUPERSEDES),
    ]
    related = [RelatedRule(rule=it, source=it.source, about=_other_ends(it, key)) for it in shown]
    return [*superseded, *holds, *related]


def _carried_superseded(context: CheckContext, pull: Pull, lineage: Lineage) -> list[Superseded]:
    """Blocks the superseded changes that it carries, unless a successor or the branch has them."""
    found = []
    for old in carried_changes(context, pull.key):
        rules = superseding_rules(context, old)
        landing = (lineage[it.subject].lands_whole for it in rules if it.subject in lineage)
        if not rules or any(landing):
            continue
        successors = (context.change(it.subject) for it in rules if it.subject.repo == old.repo)
        heads = [*(it.head for it in successors if it), context.tip(context.target(pull))]
        if not any(contains_carried_change(context, pull, old, head) for head in heads if head):
            found += [
                Superseded(rule=rule, source=rule.source, about=(old, rule.subject), carried=old)
                for rule in rules
            ]
    return found


def _other_ends(rule: Rule, key: PullKey) -> tuple[ChangeKey, ...]:
    return tuple(end for end in rule.ends if end != key)
