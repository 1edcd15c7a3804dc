"""The labels that the site shows for codes, and its sentences that are in no template."""

import re
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from bot.report.markdown import counted
from bot.report.site.documents import SiteChannel, SiteMerge, SitePlanSummary, SitePull

Tone = Literal["good", "moving", "waiting", "bad", "quiet"]


class StateLabel(NamedTuple):
    """The words and the colour that stand for a code."""

    words: str
    tone: Tone
    meaning: str = ""


OPEN_STATES = {
    "ready": StateLabel("Ready", "good", "Nothing known stands in its way."),
    "ready_together": StateLabel("Ready together", "good", "Only the queue can land a whole unit."),
    "queued": StateLabel("Queued", "moving", "It is in the merge queue."),
    "failing": StateLabel("Failing", "bad", "Something in the pull request must change."),
    "waiting": StateLabel("Waiting", "waiting", "Something else must happen first."),
    "held": StateLabel("Held", "waiting", "Someone has said that it must not merge yet."),
    "draft": StateLabel("Draft", "quiet", "Its author has not marked it ready."),
    "unchecked": StateLabel("Unchecked", "quiet", "The bot has not checked its newest commit yet."),
}
"""In the order in which they are listed."""

_LABELS = {
    "state": {
        **OPEN_STATES,
        "open": StateLabel("Open", "quiet"),
        "needs_person": StateLabel("Needs a person", "bad"),
        "merged": StateLabel("Merged", "moving"),
        "landed": StateLabel("Landed", "moving"),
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
        "proposed": StateLabel("Proposed", "quiet"),
        "landed": StateLabel("Landed", "good"),
        "testing": StateLabel("Testing", "moving"),
        "queued": StateLabel("Queued", "moving"),
        "ready": StateLabel("Not queued", "quiet"),
        "waiting": StateLabel("Waiting", "waiting"),
        "blocked": StateLabel("Blocked", "waiting"),
        "failed": StateLabel("Left the train", "bad"),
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
        "tried": StateLabel("Trial run ended", "quiet"),
        "landing": StateLabel("Landing began", "moving"),
        "landed": StateLabel("Landed", "good"),
        "merged": StateLabel("Merged", "good", "without the queue"),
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
    if not channel.backlog.compared:
        return f"{channel.promotes_to} has not been compared with it"
    behind = sum(change.landed for change in channel.backlog.changes)
    if behind:
        least = "" if channel.backlog.complete else "at least "
        return f"{channel.promotes_to} is {least}{counted(behind, 'change')} behind"
    if channel.backlog.complete:
        return f"{channel.promotes_to} has every change"
    return f"{channel.promotes_to} has not been compared in full"


def describe_progress(plan: SitePlanSummary) -> str:
    steps = counted(plan.step_count, "step")
    if plan.phase == "proposed":
        return steps
    return f"{plan.landed_count} of {steps} landed" if plan.step_count else ""


def describe_target(pull: SitePull | SiteMerge) -> str:
    """Its channels, or else its base branch."""
    return ", ".join(pull.channels) or pull.base


def describe_time(moment: datetime) -> str:
    moment = moment.astimezone(UTC)
    return f"{moment.day} {moment:%b %Y, %H:%M} UTC"


def lock_file_name(repo: str, branch: str, commit: str) -> str:
    """A name that no other lock has, and that every file system and header takes."""
    place = re.sub(r"[^\w.]+", "-", f"{repo}-{branch}", flags=re.ASCII)[:100].strip("-.")
    return f"{place}-{commit[:8]}.lock.json"


NOT_FOUND = "There is nothing here, or nothing that you may read."
NO_AUDIT_YET = "The bot has not compared these channels yet. Come back in a minute."
BAD_SINCE = "`since` takes a day, such as 2026-03-31. Leave it out for the last release."
BAD_BEFORE = "`before` must be the id of an event. Leave it out to start from the newest."
