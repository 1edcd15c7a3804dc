"""Merges changes in order without pushing anything, and goes on past a conflict."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from bot.git.diffs import changed_files, line_edits
from bot.git.merges import MergeConflict, commit_tree, merge
from bot.git.output import GitIdentity
from bot.query.driver import run_decision
from bot.query.landed import PresenceChecker
from bot.query.presence import diff_answerers
from rules.content import PresenceState
from rules.keys import Sha
from rules.presence.commit_range import find_commit_range
from rules.presence.edits import Diff
from rules.rehearsal import (
    PossibleResolution,
    Rehearsal,
    RehearsalOutcome,
    RehearsalStep,
    RehearsedHead,
    find_collisions,
    find_resolution,
)

# Fixed, so that the same parts compose to the same commit for everyone.
_COMPOSER = GitIdentity("merge-train", "merge-train@invalid", datetime(2000, 1, 1, tzinfo=UTC))


async def rehearse(
    inquiry: PresenceChecker,
    onto: Sha,
    parts: Sequence[RehearsedHead],
    resolved_in: Sha | None = None,
    progress: Callable[[int], None] = lambda _: None,
) -> Rehearsal:
    """Raises `MissingObject` or `UnrelatedHistories` for a part that cannot be merged at all."""
    heads = [part.head for part in parts]
    await inquiry.repository.require_commits(filter(None, [onto, resolved_in, *heads]))
    # One pass for all. Most of its answers carry over to the composed commits.
    await inquiry.landed(heads, onto, onto)
    steps: list[RehearsalStep] = []
    tip = onto
    for part in parts:
        step = await _step(inquiry, onto, tip, part, steps)
        if resolved_in and step.outcome is RehearsalOutcome.CONFLICT:
            step = replace(step, resolved_by=await _resolved_by(inquiry, onto, step, resolved_in))
        steps.append(step)
        tip = step.after
        progress(1)
    (composed,) = await inquiry.repository.commits([tip])
    return Rehearsal(onto, tip, composed.tree, tuple(steps))


async def _step(
    inquiry: PresenceChecker,
    onto: Sha,
    tip: Sha,
    part: RehearsedHead,
    earlier: Sequence[RehearsalStep],
) -> RehearsalStep:
    repository, graph = inquiry.repository, inquiry.history.graph
    (presence,) = await inquiry.landed([part.head], onto, tip)
    unchanged = RehearsalStep(part, RehearsalOutcome.ALREADY_PRESENT, tip, tip)
    if presence.state is PresenceState.PRESENT:
        return unchanged
    # Git finds nothing to merge in an ancestor, even one whose change has been undone since.
    again = presence.state is not PresenceState.UNKNOWN and graph.is_ancestor(part.head, tip)
    start = find_commit_range(inquiry.change(part.head, onto), graph).start if again else None
    result = await merge(repository, tip, part.head, start)
    if isinstance(result, MergeConflict):
        start = start or graph.merge_base(tip, part.head)
        assert start
        decide = partial(
            find_collisions, start=start, head=part.head, files=result.files, earlier=earlier
        )
        others = await run_decision(decide, diff_answerers(repository, inquiry.memory))
        return RehearsalStep(part, RehearsalOutcome.CONFLICT, tip, tip, result.files, others)
    (current,) = await repository.commits([tip])
    if result.tree == current.tree:
        return unchanged
    message = f"Merge #{part.pr} at {part.head}" if part.pr else f"Merge {part.head}"
    commit = await commit_tree(repository, result.tree, [tip, part.head], message, _COMPOSER)
    return RehearsalStep(part, RehearsalOutcome.MERGED, tip, commit, merge_base=start)


async def _resolved_by(
    inquiry: PresenceChecker, onto: Sha, step: RehearsalStep, branch: Sha
) -> Sha | None:
    """The commit with which the branch took in a part that conflicts here."""
    history, graph, head = inquiry.history, inquiry.history.graph, step.part.head
    (presence,) = await inquiry.landed([head], onto, branch)
    since = graph.ancestors(branch) & ~graph.ancestors(onto) & ~graph.ancestors(head)
    if graph.is_ancestor(head, branch):
        # The oldest commit to hold both sides is the merge that had to reconcile them.
        ours = [part.head for part in step.conflicts_with if graph.is_ancestor(part.head, branch)]
        merges = (sha for sha in graph.listed(since) if graph.is_merge(sha))
        holding = [sha for sha in merges if graph.is_ancestor(head, sha)]
        sides = ours or [onto]
        both = (sha for sha in holding if all(graph.is_ancestor(side, sha) for side in sides))
        return next(both, holding[0] if holding else None)
    # An answer that was remembered has read none of the branch's commits.
    await history.read_touches(inquiry.repository, since)
    touching = [
        sha
        for sha in graph.listed(since)
        if any(file.path in step.files for file in history.touches.files[sha])
    ]
    if presence.state is PresenceState.PRESENT and (
        landed := set(presence.commits) & set(touching)
    ):
        return min(landed, key=touching.index)
    extent = find_commit_range(inquiry.change(head, onto), graph)
    own = {each.sha: each.message for each in await inquiry.repository.commits(extent.commits)}
    (net,) = await _candidates(inquiry, [head], [extent.start], step.files)
    parents = [graph.first_parent(sha) for sha in touching]
    candidates = await _candidates(inquiry, touching, parents, step.files)
    return find_resolution(step.part, own, net.diffs, candidates)


async def _candidates(
    inquiry: PresenceChecker,
    commits: Sequence[Sha],
    since: Sequence[Sha | None],
    paths: Sequence[str],
) -> list[PossibleResolution]:
    repository = inquiry.repository
    changes = await changed_files(repository, list(zip(since, commits, strict=True)))
    blobs = [[(f.old_blob, f.new_blob) for f in files if f.path in paths] for files in changes]
    pairs = [pair for each in blobs for pair in each]
    edits = zip(pairs, await line_edits(repository, pairs), strict=True)
    diffs = {pair: Diff(found) for pair, found in edits if isinstance(found, tuple)}
    return [
        PossibleResolution(
            commit.sha, commit.message, tuple(diffs[pair] for pair in each if pair in diffs)
        )
        for commit, each in zip(await repository.commits(commits), blobs, strict=True)
    ]
