"""Each kind of evidence, and what must never pass for it."""

import pytest

from rules.content import Evidence, Hunk, Presence, PresenceState, UnknownReason
from tests.support.repos import File, numbered

ABSENT = Presence(PresenceState.ABSENT)
FRAGMENTS = (".lil/changes/*",)


def present(evidence, *commits):
    return Presence(PresenceState.PRESENT, evidence, commits)


def two_commits(repo):
    first = repo.commit("pr", {"a": numbered("a", l5="new a")}, on="base")
    return first, repo.commit("pr", {"b": numbered("b", l5="new b")})


def functions(first="", second="", between=""):
    body = "    start()\n    load()\n    check()\n{}    work()\n    save()\n    stop()\n"
    return f"def first():\n{body.format(first)}{between}\ndef second():\n{body.format(second)}"


@pytest.mark.parametrize("base", ["base", "main"])
async def test_a_merged_head_is_an_ancestor_whichever_base_is_recorded(repo, presence, base):
    _, head = two_commits(repo)
    repo.commit("main", {"c": "other\n"})
    repo.commit("main", repo.changes("base", "pr"), merging=["pr"])
    repo.commit("main", {"a": numbered("a", l5="edited later")})
    assert await presence(base=base) == present(Evidence.ANCESTOR, head)


async def test_a_head_that_its_base_now_holds_is_still_measured_whole(repo, presence):
    first, second = two_commits(repo)
    repo.commit("main", repo.changes("base", "pr"), merging=["pr"])
    repo.branch("beta", "base")
    picks = [repo.pick("beta", second)]
    assert (await presence(on="beta", base="main")).state is PresenceState.PARTIAL
    picks.append(repo.pick("beta", first))
    assert await presence(on="beta", base="main") == present(Evidence.PICKED, *picks)


async def test_a_fast_forward_of_unknown_length_is_not_judged_by_its_last_commit(repo, presence):
    first, head = two_commits(repo)
    repo.branch("main", head)
    repo.branch("beta", "base")
    repo.pick("beta", head)
    assert await presence(base="main", merge_commit=head) == present(Evidence.ANCESTOR, head)
    assert (
        await presence(on="beta", base="main", merge_commit=head)
    ).state is PresenceState.UNKNOWN
    repo.pick("beta", first)
    assert (
        await presence(on="beta", base="main", merge_commit=head)
    ).state is PresenceState.PRESENT


async def test_githubs_merge_commit_is_evidence_even_when_it_was_adapted(repo, presence):
    repo.commit("pr", {"a": numbered("a", l5="new")}, on="base")
    repo.commit("main", {"a": numbered("a", l5="other")})
    merge = repo.commit("main", {"a": numbered("a", l5="other and new")})
    assert await presence(merge_commit=merge) == present(Evidence.MERGED, merge)
    assert await presence() == ABSENT


async def test_picks_match_in_other_context_and_survive_later_edits(repo, presence):
    two_commits(repo)
    repo.commit("main", {"a": numbered("a", l1=None, l7="near")})
    first = repo.commit("main", {"a": numbered("a", l1=None, l7="near", l5="new a")})
    second = repo.pick("main", "pr")
    repo.commit("main", {"a": numbered("a", l5="rewritten"), "b": None})
    assert await presence() == present(Evidence.PICKED, first, second)


async def test_a_conflict_does_not_veto_a_match(repo, presence):
    repo.commit("pr", {"a": numbered("a", l5="new")}, on="base")
    repo.commit("main", {"a": numbered("a", l6="next line")})
    pick = repo.commit("main", {"a": numbered("a", l5="new", l6="next line")})
    assert await presence() == present(Evidence.PICKED, pick)


async def test_a_squash_matches_the_net_patch(repo, presence):
    two_commits(repo)
    repo.commit("pr", {"a": numbered("a", l5="fixed")})
    squash = repo.commit("main", repo.changes("base", "pr"))
    repo.commit("main", {"a": numbered("a", l5="edited later")})
    assert await presence() == present(Evidence.SQUASHED, squash)


async def test_a_squash_is_found_when_part_was_there_already(repo, presence):
    repo.commit("pr", {"a": numbered("a", l5="x", l20="y")}, on="base")
    repo.commit("main", {"a": numbered("a", l5="x")})
    squash = repo.pick("main", "pr")
    repo.commit("main", {"a": numbered("a", l5="x", l20="edited later")})
    assert await presence() == present(Evidence.SQUASHED, squash)


async def test_a_change_inside_a_larger_commit_is_contained_even_after_edits(repo, presence):
    two_commits(repo)
    larger = repo.commit("main", repo.changes("base", "pr") | {"c": "more\n"})
    assert await presence() == present(Evidence.CONTAINED, larger)
    repo.commit("main", {"a": numbered("a", l5="edited later")})
    assert await presence() == present(Evidence.CONTAINED, larger)


