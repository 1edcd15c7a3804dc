"""Keeps a failure in the train across a lost store, in the receipts of the bot's comments."""

from collections.abc import Collection
from datetime import datetime

from pydantic import AwareDatetime, BaseModel
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store import train_history
from bot.store.train_history import HistoryRecord, QueueRequest
from bot.store.work import wake
from bot.work.context.loader import ProjectContext
from rules.keys import Branch, PullKey, RepoId, Sha
from rules.train.causes import FAILED_IN_CI, Cause, CheckNote, ReasonCode
from rules.train.events import EventKind, TrainEvent

FAILED, QUEUED_AGAIN = "failed", "queued-again"
"""Each begins the first line of what a receipt's command was taken to mean."""
_MOST_CHECKS = 10


class _Failure(BaseModel, frozen=True):
    """Its keys are on GitHub for good: rename none."""

    heads: tuple[tuple[RepoId, int, Sha], ...]
    by: str
    queued_at: AwareDatetime
    channel: str
    code: ReasonCode
    branch: tuple[RepoId, str]
    checks: tuple[tuple[str, str, str | None], ...]


class _Pulls(BaseModel, frozen=True):
    pulls: tuple[tuple[RepoId, int], ...]


def failure_meaning(context: ProjectContext, event: TrainEvent, pull: PullKey) -> str | None:
    """For the notice that CI has failed a unit. It names only what that one's readers may see."""
    cause, left = event.cause, event.kind in (EventKind.DROPPED, EventKind.STRANDED)
    if not (left and cause and cause.branch and cause.code in FAILED_IN_CI):
        return None
    entry, may_show = event.entries[0], context.names(pull.repo).may_show
    shown = may_show(cause.branch.repo)
    failure = _Failure(
        heads=tuple(
            (it.pull.repo, it.pull.number, it.head)
            for it in entry.members
            if may_show(it.pull.repo)
        ),
        by=entry.by,
        queued_at=entry.at.replace(microsecond=0),
        channel=entry.channel,
        code=cause.code,
        branch=(cause.branch.repo, cause.branch.name if shown else ""),
        checks=tuple((it.name, it.result, it.url) for it in cause.checks[:_MOST_CHECKS] if shown),
    )
    return None if entry.trial else f"{FAILED} {failure.model_dump_json()}"


async def queued_again_meaning(connection: AsyncConnection, queued: Collection[PullKey]) -> str:
    """For the reply that queues these. Empty unless that ends a failure."""
    left = await train_history.departures(connection, {key.repo for key in queued})
    failed = sorted((it.repo, it.number) for it in queued if it in left and left[it].is_blamed)
    return f"{QUEUED_AGAIN} {_Pulls(pulls=tuple(failed)).model_dump_json()}" if failed else ""


async def restore_failure(
    context: ProjectContext, by: str, at: datetime, meaning: str, connection: AsyncConnection
) -> None:
    """Puts into the history what a receipt says of a failure, or of its end.

    Receipts of different repositories may be read out of order, so times are compared.
    """
    word, _, value = meaning.partition(" ")
    left = await train_history.departures(connection, context.copy.repos)
    if word == FAILED:
        failure = _Failure.model_validate_json(value)
        record = _record(failure, at)
        (request,) = record.requests
        left = {key: it for key, it in left.items() if it.at >= failure.queued_at}
        known = (left.get(key) for key, _ in request.heads)
        if not all(it and it.is_blamed and set(it.heads) >= set(request.heads) for it in known):
            await train_history.add(connection, context.home, record)  # Or a mate's notice has.
    else:
        keys = [PullKey(*each) for each in _Pulls.model_validate_json(value).pulls]
        left = {key: it for key, it in left.items() if it.at.replace(microsecond=0) <= at}
        heads = tuple((key, dict(left[key].heads)[key]) for key in keys if key in left)
        if heads:  # The entry itself was lost with the store.
            requests = (QueueRequest(0, by, "", heads),)
            ended = HistoryRecord(EventKind.DROPPED, at, by, requests, Cause(ReasonCode.REPLACED))
            await train_history.add(connection, context.home, ended)
    await wake(connection, "checks", context.home)


def _record(failure: _Failure, at: datetime) -> HistoryRecord:
    heads = tuple((PullKey(repo, number), head) for repo, number, head in failure.heads)
    checks = tuple(CheckNote(*each) for each in failure.checks)
    cause = Cause(failure.code, Branch(*failure.branch), checks=checks)
    request = QueueRequest(0, failure.by, failure.channel, heads)
    return HistoryRecord(EventKind.DROPPED, at, requests=(request,), cause=cause)
