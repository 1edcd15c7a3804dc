"""Where one change is, in every channel."""

from collections.abc import Mapping
from dataclasses import dataclass

from rules.asking import Facts, each
from rules.checks.scene import Scene
from rules.checks.snapshot import Snapshot, Topic
from rules.checks.standing import Standing, locate
from rules.keys import PullKey


@dataclass(frozen=True, slots=True)
class Located:
    key: PullKey
    standings: Mapping[str, Standing]
    """By channel. One with no branch in the change's repository is left out."""
    read: frozenset[Topic]


def locate_everywhere(snapshot: Snapshot, key: PullKey, facts: Facts) -> Located:
    scene = Scene(snapshot, facts)
    # The rules that name it are shown with their other ends' titles.
    scene.read.update([key], *(rule.ends for rule in snapshot.gathered.book.about(key)))
    channels = [it for it in snapshot.project.channels.values() if it.branch_in(key.repo)]
    found = each(lambda channel: (channel.name, locate(scene.within(channel), key)), channels)
    return Located(key, dict(found), frozenset(scene.read))