async def test_a_line_that_one_commit_replaced_along_with_its_neighbours(repo, presence):
    repo.commit("pr", {"a": numbered("a", l5="new")}, on="base")
    neighbours = {"l3": "a line 3.1", "l4": "a line 40", "l6": "a line 7-beta"}
    larger = repo.commit("main", {"a": numbered("a", l5="new", **neighbours)})
    assert await presence() == present(Evidence.CONTAINED, larger)
    undo = repo.commit("main", {"a": numbered("a", **neighbours)})
    assert await presence() == Presence(PresenceState.REVERTED, commits=(undo,))


async def test_a_branch_that_never_had_what_the_change_removes_contains_it(repo, presence):
    repo.commit("other", {"debug": "print\n"}, on="base")
    repo.commit("pr", {"debug": None}, on="other")
    assert await presence(base="other") == present(Evidence.CONTAINED)


async def test_a_pick_into_a_file_that_the_branch_renamed(repo, presence):
    repo.commit("pr", {"a": numbered("a", l5="new")}, on="base")
    repo.commit("main", {"a": None, "src/a": numbered("a", l30="moved")})
    assert await presence() == ABSENT
    pick = repo.commit("main", {"src/a": numbered("a", l5="new", l30="moved")})
    assert await presence() == present(Evidence.PICKED, pick)


async def test_a_change_that_renames_a_file_which_the_branch_edited(repo, presence):
    repo.commit("pr", {"a": None, "z": numbered("a", l5="new")}, on="base")
    repo.commit("main", {"a": numbered("a", l20="other")})
    assert await presence() == ABSENT
    pick = repo.commit("main", {"a": None, "z": numbered("a", l5="new", l20="other")})
    assert await presence() == present(Evidence.PICKED, pick)
    revert = repo.revert("main", pick)
    assert await presence() == Presence(PresenceState.REVERTED, commits=(revert,))


async def test_a_bare_commit_is_measured_from_its_parent(repo, presence):
    _, second = two_commits(repo)
    pick = repo.pick("main", second)
    assert await presence(base=None) == present(Evidence.PICKED, pick)


async def test_partial_names_the_missing_hunk_of_one_commit(repo, presence):
    repo.commit("pr", {"a": numbered("a", l5="x", l20="y")}, on="base")
    repo.commit("main", {"a": numbered("a", l5="x")})
    missing = (Hunk("a", 20, ("a line 20",), ("y",)),)
    assert await presence() == Presence(PresenceState.PARTIAL, missing=missing)


async def test_an_older_version_is_partial(repo, presence):
    older = repo.commit("pr", {"new": numbered("new")}, on="base")
    repo.commit("pr", {"new": numbered("new", l9="fixed")})
    repo.pick("main", older)
    assert (await presence()).state is PresenceState.PARTIAL


@pytest.mark.parametrize(
    ("wanted", "landed"),
    [
        (numbered("a", l5="    x"), numbered("a", l5="\tx")),
        (numbered("a", l5="x"), numbered("a", l5="x\r")),
        (numbered("a") + "x\n", numbered("a") + "x"),
        (b"\0one", b"\0two"),
        (File(numbered("a", l5="x"), "100755"), numbered("a", l5="x")),
        (File("1" * 40, "160000"), File("2" * 40, "160000")),
        (numbered("a", l5="x\ny"), numbered("a", l5="y\nx")),
    ],
    ids=["indent", "line end", "last newline", "binary", "mode", "submodule", "order"],
)
async def test_a_near_miss_is_not_present(repo, presence, wanted, landed):
    repo.commit("pr", {"a": wanted}, on="base")
    repo.commit("main", {"a": landed})
    assert (await presence()).state in (PresenceState.ABSENT, PresenceState.PARTIAL)
    repo.pick("main", "pr")
    assert (await presence()).state is PresenceState.PRESENT


async def test_the_same_lines_in_another_order_do_not_match_behind_a_conflict(repo, presence):
    repo.commit("pr", {"a": numbered("a", l5="lock()\nwrite()")}, on="base")
    repo.commit("main", {"a": numbered("a", l6="next line")})
    repo.commit("main", {"a": numbered("a", l5="write()\nlock()", l6="next line")})
    assert (await presence()).state is not PresenceState.PRESENT


async def test_a_child_merged_into_its_landed_parents_branch_is_absent(repo, presence):
    parent = repo.commit("parent", {"a": numbered("a", l5="parent")}, on="base")
    repo.commit("pr", {"b": numbered("b", l5="child")}, on="parent")
    repo.commit("main", repo.changes("base", "parent"), merging=["parent"])
    merge = repo.commit("parent", repo.changes(parent, "pr"), merging=["pr"])
    assert await presence(base=parent, merge_commit=merge) == ABSENT


