"""Which conflicts count as resolved by a branch's history, on real git."""

import pytest

from bot.git.merges import merge
from bot.query.cache import RepoHistory
from bot.query.resolutions import ConflictResolver, SharedChange, Unresolved, find_merges
from rules.conflicts import parse_conflicts
from tests.support.repos import Repo, numbered
from tests.twins.lines import a

B = {"b": numbered("b")}
X, Y, XY = a(l3="x"), a(l3="y"), a(l3="xy")
TWO = a(l3="x", l20="p"), a(l3="y", l20="q")
MARKED = a(l3="<<<<<<< HEAD\nx\n=======\ny\n>>>>>>> other")
# Each earlier merge is its two sides and its result. Then come today's sides, and the right result.
CASES = {
    "the same": ([(X, Y, XY)], X, Y, XY),
    "the other way round": ([(X, Y, XY)], Y, X, XY),
    "among other edits": ([(X, Y, XY)], a(l3="x", l9="n"), Y, a(l3="xy", l9="n")),
    "one of two": ([(*TWO, a(l3="xy", l20="pq"))], X, Y, XY),
    "two from two merges": (
        [(X, Y, XY), (a(l20="p"), a(l20="q"), a(l20="pq"))],
        *TWO,
        a(l3="xy", l20="pq"),
    ),
    "with an edit further down": (
        [(X, Y, a(l3="xy", l9="too"))],
        a(l3="x", l20="n"),
        Y,
        a(l3="xy", l9="too", l20="n"),
    ),
    "an edit and a deletion": ([(X, {"a": None}, {"a": None})], X, {"a": None}, {"a": None}),
    "binary": (
        [({"a": "\0x"}, {"a": "\0y"}, {"a": "\0z"})],
        {"a": "\0x"},
        {"a": "\0y"},
        {"a": "\0z"},
    ),
    "never resolved": ([], X, Y, None),
    "another conflict on that line": ([(X, Y, XY)], X, a(l3="z"), None),
    "the same lines in another place": ([(X, Y, XY)], a(l9="x"), a(l9="y"), None),
    "one more in the file": ([(X, Y, XY)], *TWO, None),
    "one more file": ([(X, Y, XY)], X | {"b": "x\n"}, Y | {"b": "y\n"}, None),
    "one of two that cannot be told apart": ([(*TWO, a(l3="xy", l9="too", l20="pq"))], X, Y, None),
    "committed with its markers": ([(X, Y, MARKED)], X, Y, None),
    "another binary": (
        [({"a": "\0x"}, {"a": "\0y"}, {"a": "\0z"})],
        {"a": "\0x"},
        {"a": "\0w"},
        None,
    ),
}


def start(tmp_path):
    repo = Repo(tmp_path / "app")
    repo.commit("base", a() | B)
    return repo


async def resolved(repo, ours, theirs, shared=()):
    """The file `a` as it is resolved, or None."""
    repository, sides = repo.open(), (repo[ours], repo[theirs])
    conflict = await merge(repository, *sides)
    merges = await find_merges(repository, RepoHistory(), repo["other"], sides[0], conflict.files)
    found = await ConflictResolver(repository, *sides, conflict).resolve(merges, shared)
    if isinstance(found, Unresolved):
        return None
    assert found.commits
    (entry,) = await repository.entries([(found.tree, "a")])
    return {"a": entry and (await repository.read([entry.object_id]))[0].decode()}


@pytest.mark.parametrize(("earlier", "ours", "theirs", "expected"), CASES.values(), ids=CASES)
async def test_only_the_very_same_conflict_is_resolved(tmp_path, earlier, ours, theirs, expected):
    repo = start(tmp_path)
    repo.branch("other", "base")
    for one, two, result in earlier:
        repo.commit("one", one, on="base")
        repo.commit("two", two, on="base")
        repo.commit("one", result, merging=["two"])
        repo.commit("other", merging=["one"])
    repo.commit("ours", ours, on="base")
    repo.commit("theirs", theirs, on="base")
    assert await resolved(repo, "ours", "theirs") == expected


@pytest.mark.parametrize(
    ("before", "twin", "after", "own", "expected"),
    [
        (Y, XY, {}, {}, XY),
        ({}, X, a(l3="x2"), {}, a(l3="x2")),
        ({}, Y, {}, {}, None),  # They differ on purpose.
        (Y, XY, {}, a(l3="x3"), None),  # Ours has gone on too.
    ],
)
async def test_a_side_that_took_the_change_in_and_went_on_wins(
    tmp_path, before, twin, after, own, expected
):
    repo = start(tmp_path)
    original = repo["base"], repo.commit("ours", X, on="base")
    form = repo.commit("other", before, on="base"), repo.commit("other", twin)
    repo.commit("other", after)
    repo.commit("ours", own)
    assert (
        await resolved(repo, "ours", "other", [SharedChange((form, original), form[1])]) == expected
    )


async def test_a_hunk_that_the_twin_left_out_is_not_lost(tmp_path):
    repo = start(tmp_path)
    original = repo["base"], repo.commit("ours", a(l3="x", l20="kept"), on="base")
    form = repo.commit("other", Y, on="base"), repo.commit("other", XY)
    assert await resolved(repo, "ours", "other", [SharedChange((form, original), form[1])]) is None


def test_a_heading_that_looks_like_the_divider_is_no_guess():
    marked = f"<<<<<<< {'a' * 40}\nChanges\n=======\n=======\ny\n>>>>>>> {'b' * 40}\n"
    assert parse_conflicts(marked.encode()) is None
    assert parse_conflicts(marked.replace("=======\n", "", 1).encode()).hunks == (
        {b"Changes\n", b"y\n"},
    )
