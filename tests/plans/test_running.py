"""What a run lands, what it leaves out, and how a plan ends."""

import pytest
from inline_snapshot import snapshot

from bot.store import plans
from rules.keys import PullKey
from tests.plans.stories import ask, fenced, kept, open_plan, said, states, verdict
from tests.support.replies import stable
from tests.train.stories import add_ci, builds, ci_finishes, config, one_repo, state, two_repos
from tests.train.test_mentions import mentioned


async def test_a_failed_step_stops_only_what_needs_it(world):
    app = await one_repo(world)
    bad = await app.open_pull("Bad", {"bad.txt": "x\n"})
    for title in ("Needs it", "Free"):
        await app.open_pull(title)
    issue = await open_plan(world, app, "prs: [#1, #2, #3]\nrules: [{pr: #2, needs: #1}]")
    await ask(world, issue, "run")
    assert await states(world, issue) == ["left the train", "waiting", "landed"]
    assert stable(await kept(world, issue)) == snapshot("""\
**The plan for `main` is running: 1 of 3 steps landed, and 1 needs attention.** Its rules apply, as adopted by maintainer. `/merge-train cancel` stops it, and `/merge-train run` queues it afresh.

| Step | Change | State | Notes |
| --- | --- | --- | --- |
| 1 | app#1 “Bad” | ❌ Left the train | `ci` failed on the test merge for app's `main`. Push a fix and comment `/merge-train run`, or `/merge-train retry` on app#1 if the failure was a flake. |
| 2 | app#2 “Needs it” | ⏳ Waiting | Waits for app#1. |
| 3 | app#3 “Free” | ✅ Landed |  |

#### Rehearsal

- On app's `main`, 2 pull requests merge cleanly, giving tree `<sha>`.

#### Order

An arrow points to what must land later, and a thick line joins a unit.

```mermaid
flowchart LR
  s1["app#35;1, left the train<br>Bad"]
  s2["app#35;2, waiting<br>Needs it"]
  s3["app#35;3, landed<br>Free"]
  s1 --> s2
  style s1 stroke:#cf222e,stroke-width:2px
  style s3 stroke:#1a7f37,stroke-width:2px
```\
""")
    assert await said(world, issue, "###") == []

    await bad.push({"bad.txt": None, "good.txt": "x\n"})
    await ask(world, issue, "run")
    assert await states(world, issue) == ["landed"] * 3
    assert len(await said(world, issue, "### The plan is complete")) == 1


async def test_repositories_that_need_each_other_land_in_stages_each_with_its_sign_off(world):
    app, lib = await two_repos(world, sign_offs="[gpu]")
    with world.unheard():
        await lib.open_pull("Offer")
        await app.open_pull("Use", body="Depends-On: lib#1")
        await lib.open_pull("Drop the old way", body="Depends-On: app#1")
    await world.sweep()
    issue = await open_plan(world, app, "prs: [lib#1, app#1, lib#2]")
    await ask(world, issue, "run")
    await ask(world, issue, "sign-off gpu")
    assert await states(world, issue) == ["landed", "landed", "being tested"]
    await ask(world, issue, "sign-off gpu")
    assert await states(world, issue) == ["landed"] * 3


async def test_an_excluded_change_stops_whatever_would_bring_it_in(world):
    app = await one_repo(world)
    base = await app.open_pull("Base", {"base.txt": "x\n"})
    slow = await app.open_pull("Slow", {"slow.txt": "x\n"}, start=base.branch)
    built_on = await app.open_pull("Built on it", {"a.txt": "x\n"}, start=slow.branch)
    copied = await app.open_pull("Copy", {"base.txt": "x\n", "slow.txt": "x\n", "b.txt": "x\n"})
    block = "prs: [#3, #4, #1]"
    issue = await open_plan(world, app, block)
    world.sandbox.ci.hold()
    await ask(world, issue, "run")

    with world.unheard():  # The train must find the edit by itself.
        await issue.edit(body=fenced(block + "\nexclude:\n  - #2: loses 5%"))
    await ci_finishes(world)
    await world.advance(5)
    assert (await world.check(slow)).title == "Excluded by a plan"
    for pull in (built_on, copied):
        check = await world.check(pull)
        assert check.title == "Brings in app#2, which is excluded"
        assert "loses 5%" in check.summary
    assert [await state(it) for it in (built_on, copied, base)] == ["open", "open", "merged"]

    await issue.close()
    assert "has ended" in await kept(world, issue)
    assert [await verdict(world, it) for it in (slow, copied)] == ["success", "success"]
    assert await state(copied) == "open", "Closing took it off the train."


