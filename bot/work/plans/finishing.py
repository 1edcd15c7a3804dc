"""The commits that a plan comes to, and its completion."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from bot.store import train_history
from bot.work.context import ProjectContext
from rules.content import IsAncestor
from rules.keys import Branch, PullKey, Sha
from rules.plans.progress import StepState, locate_steps
from rules.plans.record import Reached, Record, Result, Terms, group_of
from rules.train.events import EventKind


async def finished(view: ProjectContext, issue: PullKey, terms: Terms, record: Record) -> Record:
    """A result stands while the branches move on, but not once they lose a step or a commit."""
    if record.complete:
        return record
    if record.result is None or not await stands(view, terms, record.result):
        record = replace(record, result=await _result(view, issue, terms))
    return replace(record, complete=record.result is not None and not record.unsigned)


async def stands(view: ProjectContext, terms: Terms, result: Result) -> bool:
    commits = {part.branch: part.commit for part in result.parts}
    if commits.keys() != set(_branches(view, terms)):
        return False
    return await _are_on_branches(view, commits) and await _has_landed(view, terms, {})


def _branches(view: ProjectContext, terms: Terms) -> list[Branch]:
    channel = view.snapshot.project.channels.get(terms.channel)
    repos = dict.fromkeys(key.repo for key in terms.keys)
    return [branch for repo in repos if channel and (branch := channel.branch_in(repo))]


async def _result(view: ProjectContext, issue: PullKey, terms: Terms) -> Result | None:
    """Where the train left each branch, so that a later push is no part of what is signed."""
    branches = _branches(view, terms)
    if not branches or not await _has_landed(view, terms, {}):
        return None
    landed = await _landings(view, issue)
    parts = []
    for branch in branches:
        commit = view.snapshot.tips[branch]
        if branch in landed:
            at = {branch: landed[branch]}
            if await _are_on_branches(view, at) and await _has_landed(view, terms, at):
                commit = landed[branch]
        mirror = view.resolver.mirror(branch.repo)
        await mirror.require_commits([commit])
        (found,) = await mirror.commits([commit])
        parts.append(Reached(branch, commit, found.tree))
    return Result(tuple(parts), view.services.clock.now())


async def _landings(view: ProjectContext, issue: PullKey) -> dict[Branch, Sha]:
    async with view.services.database.reading() as connection:
        newest_first = await train_history.of(connection, view.home, kinds=[EventKind.LANDED])
    return {
        part.branch: part.commit
        for record in reversed(newest_first.values())
        if any(request.group == group_of(issue) for request in record.requests)
        for part in record.parts
    }


async def _are_on_branches(view: ProjectContext, commits: Mapping[Branch, Sha]) -> bool:
    tips = view.snapshot.tips
    asked = [IsAncestor(it.repo, sha, tips[it]) for it, sha in commits.items() if it in tips]
    return len(asked) == len(commits) and all(await view.resolver.decide(lambda f: f.all(asked)))


async def _has_landed(view: ProjectContext, terms: Terms, at: Mapping[Branch, Sha]) -> bool:
    snapshot = replace(view.snapshot, tips={**view.snapshot.tips, **at}) if at else view.snapshot
    steps = await view.resolver.decide(partial(locate_steps, terms, snapshot))
    return all(step.state is StepState.LANDED for step in steps)
