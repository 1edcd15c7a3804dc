"""After a push, the bot closes the issues and deletes the branch, as the merge button would."""

import pytest
from inline_snapshot import snapshot

from rules.language.closing import closing_references
from rules.train.messages import keywords_digest
from tests.support.replies import stable
from tests.train.stories import add_ci, ci_finishes, config, one_repo, queue, state

PUSH = "POST /acme/app.git/git-receive-pack"


@pytest.mark.parametrize(
    ("body", "closed"),
    [
        ("Fixes #7, #8 and CLOSES: #9. fixed #7", "#7 #9"),
        ("- **Resolves** Acme/Lib#7", "acme/lib#7"),
        ("Fix https://github.com/acme/lib/issues/7", "acme/lib#7"),
        ("Closes [it](https://github.com/acme/lib/issues/7)", "acme/lib#7"),
        ("Fixes https://example.com/acme/lib/issues/7", ""),
        ("See #7. Prefixes #8. Fixes #9th. Fixes issue #10", ""),
        ("`Fixes #7` <!-- Fixes #8 -->\n\n> Fixes #9\n\n```\nFixes #10\n```", ""),
    ],
)
def test_closing_keywords(body, closed):
    assert " ".join(map(str, closing_references(body, "https://github.com"))) == closed


@pytest.mark.parametrize(
    ("title", "body", "same"),
    [
        ("Fix it", "Why.\r\n\r\nCloses #1, see #3 <!-- Fixes #2 -->", True),
        ("Fix #3", "Fixes #1 <!-- Fixes #2 -->", False),
        ("Approved-by: admin", "Fixes #1 <!-- Fixes #2 -->", False),
        ("It", "Fixes #1 Fixes #2", False),
        ("It", "Fixes #1 <!-- Fixes #2 --> `fixes acme/lib#3`", False),
        ("It", "Fixes #1 <!-- Fixes #2 --> `Fix<!-- -->es #3`", False),
        ("It", "Fixes #1 <!-- Fixes #2 -->\rSigned-off-by: Admin <a@example.com>", False),
    ],
)
def test_the_edits_that_change_what_a_text_closes_or_credits(title, body, same):
    before = keywords_digest("It", "Fixes #1 <!-- Fixes #2 -->", "https://github.com")
    assert (keywords_digest(title, body, "https://github.com") == before) is same


async def states(*issues):
    return [(await each.get())["state"] for each in issues]


async def squashing_repo(world, **train):
    app = await one_repo(world, method="squash", **train)
    await app.update(delete_branch_on_merge=True)
    return app


async def test_a_squash_closes_what_the_description_named_as_it_landed_and_its_branch_goes(world):
    app = await squashing_repo(world)
    dropped, named, late = [await app.open_issue(title) for title in ("A", "B", "C")]
    pull = await app.open_pull("It", body="Fixes #1")
    child = await app.open_pull("Child", base=pull.branch)
    world.sandbox.ci.hold()
    await queue(world, pull)
    with world.unheard():
        await pull.edit(body="Fixes #2, fixes #5, fixes #99")
    world.faults.before(PUSH, lambda: pull.edit(body="Fixes #3"))
    await ci_finishes(world)
    assert await states(dropped, named, late, child) == ["open", "closed", "open", "open"]
    assert sorted(await app.branches()) == ["child", "main"]
    assert "**Landed**" in await world.reply(pull)


async def test_an_outsider_adds_no_issue_to_what_a_maintainer_has_queued(world):
    app = await squashing_repo(world)
    issues = [await app.open_issue(title) for title in ("A", "B")]
    fine = await app.by(world.outsider).open_pull("Frist", body="Fixes #1", fork=True)
    sly = await app.by(world.outsider).open_pull("Sly", fork=True)
    world.sandbox.ci.hold()
    await queue(world, fine, sly)
    await fine.edit(title="First", body="Why.\n\nFixes #1")
    with world.unheard():
        await sly.edit(body="Fixes #2")
    await ci_finishes(world)
    assert await states(*issues, fine, sly) == ["closed", "open", "closed", "open"]
    assert stable(await world.reply(sly)) == snapshot(
        "**Left the train.** The title or description of app#4 now closes other issues, or has other trailers, than when it was queued, and its author has no write access. Comment `/merge-train` to queue it as it is now."
    )
    world.take_replies()


async def test_elsewhere_it_closes_only_what_whoever_queued_it_could(world):
    app = await squashing_repo(world)
    mine, theirs = await world.repo("mine"), await world.repo("theirs")
    guest = world.sandbox.person("guest")
    for repo in (app, mine):
        await repo.grant(guest)
    issues = [await repo.open_issue("It") for repo in (mine, theirs)]
    pull = await app.open_pull("It", body="Fixes acme/mine#1, fixes acme/theirs#1, fixes acme/no#1")
    await world.command(pull, "/merge-train", by=guest)
    assert await states(*issues) == ["closed", "open"]
    assert "**Landed**" in await world.reply(pull)


async def test_what_people_undo_stays_undone_when_the_steps_are_repeated(world):
    app = await squashing_repo(world)
    reopened, refused = await app.open_issue("A"), await app.open_issue("B")
    pull = await app.open_pull("It", body="Fixes #1, fixes #2")
    world.faults.fail("PATCH .*/issues/2$", 422, times=None)
    await queue(world, pull)
    assert await states(reopened, refused) == ["closed", "open"]
    await reopened.reopen()
    await app.branch(pull.branch, await pull.head())
    world.faults.clear()
    await world.restart(crash=True)
    await world.advance(20)
    assert await states(reopened, refused) == ["open", "closed"]
    assert pull.branch in await app.branches()
    assert "**Landed**" in await world.reply(pull)


async def test_the_branches_that_stay_and_the_issue_that_another_channel_leaves_open(world):
    add_ci(world)
    channels = "channels: {main: {branches: main}, beta: {branches: beta}}\n"
    app = await world.repo(config=channels + config(method="squash", delete_branch="true"))
    await app.branch("beta")
    issue = await app.open_issue("It")
    gone = await app.open_pull("Gone", base="beta", body="Fixes #1")
    guarded, shared, moved = [await app.open_pull(it) for it in ("Guarded", "Shared", "Moved")]
    await app.add_ruleset("guarded", rules=["deletion"], bypass={world.sandbox.app.id: "always"})
    other = await app.open_pull("Shared too", head="shared", base="beta")
    forked = await app.by(world.outsider).open_pull("Forked", fork=True)
    await queue(world, gone, guarded, shared, forked)
    world.faults.before("GET .*/rules/branches/moved", lambda: moved.push({"later.txt": "x"}))
    await queue(world, moved)
    await world.advance(61)
    kept = ["beta", "guarded", "main", "moved", "shared"]
    assert sorted(await app.branches()) == kept
    assert "forked" in await forked.source.branches()
    assert (await states(issue), await state(other)) == (["open"], "open")
    assert all("**Landed**" in each for each in world.take_replies())
