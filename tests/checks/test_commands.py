import asyncio

import pytest
from inline_snapshot import snapshot

from bot.work.commands import dispatch, handlers, ordering, pending
from rules.language.commands import HelpCommand
from tests.checks.reading import BLOCKED, FAILED, PASSED, conclusions, verdict
from tests.support.replies import stable
from tests.support.world import CONFIG


async def test_a_command_gets_a_reply_and_can_be_forgotten(world):
    app = await world.repo()
    await app.open_pull("Needed")
    pull = await app.open_pull("User", body="After: #1")
    comment = await pull.comment("/merge-train needs #1")
    assert stable(await world.reply(pull)) == snapshot("""\
Recorded:

- app#2 “User” needs app#1 “Needed”.\
""")
    assert await pull.reactions(comment) == []
    assert await verdict(world, pull) == (BLOCKED, "Waits for app#1 (and 1 more)")

    assert stable(await world.command(pull, "/merge-train forget")) == snapshot("""\
Forgotten:

- app#2 “User” needs app#1 “Needed”.

These stay until they are removed where they are written:

- app#2 “User” goes after app#1 “Needed”: the description of app#2, line 1.\
""")
    assert await verdict(world, pull) == (BLOCKED, "Goes after app#1")


async def test_help_lists_the_commands_for_anyone(world):
    pull = await (await world.repo()).open_pull("Change")
    assert stable(await world.command(pull, "/merge-train help", world.outsider)) == snapshot("""\
Start a line of a comment with `/merge-train`. Anyone may use `status` and `help`; the other commands need write access. The label `merge-train` queues a pull request too.

### Rules

| Command | Does | Example |
| --- | --- | --- |
| `needs PRS` | Wait until their changes have landed in this channel. | `/merge-train needs b12x#454` |
| `after PRS` | Wait until they are merged or closed in this channel. | `/merge-train after #97 in beta` |
| `take [PRS] with PRS` | Make them one unit, which lands together or not at all. | `/merge-train take #950 with #928` |
| `twin PRS` | Name the same change in another channel, such as its backport. | `/merge-train twin #962 (adapted: older API)` |
| `supersedes PRS` | Replace them: they must never merge, and what needed them needs this. | `/merge-train supersedes #105-107` |
| `includes PRS` | Say that this contains their changes. They may still merge. | `/merge-train includes #829` |
| `pairs-with PRS` | Show a link on both. It never blocks. | `/merge-train pairs-with docker#116` |
| `hold [WHY]` | Block this pull request. | `/merge-train hold until the benchmarks are in` |
| `unhold` | Lift a hold that a command set. |  |
| `landed SHA` | Record that it landed as that commit. | `/merge-train landed <sha>` |
| `override WHY` | Let this commit pass the bot's check. It never skips CI or splits a unit. | `/merge-train override the fragment was never released` |
| `forget [RULE\\|override]` | Remove a rule or an override. By itself, remove all that commands declared here. | `/merge-train forget needs b12x#454` |

### The train

| Command | Does | Example |
| --- | --- | --- |
| `add [with-needs] [priority=low\\|normal\\|high] [hotfix] [SHA]` | Queue it, with its unit. A bare `/merge-train` does the same. | `/merge-train add with-needs priority=high` |
| `cancel` | Take it out of the queue. |  |
| `retry [SHA]` | Queue it again after a failure. | `/merge-train retry` |
| `try [with-needs] [SHA]` | Test it as the train would, and land nothing. | `/merge-train try` |
| `force WHY` | Land it without waiting for CI. Only an admin may. | `/merge-train force CI is down, and this ends the outage` |
| `freeze [CHANNEL] WHY` | Land only hotfixes in a channel. | `/merge-train freeze beta cutting a release` |
| `unfreeze [CHANNEL]` | End a freeze. | `/merge-train unfreeze beta` |
| `sign-off NAME [CANDIDATE]` | Confirm a manual test, or tick an item of a plan's checklist. | `/merge-train sign-off gpu` |

### Twins, plans and audits

| Command | Does | Example |
| --- | --- | --- |
| `port [CHANNELS]` | Backport it to each channel or branch. In an audit, open every missing twin. | `/merge-train port canonical` |
| `rotate [CHANNEL] [from BRANCH]` | Retarget a channel's open pull requests to its new branch. | `/merge-train rotate beta` |
| `sync [CHANNEL]` | Update a channel from the one that it promotes to, in every repository. | `/merge-train sync beta` |
| `revert [WHY]` | Open the revert of this landed pull request, and of its unit. | `/merge-train revert it drops replies` |
| `resolve [PR] [CHANNEL]` | Resolve a conflict as the other channel has, for review. | `/merge-train resolve #962` |
| `plan [CHANNEL]` | Draft a plan from this issue's text. | `/merge-train plan` |
| `adopt` | Make the draft this issue's plan, so that its rules apply. |  |
| `run` | Queue this issue's plan, at each pull request's current commit. |  |
| `audit [CHANNEL] [since DATE]` | Keep a comparison of a channel and the one it promotes to in this issue. | `/merge-train audit beta since 2026-03-31` |
| `note [PR] TEXT` | Add a remark to the audit, or to a change's row in it. | `/merge-train note #982 waits for a second benchmark` |
| `release CHANNEL TAG` | Tag a channel's tips, and publish a release with notes in each repository. | `/merge-train release canonical v1.4.0` |

### Questions

| Command | Does | Example |
| --- | --- | --- |
| `status` | Show what waits for what, and the order to merge in. |  |
| `help` | Show the commands. |  |

`PRS` is a list such as `#12, repo#34, repo#40-44, repo@<sha>`. A rule may end with `in CHANNEL` and `because WHY`, and may be about another pull request: `/merge-train #961 needs b12x#454`.

In a description, start a line with `Depends-On:`, `After:`, `Take-With:`, `Twin:`, `Supersedes:`, `Includes:`, `Pairs-With:` or `Do-Not-Merge:`.\
""")


