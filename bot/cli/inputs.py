"""Reads and checks the files and addresses that are given on the command line."""

import sys
from pathlib import Path
from urllib.parse import urlsplit

STDIN = "-"


def is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def read_bounded(file: Path | str, limit: int) -> bytes:
    """Read up to one byte past `limit`, which is enough to refuse a file. Raises `OSError`."""
    if file == STDIN:
        return sys.stdin.buffer.read(limit + 1)
    with Path(file).open("rb") as opened:
        return opened.read(limit + 1)
