"""Lets a candidate keep its CI run when its branch has moved only in other scopes.

The scheduler makes its commits again on the new tip. Whether the run still counts is for git to
show: the lane asks at once, so as not to wait for a useless run, and the gate asks again.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from rules.content import Change, ChangedFiles, ChangedPaths, Unreadable
from rules.facts import Facts
from rules.keys import Sha
from rules.train.candidates import Candidate, CandidatePart, CiStatus
from rules.train.causes import FAILED_IN_CI, Cause, ReasonCode
from rules.train.ci_diff import is_in_ci_diff
from rules.train.entries import BranchTargets, EntryId, QueueEntry
from rules.train.events import EventKind, TrainEvent, TrainUpdate, emit
from rules.train.scopes import ScopePatterns, overlap, scopes_of, share_a_scope
from rules.train.state import Train


def run_covers(part: CandidatePart, tested: Sha, patterns: ScopePatterns, facts: Facts) -> bool:
    """Whether a run of CI on `tested` counts for the part's commit. It believes only git.

    The two may differ only in files that are in some scope, and in none of the part's. And the run
    must have had in its diff each file that the part changes.
    """
    repo = part.branch.repo
    differing = facts[ChangedPaths(repo, part.commit, tested)]
    if differing == frozenset() and not part.tested_as:
        return True
    # A merge can change other files than its pull request does, as git follows renames.
    steps = pairwise([part.base, *(merge.commit for merge in part.merges)])
    shown, brought, *touched = facts.all(
        [
            ChangedPaths(repo, tested),
            ChangedPaths(repo, part.commit, part.base),
            *(ChangedPaths(repo, new, old) for old, new in steps),
        ]
    )
    for files in facts.all(ChangedFiles(Change(repo, it.head, part.base)) for it in part.merges):
        touched.append(files if isinstance(files, Unreadable) else frozenset(f.path for f in files))
    if not (isinstance(differing, frozenset) and isinstance(shown, frozenset)):
        return False
    known = [each for each in (brought, *touched) if isinstance(each, frozenset)]
    if len(known) <= len(touched) or not known[0] <= shown:
        return False
    own = scopes_of(frozenset().union(*known), patterns)
    return not any(overlap(own, scopes_of([path], patterns)) for path in differing)


def may_be_overtaken(candidate: Candidate, part: CandidatePart, targets: BranchTargets) -> bool:
    """Whether the part may land as another commit and tree than CI and people have seen."""
    target = targets[part.branch]
    signed = any(targets[it.branch].sign_offs for it in candidate.open_parts)
    if not target.scopes or signed or part.untested:
        return False
    # Through the API, it would be the head of a combined pull request.
    combined = len({it.entry for it in part.nonempty}) < len(part.nonempty)
    return target.batches or not (combined or any(it.differs_from_github for it in part.merges))


def parts_to_rebase(candidate: Candidate, targets: BranchTargets) -> list[CandidatePart]:
    """The parts whose tips have moved. None unless the candidate's run might count for them all."""
    verdict = candidate.verdict
    by_ci = verdict.cause is not None and verdict.cause.code in FAILED_IN_CI
    if not candidate.pushed_at or (verdict.outcome is CiStatus.FAILED and not by_ci):
        return []
    if any(part.branch not in targets for part in candidate.open_parts):
        return []
    moved = [part for part in candidate.open_parts if part.base != targets[part.branch].tip]
    one_run = all(it.nonempty and len(it.tested_commits) == 1 for it in moved)
    shown = all(is_in_ci_diff(it) and not it.not_in_diff for it in moved)
    allowed = all(may_be_overtaken(candidate, it, targets) for it in moved)
    return moved if one_run and shown and allowed else []


def with_run_of(old: CandidatePart, new: CandidatePart) -> CandidatePart | None:
    """The new part, judged by the old one's run. None if other pull requests make its commits."""

    def pins(part: CandidatePart) -> object:
        return [(it.entry, it.pull, it.head, it.present) for it in part.merges]

    if pins(old) != pins(new):
        return None
    (tested,) = old.tested_commits
    return replace(new, tested_as=tested, ci_on_commit=False, squash=None, masked=old.masked)


def record_rebase(train: Train, number: int, parts: Sequence[CandidatePart]) -> TrainUpdate:
    """Put these in the place of the candidate's own. With none, it has to be tested again."""
    candidate = train.candidate(number)
    if candidate is None:
        return TrainUpdate(train)
    if not parts:
        event = TrainEvent(EventKind.DISCARDED, train.entries_in(candidate), candidate=candidate)
        return emit(train.without_candidates([candidate]), event)
    new = {part.branch: part for part in parts}
    rebased = replace(candidate, parts=tuple(new.get(it.branch, it) for it in candidate.parts))
    # The trees stand for each other, so a failure of one and a pass of the other are a flake.
    before, after = candidate.verdict_key, rebased.verdict_key
    runs = tuple(replace(it, trees=after) if it.trees == before else it for it in train.runs)
    return TrainUpdate(replace(train.with_candidate(rebased), runs=runs))


def outgrows_scopes(
    entry: QueueEntry, added: CandidatePart, patterns: ScopePatterns, batches: bool, facts: Facts
) -> bool:
    """Whether a member's merge shows that the entry cannot keep to its scopes' lines."""
    if not (own := entry.scopes_on(added.branch)) or not added.nonempty:
        return False
    if not (batches or added.is_one_pull):
        return True
    paths = facts[ChangedPaths(added.branch.repo, added.commit, added.base)]
    if isinstance(paths, Unreadable):
        return True
    real = scopes_of(paths, patterns)
    return bool(paths) and not (real and real <= own)


def widen(train: Train, wanted: EntryId) -> TrainUpdate:
    """From now on, the entry touches every scope."""
    found = (replace(it, touches_all=True) for it in train.entries if it.id == wanted)
    return TrainUpdate(train.with_entries(found))


def find_overtaken(train: Train, landed: Sequence[QueueEntry]) -> Cause | None:
    """Those in other scopes that were ready before one which has landed, and are still queued."""
    scoped = [entry for entry in landed if entry.scopes]
    passed = {
        member.pull
        for entry in scoped
        for other in train.entries
        if other.place and other.place < (entry.place or 0) and not other.trial
        if not share_a_scope(entry, other)
        for member in other.members
        if member.branch in entry.branches
    }
    return Cause(ReasonCode.OVERTOOK, others=tuple(sorted(passed))) if passed else None
