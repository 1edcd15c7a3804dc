"""`merge-train doctor` checks an installation of the bot."""

import asyncio
import logging
import shutil
import signal
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.env_file import EnvFile, load_environment
from bot.cli.output import FINDING, BadInput, JsonOption, print_json

if TYPE_CHECKING:
    from bot.report.doctor import Diagnosis
    from bot.report.trial import TriedBelief
    from bot.work.doctor.trial import TrialReport

_COLORS = {"ok": "green", "warning": "yellow", "failed": "red"}
_COLORS |= {"held": "green", "not tried": "yellow", "broken": "red"}


def doctor(
    repos: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="OWNER/NAME", help="Check only these repositories' projects. Unset: all."
        ),
    ] = None,
    trial: Annotated[
        str | None,
        typer.Option(
            metavar="OWNER/NAME",
            help="In this empty scratch repository, test that GitHub acts as the bot expects.",
        ),
    ] = None,
    leftovers: Annotated[
        bool, typer.Option("--leftovers", help="List what an uninstall would leave behind.")
    ] = False,
    env_file: EnvFile = None,
    as_json: JsonOption = False,
) -> None:
    """Check the settings, the App, its configs and branch protection, and say what to fix.

    Exits with 1 if a check fails, or if --trial finds that GitHub acts otherwise.
    """
    from bot.report.doctor import Level, summary

    logging.getLogger("bot").addHandler(logging.NullHandler())  # Each fault is an outcome.
    names = [_full_name(each) for each in repos or ()]
    if trial is not None:
        from bot.report.trial import BAD_OPTIONS

        if names or leftovers:
            raise BadInput(BAD_OPTIONS)
        _trial(load_environment(env_file), _full_name(trial), as_json)
        return
    diagnoses = asyncio.run(_examine(load_environment(env_file), names, leftovers, as_json))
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
    variables: Mapping[str, str], names: Sequence[str], leftovers: bool, quietly: bool
) -> "list[Diagnosis]":
    from bot.work.doctor.diagnosis import examine

    diagnoses = []
    async for diagnosis in examine(variables, names, leftovers):
        diagnoses.append(diagnosis)
        if not quietly:
            _print_row(f"{diagnosis.level:9}", f"{diagnosis.check:14}", diagnosis.message)
    return diagnoses


def _print_row(result: str, name: str, message: str) -> None:
    """The first two are padded to their columns."""
    from bot.report.doctor import wrap_message

    margin = len(result + name)
    width = max(min(shutil.get_terminal_size((100, 24)).columns, 120) - margin, 30)
    wrapped = f"\n{' ' * margin}".join(wrap_message(message, width))
    typer.echo(f"{typer.style(result, fg=_COLORS[result.strip()])}{name}{wrapped}")


def _trial(variables: Mapping[str, str], name: str, as_json: bool) -> None:
    from bot.report.trial import BeliefResult, summary

    report = asyncio.run(_run_trial(variables, name, quietly=as_json))
    healthy = all(it.result is BeliefResult.HELD for it in report.beliefs)
    if as_json:
        print_json({"healthy": healthy, **asdict(report)})
    else:
        typer.echo("\n".join(["", *report.left, summary(report.beliefs)]))
    if not healthy:
        raise typer.Exit(FINDING)


async def _run_trial(variables: Mapping[str, str], name: str, quietly: bool) -> "TrialReport":
    from bot.clock import Clock
    from bot.report.trial import STOPPED_EARLY
    from bot.work.doctor.scratch_repo import TrialRefused
    from bot.work.doctor.trial import run_trial
    from bot.work.settings import BadSettings, load_settings

    def show(tried: "TriedBelief") -> None:
        if not quietly:
            _print_row(f"{tried.result.replace('_', ' '):11}", f"{tried.belief:16}", tried.message)

    task = asyncio.current_task()
    assert task
    for number in (signal.SIGINT, signal.SIGTERM):  # The trial then cleans up, and reports.
        asyncio.get_running_loop().add_signal_handler(number, task.cancel)
    try:
        return await run_trial(load_settings(variables), name, Clock(), show)
    except (BadSettings, TrialRefused) as error:
        raise BadInput(str(error)) from None
    except asyncio.CancelledError:
        raise BadInput(STOPPED_EARLY) from None
