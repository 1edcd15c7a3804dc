"""Runs the jsonschema library so that its work grows no faster than the schema and fragment."""

import threading
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import islice
from math import inf
from typing import Any

from jsonschema import ValidationError, validators
from jsonschema.protocols import Validator
from jsonschema_specifications import REGISTRY  # type: ignore[import-untyped]
from referencing import Registry, Resource
from referencing.jsonschema import specification_with

from rules.fragments.documents import to_json
from rules.fragments.regexes import compile_linear

_MAX_ERRORS = 100
_SPARE_FRAMES = 40
_OLD_DIALECTS = tuple(getattr(validators, f"Draft{number}Validator") for number in (3, 4, 6, 7))
"""In these, the keywords beside a `$ref` do not count."""


class OutOfSteps(Exception):
    """Validation has reached its limit of steps."""


def first_error_in(schema: Any, dialect: type[Validator]) -> ValidationError | None:
    """What the library's `check_schema` finds, but without comparing every pair of a list."""
    linear = validators.extend(dialect, {"uniqueItems": _unique_items})  # type: ignore[no-untyped-call]
    checker = linear(_without_dialect(dialect.META_SCHEMA), registry=_meta_schemas())
    return next(checker.iter_errors(schema), None)


def _without_dialect(schema: Mapping[str, Any]) -> dict[str, Any]:
    """Drops `$schema`, at which the library would go back to its own keywords."""
    return {k: v for k, v in schema.items() if k != "$schema" or not isinstance(v, str)}


@cache
def _meta_schemas() -> Registry[Any]:
    registry: Registry[Any] = Registry()
    for uri in REGISTRY:
        schema = REGISTRY.contents(uri)
        resource = specification_with(schema["$schema"]).create_resource(_without_dialect(schema))
        registry = registry.with_resource(uri, resource)
    return registry.crawl()


def index_schema(root: Resource[Any]) -> Registry[Any]:
    """Indexes anchors and ids, or the library would search the whole schema for each `$ref`."""
    registry: Registry[Any] = Registry().with_resource(root.id() or "", root)
    return registry.crawl()


class BoundedValidator:
    """Validates against a schema in a limited number of steps."""

    def __init__(self, dialect: Any, schema: Any) -> None:
        self.keywords: set[str] = set()
        """Every key that the schema has anywhere."""
        self._ref_stands_alone = dialect in _OLD_DIALECTS
        self._left = threading.local()  # Threads share a schema.
        self._left.steps = inf
        linear = validators.create(
            dialect.META_SCHEMA,
            {**dialect.VALIDATORS, **_KEYWORDS},
            type_checker=dialect.TYPE_CHECKER,
            id_of=dialect.ID_OF,
            applicable_validators=self._enter,
        )
        specification = specification_with(dialect.META_SCHEMA["$schema"])
        root = specification.create_resource(self._copy(schema))
        self._validator = linear(root.contents, registry=index_schema(root))

    def errors(self, value: Any, steps: int) -> list[ValidationError]:
        """Raises `OutOfSteps` once it has entered so many parts of the schema."""
        self._left.steps = 2 * steps  # The library calls `_enter` up to twice for a part.
        return list(islice(self._validator.iter_errors(value), _MAX_ERRORS))

    def _enter(self, part: Any) -> Any:
        """Counts a step, and returns the keywords that apply in this part of the schema."""
        _require_frames(_SPARE_FRAMES)
        self._left.steps -= 1
        if self._left.steps < 0:
            raise OutOfSteps
        if self._ref_stands_alone and part.get("$ref") is not None:
            return [("$ref", part["$ref"])]
        return part.items()

    def _copy(self, value: Any) -> Any:
        """Copies a schema without any `$schema`, and collects its keywords."""
        if isinstance(value, list):
            return [self._copy(item) for item in value]
        if not isinstance(value, dict):
            return value
        self.keywords.update(value)
        return {key: self._copy(inner) for key, inner in _without_dialect(value).items()}


def _require_frames(count: int) -> None:
    """Raises `RecursionError` early: inside the library's Rust maps it would become a panic."""
    if count:
        _require_frames(count - 1)


def _pattern(_: Validator, pattern: str, value: Any, __: Any) -> Iterator[ValidationError]:
    if isinstance(value, str) and not compile_linear(pattern)(value):
        yield ValidationError(f"{to_json(value[:80])} does not match {pattern}")


def _pattern_properties(
    validator: Any, parts: dict[str, Any], value: Any, _: Any
) -> Iterator[ValidationError]:
    for name in value if isinstance(value, dict) else ():
        for pattern, part in parts.items():
            if compile_linear(pattern)(name):
                yield from validator.descend(value[name], part, path=name, schema_path=pattern)


def _additional_properties(
    validator: Any, part: Any, value: Any, schema: dict[str, Any]
) -> Iterator[ValidationError]:
    """Where none is allowed, each gives an error of its own, with its name as the path."""
    known, patterns = schema.get("properties", {}), schema.get("patternProperties", ())
    for name in value if isinstance(value, dict) else ():
        if name in known or any(compile_linear(pattern)(name) for pattern in patterns):
            continue
        if part is False:
            yield ValidationError("", path=[name])
        else:
            yield from validator.descend(value[name], part, path=name)


def _required(_: Validator, names: Any, value: Any, __: Any) -> Iterator[ValidationError]:
    """Each missing field's name is the path of its error."""
    if isinstance(value, dict) and isinstance(names, list):
        yield from (ValidationError("", path=[name]) for name in names if name not in value)


def _unique_items(_: Validator, wanted: bool, value: Any, __: Any) -> Iterator[ValidationError]:
    """Finds repeats by hashing, where the library compares every pair."""
    if wanted and isinstance(value, list):
        seen = set()
        for index, item in enumerate(value):
            if (key := _hashable(item)) in seen:
                yield ValidationError("an item is repeated", path=[index], instance=item)
            seen.add(key)


def _hashable(value: Any) -> Any:
    if isinstance(value, dict):
        return frozenset((key, _hashable(member)) for key, member in value.items())
    if isinstance(value, list):
        return tuple(map(_hashable, value))
    return isinstance(value, bool), value


_KEYWORDS: dict[str, Any] = {
    "pattern": _pattern,
    "patternProperties": _pattern_properties,
    "additionalProperties": _additional_properties,
    "required": _required,
    "uniqueItems": _unique_items,
}
