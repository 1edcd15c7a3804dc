"""The stored form of a request to open twins, and of its results."""

from dataclasses import dataclass
from enum import StrEnum

from rules.keys import ChangeKey, PullKey, Sha
from rules.twins.rejections import Rejection

MOST_COMMITS = 250


class RequestKind(StrEnum):
    """What a request asks for. Each says what its `changes` are."""

    PORT = "port"
    SYNC = "sync"
    """The source's tip in each repository, as it was when asked."""
    REVERT = "revert"
    """A landed unit. Its channel is both the source and the target."""
    RESOLVE_PORT = "resolve_port"
    """As for a port, but a conflict is resolved as it was in the source."""
    RESOLVE_SYNC = "resolve_sync"
    """A sync's pull request."""
    RESOLVE_STEP = "resolve_step"
    """The open pull requests that one collides with, and then that one."""


@dataclass(frozen=True, slots=True)
class TwinRequest:
    """A request for pull requests that bring changes from one channel to another."""

    marker: str
    """Names the occasion, in letters, digits and `-`."""
    changes: tuple[ChangeKey, ...]
    source: str
    target: str
    reply_to: PullKey | None = None
    """The issue or pull request where it was asked for. None: nobody asked."""
    seen: tuple[Sha, ...] = ()
    """The heads of open pull requests from forks that the asker could have seen."""
    landed: PullKey | None = None
    """The pull request for which a label or a policy asks. Those port to each target only once."""
    label: str = ""
    """The label that asks, if one does."""
    kind: RequestKind = RequestKind.PORT
    by: str = ""
    why: str = ""

    def is_told_on_original(self, outcome: "TwinOutcome") -> bool:
        """Whoever set a label is also told why nothing came of it."""
        if self.label and outcome.key == self.landed:
            return outcome.result is not TwinResult.CURRENT
        if outcome.result is TwinResult.UNSEEN_HEAD and not self.reply_to:
            return True
        return outcome.key != self.reply_to and outcome.result in _ALWAYS_REPORTED


@dataclass(frozen=True, slots=True)
class TwinStep:
    """One change of a request, in its turn."""

    key: ChangeKey
    after: ChangeKey | None = None
    """An earlier change of the request, on whose twin this one's is stacked."""


class TwinResult(StrEnum):
    """Whether a twin was opened, or why not."""

    OPENED = "opened"
    UPDATED = "updated"
    CURRENT = "current"
    CONFLICT = "conflict"
    NO_CONFLICT = "no_conflict"
    """`resolve` was asked for, and `port` would do."""
    DIVERGED = "diverged"
    """The original was rewritten, and the twin holds a person's commits."""
    REFUSED = "refused"
    FAILED = "failed"
    UNREADABLE = "unreadable"
    TOO_LONG = "too_long"
    UNSEEN_HEAD = "unseen_head"
    HAS_TWIN = "has_twin"
    REJECTED = "rejected"
    PORTED_BEFORE = "ported_before"
    NAME_TAKEN = "name_taken"
    """Its twin for another channel has the branch, as the two names differ only in punctuation."""
    LOOKALIKE = "lookalike"
    INCLUDES_OPEN = "includes_open"
    PRESENT = "present"
    NOT_LIVE = "not_live"
    SYNC = "sync"
    EXCUSED = "excused"
    SHARED_BRANCH = "shared_branch"
    NO_BRANCH = "no_branch"
    REPORT_ONLY = "report_only"


_ALWAYS_REPORTED = frozenset(
    {
        *(TwinResult.OPENED, TwinResult.UPDATED, TwinResult.CONFLICT, TwinResult.DIVERGED),
        *(TwinResult.REFUSED, TwinResult.FAILED, TwinResult.UNREADABLE, TwinResult.TOO_LONG),
        *(TwinResult.REJECTED, TwinResult.NAME_TAKEN),
        TwinResult.INCLUDES_OPEN,
    }
)
"""What an original's readers are told even if they did not ask."""


@dataclass(frozen=True, slots=True)
class TwinConflict:
    """A conflict, with all that it takes to finish by hand."""

    files: tuple[str, ...]
    branch: str
    onto: str
    """The branch that the commits go on."""
    head: Sha
    commits: tuple[Sha, ...]
    """Empty if no commits hold just what is to be ported."""
    replaces: Sha | None = None
    """The bot's earlier push, which a new one would replace."""
    collides_with: tuple[ChangeKey, ...] = ()
    """Changes of the target."""
    builds_on: tuple[ChangeKey, ...] = ()
    """Changes of the source, which the target lacks."""


@dataclass(frozen=True, slots=True)
class TwinOutcome:
    """What came of porting one change."""

    key: ChangeKey
    result: TwinResult
    twins: tuple[ChangeKey, ...] = ()
    stacked_on: PullKey | None = None
    fixed: tuple[str, ...] = ()
    """Fragments that were brought over as the source has them now."""
    keeps_others: bool = False
    """The twin holds a person's commits."""
    clash: TwinConflict | None = None
    refusal: str = ""
    """GitHub's own words."""
    rejection: Rejection | None = None
    """Of an earlier twin."""
    follows: tuple[ChangeKey, ...] = ()
    """For a follow-up, the originals that it adds to."""
    resolved_by: tuple[Sha, ...] = ()
    """The source's commits that resolve its conflict: on offer, or taken."""


@dataclass(frozen=True, slots=True)
class TwinProgress:
    """A request's steps, and the outcomes so far."""

    steps: tuple[TwinStep, ...]
    outcomes: tuple[TwinOutcome, ...] = ()

    @property
    def is_done(self) -> bool:
        return len(self.outcomes) == len(self.steps)

    def twin_below(self, step: TwinStep) -> ChangeKey | None:
        """The nearest twin in its stack. A change that got none leaves no gap."""
        after = {each.key: each.after for each in self.steps}
        twins = {outcome.key: outcome.twins for outcome in self.outcomes}
        below = step.after
        while below and not twins[below]:
            below = after[below]
        return twins[below][-1] if below else None
