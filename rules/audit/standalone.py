"""Reads a project's config for `merge-train audit`, which has only one repository at hand."""

from rules.config.settings import EVERY_REPO, ChannelSettings, Config


def find_repo_key(config: Config, name: str, branches: set[str]) -> str:
    """The repository's key under `repos:`: by its name, else by the branches that are compared."""
    for key, full_name in config.repos.items():
        if name.casefold() in (key.casefold(), full_name.partition("/")[2].casefold()):
            return key
    keys = dict.fromkeys(key for channel in config.channels.values() for key in channel.branches)
    fitting = [key for key in keys if _promotions(config, key, branches)]
    candidates = [key for key in fitting if key != EVERY_REPO] or list(config.repos)
    return candidates[0] if len(candidates) == 1 else name


def expected_between(config: Config, component: str, branches: set[str]) -> tuple[str, ...]:
    return tuple(
        glob
        for channel in _promotions(config, component, branches)
        for key in (component, EVERY_REPO)
        for glob in channel.expected_differences.get(key, ())
    )


def _promotions(config: Config, component: str, branches: set[str]) -> list[ChannelSettings]:
    """The channels that are one of these branches and promote to the other."""

    def branch(channel: ChannelSettings) -> str | None:
        return channel.branches.get(component) or channel.branches.get(EVERY_REPO)

    return [
        channel
        for channel in config.channels.values()
        if channel.promotes_to
        if {branch(channel), branch(config.channels[channel.promotes_to])} == branches
    ]
