"""The numbers on the page of figures, and their plots."""

from datetime import UTC, date, datetime, time, timedelta, timezone

import pytest

from bot.report.site.figures import duration
from bot.report.site.plots import Point, plot_counts, plot_times
from bot.store import audit_counts, train_figures
from bot.store.tables import prune_some
from rules.train.figures import percentile
from tests.site.histories import History
from tests.site.visiting import APP, VLLM
from tests.train import stories

DAY = 86400
START = datetime(2030, 3, 1, tzinfo=UTC)
STORIES = {
    "a batch": ("0 queued 1, 60 queued 2, 600 landed 1 2", [540, 600], {}),
    "a unit of two": ("0 queued 1+2, 600 landed 1+2", [600, 600], {}),
    "half of it first": ("0 queued 1+2, 60 landed 1+2 only=1, 90 landed 2", [60, 90], {}),
    "stranded": (
        "0 queued 1+2, 60 landed 1+2 only=1, 90 stranded 2 code=conflict",
        [60],
        {"conflict": 1},
    ),
    "queued again after it failed": (
        "0 queued 1, 50 dropped 1 code=checks_failed, 500 queued 1, 600 landed 1",
        [100],
        {"checks_failed": 1},
    ),
    "given another priority": (
        "0 queued 1, 50 dropped 1 code=replaced, 50 queued 1, 600 landed 1",
        [600],
        {},
    ),
    "replaced by a new head": (
        "0 queued 1 head=b, 50 dropped 1 head=b code=replaced, 50 queued 1, 600 landed 1",
        [550],
        {"replaced": 1},
    ),
    "tried meanwhile": (
        "0 queued 1, 9 queued 1 trial=1, 20 dropped 1 trial=1 code=conflict, 600 landed 1",
        [600],
        {},
    ),
    "forced": (
        "0 queued 1, 50 dropped 1 code=replaced, 50 queued 1 forced=1, 55 landed 1 forced=1",
        [None],
        {},
    ),
    "there already": ("0 queued 1, 50 present 1", [], {"present": 1}),
    "queued before the period": (
        "-900 queued 1, -800 queued 2, -700 landed 2, -60 dropped 1 code=replaced, -60 queued 1, "
        "-9 dropped 3 code=closed, 0 landed 1",
        [900],
        {},
    ),
    "its queueing was pruned": ("600 landed 1", [None], {}),
    "an old event came back": ("0 queued 1, 60 landed 1, -900 dropped 2 code=conflict", [60], {}),
}


async def test_each_wait_and_each_departure_is_counted_once(database, monkeypatch):
    monkeypatch.setattr(train_figures, "EVENTS_AT_ONCE", 2)
    for home, (name, (story, seconds, departures)) in enumerate(STORIES.items()):
        made = History(home)
        for second, kind, *rest in map(str.split, story.split(", ")):
            options = dict(it.split("=") for it in rest if "=" in it)
            code, only = options.pop("code", None), int(options.pop("only", 0)) or None
            units = [made.unit(*map(int, it.split("+")), **options) for it in rest if "=" not in it]
            made.add(kind, START + timedelta(seconds=int(second)), *units, code=code, only=only)
        await made.store(database)
        found = await train_figures.tally(database, home, None, START)
        waits = sorted(it.seconds for it in found.landings)
        assert (waits, found.departures) == (seconds, departures), name


