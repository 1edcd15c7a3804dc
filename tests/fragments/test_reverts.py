"""A revert that takes its change's unreleased fragment along needs no new one."""

import pytest

from bot.query.content import content_answerers
from bot.query.driver import run_decision
from rules.content import Change
from rules.fragments.verdicts import FragmentTarget, check_change
from tests.fragments.repository import OCCASION, Elsewhere, component, flaws, lil
from tests.fragments.test_changesets import NEW, PLAIN
from tests.support.repos import Repo, numbered

CODE = "packages/a/index.js"
OLD, CHANGED = {CODE: numbered("a")}, {CODE: numbered("a", l3="one", l4="two", l5="three")}
CUSTOM = {"pattern": "notes/*.json", "schema": "schema.json"}
NEWS = {"newsfragments/7.feature": "New."}
FORMATS = {
    "towncrier": ("towncrier", {}, NEWS, []),
    "changesets": ("changesets", {}, {".changeset/new.md": NEW[".changeset/new.md"]}, []),
    "custom": ("custom", CUSTOM | {"changelog": "LOG.md"}, {"notes/7.json": "{}"}, []),
    "custom and frozen": ("custom", CUSTOM, {"notes/7.json": "{}"}, ["deleted"]),
    "lil": ("lil", {}, lil(), ["deleted"]),
}


@pytest.fixture
def repo(tmp_path):
    made = Repo(tmp_path)
    made.commit("main", PLAIN | OLD | {"towncrier.toml": "[tool.towncrier]\n", "schema.json": "{}"})
    return made


async def judged(repo, edits, format_="towncrier", message="Take it out", **settings):
    async def only(_):
        return repo.open()

    tip = repo["main"]
    change = Change(1, repo.commit("topic", edits, message, on=tip), tip)
    asked = component(format_, **settings), change, FragmentTarget(tip, True, Elsewhere()), OCCASION
    verdict = await run_decision(lambda it: check_change(it, *asked), content_answerers(only))
    return flaws(verdict.faults)


@pytest.mark.parametrize(("format_", "settings", "note", "left"), FORMATS.values(), ids=FORMATS)
async def test_a_revert_needs_no_fragment(repo, format_, settings, note, left):
    repo.commit("main", {CODE: numbered("a") + numbered("unrelated")})
    repo.commit("main", {CODE: CHANGED[CODE] + numbered("unrelated")} | note)
    repo.commit("main", {"later": "work\n"})
    revert = {CODE: OLD[CODE] + numbered("unrelated")} | dict.fromkeys(note)
    assert await judged(repo, revert, format_, **settings) == left


@pytest.mark.parametrize("method", ["merge", "rebase"])
async def test_however_the_change_landed(repo, method):
    start, more = repo["main"], {"logo.png": b"\0"}
    for files in (CHANGED, NEWS, more):
        head = repo.commit(
            "main" if method == "rebase" else "pull", files, on=None if files != CHANGED else start
        )
    if method == "merge":
        repo.commit("main", CHANGED | NEWS | more, merging=[head])
    assert await judged(repo, OLD | dict.fromkeys(NEWS | more)) == []


GONE = dict.fromkeys(NEWS)
RESOLVED = GONE | {CODE: numbered("a", l6="resolved")}


@pytest.mark.parametrize(
    ("edits", "message", "expected"),
    [
        (GONE, "Revert it", ["missing", "~dropped"]),
        (OLD, "Revert it", ["missing"]),
        (GONE | {CODE: numbered("a", l3="one", l4="two")}, "Revert it", ["missing", "~dropped"]),
        (GONE | OLD | {"other": "work\n"}, "Revert it", ["missing"]),
        (RESOLVED, "Rework it", ["missing"]),
        (RESOLVED, 'Revert "It"', []),
    ],
    ids=[
        "the fragment alone",
        "the code alone",
        "a third",
        "with other work",
        "reworked",
        "resolved",
    ],
)
async def test_what_is_more_or_less_than_a_revert(repo, edits, message, expected):
    repo.commit("main", CHANGED | NEWS)
    assert await judged(repo, edits, message=message) == expected


@pytest.mark.parametrize(
    ("edits", "message", "expected"),
    [
        ({"other": "new work\n"}, "Revert it", ["missing"]),
        ({"other": None}, "Take it out", ["missing"]),
        ({CODE: None}, "Take it out", ["missing"]),
        ({"other": "more\n"}, "Take it out", []),
    ],
    ids=["another file rewritten", "or deleted", "more of its own file", "a line that had moved"],
)
async def test_a_line_in_common_excuses_no_other_work(repo, edits, message, expected):
    repo.commit("main", {"other": "more\n"})
    repo.commit("main", {"earlier": "work\n"})
    repo.commit("main", {CODE: OLD[CODE] + "import os\nimport re\n"} | NEWS)
    repo.commit("main", {"later": "work\n"})
    repo.commit("main", {"other": "import os\nmore\n"})
    assert await judged(repo, GONE | OLD | edits, message=message) == expected
