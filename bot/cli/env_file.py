"""Settings from a file of `NAME=value` lines, as `setup` and `sandbox` write."""

import io
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.inputs import read_bounded
from bot.cli.output import BadInput

MAX_BYTES = 2**20

EnvFile = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="Read settings from this file. Variables that are already set win.",
        show_default=False,
    ),
]


def load_environment(env_file: Path | None) -> Mapping[str, str]:
    if env_file is None:
        return os.environ
    from dotenv import dotenv_values

    try:
        content = read_bounded(env_file.expanduser(), MAX_BYTES)
    except OSError as error:
        raise BadInput(
            f"{env_file} cannot be read: {error.strerror}. Give the file that `merge-train setup` "
            "wrote."
        ) from None
    if len(content) > MAX_BYTES:
        raise BadInput(f"{env_file} is over 1 MiB. Give a file of NAME=value lines.")
    try:
        text = io.StringIO(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise BadInput(f"{env_file} is not UTF-8. Save it as UTF-8.") from None
    written = dotenv_values(stream=text, interpolate=False)
    return {name: value for name, value in [*written.items(), *os.environ.items()] if value}