async def test_an_exclusion_follows_content_and_blames_no_bystander(world):
    app = await one_repo(world)
    with world.unheard():
        slow = await app.open_pull("Slow", {"a.txt": "a\n", "b.txt": "b\n"})
        early = await app.open_pull("Early", {"c.txt": "c\n"}, start=slow.branch)
        await slow.push({"d.txt": "d\n"})
        half = await app.open_pull("Half", {"b.txt": "b\n"})
        direct = await app.commit("main", {"e.txt": "e\n"})
        bystander = await app.open_pull("Bystander", {"f.txt": "f\n"})
        await app.revert("main", direct)
        again = await app.open_pull("Again", {"e.txt": "e\n", "g.txt": "g\n"})
    await world.sweep()
    issue = await open_plan(world, app, f"prs: []\nexclude: ['#1: slow', 'app@{direct}: wrong']")
    assert [(await world.check(it)).title for it in (early, half, bystander, again)] == [
        "Brings in part of app#1, which is excluded",
        "Brings in part of app#1, which is excluded",
        "Ready to merge",
        f"Brings in app@{direct[:8]}, which is excluded",
    ]
    await slow.merge()
    assert stable(await kept(world, issue)) == snapshot("""\
**The plan for `main` is adopted: it has no steps.** Its rules apply, as adopted by maintainer.

⚠️ **Excluded, but landed anyway: app#1.** Revert, or edit the plan.

#### Excluded

- app#1 “Slow”: slow
- app@<sha>: wrong\
""")


async def test_pins_and_bare_commits_land_only_as_written(world):
    add_ci(world)
    app, *_ = await world.project(config())
    commit = await app.commit("beta", {"direct.txt": "x\n"}, "Pushed to beta")
    moved, mate, pinned = [await app.open_pull(title) for title in ("Moved", "Mate", "Pinned")]
    old_head = await moved.head()
    await moved.push({"later.txt": "x\n"})
    steps = f"#1@{old_head[:8]}, #2, #3@{(await pinned.head())[:8]}, vllm@{commit[:8]}"
    block = f"channel: canonical\nprs: [{steps}]\nrules: [{{pr: #1, take_with: #2}}]"
    issue = await open_plan(world, app, block)
    reply = await ask(world, issue, "run")
    assert stable(reply) == snapshot("""\
Queued for `canonical`:

- vllm#3 “Pinned” at `<sha>`

Left out:

- vllm#1 “Moved”: The plan pins `<sha>`, but the head is `<sha>`. Look at that, then change the pin.
- vllm@<sha>: Its change is not on vllm's `main`. Only pull requests are queued: open one with `Twin: vllm@<sha>` in its description.
- The unit of vllm#1 and vllm#2.\
""")
    assert f"pins `{old_head[:8]}`" in reply
    assert f"`Twin: vllm@{commit[:8]}`" in reply
    assert await states(world, issue) == ["moved", "not queued", "landed", "missing"]
    assert await state(mate) == "open"

    await issue.edit(body=fenced(block.replace(old_head[:8], "abcdef12")))
    comment = await kept(world, issue)
    assert stable(comment) == snapshot("""\
**The plan for `canonical` is adopted: 1 of 4 steps landed, and 2 need attention.** Its rules apply, as adopted by maintainer. `/merge-train run` queues what has not landed.

| Step | Change | State | Notes |
| --- | --- | --- | --- |
| 1 | vllm#1 “Moved” at `<sha>` | ❌ Moved | The plan pins `<sha>`, which is not a commit of that repository, but the head is `<sha>`. Look at that, then change the pin. |
| 2 | vllm#2 “Mate” | ▫️ Not queued |  |
| 3 | vllm#3 “Pinned” at `<sha>` | ✅ Landed |  |
| 4 | vllm@<sha> | ❌ Missing | Its change is not on vllm's `main`. Only pull requests are queued: open one with `Twin: vllm@<sha>` in its description. |

#### Rehearsal

- On vllm's `main`, 2 pull requests merge cleanly, giving tree `<sha>`.

#### Order

An arrow points to what must land later, and a thick line joins a unit.

```mermaid
flowchart LR
  s1["vllm#35;1, moved<br>Moved"]
  s2["vllm#35;2, not queued<br>Mate"]
  s3["vllm#35;3, landed<br>Pinned"]
  s4["vllm#64;<sha>, missing"]
  s1 === s2
  style s1 stroke:#cf222e,stroke-width:2px
  style s3 stroke:#1a7f37,stroke-width:2px
  style s4 stroke:#cf222e,stroke-width:2px
```\
""")
    assert "pins `abcdef12`" in comment

    await app.open_pull("Port", {"direct.txt": "x\n"}, body=f"Twin: vllm@{commit[:8]}")
    await issue.edit(body=fenced(block.replace(f"@{old_head[:8]}", "")))
    await ask(world, issue, "run")
    assert await states(world, issue) == ["landed"] * 4


