"""How a command reports: tables for people, JSON for scripts, and its exit status."""

import json
from collections.abc import Sequence
from typing import Annotated

import typer

from bot.report.markdown import one_line

FINDING = 1
BAD_INPUT = 2


class BadInput(Exception):
    """Ends the command with status 2 and no traceback. The message names the cause and the fix."""


JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON instead of text.")]


def print_json(document: object) -> None:
    typer.echo(json.dumps(document, indent=2))


def print_table(
    header: Sequence[str], rows: Sequence[Sequence[str]], colors: dict[str, str]
) -> None:
    """Aligned columns with no borders, so that one row is one line for `grep`."""
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(header, *cells, strict=True)]
    widths[-1] = 0
    typer.secho("  ".join(map(str.ljust, header, widths)), bold=True)
    for row in cells:
        padded = (
            (typer.style(cell, fg=colors[cell]) if cell in colors else cell)
            + " " * (width - len(cell))
            for cell, width in zip(row, widths, strict=True)
        )
        typer.echo("  ".join(padded).rstrip())