async def test_a_mistyped_command_gets_a_suggestion(world):
    pull = await (await world.repo()).open_pull("Change")
    await pull.comment("/merge-train neesd #1")
    assert await world.reply(pull) == snapshot("""\
There is no command `neesd`. Did you mean `/merge-train needs`?

Nothing was changed. Write a new comment: an edited one does not run.\
""")


async def test_commands_of_one_comment_run_in_turn_and_stop_at_a_refusal(world):
    pull = await (await world.repo()).open_pull("Change")
    lines = ["hold first", "needs #99", "unhold"]
    reply = await world.command(pull, "\n".join(f"/merge-train {line}" for line in lines))
    assert stable(reply) == snapshot("""\
> `/merge-train hold first`

Recorded:

- app#1 “Change” is held. Reason: “first”

> `/merge-train needs #99`

`#99` does not exist. Check the number, and which repository it is in.

Nothing was changed.

So the rest did not run: `/merge-train unhold`.\
""")
    assert await verdict(world, pull) == (BLOCKED, "Held: first")


async def test_an_override_waives_one_head_but_not_its_unit_or_what_comes_later(world):
    app = await world.repo()
    await app.open_pull("Needed")
    pull = await app.open_pull("User", body="Depends-On: #1")
    assert stable(await world.command(pull, "/merge-train override it is optional")) == snapshot("""\
Waived for `<sha>`, until the next push:

- Waits for app#1\
""")
    assert await verdict(world, pull) == (PASSED, "Passes by override")
    assert stable((await world.check(pull)).summary) == snapshot("""\
Waived for this commit by maintainer: “it is optional”

- ~~Waits for app#1~~

**Next:** Merge it.\
""")

    await world.command(pull, "/merge-train hold wait")
    assert await verdict(world, pull) == (BLOCKED, "Held: wait")
    await world.command(pull, "/merge-train unhold")
    await pull.push({"more.txt": "more\n"})
    assert await verdict(world, pull) == (BLOCKED, "Waits for app#1")

    await app.open_pull("Other half", body="Take-With: #2")
    assert stable(await world.command(pull, "/merge-train override again")) == snapshot("""\
Waived for `<sha>`, until the next push:

- Waits for app#1

An override does not waive this:

- ⏳ **Lands only together with app#3**

  It is one unit with app#3 “Other half”.

  **Next:** The merge button would split the unit. Comment `/merge-train` to queue it all.

  *From the description of app#3, line 1.*\
""")
    assert await verdict(world, pull) == (BLOCKED, "Lands only together with app#3")


async def test_an_override_does_not_reach_a_head_that_came_unseen(world):
    app = await world.repo()
    pull = await app.by(world.outsider).open_pull("Change", body="Do-Not-Merge: not yet", fork=True)
    await world.settle()
    with world.unheard():
        await pull.push({"late.txt": "slipped in\n"})
    reply = await world.command(pull, "/merge-train override fine", by=world.maintainer)
    assert stable(reply) == snapshot(
        "app#1 now brings `<sha>` to `main`, which you may not have seen when you wrote that. Nothing was changed. Look at it, then repeat the command."
    )
    assert await conclusions(world, pull) == [BLOCKED]


