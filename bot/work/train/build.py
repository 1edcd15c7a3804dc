"""Makes a candidate's commits. The same entries on the same tips always give the same ones.

That is what lets a candidate stand on the one ahead: once that has landed, this is a fast-forward.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from bot.git.diffs import changed_files
from bot.git.errors import MissingGitObject, RemoteError
from bot.git.merges import commit_tree
from bot.git.runner import EMPTY_TREE
from bot.report.train import commits as messages
from bot.work.failures import report_or_raise
from bot.work.train.merge import bot_identity, forget_lost_commits, merge_member
from bot.work.train.run import TrainRun, isolate_fault
from rules.keys import Branch, Sha
from rules.train import builds, overtaking
from rules.train.candidates import Candidate, CandidatePart
from rules.train.causes import Cause
from rules.train.ci_diff import choose_ci_commits
from rules.train.entries import QueueEntry
from rules.train.events import TrainUpdate
from rules.train.github_rules import find_unmet_pattern, spans_branches
from rules.train.messages import find_reworded, may_be_reworded, record_rewording
from rules.train.scheduler import Build, Probe, Rebase
from rules.train.scopes import ScopePatterns


async def build_candidate(run: TrainRun, step: Build | Probe) -> None:
    await forget_lost_commits(run)
    try:
        if isinstance(step, Probe):
            parts = [await _build_probe(run, step)]
        else:
            parts = await _build_parts(run, step)
        if parts:
            await run.change(builds.record_build, step, parts, run.targets, run.now())
    except Exception as error:
        report_or_raise(error, "candidate")
        await run.change(builds.record_bot_fault, step=step, targets=run.targets, at=run.now())


async def _build_parts(run: TrainRun, step: Build) -> list[CandidatePart]:
    """One part for each branch. If an entry does not merge, records that and returns none."""
    parts: dict[Branch, CandidatePart] = {}
    for entry in step.entries:
        for member in entry.members:
            part = parts.get(member.branch) or await _empty_part(run, member.branch)
            merged = await merge_member(run, part, entry, member)
            if isinstance(merged, CandidatePart) and not entry.trial:
                added = replace(merged, base=part.commit, merges=merged.merges[-1:])
                if await _outgrows_scopes(run, entry, added):
                    await run.change(overtaking.widen, entry.id)
                    return []
                merged = await _unmet_pattern(run, entry, added) or merged
            if isinstance(merged, Cause):
                await run.change(builds.record_merge_failure, step, culprit=entry.id, cause=merged)
                return []
            parts[member.branch] = merged
    return [await _with_squash(run, step, part) for part in parts.values()]


async def _outgrows_scopes(run: TrainRun, entry: QueueEntry, added: CandidatePart) -> bool:
    target = run.targets[added.branch]
    if not target.scopes:
        return False
    patterns = _scope_patterns(run, added.branch)
    decide = partial(overtaking.outgrows_scopes, entry, added, patterns, target.batches)
    return await run.context.resolver.decide(decide)


def _scope_patterns(run: TrainRun, branch: Branch) -> ScopePatterns:
    return run.snapshot.membership.train(branch.repo).scopes


async def rebase_candidate(run: TrainRun, step: Rebase) -> None:
    """Makes its commits again on the new tips, or discards it if its run would not count there."""
    await forget_lost_commits(run)
    try:
        made = [await _rebase_part(run, step.candidate, part) for part in step.parts]
    except Exception as error:
        report_or_raise(error, "candidate")
        made = []
    parts = list(filter(None, made)) if all(made) else []
    await run.change(overtaking.record_rebase, step.candidate.id, parts)


async def _rebase_part(
    run: TrainRun, candidate: Candidate, old: CandidatePart
) -> CandidatePart | None:
    empty = await _empty_part(run, old.branch)
    merged = await _merge_what_merges(run, empty, run.train.entries_in(candidate))
    part = overtaking.with_run_of(old, merged)
    if part is None or part.tested_as is None:
        return None
    decide = partial(overtaking.run_covers, part, part.tested_as, _scope_patterns(run, old.branch))
    return part if await run.context.resolver.decide(decide) else None


async def _unmet_pattern(run: TrainRun, entry: QueueEntry, added: CandidatePart) -> Cause | None:
    """Checks the new commits against rulesets' patterns, as the gate would only after CI."""
    return await run.decide_if_known(
        lambda given, facts: find_unmet_pattern(
            added, given.requirements(added.branch, facts), spans_branches(entry), facts
        )
    )


async def _empty_part(run: TrainRun, branch: Branch, tip: Sha | None = None) -> CandidatePart:
    target = run.targets[branch]
    try:
        (top,) = await run.mirror(branch.repo).commits([tip or target.tip])
    except MissingGitObject as error:
        if tip:
            raise
        raise RemoteError(str(error)) from error  # No unit's doing: the tip is read again.
    return CandidatePart(branch, top.sha, top.sha, top.tree, (), target.checks, target.method)


