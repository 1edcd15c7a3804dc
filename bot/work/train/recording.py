"""Stores a change to the train, in one transaction with its history and its comments."""

import json
from collections.abc import Callable
from dataclasses import replace

from sqlalchemy.ext.asyncio import AsyncConnection

from bot.report.train import notices
from bot.store import checks, outbox, plans, train_history
from bot.store import train as trains
from bot.store.outbox import OutboxMessage
from bot.store.work import wake
from bot.work.commands.freezing import stop_entry
from bot.work.context import ProjectContext
from bot.work.failures import set_aside
from bot.work.locks import record_locks
from bot.work.refresh.receipts import HELD, UNQUEUE, WITH_RECEIPT, Receipt
from rules.keys import PullKey, RepoId
from rules.train.events import Event, EventKind, Update
from rules.train.freezes import freezes_of
from rules.train.landing import landing_of
from rules.train.state import Arrival, Train

SECTION = "train"
_CHANGES_THE_QUEUE = (EventKind.QUEUED, EventKind.DROPPED, EventKind.STRANDED, EventKind.PRESENT)
Change = Callable[[Train], Update]


async def apply(
    connection: AsyncConnection, view: ProjectContext, change: Change, home: RepoId | None = None
) -> Update:
    """`change` is given the train as it is now, which a command may just have changed."""
    home = home or view.home
    before = await trains.lock(connection, home)
    update = change(before)
    train, now = update.train, view.services.clock.now()
    for event in update.events:
        number = await train_history.record(connection, home, event, now)
        try:
            await record_locks(connection, view, event, number)
        except Exception as error:  # The branch has moved, so the landing must be recorded.
            set_aside(view.services, error, "lock")
        await _tell(connection, view, event, number, train)
        if event.kind is EventKind.LANDED and event.candidate:
            asked_by = {entry.id: entry.by for entry in event.entries}
            intent = landing_of(before, event.candidate.id)
            by_api = intent.by_api if intent else ()
            arrivals = (
                Arrival(
                    part.branch,
                    merge,
                    asked_by[merge.entry],
                    now,
                    merged=part.branch in by_api and part.is_one_pull,
                )
                for part in event.candidate.parts
                for merge in part.merges
            )
            train = replace(train, arrivals=(*train.arrivals, *arrivals))
    if train != before:
        await trains.put(connection, home, train)
        await plans.wake_lane(connection, home)
    if freezes_of(train) != freezes_of(before):
        await wake(connection, "checks", home)
    if any(event.kind in _CHANGES_THE_QUEUE for event in update.events):
        await wake(connection, "audit", home)
    return Update(train, update.events)


async def command(connection: AsyncConnection, view: ProjectContext, change: Change) -> None:
    """The same, from another lane."""
    await apply(connection, view, change)
    await wake(connection, "train", view.home)


async def _tell(
    connection: AsyncConnection, view: ProjectContext, event: Event, number: int, train: Train
) -> None:
    for pull in notices.audience(event):
        if pull.repo not in view.copy.repos:
            continue
        body, last = _words(view, event, pull)
        if body:
            marker = f"train-{notices.occasion(event) or number}-{pull.number}"
            if lasting := _lasting(view, event, pull, train):
                own, now = (await view.services.github.identity()).login, view.services.clock.now()
                marker = WITH_RECEIPT + marker
                on = pull.repo, pull.number
                body = Receipt(author=own, url="", at=now, commands=lasting, on=on).under(body)
            message = OutboxMessage(marker, pull.repo, pull.number, body)
            await outbox.post_once(connection, view.home, message)
        if last and not train.entries_with(pull):
            await checks.put_section(connection, view.home, pull, SECTION, last)


def _lasting(view: ProjectContext, event: Event, pull: PullKey, train: Train) -> tuple[str, ...]:
    """What the notice's receipt says of the restrictions that it tells of."""
    stop = event.cause if event.kind is EventKind.FROZEN else None
    if stop and stop.branch and stop.commit:
        return (stop_entry(view, stop.branch, stop.commit, train.freezes[-1].channel),)
    repos = {branch.repo for it in train.holds if pull in it.owed for branch in it.branches}
    if event.kind is EventKind.STRANDED and repos:
        return (f"{UNQUEUE}\n{HELD} {json.dumps([event.entries[0].channel, sorted(repos)])}",)
    return ()


def _words(view: ProjectContext, event: Event, pull: PullKey) -> tuple[str | None, str | None]:
    """The comment, and the status comment's last word. A fault here must not undo the event."""
    try:
        names = view.names(pull.repo)
        return notices.comment(event, pull, names), notices.parting(event, pull, names)
    except Exception as error:
        set_aside(view.services, error, "notice")
        return notices.unworded(event), notices.unworded(event)
