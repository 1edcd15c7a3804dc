"""The jsonschema library, kept from work that grows faster than a schema and a fragment do."""

import threading
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import islice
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


class OutOfSteps(Exception):
    pass


def first_error_in(schema: Any, dialect: type[Validator]) -> ValidationError | None:
    """What the library's `check_schema` finds, but without comparing every pair of a list."""
    linear = validators.extend(dialect, {"uniqueItems": _unique_items})  # type: ignore[no-untyped-call]
    checker = linear(_without_dialect(dialect.META_SCHEMA), registry=_meta_schemas())
    return next(checker.iter_errors(schema), None)


def _without_dialect(schema: Mapping[str, Any]) -> dict[str, Any]:
    """Wherever it meets `$schema`, the library goes back to its own keywords."""
    return {k: v for k, v in schema.items() if k != "$schema" or not isinstance(v, str)}


@cache
def _meta_schemas() -> Registry[Any]:
    registry: Registry[Any] = Registry()
    for uri in REGISTRY:
        schema = REGISTRY.contents(uri)
        specification = specification_with(schema["$schema"])
        registry = registry.with_resource(
            uri, specification.create_resource(_without_dialect(schema))
        )
    return registry.crawl()


def indexed(root: Resource[Any]) -> Registry[Any]:
    """Otherwise the library searches the whole schema for each `$ref` to an anchor or an id."""
    registry: Registry[Any] = Registry().with_resource(root.id() or "", root)
    return registry.crawl()


class BoundedValidator:
    """`keywords` holds every key that the schema has anywhere."""

    def __init__(self, dialect: type[Validator], schema: Any) -> None:
        self.keywords: set[str] = set()
        self._left = threading.local()  # Threads share a schema.
        linear = validators.extend(dialect, _KEYWORDS)  # type: ignore[no-untyped-call]
        root = specification_with(dialect.META_SCHEMA["$schema"]).create_resource(
            self._metered(schema)
        )
        self._validator = linear(root.contents, registry=indexed(root))

    def errors(self, value: Any, steps: int) -> list[ValidationError]:
        """Raises `OutOfSteps` once it has entered so many parts of the schema."""
        self._left.steps = steps
        return list(islice(self._validator.iter_errors(value), _MAX_ERRORS))

    def step(self) -> None:
        _require_frames(_SPARE_FRAMES)
        self._left.steps -= 1
        if self._left.steps < 0:
            raise OutOfSteps

    def _metered(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._metered(item) for item in value]
        if not isinstance(value, dict):
            return value
        self.keywords.update(value)
        part = _Part((key, self._metered(inner)) for key, inner in _without_dialect(value).items())
        part.validator = self
        return part


def _require_frames(count: int) -> None:
    """Raises `RecursionError` early: inside the library's Rust maps it would become a panic."""
    if count:
        _require_frames(count - 1)


class _Part(dict[str, Any]):
    """The library has no hook for entering a part of a schema, but asks each for `$schema`."""

    validator: BoundedValidator

    def __contains__(self, key: object) -> bool:
        if key == "$schema":
            self.validator.step()
        return super().__contains__(key)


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
    """The library compares every pair."""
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


_KEYWORDS = {
    "pattern": _pattern,
    "patternProperties": _pattern_properties,
    "additionalProperties": _additional_properties,
    "required": _required,
    "uniqueItems": _unique_items,
}
