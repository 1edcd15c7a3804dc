"""Which channels are frozen once receipts have been replayed under today's config."""

from datetime import UTC, datetime

import pytest

from rules.keys import Branch
from rules.project import Channel, Project
from rules.train.channel_renames import find_successors, replay_freezes, replay_unfreeze
from rules.train.state import Freeze, Train

NOW = datetime(2030, 1, 1, tzinfo=UTC)


@pytest.mark.parametrize(
    ("receipts", "today", "frozen"),
    [
        ("+stable:main", "old:main stable:next", "old stable"),
        ("+stable:main -stable:main", "old:main stable:next", ""),
        ("+stable:main -stable:next", "old:main stable:next", "old"),
        ("+beta:next +stable:main -stable:main", "old:main stable:next", "stable"),
        ("+a:main -b:main", "c:main", ""),
        ("+a:v1 -a:v2", "a:v3", ""),
        ("+gone:v1", "a:main b:next", "a b"),
        ("+gone:v1 -gone:v1", "a:main b:next", ""),
        ("+gone:v1 -a:main", "a:main b:next", "b"),
        ("+a:main +gone:v1 -gone:v1", "a:main b:next", "a"),
    ],
)
def test_an_unfreeze_ends_only_the_freeze_that_it_ended(receipts, today, frozen):
    pairs = (each.split(":") for each in today.split())
    project = Project(1, {}, {}, {it: Channel(it, {1: on}) for it, on in pairs})
    train = Train()
    for each in receipts.split():
        name, branch = each[1:].split(":")
        then = name, Branch(1, branch)
        if each[0] == "-":
            train = replay_unfreeze(train, then, 1, project).train
            continue
        channels = find_successors(then, project) or project.channels.values()
        wanted = [Freeze(it.name, "me", "", NOW, restored=frozenset([then])) for it in channels]
        train = replay_freezes(train, wanted).train
    assert sorted(it.channel for it in train.freezes) == frozen.split()
