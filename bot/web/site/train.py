"""The train's queue, its alarms and its history, as documents."""

from collections.abc import Iterator, Mapping
from urllib.parse import quote

from bot.report.site import documents
from bot.report.site.labels import TRAIN_ALERTS
from bot.report.train.causes import describe_failure, explain
from bot.report.train.status import describe_position
from bot.store.train_history import HistoryRecord
from bot.web.site.naming import Namer
from rules.keys import Branch
from rules.project import Channel
from rules.train.candidates import CandidatePart
from rules.train.causes import Cause, ReasonCode
from rules.train.events import EventKind
from rules.train.positions import QueuePosition, list_positions
from rules.train.state import Train


def queue(train: Train) -> list[QueuePosition]:
    return list_positions(train, dict(train.targets))


def entry(place: QueuePosition, namer: Namer) -> documents.Entry:
    unit = place.entry
    return documents.Entry(
        id=unit.id,
        stage=place.stage.value,
        pulls=namer.refs(member.pull for member in unit.members),
        by=unit.by,
        at=unit.at,
        priority=unit.priority.name.lower(),
        hotfix=unit.hotfix,
        trial=unit.trial,
        candidate=place.candidate.name if place.candidate else None,
        summary=describe_position(place, namer.names),
        waits=tuple(_reason(cause, namer) for cause in place.waits),
    )


def alerts(train: Train, channel: Channel, namer: Namer) -> Iterator[documents.Finding]:
    def alert(code: str, severity: str, cause: Cause) -> documents.Finding:
        detail, about = explain(cause, namer.names), namer.refs(cause.others)
        return documents.Finding(
            code, severity, TRAIN_ALERTS[code], detail, channel=channel.name, about=about
        )

    branches = {Branch(*pair) for pair in channel.branches.items()}
    for hold in train.holds:
        if hold.branches & branches:
            owed = Cause(ReasonCode.HELD, others=tuple(sorted(hold.owed)))
            yield alert("landing_unfinished", "urgent", owed)
    for freeze in train.freezes:
        if freeze.channel == channel.name:
            code, severity = ("stopped", "urgent") if freeze.cause else ("frozen", "blocked")
            yield alert(code, severity, freeze.reason)
    for pause in train.pauses:
        if pause.branch in branches:
            yield alert(
                "paused",
                "blocked",
                Cause(ReasonCode.PAUSED, pause.branch, checks=pause.cause.checks),
            )


def events(records: Mapping[int, HistoryRecord], namer: Namer) -> tuple[documents.Event, ...]:
    return tuple(_event(number, record, namer) for number, record in records.items())


def _event(number: int, record: HistoryRecord, namer: Namer) -> documents.Event:
    locks = f"{namer.api}/history/{number}/locks" if record.kind is EventKind.LANDED else None
    cause = record.cause
    frozen = cause.names[0] if cause and cause.code is ReasonCode.FROZEN else None
    return documents.Event(
        id=number,
        kind=record.kind.value,
        at=record.at,
        by=record.by,
        channel=record.requests[0].channel if record.requests else frozen,
        pulls=namer.refs(record.pulls),
        reason=_past_reason(record.kind, cause, namer) if cause else None,
        candidate=record.candidate,
        moves=tuple(
            _move(part, locks, namer)
            for part in record.parts
            if part.branch.repo in namer.project.repos
        ),
    )


def _move(part: CandidatePart, locks: str | None, namer: Namer) -> documents.Move:
    repo = namer.names.repo(part.branch.repo)
    url = namer.names.url(part.branch.repo, "compare", f"{part.base}...{part.commit}")
    lock = f"{locks}/{quote(repo, safe='')}" if locks and part.merges else None
    return documents.Move(repo, part.branch.name, part.base, part.commit, part.tree, url, lock)


def _past_reason(kind: EventKind, cause: Cause, namer: Namer) -> documents.Reason:
    """A failed test blames nobody yet. The cure comes with the event that drops a unit."""
    if kind is EventKind.FAILED and cause.code is ReasonCode.CHECKS_FAILED:
        return documents.Reason(cause.code.value, describe_failure(cause, namer.names))
    return _reason(cause, namer)


def _reason(cause: Cause, namer: Namer) -> documents.Reason:
    return documents.Reason(cause.code.value, explain(cause, namer.names))
