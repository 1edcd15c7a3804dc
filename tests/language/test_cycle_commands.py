"""The arguments of `sync`, `revert` and `resolve`."""

import pytest

from rules.language.commands import ResolveCommand, RevertCommand, SyncCommand
from rules.language.comments import parse_comment
from tests.language.scopes import VLLM
from tests.language.test_comments import command_of, pr


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sync", SyncCommand()),
        ("sync into Beta", SyncCommand("beta")),
        ("revert", RevertCommand()),
        ("revert because it breaks #12", RevertCommand("it breaks #12")),
        ("b12x#4 revert too slow", RevertCommand("too slow", pr(4, "b12x"))),
        ("resolve", ResolveCommand()),
        ("resolve beta", ResolveCommand(None, "beta")),
        ("resolve b12x#4 beta", ResolveCommand(pr(4, "b12x"), "beta")),
        ("#4 resolve in beta", ResolveCommand(pr(4), "beta")),
    ],
)
def test_arguments(text, expected):
    assert command_of(text) == expected


@pytest.mark.parametrize(
    ("text", "suggestion"),
    [("revert #12 is slow", "#12 revert is slow"), ("#1, #2 revert", ""), ("sync bta", "beta")],
)
def test_what_could_mean_another_change_is_refused(text, suggestion):
    (problem,) = parse_comment(f"/merge-train {text}", VLLM).problems
    assert problem.suggestion == suggestion
