"""Whoever is needed is mentioned once, in a new comment."""

import re

from inline_snapshot import snapshot

from tests.support.replies import MENTIONS, stable
from tests.support.world import CONFIG
from tests.train.stories import add_ci, config, one_repo, queue, queue_at_once, state, two_repos


def mentioned(bodies):
    found = (re.search(MENTIONS, body) for body in bodies)
    return [it[1].strip() for it in found if it]


async def mentions(world, *pulls):
    await world.settle()
    world.take_replies()
    return [mentioned(await pull.bot_comments()) for pull in pulls]


async def test_a_drop_mentions_who_queued_it_and_each_author_on_one_pull_request(world):
    app = await one_repo(world, retries=0)
    bad = await app.by(world.outsider).open_pull("Bad", {"bad.txt": "bad\n"}, fork=True)
    mate = await app.by(world.contributor).open_pull("Mate", body="Take-With: #1")
    own = await app.open_pull("Own", body="Take-With: #1")
    await queue(world, own)
    assert await mentions(world, bad, mate, own) == snapshot(
        [["@maintainer @outsider"], ["@contributor"], []]
    )


async def test_a_sign_off_is_asked_for_once_and_the_advised_command_works(world):
    app = await one_repo(world, sign_offs="[gpu]")
    pull = await app.by(world.contributor).open_pull("Feature")
    await queue(world, pull)
    due = await world.reply(pull)
    assert stable(due) == snapshot(
        "**A sign-off is due.** CI has passed on `merge-train/main/1`. Someone with write access must test it, and comment `/merge-train sign-off gpu merge-train/main/1`."
    )
    await world.restart(crash=True)
    assert await mentions(world, pull) == [["@maintainer"]]
    await world.command(pull, re.search(r"`(/merge-train .*?)`", due)[1])
    assert await state(pull) == "merged"


async def test_for_a_policy_it_is_an_approver_who_can_write(world):
    add_ci(world)
    app = await world.repo(config=config(sign_offs="[gpu]") + "policies: [{queue: true}]\n")
    pull = await app.by(world.outsider).open_pull("Feature", fork=True)
    await pull.by(world.sandbox.person("passer-by")).approve()
    await pull.by(world.contributor).approve()
    assert await mentions(world, pull) == [["@contributor"]]


async def test_a_pause_mentions_those_who_wait(world):
    app = await one_repo(world, {"bad.txt": "bad\n"}, retries=0, batch_size=1, slots=1)
    pulls = [await app.by(world.contributor).open_pull(name) for name in ("One", "Two", "Three")]
    await queue_at_once(world, *pulls)
    assert await mentions(world, *pulls) == snapshot(
        [["@maintainer @contributor"], ["@maintainer"], []]
    )
    assert "The train is paused" in "".join(await pulls[1].bot_comments())


async def test_a_stall_mentions_who_queued_it_once(world):
    app = await one_repo(world, required_checks="[absent]", start_timeout="1m")
    pull = await app.by(world.contributor).open_pull("Feature")
    await queue(world, pull)
    for _ in range(2):
        await world.advance(61)
    assert await mentions(world, pull) == [["@maintainer"]]


async def test_a_stopped_channel_mentions_who_queued_the_landing(world):
    app = await one_repo(world, landing="api")
    pull = await app.by(world.outsider).open_pull("Feature", fork=True)
    world.faults.before(r"PUT .*/merge$", lambda: app.commit("main", {"raced.txt": "x\n"}))
    await queue(world, pull)
    assert await mentions(world, pull) == [["@maintainer"]]


async def test_half_of_a_landing_mentions_who_queued_it_and_keeps_its_receipt(world):
    app, lib = await two_repos(world)
    first = await lib.open_pull("First")
    second = await app.by(world.contributor).open_pull(
        "Second", body="Take-With: lib#1\nDepends-On: lib#1"
    )
    world.faults.before("receive-pack refs/heads/main$", lambda: app.protect(pushers=[]))
    await queue(world, second)
    assert await mentions(world, first, second) == [[], ["@maintainer @contributor"]]
    (notice,) = (it for it in await second.bot_comments() if "\ncc @" in it)
    assert "stopped halfway" in notice
    assert notice.splitlines()[-1].startswith("<!-- merge-train receipt ")


async def test_each_unit_that_is_split_by_hand_mentions_the_author_of_its_rest(world):
    app = await world.repo(files={CONFIG: "version: 1\n"})
    for name in ("a", "b"):
        half = await app.open_pull(f"Half {name}")
        await app.by(world.contributor).open_pull(f"Rest {name}", body=f"Take-With: #{half.number}")
        await world.settle()
        await half.merge()
        await world.settle()
        (told,) = (it["body"] for it in await app.commit_comments())
        assert told.partition("\n")[2].startswith("@maintainer, you pushed last")
        assert mentioned([told]) == ["@contributor"]
