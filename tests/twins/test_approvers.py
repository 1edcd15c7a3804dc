"""On a pull request that the bot opens, whoever wrote the change is no approver."""

import pytest
from inline_snapshot import snapshot

from rules.keys import PullKey
from rules.train.causes import ReasonCode
from rules.train.protection import ReviewRules
from rules.train.reviews import Review, ReviewFacts, find_review_waits
from tests.audit.stories import audit_issue
from tests.checks.reading import BLOCKED, PASSED, conclusions, verdict
from tests.support.replies import stable
from tests.train.stories import add_ci, config, one_repo, queue, state
from tests.twins.lines import a
from tests.twins.test_port import PORT, landed, two_lines
from tests.twins.test_reverts import world_lanes  # noqa: F401

FAST = a(l3="fast")
ONE, OWNERS = ReviewRules(1), ReviewRules(code_owners=True)


@pytest.mark.parametrize(
    ("rules", "authors", "approvers", "expected"),
    [
        (ONE, [{"ann"}], ["Ann"], [ReasonCode.APPROVALS]),
        (ONE, [{"ann"}], ["Ann", "bob"], []),
        (ReviewRules(2), [{"ann"}], ["ann", "bob"], [ReasonCode.APPROVALS]),
        (ReviewRules(), [{"ann"}], ["ann"], []),
        (ReviewRules(last_push=True), [{"ann"}], ["ann"], [ReasonCode.FRESH_APPROVAL]),
        (OWNERS, [{"ann"}], ["ann", "bob"], [ReasonCode.CODE_OWNERS]),
        # Two people's changes: each may approve the other's.
        (ONE, [{"ann"}, {"bob"}], ["bob"], [ReasonCode.APPROVALS]),
        (ONE, [{"ann"}, {"bob"}], ["ann", "bob"], []),
        # An unknown author may be any one of the approvers.
        (ONE, [{None}], ["ann"], [ReasonCode.APPROVALS]),
        (ONE, [{None}], ["ann", "bob"], []),
        (ONE, [{None, "ann"}], ["ann", "bob"], [ReasonCode.APPROVALS]),
        (OWNERS, [{None}], ["ann", "bob"], [ReasonCode.CODE_OWNERS]),
    ],
)
def test_whose_approval_counts(rules, authors, approvers, expected):
    reviews = [Review(login, "APPROVED", "head") for login in approvers]
    pull = ReviewFacts(
        PullKey(1, 2),
        "head",
        "bot[bot]",
        reviews,
        pusher="bot[bot]",
        owners=[("@ann",)],
        authors=tuple(map(frozenset, authors)),
    )
    assert [cause.code for cause in find_review_waits(rules, pull)] == expected


def test_the_author_can_still_request_changes():
    reviews = [Review("ann", "CHANGES_REQUESTED", "head"), Review("bob", "APPROVED", "head")]
    pull = ReviewFacts(PullKey(1, 2), "head", "bot[bot]", reviews, authors=(frozenset(["ann"]),))
    assert [cause.code for cause in find_review_waits(ONE, pull)] == [ReasonCode.CHANGES_REQUESTED]


async def dismiss(pull, review):
    path = f"/pulls/{pull.number}/reviews/{review['id']}/dismissals"
    await pull.repo.request("PUT", path, {"message": "No longer"})


async def test_a_twin_waits_for_a_second_person_and_its_check_follows_the_reviews(world):
    add_ci(world)
    app = await two_lines(world, config(approvals=1))
    original = await landed(app.by(world.contributor), "Speed up", FAST)
    await world.command(original, PORT)
    twin = await app.pull(2)
    await twin.edit(body="Nothing says where this is from.")
    assert await conclusions(world, twin) == [PASSED]

    await twin.by(world.contributor).approve()
    assert await verdict(world, twin) == (BLOCKED, "Needs an approval from someone else")
    await world.command(twin, "/merge-train override mine is fine", by=world.contributor)
    second = await twin.approve()
    assert await conclusions(world, twin) == [PASSED]
    await dismiss(twin, second)
    assert await conclusions(world, twin) == [BLOCKED]

    await queue(world, twin)
    assert stable(await world.status_comment(twin)) == snapshot("""\
**merge-train:** this is queued.

**Train:** queued, and waiting.

app#2 needs 1 more approval from people with write access. contributor wrote the change, and nobody's approval counts for their own.

- ⏳ **Needs an approval from someone else**

  contributor wrote the change, and nobody's approval counts for their own.

  **Next:** Ask another person with write access for a review.

- ▫️ **Looks like a twin of app#1**

  app#1 “Speed up” makes the same change in another channel.

  **Next:** Add `Twin: app#1` to the description. Until then the two share no rules.

`/merge-train help`\
""")
    assert await state(twin) == "open"
    await twin.approve()
    await world.settle()
    assert await state(twin) == "merged"


