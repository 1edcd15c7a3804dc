"""What happens to a change after it has landed."""

import pytest

from rules.content import Presence, PresenceState
from tests.presence.test_landing import functions
from tests.support.repos import File, numbered

NEW = {"a": numbered("a", l5="new a", l20="newer a"), "b": numbered("b", l5="b line 5\nnew b")}
OLD = {"a": numbered("a"), "b": numbered("b")}


def reverted(*commits):
    return Presence(PresenceState.REVERTED, commits=commits)


@pytest.fixture(params=["pick", "merge", "inside another commit"])
def landed(request, repo):
    repo.commit("pr", NEW, on="base")
    if request.param == "merge":
        return repo.commit("main", NEW, merging=["pr"])
    return repo.commit("main", NEW | ({} if request.param == "pick" else {"d": "more\n"}))


async def test_a_revert_counts_until_it_is_applied_again(repo, presence, landed):
    assert (await presence()).state is PresenceState.PRESENT
    revert = repo.revert("main", landed)
    assert await presence() == reverted(revert)
    repo.commit("main", NEW | {"c": "among other changes\n"})
    assert (await presence()).state is PresenceState.PRESENT
    repo.commit("main", {"a": numbered("a", l5="edited later", l20="this too")})
    assert (await presence()).state is PresenceState.PRESENT


async def test_undone_by_hand_among_other_changes(repo, presence, landed):
    files = {"a": numbered("a", l6="next line"), "b": numbered("b", l6="next line"), "c": "x\n"}
    undo = repo.commit("main", files, "Tidy up")
    assert await presence() == reverted(undo)


async def test_rewritten_into_something_new_is_still_present(repo, presence, landed):
    files = {"a": numbered("a", l5="one", l20="two"), "b": numbered("b", l5="b line 5\nthree")}
    repo.commit("main", files)
    assert (await presence()).state is PresenceState.PRESENT


async def test_edits_after_a_revert_do_not_hide_it(repo, presence, landed):
    undo = repo.commit("main", OLD | {"c": "x\n"})
    files = {"a": numbered("a", l5="one", l20="two"), "b": numbered("b", l5="b line 5\nthree")}
    repo.commit("main", files)
    assert await presence() == reverted(undo)


async def test_a_revert_is_seen_through_a_rename(repo, presence, landed):
    repo.commit("main", {"a": None, "b": None, "x/a": NEW["a"], "x/b": NEW["b"]})
    assert (await presence()).state is PresenceState.PRESENT
    undo = repo.commit("main", {"x/a": OLD["a"], "x/b": OLD["b"]})
    assert await presence() == reverted(undo)


async def test_undone_in_two_steps(repo, presence, landed):
    first = repo.commit("main", {"a": OLD["a"]})
    assert (await presence()).state is PresenceState.PARTIAL
    second = repo.commit("main", {"b": OLD["b"]})
    assert await presence() == reverted(first, second)


async def test_a_revert_on_a_side_branch_counts_once_it_is_merged(repo, presence, landed):
    undo = repo.commit("side", OLD | {"c": "x\n"}, on="main")
    repo.commit("side", {"a": numbered("a", l5="one", l20="two")})
    assert (await presence()).state is PresenceState.PRESENT
    repo.commit("main", repo.changes("main", "side"), merging=["side"])
    found = await presence()
    assert (found.state, found.commits[0]) == (PresenceState.REVERTED, undo)


@pytest.mark.parametrize(
    "files",
    [
        {"new": "a new file\n"},
        {"a": None},
        {"a": numbered("a", l5=None)},
        {"a": numbered("a", l5="a line 6", l6="a line 5")},
        {"a": File(numbered("a"), "100755")},
        {"a": b"\0binary"},
        {"empty": ""},
    ],
    ids=["new file", "deleted file", "deleted line", "swap", "mode", "binary", "empty file"],
)
async def test_every_shape_of_change_can_be_reverted(repo, presence, files):
    repo.commit("pr", files, on="base")
    pick = repo.pick("main", "pr")
    assert (await presence()).state is PresenceState.PRESENT
    revert = repo.revert("main", pick)
    assert await presence() == reverted(revert)


