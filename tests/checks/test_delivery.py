"""The same end state, whatever GitHub and the webhooks do."""

import pytest
from sqlalchemy import delete

from bot.store.copies.pull_copies import pulls as pull_copies
from bot.store.posted import posted
from bot.store.verdicts import pull_verdicts
from bot.work import per_project
from rules.checks import verdicts
from tests.checks.reading import BLOCKED, PASSED, conclusions, verdict

WRITES = r"^(POST|PATCH|PUT|DELETE) /repos"


@pytest.mark.parametrize("fault", ["lose", "repeat", "hold"])
async def test_lost_repeated_and_reordered_webhooks_end_the_same(world, fault):
    app = await world.repo()
    needed, user = await app.open_pull("Needed"), await app.open_pull("User")
    await world.settle()
    getattr(world.webhooks, fault)()
    await user.comment("/merge-train hold wait")
    await user.comment("/merge-train unhold")
    await user.edit(body="Do-Not-Merge: old")
    await user.edit(body="Depends-On: #1\nDo-Not-Merge: new")
    await needed.merge("squash")
    world.webhooks.restore(reverse=True)
    await world.settle()
    await world.sweep()
    assert [reply.partition(":")[0] for reply in world.take_replies()] == ["Recorded", "Forgotten"]
    assert await verdict(world, user) == (BLOCKED, "Held: new")


@pytest.mark.parametrize(("status", "retry_after"), [(502, None), (403, 30), (429, 30)])
async def test_work_outlasts_errors_and_rate_limits(world, status, retry_after):
    pull = await (await world.repo()).open_pull("Change")
    await world.settle()
    world.allow_errors()
    world.faults.fail(WRITES, status, times=None, retry_after=retry_after)
    await pull.comment("/merge-train hold wait")
    assert await conclusions(world, pull) == [PASSED]
    await world.recover()
    assert await conclusions(world, pull) == [BLOCKED]
    assert "is held" in await world.reply(pull)


@pytest.mark.parametrize("route", [r"POST .*/issues/1/comments", r"PATCH .*/check-runs/"])
async def test_a_write_that_took_effect_behind_an_error_is_not_doubled_or_believed(world, route):
    pull = await (await world.repo()).open_pull("Change")
    await world.settle()
    world.allow_errors()
    fault = world.faults.fail(route, 502, times=3, after_effect=True)
    await pull.edit(body="Do-Not-Merge: briefly")
    await world.settle()
    await pull.edit(body="")
    await pull.comment("/merge-train help")
    await world.advance(300)
    await world.advance(300)
    await world.recover()
    assert fault.hits
    assert await conclusions(world, pull) == [PASSED]
    assert "is held" not in (await world.status_comment(pull) or "")
    assert len(world.take_replies()) == 1


async def test_rerun_on_a_forks_check_finds_it_by_commit_and_posts_again(world):
    app = await world.repo()
    pull = await app.by(world.outsider).open_pull("Change", fork=True)
    first = (await world.check(pull)).run
    await app.rerun(first)
    again = await world.check(pull)
    assert again.conclusion == PASSED
    assert again.run["id"] != first["id"]


async def test_a_long_report_is_cut_by_bytes_with_its_verdict_first(world):
    app = await world.repo()
    pull = await app.open_pull("Change")
    holds = "".join(f"  - {{pr: app#1, hold: '{number} {'語' * 200}'}}\n" for number in range(150))
    await app.commit("main", {".github/merge-train.yml": "rules:\n" + holds})
    check = await world.check(pull)
    assert check.conclusion == BLOCKED
    for text in (check.summary, await world.status_comment(pull)):
        assert 60_000 < len(text.encode()) <= 65_535
        assert "Held: 0 語" in text[:100]
        assert text.endswith("longer than GitHub allows.*")


async def test_a_merge_group_gets_the_verdict_of_all_that_it_holds(world):
    app = await world.repo()
    first, second = await app.open_pull("First"), await app.open_pull("Second")
    await world.settle()
    start, groups = "main", []
    for pull in (first, second):
        name = f"gh-readonly-queue/main/pr-{pull.number}-{await app.tip(start)}"
        await app.branch(name, start)
        groups.append(start := await app.merge(pull.branch, name))

    async def on_groups():
        await world.settle()
        return [(await app.check(commit, "merge-train / main"))["conclusion"] for commit in groups]

    assert await on_groups() == [PASSED, PASSED]
    await world.command(first, "/merge-train hold wait")
    assert await on_groups() == [BLOCKED, BLOCKED]


async def test_an_outsiders_own_hold_blocks_a_merge_group_that_others_share(world):
    app = await world.repo()
    first = await app.open_pull("First")
    second = await app.by(world.outsider).open_pull("Second", body="Do-Not-Merge: wait", fork=True)
    start = "main"
    for pull in (first, second):
        name = f"gh-readonly-queue/main/pr-{pull.number}-{await app.tip(start)}"
        await app.branch(name, start)
        start = await app.merge(await pull.head(), name)
    await world.settle()
    assert (await app.check(start, "merge-train / main"))["conclusion"] == BLOCKED


