"""Merges changes in order without pushing anything, and goes on past a conflict."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from bot.git.diffs import changed_files, line_edits
from bot.git.merges import MergeConflict
from bot.git.repository import GitRepository
from bot.query.composing import describe_riders, merge_part, pick_part
from bot.query.diffs import diff_answerers
from bot.query.driver import run_decision
from bot.query.landed import PresenceChecker
from rules.content import PresenceState
from rules.keys import Sha
from rules.presence.commit_range import find_commit_range
from rules.presence.edits import Diff
from rules.presence.riders import OwnCommits, find_mixup, find_riders
from rules.rehearsal import (
    PossibleResolution,
    Rehearsal,
    RehearsalOutcome,
    RehearsalStep,
    RehearsedHead,
    find_collisions,
    find_resolution,
)


async def rehearse(
    checker: PresenceChecker,
    onto: Sha,
    parts: Sequence[RehearsedHead],
    resolved_in: Sha | None = None,
    progress: Callable[[int], None] = lambda _: None,
    picks: Mapping[RehearsedHead, OwnCommits] | None = None,
) -> Rehearsal:
    """A part in `picks` is cherry-picked if merging it would bring other commits too.

    Raises `MissingGitObject` or `UnrelatedHistories` for a part that cannot be merged at all.
    """
    heads = [part.head for part in parts]
    await checker.repository.require_commits(filter(None, [onto, resolved_in, *heads]))
    # One pass for all. Most of its answers carry over to the composed commits.
    await checker.landed(heads, onto, onto)
    steps: list[RehearsalStep] = []
    tip = onto
    for part in parts:
        step = await _step(checker, onto, tip, part, steps, (picks or {}).get(part))
        if resolved_in and step.outcome is RehearsalOutcome.CONFLICT:
            step = replace(step, resolved_by=await _resolved_by(checker, onto, step, resolved_in))
        steps.append(step)
        tip = step.after
        progress(1)
    (composed,) = await checker.repository.commits([tip])
    return Rehearsal(onto, tip, composed.tree, tuple(steps))


async def with_riders(
    checker: PresenceChecker,
    rehearsal: Rehearsal,
    own: Mapping[RehearsedHead, OwnCommits],
    heads: Mapping[int, Sha],
) -> Rehearsal:
    """The rehearsal, with each step's own commits and those that come with them."""
    steps = []
    for step in rehearsal.steps:
        part, commits = step.part, own[step.part].commits
        riders = None
        if step.outcome is not RehearsalOutcome.ALREADY_PRESENT:
            others = find_riders(checker.history.graph, part.head, commits, step.before)
            merged = (step.before, step.after) if step.outcome is RehearsalOutcome.MERGED else None
            riders = await describe_riders(checker.repository, others, heads, merged)
        head_of = find_mixup(part.pr, part.head, heads)
        steps.append(replace(step, commits=commits, riders=riders, head_of=head_of))
    return replace(rehearsal, steps=tuple(steps))


async def _step(
    checker: PresenceChecker,
    onto: Sha,
    tip: Sha,
    part: RehearsedHead,
    earlier: list[RehearsalStep],
    own: OwnCommits | None,
) -> RehearsalStep:
    repository, graph = checker.repository, checker.history.graph
    await checker.history.load(repository, [tip])
    if own and not find_riders(graph, part.head, own.commits, tip):
        own = None
    start = own.start if own else None
    (presence,) = await checker.landed([part.head], start or onto, tip)
    unchanged = RehearsalStep(part, RehearsalOutcome.ALREADY_PRESENT, tip, tip)
    if presence.state is PresenceState.PRESENT:
        return unchanged
    if own:
        # A merge cannot be picked, and skipping it would lose what it resolved.
        base = start if own.has_merges else None
        made = await pick_part(repository, tip, part, own.commits, base)
    else:
        # Git finds nothing to merge in an ancestor, even one whose change has been undone since.
        if presence.state is not PresenceState.UNKNOWN and graph.is_ancestor(part.head, tip):
            start = find_commit_range(checker.change(part.head, onto), graph).start
        base = start
        made = await merge_part(repository, tip, part, base)
    step = replace(unchanged, picked=bool(own))
    if isinstance(made, MergeConflict):
        start = start or graph.merge_base(tip, part.head)
        assert start
        files = made.files
        decide = partial(find_collisions, start=start, head=part.head, files=files, earlier=earlier)
        others = await run_decision(decide, diff_answerers(repository, checker.cache))
        return replace(step, outcome=RehearsalOutcome.CONFLICT, files=files, conflicts_with=others)
    before, after = await repository.commits([tip, made])
    if before.tree == after.tree:
        return unchanged
    outcome = RehearsalOutcome.CHERRY_PICKED if own else RehearsalOutcome.MERGED
    return replace(step, outcome=outcome, after=made, merge_base=base)


async def _resolved_by(
    checker: PresenceChecker, onto: Sha, step: RehearsalStep, branch: Sha
) -> Sha | None:
    """The commit with which the branch took in a part that conflicts here."""
    history, graph, head = checker.history, checker.history.graph, step.part.head
    (presence,) = await checker.landed([head], onto, branch)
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
    await history.read_touches(checker.repository, since)
    files = history.touches.files
    touching = [s for s in graph.listed(since) if any(f.path in step.files for f in files[s])]
    landed = [sha for sha in touching if sha in presence.commits]
    if landed and presence.state is PresenceState.PRESENT:
        return landed[0]
    own_range = find_commit_range(checker.change(head, onto), graph)
    own = {each.sha: each.message for each in await checker.repository.commits(own_range.commits)}
    (net,) = await _read_commits(checker.repository, [head], [own_range.start], step.files)
    parents = [graph.first_parent(sha) for sha in touching]
    candidates = await _read_commits(checker.repository, touching, parents, step.files)
    return find_resolution(step.part, own, net.diffs, candidates)


async def _read_commits(
    repository: GitRepository, commits: list[Sha], since: list[Sha | None], paths: Sequence[str]
) -> list[PossibleResolution]:
    changes = await changed_files(repository, list(zip(since, commits, strict=True)))
    blobs = [[(f.old_blob, f.new_blob) for f in files if f.path in paths] for files in changes]
    pairs = [pair for each in blobs for pair in each]
    edits = zip(pairs, await line_edits(repository, pairs), strict=True)
    diffs = {pair: Diff(found) for pair, found in edits if isinstance(found, tuple)}
    return [
        PossibleResolution(commit.sha, commit.message, tuple(diffs[p] for p in each if p in diffs))
        for commit, each in zip(await repository.commits(commits), blobs, strict=True)
    ]
