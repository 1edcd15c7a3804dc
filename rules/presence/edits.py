"""What changed between two versions of a file, line by line."""

from typing import NamedTuple


class Edit(NamedTuple):
    """One run of changed lines, with no context. Positions count from 0.

    Lines lack their final newline. A last line that never had one ends in `UNTERMINATED`.
    """

    old_start: int
    new_start: int
    removed: tuple[bytes, ...]
    added: tuple[bytes, ...]

    @property
    def old_end(self) -> int:
        return self.old_start + len(self.removed)

    @property
    def new_end(self) -> int:
        return self.new_start + len(self.added)


UNTERMINATED = b"\n"
"""No line can hold a newline, so this mark is never mistaken for content."""

Edits = tuple[Edit, ...] | None
"""None when either version is binary, or too large to compare by lines."""
