"""What a landing would take away from a change that stays, as a revert can."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from rules.asking import Facts, each
from rules.checks.scene import Scene
from rules.checks.snapshot import Snapshot
from rules.checks.standing import locate
from rules.content import State
from rules.keys import ChangeKey
from rules.project import Channel
from rules.train.causes import Cause, Why
from rules.train.state import Candidate, Landing, Part
from rules.vocabulary import Kind

_NOT_TAKEN = (State.PRESENT, State.UNKNOWN, State.VANISHED)
"""Only a rewrite makes a change vanish, and a candidate is none."""


def loss_by(
    candidate: Candidate, landings: Sequence[Landing], snapshot: Snapshot, facts: Facts
) -> Cause | None:
    """Landings that have begun count as done, as nothing can stop them."""
    begun = [
        part
        for landing in landings
        for part in landing.candidate.open_parts
        if part.branch not in dict(landing.moved)
    ]
    losses = _losses(snapshot, [*begun, *candidate.open_parts], facts)
    anyway = _losses(snapshot, begun, facts) if losses else []
    return next((loss for loss in losses if loss not in anyway), None)


def _losses(snapshot: Snapshot, parts: Iterable[Part], facts: Facts) -> list[Cause]:
    moves = {part.branch: part.commit for part in parts if part.commit != part.base}
    before = Scene(snapshot, facts)
    after = Scene(replace(snapshot, tips={**snapshot.tips, **moves}), facts)

    def judge(tie: tuple[Channel, Kind, ChangeKey, ChangeKey]) -> Cause | None:
        channel, kind, stays, goes = tie
        left = locate(after.within(channel), goes)
        if left.presence.state in _NOT_TAKEN or not locate(before.within(channel), goes).present:
            return None
        if not locate(after.within(channel), stays).present:
            return None
        return Cause(Why.TAKES_AWAY, left.branch, names=(kind,), changes=(goes, stays))

    ties = [
        (channel, kind, stays, goes)
        for branch in moves
        for channel in snapshot.project.channels_of(branch)
        for kind, stays, goes in _ties(before.within(channel))
        if goes.repo == branch.repo
    ]
    return list(filter(None, each(judge, ties)))


def _ties(scene: Scene) -> Iterable[tuple[Kind, ChangeKey, ChangeKey]]:
    """Each change with one that it cannot do without."""
    for rule in (*scene.all_rules(Kind.NEEDS), *scene.all_rules(Kind.TAKE_WITH)):
        if rule.target and rule.source.trusted:
            yield rule.kind, rule.subject, rule.target
            if rule.kind is Kind.TAKE_WITH:
                yield rule.kind, rule.target, rule.subject
