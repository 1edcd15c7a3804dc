"""`merge-train audit` traces how two lines differ, in a clone."""

import json
import subprocess

import pytest
from inline_snapshot import snapshot

from tests.support.repos import GIT_ENVIRONMENT, File, Repo, numbered

CONFIG = """\
version: 1
repos: {b12x: acme/b12x, vllm: acme/vllm}
channels:
  canonical: {branches: main}
  beta:
    branches: beta
    promotes_to: canonical
    expected_differences: {b12x: [pyproject.toml], vllm: [a.py]}
"""


@pytest.fixture
def repo(tmp_path):
    made = Repo(tmp_path / "b12x.git")
    files = {f"{name}.py": numbered(name) for name in "abcd"}
    made.commit("main", files | {"pyproject.toml": version("1.0")})
    made.branch("beta", "main")
    return made


@pytest.fixture
def audit(merge_train, repo):
    def run(*options, source="beta", target="main", where=repo.path):
        return merge_train("audit", "--repo", where, "--from", source, "--to", target, *options)

    return run


def version(number, **lines):
    return numbered("project", l2=f'version = "{number}"', **lines)


def edit(repo, branch, name, message="Edit", **lines):
    return repo.commit(branch, {f"{name}.py": numbered(name, **lines)}, message)


def column(ran, key):
    return [change[key] for change in ran.json["changes"]]


def fragment(name, summary, **more):
    content = {"schema": "local-inference-release-change/v1", "id": name, "summary": summary}
    return {f".lil/changes/{name}.json": json.dumps(content | more)}


def test_level_lines_have_nothing_to_report(audit):
    ran = audit("--json")
    assert ran.status == 0
    assert [ran.json[key] for key in ("ancestor", "changes", "files", "untraced")] == [
        True,
        [],
        {},
        [],
    ]
    assert audit().out == snapshot("""\
Audit: `beta` against `main`
============================

`main` lacks no change of `beta`. No file differs.

No changes
==========

  b12x: `beta` and `main` are both at `dcac6da9`.

Plan
====

There is nothing to merge into `main`.
""")


def test_each_first_parent_commit_is_a_change_and_each_file_is_traced(audit, repo):
    squashed = edit(repo, "beta", "a", "Fix a (#11)", l3="x")
    repo.commit("topic", {"b.py": numbered("b", l3="y")}, on="main")
    topic = repo.pull(12, repo.commit("topic", {"e.py": "new\n"}))
    merged = repo.commit("beta", repo.changes("main", topic), "Take the topic", merging=[topic])
    renamed = repo.commit("beta", {"c.py": None, "moved.py": numbered("c")}, "Rename, see #4")
    picked = edit(repo, "beta", "d", l3="z")
    repo.pick("main", picked)
    own = repo.commit("main", {"only.py": "main's\n"})
    ran = audit("--json", where=repo.url)
    assert (ran.status, ran.json["ancestor"], ran.json["untraced"]) == (1, False, [])
    assert [(each["commit"], each["pr"], each["state"]) for each in ran.json["changes"]] == [
        (squashed, 11, "absent"),
        (merged, 12, "absent"),
        (renamed, None, "absent"),
        (picked, None, "present"),
    ]
    assert ran.json["files"] == {
        "a.py": [squashed],
        "b.py": [merged],
        "c.py": [renamed],
        "e.py": [merged],
        "moved.py": [renamed],
    }
    assert ran.json["behind"] == {"only.py": [own]}


def test_a_merge_shows_its_pull_requests_title_and_a_git_folder_its_clones_name(audit, repo):
    topic = repo.commit("topic", {"e.py": "new\n"}, on="main")
    message = "Merge pull request #7 from acme/topic\n\nAdd a kernel"
    repo.commit("beta", repo.changes("main", topic), message, merging=[topic])
    clone = repo.path.with_name("kernels")
    clone.mkdir()
    report = audit("--markdown", where=repo.path.rename(clone / ".git")).out
    (row,) = [line for line in report.splitlines() if line.startswith("| kernels#7 ")]
    assert row.endswith("| Add a kernel |")