async def test_so_does_a_port_of_a_port_where_protection_asks_for_an_approval(world):
    app = await two_lines(world, "  stable: {branches: stable}\n")
    await app.branch("stable")
    await app.protect("stable", approvals=1)
    await world.command(await landed(app, "Speed up", FAST), PORT)
    twin = await app.pull(2)
    await world.command(twin, f"{PORT} stable")
    again = await app.pull(3)
    for pull in (twin, again):
        await pull.approve()
    assert await conclusions(world, twin, again) == [PASSED, BLOCKED]


async def test_so_does_the_port_of_a_bare_commit_and_unread_reviews_block(world):
    app = await two_lines(world, config(approvals=1))
    await app.commit("beta", FAST)
    issue = await audit_issue(world, app)
    await world.command(issue, PORT)
    twin = await app.pull(2)
    await twin.approve()
    assert stable((await world.check(twin)).summary) == snapshot("""\
- ⏳ **Needs an approval from someone else**

  maintainer wrote the change, and nobody's approval counts for their own.

  **Next:** Ask another person with write access for a review.

- ▫️ **Same change as its twin app@<sha>**

  This was compared with app@<sha>, for app's `beta`.

  *From the description of app#2, line 1.*\
""")

    world.allow_errors()  # The audit shows the twin's reviews, so it waits for them.
    fault = world.faults.fail(r"GET .*/reviews", times=None)
    await twin.by(world.contributor).approve()
    assert await verdict(world, twin) == (BLOCKED, "Its approvals cannot be checked")
    fault.end()
    await world.recover()
    assert await conclusions(world, twin) == [PASSED]


async def test_so_does_a_combined_pull_request(world):
    app = await one_repo(world, landing="api", method="squash")
    world.sandbox.ci.jobs[0].branches = ["*"]
    await app.protect(checks=["ci", "merge-train / main"], approvals=1)
    for title, body in (("First", ""), ("Second", "Take-With: #1")):
        pull = await app.by(world.contributor).open_pull(title, body=body)
        await pull.by(world.maintainer).approve()
    await queue(world, pull)
    await world.settle()
    combined = await app.pull(3)
    await combined.by(world.contributor).approve()
    assert stable((await world.check(combined)).summary) == snapshot("""\
It has been queued. The bot's comment on the pull request says how far it is.

- ⏳ **Needs an approval from someone else**

  contributor wrote the change, and nobody's approval counts for their own.

  **Next:** Ask another person with write access for a review.

- ⏳ **Lands only together with app#1 and app#2**

  It is one unit with app#1 “First” and app#2 “Second”.

  **Next:** Leave the merging to the bot.

  *From the description of app#2, line 1.*

- ▫️ **Carries commits of app#1 and app#2**

  So the holds, dependencies and units of app#1 “First” and app#2 “Second” apply to it too.\
""")
    assert await state(combined) == "open"
    await combined.approve()
    await world.settle()
    assert await state(combined) == "merged"
    assert all(reply.startswith("**Landed**") for reply in world.take_replies())


async def test_the_check_is_not_green_at_the_moment_when_the_author_approves(world):
    """Auto-merge would act on that approval before the bot has heard of it."""
    add_ci(world)
    world.sandbox.ci.jobs[0].branches = ["*"]
    app = await two_lines(world, config(landing="api"))
    await app.protect(checks=["ci", "merge-train / main"], approvals=1)
    await world.command(await landed(app.by(world.contributor), "Speed up", FAST), PORT)
    twin = await app.pull(2)
    await world.settle()
    with world.unheard():
        await twin.by(world.contributor).approve()
    assert await conclusions(world, twin) == [BLOCKED]
    assert stable(await world.command(twin, "/merge-train status")) == snapshot("""\
### Order to merge in: canonical

1. **app#2 “Speed up \\[canonical\\]”** (Needs an approval from someone else)

### Order to merge in: beta

Nothing is open.\
""")

    await queue(world, twin)
    await twin.approve()
    await world.settle()
    assert await state(twin) == "merged"


async def test_replies_agree_with_the_check_of_a_frozen_channel(world):
    app = await one_repo(world)
    pull = await app.open_pull("Change")
    await world.command(pull, "/merge-train freeze release")
    status = await world.command(pull, "/merge-train status")
    assert stable(status) == snapshot("""\
### The train

`main` was frozen by maintainer (“release”). Until `/merge-train unfreeze`, only `/merge-train add hotfix` on a pull request lands there.

### Order to merge in: main

After the freeze: app#1.\
""")
    assert stable(await world.command(pull, "/merge-train override please")) == snapshot("""\
There is nothing here that an override can waive.

An override does not waive this:

- ⏳ **`main` is frozen: release**

  maintainer froze it.

  **Next:** Wait for `/merge-train unfreeze main`, or queue an urgent fix with `/merge-train add hotfix`.\
""")
