"""A site with a little of everything, made by the real bot."""

from tests.site.visiting import HOSTILE
from tests.support.world import CONFIG
from tests.train import stories

LONG_TITLE = "Keep the scheduler's order when a worker restarts in the middle of a long prefill"


async def populate(world):
    """`acme/vllm` is busy, `acme/app` has a member with a broken config, and one is private."""
    stories.add_ci(world)
    project = vllm, b12x, docker = await world.project(stories.config(retries=0))
    theirs = vllm.by(world.contributor)
    with world.unheard():
        landing = await vllm.open_pull(HOSTILE, {"a.txt": "1\n"}, base="beta")
        mate = await b12x.open_pull(
            "Add the fused kernel", {"a.txt": "1\n"}, base="beta", body="Take-With: vllm#1"
        )
        failing = await theirs.open_pull("Speed up the tokenizer", {"bad.txt": "1\n"})
        queued = await vllm.open_pull("Pin the compiler", {"b.txt": "1\n"})
        await vllm.open_pull(HOSTILE, {"c.txt": "1\n"})
        await theirs.open_pull(LONG_TITLE, body="Depends-On: #4")
        await vllm.open_pull("W" * 250, body="Depends-On: #4\nDo-Not-Merge: not yet")
        await vllm.open_pull("Use the paged cache", body="Take-With: #5")
        await vllm.open_pull("Guess the cache size", body="Depends-On: #99")
        timed = await vllm.open_pull("Warm the cache", {"e.txt": "1\n"})
        half = await b12x.open_pull("Rename the entry point", {"d.txt": "1\n"})
        await docker.open_pull("Call the new entry point", body="Take-With: b12x#2")
        await b12x.open_pull("Try the new sampler", {"f.txt": "1\n"}, base="beta", draft=True)
    await world.sweep()
    await half.merge()
    world.sandbox.ci.hold()
    await stories.queue(world, landing, timed)
    await world.advance(480)  # So that the train has a run to estimate by.
    await stories.ci_finishes(world)
    await stories.queue(world, failing)
    world.sandbox.ci.hold()
    await stories.queue(world, queued)
    await world.command(mate, "/merge-train freeze beta cutting 1.2")
    await vllm.open_issue(HOSTILE, body="```merge-train\nchannel: canonical\nprs: [#4, #6]\n```")
    proposal = "channel: canonical\nprs: [#4, #7, acme/secret#1]\nrules: [{pr: #7, needs: #4}]"
    await vllm.by(world.outsider).open_issue("Ship it", body=f"```merge-train\n{proposal}\n```")
    await _side_projects(world)
    await world.advance(60)
    world.take_replies()
    return project


async def _side_projects(world):
    config = """\
version: 1
repos: {app: acme/app, lib: acme/lib, docs: acme/docs}
channels:
  stable: {branches: {app: main, lib: main}}
  next: {branches: {app: next, lib: next}, promotes_to: stable}
"""
    await world.settle()
    with world.unheard():
        await world.maintainer.create_repo("app", {CONFIG: config})
        lib = await world.maintainer.create_repo("lib", {CONFIG: "project: acme/app\n"})
        secret = await world.maintainer.create_repo("secret", {CONFIG: "nope: 1\n"}, private=True)
        await secret.open_pull("The secret kernel")
    await world.sweep()
    await lib.commit("main", {CONFIG: "project: acme/app\nmodes: report\n"})
