"""Writes and reads stored JSON under the keys in `keys.py`.

A key that no field takes is an error. Otherwise a renamed field would be read as its default, and
a freeze, for example, would end in silence.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import fields, is_dataclass, replace
from functools import cache, partial
from typing import Any, NamedTuple

from pydantic import TypeAdapter
from pydantic_core import (
    PydanticSerializationError,
    SchemaSerializer,
    SchemaValidator,
    core_schema,
    from_json,
    to_json,
)

_NOT_UNICODE = re.compile("[\ud800-\udfff]")


class StoredKeysMismatch(Exception):
    """A stored class and its line in `keys.py` do not name the same fields."""


class _Keys(NamedTuple):
    by_field: dict[str, str]
    skipped: frozenset[str]


@cache
def _keys_of(kind: Any) -> _Keys:
    from bot.store.keys import KEYS  # It imports the modules whose tables need this one.

    words = KEYS.get(kind, "").split()
    kept = [word.partition("=") for word in words if not word.startswith("-")]
    by_field = {field or key: key for key, _, field in kept}
    if odd := sorted(by_field.keys() ^ {it.name for it in fields(kind)}):
        raise StoredKeysMismatch(
            f"{kind.__module__}.{kind.__name__} and its line in bot/store/keys.py differ in: "
            f"{', '.join(odd)}. That file says how to add, rename or remove a field."
        )
    return _Keys(by_field, frozenset(word[1:] for word in words if word.startswith("-")))


class JsonCodec:
    """The stored form of a type that is made of dataclasses."""

    def __init__(self, kind: Any) -> None:
        schema = _with_keys(TypeAdapter(kind).core_schema)
        self._writer, self._reader = SchemaSerializer(schema), SchemaValidator(schema)

    def write(self, value: Any) -> str:
        try:
            return self._writer.to_json(value, by_alias=True).decode()
        except PydanticSerializationError:
            return self._writer.to_json(_as_unicode(value), by_alias=True).decode()

    def read(self, text: str) -> Any:
        return self._reader.validate_json(text)


def _as_unicode(value: Any) -> Any:
    """A copy with U+FFFD for each byte that was not UTF-8, as in a path or a name from git."""
    if type(value) is str:
        return _NOT_UNICODE.sub("\ufffd", value)
    if is_dataclass(value) and not isinstance(value, type):
        changes = {it.name: _as_unicode(getattr(value, it.name)) for it in fields(value)}
        return replace(value, **changes)
    if isinstance(value, Mapping):
        return {_as_unicode(key): _as_unicode(each) for key, each in value.items()}
    if type(value) in (tuple, list, set, frozenset):
        return type(value)(map(_as_unicode, value))
    return value


def _with_keys(schema: Any) -> Any:
    """A copy of pydantic's schema, in which each dataclass has its stored keys and no others."""
    if type(schema) is list:
        return [_with_keys(each) for each in schema]
    if type(schema) is not dict:
        return schema
    copy: Any = {name: _with_keys(each) for name, each in schema.items()}
    if copy.get("type") != "dataclass":
        return copy
    keys = _keys_of(copy["cls"])
    copy["schema"]["extra_behavior"] = "forbid"
    for field in copy["schema"]["fields"]:
        field["validation_alias"] = field["serialization_alias"] = keys.by_field[field["name"]]
    if not keys.skipped:
        return copy
    skip, ref = partial(_without, keys.skipped), copy.pop("ref", None)
    return core_schema.no_info_before_validator_function(skip, copy, ref=ref)


def _without(skipped: Collection[str], stored: Any) -> Any:
    if not isinstance(stored, dict):
        return stored
    return {key: value for key, value in stored.items() if key not in skipped}


def write_flat(value: Any) -> str:
    """The stored form of a dataclass of plain values. Those that are None are left out."""
    kind: Any = type(value)
    keys = _keys_of(kind).by_field.items()
    found = {key: it for name, key in keys if (it := getattr(value, name)) is not None}
    return to_json(found).decode()


def read_flat(kind: Any, text: str) -> dict[str, Any]:
    """What `write_flat` wrote, by the names of the fields."""
    keys = _keys_of(kind)
    names = {key: name for name, key in keys.by_field.items()}
    return {names[key]: it for key, it in _without(keys.skipped, from_json(text)).items()}
