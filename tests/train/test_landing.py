"""Units reach their branches: by each method, across repositories, and in stacks."""

import pytest
from inline_snapshot import snapshot

from bot.sandbox.driver import Special
from bot.store import train_history
from rules.train.events import EventKind
from tests.support.replies import stable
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


async def test_one_command_tests_and_lands_a_pull_request(world, database_url):
    app = await one_repo(world)
    base, pull = await app.tip(), await app.by(world.contributor).open_pull("Add a feature")
    head = await pull.head()
    world.sandbox.ci.hold()

    assert await world.command(pull, "/merge-train", by=world.maintainer) == (
        "Queued for `main`:\n\n"
        f"- [app#1]({world.sandbox.url}/acme/app/pull/1) “Add a feature” at `{head[:8]}`"
    )
    status = await world.status_comment(pull)
    assert stable(status) == snapshot("""\
**merge-train:** this is queued.

**Train:** being tested as `merge-train/main/1`, first in line.

It waits for `ci`.

`/merge-train help`\
""")
    assert "[`merge-train/main/1`](" in status
    assert await app.tip() == base

    await ci_finishes(world)
    (build,) = builds(world)
    assert await app.tip() == build.sha
    assert await state(pull) == "merged"
    assert stable(await world.status_comment(pull)) == snapshot("""\
**merge-train:** this pull request is merged.

**Landed** on `main` as app@<sha>.\
""")
    assert await candidate_branches(app) == []

    async with world.services.database.reading() as connection:
        landed, *earlier = (await train_history.list_events(connection, app.id)).values()
    assert [each.kind for each in reversed(earlier)] == ["queued", "testing", "passed", "landing"]
    assert (landed.kind, landed.requests[0].by) == (EventKind.LANDED, "maintainer")
    (part,) = landed.parts
    assert (part.base, [it.head for it in part.merges], part.tree) == (base, [head], build.tree)


async def test_a_failure_names_the_check_links_its_log_and_holds_up_nobody(world, database_url):
    app = await one_repo(world)
    pulls = [
        await app.open_pull("One"),
        await app.open_pull("Bad", {"bad.txt": "x"}),
        await app.open_pull("Three"),
    ]
    await queue_at_once(world, *pulls)

    reply = await world.reply(pulls[1])
    assert stable(reply) == snapshot(
        "**Left the train.** `ci` failed on the test merge for app's `main`. Push a fix and comment `/merge-train`, or `/merge-train retry` if the failure was a flake."
    )
    assert f"[`ci`]({world.sandbox.url}/acme/app/" in reply
    assert [await state(each) for each in pulls] == ["merged", "open", "merged"]
    assert await candidate_branches(app) == []


async def test_a_unit_lands_across_repositories_provider_first(world, database_url):
    app, lib = await two_repos(world)
    provider = await lib.open_pull("Offer it")
    consumer = await app.open_pull("Use it", body="Take-With: lib#1\nDepends-On: lib#1")
    await queue(world, consumer)

    assert [await state(each) for each in (provider, consumer)] == ["merged", "merged"]
    assert {build.branch for build in builds(world)} == {"merge-train/main/1"}
    pushes = [each.payload for each in world.webhooks.log if each.name == "push"]
    landed = [
        it["repository"]["name"]
        for it in pushes
        if it["ref"] == "refs/heads/main" and it["sender"]["type"] == "Bot"
    ]
    assert landed == ["lib", "app"]


async def test_a_repository_with_no_ci_lands_at_once(world):
    app = await world.repo(config="version: 1\n" + config(required_checks="[]"))
    pull = await app.open_pull("Quick")
    await queue(world, pull)
    assert await state(pull) == "merged"


