"""Branches that come close to holding a change. Each commit is given by the files that it writes."""

import pytest

from rules.content import Hunk, PresenceState
from tests.support.repos import File, numbered

TEST = {"test": numbered("test", 40)}
OTHER = {"c": "other work\n"}
GONE = {f"l{n}": None for n in range(2, 10)}
ALIKE = {"l5": "same()", "l20": "same()"}


def a(**changed):
    return {"a": numbered("a", **changed)}


def under(line, text):
    return {f"l{line}": f"a line {line}\n{text}"}


def moved(fifth):
    """Lines 2 to 9 have gone to the end of the file."""
    block = (fifth if n == 5 else f"a line {n}" for n in range(2, 10))
    return a(**GONE, **under(28, "\n".join(filter(None, block))))


@pytest.fixture
def after(repo, presence):
    async def of(change, branch, base=None):
        repo.branch("base", repo.commit("main", base))
        repo.branch("pr", "base")
        for name, commits in (("pr", change), ("main", branch)):
            for files in commits:
                repo.commit(name, files)
        return await presence()

    return of


GUARD = a(**under(5, "check()"))
FIX = a(l5="fixed()", l20="same()")
ELSEWHERE = {
    "added beside an edit": (a(), GUARD, a(l5="e", l20="f"), a(l5="e", l20="f\ncheck()")),
    "added to new code": (a(), GUARD, a(l5="e", l30="p\nq"), a(l5="e", l30="p\ncheck()\nq")),
    "its own place is gone": (a(), GUARD, a(**GONE, l20="f"), a(**GONE, l20="f\ncheck()")),
    "replaced beside an edit": (
        a(**ALIKE), FIX, a(**ALIKE, l4="e", l19="f"), a(l4="e", l5="same()", l19="f", l20="fixed()")
    ),
    "its own line was rewritten": (
        a(**ALIKE), FIX, a(l5="e", l19="f", l20="same()"), a(l5="e", l19="f", l20="fixed()")
    ),
    "a line moved to another place": (
        a(), a(l5=None, **under(15, "a line 5")),
        a(l4="e", l22="f"), a(l4="e", l5=None, l22="f\na line 5"),
    ),
    "a bracket": (a(), a(**under(5, "}")), a(l5="e", l20="f"), a(l5="e", l20="f\n}")),
    "a line leaves its block": (
        a(), a(l5="if {\nx\n}"), a(l6="e"), a(l5="if {\n}\nx", l6="e")
    ),
    "a bracket closes another block": (
        a(), a(l5="if {", **under(9, "}")), a(l6="e"), a(l5="if {", l6="e", **under(12, "}"))
    ),
    "a blank line moves": (a(), a(l5="x\n\ny"), a(l6="e"), a(l5="x\ny\n", l6="e")),
    "two blocks are tangled": (
        a(), a(**under(5, "f {\n}")), a(**under(5, "g {\n}")), a(**under(5, "f {\ng {\n}\n}"))
    ),
    "it is inside another's block": (
        a(), a(**under(5, "f {\n}")), a(**under(5, "g {\n}")), a(**under(5, "g {\nf {\n}\n}"))
    ),
    "it jumps over an edited neighbour": (a(), GUARD, a(l6="else"), a(l6="else\ncheck()")),
    "it replaces the neighbour": (a(), a(l5="fixed()"), a(l5="e", l6="fixed()")),
    "it is wrapped in other lines": (a(), a(l5="fixed()"), a(l5="/*\nfixed()\n*/", l6="e")),
    "it ends other new code": (a(), GUARD, a(l5="def other():\ncheck()")),
    "a larger commit's bracket": (
        a(), a(l5="if {", **under(9, "}")), a(**under(9, "g {\n}")),
        a(l5="if {", **under(9, "g {\n}"), **under(15, "}")) | OTHER,
    ),
}  # fmt: skip


@pytest.mark.parametrize("case", ELSEWHERE)
async def test_a_conflict_does_not_hide_that_the_lines_went_elsewhere(after, case):
    base, change, *branch = ELSEWHERE[case]
    assert (await after([change], branch, base)).state in (
        PresenceState.ABSENT,
        PresenceState.PARTIAL,
    )


@pytest.mark.parametrize("fifth", ["fixed()", "a line 5\ncheck()", None])
async def test_a_pick_follows_code_that_moved_within_its_file(after, fifth):
    assert (
        await after([a(l5=fifth)], [moved("a line 5"), moved(fifth)])
    ).state is PresenceState.PRESENT


async def test_a_pick_follows_the_code_that_it_stands_above(after):
    guarded = a(**GONE, **under(28, "\n".join(["check()", *(f"a line {n}" for n in range(2, 10))])))
    found = await after([a(**under(1, "check()"))], [moved("a line 5"), guarded])
    assert found.state is PresenceState.PRESENT


async def test_a_merges_own_lines_must_land_in_order(repo, presence):
    first = repo.commit("pr", {"b": "first\n"}, on="base")
    repo.commit("main", OTHER)
    repo.commit("pr", OTHER | a(l5="lock()\nwrite()"), merging=["main"])
    repo.pick("main", first)
    repo.commit("main", a(l5="write()\nlock()"))
    assert (await presence(base="main")).state is PresenceState.PARTIAL


@pytest.mark.parametrize("undo", [a(), a() | OTHER])
async def test_a_pick_that_was_undone_before_the_next_one_is_missing(after, undo):
    found = await after([GUARD, TEST], [GUARD, undo, TEST])
    assert (found.state, found.missing) == (
        PresenceState.PARTIAL,
        (Hunk("a", 6, (), ("check()",)),),
    )


async def test_other_work_between_picks_undoes_nothing(after):
    found = await after([GUARD, TEST], [GUARD, a(**under(5, "check(more)")), TEST])
    assert found.state is PresenceState.PRESENT


async def test_a_one_line_fix_taken_back_alone_is_missed_beside_its_large_test(after):
    assert (await after([GUARD | TEST], [GUARD | TEST, a()])).state is PresenceState.PARTIAL


async def test_scaffolding_that_is_cleared_from_one_file_of_many_undoes_nothing(after):
    change = GUARD | TEST | {"b": numbered("b", l5="feature")}
    assert (await after([change], [change, a()])).state is PresenceState.PRESENT


async def test_a_file_put_back_in_two_commits(after):
    change = a(l5="x", l15="y") | TEST
    found = await after([change], [change, a(l15="y") | OTHER, a() | {"b": "more\n"}])
    assert (found.state, len(found.commits)) == (PresenceState.PARTIAL, 2)


async def test_a_new_file_with_another_mode_is_partial(after):
    found = await after([{"run": File("echo\n", "100755")}], [{"run": "echo\n"}])
    assert (found.state, found.missing) == (PresenceState.PARTIAL, (Hunk("run", 0),))
