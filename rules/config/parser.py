"""From a config file's bytes to a `Config`, or to every problem in it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from rules.config.document import Mapping, Node, YamlDocument, decode, read_document
from rules.config.layout import FILE, MAX_CHANNELS, MAX_REPOS
from rules.config.settings import (
    ChannelSettings,
    Config,
    EnforcementMode,
    FragmentFormat,
    FragmentSettings,
    ProjectPointer,
    RepoSettings,
    TrainSettings,
)
from rules.config.shapes import Reading
from rules.language.references import NameScope
from rules.parse_cache import CachedParser
from rules.problems import ParseError, Problem, ProblemCode

_FORMAT_KEYS = {
    "pattern": (FragmentFormat.CUSTOM,),
    "schema": (FragmentFormat.CUSTOM,),
    "changelog": (FragmentFormat.CUSTOM,),
    "directory": (FragmentFormat.TOWNCRIER, FragmentFormat.CHANGESETS),
}


@dataclass(frozen=True, slots=True)
class ParsedConfig:
    value: Config | ProjectPointer | None
    """None exactly when there are problems."""
    problems: tuple[Problem, ...] = ()


@CachedParser
def parse_config(content: bytes | str) -> ParsedConfig:
    return parse_config_uncached(content)


def parse_config_uncached(content: bytes | str) -> ParsedConfig:
    try:
        document = read_document(decode(content))
        root = document.root
        channels = _keys(root, "channels", MAX_CHANNELS)
        reading = Reading(NameScope(channels), _keys(root, "repos", MAX_REPOS) or None)
    except ParseError as error:
        return ParsedConfig(None, (error.problem,))
    values = reading.read(FILE, root, "")
    if not reading.problems:
        for problem in _contradictions(values, root):
            reading.note(problem)
    if problems := reading.in_order(_eaten_rules(document)):
        return ParsedConfig(None, problems)
    if "project" in values:
        return ParsedConfig(ProjectPointer(values["project"], _line(root, "project")))
    lines = {key: _line(root, "repos", key) for key in values.get("repos", ())}
    return ParsedConfig(_config(values, lines or reading.repo_lines, reading.channel_lines))


def _keys(root: Node, section: str, most: int) -> tuple[str, ...]:
    node = root.get(section) if isinstance(root, Mapping) else None
    pairs = node.pairs if isinstance(node, Mapping) else ()
    if len(pairs) > most:
        raise ParseError(
            Problem(ProblemCode.TOO_MANY_ENTRIES, pairs[most][0].line, section, limit=most)
        )
    return tuple(key.text for key, _ in pairs)


def _line(node: Node, *path: str) -> int:
    """Of the deepest key of the path that is written."""
    line = node.line
    for name in path:
        pairs = node.pairs if isinstance(node, Mapping) else ()
        if found := next((pair for pair in pairs if pair[0].text == name), None):
            line, node = found[0].line, found[1]
    return line


def _eaten_rules(document: YamlDocument) -> list[Problem]:
    """Outside `rules:`, a comment that starts with a number is only a comment."""
    root = document.root
    if not isinstance(root, Mapping) or root.get("rules") is None:
        return []
    start = _line(root, "rules")
    end = min((key.line for key, _ in root.pairs if key.line > start), default=float("inf"))
    return [each for each in document.eaten if start <= (each.line or 0) < end]


def _fragments(values: dict[str, Any], override: dict[str, Any]) -> dict[str, Any]:
    """An override that changes the format leaves the old format's own keys behind."""
    base, own = values.get("fragments", {}), override.get("fragments", {})
    if own.get("format", base.get("format")) != base.get("format"):
        base = {key: value for key, value in base.items() if key not in _FORMAT_KEYS}
    return {**base, **own}


def _settings(values: dict[str, Any], override: dict[str, Any]) -> RepoSettings:
    fragments = _fragments(values, override)
    if fragments.get("format", "none") == "none":
        fragments = {}
    train = values.get("train", {}) | override.get("train", {})
    return RepoSettings(FragmentSettings(**fragments), TrainSettings(**train))


