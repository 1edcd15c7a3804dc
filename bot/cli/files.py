"""Reading the files that people name."""

import sys
from pathlib import Path

STDIN = "-"


def read_bounded(file: Path | str, limit: int) -> bytes:
    """One byte past the limit is enough to refuse a file, however large. Raises `OSError`."""
    if file == STDIN:
        return sys.stdin.buffer.read(limit + 1)
    with Path(file).open("rb") as opened:
        return opened.read(limit + 1)
