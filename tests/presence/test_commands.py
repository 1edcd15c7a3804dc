"""`landed` and `rehearse`, as someone at a terminal meets them."""

import json
import os
import subprocess
import sys

import pytest

from tests.support.repos import GIT_ENVIRONMENT, numbered


@pytest.fixture
def plan(repo):
    """#1 and #2 edit `a` apart, #3 collides with #2, and #4 is on `main` already."""
    for number, files in enumerate(
        [
            {"a": numbered("a", l5="one")},
            {"a": numbered("a", l20="two")},
            {"a": numbered("a", l20="three"), "c": numbered("c", l1="three")},
            {"b": numbered("b", l5="four")},
        ],
        1,
    ):
        repo.pull(number, repo.commit(f"pr{number}", files, f"Change {number}", on="base"))
    repo.pick("main", "pr4")
    return repo


def clone(repo, path, *options):
    def git(*arguments):
        subprocess.run(["git", *arguments], env=GIT_ENVIRONMENT, check=True, capture_output=True)

    git("clone", *options, repo.url, path)
    git("-C", path, "fetch", "origin", "+refs/pull/*:refs/pull/*")
    return path


def snapshot(path):
    return {file: (file.stat().st_size, file.stat().st_mtime_ns) for file in path.rglob("*")}


def test_landed_answers_for_every_pull_request(plan, merge_train):
    ran = merge_train("landed", "--repo", plan.path, "--in", "main", "--json")
    absent = {"state": "absent", "evidence": None, "commits": []}
    present = {"state": "present", "evidence": "picked", "commits": [plan["main"]]}
    assert json.loads(ran.out) == {"1": absent, "2": absent, "3": absent, "4": present}
    assert ran.status == 1


def test_of_two_equal_picks_the_mainlines_is_named_whatever_else_is_asked(plan, merge_train):
    own = plan["main"]
    plan.branch("side", "base")
    plan.pick("side", "pr4", "Pick again")
    plan.pull(5, plan.commit("pr5", {"d": "new\n"}, on="side"))
    plan.commit("main", merging=["side"])
    alone, with_another = (
        json.loads(merge_train("landed", "--repo", plan.path, "--in", "main", "--json", *asked).out)
        for asked in (["4"], ["4", "5"])
    )
    assert alone["4"] == {"state": "present", "evidence": "picked", "commits": [own]}
    assert with_another["4"] == alone["4"]


def test_landed_shows_what_a_partial_change_lacks(plan, merge_train):
    pick = plan["main"][:8]
    tip = plan.commit("main", {"c": numbered("c", l1="three")})[:8]
    assert merge_train("landed", "--repo", plan.path, "--in", "main", "#3,", "４").out == (
        "PR  State    Why\n"
        "#3  partial  lacks hunks in a\n"
        f"#4  present  picked as {pick}\n"
        "\n#3 lacks:\n  a:20\n    - a line 20\n    + three\n"
        f"\nOn main ({tip}): 1 present, 1 partial.\n"
    )


def test_a_pinned_head_is_used_after_the_pull_request_moved(plan, merge_train):
    pinned = plan["pr4"]
    plan.pull(4, plan.commit("pr4", {"c": "more\n"}))
    assert merge_train("landed", "--repo", plan.path, "--in", "main", "4").status == 1
    assert (
        merge_train("landed", "--repo", plan.path, "--in", "main", f"4@{pinned[:9].upper()}").status
        == 0
    )


