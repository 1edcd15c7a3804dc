"""Blocks the merge button in frozen channels. `order` applies freezes to the queue itself."""

from dataclasses import dataclass

from rules.checks.channel_moves import LeftBehind
from rules.checks.units import RestOfBrokenUnit
from rules.checks.verdicts import PullVerdict
from rules.findings import Finding, Severity
from rules.keys import Branch, PullKey, Sha
from rules.train.state import Freeze, Train


@dataclass(frozen=True, kw_only=True)
class Frozen(Finding):
    """The channel is frozen. Added only to the posted check, so that an entry keeps its place."""

    code = "frozen"
    waivable = False
    severity: Severity = Severity.BLOCKED
    freeze: Freeze


@dataclass(frozen=True, slots=True)
class ActiveFreezes:
    """The freezes in force, and what passes them. Heads stand for all that share their check."""

    in_force: tuple[Freeze, ...] = ()
    hotfixes: frozenset[tuple[Branch, Sha]] = frozenset()
    landing: frozenset[tuple[Branch, Sha]] = frozenset()
    owed: frozenset[PullKey] = frozenset()

    def findings(self, verdict: PullVerdict) -> list[Finding]:
        pull, findings = verdict.pull, verdict.findings
        head = verdict.target, pull.head
        into_parent = pull.base != verdict.target and not pull.stack_base
        if not self.in_force or into_parent or head in self.landing:
            return []
        left = (it.channel for it in findings if isinstance(it, LeftBehind))
        channels = {*verdict.channels, *left}
        urgent = any(isinstance(it, RestOfBrokenUnit) for it in findings)
        exempt = urgent or head in self.hotfixes or pull.key in self.owed
        return [
            Frozen(freeze=freeze, channel=freeze.channel)
            for freeze in self.in_force
            if freeze.channel in channels and (freeze.cause or not exempt)
        ]


def active_freezes(train: Train) -> ActiveFreezes:
    if not train.freezes:
        return ActiveFreezes()
    hotfixes = [it for it in train.entries if it.hotfix and not it.trial]
    landing = [it for it in train.entries if it.partly_landed or it.id in train.landing_entries]
    return ActiveFreezes(
        train.freezes,
        frozenset((it.branch, it.head) for entry in hotfixes for it in entry.members),
        frozenset((it.branch, it.head) for entry in landing for it in entry.members)
        | {(it.branch, it.merge.head) for it in train.just_landed},
        frozenset(pull for hold in train.branch_holds for pull in hold.owed),
    )