async def test_reverting_the_commit_that_fixed_an_earlier_one_leaves_it_partial(repo, presence):
    first = repo.commit("pr", {"a": numbered("a", l5="broken")}, on="base")
    second = repo.commit("pr", {"a": numbered("a", l5="fixed")})
    repo.pick("main", first)
    revert = repo.revert("main", repo.pick("main", second))
    found = await presence()
    assert (found.state, found.commits) == (PresenceState.PARTIAL, (revert,))


async def test_the_revert_of_an_adapted_merge(repo, presence):
    repo.commit("pr", {"a": numbered("a", l5="new")}, on="base")
    repo.commit("main", {"a": numbered("a", l5="other")})
    merge = repo.commit("main", {"a": numbered("a", l5="other and new")}, merging=["pr"])
    assert (await presence()).state is PresenceState.PRESENT
    revert = repo.revert("main", merge)
    assert await presence() == reverted(revert)


@pytest.mark.parametrize("line", ["a line 5", "the branch's own"])
async def test_a_merge_that_kept_the_branchs_side_did_not_land_it(repo, presence, line):
    repo.commit("pr", {"a": numbered("a", l5="new")}, on="base")
    repo.commit("main", {"a": numbered("a", l5=line, l20="other")})
    merge = repo.commit("main", merging=["pr"])
    assert await presence() == reverted(merge)


async def test_a_look_alike_does_not_apply_a_reverted_change_again(repo, presence):
    base = repo.commit("main", {"f": functions()})
    repo.commit("pr", {"f": functions(first="    lock()\n")}, on="main")
    revert = repo.revert("main", repo.pick("main", "pr"))
    repo.commit("main", {"f": functions(second="    lock()\n")})
    assert await presence(base=base) == reverted(revert)


async def test_code_that_moved_to_another_file_is_present_while_it_stays_there(repo, presence):
    code = "def helper(value):\n    return value + offset\n"
    repo.commit("pr", {"a": numbered("a") + code}, on="base")
    repo.pick("main", "pr")
    repo.commit("main", {"a": numbered("a"), "b": numbered("b") + code})
    assert (await presence()).state is PresenceState.PRESENT
    repo.commit("main", {"b": numbered("b")})
    assert (await presence()).state is PresenceState.REVERTED


async def test_code_that_moved_and_was_then_rewritten_is_present_until_deleted(repo, presence):
    def under(line, text):
        return {"a": numbered("a", **{f"l{line}": f"a line {line}\n{text}"})}

    repo.commit("pr", under(5, "check(the_first_argument)"), on="base")
    repo.pick("main", "pr")
    repo.commit("main", under(20, "check(the_first_argument)"))
    repo.commit("main", under(20, "check(the_first_argument, more)"))
    assert (await presence()).state is PresenceState.PRESENT
    deletion = repo.commit("main", {"a": numbered("a")})
    repo.commit("main", {"a": numbered("a", l28="other work")})
    assert await presence() == reverted(deletion)


def example(*edited):
    """Eight lines, of which these are reworded."""
    return "".join(f"call(argument_{n}, other_{n}{', more' * (n in edited)})\n" for n in range(8))


@pytest.mark.parametrize(
    "later",
    [
        [{"new": None, "b": numbered("b") + example()}, {"b": numbered("b") + example(*range(6))}],
        [{"new": example(*range(6))}, {"new": None, "b": numbered("b") + example(*range(6))}],
        [{"new": None, "c": numbered("c") + example()}, {"c": numbered("c"), "b": numbered("b") + example()}],
    ],
    ids=["moved, then reworded", "reworded, then moved", "moved twice"],
)  # fmt: skip
async def test_code_is_followed_from_file_to_file_until_it_is_deleted(repo, presence, later):
    repo.commit("pr", {"new": example()}, on="base")
    repo.pick("main", "pr")
    for files in later:
        repo.commit("main", files)
    assert (await presence()).state is PresenceState.PRESENT
    deletion = repo.commit("main", {"b": numbered("b")})
    assert await presence() == reverted(deletion)


