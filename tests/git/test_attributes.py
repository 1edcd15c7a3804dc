"""Merges, picks and conflict markers under `.gitattributes`, beside plain git in a work tree."""

import os
import re
import subprocess

import pytest

from bot.git.merges import MergeConflict, cherry_pick, merge
from bot.query.content import content_answerers
from bot.query.driver import run_decision
from rules.content import Change, ConflictMarkers, PresenceOn
from tests.fragments.tools import GIT_ENVIRONMENT
from tests.support.repos import File, numbered

ATTRIBUTES, UNION = ".gitattributes", "CHANGES.md merge=union\n"
LOG = "# Changes\n\n%s- Older\n"


def plain_git(repo, folder, at, *arguments):
    """The result of a command in a clone that has `at` checked out."""

    def run(*words):
        environment = os.environ | GIT_ENVIRONMENT
        return subprocess.run(
            ["git", *words], cwd=folder, env=environment, capture_output=True, text=True
        )

    if not folder.exists():
        folder.mkdir()
        run("clone", "--shared", "--no-checkout", "--template=", repo.path, ".")
    assert run("checkout", "--force", "--detach", at).returncode == 0
    return run(*arguments), run("write-tree").stdout.strip()


async def ask(mirror, question):
    async def only(_):
        return mirror

    return await run_decision(lambda facts: facts[question], content_answerers(only))


AT_ONE_PLACE = LOG % "", LOG % "- Ours\n", LOG % "- Theirs\n"
FAR_APART = numbered("x"), numbered("x", l2="ours"), numbered("x", l25="theirs")
MERGES = {
    "union": ({ATTRIBUTES: UNION}, {}, "CHANGES.md", AT_ONE_PLACE, True),
    "nested": ({"docs/.gitattributes": "/*.md merge=union"}, {}, "docs/é b.md", AT_ONE_PLACE, True),
    "taken back below": ({ATTRIBUTES: UNION, "docs/.gitattributes": "* !merge"}, {}, "docs/CHANGES.md", AT_ONE_PLACE, False),
    "a macro": ({ATTRIBUTES: "[attr]log merge=union\r\n*.md log\r\n"}, {}, "CHANGES.md", AT_ONE_PLACE, True),
    "-merge": ({ATTRIBUTES: "*.lock -merge\n"}, {}, "a.lock", FAR_APART, False),
    "binary": ({"x/.gitattributes": "* binary\n"}, {}, "x/y/z", FAR_APART, False),
    "a driver": ({ATTRIBUTES: "* merge=ours\n"}, {}, "CHANGES.md", AT_ONE_PLACE, False),
    "a link": ({ATTRIBUTES: File(UNION, "120000")}, {}, "CHANGES.md", AT_ONE_PLACE, False),
    "brought by the change": ({}, {ATTRIBUTES: UNION}, "CHANGES.md", AT_ONE_PLACE, False),
    "dropped by the change": ({ATTRIBUTES: "* -merge\n"}, {ATTRIBUTES: None}, "a.lock", FAR_APART, False),
}  # fmt: skip


@pytest.mark.parametrize(("target", "own", "path", "texts", "clean"), MERGES.values(), ids=MERGES)
async def test_merges_and_picks_are_plain_git_s(
    repo, mirror, tmp_path, target, own, path, texts, clean
):
    base = repo.commit("main", target | {path: texts[0]})
    theirs = repo.commit("topic", own | {path: texts[2]}, on=base)
    ours = repo.commit("main", {path: texts[1]})
    merged, picked = await merge(mirror, ours, theirs), await cherry_pick(mirror, theirs, ours)
    for command, result in (("merge", merged), ("cherry-pick", picked)):
        done, tree = plain_git(repo, tmp_path / "clone", ours, command, theirs)
        assert (done.returncode == 0) is clean
        assert result.tree == tree if clean else result.files == (path,)


async def test_a_driver_that_the_host_defines_is_not_run(repo, mirror, tmp_path, monkeypatch):
    (tmp_path / ".gitconfig").write_text(f'[merge "own"]\ndriver = touch {tmp_path}/ran\n')
    monkeypatch.setenv("HOME", str(tmp_path))
    base = repo.commit("main", {ATTRIBUTES: "* merge=own conflict-marker-size=9\n", "a": "0\n"})
    theirs = repo.commit("topic", {"a": "1\n"}, on=base)
    result = await merge(mirror, repo.commit("main", {"a": "2\n"}), theirs)
    assert isinstance(result, MergeConflict)
    assert not (tmp_path / "ran").exists()
    assert (await mirror.run("show", f"{result.marked_tree}:a")).text.startswith("<<<<<<< ")


