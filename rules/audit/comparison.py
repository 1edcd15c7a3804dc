"""Compares two tips of one repository."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import lru_cache

from rules.audit.blame import KnownSteps, blame_files, find_cleanups
from rules.audit.mainline import MainlineStep, UndoneRevert, find_undone_reverts, read_mainline
from rules.audit.origins import OriginFinder, PullOrigin, edit_signature
from rules.audit.questions import FileEdits
from rules.content import Change, Evidence, Presence, PresenceOn, PresenceState
from rules.facts import Facts, decide_each
from rules.globs import matches_any
from rules.keys import RepoId, Sha
from rules.presence.pull_numbers import number_in_subject

_matches = lru_cache(maxsize=8192)(matches_any)  # The same few paths come up in every commit.


@dataclass(frozen=True, slots=True)
class BranchPair:
    """The question: what has `source` that `target` lacks?"""

    repo: RepoId
    source: Sha
    target: Sha
    heads: Mapping[int, Sha] = field(default_factory=dict)
    """The pull requests that a commit may have come from."""
    landed: Mapping[Sha, int | None] = field(default_factory=dict)
    """Commits that are known to have landed a pull request, or to stand for themselves."""
    fragments: tuple[str, ...] = ()
    expected: tuple[str, ...] = ()
    """Globs: of release fragments, and of files that differ on purpose."""


class AuditStatus(StrEnum):
    """Whether the target needs a change. Only `LACKING` does; the rest net to nothing."""

    LACKING = "lacking"
    ARRIVED = "arrived"
    SYNC = "sync"
    REVERT_PAIR = "revert_pair"
    FRAGMENTS_ONLY = "fragments_only"
    EXPECTED = "expected"
    REPLACED = "replaced"


@dataclass(frozen=True, slots=True)
class SourceRow:
    """One first-parent commit of the source."""

    commit: Sha
    merged_into: Sha | None
    """The first parent of a merge."""
    author: str
    subject: str
    title: str
    origin: PullOrigin | None
    state: PresenceState
    evidence: Evidence | None
    matches: tuple[Sha, ...]
    """The target's commits that landed it, or undid it."""
    standing: AuditStatus
    files: tuple[str, ...]
    """The differing files that are traced to it, but for expected ones."""
    fragments: tuple[str, ...] = ()
    """The fragments that it adds."""
    inverse: Sha | None = None
    """The source's commit that it reverts, or that reverts it."""

    @property
    def pr(self) -> int | None:
        return self.origin.number if self.origin else None

    def change(self, repo: RepoId) -> Change:
        return Change(repo, self.commit, self.merged_into)


@dataclass(frozen=True, slots=True)
class TargetRow:
    """A first-parent commit of the target to which a differing file is traced."""

    commit: Sha
    subject: str
    pr: int | None


@dataclass(frozen=True, slots=True)
class FileDifference:
    path: str
    ahead: tuple[Sha, ...]
    behind: tuple[Sha, ...]
    """The source's commits that make it differ, and the target's. Oldest first."""
    expected: bool = False

    @property
    def is_untraced(self) -> bool:
        return not (self.ahead or self.behind or self.expected)


@dataclass(frozen=True, slots=True)
class BranchComparison:
    source: Sha
    target: Sha
    ancestor: bool
    """The source has all of the target's commits."""
    rows: tuple[SourceRow, ...]
    target_rows: tuple[TargetRow, ...]
    differences: tuple[FileDifference, ...]
    undone: tuple[UndoneRevert, ...] = ()

    @property
    def untraced(self) -> list[str]:
        return [each.path for each in self.differences if each.is_untraced]

    @property
    def lacks_something(self) -> bool:
        ahead = any(each.ahead and not each.expected for each in self.differences)
        return ahead or bool(self.untraced)


