"""What the lane does while the gate cannot decide: has copies read again, and waits."""

from collections.abc import Sequence

from bot.report.train import notices
from bot.work.train.facts import POLL_SECONDS
from bot.work.train.shift import Shift
from bot.work.view import look
from rules.train.causes import Cause
from rules.train.gate import Stale
from rules.train.state import Entry

WAIT_SECONDS = 5.0
_GRACE_SECONDS = 60.0
"""How long a fact may be unknown before people are told, and others go past what needs it."""

Subject = tuple[str, int]
"""What was asked, and the number of the entry or candidate."""


class _UnknownSince(dict[Subject, float]):
    pass


def end_wait(shift: Shift, subject: Subject) -> None:
    shift.view.services.cache(_UnknownSince, shift.view.home).pop(subject, None)


async def wait(
    shift: Shift, stale: Stale, entries: Sequence[Entry], subject: Subject
) -> Cause | None:
    """Leave the entries undecided. Gives the reason to show once a fact stays unknown."""
    view = shift.view
    for it in stale.outdated:
        if it.repo not in view.copy.repos:
            await look(view.services, view.home, afresh=True)
            shift.come_back(0)
        elif it.event and it not in shift.nudged:
            shift.nudged.add(it)
            await shift.nudge(it.repo, it.event, it.number, it.comment)
    if stale.unknown is None:
        end_wait(shift, subject)
        shift.leave_undecided(entries, WAIT_SECONDS)
        return None
    now = view.services.clock.monotonic()
    waited = now - view.services.cache(_UnknownSince, view.home).setdefault(subject, now)
    shift.leave_undecided(entries, min(max(waited, 2.0), POLL_SECONDS))
    return stale.unknown.cause if waited >= _GRACE_SECONDS else None


async def wait_and_tell(
    shift: Shift, stale: Stale, entries: Sequence[Entry], subject: Subject
) -> None:
    """For a candidate, which has no status comment of its own."""
    if (lasting := await wait(shift, stale, entries, subject)) and entries:
        pull = entries[0].members[0].pull
        body = notices.waiting(lasting, shift.view.names(pull.repo))
        await shift.say_once(f"unknown-{entries[0].id}", pull, body)
