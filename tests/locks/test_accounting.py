"""A lock accounts for all of its source, and `verify` for all of the lock."""

import json
from pathlib import Path

import pytest
from inline_snapshot import snapshot

from tests.locks.test_verify import BOTH, NOWHERE, git, pin, tree_with
from tests.support.replies import stable
from tests.support.repos import numbered


@pytest.fixture
def rehearse(merge_train, repo):
    old = repo["main"]

    def run(*parts):
        return merge_train("rehearse", "--repo", repo.path, "--onto", old, *parts, "--lock", "lock")

    return run


@pytest.fixture
def verify(merge_train, repo):
    def run(*options, **result):
        written = lock()
        written["result"] |= result
        Path("edited").write_text(json.dumps(written))
        return merge_train("verify", "edited", "--repo", repo.path, *options)

    return run


@pytest.fixture
def riders(repo, rehearse):
    """#4 is branched from a later main, which has merged #1 and gained a commit."""
    merge = repo.commit("main", {"a.py": BOTH["a.py"]}, "Merge one", merging=["pr1"])
    direct = repo.commit("main", {"direct.py": "x\n"}, "Push directly")
    repo.pull(4, repo.commit("pr4", {"c.py": "own\n"}, "Add c", on="main"))
    return [repo["pr1"], merge, direct]


def lock():
    return json.loads(Path("lock").read_text())


def files(bundle):
    git("clone", bundle, "clone")
    return git("-C", "clone", "ls-files").split()


def test_what_rides_along_is_counted_and_named(rehearse, verify, repo, riders):
    assert stable(rehearse(4).out) == snapshot("""\
PR  Head      Outcome  Notes
#4  <sha>  merged   1 commit, and 3 more

Besides its own commit, #4 brings 3 other commits (with #1). In all, 3 paths change.
  <sha> Push directly
  <sha> Merge one
  <sha> Change 1
To take only its own commit, add --pick.

On <sha>, the result is tree <sha>.\
""")
    (entry,) = lock()["pull_requests"]
    assert entry["commits"] == [repo["pr4"]]
    assert entry["rides_along"] == {"count": 3, "commits": riders, "pulls": [1], "files": 3}
    assert stable(verify().out) == snapshot("""\
Base <sha>
#4 at <sha>: merged, along with 3 other commits (with #1); 3 paths change

Verified: the parts give tree <sha> and commit <sha>.\
""")
    assert rehearse(1, 4, "--json").json["steps"][1]["rides_along"]["commits"] == riders[1:]


def test_verify_counts_riders_that_a_lock_leaves_out_or_miscounts(rehearse, verify, riders):
    rehearse(4)
    written = lock()
    written["pull_requests"][0]["rides_along"] = {"count": 1}
    Path("lock").write_text(json.dumps(written))
    assert "(note: the lock counts 1 other commit)" in verify().out
    assert verify("--json", reproducible=None).json["steps"][0]["rides_along"]["commits"] == riders


def test_pick_takes_only_a_pull_requests_own_commits(rehearse, verify, repo, riders):
    repo.pull(4, repo.commit("pr4", {"d.py": "own\n"}, "Add d"))
    assert stable(rehearse(2, 4, "--pick").out) == snapshot("""\
PR  Head      Outcome        Notes
#2  <sha>  merged
#4  <sha>  cherry_picked  2 commits

--pick leaves out 3 other commits (with #1) that #4 would bring.

On <sha>, the result is tree <sha>.\
""")
    assert "rides_along" not in lock()["pull_requests"][1]
    assert verify("--json", "--bundle", "b").json["commit_check"] == "rebuilt"
    assert files("b") == ["a.py", "b.py", "c.py", "d.py"]
    assert Path("clone/a.py").read_text() == numbered("a")
    assert git("-C", "clone", "log", "-2", "--format=%s").splitlines() == ["Add d", "Add c"]


def test_pick_keeps_what_a_merge_in_the_pull_request_added(rehearse, verify, repo, riders):
    repo.commit("main", {"later.py": "x\n"})
    repo.pull(4, repo.commit("pr4", {"later.py": "x\n", "fix.py": "x\n"}, merging=["main"]))
    assert rehearse(4, "--pick").status == 0
    assert verify("--bundle", "b").status == 0
    assert files("b") == ["a.py", "b.py", "c.py", "fix.py"]
    repo.pull(4, repo.commit("pr4", {"b.py": BOTH["b.py"]}, merging=["pr2"]))
    assert stable(rehearse(4, "--pick").err) == snapshot(
        "merge-train: #4 merges several lines of history, so its own change cannot be told apart. Name the commits to pick by their ids, or leave out --pick."
    )


def test_a_parent_and_the_branch_named_as_base_are_not_its_own(rehearse, repo):
    beta = repo.commit("beta", {"beta.py": "x\n"}, on="pr1")
    repo.pull(4, repo.commit("pr4", {"c.py": "own\n"}, on="beta"))

    def others(*options):
        return rehearse(4, "--json", *options).json["steps"][0]["rides_along"]["commits"]

    assert others() == [repo["pr1"]]
    assert others("--base", "beta") == [repo["pr1"], beta]


