"""A JSON Schema from a repository. It stands alone: no `$ref` is ever fetched."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import islice
from typing import Any

from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
from jsonschema.protocols import Validator
from jsonschema_specifications import REGISTRY  # type: ignore[import-untyped]
from referencing import Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from rules.fragments.documents import Document, decode, quoted, read_json, too_deep
from rules.fragments.expressions import searcher
from rules.fragments.faults import Fault, Flaw, Refused, nearest
from rules.fragments.yaml_documents import read_yaml

_MAX_ERRORS = 100


def read_document(path: str, content: bytes) -> Document:
    if path.lower().endswith(".json"):
        return read_json(path, content)
    text, warnings = decode(path, content)
    return replace(read_yaml(path, text), warnings=warnings)


@dataclass(frozen=True, slots=True)
class Schema:
    path: str
    content: bytes
    value: Any = field(compare=False)
    validator: Validator = field(compare=False)

    def faults(self, document: Document) -> list[Fault]:
        try:
            errors = list(islice(self.validator.iter_errors(document.value), _MAX_ERRORS))
        except RecursionError:
            return [too_deep(document.path, 1)]
        except Unresolvable as error:
            return [Fault(Flaw.OUTSIDE_REF, self.path, found=error.ref)]
        except (re.error, OverflowError):
            return [Fault(Flaw.BAD_SETTING, self.path)]
        return [fault for error in errors for fault in _faults(document, error)]

    def resolved(self, part: Any) -> dict[str, Any]:
        """A part of the schema, with what its `$ref` points at."""
        if not isinstance(part, dict):
            return {}
        try:
            target = _resolver(self.value).lookup(part["$ref"]).contents
        except (KeyError, Unresolvable):
            return part
        return target | part if isinstance(target, dict) else part


@lru_cache(maxsize=32)
def read_schema(path: str, content: bytes) -> Schema:
    document = read_document(path, content)
    value = document.value
    if not isinstance(value, dict | bool):
        raise Refused(Fault(Flaw.BAD_SETTING, path))
    try:
        dialect = validators.validator_for(value, Draft202012Validator)
        dialect.check_schema(value)  # type: ignore[arg-type]
        _check_references(document, _resource(value), _resolver(value))
    except SchemaError as error:
        line, key = document.line(*error.absolute_path), _dotted(error)
        raise Refused(Fault(Flaw.BAD_SETTING, path, line, key, error.message)) from None
    except (AttributeError, TypeError, ValueError, OverflowError, RecursionError):
        # The library assumes that `$schema`, `$id` and `$ref` are well-formed addresses.
        raise Refused(Fault(Flaw.BAD_SETTING, path)) from None
    linear = validators.extend(dialect, {"pattern": _pattern, "uniqueItems": _unique_items})  # type: ignore[no-untyped-call]
    # Wherever it meets `$schema`, the library goes back to its own keywords.
    bare = {k: v for k, v in value.items() if k != "$schema"} if isinstance(value, dict) else value
    return Schema(path, content, value, linear(bare, registry=REGISTRY))


def _resource(value: Any) -> Resource[Any]:
    return Resource.from_contents(value, default_specification=DRAFT202012)


def _resolver(value: Any) -> Any:
    return REGISTRY.resolver_with_root(_resource(value))


def _check_references(document: Document, resource: Resource[Any], resolver: Any) -> None:
    """Refuse a bad `$ref` now, rather than blame the first fragment that reaches it."""
    contents = resource.contents
    if isinstance(contents, dict) and "$ref" in contents:
        reference = contents["$ref"]
        try:
            resolves = isinstance(resolver.lookup(reference).contents, dict | bool)
        except Unresolvable:
            resolves = False
        if not resolves:
            raise Refused(
                Fault(Flaw.OUTSIDE_REF, document.path, _line_of(document, reference), "", reference)
            )
    for inner in resource.subresources():
        _check_references(document, inner, resolver.in_subresource(inner))


def _line_of(document: Document, reference: str) -> int:
    for pointer, line in document.lines.items():
        value = document.value
        try:
            for step in pointer:
                value = value[step]
        except (LookupError, TypeError):
            continue
        if value == reference:
            return line
    return 1


def _pattern(_: Validator, pattern: str, value: Any, __: Any) -> Iterator[ValidationError]:
    if isinstance(value, str) and not searcher(pattern)(value):
        yield ValidationError(f"{quoted(value[:80])} does not match {pattern}")


def _unique_items(_: Validator, wanted: bool, value: Any, __: Any) -> Iterator[ValidationError]:
    """The library compares every pair."""
    if wanted and isinstance(value, list):
        seen = set()
        for index, item in enumerate(value):
            if (key := _hashable(item)) in seen:
                yield ValidationError("", path=[index], instance=item)
            seen.add(key)


def _hashable(value: Any) -> Any:
    if isinstance(value, dict):
        return frozenset((key, _hashable(member)) for key, member in value.items())
    if isinstance(value, list):
        return tuple(map(_hashable, value))
    return isinstance(value, bool), value


def _dotted(error: ValidationError | SchemaError, *more: str) -> str:
    return ".".join(map(str, [*error.absolute_path, *more]))


def _faults(document: Document, error: ValidationError) -> Iterator[Fault]:
    path, line = document.path, document.line(*error.absolute_path)
    value: Any = error.instance
    wanted: Any = error.validator_value
    schema: Any = error.schema
    if error.validator == "required" and isinstance(wanted, list):
        for name in wanted:
            if name not in value:
                yield Fault(Flaw.MISSING_FIELD, path, line, _dotted(error, name))
    elif error.validator == "additionalProperties" and "patternProperties" not in schema:
        known = tuple(schema.get("properties", ()))
        for name in value:
            if name not in known:
                at, meant = document.line(*error.absolute_path, name), nearest(name, known)
                yield Fault(Flaw.UNKNOWN_FIELD, path, at, _dotted(error, name), "", known, meant)
    elif error.validator == "enum" and all(isinstance(each, str) for each in (value, *wanted)):
        meant = nearest(value, wanted)
        yield Fault(Flaw.WRONG_VALUE, path, line, _dotted(error), value, tuple(wanted), meant)
    elif error.validator == "uniqueItems":
        yield Fault(Flaw.REPEATED_ITEM, path, line, _dotted(error), quoted(value))
    else:
        yield Fault(Flaw.SCHEMA, path, line, _dotted(error), error.message)
