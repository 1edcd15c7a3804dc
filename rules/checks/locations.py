"""Where one change is, in every channel."""

from collections.abc import Mapping
from dataclasses import dataclass

from rules.checks.context import CheckContext
from rules.checks.snapshot import Snapshot, Topic
from rules.checks.standing import Standing, locate
from rules.facts import Facts, each
from rules.keys import PullKey


@dataclass(frozen=True, slots=True)
class Located:
    key: PullKey
    standings: Mapping[str, Standing]
    """By channel. One with no branch in the change's repository is left out."""
    read: frozenset[Topic]


def locate_everywhere(snapshot: Snapshot, key: PullKey, facts: Facts) -> Located:
    context = CheckContext(snapshot, facts)
    # The rules that name it are shown with their other ends' titles.
    context.read.update([key], *(rule.ends for rule in snapshot.gathered.book.about(key)))
    channels = [it for it in snapshot.project.channels.values() if it.branch_in(key.repo)]
    found = each(lambda channel: (channel.name, locate(context.within(channel), key)), channels)
    return Located(key, dict(found), frozenset(context.read))
