"""The types of single values in a config or a plan: how each is written, and what it parses to."""

import re
from collections.abc import Collection, Iterable
from typing import Any

from rules import globs
from rules.config.templates import check_template
from rules.config.validation import ParseContext, converted, parsed_by, text_of, wrong_shape
from rules.language.references import FULL_NAME
from rules.problems import ParseError, Problem, ProblemCode, unknown_choice
from rules.yaml_tree import Node, YamlScalar

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}
_DURATION = r"([0-9]{1,6}) ?(s|sec|seconds?|m|min|minutes?|h|hours?|d|days?)"
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_CLONE_URL = r"https?://[^\s/]+/"
_REF_PART = r"(?!\.)(?:(?!\.\.|@\{|\.lock(?:/|$))[^\x00-\x20\x7f~^:\\/])+"
_REF = rf"(?!-)(?=.{{1,255}}$){_REF_PART}(?:/{_REF_PART})*"
# Other YAML readers turn a name such as `3.10` or `on` into a number or a boolean.
_TEXT_SCHEMA = {"type": ["string", "number", "boolean"], "minLength": 1}


def text(form: str = "text", pattern: str = "") -> Any:
    """Text that matches `pattern`, if there is one. `form` names it in a problem."""

    def parse(node: Node, _: ParseContext) -> str:
        if not re.fullmatch(pattern or "(?s).*", written := text_of(node, form)):
            raise wrong_shape(node, form)
        return written

    return parsed_by(parse, **_TEXT_SCHEMA, **({"pattern": f"^(?:{pattern})$"} if pattern else {}))


def choice(options: Iterable[Any]) -> Any:
    by_name = {str(option): option for option in options}

    def parse(node: Node, _: ParseContext) -> Any:
        if (written := text_of(node)).lower() not in by_name:
            raise ParseError(unknown_choice(ProblemCode.BAD_CHOICE, written, by_name))
        return by_name[written.lower()]

    return parsed_by(parse, enum=[getattr(option, "value", option) for option in by_name.values()])


def integer(least: int, most: int) -> Any:
    def parse(node: Node, _: ParseContext) -> int:
        if not re.fullmatch("-?[0-9]{1,18}", written := text_of(node, "number")):
            raise wrong_shape(node, "number")
        if not least <= int(written) <= most:
            bounds = str(least), str(most)
            raise ParseError(Problem(ProblemCode.OUT_OF_RANGE, found=written, expected=bounds))
        return int(written)

    return parsed_by(parse, type="integer", minimum=least, maximum=most)


def _flag(node: Node, _: ParseContext) -> bool:
    if (written := text_of(node)).lower() not in _FLAGS:
        raise ParseError(unknown_choice(ProblemCode.BAD_CHOICE, written, ("true", "false")))
    return _FLAGS[written.lower()]


def _duration(node: Node, _: ParseContext) -> int:
    if not (found := re.fullmatch(_DURATION, text_of(node, "duration").lower())):
        raise wrong_shape(node, "duration")
    seconds = int(found[1]) * _SECONDS[found[2][0]]
    if not 1 <= seconds <= 30 * _SECONDS["d"]:
        raise ParseError(Problem(ProblemCode.OUT_OF_RANGE, found=found[0], expected=("1s", "30d")))
    return seconds


def _channel(node: Node, context: ParseContext) -> str:
    # With no `channels:`, the one channel has the name of a branch that the file cannot see.
    channels = context.scope.channels
    return _declared(node, channels, context.channel_lines, ProblemCode.UNKNOWN_CHANNEL)


def _repo_key(node: Node, context: ParseContext) -> str:
    # With no `repos:`, the one key that is allowed is the repository's own name.
    return _declared(node, context.repos, context.repo_lines, ProblemCode.UNKNOWN_REPO)


def _declared(node: Node, names: Collection[str], lines: dict[str, int], code: ProblemCode) -> str:
    """One of `names`, or with none, the same name throughout. `lines` gets its first line."""
    name = text_of(node)
    if name not in (known := names or lines or [name]):
        raise ParseError(unknown_choice(code, name, known))
    lines[name] = min(node.line, lines.get(name, node.line))
    return name


def _relative_path(path: str) -> str:
    parts = [part for part in path.split("/") if part not in ("", ".")]
    if ".." in parts or "\\" in path:
        raise ParseError(Problem(ProblemCode.WRONG_SHAPE, found=path, expected=("path",)))
    return "/".join(parts)


def _glob(pattern: str) -> str:
    """`docs/` means all that the folder holds."""
    if len(pattern) > globs.MAX_GLOB_LENGTH:
        raise ParseError(Problem(ProblemCode.TOO_LONG, limit=globs.MAX_GLOB_LENGTH))
    return _relative_path(pattern + "**" if pattern.endswith("/") else pattern)


def _folder_glob(pattern: str) -> str:
    if not re.match(r"[^*?\[/]+/", pattern := _glob(pattern)):
        raise ParseError(Problem(ProblemCode.WRONG_SHAPE, found=pattern, expected=("pattern",)))
    return pattern


def _template(node: Node, _: ParseContext) -> str:
    if not isinstance(node, YamlScalar):  # To YAML, a bare `{title}` is a mapping.
        raise ParseError(Problem(ProblemCode.UNQUOTED_TEMPLATE))
    return check_template(node.text)


TEXT = text()
TEMPLATE = parsed_by(_template, type="string")
FLAG = parsed_by(_flag, type="boolean")
DURATION = parsed_by(_duration, type="string", pattern=f"^{_DURATION}$")
CHANNEL = parsed_by(_channel, **_TEXT_SCHEMA)
REPO_KEY = parsed_by(_repo_key, **_TEXT_SCHEMA)
PATH = converted(text("path"), _relative_path)
GLOB = converted(text("path"), _glob)
FOLDER_GLOB = converted(text("pattern"), _folder_glob)
REPOSITORY = converted(
    text("repository", f"(?:{_CLONE_URL})?{FULL_NAME}/?"),
    lambda name: re.sub(f"^{_CLONE_URL}", "", name).rstrip("/").removesuffix(".git"),
)
BRANCH = text("branch", rf"(?![^*?\[]*[*?\[]){_REF}")
BRANCH_PATTERN = converted(
    text("branch", _REF),
    lambda name: name.removeprefix("refs/heads/"),
)
