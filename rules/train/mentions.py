"""Decides who must hear of what has happened in the train, and on which pull request."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rules.keys import PullKey
from rules.pulls import Pull
from rules.train.causes import ReasonCode
from rules.train.events import EventKind, TrainEvent
from rules.train.state import Train

_LEFT = (EventKind.DROPPED, EventKind.STRANDED)
_STUCK = (EventKind.PAUSED, EventKind.STALLED, EventKind.FROZEN)


@dataclass(frozen=True, slots=True)
class Mentions:
    """The people for one comment."""

    writers: tuple[str, ...] = ()
    """They are to give a command, so they count only while they can write."""
    authors: tuple[str, ...] = ()
    """They can push a fix, whatever their access."""


def find_mentions(
    event: TrainEvent, told: Sequence[PullKey], pulls: Mapping[PullKey, Pull], train: Train
) -> dict[PullKey, Mentions]:
    """`told` are the pull requests that get a comment. Each person is mentioned on only one."""
    cause = event.cause
    if not told or event.kind not in (*_LEFT, *_STUCK):
        return {}
    if cause and cause.code is ReasonCode.LABEL_REMOVED and event.kind is EventKind.DROPPED:
        return {}  # That is a `cancel`, so nobody is needed.
    authors = {key: pulls[key].author for key in told if key in pulls}
    own = [key for key in told if any(key in entry.pulls for entry in event.entries)] or told
    first = cause.pull if cause and cause.pull in own else own[0]
    assert first
    # A stop names no entry, and its pull request may be a stranger's or the bot's own.
    landing = (
        entry
        for intent in train.landings
        if cause and cause.branch in intent.order
        for entry in train.entries_in(intent.candidate)
    )
    asked = event.entries or landing
    writers = tuple(dict.fromkeys(it.by for it in asked)) or tuple(authors.values())
    found, named = {first: Mentions(writers)}, set[str]()
    for key in sorted(authors, key=lambda it: it != first) if event.kind in _LEFT else ():
        if authors[key] not in named:
            found[key] = Mentions(writers if key == first else (), (authors[key],))
        named |= {authors[key], *writers}
    return found
