"""Renders what stands beside a change in an audit: its twins, needs, unit and notes."""

from collections.abc import Sequence

from bot.report.audit.references import abridged, ref
from bot.report.markdown import link, text
from rules.audit.record import Audit, AuditNote, LinkedChange, LinkState
from rules.twins.rejections import ReviewState

_PROGRESS = {
    LinkState.LANDED: "landed",
    LinkState.OPEN: "open",
    LinkState.NOWHERE: "not on its way",
    LinkState.CLOSED: "closed",
    LinkState.COMPLETED: "completed",
}
_REVIEWS = {ReviewState.APPROVED: "approved", ReviewState.CHANGES_REQUESTED: "changes requested"}


def links(audit: Audit, linked: Sequence[LinkedChange]) -> str:
    return ", ".join(f"{ref(audit, each.key)} ({_state(audit, each)})" for each in linked)


def _state(audit: Audit, linked: LinkedChange) -> str:
    if linked.progress is LinkState.REJECTED:
        return rejected_by(linked)
    if linked.through:
        return f"comes with {abridged([ref(audit, key) for key in linked.through], 3)}"
    parts = ["included" * linked.is_included, _PROGRESS[linked.progress]]
    if linked.review in _REVIEWS:
        parts.append(f"{link(_REVIEWS[linked.review], linked.review_url)} by {_reviewer(linked)}")
    elif linked.review:
        parts.append("unreviewed")
    return ", ".join(filter(None, parts))


def rejected_by(twin: LinkedChange) -> str:
    return f"{link('rejected', twin.review_url)} by {_reviewer(twin)}"


def _reviewer(linked: LinkedChange) -> str:
    return text(linked.reviewer, 40)


def with_notes(body: Sequence[str], notes: Sequence[AuditNote]) -> str:
    return " · ".join([*body, *(f"*Note by {text(it.by)}:* {text(it.text)}" for it in notes)])
