"""`/merge-train force`, and the tips that it leaves to be tested."""

from dataclasses import replace
from functools import partial

from bot.report.train import replies
from bot.work.receipts import untested_meaning
from bot.work.train import enqueue
from bot.work.train.github_facts import read_ref
from bot.work.train.run import TrainRun
from bot.work.triggers.command import CommandContext
from bot.work.triggers.trigger import Accepted, Declined
from rules.language.commands import ForceCommand
from rules.train.blame import follow_forced_tip
from rules.train.causes import Cause, ReasonCode
from rules.train.force import find_force_refusals


async def force(command: CommandContext, args: ForceCommand) -> Accepted:
    """Only a comment or a review, as its author wrote it, ever gets here."""
    why = Cause(
        ReasonCode.FORCED, names=(command.author,), detail=args.why, written_in=command.repo
    )
    options = enqueue.EnqueueOptions(hotfix=True, forced=why)
    entries = await enqueue.make_entries(command, [command.open_pull().key], options)
    accepted = await enqueue.accept_entries(command, entries)
    (entry,) = entries
    if refusals := await enqueue.decide_now(command, partial(find_force_refusals, entry=entry)):
        raise Declined(replies.declined(refusals, command.names))
    return replace(accepted, meaning=f"{accepted.meaning}\n{untested_meaning(entry)}".lstrip())


async def follow_forced_tips(run: TrainRun) -> None:
    """Asks git where each paused branch is, as the copies may lack the forced landing."""
    project, tips = run.snapshot.project, run.snapshot.tips
    for pause in run.train.pauses:
        branch = pause.branch
        if not pause.forced or branch.repo in run.snapshot.git_down:
            continue
        if not project.channels_of(branch):
            # It may come back to a channel, and a project that it has joined takes the pause along.
            deleted = branch.repo in project.repos and branch not in tips
            await run.change(follow_forced_tip, pause, None if deleted else "")
        elif tips.get(branch) != pause.tip:
            async with run.deferring_outage():
                tip = await read_ref(run.context, branch)
                await run.change(follow_forced_tip, pause, tip or "")