@pytest.mark.parametrize(
    ("before", "ours", "theirs"),
    [
        ("", "- Ours\n", "- Theirs\n"),
        ("", "## Fixed\n- Ours\n\n", "## Fixed\n- Theirs\n\n"),
        ("- Nothing yet\n", "- Ours\n", "- Theirs\n"),
    ],
    ids=["a line each", "a heading in common", "both replace a line"],
)
@pytest.mark.parametrize("method", ["squash", "merge", "squash with code"])
async def test_a_change_that_landed_by_union_is_present_until_it_is_reverted(
    repo, mirror, before, ours, theirs, method
):
    code = {"a": numbered("a", l3="new")} if "code" in method else {}
    base = repo.commit("main", {ATTRIBUTES: UNION, "CHANGES.md": LOG % before})
    head = repo.commit("topic", code | {"CHANGES.md": LOG % theirs}, on=base)
    earlier = repo.commit("main", {"CHANGES.md": LOG % ours})
    merged = await merge(mirror, earlier, head)
    text = (await mirror.run("show", f"{merged.tree}:CHANGES.md")).text + "\n"
    squash = repo.commit("main", code | {"CHANGES.md": text}, merging=[head] * (method == "merge"))
    later = repo.commit("main", {"CHANGES.md": text + "- Later\n"})
    undone = repo.commit("main", repo.changes(squash, earlier))
    states = [
        (await ask(mirror, PresenceOn(Change(1, head, base), tip))).state.value
        for tip in (earlier, squash, later, undone)
    ]
    assert [it == "present" for it in states] == [False, True, True, False], states


async def test_a_union_that_changes_nothing_does_not_show_a_change(repo, mirror):
    base = repo.commit("main", {ATTRIBUTES: UNION, "CHANGES.md": LOG % "- Wrong\n"})
    head = repo.commit("topic", {"CHANGES.md": LOG % ""}, on=base)
    tip = repo.commit("main", {"CHANGES.md": LOG % "- Wrong, and more\n"})
    assert (await ask(mirror, PresenceOn(Change(1, head, base), tip))).state != "present"


def conflict(size):
    return f"{'<' * size} ours\na\n{'=' * size}\nb\n{'>' * size} theirs\n"


GUIDE, WIDE = "docs/guide.md", "guide.md conflict-marker-size=32\n"
MARKERS = {
    "a guide": ({ATTRIBUTES: WIDE}, {GUIDE: conflict(7)}, []),
    "a real conflict in it": ({ATTRIBUTES: WIDE}, {GUIDE: conflict(7) + conflict(32)}, [6]),
    "nested, and shorter": ({"docs/.gitattributes": "* conflict-marker-size=3"}, {GUIDE: conflict(3)}, [1]),
    "for another file": ({ATTRIBUTES: "a conflict-marker-size=32"}, {GUIDE: conflict(32) + conflict(7)}, [6]),
    "with the guide": ({}, {ATTRIBUTES: WIDE, GUIDE: conflict(7)}, []),
    "taken away": ({ATTRIBUTES: WIDE}, {ATTRIBUTES: None, GUIDE: conflict(7)}, [1]),
    "no number": ({ATTRIBUTES: "* conflict-marker-size=-1"}, {GUIDE: conflict(7)}, [1]),
    "not compared": ({ATTRIBUTES: "*.md binary"}, {GUIDE: conflict(7)}, []),
}  # fmt: skip


@pytest.mark.parametrize(("target", "own", "lines"), MARKERS.values(), ids=MARKERS)
async def test_markers_are_those_of_git_diff_check(repo, mirror, tmp_path, target, own, lines):
    base = repo.commit("main", target)
    head = repo.commit("topic", own, on=base)
    found = await ask(mirror, ConflictMarkers(Change(1, head, base)))
    assert [(it.path, it.line) for it in found] == [(GUIDE, line) for line in lines]
    done, _ = plain_git(repo, tmp_path / "clone", head, "diff", "--check", base)
    assert list(map(int, re.findall(r":(\d+): leftover", done.stdout)))[::3] == lines
