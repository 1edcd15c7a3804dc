"""The results of merging changes in order on trial, and what explains a conflict among them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from rules.content import Unreadable
from rules.facts import Facts, decide_each, decide_filter
from rules.keys import Sha
from rules.presence.edits import Diff, LineEdit
from rules.presence.questions import FileAt, LinesBetween
from rules.presence.riders import Riders

_WORD = re.compile(rb"\w+")


class RehearsalOutcome(StrEnum):
    """What came of merging one head."""

    MERGED = "merged"
    CHERRY_PICKED = "cherry_picked"
    ALREADY_PRESENT = "already_present"
    CONFLICT = "conflict"


@dataclass(frozen=True, slots=True)
class RehearsedHead:
    """A pull request's head, or a bare commit."""

    pr: int | None
    head: Sha


@dataclass(frozen=True, slots=True)
class RehearsalStep:
    """One trial merge."""

    part: RehearsedHead
    outcome: RehearsalOutcome
    before: Sha
    after: Sha
    """The composed commit. Unless the part merged, it is the one before."""
    files: tuple[str, ...] = ()
    """Those that conflict."""
    conflicts_with: tuple[RehearsedHead, ...] = ()
    """Earlier parts. With none, it conflicts with the base itself."""
    resolved_by: Sha | None = None
    merge_base: Sha | None = None
    """Set where it was not merged from git's own merge base, or was picked as one commit."""
    commits: tuple[Sha, ...] = ()
    """Its own, where they were looked for."""
    riders: Riders | None = None
    """What merging it brings besides."""
    picked: bool = False
    """Its own commits were picked, or tried, to leave the riders out."""
    head_of: tuple[int, ...] = ()
    """Other pull requests whose head was given as this one's."""


@dataclass(frozen=True, slots=True)
class Rehearsal:
    """The trial merges onto a base, and the commit that they end in."""

    base: Sha
    commit: Sha
    tree: Sha
    steps: tuple[RehearsalStep, ...]

    @property
    def conflicts(self) -> list[RehearsalStep]:
        return [step for step in self.steps if step.outcome is RehearsalOutcome.CONFLICT]


def find_collisions(
    facts: Facts, start: Sha, head: Sha, files: Sequence[str], earlier: Sequence[RehearsalStep]
) -> tuple[RehearsedHead, ...]:
    """The earlier parts that changed the very lines that `start` to `head` changes in the files."""

    def collides(step: RehearsalStep) -> bool:
        commits = (start, head, step.before, step.after)
        return any(decide_each(lambda path: _collides_in(facts, path, commits), files))

    merged = [step for step in earlier if step.after != step.before]
    return tuple(step.part for step in decide_filter(collides, merged))


def _collides_in(facts: Facts, path: str, commits: Sequence[Sha]) -> bool:
    entries = facts.all(FileAt(commit, path) for commit in commits)
    if entries[2] == entries[3]:
        return False
    old, new, before, after = (entry.object_id if entry else None for entry in entries)
    if not (old and new and after) or before == after:
        return True
    own, *theirs = facts.all(LinesBetween(old, blob) for blob in (new, before, after))
    diffs = [diff for diff in theirs if isinstance(diff, Diff) and not diff.binary]
    if isinstance(own, Unreadable) or own.binary or len(diffs) < 2:
        return True
    return any(
        _conflicting_edits(edit, diffs[1]) - _conflicting_edits(edit, diffs[0])
        for edit in own.edits
    )


def _conflicting_edits(edit: LineEdit, diff: Diff) -> set[LineEdit]:
    """The edits that git cannot merge with this one: it touches them, and is not the same."""
    near = diff.around(edit.old_start, edit.old_end)
    # Where an edit starts in its own new version depends on the edits above it.
    return {other._replace(new_start=edit.new_start) for other in near} - {edit}


@dataclass(frozen=True, slots=True)
class PossibleResolution:
    """A commit that touches a conflicted file, on the branch that holds the resolutions."""

    commit: Sha
    message: str
    diffs: tuple[Diff, ...]


def find_resolution(
    part: RehearsedHead,
    own: Mapping[Sha, str],
    net: Iterable[Diff],
    candidates: Sequence[PossibleResolution],
) -> Sha | None:
    """The first commit that says that it carries the part, else the one most like it.

    `own` holds the messages of the part's commits, and `net` its diffs in the conflicted files.
    """
    subjects = set(map(_subject, own.values()))
    named = [*own, rf"\A[^\n]*(?<![\w/])#{part.pr}\b"] if part.pr else list(own)
    wanted = _new_words(net)

    def likeness(candidate: PossibleResolution) -> float:
        return len(wanted & _new_words(candidate.diffs)) / len(wanted) if wanted else 0

    for candidate in candidates:
        if any(re.search(pattern, candidate.message) for pattern in named):
            return candidate.commit
    # A subject such as "Fix typo" is shared by chance, so it only lowers the bar.
    alike = [
        candidate
        for candidate in candidates
        if likeness(candidate) > (0 if _subject(candidate.message) in subjects else 0.5)
    ]
    return max(alike, key=likeness).commit if alike else None


def _subject(message: str) -> str:
    return message.strip().partition("\n")[0]


def _new_words(diffs: Iterable[Diff]) -> set[bytes]:
    def words(lines: Iterable[bytes]) -> set[bytes]:
        return set(_WORD.findall(b" ".join(lines)))

    return {word for diff in diffs for word in words(diff.added) - words(diff.removed)}