def test_another_pull_requests_head_is_named_as_a_mixup(rehearse, verify, repo):
    assert stable(rehearse(f"2@{repo['pr1'][:8]}").out) == snapshot("""\
PR  Head      Outcome  Notes
#2  <sha>  merged

<sha> is the head of #1, not of #2. Unless it was once #2's head too, write 2 or 1 alone.

On <sha>, the result is tree <sha>.\
""")
    assert lock()["pull_requests"][0]["head_of"] == [1]
    assert stable(verify().out) == snapshot("""\
Base <sha>
#2 at <sha>: merged (note: that is the head of #1, not of #2)

Verified: the parts give tree <sha> and commit <sha>.\
""")
    Path("lock").write_text(json.dumps(lock() | {"pull_requests": [pin(repo, 1) | {"number": 2}]}))
    assert verify("--json").json["steps"][0]["head_of"] == [1]


def test_a_twin_with_the_same_head_is_no_mixup(rehearse, repo):
    repo.pull(5, repo["pr1"])
    (step,) = rehearse(f"5@{repo['pr1']}", "--json").json["steps"]
    assert (step["head_of"], step["rides_along"]) == ([], None)


def test_a_bare_commit_is_a_part(rehearse, verify, repo, riders):
    direct = riders[-1]
    assert rehearse(direct[:12], 2, "--pick").status == 0
    assert lock()["pull_requests"][0] == {
        "bare_commit": True,
        "head": direct,
        "commits": [direct],
        "disposition": "cherry_picked",
    }
    assert stable(verify().out) == snapshot("""\
Base <sha>
Commit <sha>: cherry-picked
#2 at <sha>: merged

Verified: the parts give tree <sha> and commit <sha>.\
""")
    first, second = rehearse(f"@{direct[:6]}", 3, "--json").json["steps"]
    assert (first["pr"], first["rides_along"]["commits"]) == (None, riders[:2])
    assert (second["conflicts_with"], second["conflicts_with_commits"]) == ([], [direct])
    assert stable(rehearse("@ffff").err) == snapshot(
        "merge-train: @ffff names no commit in the repository, or several. Give the full id, and fetch it first: git fetch origin <commit id>"
    )


def test_an_entry_without_a_number_must_say_that_it_is_a_commit(rehearse, verify, repo):
    rehearse(1)
    Path("lock").write_text(json.dumps(lock() | {"pull_requests": [{"head": repo["pr1"]}]}))
    assert "`pull_requests[0].number` is missing" in verify().err


def test_a_rehearsals_commit_is_rebuilt_and_any_other_fails(rehearse, verify, repo):
    rehearse(1, 2)
    ran = verify("--bundle", "b", commit=NOWHERE)
    assert (ran.status, Path("b").exists()) == (1, False)
    assert stable(ran.out + ran.err) == snapshot("""\
Base <sha>
#1 at <sha>: merged
#2 at <sha>: merged

Not verified: the parts give tree <sha>, but not the lock's commit.
`result.commit` <sha> is wrong: the parts give commit <sha>.
Did not write b: the source is not what the lock records.\
""")
    tree_with(repo, BOTH)
    assert verify(commit=repo["built"]).status == 1
    assert verify("--json", reproducible=None).json["commit_check"] == "rebuilt"


def test_a_commit_that_cannot_be_rebuilt_is_looked_up(rehearse, verify, repo):
    rehearse(1, 2)
    tree_with(repo, BOTH)
    commits = [repo["built"], repo["pr1"], repo.commit("orphan", BOTH), NOWHERE]
    runs = [verify(commit=commit, reproducible=None) for commit in commits]
    assert [ran.status for ran in runs] == [0, 1, 1, 0]
    assert stable("\n".join(ran.out.partition("\n\n")[2] for ran in runs)) == snapshot("""\
Verified: the parts give tree <sha>.
`result.commit` <sha> holds that tree and descends from the base. It was looked up, not rebuilt, so the rest of its history is unchecked.

Not verified: the parts give tree <sha>, but not the lock's commit.
`result.commit` <sha> is wrong: it holds another tree than the lock's.

Not verified: the parts give tree <sha>, but not the lock's commit.
`result.commit` <sha> is wrong: it does not descend from the base.

Only the tree is checked: the parts give tree <sha>.
`result.commit` <sha> is unchecked: the parts do not give that id, and the repository lacks the commit or its history. Fetch it, and verify again.\
""")


def test_a_bundle_never_overwrites_the_lock_that_it_is_built_from(rehearse, verify):
    rehearse(1)
    assert stable(verify("--bundle", "./edited").err) == snapshot(
        "merge-train: `--bundle` names ./edited, which is the file to verify. Give another file."
    )


def test_a_lock_that_vouches_for_its_commit_passes_with_no_other(rehearse, verify):
    rehearse(1, 2)
    ran = verify(commit=NOWHERE, reproducible=None, published=True)
    assert (ran.status, "Not verified" in ran.out) == (1, True)
    for claim in ({}, {"reproducible": None, "published": True}):
        ran = verify(commit=None, **claim)
        assert (ran.status, "`result.commit`" in ran.err) == (2, True)
