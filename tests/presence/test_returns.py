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
