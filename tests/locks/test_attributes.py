"""Locks of merges under `.gitattributes`, and of those that were made without them."""

import json
from pathlib import Path

from tests.support.repos import numbered


def test_a_rehearsal_merges_by_union_and_its_lock_verifies(merge_train, repo):
    base = repo.commit("main", {".gitattributes": "LOG merge=union\n", "LOG": "Older\n"})
    for number in (8, 9):
        repo.pull(number, repo.commit(f"pr{number}", {"LOG": f"{number}\nOlder\n"}, on=base))
    ran = merge_train(
        "rehearse", "--repo", repo.path, "--onto", "main", 8, 9, "--lock", "lock.json"
    )
    assert ran.status == 0, ran
    tree = repo.git("rev-parse", repo.commit("both", {"LOG": "8\n9\nOlder\n"}, on=base) + "^{tree}")
    assert json.loads(Path("lock.json").read_text())["result"]["tree"] == tree
    assert merge_train("verify", "lock.json", "--repo", repo.path).status == 0


def test_a_lock_whose_builder_ignored_attributes_verifies(merge_train, repo):
    start = repo.commit("main", {".gitattributes": "* -merge\n", "x": numbered("x")})
    head = repo.commit("pr9", {"x": numbered("x", l25="theirs")}, on=start)
    base = repo.commit("main", {"x": numbered("x", l2="ours")})
    both = repo.commit("both", {"x": numbered("x", l2="ours", l25="theirs")}, on=base)
    for commit, status in ((both, 0), (head, 1)):
        lock = {
            "base": {"commit": base},
            "pull_requests": [{"number": 9, "head": head, "disposition": "merged"}],
            "result": {"tree": repo.git("rev-parse", f"{commit}^{{tree}}")},
        }
        Path("lock.json").write_text(json.dumps(lock))
        assert merge_train("verify", "lock.json", "--repo", repo.path).status == status