@pytest.mark.parametrize("kind", ["path", "url", "work tree", "partial clone"])
def test_any_form_of_repository_is_read_and_left_unchanged(plan, merge_train, tmp_path, kind):
    plan.commit("beta", {"a": numbered("a", l30="beta")}, on="main")
    folder = {
        "work tree": lambda: clone(plan, tmp_path / "sp ace"),
        "partial clone": lambda: clone(plan, tmp_path / "thin", "--filter=blob:none"),
    }.get(kind, lambda: plan.path)()
    where, before = plan.url if kind == "url" else folder, snapshot(folder)
    ran = merge_train("rehearse", "--repo", where, "--onto", "beta", "1", "2", "--json")
    expected = plan.commit("both", {"a": numbered("a", l5="one", l20="two", l30="beta")}, on="beta")
    assert json.loads(ran.out)["tree"] == plan.git("rev-parse", f"{expected}^{{tree}}")
    assert merge_train("landed", "--repo", where, "--in", "beta", "4").status == 0
    if folder != plan.path:
        assert snapshot(folder) == before


def test_a_bare_repository_is_not_written_to(plan, merge_train):
    before = snapshot(plan.path)
    assert merge_train("rehearse", "--repo", plan.path, "--onto", "main", "1", "2", "3").status == 1
    assert snapshot(plan.path) == before


def test_a_conflict_names_its_files_its_rival_and_its_resolution(plan, merge_train):
    plan.commit("beta", {"a": numbered("a", l20="two")}, on="main")
    files = {"a": numbered("a", l20="two and three"), "c": numbered("c", l1="three")}
    resolution = plan.commit("beta", files, "Bring both together")
    plan.commit("beta", {"a": numbered("a", l20="two and three", l1="later")})
    order = ["2", "1", "3", "4", "--resolved-in", "beta", "--json"]
    ran = merge_train("rehearse", "--repo", plan.path, "--onto", "base", *order)
    found = json.loads(ran.out)
    assert (ran.status, found["base"]) == (1, plan["base"])
    assert [step["outcome"] for step in found["steps"]] == [
        "merged",
        "merged",
        "conflict",
        "merged",
    ]
    assert found["steps"][2] == {
        "commits": [found["steps"][2]["head"]],
        "rides_along": None,
        "head_of": [],
        "conflicts_with_commits": [],
        "pr": 3,
        "head": plan["pr3"],
        "outcome": "conflict",
        "files": ["a"],
        "conflicts_with": [2],
        "resolved_by": resolution,
    }


def test_a_resolution_inside_a_merge(plan, merge_train):
    plan.commit("beta", plan.changes("base", "pr2"), on="main", merging=["pr2"])
    merge = plan.commit("beta", {"a": numbered("a", l20="neither")}, merging=["pr3"])
    ran = merge_train(
        "rehearse", "--repo", plan.path, "--onto", "main", "2", "3", "--resolved-in", "beta"
    )
    assert f"conflict  with #2; resolved on beta by {merge[:8]}" in ran.out
    ran = merge_train(
        "rehearse", "--repo", plan.path, "--onto", "main", "2", "3", "--resolved-in", "pr2"
    )
    assert "no resolution found on pr2" in ran.out


def test_what_the_base_has_is_not_merged_again(plan, merge_train):
    tip = plan.commit("main", {"b": numbered("b", l5="edited later"), "a": numbered("a", l5="x")})
    ran = merge_train("rehearse", "--repo", plan.path, "--onto", "main", "4", "1", "--json")
    found = json.loads(ran.out)
    assert [step["outcome"] for step in found["steps"]] == ["already_present", "conflict"]
    assert found["steps"][1]["conflicts_with"] == []
    assert found["tree"] == plan.git("rev-parse", f"{tip}^{{tree}}")


def test_a_merge_that_was_reverted_is_applied_again(plan, merge_train):
    merge = plan.commit("main", plan.changes("base", "pr1"), merging=["pr1"])
    plan.revert("main", merge)
    found = json.loads(
        merge_train("rehearse", "--repo", plan.path, "--onto", "main", "1", "--json").out
    )
    assert found["steps"][0]["outcome"] == "merged"
    assert found["tree"] == plan.git("rev-parse", f"{merge}^{{tree}}")


