"""Where freezes and holds are after a change to a project's channels."""

from datetime import UTC, datetime

import pytest

from rules.channels import KnownChannels, update_known_channels
from rules.keys import Branch, PullKey
from rules.project import Channel, Project, Repo
from rules.train.causes import Cause, ReasonCode
from rules.train.channel_renames import follow_renames
from rules.train.state import BranchHold, Freeze, Train

APP, DOCS, HUB = 1, 2, 3
TIPS = {Branch(APP, name): name for name in "abcm"} | {Branch(DOCS, "main"): "docs"}
FREEZE = Freeze("beta", "maintainer", "a release", datetime(2026, 1, 1, tzinfo=UTC))
OWED = frozenset({PullKey(APP, 7)})


def project(text, home=APP):
    """`beta:b stable:m` names each channel's branch in one repository. All share the other's."""
    pairs = (word.split(":") for word in text.split())
    channels = {name: Channel(name, {APP: branch, DOCS: "main"}) for name, branch in pairs}
    repos = {repo: Repo(repo, f"acme/{repo}", "main") for repo in (APP, DOCS, home)}
    return Project(home, repos, {}, channels)


def after(train, *projects):
    known = {
        repo: update_known_channels(repo, KnownChannels(APP), projects[0], TIPS)
        for repo in (APP, DOCS)
    }
    trains = {APP: train, HUB: Train()}
    for each in projects[1:]:
        trains[each.home] = follow_renames(trains, known, each, TIPS)
        known = {repo: update_known_channels(repo, was, each, TIPS) for repo, was in known.items()}
    return trains[projects[-1].home]


@pytest.mark.parametrize(
    ("configs", "frozen", "held"),
    [
        (["stable:m beta:b new:c"], "beta", "b"),
        (["stable:m next:b"], "next", "b"),
        (["stable:m beta:c"], "beta", "bc"),
        (["stable:m next:c"], "next", "bc"),
        (["stable:m next:b", "stable:m next:c", "stable:m last:c"], "last", "bc"),
        (["stable:b beta:c"], "beta stable", "bc"),
        (["stable:m"], "beta", "b"),
        (["stable:m", "stable:m next:b"], "next", "b"),
    ],
)
def test_freezes_and_holds_follow_their_channel(configs, frozen, held):
    train = Train(
        freezes=(FREEZE,), branch_holds=(BranchHold(frozenset({Branch(APP, "b")}), OWED),)
    )
    train = after(train, *map(project, ["stable:m beta:b", *configs]))
    assert sorted(each.channel for each in train.freezes) == frozen.split()
    assert train.branch_holds == (BranchHold(frozenset(Branch(APP, name) for name in held), OWED),)


def test_they_go_along_into_another_project_and_the_bots_own_stop_stays_the_stricter():
    stop = Freeze("stable", "merge-train[bot]", "", FREEZE.at, Cause(ReasonCode.TREE_DIFFERS))
    hold = BranchHold(frozenset({Branch(APP, "b")}), OWED)
    before = Train(freezes=(FREEZE, stop), branch_holds=(hold,))
    train = after(before, project("stable:m beta:b"), project("all:b", home=HUB))
    assert {each.channel: each.cause for each in train.freezes}["all"] == stop.cause
    assert train.branch_holds == (hold,)
