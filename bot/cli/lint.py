"""`merge-train lint` validates a config file."""

from pathlib import Path
from typing import Annotated

import typer

from bot.cli.inputs import STDIN, read_bounded
from bot.cli.output import FINDING, BadInput, JsonOption, print_json
from bot.report.markdown import plain
from bot.report.problems import explain_problem, render_problem_line, render_valid_line
from bot.report.schema import config_schema
from rules.config.document import MAX_CONFIG_BYTES
from rules.config.parser import parse_config
from rules.config.settings import CONFIG_PATHS


def lint(
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="A config, a repository's folder, or - for stdin.")
    ] = ".",
    as_json: JsonOption = False,
    schema: Annotated[
        bool, typer.Option("--schema", help="Print the config's JSON Schema instead.")
    ] = False,
) -> None:
    """Validate a config file.

    Exits with 1 if it is invalid.
    """
    if schema:
        typer.echo(config_schema(), nl=False)
        return
    path, content = _read(file)
    reading = parse_config(content)
    if as_json:
        problems = [
            {"code": each.code, "line": each.line, "message": plain(explain_problem(each))}
            for each in reading.problems
        ]
        print_json({"valid": not problems, "problems": problems})
    elif reading.value is None:
        typer.echo("\n".join(render_problem_line(path, each) for each in reading.problems))
    else:
        typer.echo(render_valid_line(path, reading.value))
    if reading.problems:
        raise typer.Exit(FINDING)


def _read(file: str) -> tuple[str, bytes]:
    if file == STDIN:
        return "stdin", read_bounded(STDIN, MAX_CONFIG_BYTES)
    path = Path(file)
    try:
        if path.is_dir():
            candidates = [path / name for name in CONFIG_PATHS]
            path = next((each for each in candidates if each.exists()), candidates[0])
        return str(path), read_bounded(path, MAX_CONFIG_BYTES)
    except OSError as error:
        cause = (error.strerror or "cannot be read").lower()
        raise BadInput(f"cannot read {path}: {cause}. Give the path of a config file.") from None