def test_the_same_parts_compose_to_the_same_commit(plan, merge_train):
    first, second = (
        json.loads(
            merge_train("rehearse", "--repo", where, "--onto", "main", "1", "2", "--json").out
        )
        for where in (plan.path, plan.url)
    )
    assert first["commit"] == second["commit"] != first["base"]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["landed", "--in", "mian"], "--in mian names no commit in the repository. Did you mean main?"),
        (["landed", "--in", "pr1"], "Write --in heads/pr1 or tags/pr1"),
        (["landed", "--in=--all"], "--in --all names no commit"),
        (["landed", "--in", "main", "--base", "gone"], "--base gone names no commit"),
        (["landed", "--in", "main", "9"], "no refs/pull/9/head"),
        (["landed", "--in", "main", "one"], "one is not a pull request"),
        (["landed", "--in", "main", "9" * 5000], "is not a pull request"),
        (["landed", "--in", "main", "1@abcdef12"], "1@abcdef12 names no commit"),
        (["landed", "--in", "orphan"], "share no history"),
        (["rehearse", "--onto", "orphan", "1"], "#1 and --onto orphan share no history"),
        (["rehearse", "--onto", "main", ","], "no pull request is named"),
    ],
)  # fmt: skip
def test_bad_input_names_its_cause(plan, merge_train, arguments, said):
    plan.commit("orphan", {"z": "z\n"})
    plan.ref("refs/tags/pr1", "base")
    ran = merge_train(*arguments, "--repo", plan.path)
    assert (ran.status, ran.out) == (2, "")
    assert said in ran.err


def test_a_revision_may_search_messages(plan, merge_train):
    assert merge_train("landed", "--repo", plan.path, "--in", ":/^Pick", "4").status == 0


def test_accents_work_in_a_locale_that_is_not_utf8(plan, tmp_path):
    plan.pull(5, plan.commit("pr5", {"é f": "five\n"}, on="base"))
    plan.commit("bêta", {"é f": "other\n"}, on="base")
    path = plan.path.rename(tmp_path / "mon dépôt")
    ran = subprocess.run(
        [sys.executable, "-m", "bot", "rehearse", "--repo", path, "--onto", "bêta", "5"],
        env=os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"},
        capture_output=True,
        check=False,
    )
    assert (ran.returncode, ran.stderr) == (1, b"")
    assert "conflicts in:\n  é f\n".encode() in ran.stdout


def test_what_is_no_repository_is_refused(merge_train, tmp_path):
    for where, said in [
        (tmp_path, "is not a git repository"),
        (tmp_path / "nothing", "is not a folder"),
        ((tmp_path / "nothing").as_uri(), "cannot fetch"),
    ]:
        ran = merge_train("landed", "--repo", where, "--in", "main")
        assert ran.status == 2
        assert said in ran.err


def test_a_repository_without_pull_refs_says_how_to_fetch_them(repo, merge_train):
    assert (
        "git fetch origin '+refs/pull/"
        in merge_train("landed", "--repo", repo.path, "--in", "main").err
    )


@pytest.mark.parametrize("command", [["landed", "--in"], ["rehearse", "--onto"]])
def test_a_shallow_clone_is_refused_with_the_fix(plan, merge_train, tmp_path, command):
    ran = merge_train(
        *command, "main", "1", "--repo", clone(plan, tmp_path / "shallow", "--depth=1")
    )
    assert ran.status == 2
    assert "git fetch --unshallow" in ran.err


def test_a_head_reset_to_another_pull_requests_commit_is_empty(repo, merge_train):
    repo.pull(1, repo.commit("main", {"a": "fast-forwarded\n"}, "Change a"))
    repo.pull(2, repo.commit("main", {"b": "squashed\n"}, "Change b (#7)"))
    found = merge_train("landed", "--repo", repo.path, "--in", "main", "--json").json
    assert (found["1"]["evidence"], found["2"]["state"]) == ("ancestor", "unknown")
