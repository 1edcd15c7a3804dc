"""Stores a change to the train, in one transaction with its history and its comments."""

import json
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime

from sqlalchemy.ext.asyncio import AsyncConnection

from bot.report.train import notices
from bot.store import checks, outbox, plans, train_history, trains
from bot.store.database import current_time
from bot.store.outbox import OutboxMessage
from bot.store.work import wake
from bot.work.context.loader import ProjectContext
from bot.work.failures import report_or_raise
from bot.work.locks import record_locks
from bot.work.receipts import HELD, UNQUEUE, WITH_RECEIPT, Receipt, stop_entry, untested_meaning
from bot.work.train.failure_receipts import failure_meaning
from rules.keys import PullKey, RepoId
from rules.train.events import EventKind, TrainEvent, TrainUpdate
from rules.train.freezes import active_freezes
from rules.train.landing import find_intent
from rules.train.mentions import Mentions, find_mentions
from rules.train.state import LandedPull, Train

SECTION = "train"
_CHANGES_THE_QUEUE = (EventKind.QUEUED, EventKind.DROPPED, EventKind.STRANDED, EventKind.PRESENT)
TrainChange = Callable[[Train], TrainUpdate]


async def update_train(
    connection: AsyncConnection,
    context: ProjectContext,
    change: TrainChange,
    home: RepoId | None = None,
) -> TrainUpdate:
    """Locks the train and applies `change` to it as it is now: a command may have changed it."""
    home = home or context.home
    before = await trains.lock(connection, home)
    update = change(before)
    train, now = update.train, current_time(connection)
    for event in update.events:
        number = await train_history.record(connection, home, event, now)
        try:
            await record_locks(connection, context, event, number)
        except Exception as error:  # The branch has moved, so the landing must be recorded.
            report_or_raise(error, "lock")
        await _notify(connection, context, event, number, train, now)
        if event.kind is EventKind.LANDED and event.candidate:
            asked_by = {entry.id: entry.by for entry in event.entries}
            intent = find_intent(before, event.candidate.id)
            by_api = intent.by_api if intent else ()
            closes = {it.pull: it for it in intent.closes} if intent else {}
            for part in event.candidate.parts:
                merged = part.branch in by_api and part.is_one_pull
                landed = (
                    LandedPull(
                        part.branch, it, asked_by[it.entry], now, merged, closes.get(it.pull)
                    )
                    for it in part.merges
                )
                train = replace(train, just_landed=(*train.just_landed, *landed))
    if train != before:
        await trains.put(connection, home, train)
        await plans.wake_lane(connection, home)
    if _shown_on_checks(train) != _shown_on_checks(before):
        await wake(connection, "checks", home)
    if any(event.kind in _CHANGES_THE_QUEUE for event in update.events):
        await wake(connection, "audit", home)
    return TrainUpdate(train, update.events)


def _shown_on_checks(train: Train) -> object:
    """What statuses show of it. What an entry waits for comes with its status comment's section."""
    queued = [entry.id for entry in train.entries], [it.merge.pull for it in train.just_landed]
    return active_freezes(train), train.pauses, train.branch_holds, queued


async def update_and_wake_train(
    connection: AsyncConnection, context: ProjectContext, change: TrainChange
) -> None:
    """Like `update_train`, for use from another lane."""
    await update_train(connection, context, change)
    await wake(connection, "train", context.home)


async def _notify(
    connection: AsyncConnection,
    context: ProjectContext,
    event: TrainEvent,
    number: int,
    train: Train,
    now: datetime,
) -> None:
    pulls = (it for it in notices.recipients(event) if it.repo in context.copy.repos)
    rendered = {pull: _render_notice(context, event, pull) for pull in pulls}
    told = [pull for pull, (body, _) in rendered.items() if body]
    mentions = find_mentions(event, told, context.snapshot.pulls, train)
    for pull, (body, last) in rendered.items():
        if body:
            marker = f"train-{notices.dedup_key(event) or number}-{pull.number}"
            if entries := _receipt_entries(context, event, now, pull, train):
                own = await context.resolver.login()
                marker = WITH_RECEIPT + marker
                on = pull.repo, pull.number
                body = Receipt(author=own, url="", at=now, commands=entries, on=on).under(body)
            who = mentions.get(pull, Mentions())
            message = OutboxMessage(
                marker, pull.repo, pull.number, body, writers=who.writers, authors=who.authors
            )
            await outbox.post_once(connection, context.home, message)
        if last and not train.entries_with(pull):
            await checks.put_section(connection, context.home, pull, SECTION, last)


def _receipt_entries(
    context: ProjectContext, event: TrainEvent, at: datetime, pull: PullKey, train: Train
) -> tuple[str, ...]:
    """What the notice's receipt says of the restrictions that it tells of."""
    if event.kind is EventKind.LANDED and event.entries[0].forced:
        return (f"{UNQUEUE}\n{untested_meaning(event.entries[0])}",)
    stop = event.cause if event.kind is EventKind.FROZEN else None
    if stop and stop.branch and stop.commit:
        return (stop_entry(context, stop.branch, stop, train.freezes[-1].channel),)
    repos = {branch.repo for it in train.branch_holds if pull in it.owed for branch in it.branches}
    meanings = [failure_meaning(context, event, at, pull)]
    if event.kind is EventKind.STRANDED and repos:
        meanings.append(f"{HELD} {json.dumps([event.entries[0].channel, sorted(repos)])}")
    return tuple(f"{UNQUEUE}\n{meaning}" for meaning in meanings if meaning)


def _render_notice(
    context: ProjectContext, event: TrainEvent, pull: PullKey
) -> tuple[str | None, str | None]:
    """The comment, and the status comment's last word. A fault here must not undo the event."""
    try:
        names = context.names(pull.repo)
        comment = notices.render_event(event, pull, names)
        return comment, notices.render_final_status(event, pull, names)
    except Exception as error:
        report_or_raise(error, "notice")
        return notices.render_fallback(event), notices.render_fallback(event)
