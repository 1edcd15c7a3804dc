"""The labels that the site shows for codes, and its sentences that are in no template."""

from typing import Literal, NamedTuple

from bot.report.markdown import counted
from bot.report.site.documents import SiteChannel

Tone = Literal["good", "moving", "waiting", "bad", "quiet"]


class StateLabel(NamedTuple):
    """The words and the colour that stand for a code."""

    words: str
    tone: Tone
    meaning: str = ""


OPEN_STATES = {
    "ready": StateLabel("Ready", "good", "No rule blocks the merge."),
    "ready_together": StateLabel("Ready together", "good", "Only the train lands a whole unit."),
    "queued": StateLabel("Queued", "moving", "On the train."),
    "failing": StateLabel("Failing", "bad", "Something in the pull request must change."),
    "waiting": StateLabel("Waiting", "waiting", "Something else must happen first."),
    "held": StateLabel("Held", "waiting", "Someone has said that it must not merge yet."),
    "draft": StateLabel("Draft", "quiet", "Its author has not marked it ready."),
    "unchecked": StateLabel("Unchecked", "quiet", "The bot has yet to judge its newest commit."),
}
"""In the order in which they are listed."""

_LABELS = {
    "state": {
        **OPEN_STATES,
        "merged": StateLabel("Merged", "moving"),
        "closed": StateLabel("Closed", "quiet"),
    },
    "severity": {
        "failure": StateLabel("Failure", "bad"),
        "blocked": StateLabel("Blocks", "waiting"),
        "urgent": StateLabel("Urgent", "bad"),
        "warning": StateLabel("Warning", "waiting"),
        "note": StateLabel("Note", "quiet"),
    },
    "stage": {
        "landing": StateLabel("Landing", "good"),
        "testing": StateLabel("Testing", "moving"),
        "queued": StateLabel("Queued", "quiet"),
        "waiting": StateLabel("Waiting", "waiting"),
    },
    "check": {"flaky": StateLabel("Flaky", "waiting")},
    "presence": {
        "present": StateLabel("Present", "good"),
        "partial": StateLabel("Partly there", "waiting"),
        "reverted": StateLabel("Reverted", "bad"),
        "vanished": StateLabel("Vanished", "bad"),
        "absent": StateLabel("Not there", "quiet"),
        "unknown": StateLabel("Unknown", "waiting"),
    },
    "phase": {
        "unreadable": StateLabel("Unreadable", "bad"),
        "adopted": StateLabel("Adopted", "waiting"),
        "running": StateLabel("Running", "moving"),
        "landed": StateLabel("Landed", "good"),
        "complete": StateLabel("Complete", "good"),
    },
    "step": {
        "landed": StateLabel("Landed", "good"),
        "testing": StateLabel("Testing", "moving"),
        "queued": StateLabel("Queued", "moving"),
        "ready": StateLabel("Ready", "good"),
        "waiting": StateLabel("Waiting", "waiting"),
        "blocked": StateLabel("Blocked", "waiting"),
        "failed": StateLabel("Failed", "bad"),
        "moved": StateLabel("Moved", "bad"),
        "missing": StateLabel("Missing", "bad"),
    },
    "twin": {
        "missing": StateLabel("No twin", "waiting"),
        "open": StateLabel("Twin open", "moving"),
        "partial": StateLabel("Twin lacks a part", "waiting"),
        "rejected": StateLabel("Twin rejected", "bad"),
        "not_wanted": StateLabel("Needs no twin", "quiet"),
        "reverted": StateLabel("Reverted there", "quiet"),
    },
    "event": {
        "dropped": StateLabel("Left the train", "bad"),
        "testing": StateLabel("Test began", "moving"),
        "passed": StateLabel("Test passed", "good"),
        "failed": StateLabel("Test failed", "bad"),
        "reused": StateLabel("Result reused", "quiet"),
        "retried": StateLabel("Run again", "waiting"),
        "discarded": StateLabel("Test discarded", "quiet"),
        "stalled": StateLabel("Stalled", "waiting"),
        "tried": StateLabel("Trial ended", "quiet"),
        "landing": StateLabel("Landing began", "moving"),
        "landed": StateLabel("Landed", "good"),
        "present": StateLabel("Already there", "good"),
        "interrupted": StateLabel("Interrupted", "waiting"),
        "stranded": StateLabel("Stopped halfway", "bad"),
        "paused": StateLabel("Paused", "waiting"),
        "frozen": StateLabel("Frozen", "waiting"),
        "overridden": StateLabel("Overridden", "waiting"),
        "held": StateLabel("Held", "waiting"),
        "unheld": StateLabel("Hold lifted", "quiet"),
        "marked_landed": StateLabel("Marked as landed", "quiet"),
    },
}


def label(family: str, code: str) -> StateLabel:
    """The label for a code. One with no entry reads well enough as it is."""
    return _LABELS[family].get(code) or StateLabel(code.replace("_", " ").capitalize(), "quiet")


def describe_lag(channel: SiteChannel) -> str:
    """How far the channel that it promotes to is behind it."""
    assert channel.backlog
    behind = sum(change.landed for change in channel.backlog.changes)
    if behind:
        least = "" if channel.backlog.complete else "at least "
        return f"{channel.promotes_to} is {least}{counted(behind, 'change')} behind"
    if channel.backlog.complete:
        return f"{channel.promotes_to} has every change"
    return f"{channel.promotes_to} has not been compared in full"


TRAIN_ALERTS = {
    "frozen": "The channel is frozen",
    "stopped": "The train has stopped",
    "landing_unfinished": "A landing stopped halfway",
    "paused": "The train is paused",
    "untested": "The branch is not tested",
}
NOT_FOUND = "There is nothing here, or nothing that you may read."
NO_AUDIT_YET = "The bot has yet to compare these channels. Come back in a minute."
BAD_SINCE = "`since` takes a day, such as 2026-03-31. Leave it out for the last release."
BAD_BEFORE = "`before` must be the id of an event. Leave it out to start from the newest."
