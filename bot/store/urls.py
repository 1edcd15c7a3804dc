"""Parses and builds database URLs."""

import re
from pathlib import Path

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from bot.store.postgresql import connect_arguments

_HOST_LIST = re.compile(r"(postgres[^:]*://(?:[^/]*@)?)([^/?@]*,[^/?@]*)((?:/[^?@]*)?)(?:\?(.*))?")


def parse_url(text: str) -> URL:
    """A URL as hosts give it. The `ValueError` never repeats it, as it may hold a password."""
    example = "Use postgresql://user:password@host/name or sqlite:///path/to/file.db"
    if listed := _HOST_LIST.fullmatch(text):  # SQLAlchemy reads several hosts only in the query.
        text = f"{listed[1]}{listed[3] or '/'}?host={listed[2]}&{listed[4] or ''}"
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        raise ValueError(f"is not a database URL. {example}") from None
    backend = {"postgres": "postgresql"}.get(url.get_backend_name(), url.get_backend_name())
    if backend not in ("sqlite", "postgresql"):
        raise ValueError(f"names {backend}, but only SQLite and PostgreSQL will do. {example}")
    if backend == "sqlite" and url.database in (None, "", ":memory:"):
        raise ValueError(f"names no file, and a database in memory would lose commands. {example}")
    if backend == "postgresql":
        connect_arguments(url)  # Refuses what cannot be honoured.
    return url.set(drivername=backend)


def sqlite_url(file: Path) -> str:
    return URL.create("sqlite", database=str(file)).render_as_string()