async def test_a_conflict_names_the_files_and_is_never_resolved(world):
    app = await one_repo(world, {"a.txt": "0\n"})
    pulls = [
        await app.open_pull("One", {"a.txt": "1\n"}),
        await app.open_pull("Two", {"a.txt": "2\n"}),
        await app.open_pull("Three"),
    ]
    world.sandbox.ci.hold()
    await queue(world, *pulls)
    assert stable(await world.status_comment(pulls[1])) == snapshot("""\
**merge-train:** this is queued. It conflicts with what is ahead of it.

**Train:** queued, and waiting.

It does not merge on top of app#1, so it waits until that has landed or left the queue.

`/merge-train help`\
""")

    await ci_finishes(world)
    assert stable(await world.reply(pulls[1])) == snapshot(
        "**Left the train.** app#2 conflicts with app's `main` in `a.txt`. Merge the branch into it and resolve that, then comment `/merge-train`."
    )
    assert [await state(each) for each in pulls] == ["merged", "open", "merged"]
    assert len(builds(world)) == 2


async def test_a_change_that_landed_another_way_makes_no_commit(world):
    app = await one_repo(world)
    pull = await app.open_pull("Picked", {"a.txt": "1\n"})
    world.sandbox.ci.hold()
    await queue(world, pull)
    by_hand = await app.commit("main", {"a.txt": "1\n"}, "By hand")

    assert stable(await world.reply(pull)) == snapshot(
        "Its change is already on the branch, so the train made no commit for it."
    )
    assert stable(await world.command(pull, "/merge-train")) == snapshot(
        "That change is already on the branch, so there is nothing to land."
    )
    assert await app.tip() == by_hand


async def test_a_duplicate_of_the_unit_ahead_makes_no_commit(world):
    app = await one_repo(world, method="squash", slots=1)
    first, second = [await app.open_pull(title, {"a.txt": "1\n"}) for title in ("One", "Same")]
    await queue_at_once(world, first, second)
    assert "so the bot closes this" in await world.reply(first)
    assert "already on the branch" in await world.reply(second)
    assert await subjects(app) == ["One (#1)"]


async def test_a_change_that_was_reverted_is_not_reported_as_present(world):
    app = await one_repo(world)
    pull = await app.open_pull("Twice", {"a.txt": "1\n"})
    world.faults.miss_indirect_merges = True
    await app.merge(pull.branch, "main")
    await app.commit("main", {"a.txt": None}, "Undo it")
    await queue(world, pull)
    assert stable(await world.reply(pull)) == snapshot(
        "**Left the train.** Merging app#1 would change nothing, yet its change is not on app's `main`: it is empty, or it landed before and was undone. Make the change again in new commits."
    )


async def test_each_squash_of_a_batch_is_a_real_merge_and_keeps_its_author(world):
    lines = [f"{n}\n" for n in range(12)]
    app = await one_repo(world, {"a.txt": "".join(lines)}, method="squash", slots=1)
    first = await app.by(world.contributor).open_pull(
        "Top", {"a.txt": "".join(["top\n", *lines[1:]])}
    )
    second = await app.open_pull("Bottom", {"a.txt": "".join([*lines[:-1], "bottom\n"])})
    await queue_at_once(world, first.by(world.maintainer), second)

    (build,) = builds(world)
    newer, older, *_ = await app.log()
    assert await subjects(app) == ["Top (#1)", "Bottom (#2)"]
    assert older["commit"]["author"]["name"] == "contributor"
    assert await app.read("a.txt", older["sha"]) == "".join(["top\n", *lines[1:]])
    assert await app.read("a.txt") == "".join(["top\n", *lines[1:-1], "bottom\n"])
    assert await tree(app) == build.tree
    for pull, commit in ((first, older), (second, newer)):
        assert commit["sha"][:8] in await world.reply(pull)
        assert await state(pull) == "closed"
        assert [label["name"] for label in (await pull.get())["labels"]] == ["landed"]


