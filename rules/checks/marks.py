"""Rules that need no look at any branch: holds, supersession and pairs."""

from dataclasses import dataclass

from rules.book.rule import Rule
from rules.checks.lineage import Lineage, binding, supersessions
from rules.checks.scene import Scene
from rules.findings import Finding, Severity
from rules.keys import ChangeKey, PullKey
from rules.vocabulary import Kind


@dataclass(frozen=True, kw_only=True)
class Held(Finding):
    code = "held"
    severity: Severity = Severity.BLOCKED
    rule: Rule

    @property
    def identity(self) -> str:
        return super().identity + self.rule.why


@dataclass(frozen=True, kw_only=True)
class Superseded(Finding):
    code = "superseded"
    severity: Severity = Severity.FAILURE
    rule: Rule


@dataclass(frozen=True, kw_only=True)
class Related(Finding):
    """A rule that is shown, and blocks nothing here."""

    code = "related"
    severity: Severity = Severity.NOTE
    rule: Rule


@dataclass(frozen=True, kw_only=True)
class Carries(Finding):
    code = "carries"
    severity: Severity = Severity.NOTE


def mark_findings(scene: Scene, key: PullKey, lineage: Lineage) -> list[Finding]:
    holds: list[Finding] = [
        Held(rule=rule, source=rule.source, about=_others(rule, key))
        for rule, _ in binding(scene, lineage, Kind.HOLD)
        if not rule.excludes
    ]
    if not scene.channel.name:
        return holds
    superseded = [
        Superseded(rule=rule, source=rule.source, about=(rule.subject,))
        for rule in supersessions(scene, key)
    ]
    shown = [
        *scene.rules(key, Kind.PAIRS_WITH),
        *scene.rules(key, Kind.INCLUDES),
        *scene.rules_of(key, Kind.SUPERSEDES),
    ]
    related = [Related(rule=rule, source=rule.source, about=_others(rule, key)) for rule in shown]
    return [*superseded, *holds, *related]


def _others(rule: Rule, key: PullKey) -> tuple[ChangeKey, ...]:
    return tuple(end for end in rule.ends if end != key)
