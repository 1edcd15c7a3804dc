"""Looks for evidence that a change once landed on a branch, the strongest kind first."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from math import inf

from rules.content import Evidence, FileChange
from rules.facts import Facts, decide_each, decide_filter
from rules.keys import Sha
from rules.presence.branch import BranchHistory
from rules.presence.edits import significant_lines
from rules.presence.graph import CommitSet
from rules.presence.matches import contains_patch, is_same_patch
from rules.presence.patches import FilePatch, Patch, Piece, PieceKind, read_diff
from rules.presence.piece_states import APPLIED, PieceState, applies_piece, piece_state, takes_back
from rules.presence.placement import find_misplaced
from rules.presence.questions import (
    MergeGives,
    NamesUnion,
    Replay,
    ReplayResult,
    UnreadableAnswer,
    read_or_raise,
)
from rules.presence.sought_change import SoughtChange

_MOST_REPLAYS = 4


@dataclass(frozen=True, slots=True)
class LandingEvidence:
    """How a change landed, and in which commits."""

    evidence: Evidence
    commits: tuple[Sha, ...]
    """Parents first. Empty when only the tip's content shows it."""


def _by_ancestry(sought: SoughtChange) -> LandingEvidence | None:
    graph, tip, change = sought.branch.graph, sought.branch.tip, sought.change
    if graph.is_ancestor(change.head, tip):
        return LandingEvidence(Evidence.ANCESTOR, (change.head,))
    merge = change.merge_commit
    if merge and graph.is_ancestor(merge, tip) and not graph.is_ancestor(merge, change.head):
        return LandingEvidence(Evidence.MERGED, (merge,))
    return None


def _by_picks(sought: SoughtChange) -> LandingEvidence | None:
    """Each of the change's commits is on the branch, or has a cherry-pick of its own there."""
    branch, graph = sought.branch, sought.branch.graph
    is_shared = partial(graph.holds, graph.ancestors(branch.tip))
    wanted = [sha for sha in sought.commit_files if not is_shared(sha)]
    # Most changes fail here, before any of their commits' lines are read.
    paths = [[file.path for file in sought.commit_files[sha]] for sha in wanted]
    if not all(decide_each(branch.touching_exactly, paths)):
        return None
    picks: list[Sha] = []
    for found in reversed(decide_each(partial(_picks_of, sought), wanted)):
        free = [sha for sha in found if sha not in picks and not graph.is_merge(sha)]
        if not free:
            return None
        picks.append(branch.latest(free))
    if merges := [s for s in sought.commit_range.commits if graph.is_merge(s) and not is_shared(s)]:
        patches = decide_each(sought.commit_patch, sought.commit_files)
        balance = sought.patch.balance - sum(patch.balance for patch in patches)
        if (extra := _picks_of_merges(sought, merges, balance, picks)) is None:
            return None
        picks += extra
    shared = filter(is_shared, sought.commit_files)
    commits = sorted([*shared, *picks], key=graph.positions.__getitem__)
    if not picks or _was_interrupted(sought, commits):
        return None
    return LandingEvidence(Evidence.PICKED, tuple(commits))


def _was_interrupted(sought: SoughtChange, commits: Sequence[Sha]) -> bool:
    """Whether one pick was taken back before the last arrived, so the change was never whole."""
    branch, first, last = sought.branch, commits[0], commits[-1]
    if not branch.follows(last, first):
        return False

    def lost_in(file: FilePatch) -> bool:
        between = [
            change
            for sha, change in branch.revisions(file, branch.graph.newer_than(first))
            if sha not in commits and branch.follows(last, sha) and branch.follows(sha, first)
        ]
        diffs = decide_each(partial(read_diff, branch.facts), between)
        return bool(between) and any(
            piece_state(branch.facts, piece, branch.version(file, last)) is PieceState.OLD
            for piece in sought.pieces[file]
            if piece.kind is not PieceKind.LINES
            or (not piece.trivial and any(takes_back(diff, piece) for diff in diffs))
        )

    return any(decide_each(lost_in, sought.patch.files))


