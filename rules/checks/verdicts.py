"""Runs every check on one pull request, and returns its verdict."""

from dataclasses import dataclass, field, replace

from rules.checks.blocks import block_findings, inherited_block_findings
from rules.checks.channel_moves import leaves_behind_findings, left_behind_findings
from rules.checks.context import CheckContext, nameless_channel
from rules.checks.exclusions import exclusion_findings
from rules.checks.files import file_findings
from rules.checks.fragments import fragment_findings
from rules.checks.holds import CarriesCommits, hold_and_supersede_findings
from rules.checks.included_commits import carried_changes, synced_branches
from rules.checks.lineage import Lineage, lineage_of
from rules.checks.order import order_findings
from rules.checks.possible_needs import possible_need_findings
from rules.checks.snapshot import OverrideRecord, Snapshot, SnapshotKey
from rules.checks.submodules import submodule_findings
from rules.checks.units import UnitFinding, find_unit, unit_findings
from rules.facts import Facts, decide_each
from rules.findings import Finding, Severity
from rules.keys import Branch, PullKey, RepoId
from rules.pulls import Pull
from rules.rulebook.faults import AccessUnknown, InheritedFault, LapsedRule
from rules.twins.check import twin_findings


@dataclass(frozen=True, kw_only=True)
class NotJudged(Finding):
    """The checks could not be run."""

    code = "not_judged"
    waivable = False
    severity: Severity = Severity.BLOCKED
    git_down: RepoId | None = None
    """The repository that git cannot read. None for a fault of the bot."""


@dataclass(frozen=True, slots=True)
class PullVerdict:
    """What the checks found on one pull request, and what they read to find it."""

    pull: Pull
    target: Branch
    """The branch at the bottom of its stack."""
    channels: tuple[str, ...]
    findings: tuple[Finding, ...]
    """Most severe first."""
    parent: PullKey | None = None
    is_sync: bool = False
    override: OverrideRecord | None = None
    untrusted_author: bool = False
    read: frozenset[SnapshotKey] = field(default=frozenset(), compare=False, repr=False)

    @property
    def key(self) -> PullKey:
        return self.pull.key

    @property
    def blockers(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.blocks]

    @property
    def unit(self) -> tuple[PullKey, ...]:
        """The open pull requests that land with it, and itself."""
        units = (finding.unit for finding in self.findings if isinstance(finding, UnitFinding))
        return tuple(dict.fromkeys([*(key for unit in units for key in unit.members), self.key]))

    @property
    def follows(self) -> frozenset[PullKey]:
        """The open pull requests that must land before it, inside its unit or outside."""
        return frozenset(key for each in self.findings if not each.waived for key in each.awaits)

    def with_findings(self, *more: Finding) -> "PullVerdict":
        return replace(self, findings=_waive_and_sort([*self.findings, *more], self.override))


def judge_pull(snapshot: Snapshot, key: PullKey, facts: Facts) -> PullVerdict:
    context = CheckContext(snapshot, facts)
    context.read.add(key)
    pull = snapshot.pulls[key]
    target = context.target(pull)
    channels, former = snapshot.project.channels_of(target), context.former_channels(target)
    jobs = [(check, context) for check in _GLOBAL_CHECKS]
    for old in map(context.within, former):
        jobs += [(check, old) for check in (*_RULE_CHECKS, left_behind_findings)]
    checks = _CONTENT_CHECKS if former else (*_RULE_CHECKS, *_CONTENT_CHECKS)
    contexts = map(context.within, channels or [nameless_channel(target)])
    jobs += [(check, it) for it in contexts for check in checks]
    found = decide_each(lambda job: job[0](job[1], pull), jobs)
    override = snapshot.overrides.get(key)
    if override and (override.head, override.base) != (pull.head, pull.base.name):
        override = None
    parent = context.parent(pull)
    return PullVerdict(
        pull=pull,
        target=target,
        channels=tuple(channel.name for channel in channels),
        findings=_waive_and_sort([finding for findings in found for finding in findings], override),
        parent=parent.key if parent else None,
        is_sync=bool(synced_branches(context, pull)),
        override=override,
        untrusted_author=key in snapshot.untrusted_pulls,
        read=frozenset(context.read),
    )


def unjudged_verdict(
    snapshot: Snapshot, key: PullKey, git_down: RepoId | None = None
) -> PullVerdict:
    """The verdict for a pull request that could not be judged. It never passes."""
    context, pull = CheckContext(snapshot, Facts({})), snapshot.pulls[key]
    target = context.target(pull)
    channels = tuple(channel.name for channel in snapshot.project.channels_of(target))
    read = frozenset({key, *context.read})
    return PullVerdict(pull, target, channels, (NotJudged(git_down=git_down),), read=read)


def _waive_and_sort(
    findings: list[Finding], override: OverrideRecord | None
) -> tuple[Finding, ...]:
    waived = override.identities if override else frozenset()
    marked = [
        replace(it, waived=True) if it.waivable and it.identity in waived else it
        for it in dict.fromkeys(findings)
    ]
    return tuple(sorted(marked, key=lambda finding: (finding.waived, finding.severity)))


def _own_faults(context: CheckContext, pull: Pull) -> list[Finding]:
    return list(context.snapshot.rulebook.faults.get(pull.key, ()))


def _inherited_faults(context: CheckContext, key: PullKey, lineage: Lineage) -> list[Finding]:
    """The faulty lines of its lineage, as each may have been meant as a rule that binds it too."""
    return [
        fault
        if isinstance(fault, LapsedRule | AccessUnknown)
        else InheritedFault(fault=fault, source=fault.source, about=(other,))
        for other in lineage
        if other != key
        for fault in context.snapshot.rulebook.faults.get(other, ())
        if fault.blocks and fault.trusted
    ]


def _rule_findings(context: CheckContext, pull: Pull) -> list[Finding]:
    lineage = lineage_of(context, pull.key)
    unit = find_unit(context, lineage, pull.key) if context.channel.name else None
    findings = [
        *hold_and_supersede_findings(context, pull, lineage),
        *inherited_block_findings(context, pull, lineage),
        *_inherited_faults(context, pull.key, lineage),
        *order_findings(context, pull, lineage, unit),
        *possible_need_findings(context, pull, lineage),
        *unit_findings(context, pull.key, unit),
    ]
    carried = carried_changes(context, pull.key) if context.channel.name else []
    if carried and any(finding.blocks for finding in findings):
        findings.append(CarriesCommits(about=tuple(carried)))
    return findings


_GLOBAL_CHECKS = [
    _own_faults,
    block_findings,
    file_findings,
    submodule_findings,
    leaves_behind_findings,
]
"""Run once, whichever channels the pull request is for."""
_RULE_CHECKS = [_rule_findings, exclusion_findings]
"""Run in each channel, even one that has since left the branch."""
_CONTENT_CHECKS = (fragment_findings, twin_findings)
