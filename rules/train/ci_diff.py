"""Chooses the commits that CI runs on, so that all that lands was in a passing run's diff.

CI may pick its jobs by the diff of the last commit alone. So unless a candidate is one commit on
the branch's tip, CI is shown a squash of it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from rules.config.settings import MergeMethod
from rules.train.batching import landable_entries
from rules.train.candidates import CandidatePart, CiStatus, PullMerge
from rules.train.entries import BranchTargets, EntryId, QueueEntry
from rules.train.state import Train


@dataclass(frozen=True, slots=True)
class CiCommits:
    """Whether CI runs on a part's own commit, on its squash, or on both."""

    on_commit: bool
    squashed: bool


def choose_ci_commits(
    train: Train, entries: Sequence[QueueEntry], part: CandidatePart, targets: BranchTargets
) -> CiCommits:
    """Choose for a part that was just built, and that would move its branch."""
    if entries[-1].forced:
        return CiCommits(on_commit=True, squashed=False)
    *earlier, last = part.nonempty
    others = [it for each in train.candidates for it in each.parts if it.branch == part.branch]
    if not must_pass_as_is(entries, part, targets):
        # A push that brings no new commit has no diff.
        alone = not earlier and _is_one_commit(part, last)
        retried = any(entry.failures for entry in entries)
        as_is = alone and not retried and all(it.commit != part.commit for it in others)
        return CiCommits(as_is, squashed=not as_is)
    # Its own commit has to be run anyway. If those ahead land first, that run shows enough.
    # But a sign-off of a later candidate must be able to land them all.
    signed = any(targets[branch].sign_offs for entry in entries for branch in entry.branches)
    ahead = set() if signed else _tested_ahead(train, entries, targets) - {last.entry}
    enough = _is_one_commit(part, last) and all(each.entry in ahead for each in earlier)
    return CiCommits(on_commit=True, squashed=not enough)


def is_in_ci_diff(part: CandidatePart) -> bool:
    """Whether its runs will have had all of it in their diff, once `not_in_diff` have landed."""
    if part.untested:
        return True
    if part.squash or part.tested_as:
        return part.masked <= {each.entry for each in part.merges}
    last = part.nonempty[-1:]
    return all(_is_one_commit(part, it) and it.entry not in part.not_in_diff for it in last)


def must_pass_as_is(
    entries: Sequence[QueueEntry], part: CandidatePart, targets: BranchTargets
) -> bool:
    """Whether GitHub wants the checks on the very commit that the train has made."""
    target = targets[part.branch]
    if entries[-1].forced:
        return True  # Its push shows whether GitHub takes it, before any branch moves.
    if target.reuses_ci or entries[-1].trial:
        return False
    if target.batches:
        return True
    # GitHub's API makes its own commit, unless ours is the head of a combined pull request.
    own = {entry.id for entry in landable_entries(entries, targets)}
    made = [each for each in part.nonempty if each.entry in own]
    return len(made) > 1 or any(each.differs_from_github for each in made)


def _is_one_commit(part: CandidatePart, merge: PullMerge) -> bool:
    rebased = part.method_of(merge) is MergeMethod.REBASE
    return not rebased or merge.first_commit in (None, merge.head)


def _tested_ahead(
    train: Train, entries: Sequence[QueueEntry], targets: BranchTargets
) -> set[EntryId]:
    ahead = {entry.id for entry in entries[:-1]}
    return {
        entry
        for each in train.candidates
        if ahead.issuperset(each.entries) and each.verdict.outcome is not CiStatus.FAILED
        if all(it.branch in targets and it.base == targets[it.branch].tip for it in each.open_parts)
        for entry in each.entries
    }