def compare_branches(facts: Facts, sides: BranchPair) -> BranchComparison:
    """The tips must share a history, and the repository must hold all of it."""
    repo = sides.repo
    ours, theirs = decide_each(
        lambda tips: read_mainline(
            facts, repo, *tips, lambda path: _matches(sides.fragments, path)
        ),
        [(sides.source, sides.target), (sides.target, sides.source)],
    )
    presences = decide_each(lambda step: _presence(facts, sides, step), ours)
    presence = {step.sha: answer for step, answer in zip(ours, presences, strict=True)}
    found = _origins(facts, sides, ours)
    inverses, cancelled = _reverts(ours, presence, sides)
    differences = _differences(facts, sides, ours, theirs, presence, cancelled)
    traced: defaultdict[Sha, list[FileDifference]] = defaultdict(list)
    for difference in differences:
        for sha in (*difference.ahead, *difference.behind):
            traced[sha].append(difference)
    rows = [
        _row(step, origin, presence[step.sha], traced[step.sha], inverses, cancelled, sides)
        for step, origin in zip(ours, found, strict=True)
    ]
    target_rows = (
        TargetRow(
            step.sha,
            step.commit.title or step.commit.subject,
            number_in_subject(step.commit.subject, step.commit.parents),
        )
        for step in theirs
        if any(not difference.expected for difference in traced[step.sha])
    )
    return BranchComparison(
        sides.source,
        sides.target,
        not theirs,
        _with_tidying(rows, ours),
        tuple(target_rows),
        differences,
        _undone(facts, sides, ours, theirs, rows),
    )


def _undone(
    facts: Facts,
    sides: BranchPair,
    ours: Sequence[MainlineStep],
    theirs: Sequence[MainlineStep],
    rows: Sequence[SourceRow],
) -> tuple[UndoneRevert, ...]:
    numbers = {row.commit: row.pr for row in rows}

    def by(step: MainlineStep) -> list[UndoneRevert]:
        on_source, commit = step.sha in numbers, step.commit
        pr = numbers.get(step.sha, number_in_subject(commit.subject, commit.parents))
        tip = sides.source if on_source else sides.target
        found = find_undone_reverts(facts, sides.repo, step, tip, sides.fragments)
        return [UndoneRevert(step.sha, pr, on_source, *each) for each in found]

    syncs = [step for step in (*ours, *theirs) if step.brought]
    return tuple(undone for some in decide_each(by, syncs) for undone in some)


def _with_tidying(
    rows: Sequence[SourceRow], steps: Sequence[MainlineStep]
) -> tuple[SourceRow, ...]:
    lacking = {row.commit for row in rows if row.standing is AuditStatus.LACKING}
    idle = {
        row.commit
        for row in rows
        if row.standing is AuditStatus.REPLACED
        or (row.standing is AuditStatus.ARRIVED and row.evidence is Evidence.CONTAINED)
    }
    needed = find_cleanups(steps, lacking, idle)
    return tuple(
        replace(row, standing=AuditStatus.LACKING) if row.commit in needed else row for row in rows
    )


def _presence(facts: Facts, sides: BranchPair, step: MainlineStep) -> Presence:
    def of(head: Sha, base: Sha | None) -> Presence:
        return facts[
            PresenceOn(Change(sides.repo, head, base), sides.target, False, sides.fragments)
        ]

    presence = of(step.sha, _merged_into(step))
    if presence.state is PresenceState.PARTIAL and step.brought and not step.is_sync:
        # The part that is there may be only the target's own commits, which it was branched from.
        alone = of(step.commit.parents[1], sides.target)
        return alone if alone.state is PresenceState.ABSENT else presence
    return presence


def _origins(
    facts: Facts, sides: BranchPair, steps: Sequence[MainlineStep]
) -> list[PullOrigin | None]:
    unknown = any(step.sha not in sides.landed for step in steps)
    heads = sides.heads if unknown else {}
    origins = OriginFinder(facts, sides.repo, heads, (sides.source, sides.target))

    def origin(step: MainlineStep) -> PullOrigin | None:
        if step.sha not in sides.landed:
            return origins.of(step)
        return PullOrigin(number) if (number := sides.landed[step.sha]) else None

    return decide_each(origin, steps)


