"""Which pull requests have landed since `auto_port` was turned on, and which twins have."""

from dataclasses import dataclass

from rules.checks.snapshot import Snapshot
from rules.config.settings import EnforcementMode
from rules.keys import Branch, PullKey
from rules.pulls import Pull
from rules.twins.jobs import BRANCH_PREFIX
from rules.vocabulary import RuleKind


@dataclass(frozen=True, slots=True)
class AutoPortCursor:
    """Kept by number, as an old pull request may be read late, and a branch may be rewritten."""

    highest: int
    waiting: frozenset[int]
    """The numbers up to the highest that may yet land."""

    def awaits(self, number: int) -> bool:
        return number > self.highest or number in self.waiting


def auto_ported_branches(snapshot: Snapshot) -> dict[tuple[Branch, str], str]:
    """Each branch that is ported by itself, and its target channel, with its own channel."""
    membership = snapshot.membership
    if membership.config.mode is EnforcementMode.REPORT:
        return {}
    return {
        (Branch(repo, branch), settings.promotes_to): name
        for name, channel in snapshot.project.channels.items()
        if (settings := membership.channel(name)).auto_port and settings.promotes_to
        for repo, branch in channel.branches.items()
    }


def start_cursor(snapshot: Snapshot, branch: Branch) -> AutoPortCursor:
    """What has landed already is for the audit to list."""
    pulls = [pull for pull in snapshot.pulls.values() if pull.key.repo == branch.repo]
    waiting = frozenset(pull.key.number for pull in pulls if not _has_landed(snapshot, pull))
    return AutoPortCursor(max((pull.key.number for pull in pulls), default=0), waiting)


def advance_cursor(
    snapshot: Snapshot, branch: Branch, watch: AutoPortCursor
) -> tuple[list[PullKey], AutoPortCursor]:
    """Those that have landed on the branch since, and the watch that is past them."""
    landed = [
        pull
        for key, pull in snapshot.pulls.items()
        if key.repo == branch.repo and watch.awaits(key.number) and _has_landed(snapshot, pull)
    ]
    numbers = {pull.key.number for pull in landed}
    highest = max([watch.highest, *numbers])
    waiting = watch.waiting.union(range(watch.highest + 1, highest + 1)) - numbers
    return sorted(pull.key for pull in landed if pull.base == branch), AutoPortCursor(
        highest, waiting
    )


def landed_twin_branches(snapshot: Snapshot) -> dict[Branch, Pull]:
    """The ports' branches that are just as they landed, and that no open pull request uses."""
    if snapshot.membership.config.mode is EnforcementMode.REPORT:
        return {}
    in_channel = snapshot.project.channels_of
    spent = {
        branch: pull
        for branch, tip in snapshot.tips.items()
        if branch.name.startswith(BRANCH_PREFIX) and not in_channel(branch)
        for pull in snapshot.pulls_by_head_branch.get(branch, ())
        if pull.head == tip and in_channel(pull.base) and _has_landed(snapshot, pull)
    }
    for pull in snapshot.open_pulls if spent else ():
        for branch in filter(None, (pull.base, pull.head_branch)):
            spent.pop(branch, None)
    return spent


def _has_landed(snapshot: Snapshot, pull: Pull) -> bool:
    """A closed one may have been picked by hand, and recorded with `landed`."""
    if pull.is_open or pull.has_merged:
        return pull.has_merged
    rules = snapshot.rulebook.index.about(pull.key)
    return any(rule.kind is RuleKind.LANDED_AS and rule.subject == pull.key for rule in rules)
