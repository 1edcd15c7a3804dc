"""Finds the commits of a branch that make the same change as a patch."""

from collections import defaultdict
from dataclasses import replace

from rules.facts import decide_each
from rules.keys import Sha
from rules.presence.branch import BranchHistory
from rules.presence.patches import FilePatch, Patch, new_version, read_diff, split_into_pieces
from rules.presence.piece_states import APPLIED, piece_state
from rules.presence.placement import find_misplaced
from rules.presence.questions import Replay, ReplayResult, read_or_raise
from rules.presence.reapply import possible_starts


def commits_with_same_files(branch: BranchHistory, patch: Patch) -> list[Sha]:
    """The commits that touch the patch's files and no others, parents first."""
    paths = {path for file in patch.files for path in (file.origin, file.change.path)}
    return branch.alike(sorted(paths))


def is_same_patch(branch: BranchHistory, patch: Patch, commit: Sha) -> bool:
    """They add and remove the same lines in the same files, and a replay does not object."""
    parent = branch.graph.first_parent(commit)
    pairs = _paired(branch, patch, branch.patch(commit))
    if parent is None or not pairs or any(own.balance != other.balance for own, other in pairs):
        return False
    if all(own.change == other.change for own, other in pairs):
        return True
    result = replay(branch, Replay(patch.old, patch.new, parent, commit))
    if result.differing:
        return False
    # A conflict confirms nothing, so those files get a closer look. So do all, if it names others.
    named = [pair for pair in pairs if pair[1].change.path in result.conflicts]
    doubtful = named if len(named) == len(result.conflicts) else pairs
    return not any(
        decide_each(lambda pair: find_misplaced(branch.facts, pair[:1], pair[1:]), doubtful)
    )


def contains_patch(branch: BranchHistory, patch: Patch, commit: Sha) -> bool:
    """Merging the patch onto the commit changes nothing.

    Edits on neighbouring lines make git see a conflict, which passes only if the commit itself
    makes each of the file's hunks, exactly and in its place.
    """
    result = replay(branch, Replay(patch.old, patch.new, commit, commit))
    if result.differing:
        return False
    files = {name: file for file in patch.files for name in branch.names_of(file)}
    if not files.keys() >= set(result.conflicts):
        return False
    return all(decide_each(lambda path: _makes(branch, files[path], commit), result.conflicts))


def _makes(branch: BranchHistory, file: FilePatch, commit: Sha) -> bool:
    step = next((step for step in branch.steps(file) if step.commit == commit), None)
    if step is None or not file.diff.edits:
        return False
    wanted = file.change
    if wanted.new_mode not in (wanted.old_mode, step.change.new_mode):
        return False
    facts, change = branch.facts, step.change
    starts: defaultdict[object, set[int]] = defaultdict(set)
    for edit in read_diff(facts, change).edits:
        starts[edit.removed, edit.added].add(edit.old_start)
    drifted = read_diff(facts, replace(wanted, new_blob=change.old_blob, new_mode=change.old_mode))
    return all(
        starts[edit.removed, edit.added].intersection(possible_starts(edit, drifted))
        for edit in file.diff.edits
    ) and all(
        piece_state(facts, piece, new_version(change)) in APPLIED
        for piece in split_into_pieces(file)
    )


def replay(branch: BranchHistory, question: Replay) -> ReplayResult:
    """The replay, without the files that are left out."""
    result = read_or_raise(branch.facts, question)
    return ReplayResult(
        tuple(filter(branch.counts, result.conflicts)),
        tuple(filter(branch.counts, result.differing)),
    )


def replays_cleanly(branch: BranchHistory, question: Replay) -> bool:
    """It merges cleanly, into exactly what is expected."""
    return replay(branch, question) == ReplayResult((), ())


def _paired(branch: BranchHistory, own: Patch, other: Patch) -> list[tuple[FilePatch, FilePatch]]:
    """Each file with its counterpart. Empty unless all have one."""
    others = {file.change.path: file for file in other.files}
    pairs = []
    for file in own.files:
        names = branch.names(file.change.path)
        name = next((name for name in names if name in others), None)
        if name is None:
            return []
        pairs.append((file, others.pop(name)))
    return [] if others else pairs
