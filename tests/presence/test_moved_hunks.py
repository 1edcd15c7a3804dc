"""A hunk that removes or replaces lines, after the code around it has moved to another file."""

import pytest

from rules.content import PresenceState
from tests.presence.test_look_alikes import NEW, OLD, fifth, split_off
from tests.support.repos import numbered

REWORDED = "fetch(address, verify=True, retry=3)"


def under(line, files):
    """With one more line in `b`, far from the code that moved there."""
    return files | {"b": files["b"].replace("b line 3\n", f"b line 3\n{line}\n")}


def whole(line):
    return {"b": numbered("b") + numbered("a", l5=line)}


def doubled(line):
    """The end of `a`, which has the change's line too."""
    return "".join(numbered("a", l25=line).splitlines(keepends=True)[20:])


def start(line):
    return numbered("a", 20, l5=line)


# What takes the place of the old line, and the commits that come after that has landed.
TAKEN_BACK = {
    "a removal": (None, split_off(None), split_off(OLD)),
    "a removal, indented": (None, split_off(None, indent="  "), split_off(OLD, indent="  ")),
    "a removal that moves twice": (None, split_off(None), split_off(None, "z"), split_off(OLD, "z")),
    "a removal whose file is merged into another": (None, whole(None) | {"a": None}, whole(OLD)),
    "a removal that is lost on the way": (None, split_off(OLD)),
    "a removal, and then its double is removed": (
        None, under(OLD, split_off(None)), under(OLD, split_off(OLD)), split_off(OLD),
    ),
    "reworded, then moved": (NEW, fifth(REWORDED), split_off(REWORDED), split_off(OLD)),
    "reworded on the way": (NEW, split_off(REWORDED), split_off(OLD)),
    "moved, then reworded": (NEW, split_off(NEW), split_off(REWORDED), split_off(OLD)),
    "indented, then moved": (NEW, fifth("  " + NEW), split_off("  " + NEW), split_off(OLD)),
    "deleted, and then the old line is back": (NEW, split_off(NEW), split_off(None), split_off(OLD)),
    "its double is deleted before the move": (
        NEW, {"a": start(NEW) + doubled(NEW)}, {"a": start(NEW)}, split_off(NEW), split_off(OLD),
    ),
    "its double gets the same fix after the revert": (
        NEW, under(OLD, split_off(NEW)), under(OLD, split_off(OLD)), under(NEW, split_off(OLD)),
    ),
}  # fmt: skip

STANDING = {
    "a removal that is made again": (None, split_off(None), split_off(OLD), split_off(None)),
    "a removal whose line is added elsewhere": (None, split_off(None), under(OLD, split_off(None))),
    "a removal whose place is used": (None, split_off(None), split_off("get(url)")),
    "a removal whose code is deleted": (None, split_off(None), {"b": numbered("b")}),
    "reworded twice": (NEW, fifth(REWORDED), split_off(REWORDED), split_off("get(url)")),
    "reworded, reverted, and applied again": (
        NEW, fifth(REWORDED), split_off(REWORDED), split_off(OLD), split_off(NEW),
    ),
    "the old line is added next to it": (NEW, split_off(REWORDED), split_off(f"{REWORDED}\n{OLD}")),
    "its double is reverted": (NEW, under(NEW, split_off(NEW)), under(OLD, split_off(NEW))),
}  # fmt: skip


async def judged(repo, presence, line, *later):
    base = repo.commit("main", fifth(OLD))
    repo.commit("pr", fifth(line), on="main")
    repo.pick("main", "pr")
    for number, files in enumerate(later):
        repo.commit("main", files | {"c": f"other work {number}\n"})
        # Each answer may be kept for the next tip.
        found = await presence(base=base)
    return found.state


@pytest.mark.parametrize("story", TAKEN_BACK)
async def test_it_is_reverted(repo, presence, story):
    assert await judged(repo, presence, *TAKEN_BACK[story]) is PresenceState.REVERTED


@pytest.mark.parametrize("story", STANDING)
async def test_it_stays_present(repo, presence, story):
    assert await judged(repo, presence, *STANDING[story]) is PresenceState.PRESENT


@pytest.mark.parametrize("line", [None, NEW])
async def test_a_commit_that_only_takes_back_a_small_hunk_counts_however_it_is_indented(
    repo, presence, line
):
    base = repo.commit("main", fifth(OLD))
    repo.commit(
        "pr", {"a": numbered("a", l5=line, l20="more"), "test": numbered("test")}, on="main"
    )
    repo.pick("main", "pr")
    moved = split_off(line, indent="  ")
    repo.commit("main", moved | {"a": moved["a"].replace("a line 20", "more")})
    undo = repo.commit("main", {"b": split_off(OLD, indent="  ")["b"]})
    found = await presence(base=base)
    assert (found.state, found.commits) == (PresenceState.PARTIAL, (undo,))


def function(name, extra_at=None, end="\n"):
    """Its body begins and ends as every other does. The old line may be anywhere in it."""
    body = ["lock()", f"{name}_size = measure({name})", "", f"store({name}_size)", "unlock()"]
    if extra_at is not None:
        body.insert(extra_at, OLD)
    return "".join(
        line + end for line in [f"def {name}():", *(it and f"    {it}" for it in body), ""]
    )


@pytest.mark.parametrize(("at", "end"), [(0, "\n"), (2, "\n"), (3, "\r\n"), (5, "\n")])
@pytest.mark.parametrize("merged", [False, True], ids=["pushed", "merged"])
async def test_a_removal_is_followed_from_anywhere_in_a_function(repo, presence, at, end, merged):
    def code(*names, **extra_at):
        return "".join(function(name, extra_at.get(name), end) for name in names)

    def land(files):
        repo.commit("side" if merged else "main", files, on="main")
        if merged:
            repo.commit("main", files, merging=["side"])

    base = repo.commit("main", {"a": code("one", "two", "three", two=at), "b": code("four")})
    repo.commit("pr", {"a": code("one", "two", "three")}, on="main")
    repo.pick("main", "pr")
    land({"a": code("one", "three"), "b": code("four", "two")})
    land({"b": code("four", "two", four=at)})
    assert (await presence(base=base)).state is PresenceState.PRESENT
    land({"b": code("four", "two", four=at, two=at)})
    assert (await presence(base=base)).state is PresenceState.REVERTED