async def _with_squash(run: TrainRun, step: Build, part: CandidatePart) -> CandidatePart:
    """Adds the commit that shows CI all of the part as one diff, if it needs one."""
    if not part.nonempty:
        return part
    shown = choose_ci_commits(run.train, step.entries, part, run.targets)
    if not shown.squashed:
        return part
    mirror = run.mirror(part.branch.repo)
    pulls = [each.pull.number for each in part.nonempty]
    message = messages.squashed_for_ci(run.train.candidate_count + 1, pulls)
    bot = await bot_identity(run, run.now())
    squash = await commit_tree(mirror, part.tree, [part.base], message, bot)
    earlier = part.nonempty[:-1]
    pairs = [(start, part.commit) for start in (part.base, *(it.commit for it in earlier))]
    whole, *rests = ({it.path for it in files} for files in await changed_files(mirror, pairs))
    undone = frozenset(it.entry for it, rest in zip(earlier, rests, strict=True) if rest - whole)
    return replace(part, squash=squash, ci_on_commit=shown.on_commit, masked=undone)


async def _build_probe(run: TrainRun, step: Probe) -> CandidatePart:
    """A new commit of the tip's tree, as the tip itself has old results.

    Its parent has the tree that failed, so that CI picks the same jobs. Failing that it has no
    files, so that CI picks all.
    """
    part = await _empty_part(run, step.branch, step.tip)
    suspect = builds.find_suspect(run.train, step.branch)
    failed = await _merge_what_merges(run, part, [suspect] if suspect else [])
    mirror, bot = run.mirror(step.branch.repo), await bot_identity(run, run.now())
    tree = EMPTY_TREE if failed.tree == part.tree else failed.tree
    parent = await commit_tree(mirror, tree, [part.base], messages.placeholder(), bot)
    message = messages.probe(run.train.candidate_count + 1)
    return replace(part, commit=await commit_tree(mirror, part.tree, [parent], message, bot))


async def rebuild_lost_commits(run: TrainRun) -> None:
    """Makes again the commits that only a lost mirror had, so that no run of CI is lost."""
    for candidate in (*(each.candidate for each in run.train.landings), *run.train.candidates):
        for part in candidate.moving_parts:
            on_github = part.ci_on_commit and not candidate.reused
            if not on_github and part.branch.repo in run.context.copy.repos:
                async with isolate_fault(run, "lost commit"):
                    await _rebuild(run, candidate, part)


async def _rebuild(run: TrainRun, candidate: Candidate, part: CandidatePart) -> None:
    mirror = run.mirror(part.branch.repo)
    if not await mirror.fetch_commits([part.commit]) or await mirror.fetch_commits([part.base]):
        return
    rebuilt = await _merge_again(run, candidate, part)
    await run.change(builds.record_rebuild, number=candidate.id, part=rebuilt)


async def reword_candidates(run: TrainRun) -> None:
    """Gives new commits to the candidates whose messages, or way of landing, have changed."""
    for candidate in run.train.candidates:
        decided = run.undecided.isdisjoint(candidate.entries)
        if decided and may_be_reworded(run.train, candidate, run.targets):
            async with isolate_fault(run, "message", partial(_discard, run, candidate)):
                await _reword(run, candidate)


async def _reword(run: TrainRun, candidate: Candidate) -> None:
    parts = await run.decide_if_known(lambda given, facts: find_reworded(given, candidate, facts))
    if parts:
        rebuilt = [await _merge_again(run, candidate, part) for part in parts]
        await run.change(record_rewording, candidate.id, rebuilt, run.targets)


async def _discard(run: TrainRun, candidate: Candidate) -> None:
    await run.change(lambda train: TrainUpdate(train.without_candidates([candidate])))


async def _merge_again(run: TrainRun, candidate: Candidate, part: CandidatePart) -> CandidatePart:
    await forget_lost_commits(run)
    (base,) = await run.mirror(part.branch.repo).commits([part.base])
    empty = replace(part, commit=base.sha, tree=base.tree, merges=())
    return await _merge_what_merges(run, empty, run.train.entries_in(candidate))


async def _merge_what_merges(
    run: TrainRun, part: CandidatePart, entries: Sequence[QueueEntry]
) -> CandidatePart:
    """The part with the entries' members for its branch on top, but for those that fail."""
    for entry in entries:
        for member in entry.members:
            if member.branch == part.branch:
                merged = await merge_member(run, part, entry, member)
                part = part if isinstance(merged, Cause) else merged
    return part
