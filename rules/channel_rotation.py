"""Finds the open pull requests that a channel has left on its old branches, and where they go."""

from dataclasses import dataclass
from enum import StrEnum

from rules.checks.snapshot import Snapshot
from rules.keys import Branch, PullKey
from rules.project import Channel


class MoveResult(StrEnum):
    """What came of retargeting one pull request."""

    MOVED = "moved"
    CARRIES_OLD_COMMITS = "carries_old_commits"
    """It was moved, and brings commits of the old branch that the new one lacks."""
    PASSED_OVER = "passed_over"
    """It was closed or aimed elsewhere meanwhile, or the channel has moved on."""
    REFUSED = "refused"
    FAILED = "failed"


@dataclass(frozen=True, slots=True)
class PullMove:
    """One pull request, and the names of its old and its new base."""

    pull: PullKey
    old: str
    new: str
    queued: tuple[PullKey, ...] = ()
    """What leaves the queue: its unit, and what is stacked on it."""
    overridden: bool = False
    result: MoveResult | None = None
    refusal: str = ""


@dataclass(frozen=True, slots=True)
class Rotation:
    """A `rotate` that is under way. It is stored until its reply is."""

    marker: str
    channel: str
    reply_to: PullKey
    moves: tuple[PullMove, ...]


def old_branches(snapshot: Snapshot, channel: Channel, named: str | None) -> list[Branch]:
    """Those of this name, or else those that the channel has left and that no channel has."""
    if named:
        found = {Branch(repo, named) for repo, name in channel.branches.items() if name != named}
    else:
        found = {
            Branch(repo, former.branches[repo])
            for repo in channel.branches
            for former in snapshot.former_channels.get(repo, ())
            if former.name == channel.name
        }
    return sorted(found & snapshot.tips.keys())


def find_moves(snapshot: Snapshot, channel: Channel, named: str | None) -> list[PullMove]:
    """A stack follows its bottom, so only that is moved."""
    old = old_branches(snapshot, channel, named)
    return [
        PullMove(pull.key, pull.base.name, channel.branches[pull.key.repo])
        for pull in sorted(snapshot.open_pulls, key=lambda it: it.key)
        if pull.base in old
    ]