async def test_a_rebase_keeps_each_commit_and_its_author(world):
    app = await one_repo(world, method="rebase")
    pull = await app.by(world.contributor).open_pull("First")
    await pull.push({"b.txt": "b\n"}, "Second")
    await app.commit("main", {"c.txt": "c\n"}, "Meanwhile")
    await queue(world, pull)

    assert "**Landed**" in await world.reply(pull)
    assert await subjects(app) == ["Meanwhile", "First", "Second"]
    assert (await app.log())[0]["commit"]["author"]["name"] == "contributor"


async def test_a_sync_lands_as_a_merge_whatever_the_method(world):
    add_ci(world)
    vllm, _, _ = await world.project(config(method="squash"))
    canonical = await vllm.commit("main", {"fix.txt": "1\n"}, "A fix")
    child = await vllm.open_pull("Into canonical")
    sync = await vllm.open_pull("Sync", head="main", base="beta")
    await queue(world, sync)

    assert await state(sync) == "merged"
    assert (await vllm.log("beta"))[0]["parents"][1]["sha"] == canonical
    assert (await child.get())["base"]["ref"] == "main"


async def test_twins_of_a_unit_land_in_one_update_in_the_order_of_their_originals(world):
    add_ci(world)
    rules = "rules:\n  - {pr: vllm#1, take_with: [vllm#2]}\n  - {pr: vllm#2, needs: [vllm#1]}\n"
    vllm, _, _ = await world.project(config() + rules)
    crash, fix = {"rpc.txt": "new\n"}, {"fix.txt": "fixed\n"}
    for title, files in (("Crashes alone", crash), ("Fixes it", fix)):
        await (await vllm.open_pull(title, files, base="beta")).merge()
    second = await vllm.open_pull("Port the fix", fix, body="Twin: #2")
    await vllm.open_pull("Port the change", crash, body="Twin: #1")
    await queue(world, second)

    assert await subjects(vllm) == ["Merge pull request #4", "Merge pull request #3"]
    assert len(await updates(vllm)) == 1


async def test_a_stack_lands_bottom_first_on_the_channel_s_branch(world):
    app = await one_repo(world)
    bottom = await app.open_pull("Bottom")
    middle = await app.open_pull("Middle", base=bottom.branch)
    left, right = [await app.open_pull(title, base=middle.branch) for title in ("Left", "Right")]
    await queue(world, left, command="/merge-train add with-needs")

    assert await subjects(app) == [f"Merge pull request #{number}" for number in (1, 2, 3)]
    assert [await state(each) for each in (bottom, middle, left, right)] == [
        *["merged"] * 3,
        "open",
    ]
    assert (await right.get())["base"]["ref"] == "main"
    assert (await world.check(right)).conclusion == "success"


async def test_children_are_retargeted_before_their_parent_s_branch_can_be_deleted(world):
    app = await one_repo(world)
    parent = await app.open_pull("Parent")
    child = await app.open_pull("Child", base=parent.branch)
    world.sandbox.ci.hold()
    await queue(world, parent, child)
    parent_s, _ = world.sandbox.ci.pending
    parent_s.finish()
    await world.settle()
    heard = [each.name for each in world.webhooks.log]
    assert heard.index("pull_request.edited") < heard.index("pull_request.closed")

    await app.delete_branch(parent.branch)
    assert await state(child) == "open"
    await ci_finishes(world)
    assert await state(child) == "merged"
    assert len(builds(world)) == 2


@pytest.mark.parametrize("parent_lands", ["with it", "earlier", "by hand"])
async def test_a_child_is_merged_from_its_squashed_parent_s_head(world, parent_lands):
    app = await one_repo(world, method="squash", slots=1)
    parent = await app.open_pull("Parent", {"a.txt": "a\n", "b.txt": "b\n"})
    child = await app.open_pull("Child", {"a.txt": None, "b.txt": "edited\n"}, base=parent.branch)
    dependent = await app.open_pull("Dependent", body="Depends-On: #2")
    if parent_lands == "earlier":
        await queue(world, parent)
    elif parent_lands == "by hand":
        await parent.merge("squash")
        await child.edit(base="main")
    await queue(world, child, command="/merge-train add with-needs")

    assert all("**Landed**" in reply for reply in world.take_replies())
    assert (await app.read("a.txt"), await app.read("b.txt")) == (None, "edited\n")
    assert (await world.check(dependent)).conclusion == "success"


