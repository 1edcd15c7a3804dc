"""Builds the documents for the train's queue, alerts and history."""

from collections.abc import Iterator, Mapping
from urllib.parse import quote

from bot.report.decisions import describe_past
from bot.report.site import documents
from bot.report.site.labels import TRAIN_ALERTS
from bot.report.train.causes import describe_failure, explain
from bot.report.train.status import describe_position
from bot.store.train_history import HistoryRecord, QueueRequest
from bot.web.site.refs import RefBuilder
from rules.keys import Branch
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
        summary=describe_position(position, builder.names),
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


def train_alerts(
    train: Train, channel: Channel, builder: RefBuilder
) -> Iterator[documents.SiteFinding]:
    def alert(code: str, severity: str, cause: Cause) -> documents.SiteFinding:
        detail, about = explain(cause, builder.names), builder.refs(cause.others)
        return documents.SiteFinding(
            code, severity, TRAIN_ALERTS[code], detail, channel=channel.name, about=about
        )

    branches = {Branch(*pair) for pair in channel.branches.items()}
    for hold in train.branch_holds:
        if hold.branches & branches:
            yield alert("landing_unfinished", "urgent", hold.reason)
    for freeze in train.freezes:
        if freeze.channel == channel.name:
            code, severity = ("stopped", "urgent") if freeze.cause else ("frozen", "blocked")
            yield alert(code, severity, freeze.reason)
    for pause in train.pauses:
        if pause.branch in branches:
            yield alert("untested" if pause.is_untested else "paused", "blocked", pause.reason)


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
            _move(part, locks, builder)
            for part in record.parts
            if part.branch.repo in builder.project.repos
        ),
        requests=tuple(_request(it, builder) for it in record.requests),
    )


def _request(request: QueueRequest, builder: RefBuilder) -> documents.SiteRequest:
    pulls, forced = builder.refs(pull for pull, _ in request.heads), request.forced
    waivers = tuple(_reason(it, builder) for it in (forced, *request.waivers) if it)
    return documents.SiteRequest(request.by, pulls, request.hotfix, forced is not None, waivers)


def _move(part: CandidatePart, locks: str | None, builder: RefBuilder) -> documents.SiteBranchMove:
    repo = builder.names.repo(part.branch.repo)
    url = builder.names.url(part.branch.repo, "compare", f"{part.base}...{part.commit}")
    lock = f"{locks}/{quote(repo, safe='')}" if locks and part.merges else None
    return documents.SiteBranchMove(
        repo, part.branch.name, part.base, part.commit, part.tree, url, lock
    )


def _past_reason(kind: EventKind, cause: Cause, builder: RefBuilder) -> documents.SiteReason:
    """A failed test blames nobody yet. The cure comes with the event that drops a unit."""
    if kind is EventKind.FAILED and cause.code is ReasonCode.CHECKS_FAILED:
        return documents.SiteReason(cause.code.value, describe_failure(cause, builder.names))
    past = describe_past(kind, cause, builder.names)
    return documents.SiteReason(cause.code.value, past) if past else _reason(cause, builder)


def _reason(cause: Cause, builder: RefBuilder) -> documents.SiteReason:
    return documents.SiteReason(cause.code.value, explain(cause, builder.names))
