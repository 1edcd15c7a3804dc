import io
import json
import subprocess
import sys
from hashlib import sha256
from pathlib import Path

import pytest
from inline_snapshot import snapshot

from tests.support.replies import stable
from tests.support.repos import GIT_ENVIRONMENT, numbered

BOTH = {"a.py": numbered("a", l3="one"), "b.py": numbered("b", l3="two")}
NOWHERE = "f" * 40


def git(*arguments):
    done = subprocess.run(
        ["git", *map(str, arguments)], env=GIT_ENVIRONMENT, capture_output=True, text=True
    )
    assert not done.returncode, done.stderr
    return done.stdout.strip()


def tree_with(repo, files):
    return repo.git("rev-parse", repo.commit("built", files, on="main") + "^{tree}")


def pin(repo, number, disposition="merged", **more):
    return {"number": number, "head": repo[f"pr{number}"], "disposition": disposition, **more}


@pytest.fixture
def verify(merge_train, repo):
    def run(pins, tree, *options, result=None, where=repo.path, **more):
        lock = {"base": {"commit": repo["main"]}, "pull_requests": pins, **more}
        lock["result"] = {"tree": tree, **(result or {})}
        Path("release").mkdir(exist_ok=True)
        Path("release/lock.json").write_text(json.dumps(lock))
        return merge_train("verify", "release/lock.json", "--repo", where, *options)

    return run


def outcomes(ran):
    return [step["outcome"] for step in ran.json["steps"]]


def test_a_rehearsals_lock_is_in_the_teams_format_and_verifies(merge_train, repo):
    repo.git("config", "remote.origin.url", "https://user:secret@example.test/acme/app")
    ran = merge_train("rehearse", "--repo", repo.path, "--onto", "main", 1, 2, 1, "--lock", "out/l")
    assert ran.status == 0
    lock = json.loads(Path("out/l").read_text())
    assert lock["schema_version"] == 1
    assert lock["base"] == {
        "commit": repo["main"],
        "ref": "refs/heads/main",
        "repository": "https://example.test/acme/app.git",
    }
    assert lock["pull_requests"] == [
        pin(repo, n, commits=[repo[f"pr{n}"]], ref=f"refs/pull/{n}/head") for n in (1, 2)
    ]
    assert lock["result"]["tree"] == tree_with(repo, BOTH)
    assert merge_train("verify", "out/l", "--repo", repo.url).status == 0


def test_the_lock_of_a_reverted_change_that_is_merged_again_verifies(merge_train, repo):
    repo.commit("main", {"a.py": numbered("a", l3="one")}, merging=["pr1"])
    repo.commit("main", {"a.py": numbered("a")}, "Revert")
    merge_train("rehearse", "--repo", repo.path, "--onto", "main", 1, "--lock", "lock.json")
    ran = merge_train("verify", "lock.json", "--repo", repo.path, "--json")
    assert (ran.status, outcomes(ran)) == (0, ["merged"])


def test_a_conflict_writes_neither_lock_nor_bundle(merge_train, repo):
    Path("lock.json").write_text("the old one")
    files = ("--lock", "lock.json", "--bundle", "b")
    ran = merge_train("rehearse", "--repo", repo.path, "--onto", "main", 1, 3, *files)
    assert ran.status == 1
    assert stable(ran.err) == snapshot(
        "Did not write lock.json or b: a pull request conflicts. Resolve the conflict, or leave it out."
    )
    assert (Path("lock.json").read_text(), Path("b").exists()) == ("the old one", False)


def test_a_bundle_clones_to_the_same_commit_every_time(merge_train, repo):
    commits = set()
    for name, where in (("path", repo.path), ("url", repo.url)):
        options = ("--onto", "main", 1, 2, "--bundle", f"{name}.bundle", "--json")
        commits.add(merge_train("rehearse", "--repo", where, *options).json["commit"])
        git("clone", f"{name}.bundle", name)
        commits.add(git("-C", name, "rev-parse", "HEAD"))
        assert {path: Path(name, path).read_text() for path in BOTH} == BOTH
    assert len(commits) == 1


