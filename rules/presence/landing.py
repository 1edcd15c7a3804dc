"""Looks for evidence that a change once landed on a branch, the strongest kind first."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from rules.content import Evidence
from rules.facts import decide_each
from rules.keys import Sha
from rules.presence.branch import Step
from rules.presence.matching import alike, gives, includes, matches, replay
from rules.presence.patches import Aspect, FilePatch, Patch, Piece, diff_of
from rules.presence.placing import misplaced
from rules.presence.questions import Replay, Spoiled
from rules.presence.standing import (
    MADE,
    NEARLY_ALL,
    Standing,
    brings,
    standing_of,
    takes_back,
    those,
    weight,
)
from rules.presence.subject import Subject

_MOST_REPLAYS = 4


@dataclass(frozen=True, slots=True)
class Landing:
    evidence: Evidence
    commits: tuple[Sha, ...]
    """Parents first. Empty when only the tip's content shows it."""


def by_ancestry(subject: Subject) -> Landing | None:
    graph, tip, change = subject.branch.graph, subject.branch.tip, subject.change
    if graph.is_ancestor(change.head, tip):
        return Landing(Evidence.ANCESTOR, (change.head,))
    merge = change.merge_commit
    if merge and graph.is_ancestor(merge, tip) and not graph.is_ancestor(merge, change.head):
        return Landing(Evidence.MERGED, (merge,))
    return None


def by_picks(subject: Subject) -> Landing | None:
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
    return Landing(Evidence.PICKED, tuple(commits))


def _interrupted(subject: Subject, commits: Sequence[Sha]) -> bool:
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
        diffs = decide_each(lambda step: diff_of(branch.facts, step.change), between)
        return any(
            standing_of(branch.facts, piece, branch.version(file, last)) is Standing.OLD
            for piece in subject.pieces[file]
            if piece.aspect is not Aspect.LINES
            or (not piece.trivial and any(takes_back(diff, piece) for diff in diffs))
        )

    return any(decide_each(lost_in, subject.patch.files))


def _picks_of(subject: Subject, commit: Sha) -> list[Sha]:
    branch, files = subject.branch, subject.commit_files[commit]
    found = branch.alike([file.path for file in files])
    # The same versions before and after are the same patch, with no need to read it.
    if branch.files(found[-1]) == files and len(found) == 1:
        return found
    return _matching(subject, subject.commit_patch(commit))


def _picks_of_merges(
    subject: Subject, merges: Sequence[Sha], balance: int, picks: Sequence[Sha]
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
        if those(subject.standings_in(subject.versions_at(landed[-1])), Standing.OLD):
            return False
        made = [file for patch in decide_each(branch.patch, landed) for file in patch.files]

        def is_misplaced(file: FilePatch) -> bool:
            theirs = [other for other in made if other.change.path in branch.names_of(file)]
            return bool(misplaced(branch.facts, [file], theirs))

        return not any(
            decide_each(is_misplaced, (f for f in subject.patch.files if f.change.path in paths))
        )

    return _passing(subject, completes, free)[-1:] or None


def by_squash(subject: Subject) -> Landing | None:
    found = _matching(subject, subject.patch)
    return Landing(Evidence.SQUASHED, (found[-1],)) if found else None


def _matching(subject: Subject, patch: Patch) -> list[Sha]:
    branch = subject.branch
    return _passing(subject, partial(matches, branch, patch), alike(branch, patch))


def _passing(subject: Subject, test: Callable[[Sha], bool], commits: Iterable[Sha]) -> list[Sha]:
    """A commit that cannot be read is no evidence, and does not stop the search."""

    def tried(commit: Sha) -> Sha | None:
        try:
            return commit if test(commit) else None
        except Spoiled:
            subject.lacked_object = True
            return None

    return list(filter(None, decide_each(tried, commits)))


def by_merging(subject: Subject) -> Landing | None:
    """No commit has its very patch: part was there already, or it came with other changes."""
    branch, patch = subject.branch, subject.patch
    standings = subject.standings
    plausible = weight(those(standings, Standing.OLD)) <= weight(standings) * (1 - NEARLY_ALL)
    commits = _completing(subject, None if plausible else _perhaps_undone(subject))

    def lands(onto: Sha | None, expected: Sha) -> bool:
        return onto is not None and gives(branch, Replay(patch.old, patch.new, onto, expected))

    if found := _passing(subject, lambda sha: lands(branch.graph.first_parent(sha), sha), commits):
        return Landing(Evidence.SQUASHED, (found[-1],))
    if found := _passing(subject, partial(includes, branch, patch), commits):
        return Landing(Evidence.CONTAINED, (found[0],))
    if _may_be_contained(subject) and lands(branch.tip, branch.tip):
        return Landing(Evidence.CONTAINED, ())
    return None


def _perhaps_undone(subject: Subject) -> list[Sha]:
    """The tip plainly lacks it, so only these are read: commits to all its files, changed since."""
    branch, files = subject.branch, subject.patch.files
    found = branch.touching_all(map(branch.names_of, files))
    return [sha for sha in found if any(branch.steps(file)[-1].commit != sha for file in files)]


def _may_be_contained(subject: Subject) -> bool:
    """Merging across a long history is dear, and futile when the tip has other text in places."""
    # A file that the branch never touched, and lacks, may be there under an older name.
    unseen = {f for f, at in subject.versions.items() if not at and not subject.branch.steps(f)}
    unlike = [
        piece
        for piece, standing in subject.standings.items()
        if standing not in MADE and (piece.file not in unseen or standing is Standing.OLD)
    ]
    return weight(unlike) <= weight(subject.standings) * (1 - NEARLY_ALL)


def _completing(subject: Subject, among: Sequence[Sha] | None) -> list[Sha]:
    """The first commits that bring a piece, once every piece has been brought."""
    branch = subject.branch
    allowed = None if among is None else set(among)
    trivial_only = all(piece.trivial for piece in subject.standings)

    def bringing(file: FilePatch) -> list[list[Sha]]:
        steps = {s.commit: s for s in branch.steps(file) if allowed is None or s.commit in allowed}
        readable = _passing(subject, lambda s: bool(diff_of(branch.facts, steps[s].change)), steps)
        return [
            [sha for sha in readable if _brings(subject, steps[sha], piece)]
            for piece in subject.pieces[file]
            if trivial_only or not piece.trivial
        ]

    # One file rules most changes out, so the other files' histories are seldom read.
    lacking = {piece.file for piece in those(subject.standings, Standing.OLD) if not piece.trivial}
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


def _brings(subject: Subject, step: Step, piece: Piece) -> bool:
    wanted, made = piece.file.change, step.change
    if piece.aspect is Aspect.LINES:
        return brings(diff_of(subject.branch.facts, made), piece)
    if piece.aspect is Aspect.MODE:
        return made.new_mode == wanted.new_mode
    if piece.aspect is Aspect.PATH:
        return made.path == wanted.path
    return made.new_blob == wanted.new_blob
