"""What a check can say about twins."""

from dataclasses import dataclass

from rules.content import Hunk
from rules.encoding import Labelled, encode
from rules.findings import Finding, Severity
from rules.keys import Branch, ChangeKey, PullKey
from rules.rulebook.rule import Rule


@dataclass(frozen=True, slots=True)
class TracedHunk:
    hunk: Hunk
    owner: ChangeKey
    origin: PullKey | None = None
    """A pull request outside the compared sets that makes this change."""


@dataclass(frozen=True, slots=True)
class TracedHunks:
    shown: tuple[TracedHunk, ...] = ()
    count: int = 0


@dataclass(frozen=True, kw_only=True)
class TwinFinding(Finding):
    pull: PullKey


@dataclass(frozen=True, kw_only=True)
class TwinComparisonFinding(TwinFinding):
    """`about` is the other side."""

    there: Branch
    siblings: tuple[ChangeKey, ...]
    """Those on this side that it was compared together with."""


@dataclass(frozen=True, kw_only=True)
class TwinSame(TwinComparisonFinding):
    code = "twin_same"
    severity: Severity = Severity.NOTE
    expected: tuple[str, ...] = ()
    """Files that differ, as the config expects."""
    whole: bool = True
    """False: the sets differ, but only in other members, which are said to."""


@dataclass(frozen=True, kw_only=True)
class TwinDiffers(TwinComparisonFinding):
    code = "twin_differs"
    severity: Severity = Severity.FAILURE
    missing: TracedHunks
    extra: TracedHunks
    outdated: tuple[Rule, ...] = ()
    """Those that said `adapted` of an earlier head."""

    @property
    def identity(self) -> str:
        sides = (self.missing, self.extra)
        hunks = [(side.count, [_labelled(it.hunk) for it in side.shown]) for side in sides]
        return encode((super().identity, hunks))


def _labelled(hunk: Hunk) -> Labelled:
    values = {"path": hunk.path, "line": hunk.line, "removed": hunk.removed, "added": hunk.added}
    return Labelled("Hunk", values)


@dataclass(frozen=True, kw_only=True)
class TwinUnreadable(TwinComparisonFinding):
    code = "twin_unreadable"
    severity: Severity = Severity.BLOCKED


@dataclass(frozen=True, kw_only=True)
class ExplainedTwin(TwinFinding):
    severity: Severity = Severity.NOTE
    rule: Rule


@dataclass(frozen=True, kw_only=True)
class TwinAdapted(ExplainedTwin):
    code = "twin_adapted"


@dataclass(frozen=True, kw_only=True)
class TwinPartial(ExplainedTwin):
    code = "twin_partial"


@dataclass(frozen=True, kw_only=True)
class TwinNone(ExplainedTwin):
    code = "twin_none"


@dataclass(frozen=True, kw_only=True)
class TwinOnSameBranch(TwinFinding):
    code = "twin_same_branch"
    severity: Severity = Severity.FAILURE


@dataclass(frozen=True, kw_only=True)
class TwinGone(TwinFinding):
    """Closed, superseded, reverted or rewritten away, and so left out of the comparison."""

    code = "twin_gone"
    severity: Severity = Severity.WARNING


@dataclass(frozen=True, kw_only=True)
class RevertFinding(TwinFinding):
    """`about` is a change and then its reverts, so that an override covers no later one."""

    severity: Severity = Severity.BLOCKED
    there: Branch
    """Where it was reverted."""


@dataclass(frozen=True, kw_only=True)
class TwinReverted(RevertFinding):
    code = "twin_reverted"


@dataclass(frozen=True, kw_only=True)
class UndoesRevert(RevertFinding):
    code = "undoes_revert"


@dataclass(frozen=True, kw_only=True)
class TwinSuggested(TwinFinding):
    code = "twin_suggested"
    severity: Severity = Severity.NOTE


@dataclass(frozen=True, kw_only=True)
class TwinMissing(TwinFinding):
    """The backlog. `channel` is the one that lacks it, and `about` an undeclared twin there."""

    code = "twin_missing"


@dataclass(frozen=True, kw_only=True)
class TwinFragmentFinding(TwinFinding):
    path: str
    there: Branch

    @property
    def identity(self) -> str:
        return encode((super().identity, self.path))


@dataclass(frozen=True, kw_only=True)
class TwinFragmentDiffers(TwinFragmentFinding):
    code = "twin_fragment_differs"
    mended: bool
    """It has the twin's version, which the other channel has replaced since."""


@dataclass(frozen=True, kw_only=True)
class TwinFragmentMissing(TwinFragmentFinding):
    code = "twin_fragment_missing"