def test_a_clone_that_lacks_old_files_gives_a_bundle_to_fetch(merge_train, repo):
    repo.commit("main", {"old.bin": b"\0large"})
    lost = repo.blob("main", "old.bin")
    repo.commit("main", {"old.bin": None})
    git("clone", "--no-local", repo.path, "builder")
    repo.lose(lost)
    ran = merge_train("rehearse", "--repo", repo.path, "--onto", "main", 1, "--bundle", "b")
    assert stable(ran.err) == snapshot(
        "Wrote b: commit <sha>, as the branch `integration`. The repository lacks some of its own history, so `git fetch` it into a clone that has <sha>."
    )
    git("-C", "builder", "fetch", "../b", "integration")
    assert "one" in git("-C", "builder", "show", "FETCH_HEAD:a.py").splitlines()


def test_the_pinned_commit_is_used_and_the_move_is_reported(verify, repo):
    pins = [pin(repo, 1), pin(repo, 2)]
    moved = repo.pull(1, repo.commit("pr1", {"a.py": numbered("a", l3="newer")}))
    ran = verify(pins, tree_with(repo, BOTH))
    assert ran.status == 0
    assert stable(ran.out) == snapshot("""\
Base <sha>
#1 at <sha>: merged (note: its head has since moved to <sha>)
#2 at <sha>: merged

Verified: the parts give tree <sha>.\
""")
    assert f"#1 at {pins[0]['head'][:8]}" in ran.out
    assert f"moved to {moved[:8]}" in ran.out


def test_a_tree_that_the_parts_do_not_give_fails_with_the_differing_files(verify, repo):
    ran = verify([pin(repo, 1)], tree_with(repo, BOTH | {"new.py": "x\n"}), "--json")
    assert (ran.status, ran.json["matches"], ran.json["files"]) == (1, False, ["b.py", "new.py"])
    ran = verify([pin(repo, 1)], NOWHERE)
    assert ran.status == 1
    assert stable(ran.out) == snapshot("""\
Base <sha>
#1 at <sha>: merged

Not verified: the parts give tree <sha>, not <sha>.
The recorded tree is not at hand, so the differing files are unknown.\
""")


def test_the_patch_beside_a_lock_puts_its_tree_at_hand(verify, repo):
    git("clone", "--mirror", "--no-local", repo.path, "published")
    tree = tree_with(repo, BOTH)
    patch = (repo.git("diff", "main", "built") + "\n").encode()
    Path("release").mkdir()
    Path("release/integration.patch").write_bytes(patch)
    result = {"patch": "integration.patch", "patch_sha256": sha256(patch).hexdigest()}
    ran = verify([pin(repo, 1)], tree, "--json", result=result, where="published")
    assert (ran.status, ran.json["files"]) == (1, ["b.py"])


def test_merging_again_never_gives_a_tree_with_markers(merge_train, verify, repo):
    repo.pick("main", "pr1")
    repo.commit("main", {"a.py": numbered("a", l3="one, and more")})
    marked = tree_with(repo, {"a.py": numbered("a", l3="<<<<<<< a\nx\n=======\none\n>>>>>>> b")})
    ran = verify([pin(repo, 1)], marked, "--json")
    assert (ran.status, outcomes(ran), ran.json["files"]) == (1, ["already_present"], ["a.py"])
    ran = verify([pin(repo, 3), pin(repo, 2)], marked, "--json")
    assert (ran.status, outcomes(ran), ran.json["tree"]) == (1, ["conflict", "merged"], None)
    merge_train("rehearse", "--repo", repo.path, "--onto", "main", 1, 2, "--lock", "lock.json")
    lock = json.loads(Path("lock.json").read_text())
    assert [each["disposition"] for each in lock["pull_requests"]] == ["already_in_base", "merged"]
    assert merge_train("verify", "lock.json", "--repo", repo.path).status == 0


