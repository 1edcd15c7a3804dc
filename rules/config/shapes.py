"""The shapes that settings take. Each reads a node and gives its JSON Schema, so the two agree."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from rules.config.document import Mapping, Node, Scalar, Sequence, is_null
from rules.language.references import NameScope
from rules.problems import MAX_PROBLEMS, ParseError, Problem, ProblemCode, unknown_choice

Schema = dict[str, Any]

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}
_DURATION = r"([0-9]{1,6}) ?(s|sec|seconds?|m|min|minutes?|h|hours?|d|days?)"
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@dataclass(slots=True)
class Reading:
    """One pass over a document, which goes on past a problem so as to report them all."""

    scope: NameScope
    repos: Collection[str] | None = None
    """The keys under `repos:`. None: there is no such key."""
    problems: list[Problem] = field(default_factory=list)
    repo_lines: dict[str, int] = field(default_factory=dict)
    channel_lines: dict[str, int] = field(default_factory=dict)
    rule_count: int = 0

    def read(self, shape: "Shape", node: Node, key: str) -> Any:
        """The value, or None once its problem is noted."""
        if len(self.problems) >= MAX_PROBLEMS:
            return None
        try:
            return shape.read(node, key, self)
        except ParseError as error:
            problem = error.problem
            self.note(replace(problem, line=problem.line or node.line, key=problem.key or key))
            return None

    def note(self, problem: Problem) -> None:
        if len(self.problems) < MAX_PROBLEMS:
            self.problems.append(problem)

    def in_order(self, causes: Iterable[Problem]) -> tuple[Problem, ...]:
        """With `causes`, each of which explains whatever else is wrong on its line."""
        by_line = {cause.line: cause for cause in causes}
        others = dict.fromkeys(each for each in self.problems if each.line not in by_line)
        problems = sorted([*by_line.values(), *others], key=lambda each: each.line or 0)
        return tuple(problems[:MAX_PROBLEMS])


class Shape(ABC):
    @abstractmethod
    def read(self, node: Node, key: str, reading: Reading) -> Any: ...

    @abstractmethod
    def schema(self) -> Schema: ...


def wrong_shape(node: Node, form: str) -> ParseError:
    found = node.text if isinstance(node, Scalar) else ""
    return ParseError(Problem(ProblemCode.WRONG_SHAPE, found=found, expected=(form,)))


def text_of(node: Node, form: str = "text") -> str:
    if not isinstance(node, Scalar):
        raise wrong_shape(node, form)
    if node.null or not node.text:
        raise ParseError(Problem(ProblemCode.EMPTY_VALUE))
    return node.text


def items_of(node: Node) -> tuple[Node, ...]:
    """One value is a list of one."""
    return node.items if isinstance(node, Sequence) else (node,)


def one_or_many(item: Schema) -> Schema:
    return {"anyOf": [item, {"type": "array", "items": item}]}


@dataclass(frozen=True)
class Text(Shape):
    form: str = "text"
    """Names the form in a problem."""
    pattern: str = ""

    def read(self, node: Node, key: str, reading: Reading) -> str:
        text = text_of(node, self.form)
        if self.pattern and not re.fullmatch(self.pattern, text):
            raise wrong_shape(node, self.form)
        return text

    def schema(self) -> Schema:
        # Other YAML readers turn a name such as `3.10` or `on` into a number or a boolean.
        kinds: Schema = {"type": ["string", "number", "boolean"], "minLength": 1}
        return kinds | ({"pattern": f"^(?:{self.pattern})$"} if self.pattern else {})


@dataclass(frozen=True)
class Choice(Shape):
    options: Collection[Any]

    def read(self, node: Node, key: str, reading: Reading) -> Any:
        text, by_name = text_of(node), {str(option): option for option in self.options}
        if text.lower() not in by_name:
            raise ParseError(unknown_choice(ProblemCode.BAD_CHOICE, text, by_name))
        return by_name[text.lower()]

    def schema(self) -> Schema:
        return {"enum": [getattr(option, "value", option) for option in self.options]}


class Flag(Shape):
    def read(self, node: Node, key: str, reading: Reading) -> bool:
        text = text_of(node)
        if text.lower() not in _FLAGS:
            raise ParseError(unknown_choice(ProblemCode.BAD_CHOICE, text, ("true", "false")))
        return _FLAGS[text.lower()]

    def schema(self) -> Schema:
        return {"type": "boolean"}


@dataclass(frozen=True)
class Count(Shape):
    least: int
    most: int

    def read(self, node: Node, key: str, reading: Reading) -> int:
        text = text_of(node, "number")
        if not re.fullmatch("-?[0-9]{1,18}", text):
            raise wrong_shape(node, "number")
        if not self.least <= int(text) <= self.most:
            bounds = str(self.least), str(self.most)
            raise ParseError(Problem(ProblemCode.OUT_OF_RANGE, found=text, expected=bounds))
        return int(text)

    def schema(self) -> Schema:
        return {"type": "integer", "minimum": self.least, "maximum": self.most}


class Duration(Shape):
    def read(self, node: Node, key: str, reading: Reading) -> int:
        found = re.fullmatch(_DURATION, text_of(node, "duration").lower())
        if found is None:
            raise wrong_shape(node, "duration")
        seconds = int(found[1]) * _UNITS[found[2][0]]
        if not 1 <= seconds <= 30 * _UNITS["d"]:
            raise ParseError(
                Problem(ProblemCode.OUT_OF_RANGE, found=found[0], expected=("1s", "30d"))
            )
        return seconds

    def schema(self) -> Schema:
        return {"type": "string", "pattern": f"^{_DURATION}$"}


class ChannelName(Text):
    def read(self, node: Node, key: str, reading: Reading) -> str:
        name, channels = text_of(node), reading.scope.channels
        # With no `channels:`, the one channel has the name of a branch that the file cannot see.
        channels = channels or tuple(reading.channel_lines) or (name,)
        if name not in channels:
            raise ParseError(unknown_choice(ProblemCode.UNKNOWN_CHANNEL, name, channels))
        reading.channel_lines.setdefault(name, node.line)
        return name


class RepoKey(Text):
    def read(self, node: Node, key: str, reading: Reading) -> str:
        name = text_of(node)
        # With no `repos:`, the one key that is allowed is the repository's own name.
        known = reading.repo_lines or [name] if reading.repos is None else reading.repos
        if name not in known:
            raise ParseError(unknown_choice(ProblemCode.UNKNOWN_REPO, name, known))
        reading.repo_lines.setdefault(name, node.line)
        return name


@dataclass(frozen=True)
class ListOf(Shape):
    item: Shape

    def read(self, node: Node, key: str, reading: Reading) -> tuple[Any, ...]:
        values = (reading.read(self.item, item, key) for item in items_of(node))
        return tuple(value for value in values if value is not None)

    def schema(self) -> Schema:
        return one_or_many(self.item.schema())


def _pairs(node: Node, key: str, reading: Reading) -> Iterator[tuple[Scalar, Node]]:
    if not isinstance(node, Mapping):
        raise wrong_shape(node, "mapping")
    first_lines: dict[str, int] = {}
    for name, value in node.pairs:
        if name.text in first_lines:
            first = (str(first_lines[name.text]),)
            reading.note(
                Problem(ProblemCode.REPEATED_KEY, name.line, key, name.text, expected=first)
            )
        else:
            first_lines[name.text] = name.line
            yield name, value


def _under(key: str, name: str) -> str:
    return f"{key}.{name}" if key else name


@dataclass(frozen=True)
class MapOf(Shape):
    name: Shape
    value: Shape
    shared: str = ""
    """If set, a lone value may stand for the mapping, and is kept under this name."""

    def read(self, node: Node, key: str, reading: Reading) -> dict[str, Any]:
        if self.shared and not isinstance(node, Mapping):
            return {self.shared: self.value.read(node, key, reading)}
        values = {
            reading.read(self.name, name, key): reading.read(
                self.value, value, _under(key, name.text)
            )
            for name, value in _pairs(node, key, reading)
        }
        return {name: value for name, value in values.items() if None not in (name, value)}

    def schema(self) -> Schema:
        mapping = {"type": "object", "additionalProperties": self.value.schema()}
        return {"anyOf": [mapping, self.value.schema()]} if self.shared else mapping


@dataclass(frozen=True)
class Record(Shape):
    """Reads to a dict of the keys that are set. An empty key is unset, unless it is `filled`."""

    fields: dict[str, Shape]
    required: tuple[str, ...] = ()
    filled: tuple[str, ...] = ()

    def read(self, node: Node, key: str, reading: Reading) -> dict[str, Any]:
        values: dict[str, Any] = {}
        accounted = set()
        for name, value in () if is_null(node) else _pairs(node, key, reading):
            if name.text not in self.fields:
                if len(reading.problems) < MAX_PROBLEMS:
                    reading.note(
                        unknown_choice(
                            ProblemCode.UNKNOWN_KEY, name.text, self.fields, key, name.line
                        )
                    )
                    accounted.add(reading.problems[-1].suggestion)
            elif not is_null(value) or name.text in self.required + self.filled:
                shape = self.fields[name.text]
                values[name.text] = reading.read(shape, value, _under(key, name.text))
        for missing in self.required:
            if missing not in values and missing not in accounted:
                reading.note(Problem(ProblemCode.MISSING_KEY, node.line, key, missing))
        return {name: value for name, value in values.items() if value is not None}

    def schema(self) -> Schema:
        properties = {name: shape.schema() for name, shape in self.fields.items()}
        schema = {"type": "object", "properties": properties, "additionalProperties": False}
        return schema | ({"required": list(self.required)} if self.required else {})


@dataclass(frozen=True)
class Reader(Shape):
    """A shape that a function reads, and that has too many forms for a schema to help."""

    function: Callable[[Node, str, Reading], Any]

    def read(self, node: Node, key: str, reading: Reading) -> Any:
        return self.function(node, key, reading)

    def schema(self) -> Schema:
        return {}


@dataclass(frozen=True)
class Converted(Shape):
    """A shape whose value is checked or built further. `convert` may raise `ParseError`."""

    shape: Shape
    convert: Callable[[Any], Any]

    def read(self, node: Node, key: str, reading: Reading) -> Any:
        return self.convert(self.shape.read(node, key, reading))

    def schema(self) -> Schema:
        return self.shape.schema()
