"""Rehearses the audit's plan, to learn what it would leave out and what would still differ."""

from collections.abc import Sequence
from dataclasses import replace

from bot.git.diffs import changed_files
from bot.query.rehearsal import rehearse
from bot.work.context import ProjectContext
from bot.work.plans.progress import presence_checker
from rules.audit.plan import find_stuck, order_pulls, with_dependents
from rules.audit.record import Audit, LeftOut, RepoAudit
from rules.checks.snapshot import SnapshotKey
from rules.checks.verdicts import PullVerdict
from rules.keys import Branch, PullKey
from rules.rehearsal import Rehearsal, RehearsedHead

Rehearsals = dict[Branch, Rehearsal]
"""The latest on each branch."""


async def with_merge_plan(
    context: ProjectContext, audit: Audit, rehearsals: Rehearsals, read: set[SnapshotKey]
) -> Audit:
    wanted = [key for part in audit.parts for entry in part.lacking for key in entry.awaited]
    judged = await context.judge_with_cycles(key for key in wanted if key in context.snapshot.pulls)
    read.update(topic for verdict in judged.values() for topic in verdict.read)
    order = order_pulls(wanted, judged)
    left_out = find_stuck(judged, context.snapshot.project.channels[audit.target])
    while True:
        left_out = with_dependents(left_out, order, judged)
        plan = [key for key in order if key not in left_out]
        done = await _rehearse_all(context, [judged[key] for key in plan], rehearsals)
        conflicts = {
            key: LeftOut(key, step.files)
            for branch, rehearsal in done.items()
            for step in rehearsal.conflicts
            for key in [PullKey(branch.repo, step.part.pr or 0)]
        }
        if not conflicts:
            break
        # One that only conflicts for want of another is told so, rather than blamed.
        for key in (key for key in plan if key in conflicts):
            left_out = with_dependents({key: conflicts[key]} | left_out, order, judged)
    parts = [replace(it, remaining=await _differing_paths(context, it, done)) for it in audit.parts]
    unplanned = tuple(left_out[key] for key in order if key in left_out)
    return replace(audit, parts=tuple(parts), plan=tuple(plan), left_out=unplanned)


async def _rehearse_all(
    context: ProjectContext, plan: Sequence[PullVerdict], latest: Rehearsals
) -> Rehearsals:
    done = {}
    for branch in sorted({verdict.target for verdict in plan}):
        parts = [RehearsedHead(it.key.number, it.pull.head) for it in plan if it.target == branch]
        tip, mirror = context.snapshot.tips[branch], context.resolver.mirror(branch.repo)
        last = latest.get(branch)
        same = last and (last.base, [step.part for step in last.steps]) == (tip, parts)
        # A mirror that was rebuilt has lost the commits that were only made for this.
        if not (last and same and await mirror.sizes([last.commit], "commit")):
            latest[branch] = await rehearse(await presence_checker(context, branch), tip, parts)
        done[branch] = latest[branch]
    return done


async def _differing_paths(
    context: ProjectContext, part: RepoAudit, done: Rehearsals
) -> tuple[str, ...]:
    rehearsal = done.get(Branch(part.repo, part.target_name))
    if rehearsal is None or part.obstacle:
        return tuple(each.path for each in part.differences)
    mirror = context.resolver.mirror(part.repo)
    (files,) = await changed_files(mirror, [(rehearsal.commit, part.source)])
    return tuple(file.path for file in files)
