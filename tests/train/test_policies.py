"""Policies through the sandbox: what they queue, how often, and what stops it."""

import shutil

import pytest
from inline_snapshot import snapshot

from tests.support.replies import stable
from tests.support.world import CONFIG
from tests.train.stories import add_ci, builds, ci_finishes, config, queue, state, subjects

BY_LABEL = "{when: {labels: ship}, queue: true}"


def text(*policies, **train):
    return config(**train) + "policies:\n" + "".join(f"  - {it}\n" for it in policies)


async def repo_with(world, *policies, **train):
    add_ci(world)
    return await world.repo(config=text(*policies, **train))


async def test_an_update_lands_by_itself_unless_another_has_pushed_to_it(world):
    app = await repo_with(
        world,
        '{name: locks, when: {authors: "updater[bot]", paths: "*.lock"}, queue: true, '
        "approvals: 0, method: squash}",
        approvals=1,
    )
    updater = app.by(world.sandbox.other_app("updater", contents="write", pull_requests="write"))
    world.sandbox.ci.hold()
    pull = await updater.open_pull("Bump a", {"a.lock": "1\n"})
    assert stable(await world.reply(pull)) == snapshot("""\
Queued for `main`:

- app#1 “Bump a” at `<sha>`

It was queued automatically, by the policy `locks`. `/merge-train cancel` takes it out.\
""")
    assert stable((await world.check(pull)).summary) == snapshot("""\
It has been queued. The bot's comment on the pull request says how far it is.

- ▫️ **The policy `locks` queues it, asks for 0 approvals and lands it by squash**

  It is queued once for each push, when it is not a draft, is not blocked and has its reviews. It never asks for fewer than protection does.\
""")
    await ci_finishes(world)
    assert await subjects(app) == ["Bump a (#1)"]
    world.take_replies()

    await updater.commit("bump-b", {"b.lock": "1\n"})
    await app.by(world.contributor).commit("bump-b", {"b.lock": "2\n"})
    touched = await updater.open_pull("Bump b", head="bump-b")
    assert stable((await world.check(touched)).summary) == snapshot("""\
- ⏳ **Needs an approval**

  **Next:** Ask someone with write access for a review.

- ▫️ **Policies that trust its author do not apply**

  GitHub does not show that its author made every push to its branch.\
""")
    assert await state(touched) == "open"


async def test_an_outsiders_head_reaches_ci_only_once_it_is_approved(world):
    app = await repo_with(world, "{queue: true}")
    pull = await app.by(world.outsider).open_pull("WIP: theirs", fork=True)
    await pull.by(world.maintainer).approve()
    await world.settle()
    await pull.push({"more.txt": "more\n"})
    await world.settle()
    await pull.edit(title="Theirs")
    assert stable((await world.check(pull)).summary) == snapshot("""\
- ▫️ **The policy on line 4 queues it**

  It is queued once for each push, when it is not a draft, is not blocked and has its reviews. As its author has no write access, it also needs an approval from someone who has.

**Next:** Comment `/merge-train` to queue it.\
""")
    assert (builds(world), await pull.bot_comments()) == ([], [])
    await pull.by(world.maintainer).approve()
    assert (await world.reply(pull)).startswith("Queued for")
    assert await state(pull) == "merged"


async def test_a_head_is_queued_once_even_if_the_store_is_lost(world, tmp_path, empty_store):
    app = await repo_with(world, BY_LABEL)
    failed = await app.open_pull("Failed", {"bad.txt": "bad\n"})
    await failed.label("ship")
    assert (await world.reply(failed)).startswith("Queued for")
    assert "Left the train" in await world.reply(failed)
    world.sandbox.ci.hold()
    cancelled, pushed = await app.open_pull("Cancelled"), await app.open_pull("Pushed")
    await queue(world, cancelled, pushed)
    await world.command(cancelled, "/merge-train cancel")
    await cancelled.label("ship")
    await pushed.push({"more.txt": "more\n"})
    assert "moved" in await world.reply(pushed)
    await pushed.label("ship")
    assert (await world.reply(pushed)).startswith("Queued for")
    await pushed.push({"more.txt": "still more\n"})
    assert (await world.reply(pushed)).startswith("Queued for")
    await world.restart()
    assert world.take_replies() == []

    await world.stop()
    world.env["DATABASE_URL"] = f"sqlite:///{shutil.copy(empty_store, tmp_path / 'new.db')}"
    await world.start()
    await ci_finishes(world)
    await world.advance(60)
    assert (world.take_replies(), await subjects(app)) == ([], [])
    await failed.push({"bad.txt": None, "good.txt": "good\n"})
    assert (await world.reply(failed)).startswith("Queued for")
    assert await state(failed) == "merged"