@pytest.mark.parametrize(
    "then", [None, numbered("a", l5="a line 5\nother\nwork")], ids=["gone", "used"]
)
async def test_a_line_that_was_reworded_and_deleted_stays_reverted_whatever_becomes_of_its_place(
    repo, presence, then
):
    repo.commit("pr", {"a": numbered("a", l5="a line 5\nrequire attrs 17")}, on="base")
    repo.pick("main", "pr")
    repo.commit("main", {"a": numbered("a", l5="a line 5\nrequire attrs 19")})
    assert (await presence()).state is PresenceState.PRESENT
    deletion = repo.commit("main", {"a": numbered("a", l20="other work")})
    repo.commit("main", {"a": then})
    assert await presence() == reverted(deletion)


async def test_a_line_that_was_applied_again_can_be_reworded_and_deleted_too(repo, presence):
    repo.commit("pr", {"a": numbered("a", l5="a line 5\nrequire attrs 17")}, on="base")
    repo.revert("main", repo.pick("main", "pr"))
    repo.commit("main", repo.changes("base", "pr") | {"c": "other work\n"})
    repo.commit("main", {"a": numbered("a", l5="a line 5\nrequire attrs 19")})
    assert (await presence()).state is PresenceState.PRESENT
    deletion = repo.commit("main", {"a": numbered("a", l20="other work")})
    repo.commit("main", {"a": None})
    assert await presence() == reverted(deletion)


async def test_half_of_it_undone_counts_even_if_the_same_lines_lingered_elsewhere(repo, presence):
    change = {
        "a": numbered("a", l5="new", l12="stays", l20="a line 20\n" + example()),
        "test": numbered("test", 7),
    }
    repo.commit("pr", change, on="base")
    repo.pick("main", "pr")
    repo.commit(
        "main",
        {"a": numbered("a", l12="stays"), "b": numbered("b") + example(), "c": "other work\n"},
    )
    repo.commit("main", {"b": numbered("b"), "c": "more work\n"})
    assert (await presence()).state is PresenceState.PARTIAL


async def test_a_revert_is_not_hidden_by_later_work_that_has_one_of_its_lines(repo, presence):
    repo.commit("pr", {"a": numbered("a", l5="lock()\nwrite()")}, on="base")
    repo.pick("main", "pr")
    undo = repo.commit("main", {"a": numbered("a"), "c": "other work\n"})
    repo.commit("main", {"a": numbered("a", l5="write()")})
    assert await presence() == reverted(undo)


async def test_nine_of_ten_old_lines_put_back_by_hand_are_a_revert(repo, presence):
    repo.commit(
        "pr", {"a": numbered("a", **{f"l{n}": f"new {n}" for n in range(5, 15)})}, on="base"
    )
    repo.pick("main", "pr")
    undo = repo.commit("main", {"a": numbered("a", l9="adapted")})
    assert await presence() == reverted(undo)


@pytest.mark.parametrize("indent", ["", "    "])
async def test_a_fix_that_moved_to_another_file_can_be_reverted_there(repo, presence, indent):
    def split_off(fifth):
        lines = numbered("a", l5=fifth).splitlines(keepends=True)
        return {
            "a": "".join(lines[9:]),
            "b": numbered("b") + "".join(indent + it for it in lines[:9]),
        }

    fix = "check(the_first_argument)"
    repo.commit("pr", {"a": numbered("a", l5=fix)}, on="base")
    repo.pick("main", "pr")
    repo.commit("main", split_off(fix))
    assert (await presence()).state is PresenceState.PRESENT
    undo = repo.commit("main", split_off("a line 5"))
    assert await presence() == reverted(undo)
    repo.commit("main", split_off(fix))
    assert (await presence()).state is PresenceState.PRESENT


async def test_a_commit_that_only_takes_back_a_hunk_counts_where_it_has_moved(repo, presence):
    fix = "check(the_first_argument)"
    repo.commit("pr", {"a": numbered("a", l5=fix, l20="more"), "test": numbered("test")}, on="base")
    repo.pick("main", "pr")
    lines = numbered("a", l5=fix, l20="more").splitlines(keepends=True)
    repo.commit("main", {"a": "".join(lines[9:]), "new": "".join(lines[:9])})
    undo = repo.commit("main", {"new": numbered("a", 9)})
    found = await presence()
    assert (found.state, found.commits) == (PresenceState.PARTIAL, (undo,))


