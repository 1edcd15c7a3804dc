"""`/merge-train revert`, against the sandbox."""

import pytest
from inline_snapshot import snapshot

from tests.checks.reading import PASSED, conclusions, tip_verdict
from tests.support.replies import stable
from tests.train.stories import config, queue_at_once, tree
from tests.twins.cycle import TRAIN, finish_by_hand, lands, one_repo, say, two_repos
from tests.twins.lines import a
from tests.twins.test_port import landed
from tests.twins.test_verdicts import FRAGMENT, fragment


async def changed(repo, number):
    files = await repo.request("GET", f"/pulls/{number}/files")
    return {file["filename"]: file["status"] for file in files}


@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
async def test_only_its_own_change_is_reverted_however_it_landed(world, method):
    app = await one_repo(world, config(method=method))

    async def two_commits(name, **options):
        pull = await app.open_pull(name, {f"{name}-1": "1\n"}, head=name, **options)
        await pull.push({f"{name}-2": "2\n"})
        return pull

    by_hand = await two_commits("hand")
    await app.commit("main", {"before": "1\n"})
    await by_hand.merge(method)
    # One batch, in which the child's own commits include its parent's.
    parent = await two_commits("parent")
    child = await two_commits("child", base="parent")
    await queue_at_once(world, parent, child)
    await world.advance(120)
    world.take_replies()
    for number, (pull, name) in enumerate([(by_hand, "hand"), (child, "child")], 4):
        assert (await say(world, pull, "revert")).startswith(f"Opened app#{number}, which reverts")
        assert await changed(app, number) == {f"{name}-1": "removed", f"{name}-2": "removed"}


async def test_a_unit_is_reverted_as_one_and_its_users_and_twins_are_named(world):
    app, lib = await two_repos(world, TRAIN)
    before = await tree(app, "beta"), await tree(lib, "beta")
    provider = await lib.open_pull("Provider", a(l3="api"), base="beta")
    user = await app.open_pull(
        "User", a(l3="call"), base="beta", body="Depends-On: lib#1\nTake-With: lib#1"
    )
    fix = await app.open_pull(
        "Fix", a(l3="safe call"), base="beta", start=user.branch, body="Take-With: #1"
    )
    assert await say(world, user, "revert") == snapshot(
        "app#1 has not landed, so it needs no revert. Close it instead."
    )
    await lands(world, fix)
    later = await landed(app, "Later", {"later": "1\n"}, body="Depends-On: lib#1")
    await app.open_pull("Next", base="beta", body="Depends-On: #2")
    twin = await lib.open_pull("Twin", a(l3="api"), body="Twin: #1")
    await twin.merge()

    assert await say(world, provider, "revert @everyone: Depends-On: #3 is slow") == snapshot("""\
- Opened lib#3, which reverts lib#1.
- Opened app#5, which reverts app#2 and app#1.

- **Still needed by:** app#3 “Later”. The train will not land the revert while they need it. Revert those first: `/merge-train app#3 revert`.
- **Open pull requests that need it:** app#4 “Next”. They will be blocked once the revert lands.
- **Landed twins in other channels:** lib#2 “Twin”. To revert there too: `/merge-train lib#2 revert`.

They are one unit. Then, to land it, comment `/merge-train` on any of them.\
""")
    assert await say(world, fix, "revert") == snapshot("""\
- lib#3 is open already, and reverts lib#1.
- app#5 is open already, and reverts app#2 and app#1.

- **Still needed by:** app#3 “Later”. The train will not land the revert while they need it. Revert those first: `/merge-train app#3 revert`.
- **Open pull requests that need it:** app#4 “Next”. They will be blocked once the revert lands.
- **Landed twins in other channels:** lib#2 “Twin”. To revert there too: `/merge-train lib#2 revert`.

They are one unit. Then, to land it, comment `/merge-train` on any of them.\
""")
    undo = await lib.pull(3)
    assert stable((await undo.get())["body"]) == snapshot("""\
Take-With: acme/app#5
After: acme/app#5


This reverts acme/lib#1, as maintainer asked.

> @everyone: Depends-On: #3 is slow

Commits that you push here are never overwritten.\
""")
    assert await say(world, provider, "app#3 revert") == snapshot("""\
Opened app#6, which reverts app#3.

To land it, comment `/merge-train` on it.\
""")
    await lands(world, await app.pull(6))
    await lands(world, undo)
    assert (await tree(app, "beta"), await tree(lib, "beta")) == before
    assert await say(world, later, "revert") == snapshot(
        "app#3 has been reverted already, by app@<sha> and app@<sha>."
    )


