"""What the lane does while the gate cannot decide: has copies read again, and waits."""

from collections.abc import Sequence

from bot.report.train import notices
from bot.work.train.facts import POLL_SECONDS
from bot.work.train.memory import Subject
from bot.work.train.run import TrainRun
from rules.train.causes import Cause
from rules.train.entries import QueueEntry
from rules.train.gate import Stale
from rules.train.questions import Unknown

WAIT_SECONDS = 5.0
_GRACE_SECONDS = 60.0
"""How long a fact or a copy may lack before people are told, and others go past what needs it."""


def end_wait(run: TrainRun, subject: Subject) -> None:
    run.memory.outdated_since.pop(subject, None)


async def wait(
    run: TrainRun, stale: Stale, entries: Sequence[QueueEntry], subject: Subject
) -> Cause | None:
    """Leave the entries undecided. Gives the reason to show once the same thing keeps lacking."""
    context = run.context
    for it in stale.outdated:
        if it.repo not in context.copy.repos:
            await context.reload(afresh=True)
            run.run_again_in(0)
        elif it.event and it not in run.refresh_requested:
            run.refresh_requested.add(it)
            await run.request_refresh(it.repo, it.event, it.number, it.comment)
    now, waits = (
        run.lease.clock.monotonic(),
        run.memory.outdated_since,
    )
    before = waits.get(subject, {})
    since = waits[subject] = {it: before.get(it, now) for it in stale.outdated or [None]}
    oldest = min(since, key=since.__getitem__)
    waited, least = now - since[oldest], WAIT_SECONDS if oldest else 2.0
    run.leave_undecided(entries, min(max(waited, least), POLL_SECONDS))
    unknown = Unknown(oldest.repo, "copies") if oldest else stale.unknown
    return unknown.cause if unknown and waited >= _GRACE_SECONDS else None


async def wait_and_tell(
    run: TrainRun, stale: Stale, entries: Sequence[QueueEntry], subject: Subject
) -> None:
    """For a candidate, which has no status comment of its own."""
    if (lasting := await wait(run, stale, entries, subject)) and entries:
        pull = entries[0].members[0].pull
        body = notices.still_waiting(lasting, run.context.names(pull.repo))
        await run.comment_once(f"unknown-{entries[0].id}", pull, body)
