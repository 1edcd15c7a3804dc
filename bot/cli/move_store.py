"""`merge-train move-store` copies a SQLite store to PostgreSQL."""

import asyncio
import os
import sqlite3
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.local_repo import ProgressLine
from bot.cli.output import BadInput
from bot.report.local_repo import COPYING_STORE
from bot.report.markdown import counted


def move_store(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="The SQLite store, such as data/merge-train.db.")
    ],
) -> None:
    """Copy a SQLite store into the empty PostgreSQL database at DATABASE_URL.

    Stop the server first. The file is kept.
    """
    _check_source(file)
    copied = asyncio.run(_copy(file, _target()))
    typer.echo(
        f"Copied {counted(sum(copied.values()), 'row')} in {counted(len(copied), 'table')}. "
        "Start the server with this DATABASE_URL, and never again on the SQLite file."
    )


def _check_source(file: Path) -> None:
    from bot.store.transfer import is_in_use

    fix = "Give merge-train.db in the server's data folder."
    if not file.is_file():
        raise BadInput(f"{file} is not a file. {fix}")
    try:
        busy = is_in_use(file)
    except sqlite3.Error as error:
        raise BadInput(f"{file} is not a merge-train store ({error}). {fix}") from None
    if busy:
        raise BadInput(f"{file} is in use. Stop the server, or its next commands would be lost.")


def _target() -> str:
    """The database's URL, from the environment: an argument would show its password in `ps`."""
    from bot.store.urls import parse_url

    url = os.environ.get("DATABASE_URL", "").strip()
    try:
        if url and parse_url(url).drivername == "postgresql":
            return url
    except ValueError as error:
        raise BadInput(f"DATABASE_URL {error}") from None
    raise BadInput("Set DATABASE_URL to the PostgreSQL database that is to take the store.")


async def _copy(file: Path, url: str) -> dict[str, int]:
    from sqlalchemy.exc import DBAPIError

    from bot.store.database import CannotOpenStore, open_database
    from bot.store.transfer import TargetNotEmpty, copy_store
    from bot.store.urls import sqlite_url

    place = str(file)
    try:
        async with open_database(sqlite_url(file)) as source:
            place = "DATABASE_URL"
            async with open_database(url) as target, ProgressLine(COPYING_STORE):
                return await copy_store(source, target)
    except CannotOpenStore as error:
        raise BadInput(f"The database at {place} {error}") from None
    except TargetNotEmpty as table:
        raise BadInput(
            f"The database at DATABASE_URL already has rows, in `{table}`. Nothing was copied. "
            "Give a new database, on which no server has run."
        ) from None
    except DBAPIError as error:
        raise BadInput(f"Nothing was copied: {error.orig}. Fix that, and try again.") from None
