"""Encodes values as the text behind stored identities and digests, which must never change.

It looks like `repr`, but no name of a class, a field or an enum's member goes into it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from hashlib import sha256

from rules.keys import Branch


@dataclass(frozen=True, slots=True)
class Labelled:
    """A record to encode, whose labels are given as strings so that no rename changes them."""

    label: str
    values: Mapping[str, object]


def encode(value: object) -> str:
    """The value's stable text. Raises `TypeError` for a class whose text a rename could change."""
    match value:
        case Enum():
            return encode(value.value)
        case str() | int() | None:
            return repr(value)
        case tuple():
            return f"({_joined(value)}{',' * (len(value) == 1)})"
        case list():
            return f"[{_joined(value)}]"
        case Branch():
            return encode(Labelled("Branch", {"repo": value.repo, "name": value.name}))
        case Labelled():
            values = (f"{label}={encode(each)}" for label, each in value.values.items())
            return f"{value.label}({', '.join(values)})"
    raise TypeError(f"{type(value).__name__} has no stored form. Encode its values instead.")


def _joined(values: Sequence[object]) -> str:
    return ", ".join(map(encode, values))


def text_digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:32]
