"""Keeps a failure in the train across a lost store, in the receipts of the bot's comments."""

from collections.abc import Collection
from datetime import datetime

from pydantic import AwareDatetime, BaseModel
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store import train_history
from bot.store.train_history import LOST_ENTRY, HistoryRecord, QueueRequest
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
    at: AwareDatetime
    channel: str
    code: ReasonCode
    branch: tuple[RepoId, str]
    checks: tuple[tuple[str, str, str | None], ...]


class _Ended(BaseModel, frozen=True):
    """Names each failure by its own time, as GitHub's clock may differ. Rename no key."""

    failures: tuple[tuple[RepoId, int, AwareDatetime], ...]


def failure_meaning(
    context: ProjectContext, event: TrainEvent, at: datetime, pull: PullKey
) -> str | None:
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
        at=at,
        channel=entry.channel,
        code=cause.code,
        branch=(cause.branch.repo, cause.branch.name if shown else ""),
        checks=tuple((it.name, it.result, it.url) for it in cause.checks[:_MOST_CHECKS] if shown),
    )
    return None if entry.trial else f"{FAILED} {failure.model_dump_json()}"


async def queued_again_meaning(connection: AsyncConnection, queued: Collection[PullKey]) -> str:
    """For the reply that queues these. Empty unless that ends a failure."""
    left = await train_history.departures(connection, {key.repo for key in queued})
    blamed = (key for key in queued if key in left and left[key].is_blamed)
    failures = tuple(sorted((key.repo, key.number, left[key].at) for key in blamed))
    return f"{QUEUED_AGAIN} {_Ended(failures=failures).model_dump_json()}" if failures else ""


async def restore_failure(
    context: ProjectContext, by: str, meaning: str, connection: AsyncConnection
) -> None:
    """Puts into the history what a receipt says of a failure, or of its end."""
    word, _, value = meaning.partition(" ")
    if word == FAILED:
        await _restore(connection, context, _Failure.model_validate_json(value))
    else:
        await _end(connection, context, by, _Ended.model_validate_json(value))
    await wake(connection, "checks", context.home)


async def _restore(connection: AsyncConnection, context: ProjectContext, failure: _Failure) -> None:
    heads = tuple((PullKey(repo, number), head) for repo, number, head in failure.heads)
    left = await train_history.departures(connection, context.copy.repos)
    known = (left.get(key) for key, _ in heads)
    if all(it and it.at == failure.at and set(it.heads) >= set(heads) for it in known):
        return  # The notice on another member of the unit has restored it.
    checks = tuple(CheckNote(*each) for each in failure.checks)
    cause = Cause(failure.code, Branch(*failure.branch), checks=checks)
    request = QueueRequest(LOST_ENTRY, failure.by, failure.channel, heads)
    record = HistoryRecord(EventKind.DROPPED, failure.at, requests=(request,), cause=cause)
    await train_history.add(connection, context.home, record)


async def _end(
    connection: AsyncConnection, context: ProjectContext, by: str, ended: _Ended
) -> None:
    """Needs neither the failure nor its pull request, as either may be read later."""
    for repo, number, at in ended.failures:
        request = QueueRequest(LOST_ENTRY, by, "", ((PullKey(repo, number), Sha("")),))
        record = HistoryRecord(EventKind.DROPPED, at, by, (request,), Cause(ReasonCode.REPLACED))
        await train_history.add(connection, context.home, record)
