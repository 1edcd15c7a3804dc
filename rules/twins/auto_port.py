"""Finds the pull requests that `auto_port` should port, and the twins' branches to delete."""

from collections.abc import Callable
from dataclasses import dataclass

from rules.checks.snapshot import Snapshot
from rules.config.settings import EnforcementMode
from rules.keys import Branch, RepoId
from rules.pulls import Pull
from rules.twins.branches import OWN_PREFIXES
from rules.vocabulary import RuleKind


@dataclass(frozen=True, slots=True)
class AutoPortCursor:
    """How far `auto_port` has got. By number, as reads can lag and branches be rewritten."""

    highest: int
    waiting: frozenset[int]
    """The numbers up to the highest that may yet land."""

    def awaits(self, number: int) -> bool:
        return number > self.highest or number in self.waiting


def auto_ported_branches(snapshot: Snapshot) -> dict[tuple[Branch, str], str]:
    """For each branch with `auto_port` on, and its target channel: the branch's own channel."""
    membership = snapshot.membership
    if membership.config.mode is EnforcementMode.REPORT:
        return {}
    return {
        (Branch(repo, branch), settings.promotes_to): name
        for name, channel in snapshot.project.channels.items()
        if (settings := membership.channel(name)).auto_port and settings.promotes_to
        for repo, branch in channel.branches.items()
    }


def has_landed(snapshot: Snapshot, pull: Pull) -> bool:
    """A closed one may have been picked by hand, and recorded with `landed`."""
    if pull.is_open or pull.has_merged:
        return pull.has_merged
    rules = snapshot.rulebook.index.about(pull.key)
    return any(rule.kind is RuleKind.LANDED_AS and rule.subject == pull.key for rule in rules)


def start_cursor(snapshot: Snapshot, repo: RepoId) -> AutoPortCursor:
    """A cursor past all that has landed already, which is for the audit to list."""
    pulls = [pull for pull in snapshot.pulls.values() if pull.key.repo == repo]
    waiting = frozenset(pull.key.number for pull in pulls if not has_landed(snapshot, pull))
    return AutoPortCursor(max((pull.key.number for pull in pulls), default=0), waiting)


def advance_cursor(
    snapshot: Snapshot,
    repo: RepoId,
    cursor: AutoPortCursor,
    counts: Callable[[Snapshot, Pull], bool] = has_landed,
) -> tuple[list[Pull], AutoPortCursor]:
    """The pull requests that have landed in the repository since, and a cursor past them."""
    landed = [
        pull
        for key, pull in snapshot.pulls.items()
        if key.repo == repo and cursor.awaits(key.number) and counts(snapshot, pull)
    ]
    numbers = {pull.key.number for pull in landed}
    highest = max([cursor.highest, *numbers])
    waiting = cursor.waiting.union(range(cursor.highest + 1, highest + 1)) - numbers
    return sorted(landed, key=lambda pull: pull.key), AutoPortCursor(highest, waiting)


def landed_twin_branches(snapshot: Snapshot) -> dict[Branch, Pull]:
    """The bot's branches that are just as they landed, and that no open pull request uses."""
    if snapshot.membership.config.mode is EnforcementMode.REPORT:
        return {}
    in_channel = snapshot.project.channels_of
    landed = {
        branch: pull
        for branch, tip in snapshot.tips.items()
        if branch.name.startswith(OWN_PREFIXES) and not in_channel(branch)
        for pull in snapshot.pulls_by_head_branch.get(branch, ())
        if pull.head == tip and in_channel(pull.base) and has_landed(snapshot, pull)
    }
    for pull in snapshot.open_pulls if landed else ():
        for branch in filter(None, (pull.base, pull.head_branch)):
            landed.pop(branch, None)
    return landed
