"""Only a tree that passed every required check lands."""

from inline_snapshot import snapshot

from tests.support.replies import stable
from tests.train.stories import (
    CANDIDATES,
    add_ci,
    builds,
    candidate_branches,
    ci_finishes,
    config,
    one_repo,
    queue,
    queue_at_once,
    state,
    subjects,
)


async def test_the_failing_check_is_number_130_of_140(world):
    names = [f"job-{number}" for number in range(1, 141)]
    for name in names:
        world.sandbox.ci.add(
            name, lambda it: it.name != "job-130", branches=[CANDIDATES], kind="check"
        )
    app = await world.repo(config="version: 1\n" + config(required_checks=f"[{', '.join(names)}]"))
    pull = await app.open_pull("It")
    world.webhooks.lose("check_run")
    await queue(world, pull)
    reply = await world.reply(pull)
    assert stable(reply) == snapshot(
        "**Left the train.** `job-130` failed on the test merge for app's `main`. Push a fix and comment `/merge-train`, or `/merge-train retry` if the failure was a flake."
    )
    assert "[`job-130`](" in reply


async def test_a_check_that_is_run_again_is_waiting_and_its_newest_attempt_counts(world):
    app = await one_repo(world, required_checks="[ci, slow]")
    add_ci(world, "slow", kind="status")
    pull = await app.open_pull("It")
    world.sandbox.ci.hold()
    await queue(world, pull)
    first, slow = world.sandbox.ci.pending
    first.finish()
    again = first.rerun()
    slow.finish()
    assert "It waits for `ci`." in await world.status_comment(pull)
    again.finish(False)
    assert "Left the train" in await world.reply(pull)


async def test_a_skipped_check_is_no_pass_unless_the_config_says_so(world):
    app = await one_repo(world)
    world.sandbox.ci.jobs[0].judge = lambda _: "skipped"
    pull = await app.open_pull("It")
    await queue(world, pull)
    assert stable(await world.reply(pull)) == snapshot(
        "**Left the train.** `ci` was skipped on the test merge for app's `main`. A skipped check does not count as a pass, unless it is listed under `train: {may_skip: [...]}`. Push a fix and comment `/merge-train`, or `/merge-train retry` if the failure was a flake."
    )

    await app.commit("main", {".github/merge-train.yml": "version: 1\n" + config(may_skip="[ci]")})
    await queue(world, pull, command="/merge-train retry")
    assert await state(pull) == "merged"


async def test_ci_that_never_starts_is_named_with_the_trigger_to_add(world):
    app = await one_repo(world)
    (job,) = world.sandbox.ci.jobs
    job.branches = ["main"]
    pull = await app.open_pull("It")
    await queue(world, pull)
    await world.advance(601)

    reply = await world.reply(pull)
    assert stable(reply) == snapshot("""\
**Still queued, but it cannot go on.** `ci` never started on the test merge for app's `main`. Its workflow needs this trigger:

```yaml
on:
  push:
    branches: ["merge-train/**"]
```

If it runs only on pull requests, say so in `.github/merge-train.yml`:

```yaml
train:
  pr_checks: ["ci"]
```

Afterwards, `/merge-train retry` tries again.\
""")
    job.branches = [CANDIDATES]
    assert await world.command(pull, "/merge-train retry") == "Trying again."
    assert await state(pull) == "merged"


async def test_no_title_or_commit_message_stops_ci(world):
    app = await one_repo(world)
    merged = await app.open_pull("Docs [skip ci]")
    await queue(world, merged)
    assert await state(merged) == "merged"

    await app.commit("main", {".github/merge-train.yml": "version: 1\n" + config(method="squash")})
    squashed = await app.open_pull("More docs [CI SKIP]")
    await squashed.push({"b.txt": "b\n"}, "Also\n\nskip-checks: true")
    await queue(world, squashed)
    assert "**Landed**" in await world.reply(squashed)
    assert len(builds(world)) == 2


async def test_a_pass_in_one_workflow_does_not_replace_a_failure_in_another(world):
    app = await one_repo(world)
    world.sandbox.ci.add("ci", branches=[CANDIDATES], workflow="other")
    pull = await app.open_pull("It")
    world.sandbox.ci.hold()
    await queue(world, pull)
    one, other = world.sandbox.ci.pending
    with world.unheard():
        one.finish(False)
    other.finish(True)
    assert "Left the train" in await world.reply(pull)


