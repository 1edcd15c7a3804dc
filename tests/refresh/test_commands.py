from random import Random

import pytest

from bot.store import command_posts
from bot.store.command_posts import PostState

HOLD = "/merge-train hold why"


async def test_a_command_is_received_once_and_stays_handled(world, copies, database_url):
    repo = await world.repo()
    pull = await repo.open_pull("Feature")
    await copies.woken()
    comment = await pull.by(world.outsider).comment(f"Please:\n{HOLD}")
    (command,) = await copies.commands(repo)
    assert (command.kind, command.id, command.author) == ("comment", comment["id"], "outsider")
    assert command.seen_head == command.current_head == await pull.head()
    assert ("checks", repo.id) in await copies.woken()
    async with world.services.database.transaction() as connection:
        assert await command_posts.mark_handled(connection, command)
        assert not await command_posts.mark_handled(connection, command)
    await world.restart(crash=True)
    assert await copies.commands(repo) == []


@pytest.mark.parametrize("fate", ["lose", "repeat", "reverse", "shuffle"])
async def test_the_end_state_does_not_depend_on_the_webhooks(world, copies, fate):
    repo = await world.repo()
    {"lose": world.webhooks.lose, "repeat": world.webhooks.repeat}.get(fate, world.webhooks.hold)()
    one, two = await repo.open_pull("One"), await repo.open_pull("Two")
    await one.comment(HOLD)
    await two.comment("/merge-train needs #1")
    await one.comment("/merge-train unhold")
    await two.review("/merge-train status")
    await one.edit(body="first")
    await one.edit(body="second")
    head = await two.push({"more": "text"})
    await one.merge()
    await repo.delete_branch("one")
    await repo.open_issue("Plan", "```merge-train\n#2\n```")
    world.webhooks.restore(reverse=fate == "reverse", shuffle=fate == "shuffle" and Random(1))
    if fate == "lose":
        await world.sweep()
    assert await copies.command_texts(repo) == [
        HOLD,
        "/merge-train needs #1",
        "/merge-train unhold",
        "/merge-train status",
    ]
    first, second = await copies.pulls(repo)
    assert (first.state, first.body, second.head) == ("merged", "second", head)
    tips = {name: tip.commit for name, tip in (await copies.tips(repo)).items()}
    assert tips == await repo.branches()
    assert [issue.title for issue in await copies.issues(repo)] == ["Plan"]


async def test_a_lost_command_comes_before_the_next_one(world, copies):
    repo = await world.repo()
    pull = await repo.open_pull("Feature")
    with world.unheard():
        await pull.comment(HOLD)
        for number in range(35):
            await pull.comment(f"Remark {number}")
    await pull.comment("/merge-train unhold")
    assert await copies.command_texts(repo) == [HOLD, "/merge-train unhold"]


async def test_later_edits_quotes_and_the_bots_own_posts_never_run(world, copies):
    repo = await world.repo()
    pull = await repo.open_pull("Feature")
    comment, review = await pull.comment("Hello"), await pull.review("Fine")
    await pull.comment(f"> {HOLD}\n\n```\n{HOLD}\n```")
    await pull.by(world.sandbox.as_app()).comment(HOLD)
    await world.settle()
    with world.unheard():
        await pull.edit_comment(comment, HOLD)
        await repo.request("PUT", f"/pulls/1/reviews/{review['id']}", {"body": HOLD})
        unseen = await pull.comment("Hello again")
        await world.advance(2)
        await pull.edit_comment(unseen, HOLD)
    await world.sweep()
    (command,) = await copies.commands(repo)
    assert (command.id, command.state, command.body) == (unseen["id"], PostState.EDITED, HOLD)
    assert world.take_replies() == [HOLD]


async def test_a_review_known_only_by_its_edit_counts_as_edited(world, copies):
    repo = await world.repo()
    pull = await repo.open_pull("Feature")
    with world.unheard():
        review = await pull.review("Fine")
    await repo.request("PUT", f"/pulls/1/reviews/{review['id']}", {"body": HOLD})
    await world.settle()
    await world.sweep()
    assert [each.state for each in await copies.commands(repo)] == [PostState.EDITED]


async def test_the_empty_edit_that_github_may_send_with_a_review_stops_nothing(world, copies):
    def as_an_empty_edit(delivery):
        if delivery.name == "pull_request_review.submitted":
            delivery.payload |= {"action": "edited", "changes": {}}

    repo = await world.repo()
    pull = await repo.open_pull("Feature")
    world.webhooks.observers.append(as_an_empty_edit)
    await pull.review(HOLD)
    assert await copies.command_texts(repo) == [HOLD]


