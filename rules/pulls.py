"""The rules' model of a pull request, of its number in a subject, and of its pushes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, StrEnum, auto

from rules.keys import Branch, PullKey, Sha


@dataclass(frozen=True, slots=True)
class LabelEvent:
    """A `labeled` or `unlabeled` event in a pull request's timeline."""

    id: int
    label: str
    """In lower case, as GitHub ignores a label's case."""
    added: bool
    actor: str
    at: datetime


@dataclass(frozen=True, slots=True)
class BranchPush:
    """One move of a branch."""

    before: Sha | None
    """None if it created the branch."""
    after: Sha | None
    """None if it deleted the branch."""
    at: datetime
    by: str = ""


@dataclass(frozen=True, slots=True)
class Retarget:
    """Someone's change of a pull request's base."""

    by: str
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


_NUMBER = r"([1-9][0-9]{0,8})"
_SQUASHED = re.compile(rf"\(#{_NUMBER}\)\s*$")
_MERGED = re.compile(
    rf"^merge (?:\w+ )?#{_NUMBER}\b|\b(?:pull request|PR) ?#?{_NUMBER}\b|\bpull/{_NUMBER}/head\b",
    re.IGNORECASE,
)


def number_in_subject(subject: str, parents: Sequence[Sha]) -> int | None:
    """The number as GitHub and builders write it. One that is only mentioned does not count."""
    found = _MERGED.search(subject) if len(parents) > 1 else None
    found = found or _SQUASHED.search(subject)
    return int(found[found.lastindex or 0]) if found else None


class PullState(StrEnum):
    """A pull request's state on GitHub."""

    OPEN = "open"
    CLOSED = "closed"
    MERGED = "merged"


@dataclass(frozen=True, slots=True)
class Pull:
    """A pull request, as far as the rules care."""

    key: PullKey
    title: str
    author: str
    body: str
    """Once merged, the description as it was then."""
    state: PullState
    head: Sha
    head_branch: Branch | None
    """None when the fork is gone."""
    base: Branch
    base_commit: Sha
    """A commit that the base once pointed at. GitHub lets it lag the branch."""
    merge_commit: Sha | None = None
    """Set only once merged."""
    draft: bool = False
    labels: frozenset[str] = frozenset()
    stack_base: str | None = None
    """The branch at the bottom of its native GitHub stack."""
    fork: str = ""
    """The `owner/name` of the fork that it comes from, if any."""
    landed: bool = False
    """The train landed it in a way that GitHub does not call a merge, and closed it."""
    seen_open: bool = False
    """A release that reads needs in plain words has seen it open."""
    merged_at: datetime | None = None
    """None also in a copy that an earlier release made."""

    @property
    def only_keys_bind(self) -> bool:
        """Nobody is held to words that were never checked while they could be corrected."""
        return not (self.is_open or self.seen_open)

    @property
    def has_merged(self) -> bool:
        return self.state is PullState.MERGED or self.landed

    @property
    def is_open(self) -> bool:
        return self.state is PullState.OPEN

    @property
    def from_fork(self) -> bool:
        return self.head_branch is None or self.head_branch.repo != self.key.repo
