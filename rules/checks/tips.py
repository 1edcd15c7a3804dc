"""Checks the tip of a channel's branch, as a direct push gets round every pull request's check."""

from dataclasses import dataclass, field

from rules.checks.context import CheckContext
from rules.checks.files import LiveConfigBroken
from rules.checks.fragments import tip_fragment_findings
from rules.checks.lineage import lineage_of
from rules.checks.locations import locate
from rules.checks.order import OrderFinding
from rules.checks.snapshot import GlobalKey, Snapshot, SnapshotKey
from rules.checks.units import Unit, UnitFinding, find_unit
from rules.facts import Facts, decide_each
from rules.findings import Finding, Severity
from rules.keys import Branch, ChangeKey, Sha, sort_key
from rules.membership import FileProblem
from rules.project import branches_of
from rules.rulebook.rule import Rule
from rules.vocabulary import RuleKind


@dataclass(frozen=True, kw_only=True)
class LandedWithoutNeed(OrderFinding):
    """A change is on the branch, and what it needs is not."""

    code = "landed_without_need"
    severity: Severity = Severity.FAILURE


@dataclass(frozen=True, kw_only=True)
class BrokenUnit(UnitFinding):
    """Only a part of a unit has landed."""

    code = "unit_broken"
    severity: Severity = Severity.FAILURE


@dataclass(frozen=True, kw_only=True)
class RepoLeftOut(Finding):
    """A repository that the config lists is not part of the project."""

    code = "repo_left_out"
    severity: Severity = Severity.WARNING
    notice: FileProblem


@dataclass(frozen=True, slots=True)
class TipVerdict:
    """What the checks found on a branch's tip, and what they read to find it."""

    branch: Branch
    tip: Sha
    findings: tuple[Finding, ...]
    read: frozenset[SnapshotKey] = field(default=frozenset(), compare=False, repr=False)

    @property
    def blockers(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.blocks]


def channel_branches(snapshot: Snapshot) -> list[Branch]:
    """The channels' branches that exist."""
    return sorted(branches_of(snapshot.project.channels.values()) & snapshot.tips.keys())


def judge_tip(snapshot: Snapshot, branch: Branch, facts: Facts) -> TipVerdict:
    context = CheckContext(snapshot, facts)
    context.read.add(branch)
    channels = snapshot.project.channels_of(branch)
    checks = (_config_faults, _broken_units, _unmet_needs, tip_fragment_findings)
    jobs = [(check, context.within(channel)) for channel in channels for check in checks]
    found = decide_each(lambda job: job[0](job[1], branch), jobs)
    findings = dict.fromkeys(finding for findings in found for finding in findings)
    ordered = tuple(sorted(findings, key=lambda finding: finding.severity))
    return TipVerdict(branch, snapshot.tips[branch], ordered, frozenset(context.read))


def _unmet_needs(context: CheckContext, branch: Branch) -> list[Finding]:
    def judge(rule: Rule) -> Finding | None:
        pull = context.pull(rule.subject)
        merged_here = pull and pull.has_merged and pull.base == branch
        if rule.target is None or not (rule.source.trusted or merged_here):
            return None
        if context.issue(rule.target):
            return None  # What becomes of an issue says nothing of the branch.
        landed = locate(context, rule.subject).present
        if not landed or (location := locate(context, rule.target)).present:
            return None
        return LandedWithoutNeed(
            location=location,
            rule=rule,
            channel=context.channel.name,
            source=rule.source,
            about=rule.ends,
        )

    rules = [rule for rule in context.all_rules(RuleKind.NEEDS) if rule.subject.repo == branch.repo]
    return list({found.about: found for found in decide_each(judge, rules) if found}.values())


def _broken_units(context: CheckContext, branch: Branch) -> list[Finding]:
    seen: set[ChangeKey] = set()

    def judge(key: ChangeKey) -> Unit | None:
        unit = None if key in seen else find_unit(context, lineage_of(context, key))
        seen.update(end for rule in (unit.rules if unit else ()) for end in rule.ends)
        return unit

    ends = {end for rule in context.all_rules(RuleKind.TAKE_WITH) for end in rule.ends}
    here = sorted((end for end in ends if end.repo == branch.repo), key=sort_key)
    return [
        BrokenUnit(
            unit=unit, channel=context.channel.name, source=unit.rules[0].source, about=unit.landed
        )
        for unit in decide_each(judge, here)
        if unit and unit.broken and any(key.repo == branch.repo for key in unit.landed)
    ]


def _config_faults(context: CheckContext, branch: Branch) -> list[Finding]:
    membership = context.snapshot.membership
    findings: list[Finding] = []
    if membership.problems:
        findings.append(LiveConfigBroken(problems=membership.problems, severity=Severity.FAILURE))
    if branch.repo == context.project.home:
        context.read.add(GlobalKey.RULES)
        findings += [RepoLeftOut(notice=notice) for notice in membership.notices]
        faults = context.snapshot.rulebook.faults.values()
        findings += [f for each in faults for f in each if f.source and f.source.number is None]
    return findings
