"""Fits a finding's next step to the rest of what is known about its pull request."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.report.findings.wording import describe_finding
from bot.report.names import Names
from rules.checks.merge_order import Cycle
from rules.checks.units import InUnit, RestOfBrokenUnit
from rules.findings import Finding
from rules.pulls import Pull
from rules.train.policies import is_combined
from rules.twins.findings import TwinMissing, TwinSuggested


@dataclass(frozen=True, slots=True)
class Situation:
    """Where a finding is shown. With no pull request, it is about a branch."""

    pull: Pull | None = None
    findings: Sequence[Finding] = ()
    is_queued: bool = False
    needs_are_queued: bool = False

    def next_step(self, finding: Finding, names: Names) -> str:
        """Empty where the usual step is taken already, or cannot be taken."""
        if self._is_combined and isinstance(finding, InUnit | TwinMissing | TwinSuggested):
            return "Leave the merging to the bot." if isinstance(finding, InUnit) else ""
        if self.is_queued and isinstance(finding, InUnit | RestOfBrokenUnit):
            return ""
        if self.needs_are_queued and finding.awaits:
            return ""
        cycles = (it for it in self.findings if isinstance(it, Cycle) and not it.waived)
        if any(key in unit for cycle in cycles for unit in cycle.path for key in finding.awaits):
            return ""
        return describe_finding(finding, names).next_step(self.pull, names)

    @property
    def _is_combined(self) -> bool:
        return self.pull is not None and is_combined(self.pull)
