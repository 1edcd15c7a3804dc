"""Direct pushes get the same checks, on the channel's tip."""

from inline_snapshot import snapshot

from tests.fragments.repository import lil
from tests.fragments.test_on_pulls import ALONE, OLD, ONE_CHANNEL, code
from tests.support.replies import stable
from tests.support.world import CONFIG


async def test_a_bad_fragment_turns_the_tip_red_and_the_pusher_is_told(world):
    app = await world.repo("app", config=ALONE)
    tip = await app.commit("main", code("a") | lil(models=[]))
    check = await world.tip_check(app)
    assert (check.conclusion, check.title) == ("failure", f"`{OLD}` is not valid")
    assert [each["start_line"] for each in await app.annotations(check.run)] == [6]
    (alarm,) = await app.commit_comments(tip)
    assert stable(alarm["body"]) == snapshot("""\
@maintainer, you pushed last to `main`, and it now breaks a rule.

- ❌ **`.lil/changes/app-1.json` is not valid**

  - Line 6: `models` is empty. Name at least one, or write `["all"]`.

  **Next:** Open a pull request for this, from a new branch. On the new branch, correct it and push. `merge-train fragments` checks it beforehand.\
""")
    await app.commit("main", lil())
    assert (await world.tip_check(app)).conclusion == "success"


async def test_a_push_without_a_fragment_stays_red_until_one_is_added(world, database_url):
    app = await world.repo("app", config=ALONE)
    await app.commit("main", code("a"))
    assert (await world.tip_check(app)).title == "Changes were pushed without a release fragment"
    await app.commit("main", lil())
    assert (await world.tip_check(app)).conclusion == "success"


async def test_tampering_is_remembered_until_it_is_undone(world):
    app = await world.repo("app", lil("app-1") | lil("app-2"), config=ALONE)
    await app.commit("main", {OLD: None} | lil("app-2", summary="Reworded"))
    await world.settle()
    await world.restart()
    await app.commit("main", code("a") | lil("app-3"))
    assert (
        await world.tip_check(app)
    ).title == f"The frozen fragment `{OLD}` is deleted (and 1 more)"

    restoring = await app.open_pull("Restore both", files=lil("app-1") | lil("app-2"))
    assert (await world.check(restoring)).conclusion == "success"
    await restoring.merge()
    assert (await world.tip_check(app)).conclusion == "success"


async def test_an_invalid_fragment_that_was_deleted_long_ago_may_be_restored(world):
    broken = lil(models=[]) | lil("app-2", category="bug")
    app = await world.repo("app", broken, config=ALONE)
    await app.commit("main", dict.fromkeys(broken))
    await app.commit("main", code("a") | lil("app-3"))
    await world.settle()
    check = await world.check(await app.open_pull("Restore", files=broken))
    assert check.conclusion == "success"
    assert stable(check.summary) == snapshot("""\
- ⚠️ **Have a look at `.lil/changes/app-1.json`**

  - Line 6: `models` is empty. Name at least one, or write `["all"]`. It is put back as it was, so it does not block this change.

- ⚠️ **Have a look at `.lil/changes/app-2.json`**

  - Line 4: `category` cannot be `bug`. Use `breaking`, `compatibility`, `feature`, `fix`, `internal` or `performance`. Did you mean `fix`? It is put back as it was, so it does not block this change.

**Next:** Merge it.\
""")


async def test_a_label_that_exempts_a_pull_request_keeps_the_tip_green(world):
    config = ONE_CHANNEL + "fragments: {format: lil, required_in: [main], exempt_labels: [no news]}"
    app = await world.repo("app", config=config)
    merged, picked = [await app.open_pull(name, files=code(name)) for name in "ab"]
    assert (await world.check(merged)).conclusion == "failure"
    for pr in (merged, picked):
        await pr.label("no news")
    assert (await world.check(merged)).conclusion == "success"
    await merged.merge()
    assert (await world.tip_check(app)).conclusion == "success"
    await app.cherry_pick("main", await picked.head())
    assert (await world.tip_check(app)).conclusion == "success"
    await app.commit("main", code("a") | code("c"))
    assert (await world.tip_check(app)).conclusion == "failure"


async def test_new_settings_and_rewrites_start_afresh(world):
    app = await world.repo("app", config="fragments: {format: lil}")
    start = await app.commit("main", code("a") | {CONFIG: ALONE})
    assert (await world.tip_check(app)).conclusion == "success"
    await app.commit("main", code("b") | lil())
    await world.settle()
    await app.force_push("main", start)
    assert (await world.tip_check(app)).conclusion == "success"
    await app.commit("main", code("c"))
    assert (await world.tip_check(app)).conclusion == "failure"
