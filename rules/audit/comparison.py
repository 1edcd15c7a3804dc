"""Compares two tips of one repository."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import lru_cache

from rules.audit.origins import Origin, Origins, signature
from rules.audit.questions import Edits
from rules.audit.steps import Step, steps_of
from rules.audit.tracing import Known, tidying, trace
from rules.audit.undone import UndoneRevert, undone_by
from rules.content import Change, Evidence, Presence, PresenceOn, State
from rules.facts import Facts, decide_each
from rules.globs import matches_any
from rules.keys import RepoId, Sha
from rules.presence.numbers import number_in_subject

_matches = lru_cache(maxsize=8192)(matches_any)  # The same few paths come up in every commit.


@dataclass(frozen=True, slots=True)
class Sides:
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


class Standing(StrEnum):
    """Whether the target needs a change. Only `LACKING` does; the rest net to nothing."""

    LACKING = "lacking"
    ARRIVED = "arrived"
    SYNC = "sync"
    REVERT_PAIR = "revert_pair"
    FRAGMENTS_ONLY = "fragments_only"
    EXPECTED = "expected"
    REPLACED = "replaced"


@dataclass(frozen=True, slots=True)
class Row:
    """One first-parent commit of the source."""

    commit: Sha
    merged_into: Sha | None
    """The first parent of a merge."""
    author: str
    subject: str
    title: str
    origin: Origin | None
    state: State
    evidence: Evidence | None
    matches: tuple[Sha, ...]
    """The target's commits that landed it, or undid it."""
    standing: Standing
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
class Difference:
    path: str
    ahead: tuple[Sha, ...]
    behind: tuple[Sha, ...]
    """The source's commits that make it differ, and the target's. Oldest first."""
    expected: bool = False

    @property
    def is_untraced(self) -> bool:
        return not (self.ahead or self.behind or self.expected)


@dataclass(frozen=True, slots=True)
class Comparison:
    source: Sha
    target: Sha
    ancestor: bool
    """The source has all of the target's commits."""
    rows: tuple[Row, ...]
    target_rows: tuple[TargetRow, ...]
    differences: tuple[Difference, ...]
    undone: tuple[UndoneRevert, ...] = ()

    @property
    def untraced(self) -> list[str]:
        return [each.path for each in self.differences if each.is_untraced]

    @property
    def lacks_something(self) -> bool:
        ahead = any(each.ahead and not each.expected for each in self.differences)
        return ahead or bool(self.untraced)


def compare(facts: Facts, sides: Sides) -> Comparison:
    """The tips must share a history, and the repository must hold all of it."""
    repo = sides.repo
    ours, theirs = decide_each(
        lambda tips: steps_of(facts, repo, *tips, lambda path: _matches(sides.fragments, path)),
        [(sides.source, sides.target), (sides.target, sides.source)],
    )
    presences = decide_each(lambda step: _presence(facts, sides, step), ours)
    presence = {step.sha: answer for step, answer in zip(ours, presences, strict=True)}
    found = _origins(facts, sides, ours)
    inverses, cancelled = _reverts(ours, presence, sides)
    differences = _differences(facts, sides, ours, theirs, presence, cancelled)
    traced: defaultdict[Sha, list[Difference]] = defaultdict(list)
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
    return Comparison(
        sides.source,
        sides.target,
        not theirs,
        _with_tidying(rows, ours),
        tuple(target_rows),
        differences,
        _undone(facts, sides, ours, theirs, rows),
    )


def _undone(
    facts: Facts, sides: Sides, ours: Sequence[Step], theirs: Sequence[Step], rows: Sequence[Row]
) -> tuple[UndoneRevert, ...]:
    numbers = {row.commit: row.pr for row in rows}

    def by(step: Step) -> list[UndoneRevert]:
        on_source, commit = step.sha in numbers, step.commit
        pr = numbers.get(step.sha, number_in_subject(commit.subject, commit.parents))
        tip = sides.source if on_source else sides.target
        found = undone_by(facts, sides.repo, step, tip, sides.fragments)
        return [UndoneRevert(step.sha, pr, on_source, *each) for each in found]

    syncs = [step for step in (*ours, *theirs) if step.brought]
    return tuple(undone for some in decide_each(by, syncs) for undone in some)


def _with_tidying(rows: Sequence[Row], steps: Sequence[Step]) -> tuple[Row, ...]:
    lacking = {row.commit for row in rows if row.standing is Standing.LACKING}
    idle = {
        row.commit
        for row in rows
        if row.standing is Standing.REPLACED
        or (row.standing is Standing.ARRIVED and row.evidence is Evidence.CONTAINED)
    }
    needed = tidying(steps, lacking, idle)
    return tuple(
        replace(row, standing=Standing.LACKING) if row.commit in needed else row for row in rows
    )