def test_a_commit_that_no_pull_request_explains_is_listed_first(audit, repo):
    added = fragment("b12x-7", "Routes are cached.", evidence=["https://example.test/run/1"])
    repo.commit("beta", {"a.py": numbered("a", l3="x")} | added, "Cache routes (#7)")
    edit(repo, "beta", "b", "Speed up *decode* for @all", l3="fast")
    repo.revert("beta", edit(repo, "beta", "c", "Try it (#8)", l3="x"), "Undo it (#9)")
    assert audit("--markdown").out == snapshot("""\
# Audit: `beta` against `main`

**`main` lacks 2 changes of `beta`.** 3 files differ, traced to `beta`.

## Findings

**1 commit that no pull request explains.** Pushed straight to `beta`, and missing from `main`. Open a pull request for each that is still wanted.

- `b12x@1b09f733` Speed up \\*decode\\* for @\u2060all: `b.py`

## Changes in b12x

`beta` is at `762acd17`. `main` is at `dcac6da9`, which is an ancestor of it.

### What `main` lacks

| Change | Commit | Author | State | Files | Summary |
| --- | --- | --- | --- | --- | --- |
| b12x#7 | `0039f03f` | contributor | absent | 2 | Routes are cached. · *Evidence:* [example.test/run/1](https://example.test/run/1) |
| `b12x@1b09f733` |  | contributor | absent | 1 | Speed up \\*decode\\* for @\u2060all |

### What makes no difference

| Change | Why | Summary |
| --- | --- | --- |
| b12x#8 | reverted by `762acd17` | Try it |
| b12x#9 | reverts `cc8123ec` | Undo it |

## Files that differ in b12x

| File | Changed on `beta` | After the plan |
| --- | --- | --- |
| `.lil/changes/b12x-7.json` | `#7` | level |
| `a.py` | `#7` | level |
| `b.py` | `1b09f733` | level |

## Plan

The order in which to bring these to `main`.

````markdown
```merge-train
channel: main
prs:
  - b12x#7
  - b12x@1b09f7330209
```
````

Afterwards, no file that is compared here would differ.
""")
    assert audit().out == snapshot("""\
Audit: `beta` against `main`
============================

`main` lacks 2 changes of `beta`. 3 files differ, traced to `beta`.

Findings
========

1 commit that no pull request explains. Pushed straight to `beta`, and missing from `main`. Open a pull request for each that is still wanted.

  `b12x@1b09f733` Speed up *decode* for @all: `b.py`

Changes in b12x
===============

`beta` is at `762acd17`. `main` is at `dcac6da9`, which is an ancestor of it.

What `main` lacks
-----------------

  Change         Commit    Author       State   Files  Summary
  b12x#7         0039f03f  contributor  absent  2      Routes are cached. · Evidence: example.test/run/1
  b12x@1b09f733            contributor  absent  1      Speed up *decode* for @all

What makes no difference
------------------------

  Change  Why                   Summary
  b12x#8  reverted by 762acd17  Try it
  b12x#9  reverts cc8123ec      Undo it

Files that differ in b12x
=========================

  File                      Changed on beta  After the plan
  .lil/changes/b12x-7.json  #7               level
  a.py                      #7               level
  b.py                      1b09f733         level

Plan
====

The order in which to bring these to `main`.

  ```merge-train
  channel: main
  prs:
    - b12x#7
    - b12x@1b09f7330209
  ```

Afterwards, no file that is compared here would differ.
""")