async def test_a_commit_that_the_change_itself_took_back_cannot_be_reverted(repo, presence):
    stray = repo.commit("pr", {"b": numbered("b", l5="stray")}, on="base")
    repo.revert("pr", stray)
    repo.commit("pr", {"a": numbered("a", l5="new")})
    repo.commit("main", repo.changes("base", "pr"))
    repo.commit("main", {"a": numbered("a", l5="edited later")})
    repo.pick("main", stray)
    assert (await presence()).state is PresenceState.PRESENT


async def test_a_neighbour_is_not_taken_for_a_line_that_was_reworded_and_deleted(repo, presence):
    def lists(names, *keys):
        return {"a": numbered("a", l5="\n".join(f"{key} = [{names}]" for key in keys))}

    base = repo.commit("main", lists("ann, bo", "reviewers"))
    repo.commit("pr", lists("ann, bo", "assignees", "reviewers"), on="main")
    repo.pick("main", "pr")
    repo.commit("main", lists("ann, bo, cy", "assignees", "reviewers"))
    deletion = repo.commit("main", lists("ann, cy", "reviewers"))
    assert await presence(base=base) == reverted(deletion)


async def test_later_work_may_drop_a_small_hunk(repo, presence):
    body = numbered("feature", 12)
    repo.commit("pr", {"a": "import os\n" + numbered("a") + body}, on="base")
    repo.pick("main", "pr")
    repo.commit("main", {"a": numbered("a") + numbered("feature", 12, l3="without os")})
    assert (await presence()).state is PresenceState.PRESENT


async def test_a_fix_taken_back_is_missed_even_if_its_large_test_stays(repo, presence):
    repo.commit("pr", {"a": numbered("a", l5="fix"), "test": numbered("test", 90)}, on="base")
    repo.pick("main", "pr")
    repo.commit("main", {"a": numbered("a"), "c": "other\n"})
    found = await presence()
    assert (found.state, [hunk.path for hunk in found.missing]) == (PresenceState.PARTIAL, ["a"])


async def test_a_revert_that_never_came_is_absent(repo, presence):
    edit = repo.commit("beta", {"a": numbered("a", l20="edit")}, on="base")
    change = repo.commit("beta", {"a": numbered("a", l20="edit", l3="change")})
    revert = repo.revert("beta", change)
    repo.pick("main", edit)
    repo.pick("main", change)
    assert await presence(revert, base=None) == Presence(PresenceState.ABSENT)


BLOCKS = "".join(f"one {n}\n" for n in range(3)), "".join(f"two {n}\n" for n in range(3))


@pytest.mark.parametrize(
    ("old", "new", "between"),
    [
        pytest.param("".join(BLOCKS), "".join(BLOCKS[::-1]), None, id="blocks swap places"),
        pytest.param(numbered("a"), numbered("a", l5="new"), "\0binary", id="by way of a binary"),
    ],
)
async def test_a_revert_that_edits_none_of_its_lines(repo, presence, old, new, between):
    repo.branch("base", repo.commit("main", {"a": old}))
    repo.pick("main", repo.commit("pr", {"a": new}, on="base"))
    if between:
        repo.commit("main", {"a": between})
    undo = repo.commit("main", {"a": old, "c": "among other changes\n"})
    assert await presence() == reverted(undo)


async def test_a_removed_line_that_a_later_section_repeats_is_no_revert(repo, presence):
    def changelog(*sections):
        return {"a": "".join(f"version {n}\n{text}\n" for n, text in sections) + "the end\n"}

    notes = "".join(f"note {n}\n" for n in range(6))
    repo.branch("base", repo.commit("main", changelog((1, "not\nyet\nout\n"))))
    repo.pick("main", repo.commit("pr", changelog((1, notes)), on="base"))
    repo.commit("main", changelog((2, "not\nyet\nout\n"), (1, notes.replace("5", "five"))))
    assert (await presence()).state is PresenceState.PRESENT
