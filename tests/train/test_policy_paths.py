"""A policy's `paths` go by what the merge changes, which can be more than the diff shows."""

from inline_snapshot import snapshot

from tests.support.replies import stable
from tests.train.stories import one_repo, queue, state, tree
from tests.train.test_policies import repo_with

SCRIPT = "".join(f"line {n}\n" for n in range(20))


async def test_a_file_counts_where_the_branch_has_moved_it_or_where_a_merge_drops_it(world):
    app = await repo_with(world, "{when: {paths: src/}, hold: it is code}")
    with world.unheard():
        await app.commit("main", {"docs/run.sh": SCRIPT})
        await app.commit("old", {"docs/run.sh": SCRIPT + "more\n"})
        await app.commit("main", {"docs/run.sh": None, "src/run.sh": SCRIPT})
        pulls = [await app.open_pull("Moved", head="old")]
        sides = [await app.commit(it, {f"src/{it}": it}) for it in "xy"]
        for side in sides:
            await app.merge(side, "main")
        # Each has both sides as parents, and the files of one. Git may measure from either.
        for kept, dropped in (sides, sides[::-1]):
            body = {"message": "-", "tree": await tree(app, kept), "parents": [kept, dropped]}
            merge = await app.request("POST", "/git/commits", body)
            pulls.append(await app.open_pull(f"Docs {kept}", start=merge["sha"]))
    await world.sweep()
    assert [(await world.check(it)).title for it in pulls] == ["Held: it is code"] * 3


async def test_an_outsider_cannot_edit_a_workflow_under_its_old_name(world):
    app = await one_repo(world, {"ci.yml": SCRIPT})
    files = {"ci.yml": SCRIPT + "more\n"}
    pull = await app.by(world.outsider).open_pull("It", files, fork=True)
    await app.commit("main", {"ci.yml": None, ".github/workflows/ci.yml": SCRIPT})
    assert "workflow" in await world.command(pull, "/merge-train", by=world.maintainer)


async def test_the_gate_judges_the_files_that_the_candidate_changes(world):
    policy = "{when: {paths: docs/}, queue: true}"
    app = await repo_with(world, policy, method="squash")
    fix = await app.open_pull("Fix", {"src/fix": "fix\n"})
    await queue(world, fix)
    # It is built on the squashed one and takes that back, so its own diff shows only docs.
    files = {"src/fix": None, "docs/a": "a\n"}
    world.take_replies()
    pull = await app.open_pull("Docs", files, start=await fix.head())
    assert (await world.reply(pull)).startswith("Queued")
    assert (await state(pull), await app.read("src/fix")) == ("open", "fix\n")
    assert stable(await world.reply(pull)) == snapshot(
        "**Left the train.** Merging app#2 would make changes in `src/fix` that its diff does not show. With those, the policies do not let it land. Rebase it on app's `main`, and queue it again."
    )


async def test_a_label_that_lifts_no_hold_does_not_free_what_carries_the_held_one(world):
    app = await repo_with(world, "{when: {authors: contributor, not: {labels: tested}}, hold: new}")
    await app.grant(world.outsider, "triage")
    below = await app.by(world.contributor).open_pull("Below")
    above = await app.open_pull("Above", start=await below.head())
    await below.by(world.outsider).label("tested")
    assert (await world.check(above)).title == "Blocked through app#1"
    await below.by(world.maintainer).unlabel("tested")
    await world.settle()
    await below.by(world.maintainer).label("tested")
    assert (await world.check(above)).conclusion == "success"