def _presence(facts: Facts, sides: Sides, step: Step) -> Presence:
    def of(head: Sha, base: Sha | None) -> Presence:
        return facts[
            PresenceOn(Change(sides.repo, head, base), sides.target, False, sides.fragments)
        ]

    presence = of(step.sha, _merged_into(step))
    if presence.state is State.PARTIAL and step.brought and not step.is_sync:
        # The part that is there may be only the target's own commits, which it was branched from.
        alone = of(step.commit.parents[1], sides.target)
        return alone if alone.state is State.ABSENT else presence
    return presence


def _origins(facts: Facts, sides: Sides, steps: Sequence[Step]) -> list[Origin | None]:
    unknown = any(step.sha not in sides.landed for step in steps)
    heads = sides.heads if unknown else {}
    origins = Origins(facts, sides.repo, heads, (sides.source, sides.target))

    def origin(step: Step) -> Origin | None:
        if step.sha not in sides.landed:
            return origins.of(step)
        return Origin(number) if (number := sides.landed[step.sha]) else None

    return decide_each(origin, steps)


def _merged_into(step: Step) -> Sha | None:
    return step.commit.parents[0] if len(step.commit.parents) > 1 else None


def _reverts(
    steps: Sequence[Step], presence: Mapping[Sha, Presence], sides: Sides
) -> tuple[dict[Sha, Sha], set[Sha]]:
    """Each step's exact inverse, and the pairs of which the target holds neither."""
    inverses: dict[Sha, Sha] = {}
    cancelled: set[Sha] = set()
    standing: dict[frozenset[object], Sha] = {}
    for step in steps:
        code = [edit for edit in step.edits if not _matches(sides.fragments, edit.path)]
        if not code or step.is_sync:
            continue
        if undone := standing.pop(signature(code, inverse=True), None):
            inverses[undone], inverses[step.sha] = step.sha, undone
            if presence[undone].state not in (State.PRESENT, State.PARTIAL):
                cancelled.update((undone, step.sha))
                continue
        standing[signature(code)] = step.sha
    return inverses, cancelled


def _differences(
    facts: Facts,
    sides: Sides,
    ours: Sequence[Step],
    theirs: Sequence[Step],
    presence: Mapping[Sha, Presence],
    cancelled: set[Sha],
) -> tuple[Difference, ...]:
    cleared = set(cancelled)
    for step in ours:
        # A sync is present as far as it copies the target. Its own edits are another matter.
        if presence[step.sha].state is State.PRESENT and not step.is_sync:
            cleared.add(step.sha)
    undone = {sha for sha, answer in presence.items() if answer.state is State.REVERTED}
    edits = facts[Edits(sides.repo, sides.target, sides.source)]
    code = [edit for edit in edits if not _matches(sides.fragments, edit.path)]
    # Presence leaves fragments out, so it clears no step of a differing fragment.
    fragments = [edit for edit in edits if _matches(sides.fragments, edit.path)]
    traces = trace(code, ours, theirs, Known(cleared, undone))
    traces |= trace(fragments, ours, theirs, Known((), ()))
    return tuple(
        Difference(path, found.ahead, found.behind, _matches(sides.expected, path))
        for path, found in sorted(traces.items())
    )


def _row(
    step: Step,
    origin: Origin | None,
    presence: Presence,
    traced: Sequence[Difference],
    inverses: Mapping[Sha, Sha],
    cancelled: set[Sha],
    sides: Sides,
) -> Row:
    added = (edit.path for edit in step.edits if not edit.before)
    cancels = step.sha in cancelled
    return Row(
        commit=step.sha,
        merged_into=_merged_into(step),
        author=step.commit.author,
        subject=step.commit.subject,
        title=step.commit.title or step.commit.subject,
        origin=origin,
        state=presence.state,
        evidence=presence.evidence,
        matches=presence.commits,
        standing=Standing.REVERT_PAIR if cancels else _standing(step, presence, traced, sides),
        files=tuple(difference.path for difference in traced if not difference.expected),
        fragments=tuple(path for path in added if _matches(sides.fragments, path)),
        inverse=inverses.get(step.sha),
    )


def _standing(
    step: Step, presence: Presence, traced: Sequence[Difference], sides: Sides
) -> Standing:
    if step.is_sync:
        return Standing.SYNC
    if presence.state is State.PRESENT:
        return Standing.ARRIVED
    if step.edits and all(_matches(sides.fragments, edit.path) for edit in step.edits):
        return Standing.FRAGMENTS_ONLY
    code = [each for each in traced if not _matches(sides.fragments, each.path)]
    if any(not each.expected for each in code):
        return Standing.LACKING
    return Standing.EXPECTED if code else Standing.REPLACED