async def test_quoted_hidden_and_edited_commands_do_not_run(world):
    pull = await (await world.repo()).open_pull("Change")
    hold = "/merge-train hold no"
    for body in (f"> {hold}", f"```\n{hold}\n```", f"`{hold}`", f"<!--\n{hold}\n-->"):
        await pull.comment(body)
    old = await pull.comment("Looks fine.")
    await world.advance(5)
    await pull.edit_comment(old, hold)
    await world.sweep()
    assert await conclusions(world, pull) == [PASSED]


async def test_a_command_in_a_review_runs_once_for_the_reviewed_commit(world):
    app = await world.repo()
    pull = await app.by(world.contributor).open_pull("Change")
    reviewed = await pull.head()
    await pull.by(world.maintainer).review("/merge-train hold see my review")
    assert stable(await world.reply(pull)) == snapshot("""\
Recorded:

- app#1 “Change” is held. Reason: “see my review”\
""")
    await pull.push({"more.txt": "more\n"})
    await world.sweep()
    await pull.by(world.maintainer).review("/merge-train override fine", commit_id=reviewed)
    assert "you may not have seen" in await world.reply(pull)
    assert await verdict(world, pull) == (BLOCKED, "Held: see my review")


async def test_a_command_on_an_issue_names_its_pull_request(world):
    app = await world.repo()
    pull, issue = await app.open_pull("Change"), await app.open_issue("Release")
    assert stable(await world.command(issue, "/merge-train hold wait")) == snapshot("""\
This is an issue, so the command must name a pull request. Write it on the pull request, or name one, as in `/merge-train #12 needs #11`.

Nothing was changed.\
""")
    await world.command(issue, "/merge-train #1 hold wait")
    assert await conclusions(world, pull) == [BLOCKED]


async def test_commands_past_the_rate_are_refused_and_say_the_limit(world, monkeypatch):
    monkeypatch.setattr(dispatch, "MOST_POSTS_A_MINUTE", 2)
    pull = await (await world.repo()).open_pull("Change")
    for _ in range(5):
        await pull.by(world.outsider).comment("/merge-train help")
    await world.settle()
    *helps, refusal = world.take_replies()
    assert len(helps) == 2
    assert stable(refusal) == snapshot(
        "Without write access, one person may write 2 comments with commands in an hour, so this one did not run. Any more in that time get no reply."
    )
    await world.advance(61)
    for by in (world.outsider, *[world.maintainer] * 3):
        await pull.by(by).comment("/merge-train help")
    await world.settle()
    *helps, refusal = world.take_replies()
    assert len(helps) == 2
    assert stable(refusal) == snapshot(
        "One person may write 2 comments with commands in a minute, so this one did not run. Repeat it in a minute. A comment may hold several commands, one on each line."
    )
    await world.advance(61)
    assert "override" in await world.command(pull, "/merge-train help")
    await world.advance(3600)
    assert "override" in await world.command(pull, "/merge-train help", by=world.outsider)


async def test_a_command_that_meets_a_fault_holds_up_no_other(world, monkeypatch):
    async def broken(call, command):
        raise KeyError("a fault")

    monkeypatch.setitem(handlers.HANDLERS, HelpCommand, broken)
    world.allow_errors()
    pull = await (await world.repo()).open_pull("Change")
    assert stable(await world.command(pull, "/merge-train help")) == snapshot(
        "The bot hit an internal error, so that command changed nothing. Tell whoever runs merge-train: the error is in its log."
    )
    await world.command(pull, "/merge-train hold wait")
    assert await conclusions(world, pull) == [BLOCKED]


async def test_lines_as_people_type_them(world):
    vllm, b12x, _ = await world.project()
    await b12x.open_pull("Kernel")
    await vllm.open_pull("Base")
    body = "\ufeff- [ ] **Depends-On:**\u00a0#1 and b12x #1\r\n\r\nAfter: 12 ms\r\nTwin:\r\n"
    pull = await vllm.open_pull("User", body=body)
    assert await verdict(world, pull) == (BLOCKED, "Waits for vllm#1 in canonical (and 1 more)")
    await pull.edit(body="Depends-On: b12x#1, #1")
    assert await verdict(world, pull) == (FAILED, "Line 1 of the description cannot be read")
    assert stable((await world.check(pull)).summary) == snapshot("""\
- ❌ **Line 1 of the description cannot be read**

  Which repository does `#1` mean in `Depends-On`? Another repository is named beside it. Write `b12x#1`, or put this repository's name before it.

  *From the description of vllm#2, line 1.*\
""")


