"""The order in which the changes of one request are ported."""

from bot.work.twins.order import _in_landing_order
from rules.content import Change
from rules.keys import PullKey
from tests.support.repos import Repo


async def test_changes_of_the_same_second_keep_the_order_of_the_request(tmp_path):
    repo = Repo(tmp_path)
    tip = repo.commit("main", {"a": "a\n"})
    changes = {}
    for number in (1, 2, 3):
        commit = f"tree {repo.git('rev-parse', 'main^{tree}')}\nparent {tip}\n"
        who = "contributor <contributor@example.com> 1800000000 +0000"
        text = f"{commit}author {who}\ncommitter {who}\n\nChange {number}\n"
        head = repo.git("hash-object", "-w", "-t", "commit", "--stdin", stdin=text)
        changes[PullKey(1, number)] = Change(1, head, tip)
    assert await _in_landing_order(repo.open(), changes, tip) == list(changes)