def test_a_sync_that_kept_betas_side_of_a_conflict_is_traced(audit, repo):
    ours = edit(repo, "beta", "a", "Ours (#1)", l3="ours")
    logo = repo.commit("beta", {"logo.png": b"\0ours"}, "Logo (#2)")
    edit(repo, "main", "a", l3="theirs")
    repo.commit("main", {"b.py": numbered("b", l3="theirs"), "logo.png": b"\0theirs"})
    taken = {"b.py": numbered("b", l3="theirs")}
    sync = repo.commit("beta", taken, "Merge main", merging=["main"])
    ran = audit("--json")
    assert ran.json["ancestor"]
    assert ran.json["files"] == {"a.py": [ours, sync], "logo.png": [logo, sync]}
    assert column(ran, "standing") == ["lacking", "lacking", "sync"]
    assert audit().out == snapshot("""\
Audit: `beta` against `main`
============================

`main` lacks 2 changes of `beta`. 2 files differ, traced to `beta`.

Findings
========

1 sync that left files different. The merge did not take what `main` has there. Check that this was meant.

  `b12x@bbd378ce` Merge main: `a.py` and `logo.png`

Changes in b12x
===============

`beta` is at `bbd378ce`. `main` is at `a342a7fa`, which is an ancestor of it.

What `main` lacks
-----------------

  Change  Commit    Author       State   Files  Summary
  b12x#1  dc03dae9  contributor  absent  1      Ours
  b12x#2  6f6a5b93  contributor  absent  1      Logo

What makes no difference
------------------------

  Change         Why                                       Summary
  b12x@bbd378ce  a sync from main, but 2 files kept apart  Merge main

Files that differ in b12x
=========================

  File      Changed on beta  After the plan
  a.py      #1 and bbd378ce  differs
  logo.png  #2 and bbd378ce  differs

Plan
====

The order in which to bring these to `main`.

  ```merge-train
  channel: main
  prs:
    - b12x#1
    - b12x#2
  ```

These would still differ afterwards:

  2 files in b12x: `a.py` and `logo.png`
""")


def test_a_sync_by_pull_request_that_dropped_a_change_is_traced(audit, repo):
    edit(repo, "beta", "d", "Ours (#1)", l3="ours")
    edit(repo, "main", "a", l3="dropped")
    edit(repo, "main", "b", l3="taken")
    repo.commit("sync", {"b.py": numbered("b", l3="taken")}, on="beta", merging=["main"])
    repo.commit("sync", fragment("b12x-2", "Sync."))
    sync = repo.commit(
        "beta", repo.changes("beta", "sync"), "Merge pull request #2 from x", merging=["sync"]
    )
    ran = audit("--json")
    assert (column(ran, "pr"), column(ran, "standing")) == ([1, 2], ["lacking", "sync"])
    assert (ran.json["files"]["a.py"], "b.py" in ran.json["files"]) == ([sync], False)


def test_a_sync_that_took_the_other_side_clears_the_change_that_it_overwrote(audit, repo):
    edit(repo, "beta", "a", l3="ours")
    kept = edit(repo, "beta", "a", l3="ours", l20="kept")
    edit(repo, "main", "a", l3="theirs")
    repo.commit("beta", {"a.py": numbered("a", l3="theirs", l20="kept")}, merging=["main"])
    assert audit("--json").json["files"] == {"a.py": [kept]}


def test_a_change_branched_from_the_target_is_no_sync(audit, repo):
    edit(repo, "beta", "d", l3="ours")
    edit(repo, "main", "a", l3="theirs")
    repo.commit("topic", {"b.py": numbered("b", l3="new")}, on="main")
    both = {"a.py": numbered("a", l3="theirs"), "b.py": numbered("b", l3="new")}
    merged = repo.commit("beta", both, "Merge pull request #5 from x", merging=["topic"])
    ran = audit("--json")
    assert (column(ran, "standing"), ran.json["files"]["b.py"]) == (["lacking"] * 2, [merged])
    assert column(ran, "state") == ["absent", "absent"]


def test_the_same_commits_merged_into_both_lines_are_no_sync(audit, repo):
    repo.commit("topic", {"b.py": numbered("b", l3="new")}, on="main")
    for branch in ("main", "beta"):
        repo.commit(branch, {"b.py": numbered("b", l3="new")}, merging=["topic"])
    ran = audit("--json")
    assert (ran.status, column(ran, "state"), column(ran, "standing")) == (
        0,
        ["present"],
        ["arrived"],
    )


def test_an_expected_difference_is_quiet(audit, repo):
    repo.commit("main", {".github/merge-train.yml": CONFIG})
    repo.commit("beta", {"pyproject.toml": version("1.1b1")}, on="main")
    ran = audit("--json")
    assert (ran.status, ran.json["files"], ran.json["expected"]) == (0, {}, ["pyproject.toml"])
    assert "Findings" not in audit().out
    assert audit("--component", "vllm").status == 1
    assert audit("--component", "vllm", "--expected", "*.toml").status == 0


