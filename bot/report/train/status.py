"""Describes one pull request's position in the queue, or the whole queue."""

from collections.abc import Sequence
from datetime import datetime

from bot.report.advice import advise_from_elsewhere
from bot.report.markdown import code, describe_share, link, listed, text
from bot.report.names import Names
from bot.report.train.causes import explain
from rules.keys import PullKey
from rules.train.causes import Cause
from rules.train.ci_history import FlakyCheck, find_flaky_checks
from rules.train.positions import QueuePosition, QueueStage
from rules.train.state import Train

FALLBACK_STATUS = (
    "**Train:** queued. An internal error keeps the bot from showing its place. Tell whoever runs "
    "merge-train: the error is in its log."
)
_MOST_FLAKY = 10
_ROUGHLY = (500, 100, 50, 25, 10)
"""Further back, a place is rounded: each change of it costs an edit of a comment."""


def _ahead(place: QueuePosition) -> str:
    if not place.ahead:
        return "first in line"
    rough = next((limit for limit in _ROUGHLY if place.ahead > limit), None)
    return f"with {f'more than {rough}' if rough else place.ahead} ahead of it"


def _time(moment: datetime) -> str:
    return f"{moment.day} {moment:%b %Y, %H:%M} UTC"


def _estimate(place: QueuePosition) -> str:
    when = place.entry.estimate
    return f", and should land around {_time(when)}" if when else ""


def describe_position(place: QueuePosition, names: Names, repo: int | None = None) -> str:
    """A phrase, such as “being tested as ..., first in line”."""
    if place.stage is QueueStage.TESTING and place.candidate:
        name = place.candidate.name
        where = names.url(repo or place.entry.members[0].pull.repo, "tree", name)
        shown = link(code(name), where) if place.candidate.pushed_at else code(name)
        if place.entry.trial:
            return f"being tried as {shown}"
        if place.entry.forced:
            return f"forced, and lands untested as {shown}"
        return f"being tested as {shown}, {_ahead(place)}{_estimate(place)}"
    if place.stage is QueueStage.QUEUED:
        if place.entry.trial:
            return "queued for a trial"
        until = place.fills_until
        filling = f", in a batch that waits for more until {_time(until)}" if until else ""
        return f"queued, {_ahead(place)}{filling}{_estimate(place)}"
    if place.stage is QueueStage.LANDING:
        return "landing"
    return "queued, and waiting" if place.waits else "just queued"


def render_position(place: QueuePosition, pull: PullKey, names: Names) -> str:
    entry = place.entry
    mates = [member.pull for member in entry.members if member.pull != pull]
    company = f" It goes with {names.refs(mates)}." if mates else ""
    rest = " The rest of its landing is on the branches already." if entry.partly_landed else ""
    opening = f"**Train:** {describe_position(place, names, pull.repo)}.{company}{rest}"
    opening += _scopes(place, pull)
    return "\n\n".join([opening, *(explain(cause, names) for cause in place.waits)])


def _scopes(place: QueuePosition, pull: PullKey) -> str:
    own = (it.branch for it in place.entry.members if it.pull == pull)
    scopes = [code(name) for branch in own for name in sorted(place.entry.scopes_on(branch))]
    if place.entry.trial or not scopes:
        return ""
    return f" It changes only the {'scopes' if scopes[1:] else 'scope'} {listed(scopes)}."


def render_queue(train: Train, places: Sequence[QueuePosition], names: Names) -> str:
    alarms = [freeze.reason for freeze in train.freezes]
    alarms += [hold.reason for hold in train.branch_holds]
    alarms += [it.reason for it in train.pauses if names.snapshot.project.channels_of(it.branch)]
    parts = [advise_from_elsewhere(explain(it, names), "a pull request") for it in alarms]
    for channel in dict.fromkeys(place.entry.channel for place in places):
        here = [place for place in places if place.entry.channel == channel]
        lines = (f"{at}. {_line(it, alarms, names)}" for at, it in enumerate(here, start=1))
        parts += [f"Queued for {text(channel)}:", "\n".join(lines)]
    if flaky := [it for it in find_flaky_checks(train.runs) if names.may_show(it.branch.repo)]:
        lines = (_flaky_line(it, names) for it in flaky[:_MOST_FLAKY])
        parts += ["Flaky checks, which failed on a tree that also passed:", "\n".join(lines)]
    return "\n\n".join(["### The train", *parts]) if parts else ""


def _line(place: QueuePosition, shown: Sequence[Cause], names: Names) -> str:
    pulls = names.refs((member.pull for member in place.entry.members), titled=True)
    waits = [explain(it, names).partition("\n")[0] for it in place.waits if it not in shown]
    waits = [advise_from_elsewhere(it, names.ref(place.entry.members[0].pull)) for it in waits]
    return " ".join([f"{pulls}: {describe_position(place, names)}.", *waits])


def _flaky_line(check: FlakyCheck, names: Names) -> str:
    rate = describe_share(check.flakes, check.runs, "run")
    return f"- {code(check.name)} on {names.branch(check.branch)}: {rate}"
