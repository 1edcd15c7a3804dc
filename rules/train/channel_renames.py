"""Keeps freezes, holds and untested tips through channels that are renamed, moved or taken over.

The same goes for freezes that are replayed after a lost store, as the config may have changed.
"""

from collections.abc import Container, Iterable, Mapping
from dataclasses import replace

from rules.channels import KnownChannels, successor_channels
from rules.keys import Branch, PullKey, RepoId, Sha
from rules.project import Channel, Project
from rules.train.events import TrainUpdate
from rules.train.state import BranchHold, Freeze, Train
from rules.train.untested import pause_in_case

FormerChannel = tuple[str, Branch | None]
"""A channel as it was: its name, and a branch that no other channel had."""


def follow_renames(
    trains: Mapping[RepoId, Train],
    known: Mapping[RepoId, KnownChannels],
    project: Project,
    tips: Mapping[Branch, Sha],
) -> Train:
    """Update the project's train. `trains` also has those of projects that repositories left."""
    train = trains[project.home]
    freezes = {it.channel: it for it in train.freezes}
    renamed: set[str] = set()
    holds = list(train.branch_holds)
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
                _merge_freeze(
                    freezes, replace(freeze, channel=channel.name, tips=freeze.tips | taken_on)
                )
            if found and not joined:
                renamed.add(freeze.channel)
            if joined and not found and freeze.channel not in project.channels:
                _merge_freeze(
                    freezes, freeze
                )  # Its branch is in no channel here, and keeps the old name.
        holds += _holds_on(repo, trains[was.home]) if joined else []
        holds = [_extend_hold(hold, repo, was, project) for hold in holds]
        for branch, pulls in _forced_onto(repo, trains[was.home]):
            heirs = _successor_branches({branch}, repo, was, project)
            heirs = heirs | {branch} if joined else heirs - {branch}
            train = pause_in_case(train, heirs, pulls).train
    gone = renamed - project.channels.keys()
    kept = tuple(freeze for name, freeze in freezes.items() if name not in gone)
    return replace(train, freezes=kept, branch_holds=tuple(dict.fromkeys(holds)))


def _merge_freeze(freezes: dict[str, Freeze], new: Freeze) -> None:
    old = freezes.get(new.channel, new)
    stricter = new if new.cause and not old.cause else old
    freezes[new.channel] = replace(stricter, tips=old.tips | new.tips)


def _holds_on(repo: RepoId, train: Train) -> list[BranchHold]:
    """The holds that the repository takes along, as its old project will finish no landing."""
    holds = list(train.branch_holds)
    for landing in train.landings:
        done = dict(landing.moved)
        members = (it for entry in train.entries_in(landing.candidate) for it in entry.members)
        if done and (owed := frozenset(it.pull for it in members if it.branch not in done)):
            holds.append(BranchHold(frozenset(landing.order), owed))
    return [hold for hold in holds if any(branch.repo == repo for branch in hold.branches)]


def _extend_hold(
    hold: BranchHold, repo: RepoId, was: KnownChannels, project: Project
) -> BranchHold:
    moved = _successor_branches(hold.branches, repo, was, project)
    return replace(hold, branches=hold.branches | moved)


def _forced_onto(repo: RepoId, train: Train) -> list[tuple[Branch, frozenset[PullKey]]]:
    """Its branches that have not passed CI since a forced landing, or are about to get one."""
    found = [(it.branch, it.forced) for it in train.pauses if it.forced]
    forced = (it.candidate for it in train.landings if it.candidate.untested)
    found += [(part.branch, frozenset(it.pulls)) for it in forced for part in it.parts]
    return [(branch, pulls) for branch, pulls in found if branch.repo == repo]


def _successor_branches(
    branches: Container[Branch | None], repo: RepoId, was: KnownChannels, project: Project
) -> set[Branch]:
    return {
        new
        for old in was.current
        if old.branch_in(repo) in branches
        for channel in successor_channels(old.name, repo, was, project)
        if (new := channel.branch_in(repo))
    }


def find_successors(former: FormerChannel, project: Project) -> list[Channel]:
    """The channels that have its name or its branch. A freeze follows both."""
    name, branch = former
    on_branch = project.channels_of(branch) if branch else ()
    return [it for it in project.channels.values() if it.name == name or it in on_branch]


def replay_freezes(train: Train, wanted: Iterable[Freeze]) -> TrainUpdate:
    """Merge each into the channel's present freeze, which must outlast it if it is another."""
    freezes = {it.channel: it for it in train.freezes}
    for new in wanted:
        if old := freezes.get(new.channel):
            restored = new.restored | (old.restored or {(old.channel, None)})
            stricter = new if new.cause and not old.cause else old
            freezes[new.channel] = replace(stricter, restored=restored)
        else:
            freezes[new.channel] = new
    return TrainUpdate(replace(train, freezes=tuple(freezes.values())))


def replay_unfreeze(
    train: Train, former: FormerChannel, repo: RepoId, project: Project
) -> TrainUpdate:
    """End what an `unfreeze` in the repository had ended, and no other channel's freeze."""
    name, branch = former
    named = project.channels.get(name)
    if named and branch in (None, named.branch_in(repo)):
        others = tuple(it for it in train.freezes if it.channel != name)
        return TrainUpdate(replace(train, freezes=others))

    def is_ended(frozen: FormerChannel, channel: str) -> bool:
        same_name = frozen[0] == name and (channel == name or named is None)
        return same_name or (branch is not None and frozen[1] == branch)

    kept = []
    for freeze in train.freezes:
        now = project.channels.get(freeze.channel)
        frozen = freeze.restored or {(freeze.channel, now.branch_in(repo) if now else None)}
        if left := frozenset(it for it in frozen if not is_ended(it, freeze.channel)):
            kept.append(freeze if left == frozen else replace(freeze, restored=left))
    return TrainUpdate(replace(train, freezes=tuple(kept)))