def test_only_the_listed_commits_are_cherry_picked(verify, repo):
    last = repo.commit("pr1", {"c.py": "wanted\n"})
    picked = pin(repo, 1, "cherry_picked", commits=[last])
    ran = verify([picked], tree_with(repo, {"c.py": "wanted\n"}), "--json")
    assert (ran.status, outcomes(ran)) == (0, ["cherry_picked"])


def test_a_branch_composed_by_hand_is_checked_for_what_it_claims(verify, repo):
    tree = tree_with(repo, {"a.py": BOTH["a.py"]})
    pins = [pin(repo, number, "recorded_in_composition") for number in (1, 2)]
    ran = verify(pins, tree, composition={"commit": repo["built"]})
    assert ran.status == 0
    assert [line.partition(": ")[2] for line in ran.out.splitlines()[1:3]] == [
        "recorded in the composition",
        "recorded in the composition, says the lock; by content it is absent",
    ]


def test_a_head_that_was_merged_and_reverted_is_not_in_the_base(verify, repo):
    repo.revert("main", repo.commit("main", repo.changes("main", "pr1"), merging=["pr1"]))
    ran = verify([pin(repo, 1, "already_in_base")], tree_with(repo, {}), "--json")
    assert [step["state"] for step in ran.json["steps"]] == ["reverted"]


def test_a_match_still_names_the_head_and_the_patch_that_it_did_without(verify, repo):
    pins = [pin(repo, 1, "already_in_base", head=NOWHERE)]
    patch = {"path": "fix.patch", "sha256": "0" * 64}
    ran = verify(pins, tree_with(repo, {}), source_patches=[patch])
    assert ran.status == 0
    assert f"no commit {NOWHERE}" in ran.out
    assert stable(ran.out) == snapshot("""\
Base <sha>
#1 at <sha>: already present, says the lock; the repository has no commit <sha> to check that by (note: its head has since moved to <sha>)
Source patch `fix.patch`: missing. Give it, or its folder, with `--patches`

Only the tree is checked: the parts give tree <sha>. That is without 1 source patch.\
""")


def test_a_bundle_never_overwrites_its_own_lock(merge_train, repo):
    files = ("--lock", "both", "--bundle", "./both")
    ran = merge_train("rehearse", "--repo", repo.path, "--onto", "main", "1", *files)
    assert (ran.status, Path("both").exists()) == (2, False)
    assert stable(ran.err) == snapshot(
        "merge-train: `--lock` and `--bundle` both name both. Give each its own file."
    )


@pytest.fixture
def patched(repo):
    """The tree of #1 and a patch that renames and edits a file; the patch; its entry."""
    tree = tree_with(repo, {"a.py": BOTH["a.py"], "b.py": None, "c.py": numbered("b", l9="fixed")})
    patch = (repo.git("diff", "-M", "pr1", "built") + "\n").encode()
    Path("release/patches").mkdir(parents=True)
    return tree, patch, {"path": "patches/fix.patch", "sha256": sha256(patch).hexdigest()}


@pytest.mark.parametrize(
    ("saved_as", "options"),
    [
        ("release/patches/fix.patch", ()),
        ("fix.patch", ("--patches", ".")),
        ("renamed.diff", ("--patches", "renamed.diff")),
    ],
)
def test_source_patches_are_applied_where_given(verify, repo, patched, saved_as, options):
    tree, patch, entry = patched
    Path(saved_as).write_bytes(patch)
    options = (*options, "--bundle", "b")
    ran = verify([pin(repo, 1)], tree, *options, source_patches=[entry], where=repo.url)
    assert ran.status == 0
    git("clone", "b", "clone")
    assert git("-C", "clone", "rev-parse", "HEAD^{tree}") == tree
    assert stable(ran.out) == snapshot("""\
Base <sha>
#1 at <sha>: merged
Source patch `patches/fix.patch`: applied

Verified: the parts give tree <sha>.\
""")


