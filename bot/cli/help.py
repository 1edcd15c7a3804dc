"""Lays out a command's `--help` without the Python types that Typer would show."""

import re
from typing import Any

from typer.core import TyperCommand


class Command(TyperCommand):
    """A command whose help names each value by its `metavar` alone."""

    # The context and the formatter are Click's, which only some releases of Typer bundle.
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [re.sub("[{}]", "", piece) for piece in super().collect_usage_pieces(ctx)]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        for kind in ("argument", "option"):
            rows = [_row(it) for it in self.get_params(ctx) if it.param_type_name == kind]
            if rows:
                with formatter.section(f"{kind.capitalize()}s"):
                    formatter.write_dl(rows)


def _row(parameter: Any) -> tuple[str, str]:
    flags = parameter.opts if parameter.param_type_name == "option" else []
    sentences = [parameter.help]
    if parameter.required:
        sentences.append("Required.")
    defaults = [f"${parameter.envvar}"] if parameter.envvar else []
    if parameter.default and not parameter.required:
        defaults.append("this folder" if parameter.default == "." else str(parameter.default))
    if defaults:
        sentences.append(f"Unset: {', or else '.join(defaults)}.")
    return " ".join(filter(None, [*flags, parameter.metavar])), " ".join(sentences)
