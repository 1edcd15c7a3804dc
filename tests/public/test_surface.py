"""What docs/compatibility.md calls public is listed in surface.txt, and no line of it may go."""

from collections import defaultdict
from pathlib import Path

import pytest

from tests.public import surface
from tests.support.commands import merge_train  # noqa: F401
from tests.support.repos import Repo, numbered

PINNED = set((Path(__file__).parent / "surface.txt").read_text().splitlines())
TRIAL_JSON = {line for line in PINNED if line.startswith("json doctor --trial ")}


def assert_as_pinned(found, *kinds):
    pinned = {line for line in PINNED if line.split()[0] in kinds}
    found = set(found)
    assert sorted(pinned - found) == [], "These are public, so they must stay."
    new = sorted(found - pinned)
    assert new == [], "If these are meant to be public, document them and add them to surface.txt."


def test_commands_and_their_options():
    assert_as_pinned(surface.command_line(), "command", "argument", "option")


def test_what_people_write_and_require_on_github():
    found = [*surface.config_keys(), *surface.on_github()]
    assert_as_pinned(found, "config", "comment", "description", "check", "label")


async def test_the_servers_settings_routes_and_metrics(world):
    found = [*surface.settings(), *surface.routes(world.bot.services), *surface.metrics()]
    assert_as_pinned(found, "setting", "route", "metric")


def test_the_sites_json_and_every_code():
    assert_as_pinned([*surface.site_json(), *surface.codes()], "api", "code")


@pytest.fixture
def repo(tmp_path):
    """On `beta`, #1 is present and #2 partial. #3 conflicts with #1, and #4 is empty."""
    made = Repo(tmp_path / "repo")
    made.branch("base", made.commit("main", {name: numbered(name) for name in "abcd"}))
    two = {"b": numbered("b", l2="two"), "c": numbered("c", l2="two")}
    made.pull(1, made.commit("one", {"a": numbered("a", l2="one")}, on="base"))
    made.pull(2, made.commit("two", two, on="base"))
    made.pull(3, made.commit("three", {"a": numbered("a", l2="three")}, on="base"))
    made.pull(4, made.commit("four", on="base"))
    made.branch("beta", "base")
    made.pick("beta", "one", "One (#1)")
    made.commit("beta", {"b": two["b"], "notes": "on purpose\n"})
    made.commit("main", {"d": numbered("d", l2="main")})
    note = '{"summary": "One", "details": ["More"], "pull_requests": [1]}'
    made.commit("noted", {".lil/changes/app-1.json": note}, on="base")
    return made.path


def test_each_commands_json_and_exit_status(merge_train, repo, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.delenv("GITHUB_APP_ID", raising=False)
    monkeypatch.delenv("GITHUB_WEBHOOK_SECRET", raising=False)
    (tmp_path / "config.yml").write_text("mode: enforced\n")
    (tmp_path / "app-1.json").write_text("{}\n")
    runs = [
        (1, f"landed --repo {repo} --in beta"),
        (1, f"rehearse --repo {repo} --onto base 1 3 --resolved-in three"),
        (0, f"rehearse --repo {repo} --onto base 1 2 --lock lock.json"),
        (0, f"verify lock.json --repo {repo}"),
        (1, f"audit --repo {repo} --from beta --to main --expected notes"),
        (1, "lint config.yml"),
        (1, "fragments --format lil --component app app-1.json"),
        (0, f"notes --repo {repo} --format lil --from base --to noted"),
        (1, "doctor"),
    ]
    types = defaultdict(set)
    for status, line in runs:
        ran = merge_train(*line.split(), "--json")
        assert ran.status == status, (line, ran.err)
        for path, kind in surface.printed_json(line.split()[0], ran.json):
            types[path].add(kind)
    found = (" ".join([path, *sorted(kinds - {None})]) for path, kinds in types.items())
    # A trial needs a GitHub, so tests/install/test_trial.py compares its lines.
    assert_as_pinned([*found, *TRIAL_JSON], "json")