def test_squashes_and_replaced_bumps_raise_no_alarm(audit, repo):
    for number in ("1.1", "1.2"):
        repo.commit("beta", {"pyproject.toml": version(number)})
    edit(repo, "beta", "a", l3="draft")
    edit(repo, "beta", "a", l3="final", l9="more")
    repo.commit("main", repo.changes("main", "beta"), "Squash it all")
    ran = audit("--json")
    assert (ran.status, ran.json["files"], ran.json["untraced"]) == (0, {}, [])
    assert "lacking" not in column(ran, "standing")
    for number in ("1.3", "1.4"):
        repo.commit("main", {"pyproject.toml": version(number)})
    ran = audit("--json")
    assert (ran.status, list(ran.json["behind"])) == (0, ["pyproject.toml"])


def test_replaced_bumps_are_not_blamed_for_another_line_of_their_file(audit, repo):
    real = repo.commit("beta", {"pyproject.toml": version("1.0", l20="numpy")})
    for number in ("1.1", "1.2"):
        repo.commit("beta", {"pyproject.toml": version(number, l20="numpy")})
    repo.commit("main", {"pyproject.toml": version("1.2")})
    assert audit("--json").json["files"] == {"pyproject.toml": [real]}


def test_a_change_that_tidies_a_lacking_one_is_lacking_too(audit, repo):
    repo.commit("beta", {"a.py": numbered("a", l3="new", l4="debug"), "scratch.py": "x\n"})
    edit(repo, "beta", "a", l3="new")
    repo.commit("beta", {"scratch.py": None})
    assert column(audit("--json"), "standing") == ["lacking"] * 3


def test_every_step_towards_a_differing_line_is_traced(audit, repo):
    bumps = [repo.commit("beta", {"pyproject.toml": version(f"1.{n}")}) for n in (1, 2, 3)]
    assert audit("--json").json["files"] == {"pyproject.toml": bumps}


def test_a_revert_on_one_line_alone_needs_a_twin(audit, repo):
    repo.pick("main", edit(repo, "beta", "a", "Earlier (#1)", l20="stays"))
    change = edit(repo, "beta", "a", "Change (#2)", l20="stays", l3="x")
    repo.pick("main", change)
    revert = repo.revert("beta", change, "Revert it (#3)")
    ran = audit("--json")
    assert (ran.status, ran.json["files"]) == (1, {"a.py": [revert]})
    assert column(ran, "standing") == ["arrived", "arrived", "lacking"]
    assert audit().out == snapshot("""\
Audit: `beta` against `main`
============================

`main` lacks 1 change of `beta`. 1 file differs, traced to `beta`.

Findings
========

1 revert that needs a twin. Both lines took the change, and only `beta` took it out. Open a pull request for each that is still wanted.

  b12x#3 Revert it: `a.py`

Changes in b12x
===============

`beta` is at `a994f846`. `main` is at `7cf4c9df`, which is not an ancestor of it.

What `main` lacks
-----------------

  Change  Commit    Author       State   Files  Summary
  b12x#3  a994f846  contributor  absent  1      Revert it

What makes no difference
------------------------

  Change  Why                              Summary
  b12x#1  main cherry-picked it: e8c9dbb7  Earlier
  b12x#2  main cherry-picked it: 7cf4c9df  Change

Files that differ in b12x
=========================

  File  Changed on beta  After the plan
  a.py  #3               level

Plan
====

The order in which to bring these to `main`.

  ```merge-train
  channel: main
  prs:
    - b12x#3
  ```

Afterwards, no file that is compared here would differ.
""")
    assert audit(source="main", target="beta").out == snapshot("""\
Audit: `main` against `beta`
============================

`beta` lacks 1 change of `main`. 1 file differs, traced to `main`.

Findings
========

1 change that only `beta` reverted. Open a pull request that reverts each on `main` too, or lands it on `beta` again.

  `b12x@7cf4c9df` Pick: `a.py`

Changes in b12x
===============

`main` is at `7cf4c9df`. `beta` is at `a994f846`, which is not an ancestor of it.

What `beta` lacks
-----------------

  Change         Author       State     Files  Summary
  b12x@7cf4c9df  contributor  reverted  1      Pick

What makes no difference
------------------------

  Change         Why                              Summary
  b12x@e8c9dbb7  beta cherry-picked it: 090c7374  Pick

Files that differ in b12x
=========================

  File  Changed on main
  a.py  7cf4c9df

Plan
====

There is nothing to merge into `beta`.

These would still differ afterwards:

  1 file in b12x: `a.py`
""")


