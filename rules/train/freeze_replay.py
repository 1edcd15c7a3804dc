"""Brings freezes back after a lost store, under a config that may have changed since."""

from collections.abc import Iterable
from dataclasses import replace

from rules.keys import Branch, RepoId
from rules.project import Channel, Project
from rules.train.events import TrainUpdate
from rules.train.state import Freeze, Train

FormerChannel = tuple[str, Branch | None]
"""A channel as it was: its name, and a branch that no other channel had."""


def find_successors(then: FormerChannel, project: Project) -> list[Channel]:
    """The channels that have its name or its branch. A freeze follows both."""
    name, branch = then
    on_branch = project.channels_of(branch) if branch else ()
    return [it for it in project.channels.values() if it.name == name or it in on_branch]


def replay_freezes(train: Train, wanted: Iterable[Freeze]) -> TrainUpdate:
    """Each joins the channel's present freeze, which must outlast it if it is another."""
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
    train: Train, then: FormerChannel, repo: RepoId, project: Project
) -> TrainUpdate:
    """End what an `unfreeze` in the repository had ended, and no other channel's freeze."""
    name, branch = then
    named = project.channels.get(name)
    if named and branch in (None, named.branch_in(repo)):
        return TrainUpdate(
            replace(train, freezes=tuple(it for it in train.freezes if it.channel != name))
        )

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