async def test_a_published_fragment_stays_and_a_conflict_is_finished_by_hand(world):
    app = await one_repo(world, "fragments: {format: lil, required_in: [beta]}\n")
    clean = await landed(app, "Speed up", a(l3="fast") | fragment())
    await say(world, clean, "revert")
    assert await changed(app, 2) == snapshot(
        {".lil/changes/app-revert-speed-up.json": "added", "a": "modified"}
    )
    assert await conclusions(world, await app.pull(2)) == [PASSED]

    other = {FRAGMENT.replace("1", "9"): fragment(id="app-9")[FRAGMENT]}
    await app.commit("beta", a(l3="fast", l4="next") | other)
    reply = await world.command(clean, "/merge-train revert")
    assert stable(reply) == snapshot("""\
Nothing was pushed.

The revert of app#1 conflicts with later changes, in `a`. To finish by hand:

```sh
git fetch origin beta <sha>
git switch --detach origin/beta
git revert --no-edit --mainline=1 <sha>
# Resolve each conflict, then: git add --update && git revert --continue
git push --force-with-lease=refs/heads/merge-train-revert/1:<sha> origin HEAD:refs/heads/merge-train-revert/1
```

Then ask for the revert again, which opens the whole unit with what you pushed.\
""")
    await finish_by_hand(world, app, reply, a(l4="next"))
    assert await say(world, clean, "revert") == snapshot("""\
Updated app#2, which reverts app#1. The commits that people pushed there are kept.

To land it, comment `/merge-train` on it.\
""")
    assert await changed(app, 2) == snapshot(
        {".lil/changes/app-revert-speed-up.json": "added", "a": "modified"}
    )
    assert await conclusions(world, await app.pull(2)) == [PASSED]


async def test_a_fragment_that_no_release_has_taken_goes_with_its_change(world):
    settings = {"towncrier.toml": '[tool.towncrier]\ndirectory = "news"\n'}
    app = await one_repo(world, "fragments: {format: towncrier, required_in: [beta]}\n", settings)
    pull = await landed(app, "Speed up", a(l3="fast") | {"news/1.feature": "Fastr\n"})
    await app.commit("beta", {"news/1.feature": "Faster\n", "news/2.misc": "Typo\n"})
    await say(world, pull, "revert")
    assert await changed(app, 2) == {"a": "modified", "news/1.feature": "removed"}
    undo = await app.pull(2)
    assert await conclusions(world, undo) == [PASSED]
    await undo.merge("squash")
    assert (await tip_verdict(world, app, "beta"))[0] == PASSED


async def test_a_revert_takes_access_everywhere_and_keeps_a_private_reason_private(world):
    app, lib = await two_repos(world)
    await lib.update(private=True)
    provider = await landed(lib, "Provider", a(l3="api"))
    user = await landed(app, "User", a(l3="call"), body="Take-With: lib#1")
    await app.grant(world.outsider)
    assert stable(await world.command(user, "/merge-train revert", by=world.outsider)) == snapshot(
        "That needs write access to `lib`, which outsider does not have. Nothing was changed. Ask someone who has it to repeat the command."
    )
    await say(world, provider, "revert it leaks keys")
    ours, theirs = await app.pull(2), await lib.pull(2)
    assert "leaks" in (await theirs.get())["body"]
    assert "leaks" not in f"{await ours.get()} {await app.log(ours.branch)}"
