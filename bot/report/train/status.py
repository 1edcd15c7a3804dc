"""Describes one pull request's position in the queue, or the whole queue."""

from collections.abc import Sequence

from bot.report.markdown import code, counted, link, text
from bot.report.names import Names
from bot.report.train.causes import explain
from rules.keys import PullKey
from rules.train.causes import Cause
from rules.train.positions import QueuePosition, QueueStage
from rules.train.state import Train

FALLBACK_STATUS = (
    "**Train:** queued. Describing its place met a fault of the bot. Tell whoever runs "
    "merge-train: it is in the log."
)
_ROUGHLY = (500, 100, 50, 25, 10)
"""Further back, a place is rounded: each change of it costs an edit of a comment."""


def _ahead(place: QueuePosition) -> str:
    if not place.ahead:
        return "first in line"
    rough = next((limit for limit in _ROUGHLY if place.ahead > limit), None)
    return f"behind more than {rough} units" if rough else f"behind {counted(place.ahead, 'unit')}"


def describe_position(place: QueuePosition, names: Names, repo: int | None = None) -> str:
    """A phrase, such as “being tested as ..., first in line”."""
    if place.stage is QueueStage.TESTING and place.candidate:
        name = place.candidate.name
        where = names.url(repo or place.entry.members[0].pull.repo, "tree", name)
        shown = link(code(name), where) if place.candidate.pushed_at else code(name)
        if place.entry.trial:
            return f"being tried as {shown}"
        return f"being tested as {shown}, {_ahead(place)}"
    if place.stage is QueueStage.QUEUED:
        return "queued for a trial" if place.entry.trial else f"queued, {_ahead(place)}"
    if place.stage is QueueStage.LANDING:
        return "landing"
    return "queued, and waiting" if place.waits else "just queued"


def render_position(place: QueuePosition, pull: PullKey, names: Names) -> str:
    entry = place.entry
    mates = [member.pull for member in entry.members if member.pull != pull]
    company = f" It goes with {names.refs(mates)}." if mates else ""
    rest = " The rest of its landing is on the branches already." if entry.partly_landed else ""
    opening = f"**Train:** {describe_position(place, names, pull.repo)}.{company}{rest}"
    return "\n\n".join([opening, *(explain(cause, names) for cause in place.waits)])


def render_queue(train: Train, places: Sequence[QueuePosition], names: Names) -> str:
    alarms = [freeze.reason for freeze in train.freezes]
    alarms += [hold.reason for hold in train.branch_holds] + [
        pause.reason for pause in train.pauses
    ]
    parts = [explain(cause, names) for cause in alarms]
    for channel in dict.fromkeys(place.entry.channel for place in places):
        here = [place for place in places if place.entry.channel == channel]
        lines = (f"{at}. {_line(it, alarms, names)}" for at, it in enumerate(here, start=1))
        parts += [f"Queued for {text(channel)}:", "\n".join(lines)]
    return "\n\n".join(["### The train", *parts]) if parts else ""


def _line(place: QueuePosition, shown: Sequence[Cause], names: Names) -> str:
    pulls = names.refs((member.pull for member in place.entry.members), titled=True)
    waits = [explain(it, names).partition("\n")[0] for it in place.waits if it not in shown]
    return " ".join([f"{pulls}: {describe_position(place, names)}.", *waits])