async def test_cancel_takes_the_plan_off_the_train(world, database_url):
    app = await one_repo(world)
    await app.open_pull("One")
    issue = await open_plan(world, app, "prs: [#1]")
    world.sandbox.ci.hold()
    await ask(world, issue, "run")
    assert (await ask(world, issue, "cancel")).startswith("Taken off the train")
    await ci_finishes(world)
    assert (await states(world, issue), len(builds(world))) == (["not queued"], 1)


async def test_sign_offs_hold_only_for_the_commits_that_were_posted(world):
    app = await one_repo(world)
    pull, start = await app.open_pull("One", {"a.txt": "x\n"}), await app.tip("main")
    issue = await open_plan(world, app, "prs: [#1]\nchecklist: [image, speed]")
    await pull.merge()
    landed = await app.tip("main")
    await world.settle()
    assert mentioned(await issue.bot_comments()) == ["@maintainer"]
    await app.commit("main", {"later.txt": "x\n"})
    assert f"signed off for [app@{landed[:8]}]" in await ask(world, issue, "sign-off image")

    await app.force_push("main", start)
    assert await states(world, issue) == ["missing"]
    with world.unheard():
        await issue.comment("/merge-train sign-off speed")
    await world.advance(5)
    again = await app.commit("main", {"a.txt": "x\n"}, "One, by hand")
    await world.settle()
    await world.sweep()
    assert len(await said(world, issue, "The plan's commits are not those")) == 1
    assert again in (await said(world, issue, "### The plan has landed"))[1]
    assert stable(await kept(world, issue)) == snapshot("""\
**The plan for `main` has landed.** It is complete once each item of its checklist is signed off for these commits, as with `/merge-train sign-off 1`.

| Step | Change | State | Notes |
| --- | --- | --- | --- |
| 1 | app#1 “One” | ✅ Landed |  |

#### Result

| Branch | Commit | Tree |
| --- | --- | --- |
| app's `main` | `<sha>` | `<sha>` |

#### Checklist

1. ⬜ image
2. ⬜ speed

#### Order

An arrow points to what must land later, and a thick line joins a unit.

```mermaid
flowchart LR
  s1["app#35;1, landed<br>One"]
  style s1 stroke:#1a7f37,stroke-width:2px
```\
""")