def _picks_of(sought: SoughtChange, commit: Sha) -> list[Sha]:
    branch, files = sought.branch, sought.commit_files[commit]
    found = branch.touching_exactly([file.path for file in files])
    # The same versions before and after are the same patch, with no need to read it.
    last = branch.graph.newest(found)
    if last and found.bit_count() == 1 and branch.files(last) == files:
        return [last]
    return _commits_matching(sought, sought.commit_patch(commit))


def _picks_of_merges(
    sought: SoughtChange, merges: Sequence[Sha], balance: int, picks: Sequence[Sha]
) -> list[Sha] | None:
    """The commit that makes what the merges changed by themselves, if they changed anything."""
    branch, graph = sought.branch, sought.branch.graph
    if any(len(graph.parents(merge)) > 2 for merge in merges):
        return None

    def remerge(merge: Sha) -> ReplayResult:
        ours, theirs = graph.parents(merge)
        return branch.replay(graph.merge_base(ours, theirs), theirs, ours, merge)

    results = decide_each(remerge, merges)
    if not balance and not any(result.differing for result in results):
        return []
    paths = sorted({path for result in results for path in (*result.differing, *result.conflicts)})
    alike = branch.touching_exactly(paths) if balance and paths else 0
    free = [sha for sha in graph.listed(alike) if sha not in picks]
    files = [file for file in sought.patch.files if file.change.path in paths]

    def completes(commit: Sha) -> bool:
        if branch.patch(commit).balance != balance:
            return False
        landed = sorted([commit, *picks], key=graph.positions.__getitem__)
        if PieceState.OLD in sought.states_in(sought.versions_at(landed[-1])).values():
            return False
        made = [file for patch in decide_each(branch.patch, landed) for file in patch.files]

        def is_misplaced(file: FilePatch) -> bool:
            theirs = [other for other in made if other.change.path in branch.names_of(file)]
            return bool(find_misplaced(branch.facts, [file], theirs))

        return not any(decide_each(is_misplaced, files))

    return _passing(sought, completes, free)[-1:] or None


def _by_squash(sought: SoughtChange) -> LandingEvidence | None:
    found = _commits_matching(sought, sought.patch)
    return LandingEvidence(Evidence.SQUASHED, (sought.branch.latest(found),)) if found else None


def _commits_matching(sought: SoughtChange, patch: Patch) -> list[Sha]:
    branch = sought.branch
    if not (alike := branch.with_files_of(patch)):
        return []
    balanced = branch.with_balance(patch, patch.balance)
    if found := _passing(sought, partial(is_same_patch, branch, patch), balanced):
        return found
    if _passing(sought, lambda tip: read_or_raise(branch.facts, NamesUnion(tip)), [branch.tip]):
        return _passing(sought, partial(_is_union, branch, patch), branch.graph.listed(alike))
    return []


def _is_union(branch: BranchHistory, patch: Patch, commit: Sha) -> bool:
    """Whether `merge=union` made this commit of the patch, and so shared or kept some lines.

    A union also hides real conflicts, so no other replay is made under it.
    """
    parent = branch.graph.first_parent(commit)
    if parent is None:
        return False
    ours, theirs = (
        {line for file in each.files for line in significant_lines(file.diff.added)}
        for each in (patch, branch.patch(commit))
    )
    replay = Replay(patch.old, patch.new, parent, commit)
    return not ours.isdisjoint(theirs) and read_or_raise(branch.facts, MergeGives(replay))


def _passing(sought: SoughtChange, test: Callable[[Sha], bool], shas: Iterable[Sha]) -> list[Sha]:
    """The commits that pass the test. An unreadable one fails, and does not stop the search."""

    def passes(commit: Sha) -> bool:
        try:
            return test(commit)
        except UnreadableAnswer:
            sought.lacked_object = True
            return False

    return decide_filter(passes, list(shas))


