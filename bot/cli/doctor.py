"""`merge-train doctor` checks an installation of the bot."""

import asyncio
import logging
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.env_file import EnvFile, load_environment
from bot.cli.output import FINDING, JsonOption, print_json

if TYPE_CHECKING:
    from bot.report.doctor import Diagnosis

_COLORS = {"ok": "green", "warning": "yellow", "failed": "red"}
_MARGIN = 23


def doctor(
    repos: Annotated[
        list[str] | None,
        typer.Argument(metavar="OWNER/NAME", help="Only these repositories' projects."),
    ] = None,
    env_file: EnvFile = None,
    as_json: JsonOption = False,
) -> None:
    """Check the settings, the App, its configs and branch protection, and say what to mend.

    Exits with 1 if a check fails.
    """
    from bot.report.doctor import Level, summary

    logging.getLogger("bot").addHandler(logging.NullHandler())  # Each fault is an outcome.
    names = [_full_name(each) for each in repos or ()]
    diagnoses = asyncio.run(_examine(load_environment(env_file), names, quietly=as_json))
    healthy = all(diagnosis.level is not Level.FAILED for diagnosis in diagnoses)
    if as_json:
        checks = [asdict(diagnosis) for diagnosis in diagnoses]
        print_json({"healthy": healthy, "checks": checks})
    else:
        typer.echo(f"\n{summary(diagnoses)}")
    if not healthy:
        raise typer.Exit(FINDING)


def _full_name(written: str) -> str:
    """OWNER/NAME, from that or from the repository's URL."""
    return "/".join(written.strip().rstrip("/").removesuffix(".git").split("/")[-2:])


async def _examine(
    variables: Mapping[str, str], names: Sequence[str], quietly: bool
) -> "list[Diagnosis]":
    from bot.report.doctor import wrap_message
    from bot.work.doctor.diagnosis import examine

    width = max(min(shutil.get_terminal_size((100, 24)).columns, 120) - _MARGIN, 30)
    diagnoses = []
    async for diagnosis in examine(variables, names):
        diagnoses.append(diagnosis)
        if not quietly:
            level = typer.style(f"{diagnosis.level:9}", fg=_COLORS[diagnosis.level])
            message = f"\n{' ' * _MARGIN}".join(wrap_message(diagnosis, width))
            typer.echo(f"{level}{diagnosis.check:14}{message}")
    return diagnoses
