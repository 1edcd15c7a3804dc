"""Which reverted commits a merge of another line brings back."""

import pytest

from rules.twins.questions import RevertsUndone
from tests.support.repos import numbered

ADDED = numbered("a") + "a new line\nand another\n"


@pytest.mark.parametrize("renamed_on", [None, "main", "beta"])
@pytest.mark.parametrize("text", [ADDED, numbered("a", l5="changed")], ids=["adds", "replaces"])
async def test_a_merge_brings_back_a_reverted_pick(repo, ask, text, renamed_on):
    original = repo.commit("beta", {"a": text}, on="base")
    pick = repo.pick("main", original)
    revert = repo.revert("main", pick)
    repo.revert("main", repo.commit("main", {"b": numbered("b", l5="stays reverted")}))
    if renamed_on:
        repo.commit(
            renamed_on, {"a": None, "moved": text if renamed_on == "beta" else numbered("a")}
        )
    (found,) = await ask(RevertsUndone(1, repo["main"], repo["beta"], (repo["beta"],)))
    assert (found.change.head, found.by) == (pick, (revert,))


async def test_other_work_in_the_file_brings_nothing_back(repo, ask):
    repo.commit("beta", {"a": numbered("a", l20="other")}, on="base")
    repo.revert("main", repo.commit("main", {"a": numbered("a", l5="changed")}))
    assert await ask(RevertsUndone(1, repo["main"], repo["beta"], (repo["beta"],))) == ()


HALVES = {
    "without a line": [
        numbered("a") + "".join(f"new {n}\n" for n in range(count)) for count in (6, 5)
    ],
    "beside the old line": [numbered("a", l5="changed"), numbered("a", l5="a line 5\nchanged")],
}


@pytest.mark.parametrize(("whole", "in_part"), HALVES.values(), ids=HALVES)
async def test_a_sync_brings_back_what_a_second_try_left_out(repo, ask, whole, in_part):
    pick = repo.pick("main", repo.commit("beta", {"a": whole}, on="base"))
    revert = repo.revert("main", pick)
    tip = repo.commit("main", {"a": in_part})
    sync = repo.commit("main", {"a": f"other work\n{whole}"}, merging=["beta"])
    found = await ask(RevertsUndone(1, tip, sync, (repo["beta"],)))
    assert [(it.change.head, it.by) for it in found] == [(pick, (revert,))]