async def test_an_emptied_change_is_unknown(repo, presence):
    empty = Presence(PresenceState.UNKNOWN, doubt=UnknownReason.EMPTY)
    repo.revert("pr", repo.commit("pr", {"a": "x\n"}, on="base"))
    assert await presence() == empty
    repo.branch("pr", repo.commit("main", {"c": "other\n"}))
    assert await presence(base="main") == empty
    repo.commit("main", {"c": "moved on\n"})
    assert await presence(base="main") == empty


async def test_the_same_line_in_another_function_is_absent(repo, presence):
    base = repo.commit("main", {"f": functions()})
    repo.commit("pr", {"f": functions(first="    lock()\n")}, on="main")
    repo.commit("main", {"f": functions(second="    lock()\n")})
    assert await presence(base=base) == ABSENT


async def test_holds_when_the_replay_conflicts(repo, presence):
    base = repo.commit("main", {"f": functions()})
    repo.commit("pr", {"f": functions(first="    lock()\n")}, on="main")
    repo.commit("main", {"f": functions(first="    other()\n")})
    repo.commit("main", {"f": functions(first="    other()\n", second="    lock()\n")})
    assert await presence(base=base) == ABSENT


async def test_a_revert_a_is_not_met_by_a_revert(repo, presence):
    first = repo.commit("pr", {"a": numbered("a", l5="x")}, on="base")
    repo.revert("pr", first)
    repo.pick("pr", first)
    repo.revert("main", repo.pick("main", first))
    assert (await presence()).state is PresenceState.REVERTED


async def test_content_inside_a_merge_commit_must_land_too(repo, presence):
    first = repo.commit("pr", {"a": numbered("a", l5="x")}, on="base")
    repo.commit("main", {"c": "other\n"})
    repo.commit("pr", {"c": "other\n", "b": numbered("b", l5="hidden")}, merging=["main"])
    picks = [repo.pick("main", first)]
    assert (await presence(base="main")).state is PresenceState.PARTIAL
    picks.append(repo.commit("main", {"b": numbered("b", l5="hidden")}))
    assert await presence(base="main") == present(Evidence.PICKED, *picks)


async def test_a_plain_merge_of_the_base_needs_no_pick(repo, presence):
    commits = two_commits(repo)
    repo.commit("main", {"c": "other\n"})
    repo.commit("pr", {"c": "other\n"}, merging=["main"])
    picks = [repo.pick("main", commit) for commit in commits]
    assert await presence(base="main") == present(Evidence.PICKED, *picks)


@pytest.mark.parametrize(
    ("wanted", "branch"), [(b"\0pr", b"\0branch"), (numbered("a", l5="x"), None)]
)
async def test_a_conflict_that_keeps_the_branchs_tree_is_not_contained(
    repo, presence, wanted, branch
):
    repo.commit("pr", {"a": wanted}, on="base")
    repo.commit("main", {"a": branch})
    assert await presence() == ABSENT


async def test_fragments_are_left_out_unless_they_are_all(repo, presence):
    repo.commit("pr", {"a": numbered("a", l5="x"), ".lil/changes/1.json": "1\n"}, on="base")
    repo.commit("only", {".lil/changes/1.json": "1\n"}, on="base")
    repo.commit("main", {"a": numbered("a", l1="other")})
    pick = repo.commit(
        "main", {"a": numbered("a", l1="other", l5="x"), ".lil/changes/1.json": "2\n"}
    )
    assert await presence(ignored=FRAGMENTS) == present(Evidence.PICKED, pick)
    assert (await presence()).state is PresenceState.PARTIAL
    assert await presence("only", ignored=FRAGMENTS) == ABSENT


async def test_a_rewrite_makes_a_merged_change_vanish_or_partial(repo, presence):
    first, _ = two_commits(repo)
    merge = repo.commit("main", repo.changes("base", "pr"))
    repo.commit("main", {"c": "rewritten\n"}, on="base")
    assert await presence(merge_commit=merge, merged_here=True) == Presence(PresenceState.VANISHED)
    repo.pick("main", first)
    assert (await presence(merge_commit=merge, merged_here=True)).state is PresenceState.PARTIAL


async def test_unrelated_history_is_unknown(repo, presence):
    repo.commit("pr", {"a": numbered("a")}, "Another root")
    assert await presence() == Presence(
        PresenceState.UNKNOWN, doubt=UnknownReason.UNRELATED_HISTORY
    )


async def test_a_missing_blob_spoils_only_the_answer_that_needs_it(repo, presence):
    repo.commit("pr", {"a": numbered("a", l5="x")}, on="base")
    pick = repo.pick("main", repo.commit("fine", {"b": numbered("b", l5="x")}, on="base"))
    repo.lose(repo.blob("pr", "a"))
    assert await presence() == Presence(PresenceState.UNKNOWN, doubt=UnknownReason.MISSING_OBJECT)
    assert await presence("fine") == present(Evidence.PICKED, pick)
