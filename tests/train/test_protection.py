"""Protected branches, reviews, and landing through GitHub's API."""

import pytest
from inline_snapshot import snapshot

from rules.config.settings import LandingMode, TrainSettings
from rules.train.causes import ReasonCode
from rules.train.protection import Protection, ProtectionRule, merge_requirements
from tests.site.visiting import Visitor
from tests.support.replies import stable
from tests.train.fake_project import APP
from tests.train.stories import (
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
    tree,
    two_repos,
    updates,
)

BOT = "merge-train[bot]"


async def test_with_no_config_it_lands_on_what_protection_requires(world):
    add_ci(world)
    app = await world.repo()
    await app.protect(checks=["ci", "merge-train / main"])
    pull = await app.open_pull("It")
    await queue(world, pull)
    assert await state(pull) == "merged"


async def test_queueing_says_exactly_what_keeps_the_app_from_pushing(world):
    app = await one_repo(world, landing="push")
    await app.protect(approvals=1)
    await app.add_ruleset(approvals=1)
    reply = await world.command(await app.open_pull("It"), "/merge-train")
    assert reply == (
        "The App may not move app's `main`.\n\n"
        "- Branch protection requires a pull request: add the App under “Allow specified actors to bypass required pull requests”.\n"
        "- The ruleset `Rules 1 for main` requires a pull request: add the App to its bypass list, with “Always allow”.\n\n"
        "Or leave protection as it is, and take `landing: push` out of `.github/merge-train.yml`.\n\n"
        "Nothing was queued. Repeat the command once that is fixed."
    )


async def test_review_rules_that_cannot_be_read_are_never_taken_for_none(world):
    app = await one_repo(world)
    await app.protect(approvals=1, bypass=[BOT])
    world.sandbox.set_permissions(administration=None)
    world.sandbox.expire_tokens()
    assert stable(await world.command(await app.open_pull("It"), "/merge-train")) == snapshot("""\
The App may not read the review rules of app's `main`. Grant it the Administration (read) permission, or set `train: {approvals: 1}` in `.github/merge-train.yml`.

Nothing was queued. Repeat the command once that is fixed.\
""")


async def test_a_unit_that_changes_workflows_leaves_with_the_fix_and_the_rest_go_on(world):
    app = await one_repo(world, slots=1)
    files = {".github/workflows/ci.yml": "on: push\n"}
    workflow = (await app.by(world.outsider).open_pull("Workflow", files, fork=True)).by(
        world.maintainer
    )
    await workflow.approve()
    other = await app.open_pull("Other")
    world.sandbox.set_permissions(workflows=None)
    world.sandbox.expire_tokens()
    await queue_at_once(world, workflow, other)
    assert stable(await world.reply(workflow)) == snapshot(
        "**Left the train.** GitHub refused the push for app's `main`, as it changes a workflow. Grant the App the Workflows (write) permission, and accept that on its installation. `/merge-train retry` tries again."
    )
    assert await subjects(app) == ["Merge pull request #2"]


async def test_protection_that_refuses_the_landing_is_quoted_and_children_are_put_back(world):
    app, lib = await two_repos(world, landing="push")
    pull = await app.open_pull("It")
    child = await app.open_pull("Child", base=pull.branch)
    world.sandbox.ci.hold()
    await queue(world, pull)
    world.faults.before("POST /acme/app.git/git-receive-pack", lambda: app.protect(approvals=1))
    await ci_finishes(world)

    assert stable(await world.reply(pull)) == snapshot("""\
**Left the train.** The App may not move app's `main`.

- Branch protection requires a pull request: add the App under “Allow specified actors to bypass required pull requests”.

Or leave protection as it is, and take `landing: push` out of `.github/merge-train.yml`.\
""")
    assert (await child.get())["base"]["ref"] == pull.branch
    await queue(world, await lib.open_pull("Elsewhere"))
    assert (await subjects(app), await subjects(lib)) == ([], ["Merge pull request #1"])


