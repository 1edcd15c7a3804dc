"""A rule that binds other pull requests does not end by itself."""

import re

import pytest

from tests.checks.reading import BLOCKED, PASSED, conclusions, verdict
from tests.support.replies import stable
from tests.support.world import CONFIG


async def follow_advice(world, pull):
    """Write the command that the check gives for ending the rule."""
    (command,) = re.findall(r"`(/merge-train .*?forget.*?)`", (await world.check(pull)).summary)
    assert (await world.command(pull, command)).startswith("Forgotten")


async def test_a_unit_waits_for_a_maintainer_once_its_author_loses_access(world):
    app = await world.repo()
    half, other = await app.open_pull("Half"), await app.open_pull("Other half")
    await app.grant(world.outsider)
    theirs = await app.by(world.outsider).open_pull("Theirs", body="Take-With: #1, #2")
    await world.settle()
    await app.grant(world.outsider, "pull")
    waits = (BLOCKED, "Waits for a decision on a rule with app#3")
    assert await verdict(world, half) == waits

    await theirs.edit(body="")
    await world.restart()
    assert await verdict(world, half) == waits
    refusal = await world.command(half, "/merge-train forget take with #3", by=world.outsider)
    assert refusal.startswith("That needs write access")
    await follow_advice(world, half)
    assert await conclusions(world, half, other) == [PASSED, BLOCKED]
    await world.command(other, "/merge-train take with #3")
    assert await verdict(world, other) == (BLOCKED, "Lands only together with app#3")
    await world.command(other, "/merge-train forget")
    assert await conclusions(world, other, theirs) == [PASSED, PASSED]


async def test_what_others_inherit_outlasts_its_authors_access(world):
    app = await world.repo()
    twin = await app.open_pull("Twin")
    await app.grant(world.outsider)
    held = await app.by(world.outsider).open_pull("Held", body="Do-Not-Merge: no!\nTwin: #1")
    carrier = await app.open_pull("Carrier", start=held.branch)
    await world.settle()
    await app.grant(world.outsider, "pull")
    assert await conclusions(world, twin, carrier) == [BLOCKED, BLOCKED]
    await held.edit(body="Twin: #1")
    assert await conclusions(world, twin, carrier) == [PASSED, PASSED]


@pytest.mark.parametrize("how", ["taken from the App", "leaves the project"])
async def test_rules_wait_for_a_maintainer_once_their_repository_is_gone(world, how):
    lib = await world.repo("lib", config="project: acme/app\n")
    app = await world.repo(config="repos: {app: acme/app, lib: acme/lib}\n")
    described, commanded = await app.open_pull("Described"), await app.open_pull("Commanded")
    await lib.open_pull("Says so", body="Take-With: app#1")
    await world.command(await lib.open_pull("Is told"), "/merge-train supersedes app#2")
    if how == "taken from the App":
        world.sandbox.select(lib, False)
    else:
        await lib.commit("main", {CONFIG: None})
    for pull in (described, commanded):
        assert await conclusions(world, pull) == [BLOCKED]
        assert "no longer part of this project" in stable((await world.check(pull)).summary)
        await follow_advice(world, pull)
    await world.sweep()
    assert await conclusions(world, described, commanded) == [PASSED, PASSED]


async def test_both_ends_of_a_rule_wait_when_its_channel_is_renamed(world):
    app = await world.repo(config="channels: {beta: {branches: main}}\n")
    described, commanded = await app.open_pull("Described"), await app.open_pull("Commanded")
    saying = await app.open_pull("Says so", body="Take-With: #1 in beta")
    await world.command(await app.open_pull("Is told"), "/merge-train take with #2 in beta")
    await app.commit("main", {CONFIG: "channels: {next: {branches: main}}\n"})
    assert PASSED not in await conclusions(world, described, commanded)
    await saying.edit(body="")
    assert await conclusions(world, described) == [PASSED]