async def test_only_what_changes_is_written(world):
    vllm, b12x, _ = await world.project()
    kernel = await b12x.open_pull("Kernel")
    user = await vllm.open_pull("User", body="Depends-On: b12x#1")
    await vllm.open_pull("Bystander")
    await world.settle()

    async def writes_after(action):
        world.sandbox.requests.clear()
        await action
        await world.settle()
        return world.sandbox.app_requests(WRITES)

    assert await writes_after(world.sweep()) == []
    assert await writes_after(world.restart()) == []
    assert len(await writes_after(b12x.commit("main", {"a.txt": "a\n"}))) == 1  # The tip's check.
    assert len(await writes_after(user.push({"b.txt": "b\n"}))) == 1
    assert len(world.sandbox.app_requests(".")) <= 3
    assert len(await writes_after(kernel.merge())) == 3  # The tip, one check and one comment.


async def test_verdicts_come_out_the_same_once_the_disposable_is_wiped(world):
    app = await world.repo()
    await app.open_pull("Needed")
    pull = await app.open_pull("User")
    await world.command(pull, "/merge-train needs #1")
    before = await world.check(pull), await world.status_comment(pull)
    async with world.services.database.transaction() as connection:
        for table in (posted, pull_verdicts, pull_copies):
            await connection.execute(delete(table))
    await world.restart()
    after = await world.check(pull)
    assert (after.summary, await world.status_comment(pull)) == (before[0].summary, before[1])


async def test_a_pull_request_that_cannot_be_judged_is_blocked_and_holds_up_no_other(
    world, monkeypatch
):
    def faulty(context, pull):
        return [] if pull.title == "Fine" else 1 / 0

    monkeypatch.setattr(verdicts, "_GLOBAL_CHECKS", (faulty,))
    world.allow_errors()
    app = await world.repo()
    with world.unheard():
        poison, fine = await app.open_pull("Poison"), await app.open_pull("Fine")
    await world.sweep()
    assert await verdict(world, poison) == (BLOCKED, "merge-train could not check this")
    assert await conclusions(world, fine) == [PASSED]


async def test_a_check_whose_text_is_refused_still_gets_its_conclusion(world):
    pull = await (await world.repo()).open_pull("Change")
    assert await conclusions(world, pull) == [PASSED]
    world.faults.fail("PATCH .*/check-runs/", 422, times=None)
    await pull.edit(body="Do-Not-Merge: wait")
    assert await verdict(world, pull) == (BLOCKED, "GitHub refused this check's text")


@pytest.mark.parametrize(
    ("route", "status"), [(r"/acme/library\.git/", 500), (r"GET .*/repos/acme/library$", 451)]
)
async def test_an_outside_repository_that_cannot_be_read_holds_up_no_other_check(
    world, route, status
):
    app, library = await world.repo("app"), await world.repo("library")
    other = await app.open_pull("Other")
    await world.settle()
    with world.unheard():
        await (await library.open_pull("Fix")).merge()
    fault = world.faults.fail(route, status, times=None)
    user = await app.open_pull("User", body="Depends-On: library#1")
    await other.edit(body="Do-Not-Merge: wait")
    assert await conclusions(world, other) == [BLOCKED]
    assert await conclusions(world, user) != [PASSED]
    fault.end()
    await world.sweep()
    assert await conclusions(world, user) == [PASSED]


async def test_more_busy_projects_than_are_kept_in_memory_all_come_to_rest(world, monkeypatch):
    config = "channels: {a: {branches: a}, b: {branches: b}, c: {branches: c}}\n"
    repos = [await world.repo(name, config=config) for name in ("one", "two")]
    monkeypatch.setattr(per_project, "PROJECTS_KEPT", 1)
    await world.stop()
    for repo in repos:
        for branch in "abc":
            await repo.commit(branch, {branch: "text\n"})
    await world.start()
    for repo in repos:
        assert (await world.tip_check(repo, "c")).conclusion == PASSED


async def test_a_commit_that_github_has_lost_holds_up_nothing_else(world):
    app = await world.repo()
    other = await app.open_pull("Other")
    await world.settle()
    fault = world.faults.fail("POST .*/check-runs", 422, times=None, message="No commit found")
    lost = await app.open_pull("Lost")
    await app.commit("main", {"a.txt": "a\n"})
    assert (await world.command(other, "/merge-train hold wait")).startswith("Recorded")
    assert await conclusions(world, other) == [BLOCKED]

    world.sandbox.requests.clear()
    for seconds in (2, 5, 15, 60, 100):
        await world.advance(seconds)
    assert len(world.sandbox.app_requests("POST .*/check-runs")) == 2 * 4  # The head and the tip.
    fault.end()
    await world.sweep()
    assert await conclusions(world, lost) == [PASSED]
    assert (await world.tip_check(app)).conclusion == PASSED
