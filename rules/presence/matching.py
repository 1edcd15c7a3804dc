"""Finds the commits of a branch that make the same change as a patch."""

from collections import defaultdict
from dataclasses import replace

from rules.facts import decide_each
from rules.keys import Sha
from rules.presence.branch import BranchSince
from rules.presence.patches import FilePatch, Patch, diff_of, pieces_of, result_of
from rules.presence.placing import misplaced
from rules.presence.questions import Replay, Replayed, need
from rules.presence.reapply import spots
from rules.presence.standing import MADE, standing_of


def alike(branch: BranchSince, patch: Patch) -> list[Sha]:
    """The commits that touch the patch's files and no others, parents first."""
    paths = {path for file in patch.files for path in (file.origin, file.change.path)}
    return branch.alike(sorted(paths))


def matches(branch: BranchSince, patch: Patch, commit: Sha) -> bool:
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
    return not any(decide_each(lambda pair: misplaced(branch.facts, pair[:1], pair[1:]), doubtful))


def includes(branch: BranchSince, patch: Patch, commit: Sha) -> bool:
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


def _makes(branch: BranchSince, file: FilePatch, commit: Sha) -> bool:
    step = next((step for step in branch.steps(file) if step.commit == commit), None)
    if step is None or not file.diff.edits:
        return False
    wanted = file.change
    if wanted.new_mode not in (wanted.old_mode, step.change.new_mode):
        return False
    facts, change = branch.facts, step.change
    starts: defaultdict[object, set[int]] = defaultdict(set)
    for edit in diff_of(facts, change).edits:
        starts[edit.removed, edit.added].add(edit.old_start)
    drifted = diff_of(facts, replace(wanted, new_blob=change.old_blob, new_mode=change.old_mode))
    return all(
        starts[edit.removed, edit.added].intersection(spots(edit, drifted))
        for edit in file.diff.edits
    ) and all(standing_of(facts, piece, result_of(change)) in MADE for piece in pieces_of(file))


def replay(branch: BranchSince, question: Replay) -> Replayed:
    """The replay, without the files that are left out."""
    result = need(branch.facts, question)
    return Replayed(
        tuple(filter(branch.counts, result.conflicts)),
        tuple(filter(branch.counts, result.differing)),
    )


def gives(branch: BranchSince, question: Replay) -> bool:
    """It merges cleanly, into exactly what is expected."""
    return replay(branch, question) == Replayed((), ())


def _paired(branch: BranchSince, own: Patch, other: Patch) -> list[tuple[FilePatch, FilePatch]]:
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
