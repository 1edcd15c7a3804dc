"""Tests whether a commit of a branch makes the same change as a patch."""

import re
from dataclasses import replace

from rules.facts import decide_each
from rules.keys import Sha
from rules.presence.branch import BranchHistory
from rules.presence.edits import Diff, LineEdit, significant_lines
from rules.presence.patches import FilePatch, Patch, new_version, read_diff, split_into_pieces
from rules.presence.piece_states import APPLIED, piece_state
from rules.presence.placement import find_misplaced
from rules.presence.reapply import possible_starts

_VERSION = re.compile(rb"[<>=~^]{0,3}\b(?:sha\d+-[\w+/=]+|v?\d[\w.+-]*|[0-9a-f]{7,}\b)")
"""A number with its range and its suffix, or a checksum. Digits that end a name are neither."""


def is_same_patch(branch: BranchHistory, patch: Patch, commit: Sha) -> bool:
    """Whether both add and remove the same lines in the same files, and a replay agrees."""
    parent = branch.graph.first_parent(commit)
    pairs = _paired(branch, patch, branch.patch(commit))
    if parent is None or not pairs or any(own.balance != other.balance for own, other in pairs):
        return False
    if all(own.change == other.change for own, other in pairs):
        return True
    result = branch.replay(patch.old, patch.new, parent, commit)
    if result.differing:
        return False
    # A conflict confirms nothing, so those files get a closer look. So do all, if it names others.
    named = [pair for pair in pairs if pair[1].change.path in result.conflicts]
    doubtful = named if len(named) == len(result.conflicts) else pairs
    return not any(decide_each(lambda it: find_misplaced(branch.facts, it[:1], it[1:]), doubtful))


def contains_patch(branch: BranchHistory, patch: Patch, commit: Sha) -> bool:
    """Whether merging the patch onto the commit changes nothing.

    Edits on neighbouring lines make git see a conflict, which passes only if the commit itself
    makes each of the file's hunks, whole and in its place.
    """
    result = branch.replay(patch.old, patch.new, commit, commit)
    if result.differing:
        return False
    files = {name: file for file in patch.files for name in branch.names_of(file)}
    if not files.keys() >= set(result.conflicts):
        return False
    return all(decide_each(lambda path: _has_hunks(branch, files[path], commit), result.conflicts))


def _has_hunks(branch: BranchHistory, file: FilePatch, commit: Sha) -> bool:
    facts, wanted, made = branch.facts, file.change, dict(branch.revisions(file)).get(commit)
    if not made or not file.diff.edits or wanted.new_mode not in (wanted.old_mode, made.new_mode):
        return False
    theirs = read_diff(facts, made)
    drifted = read_diff(facts, replace(wanted, new_blob=made.old_blob, new_mode=made.old_mode))
    states = (piece_state(facts, piece, new_version(made)) for piece in split_into_pieces(file))
    return all(
        any(_makes(theirs, edit._replace(old_start=at)) for at in possible_starts(edit, drifted))
        for edit in file.diff.edits
    ) and all(state in APPLIED for state in states)


def _makes(diff: Diff, own: LineEdit) -> bool:
    """Whether the diff has this edit: alone, or among neighbours that it updates line for line."""
    replaces = significant_lines(own.removed) and significant_lines(own.added)
    for edit in diff.around(own.old_start, own.old_end):
        above, below = own.old_start - edit.old_start, edit.old_end - own.old_end
        if min(above, below) >= 0 and (replaces or above == below == 0):
            removed, added = (
                lines[above : max(len(lines) - below, 0)] for lines in (edit.removed, edit.added)
            )
            if (removed, added) == (own.removed, own.added):
                ends = [*range(above), *range(-below, 0)]
                return all(_is_update(edit.removed[at], edit.added[at]) for at in ends)
    return False


def _is_update(old: bytes, new: bytes) -> bool:
    """Whether only its versions change. Otherwise it may begin other code."""
    before, after = (_VERSION.sub(b"0", line).rstrip(b", \r\n") for line in (old, new))
    return before == after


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
