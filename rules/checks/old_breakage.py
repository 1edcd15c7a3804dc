"""Tells what was broken on a branch before the App was installed from what has broken since."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from rules.checks.fragments import FragmentInvalid, RequirementAbsent
from rules.checks.tips import BrokenUnit, LandedWithoutNeed, TipVerdict
from rules.encoding import encode, text_digest
from rules.findings import Finding, Severity, SourceKind
from rules.keys import Sha, sort_key
from rules.pulls import BranchPush
from rules.rulebook.rule import Rule


@dataclass(frozen=True, kw_only=True)
class BrokenBeforeInstall(Finding):
    """A tip's finding that is older than the installation, so that it only warns."""

    code = "broken_before_install"
    severity: Severity = Severity.WARNING
    finding: Finding


@dataclass(frozen=True, slots=True)
class Breakage:
    """What has been seen broken on one branch, each by its `breakage_key`."""

    config: str
    """A digest of the configs under which the branch was last judged."""
    first_config: str
    """The same, for when it was first judged."""
    old: frozenset[str] = frozenset()
    """Broken ever since the installation."""
    red: frozenset[str] = frozenset()
    """Broken now, and not old."""
    seen: frozenset[str] = frozenset()
    """All that was ever red, or old and then fixed. None of it can be old again."""
    installed_at: datetime | None = None
    """When the App first came. A suspension or a new installation does not move it."""


def breakage_key(finding: Finding, shared: bool) -> str | None:
    """None for what cannot be old. The channel counts only on a branch that several share."""
    if not finding.blocks:
        return None
    what: object
    if isinstance(finding, LandedWithoutNeed | BrokenUnit):
        ends = {sort_key(end) for rule in _rules_of(finding) for end in rule.ends}
        what = [sort_key(it) for it in finding.about], sorted(ends)
    elif isinstance(finding, FragmentInvalid | RequirementAbsent):
        what = finding.path, [(it.code, it.found) for it in finding.faults]
    else:
        return None
    return text_digest(encode((finding.code, finding.channel if shared else "", what)))[:12]


def breakage_keys(findings: Iterable[Finding], shared: bool) -> frozenset[str]:
    return frozenset(filter(None, (breakage_key(it, shared) for it in findings)))


def may_predate_install(finding: Finding, is_first_config: bool) -> bool:
    """A command is always newer, and so is a rule that came with a change of the config."""
    newer = {SourceKind.COMMAND} if is_first_config else {SourceKind.COMMAND, SourceKind.CONFIG}
    return newer.isdisjoint(rule.source.origin for rule in _rules_of(finding))


def _rules_of(finding: Finding) -> Sequence[Rule]:
    if isinstance(finding, BrokenUnit):
        return finding.unit.rules
    return [finding.rule] if isinstance(finding, LandedWithoutNeed) else []


def update_breakage(
    known: Breakage, config: str, broken: frozenset[str], at_install: frozenset[str]
) -> Breakage:
    """`broken` is what the tip has now, and `at_install` what is newly shown to be that old."""
    old = (known.old | (at_install - known.seen)) & broken
    # Another config may only have stopped looking, which fixes nothing.
    fixed = known.old - old if config == known.config else frozenset()
    red = broken - old
    return replace(known, config=config, old=old, red=red, seen=known.seen | red | fixed)


def with_old_breakage(verdict: TipVerdict, old: frozenset[str], shared: bool) -> TipVerdict:
    findings = (
        BrokenBeforeInstall(finding=it, channel=it.channel, source=it.source, about=it.about)
        if breakage_key(it, shared) in old
        else it
        for it in verdict.findings
    )
    return replace(verdict, findings=tuple(sorted(findings, key=lambda it: it.severity)))


def tip_at(moment: datetime, tip: Sha, pushes: Sequence[BranchPush], whole: bool) -> Sha | None:
    """Where a branch was then. None if it did not exist, or if its pushes do not tell.

    `pushes` are its latest, newest first, and `whole` says that there are no more.
    """
    later = [push for push in pushes if push.at >= moment]
    if pushes and pushes[0].after != tip and not later:
        return None  # The list lags.
    if len(later) == len(pushes) and not whole:
        return None
    return later[-1].before if later else tip
