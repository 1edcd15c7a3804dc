"""Traces a difference between two tips to the steps that made it: content first, then history.

Starting from the lines that differ now, steps are undone from the newest to the oldest. A step
that accounts for none of those lines is not to blame, though it touched the file.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from rules.audit.mainline import Mainline
from rules.audit.questions import FileEdit
from rules.keys import Sha

Touch = tuple[Sha, FileEdit]


@dataclass(frozen=True, slots=True)
class FileDifference:
    """A file that differs between the tips, and the commits behind that."""

    path: str
    ahead: tuple[Sha, ...]
    behind: tuple[Sha, ...]
    """The source's commits that make it differ, and the target's. Oldest first."""
    expected: bool = False

    @property
    def is_untraced(self) -> bool:
        return not (self.ahead or self.behind or self.expected)


@dataclass(frozen=True, slots=True)
class KnownSteps:
    """What is known of steps, whichever file is being traced."""

    cleared: Collection[Sha]
    """Both lines have them, or they cancel out."""
    undone: Collection[Sha]
    """The target had them, and took them out."""


def blame_files(
    differences: Iterable[FileEdit], source: Mainline, target: Mainline, known: KnownSteps
) -> list[FileDifference]:
    """Trace each file to its steps. `differences` lead from the target's tip to the source's."""
    ours, theirs = _touches(source), _touches(target)
    return [_blame(edit, ours[edit.path], theirs[edit.path], known) for edit in differences]


def _touches(steps: Mainline) -> defaultdict[str, list[Touch]]:
    touches: defaultdict[str, list[Touch]] = defaultdict(list)
    for step in steps:
        for edit in step.edits:
            touches[edit.path].append((step.sha, edit))
    return touches


def _blame(
    edit: FileEdit, ours: list[Touch], theirs: list[Touch], known: KnownSteps
) -> FileDifference:
    ours_since, theirs_since = _since_last_equal(ours, theirs)
    earlier = ours[: len(ours) - len(ours_since)]
    suspects = [touch for touch in earlier if touch[0] in known.undone] + ours_since
    suspects = [touch for touch in suspects if touch[0] not in known.cleared]
    others = [touch for touch in theirs_since if touch[0] not in known.cleared]
    only_ours, only_theirs = Counter(edit.added), Counter(edit.removed)
    if only_ours or only_theirs:
        ahead = _undo(suspects, only_ours, only_theirs)
        behind = _undo(others, only_theirs, only_ours)
    else:
        ahead, behind = _shas(suspects), _shas(others)
    if not (ahead or behind):
        # No line points anywhere, as when both sides made the same edits in different places.
        ahead, behind = _shas(suspects or ([] if theirs else ours)), _shas(others or theirs)
    return FileDifference(edit.path, ahead, behind)


def _shas(touches: Iterable[Touch]) -> tuple[Sha, ...]:
    return tuple(sha for sha, _ in touches)


def _since_last_equal(ours: list[Touch], theirs: list[Touch]) -> tuple[list[Touch], list[Touch]]:
    """What each side did after both had last arrived at the same content, by whatever steps."""
    their_versions = {edit.after: index for index, (_, edit) in enumerate(theirs)}
    our_versions = {ours[0][1].before} if ours else set()
    level = (0, 0)
    for index, (_, edit) in enumerate(ours):
        # Going back to an old version is a revert, which the other side may well lack.
        is_new = edit.after not in our_versions and edit.after != edit.before
        if is_new and edit.after in their_versions:
            level = (index + 1, their_versions[edit.after] + 1)
        our_versions.add(edit.after)
    return ours[level[0] :], theirs[level[1] :]


def _undo(touches: list[Touch], extra: Counter[int], lacking: Counter[int]) -> tuple[Sha, ...]:
    """The steps behind the lines that this side has extra, or lacks. Takes them out of both."""
    blamed = []
    for sha, edit in reversed(touches):
        gained = any(map(extra.get, edit.added))
        lost = any(map(lacking.get, edit.removed))
        if gained or lost:
            _take_back(edit.added, extra, lacking)
            _take_back(edit.removed, lacking, extra)
        # A change of mode, or of blank lines, leaves no line that could clear it.
        if gained or lost or not (edit.added or edit.removed):
            blamed.append(sha)
    return tuple(reversed(blamed))


def _take_back(lines: Iterable[int], accounted: Counter[int], opposite: Counter[int]) -> None:
    for line in lines:
        if count := accounted.get(line):
            accounted[line] = count - 1
        else:
            opposite[line] = opposite.get(line, 0) + 1


def find_cleanups(steps: Mainline, lacking: Collection[Sha], idle: Collection[Sha]) -> set[Sha]:
    """The idle steps that take back part of a lacking one, as by dropping its debug line.

    They make no difference today, but would once the target had the other without them.
    """
    gained: defaultdict[str, set[int]] = defaultdict(set)
    lost: defaultdict[str, set[int]] = defaultdict(set)

    def takes_back(edit: FileEdit) -> bool:
        adds_nothing_new = lost[edit.path].issuperset(edit.added)
        return adds_nothing_new and bool(edit.added or gained[edit.path].intersection(edit.removed))

    found = set()
    for step in steps:
        if step.sha in lacking:
            for edit in step.edits:
                gained[edit.path].update(edit.added)
                lost[edit.path].update(edit.removed)
        elif step.sha in idle and any(map(takes_back, step.edits)):
            found.add(step.sha)
    return found
