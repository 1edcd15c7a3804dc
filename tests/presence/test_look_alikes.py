"""Everyday edits around a landed change, in code that has the same lines more than once."""

import pytest

from benchmarks.truth.history import History
from benchmarks.truth.verdicts import Fate, Judge
from rules.content import PresenceState
from tests.support.repos import numbered

GUARD = "check_access(request, user)"
RENAMED = "check_access(request, account)"
ROLE = "check_access(request, user, role)"


def a(fifth="", twentieth=""):
    """The file `a`, with these lines added under its fifth and its twentieth."""
    under = {5: fifth, 20: twentieth}
    return {"a": numbered("a", **{f"l{n}": f"a line {n}\n{it}" for n, it in under.items() if it})}


def b(*lines):
    return {"b": numbered("b") + "".join(f"{line}\n" for line in lines)}


def fifth(line):
    return {"a": numbered("a", l5=line)}


def split_off(line, to="b", indent=""):
    """The first nine lines of `a` stand at the end of another file."""
    lines = numbered("a", l5=line).splitlines(keepends=True)
    moved = numbered(to) + "".join(indent + it for it in lines[:-21])
    return {"a": "".join(lines[-21:]), "b": numbered("b"), to: moved}


OLD, NEW = "fetch(url, verify=False)", "fetch(url, verify=True, retry=1)"

# The base, the change, and the commits that come after it has landed.
TAKEN_BACK = {
    "its double moves to another file first": (
        a("", GUARD), a(GUARD, GUARD), a(GUARD) | b(GUARD), a(),
    ),
    "its double is reworded first": (a("", GUARD), a(GUARD, GUARD), a(GUARD, ROLE), a("", ROLE)),
    "both are reworded, and its double moves": (
        a("", GUARD), a(GUARD, GUARD), a(RENAMED, RENAMED), a(RENAMED) | b(RENAMED), a(),
    ),
    "the revert indents its double in another file": (b(GUARD), a(GUARD), a() | b("  " + GUARD)),
    "reworded, and the revert indents its double": (
        b(ROLE), a(GUARD), a(ROLE), a() | b("  " + ROLE),
    ),
    "the revert tests the old behaviour": (fifth(OLD), fifth(NEW), fifth(OLD) | b(OLD, NEW)),
    "the revert renames the file": (fifth(OLD), fifth(NEW), {"a": None, "z": fifth(OLD)["a"]}),
    "a downgrade after two bumps": (fifth("lib 1.0"), fifth("lib 1.1"), fifth("lib 2"), fifth("lib 1.0")),
    "the code moves without it": (fifth(OLD), fifth(NEW), split_off(OLD)),
    "a short line moves, and is reverted": (
        fifth("safe = 0"), fifth("safe = 1"), split_off("safe = 1"), split_off("safe = 0"),
    ),
    "it moves twice, and is reverted": (
        fifth(OLD), fifth(NEW), split_off(NEW), split_off(NEW, "z"), split_off(OLD, "z"),
    ),
    "it is wrapped, and then deleted": (a(), a(GUARD), a("check_access(\nrequest,\nuser,\n)"), a()),
}  # fmt: skip

STANDING = {
    "both are reworded, and its double is deleted": (
        a("", GUARD), a(GUARD, GUARD), a(RENAMED, RENAMED), a(RENAMED),
    ),
    "it is wrapped, and loses an argument": (
        a(), a("check(request, user)"), a("check(\n  request,\n  user,\n)"), a("check(\n  user,\n)"),
    ),
    "it moves beside the old line, and both are indented": (
        fifth(f"{OLD}\nand\n{OLD}"), fifth(f"{NEW}\nand\n{OLD}"),
        split_off(f"{NEW}\nand\n{OLD}"), split_off(f"{NEW}\nand\n{OLD}", indent="  "),
    ),
    "it moves beside the old line, and is reworded on the way": (
        fifth(f"{OLD}\nand\n{OLD}"), fifth(f"{NEW}\nand\n{OLD}"), split_off(f"get(url)\nand\n{OLD}"),
    ),
    "the code moves without it, and it is applied again": (
        fifth(OLD), fifth(NEW), split_off(OLD), split_off(NEW),
    ),
    "it and its double become one helper": (b(GUARD), a(GUARD), a() | b() | {"z": f"  {GUARD}\n"}),
}  # fmt: skip


async def judged(repo, presence, before, change, *later):
    """What presence says at the end, and what the truth of the benchmarks says."""
    base = repo.commit("main", before | {"c": "before\n"})
    repo.commit("pr", change, on="main")
    repo.pick("main", "pr")
    for number, files in enumerate(later):
        repo.commit("main", files | {"c": f"other work {number}\n"})
        # Each answer may be kept for the next tip.
        found = await presence(base=base)
    judge = Judge(History(repo.path, "main", repo.path.parent))
    return found.state, judge.verdict(1, repo["pr"]).fate


@pytest.mark.parametrize("story", TAKEN_BACK)
async def test_it_is_reverted(repo, presence, story):
    assert await judged(repo, presence, *TAKEN_BACK[story]) == ("reverted", Fate.TAKEN_BACK)


@pytest.mark.parametrize("story", STANDING)
async def test_it_stays_present(repo, presence, story):
    assert await judged(repo, presence, *STANDING[story]) == ("present", Fate.STANDS)


@pytest.mark.parametrize(
    "lines",
    [{"l4": "package other"}, {"l4": "/*", "l6": "*/"}],
    ids=["another entry", "a comment"],
)
async def test_other_code_that_takes_its_place_and_has_its_line_did_not_land_it(
    repo, presence, lines
):
    base = repo.commit("main", {"a": numbered("a", l4="package parser", l5="version 1.0")})
    repo.commit("pr", {"a": numbered("a", l4="package parser", l5="version 1.1")}, on="main")
    repo.commit("main", {"a": numbered("a", l5="version 1.1", **lines)})
    assert (await presence(base=base)).state is not PresenceState.PRESENT


@pytest.mark.parametrize(
    ("old", "new", "is_update"),
    [
        ("package parser", "package parser-extra", False),
        ("package urllib3", "package boto3", False),
        ("package a.b", "package b.a", False),
        ("", "if False:", False),
        ("package parser", "/* package parser", False),
        ('"lexer": "^1.9.0"', '"lexer": "~2.0.0-rc.1",', True),
        ("uses: checkout@ac59398 # v3", "uses: checkout@8f4b7f8 # v4.1", True),
        ("integrity sha512-Zm9v+YmFy/QQ==", "integrity sha512-YmF6/cXV4+Ug==", True),
    ],
)
async def test_a_neighbour_may_change_only_its_version(repo, presence, old, new, is_update):
    base = repo.commit("main", {"a": numbered("a", l4=old, l5="version 1.0")})
    repo.commit("pr", {"a": numbered("a", l4=old, l5="version 1.1")}, on="main")
    repo.commit("main", {"a": numbered("a", l4=new, l5="version 1.1")})
    assert ((await presence(base=base)).state is PresenceState.PRESENT) == is_update