async def test_a_check_that_runs_only_on_pull_requests_is_judged_there(world):
    app = await one_repo(world)
    world.sandbox.ci.add("licence", on=["pull_request"])
    await app.add_ruleset(checks=["ci", "licence"], bypass={world.sandbox.app.id: "always"})
    pull = await app.open_pull("It")
    await queue(world, pull)
    await world.advance(601)
    assert stable(await world.reply(pull)) == snapshot("""\
**Still queued, but it cannot go on.** `licence` never started on the test merge for app's `main`. Its workflow needs this trigger:

```yaml
on:
  push:
    branches: ["merge-train/**"]
```

If it runs only on pull requests, say so in `.github/merge-train.yml`:

```yaml
train:
  pr_checks: ["licence"]
```

Afterwards, `/merge-train retry` tries again.\
""")
    assert await state(pull) == "open"

    world.sandbox.ci.jobs[1].judge = lambda _: False
    unlicensed = await app.open_pull("Unlicensed")
    await app.commit(
        "main", {".github/merge-train.yml": "version: 1\n" + config(pr_checks="[licence]")}
    )
    await queue(world, unlicensed)
    assert await state(pull) == "merged"
    assert stable(await world.status_comment(unlicensed)) == snapshot("""\
**merge-train:** this is queued. `licence` failed on its latest commit.

**Train:** queued, and waiting.

`licence` must pass on the head of app#2.

**Next:** Push a fix, or run it again.

`/merge-train help`\
""")


async def test_a_broken_target_pauses_the_queue_and_lets_a_fix_go_first(world):
    app = await one_repo(world, slots=1)
    pulls = [await app.open_pull(title) for title in ("One", "Two", "Three")]
    await app.commit("main", {"bad.txt": "x"}, "Break it")
    await queue_at_once(world, *pulls)
    assert stable(await world.reply(pulls[0])) == snapshot(
        "**Left the train.** `ci` failed on the test merge for app's `main`. Push a fix and comment `/merge-train`, or `/merge-train retry` if the failure was a flake."
    )
    assert stable(await world.reply(pulls[0])) == snapshot(
        "**This may not have been at fault.** app's `main` fails `ci` with nothing merged onto it, so its queue is paused, and no pull request is taken out for that. A pull request that is queued from now on is tried first, as it may be the fix. If the runner was at fault, `/merge-train retry` tests the branch again. Comment `/merge-train retry` here too."
    )
    assert stable(await world.reply(pulls[1])) == snapshot(
        "**The train is paused.** app's `main` fails `ci` with nothing merged onto it, so its queue is paused, and no pull request is taken out for that. A pull request that is queued from now on is tried first, as it may be the fix. If the runner was at fault, `/merge-train retry` tests the branch again."
    )
    assert stable(await world.status_comment(pulls[2])) == snapshot("""\
**merge-train:** this is queued. The train is paused, as its branch fails CI.

**Train:** queued, and waiting.

app's `main` fails `ci` with nothing merged onto it, so its queue is paused, and no pull request is taken out for that. A pull request that is queued from now on is tried first, as it may be the fix. If the runner was at fault, `/merge-train retry` tests the branch again.

`/merge-train help`\
""")

    await queue(world, await app.open_pull("Fix", {"bad.txt": None}))
    assert (await subjects(app))[1:] == [f"Merge pull request #{number}" for number in (4, 2, 3)]
    assert await candidate_branches(app) == []


async def test_a_cancelled_run_is_tried_again_and_blames_nobody(world):
    app = await one_repo(world)
    world.sandbox.ci.jobs[0].judge = lambda _: len(builds(world)) > 2 or "cancelled"
    pull = await app.open_pull("It")
    await queue(world, pull)
    assert await state(pull) == "merged"
    assert len(builds(world)) == 3


async def test_a_lost_webhook_of_ci_only_delays(world):
    app = await one_repo(world)
    pull = await app.open_pull("It")
    world.sandbox.ci.hold()
    await queue(world, pull)
    world.webhooks.lose()
    await ci_finishes(world)
    await world.advance(61)
    assert await state(pull) == "merged"
    assert await candidate_branches(app) == []


async def test_a_check_that_was_not_required_for_a_while_is_not_remembered_as_passed(world):
    app = await one_repo(world, sign_offs="[gpu]")
    await app.add_ruleset("main", checks=["lint"], bypass={world.sandbox.app.id: "always"})
    pull = await app.open_pull("It")
    await queue(world, pull)
    (ruleset,) = await app.request("GET", "/rulesets")
    await app.delete_ruleset(ruleset["id"])
    await world.sweep()
    assert "A sign-off is due" in await world.reply(pull)
    await app.add_ruleset("main", checks=["lint"], bypass={world.sandbox.app.id: "always"})
    await world.sweep()

    assert "is signed off" in await world.command(pull, "/merge-train sign-off gpu")
    assert await state(pull) == "open"
    assert "It waits for `lint`" in await world.status_comment(pull)
