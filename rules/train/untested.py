"""Pauses a branch after a forced landing, until CI has judged its bare tip."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from rules.keys import Branch, PullKey, Sha
from rules.train.causes import Cause, ReasonCode
from rules.train.events import TrainUpdate
from rules.train.state import QueuePause, Train

IN_DOUBT = "closed"
"""The detail of a pause for a unit that was closed, and most likely never landed."""


def pause_untested(
    train: Train, tips: Mapping[Branch, Sha], pulls: Iterable[PullKey], closed: bool = False
) -> TrainUpdate:
    """It takes the place of any pause or doubt there, as those were about an earlier tip."""
    old = {pause.branch: pause for pause in train.pauses}
    parked = {entry for branch in tips.keys() & old.keys() for entry in old[branch].parked}
    fresh = (
        replace(it, pending_failure=None, salt=it.salt + 1, failures=(), likely_to_fail=False)
        for it in train.entries
        if it.id in parked or (it.pending_failure and it.pending_failure.branch in tips)
    )
    forced = frozenset(pulls)
    for branch, tip in tips.items():
        earlier = old[branch].forced if branch in old else frozenset()
        cause = Cause(ReasonCode.UNTESTED, branch, others=tuple(sorted(earlier | forced)))
        if closed and (not earlier or old[branch].cause.detail == IN_DOUBT):
            cause = replace(cause, detail=IN_DOUBT)
        old[branch] = QueuePause(branch, tip, cause, frozenset(), forced=earlier | forced)
    return TrainUpdate(replace(train.with_entries(fresh), pauses=tuple(old.values())))


def pause_in_case(
    train: Train, branches: Collection[Branch], pulls: Iterable[PullKey], closed: bool = False
) -> TrainUpdate:
    """For a forced unit whose landing the store may have missed. The lane finds the tips."""
    return pause_untested(train, dict.fromkeys(sorted(branches), ""), pulls, closed)
