"""Rules that GitHub enforces on the App: they are met, or named before anything is spent."""

import pytest
from inline_snapshot import snapshot

from bot.github import reviews
from rules.config.settings import LandingMode, TrainSettings
from rules.train.protection import CommitPattern, Protection, ProtectionRule, merge_requirements
from tests.github.scripted import reply, scripted_github
from tests.support.replies import stable
from tests.train.fake_project import APP
from tests.train.stories import builds, ci_finishes, one_repo, queue, state, subjects, two_repos

TOOL = {"tool": "CodeQL", "alerts_threshold": "errors", "security_alerts_threshold": "all"}
SCANNING = {"code_scanning": {"code_scanning_tools": [TOOL]}}
CONVENTIONAL = {"commit_message_pattern": {"operator": "regex", "pattern": "^(fix|feat): "}}


async def unit(app, lib):
    """`lib` moves first."""
    return await lib.open_pull("Lib"), await app.open_pull(
        "App", body="Take-With: lib#1\nDepends-On: lib#1"
    )


async def test_a_head_that_must_be_up_to_date_and_is_not_keeps_its_whole_unit_out(world):
    app, lib = await two_repos(world, landing="api")
    world.sandbox.ci.jobs[0].branches = ["*"]
    await app.protect(checks=["ci"], strict=True)
    first, second = await unit(app, lib)
    await app.commit("main", {"later.txt": "x\n"})
    await queue(world, second)
    assert (await state(first), builds(world)) == ("open", [])
    assert stable(await world.status_comment(second)) == snapshot("""\
**merge-train:** this is queued. It is behind its branch.

**Train:** queued, and waiting. It goes with lib#1.

app#1 is behind app's `main`, which takes only pull requests that are up to date. Update its branch, and queue it again. Or turn off “Require branches to be up to date before merging”, as the train tests each change on the tip.

- ⏳ **Lands only together with lib#1**

  It is one unit with lib#1 “Lib”.

  *From the description of app#1, line 1.*

- ▫️ **Within its unit, it lands after lib#1**

  *From the description of app#1, line 2.*

`/merge-train help`\
""")


async def test_a_unit_waits_for_code_scanning_in_its_second_repository(world):
    app, lib = await two_repos(world, landing="api")
    await app.add_ruleset(rules=SCANNING)
    first, second = await unit(app, lib)
    await queue(world, second)
    assert (await state(first), builds(world)) == ("open", [])
    assert stable(await world.status_comment(second)) == snapshot("""\
**merge-train:** this is queued. GitHub would not merge it yet.

**Train:** queued, and waiting. It goes with lib#1.

GitHub would not merge app#1 yet, and its merge box says why. Only GitHub can judge `code_scanning` in the ruleset `Rules 1 for main`.

- ⏳ **Lands only together with lib#1**

  It is one unit with lib#1 “Lib”.

  *From the description of app#1, line 1.*

- ▫️ **Within its unit, it lands after lib#1**

  *From the description of app#1, line 2.*

`/merge-train help`\
""")
    result = {"name": "CodeQL", "head_sha": await second.head(), "conclusion": "success"}
    await app.by(world.sandbox.other_app("scanner", checks="write")).request(
        "POST", "/check-runs", result
    )
    await world.settle()
    assert (await state(first), await state(second)) == ("merged", "merged")


async def test_a_unit_is_declined_where_the_bots_own_check_hides_githubs_verdict(world):
    app, lib = await two_repos(world, landing="api")
    await app.add_ruleset(rules=SCANNING, checks=["merge-train / main"])
    _, second = await unit(app, lib)
    assert stable(await world.command(second, "/merge-train")) == snapshot("""\
GitHub could refuse the merge into app's `main` after another repository has moved. Only it can judge `code_scanning` in the ruleset `Rules 1 for main`, and it does not tell while the bot's required check is blocked, as a unit's is. Merge the unit by hand, or let the App bypass that ruleset, and list the rule under `may_bypass`.

Nothing was queued. Repeat the command once that is fixed.\
""")


async def test_a_push_that_code_scanning_would_refuse_is_not_tested(world):
    app = await one_repo(world, landing="push")
    await app.add_ruleset(rules=SCANNING)
    assert stable(await world.command(await app.open_pull("It"), "/merge-train")) == snapshot("""\
The App may not move app's `main`.

- The ruleset `Rules 1 for main` has the rule `code_scanning`, which only GitHub can judge: add the App to its bypass list, with “Always allow”, and list `code_scanning` under `may_bypass`.

Or leave protection as it is, and take `landing: push` out of `.github/merge-train.yml`.

Nothing was queued. Repeat the command once that is fixed.\
""")


