"""Looks for evidence that a change once landed on a branch, the strongest kind first."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from rules.content import Evidence
from rules.facts import decide_each
from rules.keys import Sha
from rules.presence.branch import FileRevision
from rules.presence.matches import (
    commits_with_same_files,
    contains_patch,
    is_same_patch,
    replay,
    replays_cleanly,
)
from rules.presence.patches import FilePatch, Patch, Piece, PieceKind, read_diff
from rules.presence.piece_states import (
    APPLIED,
    NEARLY_ALL,
    PieceState,
    applies_piece,
    piece_state,
    pieces_in,
    takes_back,
    total_weight,
)
from rules.presence.placement import find_misplaced
from rules.presence.questions import Replay, UnreadableAnswer
from rules.presence.sought_change import SoughtChange

_MOST_REPLAYS = 4


@dataclass(frozen=True, slots=True)
class LandingEvidence:
    evidence: Evidence
    commits: tuple[Sha, ...]
    """Parents first. Empty when only the tip's content shows it."""


def find_by_ancestry(subject: SoughtChange) -> LandingEvidence | None:
    graph, tip, change = subject.branch.graph, subject.branch.tip, subject.change
    if graph.is_ancestor(change.head, tip):
        return LandingEvidence(Evidence.ANCESTOR, (change.head,))
    merge = change.merge_commit
    if merge and graph.is_ancestor(merge, tip) and not graph.is_ancestor(merge, change.head):
        return LandingEvidence(Evidence.MERGED, (merge,))
    return None


def find_by_picks(subject: SoughtChange) -> LandingEvidence | None:
    """Each of its commits is on the branch, or has a commit there of its own that matches."""
    branch, graph = subject.branch, subject.branch.graph
    reached = graph.ancestors(branch.tip)
    shared = [sha for sha in subject.commit_files if graph.holds(reached, sha)]
    wanted = [sha for sha in subject.commit_files if not graph.holds(reached, sha)]
    # Most changes fail here, before any of their commits' lines are read.
    paths = [[file.path for file in subject.commit_files[sha]] for sha in wanted]
    if not all(decide_each(branch.alike, paths)):
        return None
    picks: list[Sha] = []
    for found in reversed(decide_each(partial(_picks_of, subject), wanted)):
        free = [sha for sha in found if sha not in picks and not graph.is_merge(sha)]
        if not free:
            return None
        picks.append(free[-1])
    merges = [
        s for s in subject.extent.commits if graph.is_merge(s) and not graph.holds(reached, s)
    ]
    if merges:
        made = sum(
            patch.balance for patch in decide_each(subject.commit_patch, subject.commit_files)
        )
        extra = _picks_of_merges(subject, merges, subject.patch.balance - made, picks)
        if extra is None:
            return None
        picks += extra
    commits = sorted([*shared, *picks], key=graph.positions.__getitem__)
    if not picks or _interrupted(subject, commits):
        return None
    return LandingEvidence(Evidence.PICKED, tuple(commits))


def _interrupted(subject: SoughtChange, commits: Sequence[Sha]) -> bool:
    """Part of it was taken back before the rest arrived, so it was never there whole."""
    branch, first, last = subject.branch, commits[0], commits[-1]
    if first == last or not branch.follows(last, first):
        return False

    def lost_in(file: FilePatch) -> bool:
        between = [
            step
            for step in branch.steps(file)
            if step.commit not in commits
            and branch.follows(last, step.commit)
            and branch.follows(step.commit, first)
        ]
        if not between:
            return False
        diffs = decide_each(lambda step: read_diff(branch.facts, step.change), between)
        return any(
            piece_state(branch.facts, piece, branch.version(file, last)) is PieceState.OLD
            for piece in subject.pieces[file]
            if piece.aspect is not PieceKind.LINES
            or (not piece.trivial and any(takes_back(diff, piece) for diff in diffs))
        )

    return any(decide_each(lost_in, subject.patch.files))


def _picks_of(subject: SoughtChange, commit: Sha) -> list[Sha]:
    branch, files = subject.branch, subject.commit_files[commit]
    found = branch.alike([file.path for file in files])
    # The same versions before and after are the same patch, with no need to read it.
    if branch.files(found[-1]) == files and len(found) == 1:
        return found
    return _matching(subject, subject.commit_patch(commit))


def _picks_of_merges(
    subject: SoughtChange, merges: Sequence[Sha], balance: int, picks: Sequence[Sha]
) -> list[Sha] | None:
    """The commit that makes what the merges changed by themselves, if they changed anything."""
    branch, graph = subject.branch, subject.branch.graph
    parents = [graph.parents(merge) for merge in merges]
    if any(len(pair) > 2 for pair in parents):
        return None
    results = decide_each(
        partial(replay, branch),
        (
            Replay(graph.merge_base(ours, theirs), theirs, ours, merge)
            for merge, (ours, theirs) in zip(merges, parents, strict=True)
        ),
    )
    if not balance and not any(result.differing for result in results):
        return []
    paths = sorted({path for result in results for path in (*result.differing, *result.conflicts)})
    free = [sha for sha in branch.alike(paths) if sha not in picks] if balance and paths else []

    def completes(commit: Sha) -> bool:
        if branch.patch(commit).balance != balance:
            return False
        landed = sorted([commit, *picks], key=graph.positions.__getitem__)
        if pieces_in(subject.standings_in(subject.versions_at(landed[-1])), PieceState.OLD):
            return False
        made = [file for patch in decide_each(branch.patch, landed) for file in patch.files]

        def is_misplaced(file: FilePatch) -> bool:
            theirs = [other for other in made if other.change.path in branch.names_of(file)]
            return bool(find_misplaced(branch.facts, [file], theirs))

        return not any(
            decide_each(is_misplaced, (f for f in subject.patch.files if f.change.path in paths))
        )

    return _passing(subject, completes, free)[-1:] or None


