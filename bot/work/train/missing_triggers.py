"""Names the trigger that CI lacks as soon as a unit is queued, before anyone waits for a check."""

from functools import partial

from bot.work.train.run import TrainRun, isolate_fault
from bot.work.train.waiting import comment_on_wait
from rules.train.entries import QueueEntry
from rules.train.workflow_triggers import find_missing_trigger


async def report_missing_triggers(run: TrainRun) -> None:
    """It is only advice: the unit is tested all the same, as a check may come from elsewhere."""
    looked_at = run.memory.triggers_read
    looked_at.intersection_update(entry.id for entry in run.train.entries)
    for entry in run.train.entries:
        known = run.targets.keys() >= entry.branches and entry.id not in run.undecided
        if known and entry.id not in looked_at and entry.id <= run.max_entry_id:
            looked_at.add(entry.id)
            async with isolate_fault(run, "workflow"):
                await _report(run, entry)


async def _report(run: TrainRun, entry: QueueEntry) -> None:
    for branch in sorted(it for it in entry.branches if it.repo not in run.snapshot.git_down):
        members = [it for it in entry.members if it.branch == branch]
        find = partial(find_missing_trigger, entry.channel, run.targets[branch], members)
        if cause := await run.context.resolver.decide(find):
            await comment_on_wait(run, f"trigger-{branch.repo}", [entry], cause)
