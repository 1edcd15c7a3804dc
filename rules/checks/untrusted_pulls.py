"""Finds outsiders' pull requests, as anyone may open one for another's branch or commits."""

from rules.checks.snapshot import Snapshot
from rules.facts import Facts, decide_filter
from rules.keys import PullKey
from rules.pulls import Pull
from rules.rulebook.questions import Access, AccessOf


def find_untrusted_pulls(snapshot: Snapshot, facts: Facts) -> frozenset[PullKey]:
    """The open pull requests that affect others, and whose authors cannot write."""
    bases = {pull.base for pull in snapshot.open_pulls}
    bases = {base for base in bases if not snapshot.project.channels_of(base)}
    sharing = {key for keys in snapshot.pulls_by_commit.values() if keys[1:] for key in keys}
    doubted = [it for it in snapshot.open_pulls if it.key in sharing or it.head_branch in bases]
    untrusted = decide_filter(lambda pull: has_untrusted_author(pull, facts), doubted)
    return frozenset(pull.key for pull in untrusted)


def has_untrusted_author(pull: Pull, facts: Facts) -> bool:
    if pull.author.endswith("[bot]") and not pull.from_fork:
        return False  # An installed App is no collaborator, whatever it may do.
    return facts[AccessOf(pull.author, pull.key.repo)] in (Access.NONE, Access.READ)
