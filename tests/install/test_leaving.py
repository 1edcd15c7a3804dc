"""The way out: pausing the bot, and removing it in the documented order."""

import pytest
from inline_snapshot import snapshot

from bot.sandbox.client import Refused
from bot.work.doctor.diagnosis import examine
from tests.support.world import CONFIG


async def leftovers(world):
    await world.settle()
    found = [it async for it in examine(world.env, [], leftovers=True)]
    start = [it.check for it in found].index("installation") + 1
    return [f"{it.level} {it.check}: {it.message}" for it in found[start:]]


async def test_doctor_lists_what_would_be_left_and_the_order_blocks_nobody(world):
    app = await world.repo(config="version: 1\n")
    await app.branch("old-release")
    await app.branch("merge-train-port/1")
    await app.protect("main", checks=["merge-train / main"], admins=True)
    ruleset = await app.add_ruleset("old-release", checks=["merge-train / old-release", "ci"])
    await app.add_ruleset("old-release", rules=["update"], bypass={world.sandbox.app.id: "always"})
    held = await app.open_pull("Held", body="Do-Not-Merge: not yet")
    assert await leftovers(world) == snapshot(
        [
            "failed required: main of acme/app requires “merge-train / main”. Without the App, that check never reports, so nothing can merge. Take it out of the branch's protection and rulesets before you uninstall.",
            "failed required: old-release of acme/app requires “merge-train / old-release”. Without the App, that check never reports, so nothing can merge. Take it out of the branch's protection and rulesets before you uninstall.",
            "warning access: Protection limits who may update old-release of acme/app. See that it lets someone other than the App do so.",
            "warning blocked: In acme/app, the bot's check blocks #1. Once it is not required, nothing keeps them from merging. Make drafts of those that must wait.",
            "warning branches: acme/app keeps merge-train-port/1. Delete each once no pull request uses it.",
            "ok label: acme/app keeps the label merge-train, which then does nothing.",
            "ok config: acme/app keeps .github/merge-train.yml, which then does nothing.",
        ]
    )

    pause = await app.open_pull("Pause", {CONFIG: "version: 1\nmode: report\n"})
    await world.settle()
    await pause.merge()
    assert (await world.check(held)).conclusion == "neutral"

    await app.delete_ruleset(ruleset)
    assert [it[:21] for it in await leftovers(world) if it.startswith("failed")] == [
        "failed required: main"
    ]
    world.sandbox.uninstall()
    later = await app.open_pull("Later")
    with pytest.raises(Refused):  # As doctor said.
        await later.merge()
    await app.unprotect()
    await later.merge()
