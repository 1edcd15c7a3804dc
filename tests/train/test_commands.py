"""The train's commands do what they say, or say why not."""

from inline_snapshot import snapshot

from tests.support.replies import stable
from tests.train.stories import (
    builds,
    candidate_branches,
    ci_finishes,
    config,
    one_repo,
    queue,
    state,
    subjects,
    two_repos,
)


async def test_a_command_needs_write_access_to_every_repository_of_the_unit(world):
    app, lib = await two_repos(world)
    await lib.open_pull("Offer it")
    pull = await app.open_pull("Use it", body="Take-With: lib#1")
    local = world.sandbox.person("local", "read")
    await app.grant(local)
    assert stable(await world.command(pull, "/merge-train", by=local)) == snapshot(
        "That needs write access to `lib`, which local does not have. Nothing was changed. Ask someone who has it to repeat the command."
    )


async def test_a_trial_lands_nothing_and_its_verdict_is_reused(world):
    app = await one_repo(world)
    pull = await app.open_pull("Maybe")
    assert stable(await world.command(pull, "/merge-train try")) == snapshot("""\
Testing this without landing it:

- app#1 “Maybe” at `<sha>`\
""")
    assert stable(await world.reply(pull)) == snapshot(
        "**The trial passed.** Nothing was landed. `/merge-train` queues it."
    )
    assert (await subjects(app), await candidate_branches(app)) == ([], [])

    await queue(world, pull)
    assert await state(pull) == "merged"
    assert len(builds(world)) == 1


async def test_retry_runs_ci_again_on_the_same_head(world):
    app = await one_repo(world)
    (job,) = world.sandbox.ci.jobs
    job.judge = lambda _: len(builds(world)) > 1
    pull = await app.open_pull("Flaky")
    assert "has not been queued before" in await world.command(pull, "/merge-train retry")
    await queue(world, pull)
    assert "Left the train" in await world.reply(pull)
    await queue(world, pull, command="/merge-train retry")
    assert await state(pull) == "merged"


async def test_a_sign_off_is_bound_to_the_candidate_s_trees(world):
    app = await one_repo(world, sign_offs="[gpu]")
    pull = await app.open_pull("Kernel")
    world.sandbox.ci.hold()
    await queue(world, pull)
    assert stable(await world.command(pull, "/merge-train sign-off cpu")) == snapshot(
        "This candidate does not need the sign-off `cpu`. It waits for `gpu`."
    )
    assert stable(await world.command(pull, "/merge-train sign-off gpu")) == snapshot(
        "`gpu` is signed off for `merge-train/main/1`: app@<sha> (tree `<sha>`). If what is to land changes, it needs a new sign-off."
    )

    await app.commit("main", {"other.txt": "x\n"}, "Meanwhile")
    await ci_finishes(world)
    assert stable(await world.status_comment(pull)) == snapshot("""\
**merge-train:** this is queued. Needs a sign-off.

**Train:** being tested as `merge-train/main/2`, first in line.

Someone with write access must test this candidate, and comment `/merge-train sign-off gpu`. Add the candidate's name, to be sure that you sign the one that you tested.

`/merge-train help`\
""")
    assert await state(pull) == "open"
    assert "A sign-off is due" in await world.reply(pull)
    old = await world.command(pull, "/merge-train sign-off gpu merge-train/main/1")
    assert stable(old) == snapshot(
        "`merge-train/main/1` is not this pull request's current candidate, so nothing was signed. Test the one that the status comment names, then repeat the command with its name."
    )
    await world.command(pull, "/merge-train sign-off gpu merge-train/main/2")
    assert await state(pull) == "merged"


async def test_what_cannot_be_queued_is_told_why(world):
    app = await world.repo()
    await app.branch("other")
    pull, stray = await app.open_pull("It"), await app.open_pull("Stray", base="other")
    assert stable(await world.command(pull, "/merge-train")) == snapshot("""\
Branch protection requires no check on app's `main`, so the train does not know what must pass. Name the checks in `.github/merge-train.yml`, in a pull request for the default branch:

```yaml
train:
  required_checks: [ci]   # or [] if there is no CI
```

Nothing was queued. Repeat the command once that is fixed.\
""")
    assert stable(await world.command(stray, "/merge-train")) == snapshot("""\
The train lands only on a channel's branches, and app's `other` is not one of them. Retarget the pull request, or add the branch under `channels:` in the config.

Nothing was queued. Repeat the command once that is fixed.\
""")
    assert stable(await world.command(pull, "/merge-train cancel")) == snapshot(
        "This is not queued, so there is nothing to cancel."
    )
    await app.commit("main", {".github/merge-train.yml": "version: 1\nmode: report\n" + config()})
    assert stable(await world.command(pull, "/merge-train")) == snapshot("""\
This project is in `mode: report`, which lands nothing. Set `mode: enforce` in `.github/merge-train.yml`.

Nothing was queued. Repeat the command once that is fixed.\
""")


async def test_with_needs_queues_only_needs_and_leaves_those_that_are_queued_alone(world):
    app = await one_repo(world)
    running, _, _ = [await app.open_pull(title) for title in ("Running", "Needed", "Earlier")]
    pull = await app.open_pull("It", body="Depends-On: #1, #2\nAfter: #3")
    world.sandbox.ci.hold()
    await queue(world, running, command="/merge-train add priority=high")
    reply = await world.command(pull, "/merge-train add with-needs")
    assert stable(reply) == snapshot("""\
Queued for `main`:

- app#2 “Needed” at `<sha>`
- app#4 “It” at `<sha>`

app#3 must land first. Queue what is not queued.\
""")
    assert "merge-train/main/1" in await world.status_comment(running)


async def test_retry_and_unfreeze_do_not_stray_into_another_channel(world):
    vllm, _, _ = await world.project(more_config=config(required_checks="[]"))
    pull = await vllm.open_pull("It", base="beta")
    assert stable(await world.command(pull, "/merge-train freeze a release")) == snapshot(
        "`beta` is frozen. The queue is kept, and until `/merge-train unfreeze` the train lands only hotfixes and the rest of a broken unit there."
    )
    await queue(world, pull)
    await pull.edit(base="main")
    assert "is now aimed at" in await world.reply(pull)

    assert stable(await world.command(pull, "/merge-train retry")) == snapshot(
        "`retry` repeats the last request, but this now goes with another pull request or to another channel. Nothing was queued. Look at it, then comment `/merge-train`."
    )
    assert stable(await world.command(pull, "/merge-train unfreeze")) == snapshot(
        "`canonical` is not frozen."
    )
