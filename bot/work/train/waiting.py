"""What the lane does while the gate cannot decide: has copies read again, and waits."""

from collections.abc import Sequence

from bot.report.train import notices
from bot.work.train.facts import POLL_SECONDS
from bot.work.train.run import Subject, TrainRun
from rules.train.causes import Cause
from rules.train.entries import QueueEntry
from rules.train.gate import Stale
from rules.train.questions import Unknown
from rules.train.staleness import OutdatedCopy

WAIT_SECONDS = 5.0
_GRACE_SECONDS = 60.0
"""How long a fact or a copy may lack before people are told, and others go past what needs it."""


def end_wait(run: TrainRun, subject: Subject) -> None:
    run.memory.outdated_since.pop(subject, None)


async def wait(
    run: TrainRun, stale: Stale, entries: Sequence[QueueEntry], subject: Subject
) -> Cause | None:
    """Leave the entries undecided. Gives the reason to show once the same thing keeps lacking."""
    for it in stale.outdated:
        if it.repo not in run.context.copy.repos:
            await run.context.reload(afresh=True)
            run.run_again_in(0)
        elif it.event and _may_request_refresh(run, it):
            await run.request_refresh(it.repo, it.event, it.number, it.comment)
    now, waits = run.lease.clock.monotonic(), run.memory.outdated_since
    before = waits.get(subject, {})
    since = waits[subject] = {it: before.get(it, now) for it in stale.outdated or [None]}
    oldest = min(since, key=since.__getitem__)
    waited, least = now - since[oldest], WAIT_SECONDS if oldest else 2.0
    run.leave_undecided(entries, min(max(waited, least), POLL_SECONDS))
    unknown = Unknown(oldest.repo, "copies") if oldest else stale.unknown
    return unknown.cause if unknown and waited >= _GRACE_SECONDS else None


def _may_request_refresh(run: TrainRun, copy: OutdatedCopy) -> bool:
    """A refresh may wake this lane, so one that has changed nothing is repeated only later."""
    now, revision = run.lease.clock.monotonic(), run.context.copy.revisions[copy.repo]
    recent = {key: at for key, at in run.memory.refreshes.items() if now - at < WAIT_SECONDS}
    run.memory.refreshes = {(copy, revision): now} | recent
    return (copy, revision) not in recent


async def wait_and_comment(
    run: TrainRun, stale: Stale, entries: Sequence[QueueEntry], subject: Subject
) -> None:
    """Like `wait`, for a candidate, which has no status comment to show the reason in."""
    if cause := await wait(run, stale, entries, subject):
        await comment_on_wait(run, "unknown", entries, cause)


async def comment_on_wait(
    run: TrainRun, kind: str, entries: Sequence[QueueEntry], cause: Cause
) -> None:
    """Says once, on the first entry's first pull request, why their candidate waits."""
    if entries:
        pull = entries[0].members[0].pull
        body = notices.still_waiting(cause, run.context.names(pull.repo))
        await run.comment_once(f"{kind}-{entries[0].id}", pull, body)
