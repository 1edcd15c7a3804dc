"""Builds the documents for the train's queue and history."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from urllib.parse import quote

from bot.report.decisions import describe_past
from bot.report.site import documents
from bot.report.train.causes import describe_failure, explain
from bot.report.train.status import describe_position
from bot.store.train_history import HistoryRecord, QueueRequest
from bot.web.site.refs import RefBuilder
from rules.project import Channel
from rules.train.candidates import CandidatePart
from rules.train.causes import Cause, ReasonCode
from rules.train.ci_history import find_flaky_checks
from rules.train.events import EventKind
from rules.train.positions import QueuePosition, list_positions
from rules.train.state import Train


def queue_positions(train: Train) -> list[QueuePosition]:
    return list_positions(train, dict(train.targets))


def queue_entry(position: QueuePosition, builder: RefBuilder) -> documents.SiteQueueEntry:
    unit = position.entry
    # The estimate has a field, and a page shows it in the reader's time zone.
    timeless = replace(position, entry=replace(unit, estimate=None))
    return documents.SiteQueueEntry(
        id=unit.id,
        stage=position.stage.value,
        pulls=builder.refs(member.pull for member in unit.members),
        by=unit.by,
        at=unit.at,
        priority=unit.priority.name.lower(),
        hotfix=unit.hotfix,
        trial=unit.trial,
        candidate=position.candidate.name if position.candidate else None,
        summary=describe_position(timeless, builder.names),
        waits=tuple(_reason(cause, builder) for cause in position.waits),
        estimate=unit.estimate,
        forced=unit.forced is not None,
    )


def flaky_checks(
    train: Train, channel: Channel, builder: RefBuilder
) -> tuple[documents.SiteFlakyCheck, ...]:
    return tuple(
        documents.SiteFlakyCheck(builder.names.repo(it.branch.repo), it.name, it.flakes, it.runs)
        for it in find_flaky_checks(train.runs)
        if channel.branch_in(it.branch.repo) == it.branch
    )


def history_events(
    records: Mapping[int, HistoryRecord], builder: RefBuilder
) -> tuple[documents.SiteEvent, ...]:
    return tuple(_event(number, record, builder) for number, record in records.items())


def _event(number: int, record: HistoryRecord, builder: RefBuilder) -> documents.SiteEvent:
    locks = f"{builder.api}/history/{number}/locks" if record.kind is EventKind.LANDED else None
    cause = record.cause
    frozen = cause.names[0] if cause and cause.code is ReasonCode.FROZEN else None
    return documents.SiteEvent(
        id=number,
        kind=record.kind.value,
        at=record.at,
        by=record.by,
        channel=record.requests[0].channel if record.requests else frozen,
        pulls=builder.refs(record.pulls),
        reason=_past_reason(record.kind, cause, builder) if cause else None,
        candidate=record.candidate,
        moves=tuple(
            _move(part, record.parts, locks, builder)
            for part in record.parts
            if part.branch.repo in builder.project.repos
        ),
        requests=tuple(_request(it, builder) for it in record.requests),
    )


def _request(request: QueueRequest, builder: RefBuilder) -> documents.SiteRequest:
    pulls, forced = builder.refs(pull for pull, _ in request.heads), request.forced
    waivers = tuple(_reason(it, builder) for it in (forced, *request.waivers) if it)
    return documents.SiteRequest(request.by, pulls, request.hotfix, forced is not None, waivers)


def _move(
    part: CandidatePart, parts: Sequence[CandidatePart], locks: str | None, builder: RefBuilder
) -> documents.SiteBranchMove:
    repo = builder.names.repo(part.branch.repo)
    url = builder.names.url(part.branch.repo, "compare", f"{part.base}...{part.commit}")
    lock = f"{locks}/{quote(repo, safe='')}" if locks and part.merges else None
    if lock and sum(it.branch.repo == part.branch.repo for it in parts) > 1:
        lock += f"?branch={quote(part.branch.name, safe='')}"
    return documents.SiteBranchMove(
        repo, part.branch.name, part.base, part.commit, part.tree, url, lock
    )


def _past_reason(kind: EventKind, cause: Cause, builder: RefBuilder) -> documents.SiteReason:
    """A failed test blames nobody yet. The advice comes with the event that drops a unit."""
    if kind is EventKind.FAILED and cause.code is ReasonCode.CHECKS_FAILED:
        return documents.SiteReason(cause.code.value, describe_failure(cause, builder.names))
    past = describe_past(kind, cause, builder.names)
    return documents.SiteReason(cause.code.value, past) if past else _reason(cause, builder)


def _reason(cause: Cause, builder: RefBuilder) -> documents.SiteReason:
    return documents.SiteReason(cause.code.value, explain(cause, builder.names))
