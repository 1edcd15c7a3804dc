"""The findings that a check can report about twins."""

from dataclasses import dataclass

from rules.content import Hunk
from rules.encoding import Labelled, encode
from rules.findings import Finding, Severity
from rules.keys import Branch, ChangeKey, PullKey
from rules.rulebook.rule import Rule


@dataclass(frozen=True, slots=True)
class TracedHunk:
    """A hunk that only one side has, and the change that it is in."""

    hunk: Hunk
    owner: ChangeKey
    origin: PullKey | None = None
    """A pull request outside the compared sets that makes this change."""


@dataclass(frozen=True, slots=True)
class TracedHunks:
    """The first few hunks that only one side has, and how many there are."""

    shown: tuple[TracedHunk, ...] = ()
    count: int = 0


@dataclass(frozen=True, kw_only=True)
class TwinFinding(Finding):
    """A finding about one pull request's twins."""

    pull: PullKey


@dataclass(frozen=True, kw_only=True)
class TwinComparisonFinding(TwinFinding):
    """The result of comparing two sets of twins. `about` is the other side."""

    there: Branch
    siblings: tuple[ChangeKey, ...]
    """Those on this side that it was compared together with."""


@dataclass(frozen=True, kw_only=True)
class TwinSame(TwinComparisonFinding):
    """The twins make the same change."""

    code = "twin_same"
    severity: Severity = Severity.NOTE
    expected: tuple[str, ...] = ()
    """Files that differ, as the config expects."""
    whole: bool = True
    """False: the sets differ, but only in other members, which are said to."""


@dataclass(frozen=True, kw_only=True)
class TwinDiffers(TwinComparisonFinding):
    """One side has hunks that the other lacks."""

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
    """Git cannot read a twin, so it was not compared."""

    code = "twin_unreadable"
    severity: Severity = Severity.BLOCKED


@dataclass(frozen=True, kw_only=True)
class ExplainedTwin(TwinFinding):
    """A rule says why the twin differs, or why there is none."""

    severity: Severity = Severity.NOTE
    rule: Rule


@dataclass(frozen=True, kw_only=True)
class TwinAdapted(ExplainedTwin):
    """The twin is declared `adapted`."""

    code = "twin_adapted"


@dataclass(frozen=True, kw_only=True)
class TwinPartial(ExplainedTwin):
    """The twin is declared `partial`."""

    code = "twin_partial"


@dataclass(frozen=True, kw_only=True)
class TwinNone(ExplainedTwin):
    """The change is declared to need no twin."""

    code = "twin_none"


@dataclass(frozen=True, kw_only=True)
class TwinOnSameBranch(TwinFinding):
    """The declared twin is for the same branch."""

    code = "twin_same_branch"
    severity: Severity = Severity.FAILURE


@dataclass(frozen=True, kw_only=True)
class TwinGone(TwinFinding):
    """The twin was closed, superseded, reverted or rewritten away, and so is not compared."""

    code = "twin_gone"
    severity: Severity = Severity.WARNING


@dataclass(frozen=True, kw_only=True)
class RevertFinding(TwinFinding):
    """A revert blocks it. `about` is a change and its reverts: an override covers no later one."""

    severity: Severity = Severity.BLOCKED
    there: Branch
    """Where it was reverted."""


@dataclass(frozen=True, kw_only=True)
class TwinReverted(RevertFinding):
    """The twin was reverted in its channel."""

    code = "twin_reverted"


@dataclass(frozen=True, kw_only=True)
class UndoesRevert(RevertFinding):
    """Merging would bring back a change that the branch has reverted."""

    code = "undoes_revert"


@dataclass(frozen=True, kw_only=True)
class TwinSuggested(TwinFinding):
    """Another channel has the same change, and nobody has declared it a twin."""

    code = "twin_suggested"
    severity: Severity = Severity.NOTE


@dataclass(frozen=True, kw_only=True)
class TwinMissing(TwinFinding):
    """`channel` lacks a twin of the change. `about` is an undeclared one there, if any."""

    code = "twin_missing"


@dataclass(frozen=True, kw_only=True)
class SyncHasOtherWork(TwinFinding):
    """The bot's sync has commits that are neither merges nor another channel's."""

    code = "sync_has_other_work"
    severity: Severity = Severity.BLOCKED


@dataclass(frozen=True, kw_only=True)
class TwinFragmentFinding(TwinFinding):
    """A finding about a twin's release fragment."""

    path: str
    there: Branch

    @property
    def identity(self) -> str:
        return encode((super().identity, self.path))


@dataclass(frozen=True, kw_only=True)
class TwinFragmentDiffers(TwinFragmentFinding):
    """The fragment differs from the twin's."""

    code = "twin_fragment_differs"
    fixed: bool
    """It has the twin's version, which the other channel has replaced since."""


@dataclass(frozen=True, kw_only=True)
class TwinFragmentMissing(TwinFragmentFinding):
    """The twin has a fragment that this side lacks."""

    code = "twin_fragment_missing"
