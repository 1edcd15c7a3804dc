"""The graph's layout: whatever the links, the picture tells the truth."""

from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from bot.report.site.documents import SiteLinkedRef, SiteRef
from bot.report.site.graph import lay_out


def ref(number):
    return SiteRef("app", number, None, "", "", None)


def pulls(count, needs=(), units=()):
    mates, after = ({number: [] for number in range(1, count + 1)} for _ in range(2))
    for waiter, needed in needs:
        after[waiter].append(ref(needed))
    for one, other in units:
        mates[one].append(ref(other))
    return [
        SiteLinkedRef("app", it, None, "", "", None, "waiting", tuple(mates[it]), tuple(after[it]))
        for it in mates
    ]


def stops(drawing):
    return {stop.change.pr: stop for unit in drawing.units for stop in unit}


def rows(drawings):
    return [[[stop.change.pr for stop in unit] for unit in each.units] for each in drawings]


def test_linked_pull_requests_are_drawn_in_merge_order_and_loners_not_at_all():
    drawings = lay_out(pulls(7, needs=[(1, 3), (2, 1), (3, 4), (7, 6)], units=[(3, 4)]))
    assert rows(drawings) == [[[4, 3], [1], [2]], [[6], [7]]]


def test_a_cycle_is_drawn_with_one_line_that_runs_back():
    (drawing,) = lay_out(pulls(3, needs=[(1, 2), (2, 3), (3, 1)]))
    assert [line.colour is None for line in drawing.lines].count(True) == 1


def test_another_channels_pull_request_is_left_out_and_an_outsiders_is_shown():
    shared = pulls(1, needs=[(1, 8), (1, 9)])
    (drawing,) = lay_out(shared, elsewhere=["app#1", "app#8"])
    assert {number: stop.state for number, stop in stops(drawing).items()} == {
        9: None,
        1: "waiting",
    }


def test_a_long_chain_and_a_wide_fan_stay_narrow():
    (pair,) = lay_out(pulls(2, [(2, 1)]))
    for needs in (list(pairwise(range(1, 3001))), [(it, 1) for it in range(2, 3001)]):
        (drawing,) = lay_out(pulls(3000, needs))
        assert drawing.width == pair.width


_links = st.sets(st.tuples(st.integers(1, 12), st.integers(1, 12)).filter(lambda it: it[0] > it[1]))


@given(_links, _links.map(lambda links: sorted(links)[:2]))
def test_no_line_runs_through_a_pull_request_that_it_does_not_concern(needs, units):
    drawings = lay_out(pulls(12, sorted(needs), units))
    assert sorted(it for each in drawings for it in stops(each)) == sorted(
        {number for link in (*needs, *units) for number in link}
    )
    assert sum(len(each.lines) for each in drawings) == len(needs)
    for at in map(stops, drawings):
        for start, end in ((at[needed], at[waiter]) for waiter, needed in needs if waiter in at):
            assert start.y < end.y or units  # Only a unit can close a cycle here.
            assert not [it for it in at.values() if it.x == start.x and start.y < it.y < end.y]
