"""Compares two tips of one repository."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from functools import partial

from rules.audit.blame import FileDifference, KnownSteps, blame_files, find_cleanups
from rules.audit.mainline import Mainline, MainlineStep, UndoneRevert, read_mainline
from rules.audit.origins import EditSignature, OriginFinder, PullOrigin, edit_signature
from rules.audit.questions import FileEdit, FileEdits
from rules.content import Change, Evidence, Presence, PresenceOn, PresenceState, Unreadable
from rules.facts import Facts, decide_each
from rules.keys import RepoId, Sha
from rules.presence.history_index import is_ignored
from rules.twins.questions import RevertsUndone


@dataclass(frozen=True, slots=True)
class BranchPair:
    """Two tips to compare, to find what `source` has that `target` lacks."""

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

    def is_fragment(self, path: str) -> bool:
        return bool(self.fragments) and is_ignored(self.fragments, path)

    def on_target(self, head: Sha, base: Sha | None) -> PresenceOn:
        change = Change(self.repo, head, base)
        return PresenceOn(change, self.target, ignored=self.fragments, with_missing=False)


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
    committed_at: datetime
    origin: PullOrigin | None
    state: PresenceState
    evidence: Evidence | None
    matches: tuple[Sha, ...]
    """The target's commits that landed it, or undid it."""
    status: AuditStatus
    files: tuple[str, ...]
    """The differing files that are traced to it, but for expected ones."""
    adds_fragment: bool = False
    inverse: Sha | None = None
    """The source's commit that it reverts, or that reverts it."""

    @property
    def pr(self) -> int | None:
        return self.origin.number if self.origin else None


@dataclass(frozen=True, slots=True)
class TargetRow:
    """A first-parent commit of the target to which a differing file is traced."""

    commit: Sha
    subject: str
    pr: int | None


@dataclass(frozen=True, slots=True)
class BranchComparison:
    """How two tips differ, commit by commit and file by file."""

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


def read_mainlines(facts: Facts, pair: BranchPair) -> list[Mainline]:
    """The source's own steps, and the target's."""
    tips = [(pair.source, pair.target), (pair.target, pair.source)]
    return decide_each(lambda it: read_mainline(facts, pair.repo, *it, pair.is_fragment), tips)


def find_undone(
    facts: Facts, pair: BranchPair, ours: Mainline, theirs: Mainline
) -> list[UndoneRevert]:
    """The reverts that the syncs of either line undid."""
    syncs = [(on, it) for on, line in ((True, ours), (False, theirs)) for it in line if it.brought]
    found = decide_each(lambda sync: _undone_by(facts, pair, *sync), syncs)
    return [it for some in found for it in some]


def compare_branches(facts: Facts, pair: BranchPair) -> BranchComparison:
    """Compare two tips. They must share a history, and the repository must hold all of it."""
    return compare_mainlines(facts, pair, *read_mainlines(facts, pair))


def compare_mainlines(
    facts: Facts, pair: BranchPair, ours: Mainline, theirs: Mainline
) -> BranchComparison:
    repo, source, target = pair.repo, pair.source, pair.target
    between_tips = facts[FileEdits(repo, target, source)]
    presence = dict(decide_each(lambda step: (step.sha, _presence(facts, pair, step)), ours))
    found = find_undone(facts, pair, ours, theirs)
    origins = find_origins(facts, pair, ours)
    # All is known by now, so what follows runs only once.
    inverses, cancelled = _revert_pairs(ours, presence, pair)
    known = _known_steps(ours, presence, cancelled)
    differences = _differences(between_tips, pair, ours, theirs, known)
    traced: defaultdict[Sha, list[FileDifference]] = defaultdict(list)
    for difference in differences:
        for sha in (*difference.ahead, *difference.behind):
            traced[sha].append(difference)

    def row(step: MainlineStep, origin: PullOrigin | None) -> SourceRow:
        found, files = presence[step.sha], traced[step.sha]
        cancels = step.sha in cancelled
        return SourceRow(
            commit=step.sha,
            merged_into=step.merged_into,
            author=step.commit.author,
            subject=step.commit.subject,
            title=step.commit.title,
            committed_at=step.commit.committed_at,
            origin=origin,
            state=found.state,
            evidence=found.evidence,
            matches=found.commits,
            status=AuditStatus.REVERT_PAIR if cancels else _status(step, found, files, pair),
            files=tuple(file.path for file in files if not file.expected),
            adds_fragment=any(not e.before and pair.is_fragment(e.path) for e in step.edits),
            inverse=inverses.get(step.sha),
        )

    rows = _with_cleanups(list(map(row, ours, origins)), ours)
    behind = (step.commit for step in theirs if any(not it.expected for it in traced[step.sha]))
    target_rows = tuple(TargetRow(commit.sha, commit.title, commit.pr) for commit in behind)
    pulls = {row.commit: row.pr for row in rows}
    undone = tuple(replace(it, pr=pulls.get(it.sync, it.pr)) for it in found)
    return BranchComparison(source, target, not theirs, rows, target_rows, differences, undone)


