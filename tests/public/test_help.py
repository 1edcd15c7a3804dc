"""Each `--help` explains every option in words, and shows no Python."""

import re

import pytest
from typer.main import get_command

from bot.cli import COMMANDS, build_app
from tests.support.commands import merge_train  # noqa: F401

NOISE = re.compile(r"<[^>]*>|[{}]|<=|\b(None|False|True|TEXT|INTEGER)\b|\w\.\.\.$", re.MULTILINE)


@pytest.mark.parametrize("name", ["", *COMMANDS])
def test_help_shows_every_option_and_no_types(merge_train, name):  # noqa: F811
    ran = merge_train(*name.split(), "--help")
    usage, _, rest = ran.out.partition("\n")
    assert (ran.status, re.findall("[<>{}]", usage), NOISE.search(rest)) == (0, [], None)
    root = get_command(build_app(name))
    for parameter in root.commands[name].params if name else root.params:
        is_option = parameter.param_type_name == "option"
        assert parameter.help.endswith(".")
        assert parameter.metavar or parameter.is_flag
        term = [parameter.opts[0] if is_option else None, parameter.metavar]
        assert f"\n  {' '.join(filter(None, term))} " in rest