def test_a_source_patch_that_is_missing_altered_or_stale_is_named(verify, repo, patched):
    tree, patch, entry = patched

    def outcome(pins):
        ran = verify(pins, tree, "--json", source_patches=[entry])
        assert ran.status == 1
        return ran.json["patches"][0]["outcome"]

    assert outcome([pin(repo, 1)]) == "missing"
    Path("release/patches/fix.patch").write_bytes(patch + b"\n")
    assert outcome([pin(repo, 1)]) == "altered"
    Path("release/patches/fix.patch").write_bytes(patch)
    repo.commit("pr2", {"b.py": None})
    assert outcome([pin(repo, 2)]) == "does_not_apply"


def test_no_path_in_a_lock_leads_out_of_its_folder(verify, repo, patched):
    tree, patch, entry = patched
    Path("outside.patch").write_bytes(patch)
    for path in ("../outside.patch", str(Path("outside.patch").absolute())):
        ran = verify([pin(repo, 1)], tree, source_patches=[entry | {"path": path}])
        assert ran.status == 2
        assert "`source_patches[0].path`" in ran.err
    Path("release/patches/fix.patch").symlink_to("../../outside.patch")
    assert ": missing" in verify([pin(repo, 1)], tree, source_patches=[entry]).out


@pytest.fixture
def inspected(repo, monkeypatch):
    def feed(tree, prs):
        fields = {"base_commit": repo["main"], "tree": tree, "prs": prs}
        labels = {f"local-inference.app.integration.{k}": v for k, v in fields.items()}
        labels |= {name.replace(".app.", ".web."): NOWHERE for name in labels}
        labels["local-inference.web.integration.prs"] = ""
        printed = json.dumps([{"Config": {"Labels": labels}}]).encode()
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(printed)))
        return "verify", "--labels", "-", "--repo", repo.path

    return feed


def test_labels_are_verified_from_docker_inspect(merge_train, repo, inspected):
    tree, one = tree_with(repo, BOTH), f"1@{repo['pr1']}"
    assert merge_train(*inspected(tree, f"{one},2@{repo['pr2'][:9]}")).status == 0
    ran = merge_train(*inspected(tree, one))
    assert ran.status == 1
    assert stable(ran.out) == snapshot("""\
Base <sha>
#1 at <sha>: merged

Not verified: the parts give tree <sha>, not <sha>.
1 file differs:
- b.py\
""")
    ran = merge_train(*inspected(tree, one), "--component", "vllm")
    assert ran.status == 2
    assert stable(ran.err) == snapshot(
        "merge-train: the labels have no component `vllm`. Give `--component` as `app` or `web`."
    )


def test_a_pinned_commit_that_is_gone_is_named(verify, repo):
    ran = verify([pin(repo, 1), pin(repo, 2, head=NOWHERE)], NOWHERE, where=repo.url)
    assert ran.status == 2
    assert f"no commit {NOWHERE} (pinned for #2)" in ran.err


def test_a_bad_lock_gets_the_field_and_the_fix(verify, merge_train, repo):
    ran = verify([pin(repo, 1, head="--upload-pack=x")], NOWHERE)
    assert (ran.status, ran.err) == (
        2,
        'merge-train: release/lock.json: `pull_requests[0].head` is `"--upload-pack=x"`. '
        "It must be a full commit id: 40 hex digits.\n",
    )
    assert "no such file" in merge_train("verify", "nothing.json", "--repo", repo.path).err


def test_unrelated_and_shallow_histories_are_refused(verify, repo):
    repo.commit("pr9", {"z": "z\n"})
    assert stable(verify([pin(repo, 9)], NOWHERE).err) == snapshot(
        "merge-train: #9 and the lock's base share no history. Check that both are what you meant."
    )
    repo.commit("main", {"c.py": "c\n"})
    git("clone", "--bare", "--depth=1", "--no-single-branch", repo.url, "shallow")
    ran = verify([pin(repo, 1)], NOWHERE, where="shallow")
    assert ran.status == 2
    assert stable(ran.err) == snapshot(
        "merge-train: the repository is a shallow clone, and lacks history that is needed. Run `git fetch --unshallow` in it; in GitHub Actions, set `fetch-depth: 0`."
    )
