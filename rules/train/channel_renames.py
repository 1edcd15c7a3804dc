"""Keeps freezes and holds on their branches when channels are renamed, moved or taken over."""

from collections.abc import Mapping
from dataclasses import replace

from rules.channels import KnownChannels, successor_channels
from rules.keys import Branch, RepoId, Sha
from rules.project import Project
from rules.train.state import BranchHold, Freeze, Train


def follow_renames(
    trains: Mapping[RepoId, Train],
    known: Mapping[RepoId, KnownChannels],
    project: Project,
    tips: Mapping[Branch, Sha],
) -> Train:
    """The project's train. `trains` also has those of the projects that its repositories left."""
    train = trains[project.home]
    freezes = {it.channel: it for it in train.freezes}
    renamed: set[str] = set()
    holds = list(train.holds)
    for repo, was in known.items():
        joined = was.home != project.home
        for freeze in trains[was.home].freezes:
            if all(it.name != freeze.channel for it in (*was.current, *was.former)):
                continue
            found = successor_channels(freeze.channel, repo, was, project)
            old = {it.branch_in(repo) for it in was.current if it.name == freeze.channel}
            for channel in found:
                branch = Branch(repo, channel.branches[repo])
                taken_on = {tips[branch]} if branch in tips and branch not in old else set()
                _add(freezes, replace(freeze, channel=channel.name, tips=freeze.tips | taken_on))
            if found and not joined:
                renamed.add(freeze.channel)
            if joined and not found and freeze.channel not in project.channels:
                _add(freezes, freeze)  # Its branch is in no channel here, and keeps the old name.
        holds += _holds_on(repo, trains[was.home]) if joined else []
        holds = [_widened(hold, repo, was, project) for hold in holds]
    gone = renamed - project.channels.keys()
    kept = tuple(freeze for name, freeze in freezes.items() if name not in gone)
    return replace(train, freezes=kept, holds=tuple(dict.fromkeys(holds)))


def _add(freezes: dict[str, Freeze], new: Freeze) -> None:
    old = freezes.get(new.channel, new)
    stricter = new if new.cause and not old.cause else old
    freezes[new.channel] = replace(stricter, tips=old.tips | new.tips)


def _holds_on(repo: RepoId, train: Train) -> list[BranchHold]:
    """A landing that is half done will not be finished by the project that is left behind."""
    holds = list(train.holds)
    for landing in train.landings:
        done = dict(landing.moved)
        members = (it for entry in train.entries_in(landing.candidate) for it in entry.members)
        if done and (owed := frozenset(it.pull for it in members if it.branch not in done)):
            holds.append(BranchHold(frozenset(landing.order), owed))
    return [hold for hold in holds if any(branch.repo == repo for branch in hold.branches)]


def _widened(hold: BranchHold, repo: RepoId, was: KnownChannels, project: Project) -> BranchHold:
    moved = {
        new
        for old in was.current
        if old.branch_in(repo) in hold.branches
        for channel in successor_channels(old.name, repo, was, project)
        if (new := channel.branch_in(repo))
    }
    return replace(hold, branches=hold.branches | moved)
