"""Puts a project's figures into words and plots."""

from dataclasses import dataclass

from bot.report.markdown import counted
from bot.report.site.figure_documents import SiteDay, SiteFigures, SiteLandings, SiteLead
from bot.report.site.plots import Plot, Point, plot_counts, plot_times, short_day
from rules.train.ci_history import RUNS_KEPT

PERIODS = (7, 30, 90, 365)
"""In days. The history keeps a year of queueings and departures."""
USUAL_PERIOD = 30
_UNKNOWN = "not known"
_WHY_IT_LEFT = {
    "checks_failed": "A required check failed",
    "timed_out": "CI timed out",
    "checks_missing": "A required check never started",
    "checks_cancelled": "CI was cancelled",
    "conflict": "It conflicted",
    "clash": "It clashed with a change ahead",
    "head_moved": "Someone pushed to it",
    "retargeted": "Its base branch was changed",
    "rules_changed": "Its rules changed",
    "keywords_changed": "Its closing keywords changed",
    "unit_changed": "Its unit changed",
    "closed": "It was closed",
    "reopened": "It was closed and reopened",
    "cancelled": "Someone cancelled it",
    "replaced": "It was queued again, changed",
    "label_removed": "Its label was removed",
    "access_lost": "Whoever queued it lost access",
    "policy_lapsed": "Its policy no longer applied",
    "no_channel": "Its channel was removed",
    "present": "It was on the branch already",
    "push_refused": "GitHub refused the push",
    "merge_refused": "GitHub refused the merge",
    "bot_fault": "The bot failed to build it",
}


@dataclass(frozen=True, slots=True)
class DailyFigure:
    """A figure by day: in a sentence, as a plot, and as a table. With no data, only the first."""

    summary: str
    plot: Plot | None = None
    rows: tuple[tuple[str, ...], ...] = ()


@dataclass(frozen=True, slots=True)
class Bar:
    """A row of a ranking. `length` is a percentage of the longest."""

    name: str
    where: str
    amount: str
    share: str
    length: float


@dataclass(frozen=True, slots=True)
class FiguresView:
    """All that the page of figures shows."""

    times: DailyFigure
    landings: DailyFigure
    departures_summary: str
    departures: tuple[Bar, ...]
    flaky_checks: tuple[Bar, ...]
    leads: tuple[DailyFigure, ...]
    periods: tuple[int, ...] = PERIODS
    runs_kept: int = RUNS_KEPT


def present(figures: SiteFigures) -> FiguresView:
    left = sum(it.count for it in figures.departures)
    most = max((it.count for it in figures.departures), default=0)
    departures = (
        Bar(_reason(it.code), "", f"{it.count:,}", _percent(it.count / left), 100 * it.count / most)
        for it in figures.departures
    )
    rates = {it: it.flake_count / it.run_count for it in figures.flaky_checks}
    flaky = (
        Bar(
            it.name,
            f"{it.repo}, {it.branch}",
            f"{it.flake_count} of {it.run_count}",
            f"{rate:.1%}",
            100 * rate / max(rates.values()),
        )
        for it, rate in rates.items()
    )
    return FiguresView(
        _times(figures),
        _landings(figures),
        f"{counted(left, 'unit') if left else 'No unit'} left the queue without landing.",
        tuple(departures),
        tuple(flaky),
        tuple(map(_lead, figures.leads)),
    )


def duration(seconds: int | None) -> str:
    """In its two largest units, or in one below an hour."""
    if seconds is None:
        return _UNKNOWN
    if seconds < 60:
        return f"{seconds} s"
    hours, minutes = divmod((seconds + 30) // 60, 60)
    days, hours_over = divmod((seconds + 1800) // 3600, 24)
    parts = [(hours, "h"), (minutes, "min")] if hours < 24 else [(days, "d"), (hours_over, "h")]
    return " ".join(f"{amount} {unit}" for amount, unit in parts if amount)


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 else "under 1%"


def _reason(code: str) -> str:
    return _WHY_IT_LEFT.get(code) or code.replace("_", " ").capitalize()


def _times(figures: SiteFigures) -> DailyFigure:
    total = figures.total
    if not total.timed_count:
        return DailyFigure("No pull request went from queueing to landing in these days.")
    middle, slow = duration(total.median_time), duration(total.p90_time)
    summary = (
        f"Of {total.timed_count:,} pull requests, half took up to {middle}, and 90% up to {slow}."
        if total.timed_count > 1
        else f"The one pull request that was timed took {middle}."
    )
    points = [Point(it.day, it.median_time, it.p90_time, _day_times(it)) for it in figures.days]
    rows = (
        (f"{it.day}", f"{it.timed_count:,}", duration(it.median_time), duration(it.p90_time))
        for it in reversed(figures.days)
        if it.timed_count
    )
    return DailyFigure(summary, plot_times(points), tuple(rows))


def _day_times(day: SiteDay) -> str:
    if not day.timed_count:
        return "none timed"
    return f"median {duration(day.median_time)}, 90% within {duration(day.p90_time)}"


def _landings(figures: SiteFigures) -> DailyFigure:
    landed, known = (
        figures.total.landed_count,
        [it for it in figures.days if it.landed_count is not None],
    )
    if not landed:
        return DailyFigure(
            "The train landed nothing in these days." if known else "The train has not run yet."
        )
    rate = f"{landed / len(known):.1f}" if landed * 10 >= len(known) else "under 0.1"
    since = "" if len(known) == len(figures.days) else f" since {short_day(known[0].day)}"
    summary = f"{_landed(figures.total)}: {rate.removesuffix('.0')} a day{since}."
    points = [Point(it.day, it.landed_count, it.forced_count, _landed(it)) for it in figures.days]
    rows = ((f"{it.day}", f"{it.landed_count:,}", f"{it.forced_count:,}") for it in reversed(known))
    return DailyFigure(summary, plot_counts(points), tuple(rows))


def _landed(span: SiteLandings) -> str:
    if span.landed_count is None:
        return _UNKNOWN
    forced = f" ({span.forced_count:,} forced)" if span.forced_count else ""
    return f"{counted(span.landed_count, 'pull request')} landed{forced}"


def _lead(lead: SiteLead) -> DailyFigure:
    def ahead(count: int | None) -> str:
        return _UNKNOWN if count is None else f"{counted(count, 'change')} ahead"

    known = [it for it in lead.days if it.count is not None]
    if not known:
        return DailyFigure("The two were not compared in full on any of these days.")
    first, last = known[0], known[-1]
    when = "today" if last is lead.days[-1] else f"on {short_day(last.day)}, the last day known"
    then = "" if first is last else f" On {short_day(first.day)} it was {first.count:,}."
    points = [Point(it.day, it.count, None, ahead(it.count)) for it in lead.days]
    rows = (
        (f"{it.day}", _UNKNOWN if it.count is None else f"{it.count:,}")
        for it in reversed(lead.days)
        if it.day >= first.day
    )
    return DailyFigure(f"{ahead(last.count)} {when}.{then}", plot_counts(points), tuple(rows))
