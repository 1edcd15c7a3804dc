"""Which commits CI must run on, so that all that lands was in the diff of a passing run.

CI may pick its jobs by the diff of the last commit alone. So unless a candidate is one commit on
the branch's tip, CI is shown a squash of it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from rules.config.settings import MergeMethod
from rules.train.batching import landable
from rules.train.state import BranchTargets, Entry, EntryId, Merge, Outcome, Part, Train


@dataclass(frozen=True, slots=True)
class Shown:
    as_is: bool
    squashed: bool


def to_show(train: Train, entries: Sequence[Entry], part: Part, tracks: BranchTargets) -> Shown:
    """For a part that was just built, and that would move its branch."""
    *earlier, last = part.made
    others = [it for each in train.candidates for it in each.parts if it.branch == part.branch]
    if not must_pass_as_is(entries, part, tracks):
        # A push that brings no new commit has no diff.
        alone = not earlier and _is_one_commit(part, last)
        as_is = alone and all(it.commit != part.commit for it in others)
        return Shown(as_is, squashed=not as_is)
    # Its own commit has to be run anyway. If those ahead land first, that run shows enough.
    # But a sign-off of a later candidate must be able to land them all.
    signed = any(tracks[branch].sign_offs for entry in entries for branch in entry.branches)
    ahead = set() if signed else _tested_ahead(train, entries, tracks) - {last.entry}
    enough = _is_one_commit(part, last) and all(each.entry in ahead for each in earlier)
    return Shown(as_is=True, squashed=not enough)


def is_shown(part: Part) -> bool:
    """Whether its runs will have had all of it in their diff, once its `unseen` have landed."""
    if part.squash:
        return part.undone <= {each.entry for each in part.merges}
    last = part.made[-1:]
    return all(_is_one_commit(part, it) and it.entry not in part.unseen for it in last)


def must_pass_as_is(entries: Sequence[Entry], part: Part, tracks: BranchTargets) -> bool:
    """Whether GitHub wants the checks on the very commit that the train has made."""
    track = tracks[part.branch]
    if track.reuses or entries[-1].trial:
        return False
    if track.batches:
        return True
    # GitHub's API makes its own commit, unless ours is the head of a combined pull request.
    own = {entry.id for entry in landable(entries, tracks)}
    made = [each for each in part.made if each.entry in own]
    return len(made) > 1 or any(each.bases for each in made)


def _is_one_commit(part: Part, merge: Merge) -> bool:
    return part.method is not MergeMethod.REBASE or merge.first in (None, merge.head)


def _tested_ahead(train: Train, entries: Sequence[Entry], tracks: BranchTargets) -> set[EntryId]:
    ahead = {entry.id for entry in entries[:-1]}
    return {
        entry
        for each in train.candidates
        if ahead.issuperset(each.entries) and each.verdict.outcome is not Outcome.FAILED
        if all(it.branch in tracks and it.base == tracks[it.branch].tip for it in each.open_parts)
        for entry in each.entries
    }