async def test_a_unit_is_queued_once_a_policy_queues_each_member(world):
    app = await repo_with(world, BY_LABEL)
    one = await app.open_pull("One")
    two = await app.open_pull("Two", body="Take-With: #1\nDepends-On: #1")
    await two.label("ship")
    await world.settle()
    assert builds(world) == []
    await one.label("ship")
    assert (
        stable(await world.reply(one))
        == stable(await world.reply(two))
        == snapshot("""\
Queued for `main`:

- app#1 “One” at `<sha>` with app#2 “Two” at `<sha>`

It was queued automatically, by the policy on line 4. `/merge-train cancel` takes it out.\
""")
    )
    assert [await state(one), await state(two)] == ["merged", "merged"]


@pytest.mark.parametrize("change", ["config", "setter", "title", "label", "carried"])
async def test_the_last_look_sees_what_no_webhook_told(world, change):
    app, triager = await repo_with(world, BY_LABEL), world.sandbox.person("triager", "read")
    await app.grant(triager, "triage")
    world.sandbox.ci.hold()
    below = await app.open_pull("Below")
    pull = await app.open_pull("It", start=await below.head())
    await pull.label("ship")
    assert (await world.reply(pull)).startswith("Queued for")
    with world.unheard():
        if change == "config":
            await app.commit("main", {CONFIG: config()})
        elif change == "setter":
            await pull.unlabel("ship")
            await pull.by(triager).label("ship")
        elif change == "title":
            await pull.edit(title="[WIP] It")
        else:
            await (pull if change == "label" else below).label("do-not-merge")
    await ci_finishes(world)
    assert await state(pull) == "open"
    if change in ("config", "setter"):
        assert stable(await world.reply(pull)) == snapshot(
            "**Left the train.** A policy queued app#2, and none applies to it any more. Comment `/merge-train` to queue it as it is now."
        )
    else:
        assert "⏳" in await world.status_comment(pull)


async def test_a_hold_is_lifted_by_a_writers_label_or_an_override(world):
    app = await repo_with(world, "{name: QA, when: {not: {labels: tested}}, hold: QA has not run}")
    triager = world.sandbox.person("triager", "read")
    await app.grant(triager, "triage")
    pull = await app.open_pull("It")
    await pull.by(triager).label("tested")
    await queue(world, pull)
    assert stable((await world.check(pull)).summary) == snapshot("""\
It has been queued. The bot's comment on the pull request says how far it is.

- ⏳ **Held: QA has not run**

  It matches the policy `QA`.

  **Next:** The hold ends when the policy no longer matches, or with `/merge-train override <why>`.

- ▫️ **The label `tested` does not count for policies here**

  GitHub does not show that it was set for this head and this base by someone with write access, or by an App under `apps:`.

  **Next:** Someone with write access can remove it and set it again.\
""")
    assert builds(world) == []
    await world.command(pull, "/merge-train override by hand")
    assert await state(pull) == "merged"


async def test_it_says_once_why_it_cannot_queue_and_does_nothing_in_report_mode(world):
    policies = "policies: [{queue: true}]\n"
    app = await world.repo(config="mode: report\n" + policies)
    pull = await app.open_pull("It")
    await world.settle()
    assert world.take_replies() == []
    await app.commit("main", {CONFIG: policies})
    assert stable(await world.reply(pull)) == snapshot("""\
**This cannot be queued by the policy on line 1 yet.** The bot keeps trying.

Branch protection requires no check on app's `main`, so the train does not know what must pass. Name the checks in `.github/merge-train.yml`, in a pull request for the default branch:

```yaml
train:
  required_checks: [ci]   # or [] if there is no CI
```\
""")
    await world.sweep()
    await app.commit("main", {CONFIG: config(required_checks="[]") + policies})
    assert (await world.reply(pull)).startswith("Queued for")
    assert await state(pull) == "merged"