async def test_days_are_in_utc_and_those_before_the_history_are_unknown(world, visitor):
    app = await world.repo("app")
    empty = await visitor.json(f"{APP}/figures")
    assert {it["landed_count"] for it in [empty["total"], *empty["days"]]} == {None}
    assert "The train has not run yet." in (await visitor.get(f"{APP}/figures")).text

    today = date.fromisoformat(empty["days"][-1]["day"])
    midnight = datetime.combine(today - timedelta(2), time(), UTC)
    midnight = midnight.astimezone(timezone(timedelta(hours=-8)))
    made = History(app.id)
    for number, (queued, landed) in enumerate([(-61, -1), (-100, 0), (0, 300)], 1):
        made.add("queued", midnight + timedelta(seconds=queued), made.unit(number))
        made.add("landed", midnight + timedelta(seconds=landed), made.unit(number))
    made.add("landed", midnight + timedelta(seconds=400), made.unit(4, forced=True))
    await made.store(world.services.database)

    week = await visitor.json(f"{APP}/figures?days=7")
    assert [tuple(it.values())[:5] for it in [*week["days"][2:], week["total"]]] == [
        (None, None, None, None, None),
        (1, 0, 1, 60, 60),
        (3, 1, 2, 200, 300),
        (0, 0, 0, None, None),
        (0, 0, 0, None, None),
        (4, 1, 3, 100, 300),
    ]
    assert (
        "4 pull requests landed (1 forced): 1 a day since"
        in (await visitor.get(f"{APP}/figures")).text
    )
    refused = await visitor.get(f"/api{APP}/figures?days=8")
    assert (refused.status, "Give 7, 30, 90 or 365." in refused.text) == (400, True)


async def test_the_real_train_and_audit_fill_the_page(world, visitor):
    await world.advance(DAY - world.clock.now().timestamp() % DAY)  # So that no midnight intrudes.
    stories.add_ci(world)
    vllm, b12x, _ = await world.project(stories.config())
    good = await vllm.open_pull("Good", {"a.txt": "1\n"}, base="beta")
    bad = await vllm.open_pull("Bad", {"bad.txt": "1\n"})
    await stories.queue(world, good, bad)
    await world.advance(60)
    world.take_replies()

    async def figures(query=""):
        found = await visitor.json(f"{VLLM}/figures?days=7{query}")
        (lead,) = found["leads"]
        return (
            found["total"]["timed_count"],
            found["departures"],
            [it["count"] for it in lead["days"]],
        )

    failed = [{"code": "checks_failed", "count": 1}]
    assert await figures() == (1, failed, [None] * 6 + [1])
    assert (await figures("&channel=beta"))[:2] == (1, [])
    assert (await figures("&channel=canonical"))[:2] == (0, failed)
    assert "The one pull request that was timed" in (await visitor.get(f"{VLLM}/figures")).text

    # A day with no sweep is a gap, and so is one on which a repository cannot be compared.
    await world.advance(2 * DAY)
    await world.sweep()
    assert (await figures())[2][-3:] == [1, None, 1]
    await b12x.request("DELETE", "/git/refs/heads/beta")
    assert (await figures())[2][-3:] == [1, None, None]

    async with world.services.database.transaction() as connection:
        in_a_year = world.clock.now() + timedelta(365)
        assert await prune_some(connection, audit_counts.audit_counts, in_a_year, 9) == 1


def test_a_percentile_is_one_of_the_values():
    assert [percentile(range(1, it + 1), 90) for it in (0, 1, 9, 10, 11)] == [None, 1, 9, 9, 10]


def test_a_duration_is_rounded_into_its_largest_units():
    seconds = (0, 59, 90, 3599, 3720, DAY - 1, 2 * DAY + 7000)
    words = ["0 s", "59 s", "2 min", "1 h", "1 h 2 min", "1 d", "2 d 2 h"]
    assert list(map(duration, seconds)) == words


@pytest.mark.parametrize(
    ("plot", "values", "ticks", "ys"),
    [
        (plot_counts, [0], "0, 1", [100]),
        (plot_counts, [3, None, 12], "0, 5, 10, 15", [80, None, 20]),
        (plot_times, [0], "1 s, 10 s", [100]),
        (plot_times, [3600], "15 min, 1 h", [0]),
        (plot_times, [1800, None, 4 * 3600], "15 min, 1 h, 4 h", [75, None, 0]),
        (plot_times, [900 * DAY], "120 d, 500 d", [0]),
    ],
)
def test_an_axis_holds_every_value_and_a_gap_has_no_place(plot, values, ticks, ys):
    made = plot([Point(date(2030, 3, at), it, None, "") for at, it in enumerate(values, 1)])
    assert ", ".join(it.words for it in made.y_ticks) == ticks
    assert [it.y for it in made.marks] == ys