def test_a_revert_pair_nets_to_nothing_in_a_file_that_differs(audit, repo):
    repo.revert("beta", edit(repo, "beta", "a", l3="return None"))
    real = edit(repo, "beta", "a", l20="return None")
    only_fragment = repo.commit("beta", fragment("b12x-3", "Restored."))
    ran = audit("--json")
    assert column(ran, "standing") == ["revert_pair", "revert_pair", "lacking", "fragments_only"]
    assert ran.json["files"] == {".lil/changes/b12x-3.json": [only_fragment], "a.py": [real]}


@pytest.mark.parametrize(
    "content",
    [
        File(numbered("a"), "100755"),
        b"\0binary",
        numbered("a") + "\n\n",
        File("1" * 40, "160000"),
        "",
    ],
    ids=["mode", "binary", "blank lines", "submodule", "emptied"],
)
def test_differences_without_telling_lines_are_traced(audit, repo, content):
    commit = repo.commit("beta", {"a.py": content})
    ran = audit("--json")
    assert (ran.json["files"], column(ran, "standing")) == ({"a.py": [commit]}, ["lacking"])


def test_a_lost_blob_spoils_no_trace(audit, repo):
    commit = edit(repo, "beta", "a", l3="x")
    repo.lose(repo.blob("beta", "a.py"))
    assert audit("--json").json["files"] == {"a.py": [commit]}


@pytest.mark.parametrize("merging", [False, True], ids=["picked", "merged"])
def test_a_snapshot_tells_equal_older_missing_and_own_apart(audit, merge_train, repo, merging):
    for number, name in enumerate("abc", 1):
        repo.branch(f"pr{number}", "main")
        repo.pull(number, edit(repo, f"pr{number}", name, f"Improve {name}", l3="first"))
    for number, name in enumerate("ab", 1):
        files, heads = repo.changes("main", f"pr{number}"), [f"pr{number}"] * merging
        repo.commit("beta", files, "Compose" if merging else f"Improve {name}", merging=heads)
    repo.branch("pr2", "main")
    repo.pull(2, edit(repo, "pr2", "b", "Improve b", l3="second"))
    edit(repo, "beta", "d", "Our own", l3="own")
    ran = audit("--json")
    assert (column(ran, "pr"), column(ran, "other_version")) == ([1, 2, None], [False, True, False])
    landed = merge_train("landed", "--repo", repo.path, "--in", "beta", "--json").json
    assert [landed[number]["state"] == "present" for number in "123"] == [True, False, False]


def test_bad_input_gets_its_cause_and_no_answer(audit, repo):
    repo.commit("orphan", {"z": "z\n"})
    edit(repo, "beta", "a", l3="x")
    edit(repo, "main", "b", l3="x")
    clone = ["git", "clone", "-q", "--depth=1", "--no-single-branch", repo.url, "shallow"]
    subprocess.run(clone, env=GIT_ENVIRONMENT, check=True)
    for ran, cause in [
        (audit(source="orphan"), "--from orphan and --to main share no history"),
        (audit(where="shallow"), "git fetch --unshallow"),
        (audit(target="mian"), "Did you mean main?"),
        (audit("--config", "nothing.yml"), "cannot read --config nothing.yml"),
        (audit("--json", "--markdown"), "Give one of them"),
    ]:
        assert (ran.status, ran.out) == (2, "")
        assert cause in ran.err


def test_what_is_new_since_a_tag_or_a_day(audit, repo):
    repo.ref("refs/tags/v1", edit(repo, "beta", "a", "Released", l3="x"))
    edit(repo, "beta", "b", "Since then", l3="x")
    assert column(audit("--json"), "new") == [False, False]
    ran = audit("--json", "--since", "v1")
    assert column(ran, "new") == [False, True]
    assert "New since `v1`" in audit("--since", "v1").out
    assert column(audit("--json", "--since", column(ran, "landed_at")[0][:10]), "new") == [True] * 2
    assert "None of the changes below is new" in audit("--since", "2999-01-01").out
    for written, cause in (("2026-02-30", "not a valid date"), ("v2", "--since")):
        ran = audit("--since", written)
        assert (ran.status, cause in ran.err) == (2, True)
