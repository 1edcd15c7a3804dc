"""How a receipt names a frozen channel, so that it is found again after a rename."""

from bot.work.view import View
from rules.keys import Branch, RepoId


def freeze_entry(view: View, repo: RepoId, name: str, why: str | None) -> str:
    """With no `why`, it ends the freeze. It names no branch of another repository than `repo`."""
    project = view.snapshot.project
    branch = project.channels[name].branch_in(repo) if name in project.channels else None
    alone = branch and len(project.channels_of(branch)) == 1
    line = "/merge-train unfreeze" if why is None else f"/merge-train freeze because {why}"
    return f"{line}\n{name} {branch.name}" if branch and alone else f"{line}\n{name}"


def channel_meant(view: View, repo: RepoId, meaning: str) -> str:
    """The channel of that name, or else the one that now has its branch."""
    project, (name, _, branch) = view.snapshot.project, meaning.partition(" ")
    heirs = project.channels_of(Branch(repo, branch))
    return heirs[0].name if name not in project.channels and len(heirs) == 1 else name
