"""Loads a repository's JSON Schema, and validates fragments by it. No `$ref` is ever fetched."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from jsonschema import Draft202012Validator, ValidationError, validators
from jsonschema.exceptions import UnknownType
from referencing import Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from rules.fragments.documents import MAX_VALUES, DataFile, read_json, to_json, too_deep
from rules.fragments.problems import FragmentCode, file_error, file_problem, wrong_value
from rules.fragments.regexes import check_setting_size, compile_linear
from rules.fragments.validators import BoundedValidator, OutOfSteps, first_error_in, index_schema
from rules.fragments.yaml_documents import read_yaml
from rules.problems import ParseError, Problem, closest_match

MAX_SCHEMA_VALUES = 2_000
STEPS = 5_000
STEPS_PER_VALUE = 20


def read_document(path: str, content: bytes, most_values: int = MAX_VALUES) -> DataFile:
    read = read_json if path.lower().endswith(".json") else read_yaml
    return read(path, content, most_values)


@dataclass(frozen=True, slots=True)
class FragmentSchema:
    """The JSON Schema of the `custom` format, checked and ready to run."""

    path: str
    content: bytes
    value: Any = field(compare=False)
    validator: BoundedValidator = field(compare=False)
    resolver: Any = field(compare=False)

    def faults(self, document: DataFile) -> list[Problem]:
        steps = STEPS + STEPS_PER_VALUE * len(document.lines)
        try:
            errors = self.validator.errors(document.value, steps)
        except OutOfSteps:
            return [file_problem(FragmentCode.SLOW_SCHEMA, document.path, expected=(str(steps),))]
        except RecursionError:
            return [too_deep(document.path, 1)]
        except Unresolvable as error:
            return [file_problem(FragmentCode.OUTSIDE_REF, self.path, found=error.ref)]
        except (re.error, UnknownType, AttributeError, TypeError, ValueError, ArithmeticError):
            # A `$ref` can point at a value that nothing has checked to be a schema.
            return [file_problem(FragmentCode.BAD_SETTING, self.path)]
        return [_fault(document, error) for error in errors]

    def resolved(self, part: Any) -> dict[str, Any]:
        """A part of the schema, with what its `$ref` points at."""
        if not isinstance(part, dict):
            return {}
        try:
            target = self.resolver.lookup(part["$ref"]).contents
        except (KeyError, Unresolvable):
            return part
        return target | part if isinstance(target, dict) else part


@lru_cache(maxsize=32)
def read_schema(path: str, content: bytes) -> FragmentSchema:
    document = read_document(path, content, MAX_SCHEMA_VALUES)
    value = document.value
    if not isinstance(value, dict | bool):
        raise file_error(FragmentCode.BAD_SETTING, path)
    try:
        dialect = validators.validator_for(value, Draft202012Validator)
        if error := first_error_in(value, dialect):
            line, key = document.line(*error.absolute_path), _dotted(error)
            raise file_error(FragmentCode.BAD_SETTING, path, line, key, error.message)
        root = _resource(value)
        resolver = index_schema(root).resolver_with_root(root)
        _check_references(document, root, resolver)
        _check_expressions(document)
        validator = BoundedValidator(dialect, value)
    except (AttributeError, TypeError, ValueError, OverflowError, RecursionError):
        # The library assumes that `$schema`, `$id` and `$ref` are well-formed addresses.
        raise file_error(FragmentCode.BAD_SETTING, path) from None
    # For this pair alone, the library runs the expressions itself, on Python's engine.
    if {"patternProperties", "unevaluatedProperties"} <= validator.keywords:
        raise file_error(FragmentCode.SLOW_KEYWORDS, path)
    return FragmentSchema(path, content, value, validator, resolver)


def _expressions(resource: Resource[Any]) -> Iterator[str]:
    if isinstance(part := resource.contents, dict):
        yield from part.get("patternProperties", ())
        if "pattern" in part:
            yield part["pattern"]
    for inner in resource.subresources():
        yield from _expressions(inner)


def _check_expressions(document: DataFile) -> None:
    expressions = sorted(set(_expressions(_resource(document.value))))
    check_setting_size(document.path, "pattern", expressions)
    for expression in expressions:
        try:
            compile_linear(expression)
        except re.error:
            raise _error_at(document, FragmentCode.SLOW_EXPRESSION, expression) from None


def _resource(value: Any) -> Resource[Any]:
    return Resource.from_contents(value, default_specification=DRAFT202012)


def _check_references(document: DataFile, resource: Resource[Any], resolver: Any) -> None:
    """Refuse a bad `$ref` now, rather than blame the first fragment that reaches it."""
    contents = resource.contents
    if isinstance(contents, dict) and "$ref" in contents:
        reference = contents["$ref"]
        try:
            resolves = isinstance(resolver.lookup(reference).contents, dict | bool)
        except Unresolvable:
            resolves = False
        if not resolves:
            raise _error_at(document, FragmentCode.OUTSIDE_REF, reference)
    for inner in resource.subresources():
        _check_references(document, inner, resolver.in_subresource(inner))


def _error_at(document: DataFile, code: FragmentCode, text: str) -> ParseError:
    """An error on the first line that has `text` as a key or a value."""
    for pointer, line in document.lines.items():
        value = document.value
        try:
            for step in pointer:
                value = value[step]
        except (LookupError, TypeError):
            continue
        if value == text or text in pointer[-1:]:
            return file_error(code, document.path, line, found=text)
    return file_error(code, document.path, found=text)


def _dotted(error: ValidationError) -> str:
    return ".".join(map(str, error.absolute_path))


def _fault(document: DataFile, error: ValidationError) -> Problem:
    place = document.path, document.line(*error.absolute_path), _dotted(error)
    value: Any = error.instance
    wanted: Any = error.validator_value
    schema: Any = error.schema
    match error.validator:
        case "required" if isinstance(wanted, list):
            return file_problem(FragmentCode.MISSING_FIELD, *place)
        case "additionalProperties":
            known = (*schema.get("properties", ()), *schema.get("patternProperties", ()))
            meant = closest_match(str(error.path[-1]), schema.get("properties", ()))
            return file_problem(FragmentCode.UNKNOWN_FIELD, *place, "", known, meant)
        case "enum" if all(isinstance(each, str) for each in (value, *wanted)):
            return wrong_value(*place, value, tuple(wanted))
        case "uniqueItems":
            return file_problem(FragmentCode.REPEATED_ITEM, *place, to_json(value))
    return file_problem(FragmentCode.SCHEMA, *place, error.message)
