"""What goes wrong over one unit stops that unit alone, and is told."""

import os
from types import SimpleNamespace

import pytest
from inline_snapshot import snapshot

from bot.git.repository import GitRepository
from bot.github import pulls
from bot.report.train import notices
from bot.work.train import build, candidate_branches, landed_pulls, lane, updates
from tests.support.replies import stable
from tests.train.stories import ci_finishes, one_repo, queue, queue_at_once, state

LATIN_1 = os.fsdecode(b"caf\xe9")


async def push_bytes(repo, clone, branch, content):
    """By git, as the API takes only Unicode."""
    git = repo.person.git
    await git(clone, "checkout", "--quiet", "--detach", "origin/HEAD")
    (clone / f"{LATIN_1}.txt").write_text(content)
    await git(clone, "add", ".")
    as_it_is = ("-c", "i18n.commitEncoding=unknown", "commit", "--quiet")
    await git(clone, *as_it_is, f"--author={LATIN_1} <{LATIN_1}@example.com>", "-m", LATIN_1)
    await git(clone, "push", "--quiet", "origin", f"HEAD:refs/heads/{branch}")


async def test_a_conflict_in_a_file_whose_name_is_not_utf_8_is_told(world, tmp_path):
    app, clone = await one_repo(world, method="squash"), tmp_path / "clone"
    await app.person.git(tmp_path, "clone", "--quiet", app.clone_url, "clone")
    for branch in ("one", "two"):
        await push_bytes(app, clone, branch, f"{branch}\n")
    one, two = [await app.open_pull(name, head=name) for name in ("one", "two")]
    three = await app.open_pull("Three")
    await queue_at_once(world, one, two, three)

    assert stable(await world.reply(two)) == snapshot(
        "**Left the train.** app#2 conflicts with app's `main` in `caf�.txt`. Merge the branch into it and resolve that, then comment `/merge-train`."
    )
    assert all(["**Landed**" in await world.reply(it) for it in (one, three)])


async def test_a_branch_whose_name_is_not_utf_8_stops_nothing(world, monkeypatch):
    real = GitRepository.fetch_branches

    async def with_one_more(self):  # The sandbox takes no push to such a name.
        found = await real(self)
        return found | {LATIN_1: found["main"]}

    monkeypatch.setattr(GitRepository, "fetch_branches", with_one_more)
    await queue(world, pull := await (await one_repo(world)).open_pull("It"))
    assert await state(pull) == "merged"


def failing(monkeypatch, module, name, when):
    real = getattr(module, name)

    def broken(*arguments):
        if when(*arguments):
            raise ZeroDivisionError
        return real(*arguments)

    monkeypatch.setattr(module, name, broken)


def holds_the_first(part):
    return any(merge.pull.number == 1 for merge in part.merges)


@pytest.mark.parametrize(
    ("module", "name", "when"),
    [
        (build, "_with_squash", lambda *it: holds_the_first(it[-1])),
        (candidate_branches._CandidatePusher, "_push_part", lambda *it: holds_the_first(it[-1])),
    ],
    ids=["building", "pushing"],
)
async def test_a_fault_over_one_unit_of_a_batch_drops_that_unit(
    world, monkeypatch, module, name, when
):
    app = await one_repo(world, slots=1)
    first, second = [await app.open_pull(title) for title in ("One", "Two")]
    world.allow_errors()
    failing(monkeypatch, module, name, when)
    await queue_at_once(world, first, second)
    assert "internal error" in await world.reply(first)
    assert [await state(first), await state(second)] == ["open", "merged"]


async def test_a_fault_after_a_landing_holds_up_no_other(world, monkeypatch):
    app = await one_repo(world, method="squash")
    first, second = [await app.open_pull(title) for title in ("One", "Two")]
    world.allow_errors()
    failing(
        monkeypatch, landed_pulls._PullCloser, "_landed_as_rule", lambda *it: it[-1].key.number == 1
    )
    failing(monkeypatch, updates, "record_locks", lambda *_: True)
    failing(monkeypatch, candidate_branches, "delete_branch", lambda *_: True)
    await queue(world, first)
    await queue(world, second)
    assert "internal error" in await world.reply(first)
    assert "so the bot closes this" in await world.reply(second)


async def test_a_notice_that_cannot_be_worded_is_still_given(world, monkeypatch):
    app = await one_repo(world)
    bad, good = await app.open_pull("Bad", {"bad.txt": "x"}), await app.open_pull("Good")
    world.allow_errors()
    failing(monkeypatch, notices, "explain", lambda *_: True)
    failing(monkeypatch, lane, "render_position", lambda _, pull, __: pull.number == 1)
    world.sandbox.ci.hold()
    await queue(world, bad, good)
    assert stable(await world.status_comment(bad)) == snapshot("""\
**merge-train:** this is queued.

**Train:** queued. An internal error keeps the bot from showing its place. Tell whoever runs merge-train: the error is in its log.

`/merge-train help`\
""")
    assert stable(await world.status_comment(good)) == snapshot("""\
**merge-train:** this is queued.

**Train:** being tested as `merge-train/main/2`, with 1 ahead of it.

It waits for `ci`.

`/merge-train help`\
""")

    await ci_finishes(world)
    assert stable(await world.reply(bad)) == snapshot(
        "**Train:** `dropped` (`checks_failed`). The bot then hit an internal error. Tell whoever runs merge-train: the error is in its log."
    )
    assert await state(good) == "merged"


async def test_a_pull_request_is_closed_although_github_refuses_at_first(world):
    app = await one_repo(world, method="squash")
    pull = await app.open_pull("It")
    world.allow_errors()
    world.faults.fail("PATCH .*/pulls/1$", 404, times=None)
    await queue(world, pull)
    await world.recover()
    assert "so the bot closes this" in await world.reply(pull)
    assert await state(pull) == "closed"


async def test_a_pull_request_that_gets_a_commit_as_it_is_closed_is_opened_again(world):
    app = await one_repo(world, method="squash")
    pull = await app.open_pull("It")
    world.faults.before("PATCH .*/pulls/1$", lambda: pull.push({"later.txt": "x\n"}))
    await queue(world, pull)
    assert stable(await world.reply(pull)) == snapshot(
        "**Landed** on `main` as app@<sha>. GitHub does not show that as a merge, so the bot closes this."
    )
    assert stable(await world.reply(pull)) == snapshot(
        "Its head `<sha>` **landed** on `main` as app@<sha>. What was pushed since has not, so this stays open."
    )
    assert await state(pull) == "open"


async def test_what_github_merged_is_not_closed_on_a_stale_read(world, monkeypatch):
    async def stale(api, number):
        found = await pulls.get(api, number)
        as_before = {"state": "open", "merged_at": None}
        return type(found).model_construct(
            **{it: getattr(found, it) for it in type(found).model_fields} | as_before
        )

    app = await one_repo(world, method="squash", landing="api")
    pull = await app.open_pull("It")
    monkeypatch.setattr(landed_pulls, "pulls", SimpleNamespace(get=stale, edit=pulls.edit))
    await queue(world, pull)
    await world.advance(61)
    assert (await state(pull), (await pull.get())["labels"]) == ("merged", [])
    assert world.take_replies() == []
