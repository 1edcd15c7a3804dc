"""Deletes the branches of candidates that the train has no use for."""

from contextlib import suppress
from functools import partial

from cachetools import LRUCache

from bot.git.errors import MissingGitObject
from bot.github.errors import Forbidden, StateConflict
from bot.github.reviews import delete_branch
from bot.report.train.commits import noreply_address
from bot.work.train.faults import contained
from bot.work.train.run import TrainRun
from rules.keys import Branch
from rules.train.builds import candidate_channel


async def delete_spent(shift: TrainRun) -> None:
    view, train = shift.view, shift.train
    in_use = (*train.candidates, *(it.candidate for it in train.landings))
    live = {name for each in in_use for name in each.names}
    seen_to = view.services.cache(_SeenTo, view.home)

    async def give_up(key: tuple[Branch, int]) -> None:
        seen_to[key] = True

    for branch in view.snapshot.tips:
        channel, key = candidate_channel(branch.name), (branch, view.copy.epoch)
        if not channel or branch.name in live or key in seen_to:
            continue
        async with contained(shift, "spent candidate", partial(give_up, key)):
            if await _is_the_trains(shift, branch, channel):
                await _delete(shift, branch)
            seen_to[key] = True


async def _is_the_trains(shift: TrainRun, branch: Branch, channel: str) -> bool:
    """Under a name that is no channel's any more, only the commit tells whose a branch is."""
    view = shift.view
    if view.snapshot.project.channels_of(branch):
        return False
    if channel in view.snapshot.project.channels:
        return True
    try:
        (tip,) = await view.resolver.mirror(branch.repo).commits([view.snapshot.tips[branch]])
    except MissingGitObject:  # Unknown, so it is kept until the next sweep looks again.
        return False
    return tip.committer.email == noreply_address((await view.services.github.identity()).login)


async def _delete(shift: TrainRun, branch: Branch) -> None:
    await shift.lease.renew()
    with suppress(StateConflict, Forbidden):  # A rule may keep it. That is no reason to stop.
        await delete_branch(shift.view.resolver.api(branch.repo), branch.name)
    await shift.nudge(branch.repo, "push")


class _SeenTo(LRUCache[tuple[Branch, int], bool]):
    """The copies go on showing a branch for a moment. Each is tried once in a sweep."""

    def __init__(self) -> None:
        super().__init__(1000)
