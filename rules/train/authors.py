"""Whose changes a pull request of the bot holds. GitHub would let them approve it."""

import re

from rules.content import FullSha
from rules.facts import Facts, decide_each
from rules.keys import PullKey
from rules.pulls import Pull
from rules.train.builds import CANDIDATE_PREFIX
from rules.train.gate_input import GateInput
from rules.train.questions import CommitAuthors, OriginalOf, require
from rules.train.reviews import Authors
from rules.twins.jobs import BRANCH_PREFIX

_PORT = re.compile(rf"{BRANCH_PREFIX}[^/]+/(?:(?P<commit>[0-9a-f]{{12}})|(?P<number>[0-9]{{1,9}}))")
_SOMEONE: Authors = frozenset([None])


def is_opened_by_bot(pull: Pull) -> bool:
    """A twin from `port`, or a combined pull request. By its branch, which nobody can edit."""
    if pull.head_branch is None or pull.from_fork:
        return False
    name = pull.head_branch.name
    by_an_app = pull.author.endswith("[bot]") and name.startswith(
        (BRANCH_PREFIX, f"{CANDIDATE_PREFIX}/")
    )
    return by_an_app or bool(_PORT.fullmatch(name))


def find_change_authors(given: GateInput, pull: Pull, facts: Facts) -> tuple[Authors, ...]:
    """For each change that it holds, who wrote that. Empty for a pull request of its own author."""
    return tuple(dict.fromkeys(_authors(given, pull, facts))) if is_opened_by_bot(pull) else ()


def _authors(given: GateInput, pull: Pull, facts: Facts) -> list[Authors]:
    own: Authors = frozenset([pull.author.lower()])
    if not is_opened_by_bot(pull):
        return [own]
    assert pull.head_branch
    repo, name = pull.key.repo, pull.head_branch.name
    port = _PORT.fullmatch(name)
    if port and port["commit"]:
        commit = facts[FullSha(repo, port["commit"])]
        return [own | (require(facts, CommitAuthors(repo, commit)) if commit else _SOMEONE)]

    def of(key: PullKey) -> list[Authors]:
        # What it was made from is older, which also ends the search.
        original = require(facts, OriginalOf(key)) if key < pull.key else None
        return _authors(given, original, facts) if original else [_SOMEONE]

    keys = [PullKey(repo, int(port["number"]))] if port else _members(given, pull, name)
    return [own | some for found in decide_each(of, keys) or [[_SOMEONE]] for some in found]


def _members(given: GateInput, pull: Pull, name: str) -> list[PullKey]:
    train = given.train
    return [
        merge.pull
        for candidate in (*train.candidates, *(it.candidate for it in train.landings))
        if candidate.name == name
        for part in candidate.parts
        if part.branch == pull.base
        for merge in part.merges
        if not merge.present
    ]