async def test_the_bypass_never_gets_round_a_code_owner(world):
    app = await one_repo(world, {"CODEOWNERS": "*.py @owner\n*.c @acme/core\n"})
    owner = world.sandbox.person("owner", "write")
    await app.add_ruleset(approvals=1, code_owners=True, bypass={world.sandbox.app.id: "always"})
    python, c = [
        await app.by(world.contributor).open_pull("It", {path: "x\n"}) for path in ("a.py", "a.c")
    ]
    await queue(world, python, c)
    await python.by(world.outsider).approve()
    assert stable(await world.status_comment(python)) == snapshot("""\
**merge-train:** this is queued. Needs an approval (and 1 more).

**Train:** queued, and waiting.

app#1 needs 1 more approval from people with write access.

app#1 needs the approval of a code owner: `@owner`.

**Next:** Ask someone with write access for a review.

`/merge-train help`\
""")

    for pull in (python, c):
        await pull.by(world.maintainer).approve()
    assert stable(await world.status_comment(python)) == snapshot("""\
**merge-train:** this is queued. Needs a code owner's approval.

**Train:** queued, and waiting.

app#1 needs the approval of a code owner: `@owner`.

**Next:** Ask `@owner` for a review.

`/merge-train help`\
""")
    assert stable(await world.status_comment(c)) == snapshot("""\
**merge-train:** this is queued. The bot cannot judge a review rule.

**Train:** queued, and waiting.

The bot cannot judge a review rule for app#2, and never bypasses one. Branch protection asks for a code owner's approval, and the bot cannot tell who they are; the organization permission Members (read) lets it read teams. Merge it by hand, or let GitHub judge: take away the App's bypass, so that it lands through the API. For a unit of several repositories, the bot's own check must then not be required.

`/merge-train help`\
""")
    assert builds(world) == []
    await python.by(owner).approve()
    await world.settle()
    assert (await state(python), await state(c)) == ("merged", "open")


async def test_the_last_push_needs_an_approval_of_its_own(world):
    app = await one_repo(world)
    await app.protect(approvals=1, last_push_approval=True, bypass=[BOT])
    pull = await app.by(world.contributor).open_pull("It")
    await pull.by(world.maintainer).approve()
    await pull.push({"more.txt": "x\n"})
    await queue(world, pull)
    assert stable(await world.status_comment(pull)) == snapshot("""\
**merge-train:** this is queued. Needs an approval of its latest commit.

**Train:** queued, and waiting.

app#1 needs a new approval of its latest commit, from someone who did not push it.

`/merge-train help`\
""")
    await pull.by(world.maintainer).approve()
    await world.settle()
    assert await state(pull) == "merged"


async def test_a_bypassed_rule_that_the_train_cannot_judge_stops_it_until_the_config_waives_it(
    world,
):
    app = await one_repo(world, landing="push")
    pull, later = await app.open_pull("It"), await app.open_pull("Later")
    world.sandbox.ci.hold()
    await queue(world, pull)
    await app.add_ruleset(rules=["required_signatures"], bypass={world.sandbox.app.id: "always"})
    await ci_finishes(world)
    assert await state(pull) == "open"
    assert await world.command(later, "/merge-train") == (
        "A landing on app's `main` would skip what the App can bypass and the train cannot judge.\n\n"
        "- `required_signatures`, in the ruleset `Rules 1 for main`\n\n"
        "Move that to a ruleset which the App cannot bypass. Or, if landings need not meet it, say so in `.github/merge-train.yml`:\n\n"
        '```yaml\ntrain:\n  may_bypass: ["required_signatures"]\n```\n\n'
        "Nothing was queued. Repeat the command once that is fixed."
    )
    waiver = "version: 1\n" + config(may_bypass="[required_signatures]")
    await app.commit("main", {".github/merge-train.yml": waiver})
    await world.settle()
    assert await state(pull) == "merged"


@pytest.mark.parametrize(
    ("landing", "problems"), [("push", []), ("api", [ReasonCode.RULE_SKIPPED])]
)
def test_a_bypass_for_pull_requests_only_skips_a_rule_only_where_github_merges(landing, problems):
    protection = Protection(skipped_by_api=(ProtectionRule("code_scanning", "Security"),))
    settings = TrainSettings(required_checks=(), landing=LandingMode(landing))
    policy = merge_requirements(APP, settings, protection, ["merge"])
    assert [each.code for each in policy.problems] == problems


