"""Tells whether a commit was a branch's tip at some moment, by GitHub's record of pushes."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto

from rules.keys import Sha


@dataclass(frozen=True, slots=True)
class BranchPush:
    """One move of a branch."""

    before: Sha | None
    """None if it created the branch."""
    after: Sha | None
    """None if it deleted the branch."""
    at: datetime


class WasTip(Enum):
    """Whether a commit was the tip at a given second."""

    YES = auto()
    NO = auto()
    SAME_SECOND = auto()
    """It was for a part of that second, and GitHub's times are no finer."""
    UNKNOWN = auto()


def was_tip(commit: Sha, at: datetime, pushes: Sequence[BranchPush]) -> WasTip:
    """`pushes` are the branch's latest, newest first. They may lag, or be missing."""
    if all(push.after != commit for push in pushes):
        return WasTip.UNKNOWN
    during = {push.after for push in pushes if push.at == at}
    earlier = next((push for push in pushes if push.at < at), None)
    if earlier is None and commit not in during:
        return WasTip.NO
    tips = (during | {earlier.after if earlier else pushes[-1].before}) - {None}
    if commit not in tips:
        return WasTip.NO
    return WasTip.YES if len(tips) == 1 else WasTip.SAME_SECOND