def _config(
    values: dict[str, Any], repo_lines: dict[str, int], channel_lines: dict[str, int]
) -> Config:
    channels, overrides = values.get("channels", {}), values.get("overrides", {})
    return Config(
        mode=values.get("mode", EnforcementMode.ENFORCE),
        repos=values.get("repos", {}),
        channels={name: ChannelSettings(**channel) for name, channel in channels.items()},
        defaults=_settings(values, {}),
        overrides={key: _settings(values, override) for key, override in overrides.items()},
        rules=tuple(rule for entry in values.get("rules", ()) for rule in entry),
        repo_lines=repo_lines,
        channel_lines=channel_lines,
    )


def _contradictions(values: dict[str, Any], root: Node) -> Iterator[Problem]:
    """What is wrong only in the light of another setting."""
    if "project" in values:
        for key in values.keys() - {"project", "version"}:
            yield Problem(
                ProblemCode.POINTER_WITH_SETTINGS, _line(root, key), key, values["project"]
            )
        return
    yield from _repeated_repos(values.get("repos", {}), root)
    for name in values.get("channels", {}):
        yield from _channel_contradictions(name, values["channels"], root)
    overrides = values.get("overrides", {})
    # Shared fragment settings may leave the format to each repository.
    shared = values.get("fragments", {})
    if "format" in shared or all("format" not in _fragments({}, o) for o in overrides.values()):
        yield from _fragment_contradictions(shared, root, "fragments")
    for key, override in overrides.items():
        if override.get("fragments"):
            path = "overrides", key, "fragments"
            yield from _fragment_contradictions(_fragments(values, override), root, *path)


def _repeated_repos(repos: dict[str, str], root: Node) -> Iterator[Problem]:
    seen: dict[str, str] = {}
    for key, name in repos.items():
        for spelling in (key.lower(), name.lower()):
            if (first := seen.setdefault(spelling, key)) != key:
                yield Problem(
                    ProblemCode.REPEATED_REPO, _line(root, "repos", key), key, name, first
                )


def _channel_contradictions(
    name: str, channels: dict[str, dict[str, Any]], root: Node
) -> Iterator[Problem]:
    channel, key = channels[name], f"channels.{name}"
    if not channel["branches"]:
        yield Problem(
            ProblemCode.EMPTY_VALUE, _line(root, "channels", name, "branches"), f"{key}.branches"
        )
    if "promotes_to" not in channel and (
        channel.get("auto_port") or channel.get("twins") == "require"
    ):
        yield Problem(ProblemCode.MISSING_KEY, _line(root, "channels", name), key, "promotes_to")
    path = [name]
    while (following := channels[path[-1]].get("promotes_to")) and following not in path:
        path.append(following)
    if following == name and name == min(path):
        line = _line(root, "channels", name, "promotes_to")
        yield Problem(ProblemCode.PROMOTION_CYCLE, line, key, expected=(*path, name))


def _fragment_contradictions(settings: dict[str, Any], root: Node, *path: str) -> Iterator[Problem]:
    key, chosen = ".".join(path), settings.get("format")
    if chosen is None:
        if any(settings.values()):
            yield Problem(ProblemCode.MISSING_KEY, _line(root, *path), key, "format")
        return
    for name, formats in _FORMAT_KEYS.items():
        if name in settings and chosen not in formats:
            wanted = tuple(map(str, formats))
            line = _line(root, *path, name)
            yield Problem(
                ProblemCode.NOT_FOR_FORMAT, line, f"{key}.{name}", str(chosen), expected=wanted
            )
    if chosen is FragmentFormat.CUSTOM:
        for name in ("pattern", "schema"):
            if not settings.get(name):
                yield Problem(ProblemCode.MISSING_KEY, _line(root, *path), key, name)
