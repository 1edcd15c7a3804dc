"""Some columns hold dataclasses as JSON. Renaming a field would make stored rows unreadable."""

from dataclasses import fields, is_dataclass
from enum import Enum
from pathlib import Path
from typing import Literal, get_args, get_origin, get_type_hints

from bot.store.tables import Typed, all_tables

PINNED = Path(__file__).with_name("formats.txt")


def shape(kind, lines):
    """The type's name. What it is made of is added to `lines`."""
    if get_origin(kind) is Literal:
        return "|".join(map(repr, get_args(kind)))
    if parts := get_args(kind):
        inner = [shape(part, lines) for part in parts]
        origin = get_origin(kind).__name__
        return " | ".join(inner) if origin.startswith("Union") else f"{origin}[{', '.join(inner)}]"
    if is_dataclass(kind) and kind not in lines:
        lines[kind] = ""  # It may hold itself.
        hints = get_type_hints(kind)
        lines[kind] = ", ".join(
            f"{each.name}{'?' * (each.default is not each.default_factory)}: "
            + shape(hints[each.name], lines)
            for each in fields(kind)
        )
    elif isinstance(kind, type) and issubclass(kind, Enum):
        lines[kind] = " ".join(str(each.value) for each in kind)
    return "..." if kind is Ellipsis else kind.__name__.removesuffix("Type")


def stored_formats():
    lines = {}
    columns = [
        f"{table.name}.{column.name}: {shape(column.type.kind, lines)}"
        for table in all_tables().sorted_tables
        for column in table.columns
        if isinstance(column.type, Typed)
    ]
    return [*columns, *sorted(f"{kind.__name__} = {line}" for kind, line in lines.items())]


def test_no_stored_format_changes_unnoticed():
    assert stored_formats() == PINNED.read_text().splitlines(), (
        "A new value, or a new field with a default, needs no migration. Anything else does. "
        "Then run `python -m tests.store.test_formats`."
    )


if __name__ == "__main__":
    PINNED.write_text("".join(f"{line}\n" for line in stored_formats()))