def find_by_squash(subject: SoughtChange) -> LandingEvidence | None:
    found = _matching(subject, subject.patch)
    return LandingEvidence(Evidence.SQUASHED, (found[-1],)) if found else None


def _matching(subject: SoughtChange, patch: Patch) -> list[Sha]:
    branch = subject.branch
    return _passing(
        subject, partial(is_same_patch, branch, patch), commits_with_same_files(branch, patch)
    )


def _passing(
    subject: SoughtChange, test: Callable[[Sha], bool], commits: Iterable[Sha]
) -> list[Sha]:
    """A commit that cannot be read is no evidence, and does not stop the search."""

    def tried(commit: Sha) -> Sha | None:
        try:
            return commit if test(commit) else None
        except UnreadableAnswer:
            subject.lacked_object = True
            return None

    return list(filter(None, decide_each(tried, commits)))


def find_by_merging(subject: SoughtChange) -> LandingEvidence | None:
    """No commit has its very patch: part was there already, or it came with other changes."""
    branch, patch = subject.branch, subject.patch
    standings = subject.standings
    plausible = total_weight(pieces_in(standings, PieceState.OLD)) <= total_weight(standings) * (
        1 - NEARLY_ALL
    )
    commits = _completing(subject, None if plausible else _perhaps_undone(subject))

    def lands(onto: Sha | None, expected: Sha) -> bool:
        return onto is not None and replays_cleanly(
            branch, Replay(patch.old, patch.new, onto, expected)
        )

    if found := _passing(subject, lambda sha: lands(branch.graph.first_parent(sha), sha), commits):
        return LandingEvidence(Evidence.SQUASHED, (found[-1],))
    if found := _passing(subject, partial(contains_patch, branch, patch), commits):
        return LandingEvidence(Evidence.CONTAINED, (found[0],))
    if _may_be_contained(subject) and lands(branch.tip, branch.tip):
        return LandingEvidence(Evidence.CONTAINED, ())
    return None


def _perhaps_undone(subject: SoughtChange) -> list[Sha]:
    """The tip plainly lacks it, so only these are read: commits to all its files, changed since."""
    branch, files = subject.branch, subject.patch.files
    found = branch.touching_all(map(branch.names_of, files))
    return [sha for sha in found if any(branch.steps(file)[-1].commit != sha for file in files)]


def _may_be_contained(subject: SoughtChange) -> bool:
    """Merging across a long history is dear, and futile when the tip has other text in places."""
    # A file that the branch never touched, and lacks, may be there under an older name.
    unseen = {f for f, at in subject.versions.items() if not at and not subject.branch.steps(f)}
    unlike = [
        piece
        for piece, standing in subject.standings.items()
        if standing not in APPLIED and (piece.file not in unseen or standing is PieceState.OLD)
    ]
    return total_weight(unlike) <= total_weight(subject.standings) * (1 - NEARLY_ALL)


def _completing(subject: SoughtChange, among: Sequence[Sha] | None) -> list[Sha]:
    """The first commits that bring a piece, once every piece has been brought."""
    branch = subject.branch
    allowed = None if among is None else set(among)
    trivial_only = all(piece.trivial for piece in subject.standings)

    def bringing(file: FilePatch) -> list[list[Sha]]:
        steps = {s.commit: s for s in branch.steps(file) if allowed is None or s.commit in allowed}
        readable = _passing(
            subject, lambda s: bool(read_diff(branch.facts, steps[s].change)), steps
        )
        return [
            [sha for sha in readable if _brings(subject, steps[sha], piece)]
            for piece in subject.pieces[file]
            if trivial_only or not piece.trivial
        ]

    # One file rules most changes out, so the other files' histories are seldom read.
    lacking = {
        piece.file for piece in pieces_in(subject.standings, PieceState.OLD) if not piece.trivial
    }
    weakest = min(subject.patch.files, key=lambda f: (f not in lacking, len(branch.steps(f))))
    if not all(bringing(weakest)):
        return []
    found = [commits for file in decide_each(bringing, subject.patch.files) for commits in file]
    if not all(found):
        return []
    position = branch.graph.positions.__getitem__
    complete = max(position(commits[0]) for commits in found)
    late = {sha for commits in found for sha in commits if position(sha) >= complete}
    return sorted(late, key=position)[:_MOST_REPLAYS]


def _brings(subject: SoughtChange, step: FileRevision, piece: Piece) -> bool:
    wanted, made = piece.file.change, step.change
    if piece.aspect is PieceKind.LINES:
        return applies_piece(read_diff(subject.branch.facts, made), piece)
    if piece.aspect is PieceKind.MODE:
        return made.new_mode == wanted.new_mode
    if piece.aspect is PieceKind.PATH:
        return made.path == wanted.path
    return made.new_blob == wanted.new_blob