def _undone_by(
    facts: Facts, pair: BranchPair, on_source: bool, sync: MainlineStep
) -> list[UndoneRevert]:
    """The reverted commits that the sync brought back, and that its branch still has."""
    before = sync.commit.parents[0]
    undone = partial(UndoneRevert, sync.sha, sync.commit.pr, on_source)
    found = facts[RevertsUndone(pair.repo, before, sync.sha, sync.brought, pair.fragments)]
    if isinstance(found, Unreadable):
        return [undone(found.object_id, ())]
    tip = pair.source if on_source else pair.target
    now = facts.all(PresenceOn(each.change, tip, False, pair.fragments) for each in found)
    return [
        undone(each.change.head, each.by)
        for each, presence in zip(found, now, strict=True)
        if presence.state is not PresenceState.REVERTED
    ]


def _with_cleanups(rows: Sequence[SourceRow], steps: Mainline) -> tuple[SourceRow, ...]:
    lacking = {row.commit for row in rows if row.status is AuditStatus.LACKING}
    idle = {
        row.commit
        for row in rows
        if row.status is AuditStatus.REPLACED
        or (row.status is AuditStatus.ARRIVED and row.evidence is Evidence.CONTAINED)
    }
    needed = find_cleanups(steps, lacking, idle)
    return tuple(replace(r, status=AuditStatus.LACKING) if r.commit in needed else r for r in rows)


def _presence(facts: Facts, pair: BranchPair, step: MainlineStep) -> Presence:
    def of(head: Sha, base: Sha | None) -> Presence:
        return facts[pair.on_target(head, base)]

    presence = of(step.sha, step.merged_into)
    if presence.state is PresenceState.PARTIAL and step.brought and not step.is_sync:
        # The part that is there may be only the target's own commits, which it was branched from.
        alone = of(step.commit.parents[1], pair.target)
        return alone if alone.state is PresenceState.ABSENT else presence
    return presence


def find_origins(facts: Facts, pair: BranchPair, steps: Mainline) -> list[PullOrigin | None]:
    heads = pair.heads if any(step.sha not in pair.landed for step in steps) else {}
    finder = OriginFinder(facts, pair.repo, heads, (pair.source, pair.target))

    def origin(step: MainlineStep) -> PullOrigin | None:
        if step.sha not in pair.landed:
            return finder.of(step)
        return PullOrigin(number) if (number := pair.landed[step.sha]) else None

    return decide_each(origin, steps)


def _revert_pairs(
    steps: Mainline, presence: Mapping[Sha, Presence], pair: BranchPair
) -> tuple[dict[Sha, Sha], set[Sha]]:
    """Each step's exact inverse, and the pairs of which the target holds neither."""
    inverses: dict[Sha, Sha] = {}
    cancelled: set[Sha] = set()
    in_effect: dict[EditSignature, Sha] = {}
    for step in steps:
        code = [edit for edit in step.edits if not pair.is_fragment(edit.path)]
        if not code or step.is_sync:
            continue
        signature = edit_signature(code)
        if undone := in_effect.pop(frozenset((it, new, old) for it, old, new in signature), None):
            inverses[undone], inverses[step.sha] = step.sha, undone
            if presence[undone].state not in (PresenceState.PRESENT, PresenceState.PARTIAL):
                cancelled.update((undone, step.sha))
                continue
        in_effect[signature] = step.sha
    return inverses, cancelled


def _known_steps(ours: Mainline, presence: dict[Sha, Presence], cancelled: set[Sha]) -> KnownSteps:
    # A sync is present as far as it copies the target. Its own edits are another matter.
    own = (step.sha for step in ours if not step.is_sync)
    arrived = {sha for sha in own if presence[sha].state is PresenceState.PRESENT}
    undone = {sha for sha, answer in presence.items() if answer.state is PresenceState.REVERTED}
    return KnownSteps(cancelled | arrived, undone)


def _differences(
    edits: Sequence[FileEdit], pair: BranchPair, ours: Mainline, theirs: Mainline, known: KnownSteps
) -> tuple[FileDifference, ...]:
    code = [edit for edit in edits if not pair.is_fragment(edit.path)]
    # Presence leaves fragments out, so it clears no step of a differing fragment.
    fragments = [edit for edit in edits if pair.is_fragment(edit.path)]
    found = blame_files(code, ours, theirs, known)
    found += blame_files(fragments, ours, theirs, KnownSteps((), ()))
    found.sort(key=lambda file: file.path)
    return tuple(replace(file, expected=is_ignored(pair.expected, file.path)) for file in found)


def _status(
    step: MainlineStep, presence: Presence, traced: Sequence[FileDifference], pair: BranchPair
) -> AuditStatus:
    if step.is_sync:
        return AuditStatus.SYNC
    if presence.state is PresenceState.PRESENT:
        return AuditStatus.ARRIVED
    if step.edits and all(pair.is_fragment(edit.path) for edit in step.edits):
        return AuditStatus.FRAGMENTS_ONLY
    code = [each for each in traced if not pair.is_fragment(each.path)]
    if any(not each.expected for each in code):
        return AuditStatus.LACKING
    return AuditStatus.EXPECTED if code else AuditStatus.REPLACED
