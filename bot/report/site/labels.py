"""The short words that stand for codes, and the site's few sentences that are on no page."""

from typing import Literal, NamedTuple

from bot.report.markdown import counted
from bot.report.site.documents import Channel

Tone = Literal["good", "moving", "waiting", "bad", "quiet"]


class Label(NamedTuple):
    words: str
    tone: Tone
    meaning: str = ""


OPEN_STATES = {
    "ready": Label("Ready", "good", "No rule blocks the merge."),
    "ready_together": Label("Ready together", "good", "Only the train lands a whole unit."),
    "queued": Label("Queued", "moving", "On the train."),
    "failing": Label("Failing", "bad", "Something in the pull request must change."),
    "waiting": Label("Waiting", "waiting", "Something else must happen first."),
    "held": Label("Held", "waiting", "Someone has said that it must not merge yet."),
    "draft": Label("Draft", "quiet", "Its author has not marked it ready."),
    "unchecked": Label("Unchecked", "quiet", "The bot has yet to judge its newest commit."),
}
"""In the order in which they are listed."""

_LABELS = {
    "state": {
        **OPEN_STATES,
        "merged": Label("Merged", "moving"),
        "closed": Label("Closed", "quiet"),
    },
    "severity": {
        "failure": Label("Failure", "bad"),
        "blocked": Label("Blocks", "waiting"),
        "urgent": Label("Urgent", "bad"),
        "warning": Label("Warning", "waiting"),
        "note": Label("Note", "quiet"),
    },
    "stage": {
        "landing": Label("Landing", "good"),
        "testing": Label("Testing", "moving"),
        "queued": Label("Queued", "quiet"),
        "waiting": Label("Waiting", "waiting"),
    },
    "presence": {
        "present": Label("Present", "good"),
        "partial": Label("Partly there", "waiting"),
        "reverted": Label("Reverted", "bad"),
        "vanished": Label("Vanished", "bad"),
        "absent": Label("Not there", "quiet"),
        "unknown": Label("Unknown", "waiting"),
    },
    "phase": {
        "unreadable": Label("Unreadable", "bad"),
        "adopted": Label("Adopted", "waiting"),
        "running": Label("Running", "moving"),
        "landed": Label("Landed", "good"),
        "complete": Label("Complete", "good"),
    },
    "step": {
        "landed": Label("Landed", "good"),
        "testing": Label("Testing", "moving"),
        "queued": Label("Queued", "moving"),
        "ready": Label("Ready", "good"),
        "waiting": Label("Waiting", "waiting"),
        "blocked": Label("Blocked", "waiting"),
        "failed": Label("Failed", "bad"),
        "moved": Label("Moved", "bad"),
        "missing": Label("Missing", "bad"),
    },
    "twin": {
        "missing": Label("No twin", "waiting"),
        "open": Label("Twin open", "moving"),
        "not_wanted": Label("Needs no twin", "quiet"),
        "reverted": Label("Reverted there", "quiet"),
    },
    "event": {
        "dropped": Label("Left the train", "bad"),
        "testing": Label("Test began", "moving"),
        "passed": Label("Test passed", "good"),
        "failed": Label("Test failed", "bad"),
        "reused": Label("Result reused", "quiet"),
        "discarded": Label("Test discarded", "quiet"),
        "stalled": Label("Stalled", "waiting"),
        "tried": Label("Trial ended", "quiet"),
        "landing": Label("Landing began", "moving"),
        "landed": Label("Landed", "good"),
        "present": Label("Already there", "good"),
        "interrupted": Label("Interrupted", "waiting"),
        "stranded": Label("Stopped halfway", "bad"),
        "paused": Label("Paused", "waiting"),
        "frozen": Label("Frozen", "waiting"),
    },
}


def label(family: str, code: str) -> Label:
    """A code with no entry reads well enough as it is."""
    return _LABELS[family].get(code) or Label(code.replace("_", " ").capitalize(), "quiet")


def lag(channel: Channel) -> str:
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
}
NOT_FOUND = "There is nothing here, or nothing that you may read."
NO_AUDIT_YET = "The bot has yet to compare these channels. Come back in a minute."
BAD_BEFORE = "`before` must be the id of an event. Leave it out to start from the newest."
NO_SIGN_IN = (
    "Signing in is not set up. Whoever runs this server must set GITHUB_CLIENT_ID and "
    "GITHUB_CLIENT_SECRET."
)
STALE_SIGN_IN = "This sign-in has expired, or began in another browser. Sign in again."
DECLINED_SIGN_IN = "GitHub did not sign you in. Public projects need no sign-in."
FAILED_SIGN_IN = (
    "GitHub did not confirm who you are. Sign in again. If this goes on, the server's log says why."
)
