"""How a receipt names a frozen channel, so that it is found again after a rename."""

from bot.report.train.notices import HAD_STOPPED
from bot.work.context import ProjectContext
from rules.keys import Branch, RepoId, Sha
from rules.train.causes import Cause, ReasonCode
from rules.train.freeze_replay import FormerChannel


def freeze_entry(view: ProjectContext, repo: RepoId, name: str, why: str | None) -> str:
    """With no `why`, it ends the freeze. It names no branch of another repository than `repo`."""
    project = view.snapshot.project
    branch = project.channels[name].branch_in(repo) if name in project.channels else None
    alone = branch and len(project.channels_of(branch)) == 1
    line = "/merge-train unfreeze" if why is None else f"/merge-train freeze because {why}"
    return f"{line}\n{name} {branch.name}" if branch and alone else f"{line}\n{name}"


def stop_entry(view: ProjectContext, branch: Branch, commit: Sha, name: str) -> str:
    """For the bot's own stop of a channel, after that commit had landed untested."""
    return f"{freeze_entry(view, branch.repo, name, HAD_STOPPED)}\n{commit} {branch.name}"


def read_meaning(repo: RepoId, meaning: str) -> tuple[FormerChannel, Cause | None]:
    """The channel as it was, and the cause if the bot had stopped it."""
    channel, _, stop = meaning.partition("\n")
    (name, _, branch), (commit, _, stopped) = channel.partition(" "), stop.partition(" ")
    cause = Cause(ReasonCode.TREE_DIFFERS, Branch(repo, stopped), commit=commit) if stop else None
    return (name, Branch(repo, branch) if branch else None), cause
