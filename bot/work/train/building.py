"""Makes a candidate's commits. The same entries on the same tips always give the same ones.

That is what lets a candidate stand on the one ahead: once that has landed, this is a fast-forward.
"""

from dataclasses import replace
from functools import partial

from bot.git.diffs import changed_files
from bot.git.errors import MissingGitObject, RemoteError
from bot.git.merges import commit_tree
from bot.git.output import GitIdentity
from bot.git.repository import EMPTY_TREE
from bot.report.train import commits as messages
from bot.work.failures import set_aside
from bot.work.train.faults import contained
from bot.work.train.merging import forget_lost_commits, with_member
from bot.work.train.run import TrainRun
from rules.keys import Branch, Sha
from rules.train import builds
from rules.train.causes import Cause
from rules.train.ci_diff import choose_ci_commits
from rules.train.github_rules import find_unmet_pattern, spans_branches
from rules.train.scheduler import Build, Probe
from rules.train.state import Candidate, CandidatePart, QueueEntry


async def build(shift: TrainRun, step: Build | Probe) -> None:
    await forget_lost_commits(shift)
    clock, targets = shift.view.services.clock, shift.targets
    try:
        parts = (
            [await _probe(shift, step)] if isinstance(step, Probe) else await _parts(shift, step)
        )
        if parts:
            now = clock.now()
            await shift.change(lambda train: builds.record_build(train, step, parts, targets, now))
    except Exception as error:
        set_aside(shift.view.services, error, "candidate")
        await shift.change(
            partial(builds.record_bot_fault, step=step, targets=targets, at=clock.now())
        )


async def _parts(shift: TrainRun, step: Build) -> list[CandidatePart]:
    """None at all if an entry does not merge."""
    parts: dict[Branch, CandidatePart] = {}
    for entry in step.entries:
        for member in entry.members:
            part = parts.get(member.branch) or await _bare(shift, member.branch)
            merged = await with_member(shift, part, entry, member)
            if isinstance(merged, CandidatePart) and not entry.trial:
                added = replace(merged, base=part.commit, merges=merged.merges[-1:])
                merged = await _unmet_pattern(shift, entry, added) or merged
            if isinstance(merged, Cause):
                fail = partial(
                    builds.record_merge_failure, step=step, culprit=entry.id, cause=merged
                )
                await shift.change(fail)
                return []
            parts[member.branch] = merged
    return [await _with_squash(shift, step, part) for part in parts.values()]


async def _unmet_pattern(shift: TrainRun, entry: QueueEntry, added: CandidatePart) -> Cause | None:
    """The gate would find it too, but only after CI."""
    return await shift.find_out(
        lambda given, facts: find_unmet_pattern(
            added, given.requirements(added.branch, facts), spans_branches(entry), facts
        )
    )


async def _bare(shift: TrainRun, branch: Branch, tip: Sha | None = None) -> CandidatePart:
    target = shift.targets[branch]
    try:
        (commit,) = await shift.view.resolver.mirror(branch.repo).commits([tip or target.tip])
    except MissingGitObject as error:
        if tip:
            raise
        raise RemoteError(str(error)) from error  # No unit's doing: the tip is read again.
    return CandidatePart(
        branch, commit.sha, commit.sha, commit.tree, (), target.checks, target.method
    )


async def _bot(shift: TrainRun) -> GitIdentity:
    services = shift.view.services
    login = (await services.github.identity()).login
    return GitIdentity(login, messages.noreply_address(login), services.clock.now())


async def _with_squash(shift: TrainRun, step: Build, part: CandidatePart) -> CandidatePart:
    """Adds the commit that shows CI all of the part as one diff, if it needs one."""
    if not part.made:
        return part
    shown = choose_ci_commits(shift.train, step.entries, part, shift.targets)
    if not shown.squashed:
        return part
    mirror = shift.view.resolver.mirror(part.branch.repo)
    pulls = [each.pull.number for each in part.made]
    message = messages.squashed_for_ci(shift.train.candidate_count + 1, pulls)
    squash = await commit_tree(mirror, part.tree, [part.base], message, await _bot(shift))
    earlier = part.made[:-1]
    pairs = [(start, part.commit) for start in (part.base, *(it.commit for it in earlier))]
    whole, *rests = ({it.path for it in files} for files in await changed_files(mirror, pairs))
    undone = frozenset(it.entry for it, rest in zip(earlier, rests, strict=True) if rest - whole)
    return replace(part, squash=squash, as_is=shown.as_is, undone=undone)


async def _probe(shift: TrainRun, step: Probe) -> CandidatePart:
    """A new commit of the tip's tree, as the tip itself has old results.

    Its parent has the tree that failed, so that CI picks the same jobs. Failing that it has no
    files, so that CI picks all.
    """
    failed = part = await _bare(shift, step.branch, step.tip)
    if entry := builds.find_suspect(shift.train, step.branch):
        for member in (it for it in entry.members if it.branch == step.branch):
            merged = await with_member(shift, failed, entry, member)
            failed = failed if isinstance(merged, Cause) else merged
    mirror, bot = shift.view.resolver.mirror(step.branch.repo), await _bot(shift)
    tree = EMPTY_TREE if failed.tree == part.tree else failed.tree
    parent = await commit_tree(mirror, tree, [part.base], messages.placeholder(), bot)
    message = messages.probe(shift.train.candidate_count + 1)
    return replace(part, commit=await commit_tree(mirror, part.tree, [parent], message, bot))


async def restore(shift: TrainRun) -> None:
    """Makes again the commits that only a lost mirror had, so that no run of CI is lost."""
    train = shift.train
    for candidate in (*(each.candidate for each in train.landings), *train.candidates):
        for part in candidate.changes:
            on_github = part.as_is and not candidate.reused
            if not on_github and part.branch.repo in shift.view.copy.repos:
                async with contained(shift, "lost commit"):
                    await _restore(shift, candidate, part)


async def _restore(shift: TrainRun, candidate: Candidate, part: CandidatePart) -> None:
    mirror = shift.view.resolver.mirror(part.branch.repo)
    if not await mirror.fetch_commits([part.commit]) or await mirror.fetch_commits([part.base]):
        return
    await forget_lost_commits(shift)
    (base,) = await mirror.commits([part.base])
    again = replace(part, commit=base.sha, tree=base.tree, merges=())
    for entry in shift.train.entries_in(candidate):
        for member in (it for it in entry.members if it.branch == part.branch):
            merged = await with_member(shift, again, entry, member)
            again = again if isinstance(merged, Cause) else merged
    await shift.change(partial(builds.record_rebuild, number=candidate.id, part=again))
