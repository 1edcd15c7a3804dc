"""Deletes the branches of candidates that the train has no use for."""

from contextlib import suppress
from functools import partial

from bot.git.errors import MissingGitObject
from bot.github.errors import Forbidden, StateConflict
from bot.github.refs import delete_branch
from bot.report.train.commits import noreply_address
from bot.work.train.run import TrainRun, isolate_fault
from rules.keys import Branch
from rules.train.builds import candidate_channel


async def delete_unused_branches(run: TrainRun) -> None:
    context, train = run.context, run.train
    in_use = (*train.candidates, *(it.candidate for it in train.landings))
    live = {name for each in in_use for name in each.names}
    seen_to = run.memory.cleaned

    async def give_up(key: tuple[Branch, int]) -> None:
        seen_to[key] = True

    for branch in context.snapshot.tips:
        channel, key = candidate_channel(branch.name), (branch, context.copy.epoch)
        if not channel or branch.name in live or key in seen_to:
            continue
        async with isolate_fault(run, "spent candidate", partial(give_up, key)):
            if await _is_candidate_branch(run, branch, channel):
                await _delete(run, branch)
            seen_to[key] = True


async def _is_candidate_branch(run: TrainRun, branch: Branch, channel: str) -> bool:
    """Under a name that is no channel's any more, only the commit tells whose a branch is."""
    context = run.context
    if context.snapshot.project.channels_of(branch):
        return False
    if channel in context.snapshot.project.channels:
        return True
    try:
        (tip,) = await context.resolver.mirror(branch.repo).commits([context.snapshot.tips[branch]])
    except MissingGitObject:  # Unknown, so it is kept until the next sweep looks again.
        return False
    return tip.committer.email == noreply_address(await context.resolver.login())


async def _delete(run: TrainRun, branch: Branch) -> None:
    await run.lease.renew()
    with suppress(StateConflict, Forbidden):  # A rule may keep it. That is no reason to stop.
        await delete_branch(run.context.resolver.api(branch.repo), branch.name)
    await run.request_refresh(branch.repo, "push")
