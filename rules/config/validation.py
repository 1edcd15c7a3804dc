"""Validates a YAML tree with pydantic, and turns its errors into problems with line numbers.

The functions that build a type give it both a validator and a JSON Schema, so the two agree.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from math import inf
from typing import Annotated, Any, NotRequired

import pydantic
from pydantic_core import ErrorDetails
from typing_extensions import TypedDict  # Pydantic refuses that of Python 3.11.

from rules.language.references import NameScope
from rules.problems import MAX_PROBLEMS, ParseError, Problem, ProblemCode, unknown_choice
from rules.yaml_tree import Node, YamlList, YamlMapping, YamlScalar, is_null


@dataclass
class ParseContext:
    """What the validators of one document share."""

    scope: NameScope
    repos: Collection[str] = ()
    """The keys under `repos:`."""
    repo_lines: dict[str, int] = field(default_factory=dict)
    channel_lines: dict[str, int] = field(default_factory=dict)
    rule_count: int = 0
    problem_count: int = 0


class _Key(str):
    """A mapping's key that keeps its node, yet is plain text in the location of an error."""

    node: YamlScalar


def _validator(parse: Callable[..., Any], takes_handler: bool = False) -> Callable[..., Any]:
    """Adapts `parse(value, context)`, which may raise `ParseError`, to pydantic."""

    def validate(value: Any, info: pydantic.ValidationInfo, *handler: Any) -> Any:
        context: Any = info.context
        if context.problem_count >= MAX_PROBLEMS:
            raise ValueError  # It would not be shown, and suggestions are slow.
        try:
            return parse(value.node if isinstance(value, _Key) else value, context, *handler)
        except ParseError as error:
            context.problem_count += 1
            raise ValueError(error.problem) from None

    if takes_handler:
        return lambda value, handler, info: validate(value, info, handler)
    return lambda value, info: validate(value, info)


def parsed_by(parse: Callable[[Node, Any], Any], **json_schema: Any) -> Any:
    """A type whose value `parse(node, context)` returns."""
    return Annotated[
        Any, pydantic.PlainValidator(_validator(parse)), pydantic.WithJsonSchema(json_schema)
    ]


def converted(inner: Any, convert: Callable[[Any], Any]) -> Any:
    """A type whose valid values go through `convert`."""
    return Annotated[inner, pydantic.AfterValidator(_validator(lambda value, _: convert(value)))]


def wrapped(inner: Any, parse: Callable[[Node, Any, Callable[[Node], Any]], Any]) -> Any:
    """A type whose value `parse(node, context, validate_inner)` returns."""
    return Annotated[inner, pydantic.WrapValidator(_validator(parse, takes_handler=True))]


def list_of(item: Any) -> Any:
    """A tuple. One value stands for a list of one."""
    unwrap = pydantic.BeforeValidator(items_of, json_schema_input_type=item | list[item])
    return Annotated[tuple[item, ...], unwrap]


def map_of(key: Any, value: Any, shared: str = "") -> Any:
    """A dict whose keys the user chooses. With `shared`, a lone value is kept under that key."""

    def unwrap(node: Node, _: ParseContext) -> dict[str, Node]:
        return {shared: node} if shared and not isinstance(node, YamlMapping) else _entries(node)

    if_written = pydantic.WrapValidator(
        lambda name, inner: inner(name) if isinstance(name, _Key) else name
    )
    written = dict[str, value] | value if shared else dict[str, value]
    return Annotated[
        dict[Annotated[key, if_written], value],
        pydantic.BeforeValidator(_validator(unwrap), written),
    ]


def joined(item: Any) -> Any:
    """Like `list_of`, for items that each stand for several values."""
    return converted(list_of(item), lambda lists: tuple(chain.from_iterable(lists)))


def section(
    keys: Mapping[str, Any],
    required: Collection[str] = (),
    non_empty: Collection[str] = (),
    **schema: Any,
) -> Any:
    """A dict of those of `keys` that are set. An empty one is unset, unless it may not be."""

    def unwrap(node: Node, _: ParseContext) -> dict[str, Any]:
        # An unknown key's error gets the known keys as its input, to suggest one of them.
        return {
            name: value if name in keys else keys
            for name, value in ({} if is_null(node) else _entries(node)).items()
            if not is_null(value) or name not in keys or name in (*required, *non_empty)
        }

    types = {name: each if name in required else NotRequired[each] for name, each in keys.items()}
    typed_dict: Any = TypedDict("Section", types)  # type: ignore[misc]
    strict = pydantic.with_config({"extra": "forbid", "json_schema_extra": schema})(typed_dict)
    return Annotated[strict, pydantic.BeforeValidator(_validator(unwrap))]