async def test_a_pull_request_that_github_never_marks_merged_is_closed_once(world):
    app = await one_repo(world)
    stuck, moved = await app.open_pull("Stuck"), await app.open_pull("Moved")
    dependent = await app.open_pull("Dependent", body="Depends-On: #1")
    world.faults.miss_indirect_merges = True
    await queue(world, stuck)
    landed_as = await app.tip()
    await queue(world, moved)
    await moved.push({"later.txt": "x\n"})
    assert (await world.check(dependent)).conclusion == "success"
    assert await state(stuck) == "open"

    await world.advance(61)
    reply = await world.reply(stuck)
    assert stable(reply) == snapshot(
        "**Landed** on `main` as app@<sha>. GitHub does not show that as a merge, so the bot closes this."
    )
    assert landed_as[:8] in reply
    assert stable(await world.reply(moved)) == snapshot(
        "Its head `<sha>` **landed** on `main` as app@<sha>. What was pushed since has not, so this stays open."
    )
    assert (await state(stuck), await state(moved)) == ("closed", "open")
    await stuck.push({"again.txt": "x\n"})
    await stuck.reopen()
    await world.restart()
    assert await state(stuck) == "open"


async def test_a_submodule_on_a_squashed_need_is_blocked_and_given_the_commit(world):
    app, lib = await two_repos(world, method="squash")
    provider = await lib.open_pull("Offer it")
    pin = {"vendor/lib": Special("160000", await provider.head())}
    consumer = await app.open_pull("Use it", pin, body="Depends-On: lib#1")
    await queue(world, consumer, command="/merge-train add with-needs")

    assert "**Landed**" in await world.reply(provider)
    check = await world.check(consumer)
    assert check.conclusion == "failure"
    assert stable(check.summary) == snapshot("""\
It has been queued. The bot's comment on the pull request says how far it is.

- ❌ **A submodule points at a commit of lib#1 that did not land**

  Its change is on lib's `main`, but as another commit.

  **Next:** Point `vendor/lib` at `<sha>`.

- ▫️ **Has lib#1, which it needs**

  lib#1 “Offer it” is on lib's `main`, landed as lib@<sha>.

  *From the description of app#1, line 1.*\
""")
    assert f"at `{await lib.tip()}`" in check.summary
    assert await subjects(app) == []


async def test_inside_a_unit_the_provider_lands_as_a_merge_or_nothing_moves(world):
    app, lib = await two_repos(world, method="squash")
    provider = await lib.open_pull("Offer it")
    pin = {"vendor/lib": Special("160000", await provider.head())}
    consumer = await app.open_pull("Use it", pin, body="Take-With: lib#1")
    await lib.protect(linear=True)
    assert stable(await world.command(consumer, "/merge-train")) == snapshot("""\
lib#1 must land as a merge commit, as it is a sync or a submodule points at it, and lib's `main` allows none. Allow merge commits there.

Nothing was queued. Repeat the command once that is fixed.\
""")

    await lib.unprotect()
    await queue(world, consumer)
    assert "**Landed**" in await world.reply(consumer)
    assert await state(provider) == "merged"
    assert await subjects(app) == ["Use it (#1)"]


async def test_a_squashed_pull_request_s_rules_are_fixed_as_a_merged_one_s_are(world):
    app = await one_repo(world, method="squash")
    first, later = await app.open_pull("First"), await app.open_pull("Later")
    await first.edit(body="Supersedes: #2")
    await queue(world, first)
    assert "**Landed**" in await world.reply(first)

    await first.edit(body="")
    assert (await world.check(later)).conclusion == "failure"
    await first.reopen()
    assert (await world.check(later)).conclusion == "success"
