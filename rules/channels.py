"""Follows channels through renames, moves to other branches, and moves to other projects."""

from collections.abc import Container
from dataclasses import dataclass, replace
from datetime import datetime

from rules.keys import Branch, RepoId
from rules.project import Channel, Project


@dataclass(frozen=True, slots=True)
class ChannelRename:
    """A channel's old name, and the name that continues it."""

    old: str
    new: str
    seen_at: datetime


@dataclass(frozen=True, slots=True)
class KnownChannels:
    """One repository's channels, as they were last seen."""

    home: RepoId
    current: tuple[Channel, ...] = ()
    former: tuple[Channel, ...] = ()
    """Channels whose branch here is in no channel any more, each with the branches that it had."""
    renames: tuple[ChannelRename, ...] = ()


def successor_channels(
    name: str, repo: RepoId, known: KnownChannels, project: Project
) -> list[Channel]:
    """The project's channels that continue the one which had this name in the repository."""
    same_project = known.home == project.home
    before = {it.name: it.branch_in(repo) for it in known.current} if same_project else {}
    branches = {it.branch_in(repo) for it in (*known.current, *known.former) if it.name == name}
    # Taking up a branch that other channels had as well says nothing about this one.
    branches -= {branch for other, branch in before.items() if other != name}
    here = [it for it in project.channels.values() if repo in it.branches]
    found = [
        it
        for it in here
        if (same_project and it.name == name)
        or it.branch_in(repo) in branches - {before.get(it.name)}
    ]
    if found or name not in before or name in project.channels:
        return found
    # Its name and its branch went at once, so any channel that came with that change may be it.
    return [it for it in here if it.name not in before]


def find_channel_renames(
    repo: RepoId, known: KnownChannels, project: Project, now: datetime
) -> tuple[ChannelRename, ...]:
    """Each name that has gone out of use, with the one channel that continues it."""
    return tuple(
        replace(it, new=successors[0].name)
        for it in (*known.renames, *(ChannelRename(it.name, it.name, now) for it in known.current))
        if it.old not in project.channels
        if len(successors := successor_channels(it.new, repo, known, project)) == 1
    )


def update_known_channels(
    repo: RepoId, known: KnownChannels, project: Project, existing: Container[Branch]
) -> KnownChannels:
    """The record for the project as it is now. `existing` holds the branches that exist."""
    former: dict[tuple[str, Branch], Channel] = {}
    for old in (*known.former, *known.current):
        branch = old.branch_in(repo)
        if branch and branch in existing and not project.channels_of(branch):
            names = [it.name for it in successor_channels(old.name, repo, known, project)]
            former |= {(name, branch): Channel(name, old.branches) for name in names or [old.name]}
    current = tuple(it for it in project.channels.values() if repo in it.branches)
    return KnownChannels(project.home, current, tuple(former.values()))
