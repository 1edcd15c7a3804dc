"""Stops a landing, such as a revert, that would take away what another change needs."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from rules.checks.context import CheckContext, ignored_paths
from rules.checks.locations import locate
from rules.checks.snapshot import Snapshot
from rules.content import Change, Presence, PresenceOn, PresenceState, UnknownReason
from rules.facts import Facts, decide_each
from rules.findings import Finding
from rules.keys import Branch, ChangeKey, Sha
from rules.project import Channel
from rules.pulls import Pull
from rules.train.candidates import Candidate, CandidatePart
from rules.train.causes import Cause, ReasonCode
from rules.train.state import LandingIntent
from rules.twins.findings import UndoesRevert
from rules.twins.reverts import check_undone_reverts
from rules.vocabulary import RuleKind

_NOT_TAKEN = (PresenceState.PRESENT, PresenceState.UNKNOWN, PresenceState.VANISHED)
"""Only a rewrite makes a change vanish, and a candidate is none."""


@dataclass(frozen=True, slots=True)
class _Member:
    """A member of the candidate, by its position in a part's merges."""

    part: CandidatePart
    at: int

    @property
    def change(self) -> Change:
        """What its merge added to the branch. Its own diff may say less, as a squashed child's."""
        part, at = self.part, self.at
        onto = part.merges[at - 1].commit if at else part.base
        return Change(part.branch.repo, part.merges[at].commit, onto)

    @property
    def ends_with_its_unit(self) -> bool:
        """Nothing but its own unit comes after it, and that may take back a part of it."""
        return self.part.merges[self.at].entry == self.part.merges[-1].entry


def find_lost_change(
    candidate: Candidate, landings: Sequence[LandingIntent], snapshot: Snapshot, facts: Facts
) -> Cause | None:
    """What it would take away. Landings that have begun count as done, as nothing stops them."""
    begun = [
        part
        for landing in landings
        for part in landing.candidate.open_parts
        if part.branch not in dict(landing.moved)
    ]
    losses = _losses(snapshot, [*begun, *candidate.open_parts], candidate.pulls, facts)
    anyway = _losses(snapshot, begun, (), facts) if losses else []
    new = (loss for loss in losses if loss not in anyway)
    return next(new, None) or _undone_revert(snapshot, candidate, facts)


def _undone_revert(snapshot: Snapshot, candidate: Candidate, facts: Facts) -> Cause | None:
    """A revert just ahead that a sync would undo. Its check knows only the landed ones."""

    def undone(pull: Pull, branch: Branch, tip: Sha) -> list[Finding]:
        context = CheckContext(replace(snapshot, tips={**snapshot.tips, branch: tip}), facts)
        return check_undone_reverts(context, pull)

    def judge(brought: _Member) -> Cause | None:
        branch, onto = brought.part.branch, brought.change.base
        pull, tip = snapshot.pull(brought.part.merges[brought.at].pull), snapshot.tip(branch)
        if pull is None or not pull.is_open or not tip or not onto or onto == tip:
            return None
        for finding in undone(pull, branch, onto):
            if not isinstance(finding, UndoesRevert):
                return Cause(ReasonCode.UNREADABLE, branch, commit=onto)
            if finding not in undone(pull, branch, tip):
                return Cause(ReasonCode.UNDOES_REVERT, branch, pull.key, changes=finding.about[:1])
        return None

    return next(filter(None, decide_each(judge, _merges_in(candidate.open_parts))), None)


def _merges_in(parts: Iterable[CandidatePart]) -> list[_Member]:
    return [_Member(it, at) for it in parts for at, m in enumerate(it.merges) if not m.present]


def _losses(
    snapshot: Snapshot, parts: Iterable[CandidatePart], members: Collection[ChangeKey], facts: Facts
) -> list[Cause]:
    moving = [part for part in parts if part.commit != part.base]
    moves = {part.branch: part.commit for part in moving}
    before = CheckContext(snapshot, facts)
    after = CheckContext(replace(snapshot, tips={**snapshot.tips, **moves}), facts)
    brought: dict[tuple[Branch, ChangeKey], _Member] = {
        (it.part.branch, it.part.merges[it.at].pull): it for it in _merges_in(moving)
    }

    def presence_after(context: CheckContext, key: ChangeKey) -> Presence:
        found = locate(context, key)
        new = brought.get((found.branch, key))
        if new is None or found.present:
            return found.presence
        ignored = ignored_paths(context, found.branch)
        return facts[PresenceOn(new.change, new.part.commit, False, ignored)]

    def comes_and_goes(context: CheckContext, key: ChangeKey) -> bool:
        """Whether the candidate holds it on the way, itself or through what stands for it."""
        branch = context.branch_for(key)
        if new := brought.get((branch, key)):
            fixed = (
                new.ends_with_its_unit
                and presence_after(context, key).state is PresenceState.PARTIAL
            )
            return not fixed
        commits = [it.commit for part in moving if part.branch == branch for it in part.merges]

        def holds(commit: Sha) -> bool:
            tips = {**context.snapshot.tips, branch: commit}
            return locate(replace(context, snapshot=replace(snapshot, tips=tips)), key).present

        return any(decide_each(holds, commits[:-1]))

    def judge(tie: tuple[Channel, RuleKind, ChangeKey, ChangeKey]) -> Cause | None:
        channel, kind, stays, goes = tie
        then, now = before.within(channel), after.within(channel)
        left, branch = presence_after(now, goes), now.branch_for(goes)
        if left.state in _NOT_TAKEN and left.doubt is not UnknownReason.MISSING_OBJECT:
            return None
        kept = presence_after(now, stays)
        if (
            kept.state is not PresenceState.PRESENT
            and kept.doubt is not UnknownReason.MISSING_OBJECT
        ):
            return None
        # A need that was unmet already, or that was waived and never comes, stops nothing.
        if not locate(then, goes).present and (
            locate(then, stays).present or not comes_and_goes(now, goes)
        ):
            return None
        if left.state is PresenceState.UNKNOWN:
            return Cause(ReasonCode.UNREADABLE, branch, commit=now.tip(branch))
        return Cause(ReasonCode.TAKES_AWAY, branch, names=(kind,), changes=(goes, stays))

    dependencies = [
        (channel, kind, stays, goes)
        for branch in moves
        for channel in snapshot.project.channels_of(branch)
        for kind, stays, goes in _dependencies(before.within(channel), members)
        if goes.repo == branch.repo
    ]
    return list(filter(None, decide_each(judge, dependencies)))


def _dependencies(
    context: CheckContext, members: Collection[ChangeKey]
) -> Iterable[tuple[RuleKind, ChangeKey, ChangeKey]]:
    """Each change with one that it cannot do without. A stranger's rule counts only as it lands."""
    for rule in (*context.all_rules(RuleKind.NEEDS), *context.all_rules(RuleKind.TAKE_WITH)):
        if rule.target and (rule.source.trusted or rule.subject in members):
            yield rule.kind, rule.subject, rule.target
            if rule.kind is RuleKind.TAKE_WITH:
                yield rule.kind, rule.target, rule.subject
