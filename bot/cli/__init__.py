"""The `merge-train` command line, with one module for each subcommand."""

import atexit
import gc
import io
import sys
from importlib import import_module

import typer

from bot.cli.help import Command
from bot.cli.output import BAD_INPUT, BadInput
from bot.report.markdown import printable

COMMANDS = (
    "demo",
    "setup",
    "init",
    "doctor",
    "serve",
    "status",
    "lint",
    "landed",
    "rehearse",
    "verify",
    "audit",
    "fragments",
    "notes",
    "sandbox",
    "move-store",
)
"""Each is the function of that name in the module of that name, with `_` for `-`."""


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import distributions

        # A buildpack runs the source where it lies, and installs no distribution of it.
        versions = (each.version for each in distributions(name="merge-train"))
        typer.echo(f"merge-train {next(versions, '(not installed)')}")
        raise typer.Exit


def _root(
    version: bool = typer.Option(
        False, "--version", help="Show the version.", callback=_show_version, is_eager=True
    ),
) -> None:
    """A merge queue that orders, checks and backports pull requests across repositories and
    release lines.

    New here? `merge-train demo` shows it at work, with no account. To run it for your own
    repositories, begin with `merge-train setup`. Each command has a --help of its own.
    """


def build_app(wanted: str | None = None) -> typer.Typer:
    """Build the app with only the wanted command imported, so that it starts fast."""
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"max_content_width": 100},
    )
    app.callback()(_root)
    for name in [wanted] if wanted in COMMANDS else COMMANDS:
        module = name.replace("-", "_")
        function = getattr(import_module(f"bot.cli.{module}"), module)
        # Without this, the list of commands would cut a long first line short.
        summary = (function.__doc__ or "").partition("\n")[0]
        app.command(name, cls=Command, short_help=summary)(function)
    return app


def main() -> None:
    atexit.register(gc.freeze)  # Or Python walks every object once more as it ends.
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A title or a path may hold characters that the locale lacks. stderr does this already.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        build_app(sys.argv[1] if len(sys.argv) > 1 else None)(prog_name="merge-train")
    except BadInput as error:
        typer.echo(f"merge-train: {printable(str(error))}", err=True)
        sys.exit(BAD_INPUT)