async def test_peoples_words_stay_words(world):
    app = await world.repo()
    await app.open_pull("@maintainer <img src=x> [a](b) **bold** #5")
    pull = await app.open_pull("User", body="Depends-On: #1")
    comment = await world.status_comment(pull)
    assert r"@⁠maintainer \<img src=x\> \[a\](b) \*\*bold\*\* #⁠5" in comment


async def test_an_override_straight_after_a_push_to_ones_own_branch_counts(world):
    pull = await (await world.repo()).open_pull("Change", body="Do-Not-Merge: not yet")
    await world.settle()
    world.webhooks.hold()
    await pull.push({"more.txt": "more\n"})
    await pull.comment("/merge-train override fine")
    world.allow_errors()
    world.faults.fail("GET .*/pulls/1$", 429, times=None, retry_after=30)
    world.webhooks.restore()
    await world.settle()
    await world.recover()
    assert (await world.reply(pull)).startswith("Waived")
    assert await conclusions(world, pull) == [PASSED]


async def test_an_override_of_one_hold_does_not_waive_the_next_in_the_same_place(world):
    pull = await (await world.repo()).open_pull("Change", body="Do-Not-Merge: after lunch")
    await world.command(pull, "/merge-train override lunch is over")
    await pull.edit(body="Do-Not-Merge: it loses data")
    assert await verdict(world, pull) == (BLOCKED, "Held: it loses data")


@pytest.mark.parametrize("late", ["app", "lib"])
async def test_a_command_waits_for_a_repository_that_has_just_agreed_to_join(
    world, monkeypatch, late
):
    configs = {"app": "repos: {app: acme/app, lib: acme/lib}\n", "lib": "project: acme/app\n"}
    (early,) = configs.keys() - {late}
    here, there = await world.repo(early, config=configs[early]), await world.repo(late)
    pull, other = await here.open_pull("Here"), await there.open_pull("There")
    await world.settle()
    taken_up, wait = asyncio.Event(), pending.wait_for_joining_repos

    async def watched(*args):
        taken_up.set()
        return await wait(*args)

    monkeypatch.setattr(pending, "wait_for_joining_repos", watched)
    monkeypatch.setattr(ordering, "_MOST_PAUSES", 10**6)
    world.faults.before(rf"/acme/{late}\.git/", taken_up.wait)
    await there.commit("main", {CONFIG: configs[late]})
    await pull.comment("/merge-train take app#1 with lib#1")
    assert (await world.reply(pull)).startswith("Recorded")
    assert await conclusions(world, pull, other) == [BLOCKED, BLOCKED]


async def test_a_rule_for_a_renamed_channel_does_not_lapse_in_silence(world):
    app = await world.repo(config="channels: {beta: {branches: main}}\n")
    pull = await app.open_pull("Change")
    await app.open_pull("Needed")
    await world.command(pull, "/merge-train needs #2 in beta")
    await app.commit("main", {".github/merge-train.yml": "channels: {next: {branches: main}}\n"})
    gone = "A rule is limited to `beta`, which is no longer a channel"
    assert await verdict(world, pull) == (FAILED, gone)
    await world.command(pull, "/merge-train forget")
    assert await conclusions(world, pull) == [PASSED]


async def test_commands_run_in_the_order_they_were_written_across_repositories(world):
    vllm, b12x, _ = await world.project()
    pull, issue = await vllm.open_pull("Change"), await b12x.open_issue("Release")
    await world.settle()
    with world.unheard():
        await issue.comment("/merge-train vllm#1 hold wait")
    assert (await world.command(pull, "/merge-train unhold")).startswith("Forgotten")
    assert (await world.reply(issue)).startswith("Recorded")
    assert await conclusions(world, pull) == [PASSED]

    world.faults.fail("GET .*/b12x/pulls/1$", 422, times=None)
    await issue.comment("/merge-train vllm#1 hold never read")
    await pull.comment("/merge-train hold wait")
    assert await conclusions(world, pull) == [PASSED]
    await world.advance(60)
    assert (await world.reply(pull)).startswith("Recorded")


async def test_a_command_waits_for_an_older_one_on_a_thread_that_could_not_be_read(world):
    app = await world.repo()
    first, second = await app.open_pull("First"), await app.open_pull("Second")
    await world.settle()
    fault = world.faults.fail("GET .*/pulls/1$", 422, times=None)
    await first.comment("/merge-train #2 hold wait")
    await second.comment("/merge-train unhold")
    await world.settle()
    fault.end()
    await world.advance(10)
    assert await conclusions(world, second) == [PASSED]
    assert (await world.reply(first)).startswith("Recorded")
    assert (await world.reply(second)).startswith("Forgotten")