def wrong_shape(node: Node, form: str) -> ParseError:
    found = node.text if isinstance(node, YamlScalar) else ""
    return ParseError(Problem(ProblemCode.WRONG_SHAPE, found=found, expected=(form,)))


def text_of(node: Node, form: str = "text") -> str:
    """A scalar's text, which must not be empty. `form` names what is expected, in a problem."""
    if not isinstance(node, YamlScalar):
        raise wrong_shape(node, form)
    if is_null(node) or not node.text:
        raise ParseError(Problem(ProblemCode.EMPTY_VALUE))
    return node.text


def items_of(node: Node) -> tuple[Node, ...]:
    return node.items if isinstance(node, YamlList) else (node,)


def _entries(node: Node) -> dict[str, Node]:
    if not isinstance(node, YamlMapping):
        raise wrong_shape(node, "mapping")
    entries: dict[str, Node] = {}
    for name, value in node.pairs:
        key = _Key(name.text)
        key.node = name
        entries.setdefault(key, value)
    return entries


def validate(
    adapter: pydantic.TypeAdapter[Any], root: Node, context: ParseContext
) -> tuple[Any, list[Problem]]:
    """The document's value, which counts only if there are no problems."""
    repeats = list(islice(_repeated_keys(root), MAX_PROBLEMS))
    try:
        return adapter.validate_python(root, context=context), repeats
    except pydantic.ValidationError as invalid:
        located = [_locate(root, error) for error in invalid.errors()[:MAX_PROBLEMS]]
    # A misspelt key explains why the right one is missing.
    meant = {(path[:-1], problem.suggestion) for path, problem in located}
    return None, repeats + [
        problem
        for path, problem in sorted(located, key=lambda each: each[0])
        if problem.code is not ProblemCode.MISSING_KEY or (path[:-1], problem.found) not in meant
    ]


def merge_problems(problems: Iterable[Problem], causes: Iterable[Problem]) -> tuple[Problem, ...]:
    """Sorts both by line. Each of `causes` explains, and so hides, the others on its line."""
    by_line = {cause.line: cause for cause in causes}
    others = dict.fromkeys(each for each in problems if each.line not in by_line)
    merged = sorted([*by_line.values(), *others], key=lambda each: each.line or 0)
    return tuple(merged[:MAX_PROBLEMS])


def _repeated_keys(node: Node, *names: str) -> Iterator[Problem]:
    if isinstance(node, YamlList):
        for item in node.items:
            yield from _repeated_keys(item, *names)
    elif isinstance(node, YamlMapping):
        lines: dict[str, str] = {}
        for key, value in node.pairs:
            if key.text in lines:
                place = key.line, ".".join(names), key.text
                yield Problem(ProblemCode.REPEATED_KEY, *place, expected=(lines[key.text],))
            else:
                lines[key.text] = str(key.line)
                yield from _repeated_keys(value, *names, key.text)


def _locate(root: Node, error: ErrorDetails) -> tuple[tuple[float, ...], Problem]:
    """Follows an error's location through the tree. Returns the index of each step, too."""
    node, key_line, names, indexes = root, root.line, [], []
    for step in error["loc"]:
        if isinstance(step, int):
            node = items_of(node)[step]
            indexes.append(step)
        elif isinstance(node, YamlMapping) and (pair := node.find(step)):
            indexes.append(node.pairs.index(pair))
            key_line, node = pair[0].line, pair[1]
            names.append(step)
    key, parent = ".".join(names), ".".join(names[:-1])
    last, place = "".join(map(str, error["loc"][-1:])), tuple(indexes)
    if error["type"] == "missing":
        return (*place, inf), Problem(ProblemCode.MISSING_KEY, node.line, key, last)
    if error["type"] == "extra_forbidden":
        return place, unknown_choice(
            ProblemCode.UNKNOWN_KEY, last, error["input"], parent, key_line
        )
    problem: Problem = error["ctx"]["error"].args[0]
    line, key = (key_line, parent) if isinstance(error["input"], _Key) else (node.line, key)
    return place, replace(problem, line=problem.line or line, key=problem.key or key)
