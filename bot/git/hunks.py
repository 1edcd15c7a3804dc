"""Reads the hunks of `diff-tree -p -U0`, and only as far as they are wanted."""

import re
from collections.abc import Iterator, Sequence
from typing import overload

from propcache import cached_property

from bot.git.errors import GitError
from rules.presence.edits import UNTERMINATED, Diff, LineEdit

_FILE_HEADER = re.compile(rb"(\d{1,9}) b/\d{1,9}\n")
_HUNK_START = b"\n@@ -"
_HUNK_HEADER = re.compile(rb"(\d{1,10})(?:,(\d{1,10}))? \+(\d{1,10})(?:,(\d{1,10}))? @@.*")
_NO_NEWLINE = b"\n\\ No newline at end of file"
_LINE = rb"(.*+(?:\n(?=\\))?+)"
"""A line that git says has no newline keeps the one that was printed, which is `UNTERMINATED`."""
_REMOVED, _ADDED = re.compile(rb"\n-" + _LINE), re.compile(rb"\n\+" + _LINE)
_LARGEST_KEPT = 50_000
"""A longer hunk, such as years of a changelog, is parsed each time: its lines take much memory."""
_UNKNOWN_FORM = "git printed edits in an unknown form"


def parse_patches(data: bytes) -> dict[int, bytes | None]:
    """Each file's hunks, unless binary. The first line names two trees of numbered files."""
    parts = data.split(b"\ndiff --git a/")
    parts[-1] = parts[-1].removesuffix(b"\n")
    trees, *files = parts
    if b"\n" in trees.rstrip():
        raise GitError(_UNKNOWN_FORM)
    found: dict[int, bytes | None] = {}
    for file in files:
        if not (name := _FILE_HEADER.match(file)):
            raise GitError(_UNKNOWN_FORM)
        start = file.find(_HUNK_START)
        header, hunks = (file, b"") if start < 0 else (file[:start], file[start:])
        found[int(name[1])] = None if b"\nBinary files " in header else hunks
    return found


class PrintedEdits(Sequence[LineEdit]):
    """A file's hunks, each parsed when first read. Of a long diff, most never are."""

    def __init__(self, printed: bytes) -> None:
        self._printed = printed

    @cached_property
    def _hunks(self) -> list[bytes | LineEdit]:
        return [*self._printed.split(_HUNK_START)[1:]]

    @cached_property
    def _all(self) -> list[LineEdit]:
        edits = [_edit(hunk) if isinstance(hunk, bytes) else hunk for hunk in self._hunks]
        self._hunks[:] = edits
        return edits

    def __len__(self) -> int:
        return len(self._hunks)

    def __iter__(self) -> Iterator[LineEdit]:
        return iter(self._all)

    @overload
    def __getitem__(self, at: int) -> LineEdit: ...
    @overload
    def __getitem__(self, at: slice) -> Sequence[LineEdit]: ...
    def __getitem__(self, at: int | slice) -> LineEdit | Sequence[LineEdit]:
        if isinstance(at, slice):
            return self._all[at]
        if not isinstance(hunk := self._hunks[at], bytes):
            return hunk
        edit = _edit(hunk)
        if len(hunk) <= _LARGEST_KEPT:
            self._hunks[at] = edit
        return edit

    def old_span(self, at: int) -> tuple[int, int]:
        """Reads only the hunk's header."""
        if not isinstance(hunk := self._hunks[at], bytes):
            return hunk.old_start, hunk.old_end
        if not (header := _HUNK_HEADER.match(hunk)):
            raise GitError(_UNKNOWN_FORM)
        count = int(header[2] or 1)
        start = int(header[1]) - bool(count)
        return start, start + count


class PrintedDiff(Diff):
    """A diff as git printed it. It tells its lines and its places without parsing a hunk."""

    edits: PrintedEdits

    def __init__(self, printed: bytes) -> None:
        super().__init__(PrintedEdits(printed))
        self.printed = printed

    def removed_lines(self) -> list[bytes]:
        return _REMOVED.findall(self.printed)

    def added_lines(self) -> list[bytes]:
        return _ADDED.findall(self.printed)

    def _old_span(self, at: int) -> tuple[int, int]:
        return self.edits.old_span(at)


def _edit(hunk: bytes) -> LineEdit:
    if header := _HUNK_HEADER.match(hunk):
        old, olds, new, news = header.groups(b"1")
        removed, has_added, added = hunk[header.end() :].partition(b"\n+")
        minus = tuple(removed[2:].split(b"\n-")) if removed else ()
        plus = tuple(added.split(b"\n+")) if has_added else ()
        if len(minus) == int(olds) and len(plus) == int(news):
            if removed.endswith(_NO_NEWLINE) or added.endswith(_NO_NEWLINE):
                minus, plus = _mark_unterminated(minus), _mark_unterminated(plus)
            # Git numbers an empty side by the line before it.
            return LineEdit(int(old) - bool(minus), int(new) - bool(plus), minus, plus)
    raise GitError(_UNKNOWN_FORM)


def _mark_unterminated(lines: tuple[bytes, ...]) -> tuple[bytes, ...]:
    if lines and lines[-1].endswith(_NO_NEWLINE):
        return (*lines[:-1], lines[-1].removesuffix(_NO_NEWLINE) + UNTERMINATED)
    return lines