async def test_a_superseded_pull_is_closed_once_whatever_goes_wrong(world):
    app = await one_repo(world)
    old, new = await app.open_pull("Old"), await app.open_pull("New", body="Supersedes: #1")
    issue = await open_plan(world, app, "prs: [#2]")
    world.allow_errors()
    fault = world.faults.fail(r"PATCH .*/pulls/1$", 502, times=None, after_effect=True)
    await new.merge()
    await world.settle()
    assert fault.hits
    await world.restart(crash=True)
    await world.recover()
    assert await state(old) == "closed"

    await old.reopen()
    await world.sweep()
    assert len(await said(world, old, "Closed: this is superseded by [app#2]")) == 1
    assert (await state(old), await verdict(world, old)) == ("open", "failure")
    assert len(await said(world, issue, "### The plan is complete")) == 1


async def test_a_plan_that_is_closed_as_it_lands_still_ends_properly(world):
    app = await one_repo(world)
    old, new, later = [await app.open_pull(title) for title in ("Old", "New", "Later")]
    rules = "rules: [{pr: #2, supersedes: #1}, {pr: #3, needs: #1}]"
    issue = await open_plan(world, app, f"prs: [#2]\n{rules}\nexclude: ['#3: next time']")
    with world.unheard():
        await new.merge()
        await issue.close()
    await world.sweep()
    assert "is complete" in await kept(world, issue)
    check = await world.check(later)
    assert (await state(old), check.conclusion) == ("closed", "success")
    assert "through [app#2]" in check.summary


async def test_the_rehearsal_names_conflicts_but_nothing_private_in_public(world):
    text = "version: 1\nrepos: {app: acme/app, lib: acme/lib}\n"
    lib = await world.repo("lib", config="project: acme/app\n", private=True)
    app = await world.repo("app", config=text)
    for repo, name in ((app, "open"), (lib, "secret")):
        for side in ("left", "right"):
            await repo.open_pull(f'{name} {side} "] @all', {f"{name}.txt": f"{side}\n"})
    issue = await open_plan(world, app, "prs: [app#1, app#2, lib#1, lib#2]")
    comment = await kept(world, issue)
    assert stable(comment) == snapshot("""\
**The plan for `main` is adopted: 0 of 4 steps landed.** Its rules apply, as adopted by maintainer. `/merge-train run` queues what has not landed.

| Step | Change | State | Notes |
| --- | --- | --- | --- |
| 1 | app#1 “open left "\\] @all” | ▫️ Not queued |  |
| 2 | app#2 “open right "\\] @all” | ▫️ Not queued |  |
| 3 | lib#1 | ▫️ Not queued |  |
| 4 | lib#2 | ▫️ Not queued |  |

#### Rehearsal

- On app's `main`, **1 pull request conflicts**. The rest gives tree `<sha>`.
  - app#2 with app#1, in `open.txt`.
- On lib's branch, **1 pull request conflicts**. The rest gives tree `<sha>`.
  - lib#2 with lib#1.

#### Order

An arrow points to what must land later, and a thick line joins a unit.

```mermaid
flowchart LR
  s1["app#35;1, not queued<br>open left #34;#93; #64;all"]
  s2["app#35;2, not queued<br>open right #34;#93; #64;all"]
  s3["lib#35;1, not queued"]
  s4["lib#35;2, not queued"]
```\
""")
    assert "@all" not in comment, "An invisible character, which `stable` drops, stops the mention."
    assert "secret" not in comment
    async with world.services.database.reading() as connection:
        page = (await plans.pages_in(connection, [app.id]))[PullKey(app.id, issue.number)]
    assert (page.phase, len(page.steps), "`secret.txt`" in page.rest) == ("adopted", 4, True)


@pytest.mark.parametrize("ending", [{"state": "closed"}, {"body": "No plan any more."}])
async def test_the_train_waits_for_a_plan_that_has_ended_while_its_lane_is_busy(world, ending):
    app = await one_repo(world)
    pull = await app.open_pull("One")
    issue = await open_plan(world, app, "prs: [#1]")
    world.sandbox.ci.hold()
    await ask(world, issue, "run")
    await world.stop()
    world.lanes = {name: lane for name, lane in world.lanes.items() if name != "plans"}
    await world.start()
    await issue.edit(**ending)
    await world.settle()
    await ci_finishes(world)
    assert await state(pull) == "open"
