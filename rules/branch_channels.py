"""Builds a project's channels: those that the config names, and those that branches make.

A branch that no named channel has is a channel of its own if a pattern finds it, or if a writer
has asked for a port to it. Branches of one name in several repositories make one channel.
"""

from collections.abc import Collection, Iterable, Mapping

from rules import globs
from rules.config.settings import EVERY_REPO, ChannelSettings, Config
from rules.keys import Branch, RepoId
from rules.project import Channel, Project, branches_of

_RESERVED = ("merge-train/", "merge-train-", "gh-readonly-queue/")


def is_reserved(name: str) -> bool:
    """Whether the bot or GitHub makes branches of this name, on behalf of anyone."""
    return name.startswith(_RESERVED)


def find_channel_branches(
    config: Config, branches: Iterable[Branch], port_targets: Collection[str]
) -> frozenset[Branch]:
    """Those of the existing branches that have a bearing on which channels there are."""
    written = {it for each in config.channels.values() for it in each.branches.values()}
    patterns = list(filter(globs.has_wildcard, written))
    return frozenset(
        it
        for it in (branches if patterns or port_targets else ())
        if it.name in port_targets or globs.matches_any(patterns, it.name)
        if not is_reserved(it.name)
    )


def build_channels(
    config: Config,
    project: Project,
    branches: Iterable[Branch] = (),
    port_targets: Collection[str] = (),
) -> dict[str, Channel]:
    """For the project's repositories, in which `branches` exist. The named channels come first."""
    channels = _named_channels(config, project)
    taken, names = branches_of(channels.values()), {*channels, *config.channels}
    found = sorted(find_channel_branches(config, branches, port_targets) - taken)
    for name in sorted({it.name for it in found}):
        repos = [it.repo for it in found if it.name == name and it.repo in project.repos]
        # As in git, `heads/` tells a branch from something else of its name.
        called = f"heads/{name}" if name in names else name
        if channel := _by_pattern(config, project, called, name, repos):
            channels[called] = channel
        elif repos and name in port_targets:
            channels[called] = Channel(called, dict.fromkeys(repos, name))
    return channels


def _named_channels(config: Config, project: Project) -> dict[str, Channel]:
    named = {
        name: Channel(name, _written(settings, project))
        for name, settings in config.channels.items()
        if not settings.has_pattern
    }
    default = project.repos[project.home].default_branch
    defaults = {repo.id: repo.default_branch for repo in project.repos.values()}
    return named or {default: Channel(default, defaults)}


def _by_pattern(
    config: Config, project: Project, called: str, name: str, repos: Collection[RepoId]
) -> Channel | None:
    """The first entry that finds a branch of this name. Its plain names serve in all its finds."""
    for key, settings in config.channels.items():
        written = _written(settings, project)
        plain = {repo: it for repo, it in written.items() if not globs.has_wildcard(it)}
        searched = (repo for repo in repos if repo in written and repo not in plain)
        if found := {repo: name for repo in searched if globs.matches(written[repo], name)}:
            return Channel(called, {**found, **plain}, found_by=key)
    return None


def _written(settings: ChannelSettings, project: Project) -> Mapping[RepoId, str]:
    shared = settings.branches.get(EVERY_REPO)
    branches = {repo: settings.branches.get(key, shared) for repo, key in project.aliases.items()}
    return {repo: each for repo, each in branches.items() if each}
