"""Parses a config file into a `Config`, or finds every problem in it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from rules.config.document import YamlDocument, decode_config, parse_document
from rules.config.settings import (
    ChannelSettings,
    Config,
    FragmentFormat,
    FragmentSettings,
    ProjectPointer,
    RepoSettings,
    TrainSettings,
)
from rules.language.references import NameScope
from rules.parse_cache import CachedParser
from rules.problems import ParseError, Problem, ProblemCode
from rules.yaml_tree import Node, YamlMapping

_NOT_IN_CONFIG = {"version", "fragments", "train"}
"""Every other top-level key is the field of `Config` with the same name."""
_FORMAT_KEYS = {
    "pattern": (FragmentFormat.CUSTOM,),
    "schema": (FragmentFormat.CUSTOM,),
    "changelog": (FragmentFormat.CUSTOM,),
    "directory": (FragmentFormat.TOWNCRIER, FragmentFormat.CHANGESETS),
}


@dataclass(frozen=True, slots=True)
class ParsedConfig:
    """The result of parsing a config file."""

    value: Config | ProjectPointer | None
    """None exactly when there are problems."""
    problems: tuple[Problem, ...] = ()


def parse_config_uncached(content: bytes | str) -> ParsedConfig:
    # Pydantic is slow to import, and most commands that load this module parse no config.
    from rules.config.layout import CONFIG_FILE, MAX_CHANNELS, MAX_REPOS
    from rules.config.validation import ParseContext, merge_problems, validate

    try:
        document = parse_document(decode_config(content))
        root = document.root
        channels = _keys(root, "channels", MAX_CHANNELS)
        context = ParseContext(NameScope(channels), _keys(root, "repos", MAX_REPOS))
    except ParseError as error:
        return ParsedConfig(None, (error.problem,))
    values, invalid = validate(CONFIG_FILE, root, context)
    if problems := merge_problems(invalid or _contradictions(values, root), _lost_rules(document)):
        return ParsedConfig(None, problems)
    if "project" in values:
        return ParsedConfig(ProjectPointer(values["project"], _line(root, "project")))
    overrides = values.get("overrides", {})
    values |= {
        "defaults": _settings(values, {}),
        "overrides": {key: _settings(values, override) for key, override in overrides.items()},
        "repo_lines": {key: _line(root, "repos", key) for key in context.repos}
        or context.repo_lines,
        "channel_lines": context.channel_lines,
    }
    return ParsedConfig(Config(**{key: values[key] for key in values.keys() - _NOT_IN_CONFIG}))


parse_config = CachedParser(parse_config_uncached)


def _keys(root: Node, section: str, most: int) -> tuple[str, ...]:
    found = root.find(section) if isinstance(root, YamlMapping) else None
    pairs = found[1].pairs if found and isinstance(found[1], YamlMapping) else ()
    if len(pairs) > most:
        line = pairs[most][0].line
        raise ParseError(Problem(ProblemCode.TOO_MANY_ENTRIES, line, section, limit=most))
    return tuple(key.text for key, _ in pairs)


def _line(node: Node, *path: str) -> int:
    """The line of the deepest key of the path that is written."""
    line = node.line
    for name in path:
        if isinstance(node, YamlMapping) and (found := node.find(name)):
            line, node = found[0].line, found[1]
    return line


def _lost_rules(document: YamlDocument) -> list[Problem]:
    """The unquoted `#12`s under `rules:`. Elsewhere, such a comment is only a comment."""
    root = document.root
    if not isinstance(root, YamlMapping) or not root.find("rules"):
        return []
    start = _line(root, "rules")
    end = min((key.line for key, _ in root.pairs if key.line > start), default=float("inf"))
    return [each for each in document.unquoted_hashes if start <= (each.line or 0) < end]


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


def _contradictions(values: dict[str, Any], root: Node) -> Iterator[Problem]:
    """Finds settings that are valid alone, but not beside the others."""
    if home := values.get("project"):
        for key in values.keys() - {"project", "version"}:
            yield Problem(ProblemCode.POINTER_WITH_SETTINGS, _line(root, key), key, home)
        return
    yield from _repeated_repos(values.get("repos", {}), root)
    for name in values.get("channels", {}):
        yield from _channel_contradictions(name, values["channels"], root)
    yield from _patterns_in_rules(values)
    yield from _approvals_lowered_by_title(values)
    overrides = values.get("overrides", {})
    # Shared fragment settings may leave the format to each repository.
    shared = values.get("fragments", {})
    if "format" in shared or all("format" not in _fragments({}, o) for o in overrides.values()):
        yield from _fragment_contradictions(shared, root, "fragments")
    for key, override in overrides.items():
        if override.get("fragments"):
            path = "overrides", key, "fragments"
            yield from _fragment_contradictions(_fragments(values, override), root, *path)


def _patterns_in_rules(values: dict[str, Any]) -> Iterator[Problem]:
    patterns = {name for name, it in values.get("channels", {}).items() if it.has_pattern}
    for rule in values.get("rules", ()):
        for name in sorted(patterns.intersection(rule.channels)):
            yield Problem(ProblemCode.NOT_ONE_CHANNEL, rule.line, "in", name)


def _approvals_lowered_by_title(values: dict[str, Any]) -> Iterator[Problem]:
    sections = (values, *values.get("overrides", {}).values())
    usual = max(each.get("train", {}).get("approvals", 0) for each in sections)
    for policy in values.get("policies", ()):
        if policy.when.title and policy.approvals is not None and policy.approvals < usual:
            found = f"approvals: {policy.approvals}"
            yield Problem(ProblemCode.TITLE_ALLOWS, policy.line, "policies", found)


def _repeated_repos(repos: dict[str, str], root: Node) -> Iterator[Problem]:
    seen: dict[str, str] = {}
    for key, name in repos.items():
        for spelling in (key.lower(), name.lower()):
            if (first := seen.setdefault(spelling, key)) != key:
                line = _line(root, "repos", key)
                yield Problem(ProblemCode.REPEATED_REPO, line, key, name, first)


def _channel_contradictions(
    name: str, channels: Mapping[str, ChannelSettings], root: Node
) -> Iterator[Problem]:
    channel, key = channels[name], f"channels.{name}"
    line_of = partial(_line, root, "channels", name)
    if not channel.branches:
        yield Problem(ProblemCode.EMPTY_VALUE, line_of("branches"), f"{key}.branches")
    if not channel.promotes_to and (channel.auto_port or channel.twins == "require"):
        yield Problem(ProblemCode.MISSING_KEY, line_of(), key, "promotes_to")
    if channel.promotes_to and channels[channel.promotes_to].has_pattern:
        line = line_of("promotes_to")
        yield Problem(ProblemCode.NOT_ONE_CHANNEL, line, "promotes_to", channel.promotes_to)
    path = [name]
    while (following := channels[path[-1]].promotes_to) and following not in path:
        path.append(following)
    if following == name and name == min(path):
        yield Problem(
            ProblemCode.PROMOTION_CYCLE, line_of("promotes_to"), key, expected=(*path, name)
        )


def _fragment_contradictions(settings: dict[str, Any], root: Node, *path: str) -> Iterator[Problem]:
    key, chosen = ".".join(path), settings.get("format")
    if chosen is None:
        if any(settings.values()):
            yield Problem(ProblemCode.MISSING_KEY, _line(root, *path), key, "format")
        return
    for name, formats in _FORMAT_KEYS.items():
        if name in settings and chosen not in formats:
            place = _line(root, *path, name), f"{key}.{name}"
            yield Problem(ProblemCode.NOT_FOR_FORMAT, *place, chosen, expected=formats)
    if chosen is FragmentFormat.CUSTOM:
        for name in ("pattern", "schema"):
            if not settings.get(name):
                yield Problem(ProblemCode.MISSING_KEY, _line(root, *path), key, name)