def _by_merging(sought: SoughtChange) -> LandingEvidence | None:
    """Finds a change that came with others, or in part was there already, by trial merges."""
    branch, patch = sought.branch, sought.patch
    commits = _completing_commits(sought)

    def gives(onto: Sha | None, expected: Sha) -> bool:
        clean = ReplayResult((), ())
        return onto is not None and branch.replay(patch.old, patch.new, onto, expected) == clean

    # A merge changes no more files than the patch does, unless that moves a folder.
    most = len(sought.files) if all(it.new_blob for it in sought.files) else inf
    alone = (sha for sha in commits if len(branch.files(sha)) <= most)
    if found := _passing(sought, lambda sha: gives(branch.graph.first_parent(sha), sha), alone):
        return LandingEvidence(Evidence.SQUASHED, (branch.latest(found),))
    if found := _passing(sought, partial(contains_patch, branch, patch), commits):
        return LandingEvidence(Evidence.CONTAINED, (found[0],))
    if _may_be_contained(sought) and gives(branch.tip, branch.tip):
        return LandingEvidence(Evidence.CONTAINED, ())
    return None


def _perhaps_undone(sought: SoughtChange) -> CommitSet:
    """The commits worth reading when the tip plainly lacks it: to all its files, changed since."""
    branch, files = sought.branch, sought.patch.files
    last = max(branch.touching(file).bit_length() for file in files) - 1
    return branch.touching(*files) & ~(1 << max(last, 0))


def _may_be_contained(sought: SoughtChange) -> bool:
    """Whether a merge onto the tip is worth its cost. It is not if the tip has other text."""
    # A file that the branch never touched, and lacks, may be there under an older name.
    unseen = {f for f, at in sought.versions.items() if not at and not sought.branch.touching(f)}
    lacking = (piece for piece in sought.all_pieces if piece not in sought.candidates)
    if not sought.is_negligible(piece for piece in lacking if piece.file not in unseen):
        return False
    return sought.is_negligible(
        piece
        for piece, state in sought.states.items()
        if state not in APPLIED and (piece.file not in unseen or state is PieceState.OLD)
    )


def _completing_commits(sought: SoughtChange) -> list[Sha]:
    """The first commits that apply a piece, once every piece has been applied."""
    branch = sought.branch
    pieces = [piece for piece in sought.all_pieces if not piece.trivial] or sought.all_pieces

    def applying(among: CommitSet, piece: Piece) -> list[Sha]:
        changes = dict(branch.revisions(piece.file, among & sought.may_apply(piece)))
        return _passing(sought, lambda sha: _applies(branch.facts, changes[sha], piece), changes)

    # One file rules most changes out, so the other files' histories are seldom read.
    lacking = {piece.file: None for piece in pieces if piece not in sought.candidates}
    first = min(lacking or sought.patch.files, key=lambda file: branch.touching(file).bit_count())
    if not all(sought.may_apply(piece) for piece in pieces if piece.file is first):
        return []
    if not all(decide_each(sought.may_apply, pieces)):
        return []
    plausible = sought.is_negligible(sought.pieces_in(PieceState.OLD))
    among = branch.commits if plausible else _perhaps_undone(sought)
    if not all(found := decide_each(partial(applying, among), pieces)):
        return []
    position = branch.graph.positions.__getitem__
    complete = max(position(commits[0]) for commits in found)
    late = {sha for commits in found for sha in commits if position(sha) >= complete}
    return sorted(late, key=position)[:_MOST_REPLAYS]


def _applies(facts: Facts, made: FileChange, piece: Piece) -> bool:
    wanted, diff = piece.file.change, read_diff(facts, made)
    if piece.kind is PieceKind.LINES:
        return applies_piece(diff, piece)
    if piece.kind is PieceKind.MODE:
        return made.new_mode == wanted.new_mode
    if piece.kind is PieceKind.PATH:
        return made.path == wanted.path
    return made.new_blob == wanted.new_blob


EVIDENCE_FINDERS = (_by_ancestry, _by_picks, _by_squash, _by_merging)