@pytest.mark.parametrize(
    ("landing", "told"),
    [
        (
            "push",
            snapshot("""\
**Left the train.** app#1 would bring app's `main` a commit that breaks `commit_message_pattern` in the ruleset `Rules 1 for main`. Change the commit, or the title for a squash, and queue it again. If the bot's own words or address are at fault, choose another `method`, widen the pattern, or let the App bypass that ruleset, and list the rule under `may_bypass`.

```
Author: 5000000002+maintainer@users.noreply.example.com
Committer: merge-train[bot]@users.noreply.github.com

Whatever (#1)

Merge-Train: #1, entry 1, queued by maintainer
```\
"""),
        ),
        (
            "api",
            snapshot("""\
**Left the train.** app#1 would bring app's `main` a commit that breaks `commit_message_pattern` in the ruleset `Rules 1 for main`. Change the commit, or the title for a squash, and queue it again. If the bot's own words or address are at fault, choose another `method`, widen the pattern, or let the App bypass that ruleset, and list the rule under `may_bypass`.

```
Author: 5000000002+maintainer@users.noreply.example.com
Committer: noreply@github.com

Whatever (#1)

Merge-Train: #1, entry 1, queued by maintainer
```\
"""),
        ),
    ],
    ids=["push", "api"],
)
async def test_a_commit_message_is_held_to_its_pattern_before_ci(world, landing, told):
    app = await one_repo(world, landing=landing, method="squash")
    await app.add_ruleset(rules=CONVENTIONAL)
    bad, good = await app.open_pull("Whatever"), await app.open_pull("fix: it")
    await queue(world, bad)
    assert stable(await world.reply(bad)) == told
    assert builds(world) == []
    await queue(world, good)
    assert await subjects(app) == ["fix: it (#2)"]
    assert "Merge-Train: #2" in (await app.log())[0]["commit"]["message"]
    world.take_replies()


async def test_a_pattern_that_comes_during_ci_moves_no_repository(world):
    app, lib = await two_repos(world)
    first, second = await unit(app, lib)
    world.sandbox.ci.hold()
    await queue(world, second)
    await app.add_ruleset(rules=CONVENTIONAL)
    await ci_finishes(world)
    assert await state(first) == "open"
    assert any("`commit_message_pattern`" in each for each in world.take_replies())


@pytest.mark.parametrize(
    ("operator", "text", "negate", "met"),
    [
        ("starts_with", "fix", False, True),
        ("starts_with", "body", False, False),
        ("ends_with", "body", False, True),
        ("contains", "it", True, False),
        ("regex", "^body", False, False),
        ("regex", "(?m)^body$", False, True),
        ("regex", "(?!unreadable)", True, False),
        ("new_operator", "fix", True, False),
    ],
)
def test_patterns(operator, text, negate, met):
    pattern = CommitPattern(ProtectionRule("commit_message_pattern"), operator, text, negate)
    assert pattern.is_met_by("fix: it\n\nbody\n") is met


def test_github_is_asked_for_nothing_that_it_would_refuse_every_time():
    protection = Protection(up_to_date=True, unjudged=(ProtectionRule("required_signatures"),))
    settings = TrainSettings(required_checks=(), landing=LandingMode.API)
    policy = merge_requirements(APP, settings, protection, ["rebase"])
    assert (policy.settings.slots, [each.code for each in policy.problems]) == (
        1,
        ["method_barred"],
    )


@pytest.mark.parametrize("resolved", [True, False])
async def test_conversations_count_only_until_they_are_resolved(resolved):
    def page(resolved, more):
        paging = {"hasNextPage": more, "endCursor": "next"}
        threads = {"nodes": [{"isResolved": resolved}], "pageInfo": paging}
        return reply({"data": {"repository": {"pullRequest": {"reviewThreads": threads}}}})

    async with scripted_github() as script:
        script.on("GET /repos/acme/app/pulls/1/comments?per_page=100", reply([{}]))
        script.on("POST /api/graphql", page(True, more=True), page(resolved, more=False))
        assert await reviews.has_unresolved_threads(script.repo, 1) is not resolved
        assert script.seen[-1].body["variables"]["after"] == "next"
