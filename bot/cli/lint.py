"""`merge-train lint`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.exits import FINDING, BadInput
from bot.report.lint import problem_line, valid_line
from bot.report.markdown import plain
from bot.report.problems import explain
from bot.report.schema import config_schema
from rules.config.document import MAX_BYTES
from rules.config.reading import read_config
from rules.config.settings import CONFIG_PATHS


def lint(
    file: Annotated[
        str,
        typer.Argument(metavar="FILE", help="A config, a repository's folder, or - for stdin."),
    ] = ".",
    as_json: Annotated[bool, typer.Option("--json", help="Print the problems as JSON.")] = False,
    schema: Annotated[
        bool, typer.Option("--schema", help="Print the config's JSON Schema instead.")
    ] = False,
) -> None:
    """Validate a config file."""
    if schema:
        typer.echo(config_schema(), nl=False)
        return
    path, content = _read(file)
    reading = read_config(content)
    if as_json:
        problems = [
            {"code": each.code, "line": each.line, "message": plain(explain(each))}
            for each in reading.problems
        ]
        typer.echo(json.dumps({"valid": not problems, "problems": problems}, indent=2))
    elif reading.value is None:
        typer.echo("\n".join(problem_line(path, each) for each in reading.problems))
    else:
        typer.echo(valid_line(path, reading.value))
    if reading.problems:
        raise typer.Exit(FINDING)


def _read(file: str) -> tuple[str, bytes]:
    """One byte past the limit is enough to refuse a file, however large."""
    if file == "-":
        return "stdin", sys.stdin.buffer.read(MAX_BYTES + 1)
    path = Path(file)
    try:
        if path.is_dir():
            candidates = [path / name for name in CONFIG_PATHS]
            path = next((each for each in candidates if each.exists()), candidates[0])
        with path.open("rb") as opened:
            return str(path), opened.read(MAX_BYTES + 1)
    except OSError as error:
        cause = (error.strerror or "cannot be read").lower()
        raise BadInput(f"cannot read {path}: {cause}. Give the path of a config file.") from None