async def api_repo(world, **train):
    app = await one_repo(world, landing="api", **train)
    world.sandbox.ci.jobs[0].branches = ["*"]
    await app.protect(checks=["ci", "merge-train / main"], approvals=1)
    return app


async def approved(world, app, title, **options):
    pull = await app.by(world.contributor).open_pull(title, **options)
    await pull.by(world.maintainer).approve()
    return pull.by(world.maintainer)


async def test_api_landing_merges_one_by_one_with_no_bypass_and_no_second_test(world):
    app = await api_repo(world, method="squash")
    pulls = [await approved(world, app, title) for title in ("One", "Two")]
    await queue_at_once(world, *pulls)
    assert [await state(each) for each in pulls] == ["merged", "merged"]
    assert len(builds(world)) == 2
    assert await tree(app) == builds(world)[-1].tree


async def test_api_landing_takes_a_unit_as_one_combined_pull_request(world):
    app = await api_repo(world)
    first = await approved(world, app, "First")
    second = await approved(world, app, "Second", body="Take-With: #1")
    await queue(world, second)
    status = await world.status_comment(first)
    assert stable(status) == snapshot("""\
**merge-train:** this is queued. Waits for the pull request that lands its unit.

**Train:** being tested as `merge-train/main/1`, first in line. It goes with app#2.

It lands as app#3, which waits for the reviews and checks that protection asks of every pull request. Nobody's approval counts for their own change.

- ⏳ **Lands only together with app#2**

  It is one unit with app#2 “Second”.

  *From the description of app#2, line 1.*

`/merge-train help`\
""")
    assert "[app#3](" in status

    combined = await app.pull(3)
    await combined.approve()
    await world.settle()
    assert [await state(each) for each in (first, second, combined)] == ["merged"] * 3
    async with Visitor(world) as visitor:
        assert (await visitor.json("/projects/acme/app"))["recent_merges"] == [], (
            "None was merged by hand."
        )
    assert len(await updates(app)) == 1
    assert await candidate_branches(app) == []


async def test_api_landing_stops_the_channel_when_github_made_another_tree(world):
    app = await api_repo(world)
    pull, later = await approved(world, app, "It"), await approved(world, app, "Later")
    world.faults.before(r"PUT .*/merge$", lambda: app.commit("main", {"raced.txt": "x\n"}))
    await queue(world, pull)
    assert stable(await world.reply(pull)) == snapshot(
        "🚨 **The train has stopped.** GitHub merged app#1 as `<sha>`, whose tree is not the one that was tested, so the train has stopped on app's `main`. Test that commit, then comment `/merge-train unfreeze`."
    )

    await queue(world, later, command="/merge-train add hotfix")
    assert await state(later) == "open"
    await world.command(later, "/merge-train unfreeze")
    assert await state(later) == "merged"


async def test_api_landing_reads_the_pull_request_after_an_unclear_reply(world):
    app = await api_repo(world)
    pull = await approved(world, app, "It")
    world.faults.fail(r"PUT .*/merge$", 405, message="Base branch was modified.")
    world.faults.fail(r"PUT .*/merge$", 502, after_effect=True)
    await queue(world, pull)
    assert await state(pull) == "merged"
    assert len(await updates(app)) == 1


@pytest.mark.parametrize("landing", ["push", "api"])
async def test_a_native_stack_lands_through_its_own_api_or_is_declined(world, landing):
    app = await one_repo(world, landing=landing)
    bottom = await app.open_pull("Bottom")
    await app.stack(bottom, await app.open_pull("Top", base=bottom.branch))
    reply = await world.command(bottom, "/merge-train")
    if landing == "push":
        assert stable(reply) == snapshot("""\
app#1 is in a native GitHub stack, which only GitHub's API can merge, one pull request at a time. Unstack it, or set `train: {landing: api}` and queue it by itself.

Nothing was queued. Repeat the command once that is fixed.\
""")
    else:
        await world.advance(3)
        assert await state(bottom) == "merged"
        assert world.sandbox.app_requests(r"PUT .*/merge-async")
