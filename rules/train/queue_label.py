"""Queueing without a comment: what the label's history asks for, and which button queues what."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from rules.pulls import LabelEvent, Pull

QUEUE_LABEL = "merge-train"
_BUTTON = re.compile("queue-([1-9][0-9]{0,8})")


@dataclass(frozen=True, slots=True, order=True)
class LabelPin:
    """Where a request stands in the label's history on one pull request."""

    at: datetime
    """When the request was made, by GitHub's clock."""
    event: int = 0
    """The last event before the request, or the request itself. It orders those of one second."""
    shown: bool = False
    """That event added the label, and it was still on."""


def has_queue_label(pull: Pull) -> bool:
    return QUEUE_LABEL in map(str.lower, pull.labels)


def label_history(events: Iterable[LabelEvent]) -> list[LabelEvent]:
    return [it for it in events if it.label == QUEUE_LABEL]


def agrees_with(pull: Pull, history: Sequence[LabelEvent]) -> bool:
    """False while GitHub shows a change of the label in only one of the two."""
    return has_queue_label(pull) == bool(history and history[-1].added)


def standing_requests(history: Sequence[LabelEvent], own: str) -> list[LabelEvent]:
    """The labellings that nobody has taken back. The bot's own removal takes back nothing."""
    removals = (at for at, it in enumerate(history) if not it.added and it.actor != own)
    return [it for it in history[max(removals, default=0) :] if it.added]


def pin_label(
    pull: Pull, history: Sequence[LabelEvent], at: datetime, labelling: int | None
) -> LabelPin:
    """`labelling` is the request's event, if it is one. That may be on another pull request."""
    at = at.replace(microsecond=0)
    earlier = [
        it for it in history if it.at < at or (it.at == at and it.id <= (labelling or it.id))
    ]
    if not earlier:
        return LabelPin(at)
    return LabelPin(at, earlier[-1].id, earlier[-1].added and has_queue_label(pull))


def later_events(history: Sequence[LabelEvent], pin: LabelPin) -> list[LabelEvent]:
    return [it for it in history if (it.at, it.id) > (pin.at, pin.event)]


def removed_by(history: Sequence[LabelEvent], pin: LabelPin, own: str) -> str | None:
    """Who has taken the request back by removing the label, even if it has been put back."""
    removals = (it for it in later_events(history, pin) if not it.added and it.actor != own)
    return next((it.actor for it in removals), None)


def has_vanished(pull: Pull, history: Sequence[LabelEvent], pin: LabelPin) -> bool:
    """The label is gone with no event: the timeline lags, or the label was deleted or renamed."""
    return pin.shown and not has_queue_label(pull) and not later_events(history, pin)


def is_relabelled(old: LabelPin | None, new: LabelPin | None) -> bool:
    """Whether the label came off between two requests."""
    return old is not None and new is not None and old.shown and old.event < new.event


def later_pin(old: LabelPin | None, new: LabelPin | None) -> LabelPin | None:
    """A request may be read after a newer one."""
    return max(old, new) if old and new else new


def button_id(number: int) -> str:
    """It names the pull request, as several can share a check, and GitHub names no fork's."""
    return f"queue-{number}"


def queued_by_button(identifier: str) -> int | None:
    return int(found[1]) if (found := _BUTTON.fullmatch(identifier)) else None