def _merged_into(step: MainlineStep) -> Sha | None:
    return step.commit.parents[0] if len(step.commit.parents) > 1 else None


def _reverts(
    steps: Sequence[MainlineStep], presence: Mapping[Sha, Presence], sides: BranchPair
) -> tuple[dict[Sha, Sha], set[Sha]]:
    """Each step's exact inverse, and the pairs of which the target holds neither."""
    inverses: dict[Sha, Sha] = {}
    cancelled: set[Sha] = set()
    standing: dict[frozenset[object], Sha] = {}
    for step in steps:
        code = [edit for edit in step.edits if not _matches(sides.fragments, edit.path)]
        if not code or step.is_sync:
            continue
        if undone := standing.pop(edit_signature(code, inverse=True), None):
            inverses[undone], inverses[step.sha] = step.sha, undone
            if presence[undone].state not in (PresenceState.PRESENT, PresenceState.PARTIAL):
                cancelled.update((undone, step.sha))
                continue
        standing[edit_signature(code)] = step.sha
    return inverses, cancelled


def _differences(
    facts: Facts,
    sides: BranchPair,
    ours: Sequence[MainlineStep],
    theirs: Sequence[MainlineStep],
    presence: Mapping[Sha, Presence],
    cancelled: set[Sha],
) -> tuple[FileDifference, ...]:
    cleared = set(cancelled)
    for step in ours:
        # A sync is present as far as it copies the target. Its own edits are another matter.
        if presence[step.sha].state is PresenceState.PRESENT and not step.is_sync:
            cleared.add(step.sha)
    undone = {sha for sha, answer in presence.items() if answer.state is PresenceState.REVERTED}
    edits = facts[FileEdits(sides.repo, sides.target, sides.source)]
    code = [edit for edit in edits if not _matches(sides.fragments, edit.path)]
    # Presence leaves fragments out, so it clears no step of a differing fragment.
    fragments = [edit for edit in edits if _matches(sides.fragments, edit.path)]
    traces = blame_files(code, ours, theirs, KnownSteps(cleared, undone))
    traces |= blame_files(fragments, ours, theirs, KnownSteps((), ()))
    return tuple(
        FileDifference(path, found.ahead, found.behind, _matches(sides.expected, path))
        for path, found in sorted(traces.items())
    )


def _row(
    step: MainlineStep,
    origin: PullOrigin | None,
    presence: Presence,
    traced: Sequence[FileDifference],
    inverses: Mapping[Sha, Sha],
    cancelled: set[Sha],
    sides: BranchPair,
) -> SourceRow:
    added = (edit.path for edit in step.edits if not edit.before)
    cancels = step.sha in cancelled
    return SourceRow(
        commit=step.sha,
        merged_into=_merged_into(step),
        author=step.commit.author,
        subject=step.commit.subject,
        title=step.commit.title or step.commit.subject,
        origin=origin,
        state=presence.state,
        evidence=presence.evidence,
        matches=presence.commits,
        standing=AuditStatus.REVERT_PAIR if cancels else _standing(step, presence, traced, sides),
        files=tuple(difference.path for difference in traced if not difference.expected),
        fragments=tuple(path for path in added if _matches(sides.fragments, path)),
        inverse=inverses.get(step.sha),
    )


def _standing(
    step: MainlineStep, presence: Presence, traced: Sequence[FileDifference], sides: BranchPair
) -> AuditStatus:
    if step.is_sync:
        return AuditStatus.SYNC
    if presence.state is PresenceState.PRESENT:
        return AuditStatus.ARRIVED
    if step.edits and all(_matches(sides.fragments, edit.path) for edit in step.edits):
        return AuditStatus.FRAGMENTS_ONLY
    code = [each for each in traced if not _matches(sides.fragments, each.path)]
    if any(not each.expected for each in code):
        return AuditStatus.LACKING
    return AuditStatus.EXPECTED if code else AuditStatus.REPLACED