@pytest.mark.parametrize("how", ["installed", "selected", "unsuspended"])
async def test_what_was_written_while_the_app_was_away_is_told_apart(world, copies, how):
    sandbox = world.sandbox
    repo = await world.repo()
    leave, come = {
        "installed": (sandbox.uninstall, lambda: sandbox.install("acme")),
        "selected": (lambda: sandbox.select(repo, False), lambda: sandbox.select(repo)),
        "unsuspended": (sandbox.suspend, sandbox.unsuspend),
    }[how]
    leave()
    await world.advance(2)
    pull = await repo.open_pull("Feature")
    await pull.comment(HOLD)
    await pull.review(HOLD)
    await world.advance(120)
    await world.sweep()
    come()
    await pull.comment("/merge-train status")
    doubts = [each.state for each in await copies.commands(repo)]
    assert doubts == [PostState.OUT_OF_REACH, PostState.OUT_OF_REACH, None]


async def test_nothing_written_before_the_app_first_came_is_read(world, copies):
    world.sandbox.uninstall()
    await world.settle()
    repo = await world.maintainer.create_repo("app")
    await (await repo.open_pull("Feature")).comment(HOLD)
    await world.advance(120)
    world.sandbox.install("acme")
    assert await copies.commands(repo) == []


async def test_commands_written_during_a_long_outage_are_found(world, copies):
    repo = await world.repo()
    pull = await repo.open_pull("Feature")
    await world.settle()
    await world.stop()
    await pull.comment(HOLD)
    await pull.review("/merge-train status")
    world.sandbox.advance(5 * 86400)
    world.clock.skip(5 * 86400)
    await (await repo.open_pull("Later")).comment("Hello")
    await world.start()
    assert await copies.command_texts(repo) == [HOLD, "/merge-train status"]


@pytest.mark.parametrize("push", ["missed", "just after"])
async def test_only_a_head_known_before_the_comment_counts_as_seen(world, copies, push):
    repo = await world.repo()
    pull = await repo.by(world.outsider).open_pull("Fix", fork=True)
    old = (await copies.pull(pull)).head
    if push == "missed":
        with world.unheard():
            new = await pull.push({"a": "b"})
        await pull.by(world.maintainer).comment("/merge-train")
    else:
        with world.unheard():
            await pull.by(world.maintainer).comment("/merge-train")
        new = await pull.push({"a": "b"})
    (command,) = await copies.commands(repo)
    assert (command.seen_head, command.current_head) == (old, new)


async def test_a_head_is_not_seen_while_the_comments_cannot_be_read(world, copies):
    repo = await world.repo()
    pull = await repo.open_pull("Fix")
    await world.settle()
    world.faults.fail("GET .*/issues/comments", 403, times=None)
    await pull.comment("/merge-train")
    await pull.push({"a": "b"})
    await world.recover()
    (command,) = await copies.commands(repo)
    assert command.seen_head is None


async def test_a_review_commands_the_commit_that_was_reviewed(world, copies):
    repo = await world.repo()
    pull = await repo.by(world.contributor).open_pull("Feature")
    reviewed = await pull.head()
    head = await pull.push({"more": "text"})
    await pull.by(world.maintainer).review("/merge-train", "APPROVE", commit_id=reviewed)
    await world.settle()
    await world.sweep()
    (command,) = await copies.commands(repo)
    assert (command.kind, command.seen_head, command.current_head) == ("review", reviewed, head)


async def test_only_issues_with_a_plan_or_a_command_are_copied(world, copies, database_url):
    repo = await world.repo()
    await repo.open_issue("Bug", "merge-train is mentioned")
    plan = await repo.open_issue("Plan", "Steps:\r\n~~~ merge-train\r\n#9\r\n~~~")
    await (await repo.open_issue("Asked")).comment("/merge-train plan")
    assert [each.title for each in await copies.issues(repo)] == ["Plan", "Asked"]
    (command,) = await copies.commands(repo)
    assert (command.number, command.is_pull, command.current_head) == (3, False, None)
    await plan.edit(body="Given up", state="closed")
    copy, _ = await copies.issues(repo)
    assert (copy.body, copy.is_open) == ("Given up", False)


async def test_rerun_is_kept_until_it_is_done(world, copies, database_url):
    repo = await world.repo()
    head = await repo.tip()
    fields = {"name": "merge-train tip", "head_sha": head, "conclusion": "success"}
    await copies.woken()
    world.sandbox.requests.clear()
    run = await repo.by(world.sandbox.as_app()).request("POST", "/check-runs", fields)
    assert await copies.woken() == set()
    assert world.sandbox.app_requests("^GET") == []
    await repo.rerun(run)
    (first,) = await copies.read(command_posts.pending_reruns, [repo.id])
    assert first.commit == head
    assert ("checks", repo.id) in await copies.woken()
    await repo.rerun(run)
    await world.settle()
    async with world.services.database.transaction() as connection:
        await command_posts.finish_rerun(connection, first)
        (second,) = await command_posts.pending_reruns(connection, [repo.id])
        await command_posts.finish_rerun(connection, second)
    assert await copies.read(command_posts.pending_reruns, [repo.id]) == []
