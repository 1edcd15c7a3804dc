"""The commits that a plan comes to, and its completion."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from bot.store import train_history
from bot.store.database import Database
from bot.work.context import ProjectContext
from rules.content import IsAncestor
from rules.keys import Branch, PullKey, Sha
from rules.plans.progress import StepState, locate_steps
from rules.plans.record import LandedCommit, PlanRecord, PlanResult, ResolvedPlan, queue_group
from rules.train.events import EventKind


async def with_completion(
    context: ProjectContext,
    database: Database,
    issue: PullKey,
    resolved: ResolvedPlan,
    record: PlanRecord,
) -> PlanRecord:
    """A result stands while the branches move on, but not once they lose a step or a commit."""
    if record.complete:
        return record
    if record.result is None or not await result_holds(context, resolved, record.result):
        record = replace(record, result=await _result(context, database, issue, resolved))
    return replace(record, complete=record.result is not None and not record.unsigned)


async def result_holds(context: ProjectContext, resolved: ResolvedPlan, result: PlanResult) -> bool:
    commits = {part.branch: part.commit for part in result.parts}
    if commits.keys() != set(_branches(context, resolved)):
        return False
    return await _are_on_branches(context, commits) and await _has_landed(context, resolved, {})


def _branches(context: ProjectContext, resolved: ResolvedPlan) -> list[Branch]:
    channel = context.snapshot.project.channels.get(resolved.channel)
    repos = dict.fromkeys(key.repo for key in resolved.keys)
    return [branch for repo in repos if channel and (branch := channel.branch_in(repo))]


async def _result(
    context: ProjectContext, database: Database, issue: PullKey, resolved: ResolvedPlan
) -> PlanResult | None:
    """Where the train left each branch, so that a later push is no part of what is signed."""
    branches = _branches(context, resolved)
    if not branches or not await _has_landed(context, resolved, {}):
        return None
    landed = await _landings(context, database, issue)
    parts = []
    for branch in branches:
        commit = context.snapshot.tips[branch]
        if branch in landed:
            at = {branch: landed[branch]}
            if await _are_on_branches(context, at) and await _has_landed(context, resolved, at):
                commit = landed[branch]
        mirror = context.resolver.mirror(branch.repo)
        await mirror.require_commits([commit])
        (found,) = await mirror.commits([commit])
        parts.append(LandedCommit(branch, commit, found.tree))
    return PlanResult(tuple(parts), database.clock.now())


async def _landings(
    context: ProjectContext, database: Database, issue: PullKey
) -> dict[Branch, Sha]:
    async with database.reading() as connection:
        newest_first = await train_history.list_events(
            connection, context.home, kinds=[EventKind.LANDED]
        )
    return {
        part.branch: part.commit
        for record in reversed(newest_first.values())
        if any(request.group == queue_group(issue) for request in record.requests)
        for part in record.parts
    }


async def _are_on_branches(context: ProjectContext, commits: Mapping[Branch, Sha]) -> bool:
    tips = context.snapshot.tips
    asked = [IsAncestor(it.repo, sha, tips[it]) for it, sha in commits.items() if it in tips]
    return len(asked) == len(commits) and all(await context.resolver.decide(lambda f: f.all(asked)))


async def _has_landed(
    context: ProjectContext, resolved: ResolvedPlan, at: Mapping[Branch, Sha]
) -> bool:
    snapshot = (
        replace(context.snapshot, tips={**context.snapshot.tips, **at}) if at else context.snapshot
    )
    steps = await context.resolver.decide(partial(locate_steps, resolved, snapshot))
    return all(step.state is StepState.LANDED for step in steps)
