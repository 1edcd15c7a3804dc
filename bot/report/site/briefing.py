"""Picks and orders what a project opens on, for its page, its tile and the terminal alike."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from bot.report.site.documents import (
    SiteEvent,
    SiteFinding,
    SiteMerge,
    SiteProject,
    SitePull,
    SiteStateCount,
    SiteSummary,
)

NEEDS_PERSON = "needs_person"
"""As a filter's `state`, it stands for the pull requests that need one, in whatever state."""
MOST_RECENT = 12
_SEVERITIES = {"urgent": 0, "failure": 1, "blocked": 2, "warning": 3}
_STATES = ("failing", "waiting", "held", "queued", "ready_together", "ready", "draft", "unchecked")


def most_serious_first(alerts: Iterable[SiteFinding]) -> tuple[SiteFinding, ...]:
    return tuple(sorted(alerts, key=lambda it: _SEVERITIES.get(it.severity, len(_SEVERITIES))))


def all_alerts(project: SiteProject) -> tuple[SiteFinding, ...]:
    """Each once, though a branch may serve several channels."""
    distinct: dict[SiteFinding, SiteFinding] = {}
    for alert in (*project.alerts, *(it for each in project.channels for it in each.alerts)):
        distinct.setdefault(replace(alert, channel=None), alert)
    return most_serious_first(distinct.values())


def all_pulls(project: SiteProject) -> list[SitePull]:
    """Each open pull request once, the urgent ones first and then the oldest."""
    groups = (*(channel.pulls for channel in project.channels), project.other_pulls)
    distinct = {str(pull): pull for pulls in groups for pull in pulls}
    return sorted(distinct.values(), key=lambda it: (not it.urgent, it.pr, it.repo))


def needing_a_person(pulls: Iterable[SitePull]) -> list[SitePull]:
    """What is broken comes before what only lacks a review."""
    wanted = (pull for pull in pulls if pull.needs_person)
    return sorted(wanted, key=lambda it: (not it.urgent, it.state != "failing", not it.dropped))


def lately(project: SiteProject) -> list[SiteEvent | SiteMerge]:
    """What landed, left the train or was merged without it, newest first."""
    ended: list[SiteEvent | SiteMerge] = [*project.recent_events, *project.recent_merges]
    return sorted(ended, key=lambda it: it.at, reverse=True)[:MOST_RECENT]


def by_state(pulls: Iterable[SitePull]) -> dict[str, list[SitePull]]:
    """The states that some pull request is in, with trouble first."""
    groups: dict[str, list[SitePull]] = {state: [] for state in _STATES}
    for pull in pulls:
        groups.setdefault(pull.state, []).append(pull)
    return {state: members for state, members in groups.items() if members}


def count_states(pulls: Sequence[SitePull]) -> dict[str, int]:
    """How many each value of the filter `state` would leave."""
    counts = Counter(pull.state for pull in pulls)
    needed = sum(pull.needs_person for pull in pulls)
    return {NEEDS_PERSON: needed} | {state: counts[state] for state in _STATES}


def summarize(project: SiteProject) -> SiteSummary:
    pulls = all_pulls(project)
    counts = (SiteStateCount(*pair) for pair in count_states(pulls).items())
    return SiteSummary(all_alerts(project), len(pulls), tuple(counts))
