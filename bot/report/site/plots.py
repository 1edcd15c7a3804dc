"""Lays out plots of one value or two a day.

Places are percentages of the plot, so that it fills any width while its text keeps its size.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import count
from math import log

_MOST_DAY_TICKS = 5
_MOST_TIME_TICKS = 8
_DAY_STEPS = (2, 7, 21, 91)
_TIME_TICKS = {
    1: "1 s",
    10: "10 s",
    60: "1 min",
    300: "5 min",
    900: "15 min",
    **{3600 * hours: f"{hours} h" for hours in (1, 4, 12)},
    **{86400 * days: f"{days} d" for days in (2, 7, 30, 120, 500)},
}


@dataclass(frozen=True, slots=True)
class Tick:
    """A label on an axis."""

    at: float
    words: str


@dataclass(frozen=True, slots=True)
class Mark:
    """One day of a plot. A day without `y` is a gap."""

    x: float
    y: float | None
    second_y: float | None
    words: str


@dataclass(frozen=True, slots=True)
class Plot:
    """A plot, from its top left corner. Each mark is in the middle of a column `step` wide."""

    step: float
    marks: tuple[Mark, ...]
    x_ticks: tuple[Tick, ...]
    y_ticks: tuple[Tick, ...]


@dataclass(frozen=True, slots=True)
class Point:
    """What to plot for one day."""

    day: date
    value: int | None
    second: int | None
    words: str


def plot_counts(points: Sequence[Point]) -> Plot:
    """On an axis of whole numbers from zero."""
    most = max([1, *_values(points)])
    steps = (digit * 10**power for power in count() for digit in (1, 2, 5))
    step = next(it for it in steps if it * 5 >= most)
    top = -(-most // step) * step
    ticks = {value: f"{value:,}" for value in range(0, top + 1, step)}
    return _lay_out(points, ticks, {it: it / top for it in (*ticks, *_values(points))})


def plot_times(points: Sequence[Point]) -> Plot:
    """On a logarithmic axis, as one wait over a weekend would flatten all others."""
    values, known = _values(points) or [60], list(_TIME_TICKS)
    low = max((it for it in known[:-1] if it < min(values)), default=known[0])
    high = min((it for it in known if it >= max(values) and it > low), default=known[-1])
    within = [it for it in known if low <= it <= high]
    ticks = {it: _TIME_TICKS[it] for it in within[:: 2 if len(within) > _MOST_TIME_TICKS else 1]}
    heights = {it: log(min(max(it, low), high) / low, high / low) for it in (*ticks, *values)}
    return _lay_out(points, ticks, heights)


def _values(points: Sequence[Point]) -> list[int]:
    return [it for point in points for it in (point.value, point.second) if it is not None]


def _lay_out(points: Sequence[Point], ticks: dict[int, str], heights: dict[int, float]) -> Plot:
    step = 100 / len(points)
    xs = [round((at + 0.5) * step, 3) for at in range(len(points))]
    ys: dict[int | None, float] = {it: round(100 - 100 * up, 2) for it, up in heights.items()}
    apart = next((it for it in _DAY_STEPS if it * _MOST_DAY_TICKS >= len(points)), len(points))
    labelled = list(zip(xs, points, strict=True))[::-apart][::-1]
    return Plot(
        round(step, 3),
        tuple(
            Mark(x, ys.get(it.value), ys.get(it.second), f"{short_day(it.day)}: {it.words}")
            for x, it in zip(xs, points, strict=True)
        ),
        tuple(Tick(x, short_day(it.day)) for x, it in labelled),
        tuple(Tick(ys[value], words) for value, words in ticks.items()),
    )


def short_day(day: date) -> str:
    return f"{day.day} {day:%b}"
