"""Git keeps failing in one repository of a project."""

import pytest
from inline_snapshot import snapshot

from bot.git.errors import RemoteError
from bot.git.repository import GitRepository
from bot.store import work
from bot.work.failures import GitDown, GitOutages
from bot.work.metrics import current_metrics
from tests.checks.reading import BLOCKED, PASSED, conclusions, verdict
from tests.support.replies import stable
from tests.support.world import CONFIG, LANES

CUT_OFF = (BLOCKED, "merge-train cannot read b12x")


def break_git(world, name="b12x"):
    world.allow_errors()
    return world.faults.fail(rf"/acme/{name}\.git/", 500, times=None)


async def test_what_depends_on_it_is_blocked_and_the_rest_goes_on(world):
    vllm, b12x, _ = await world.project()
    kernel, inside = await b12x.open_pull("Kernel", {"k": "1\n"}), await b12x.open_pull("Inside")
    user = await vllm.open_pull("User", body="Depends-On: b12x#1")
    await kernel.merge()
    assert await conclusions(world, inside, user) == [PASSED, PASSED]

    fault = break_git(world)
    await b12x.commit("main", {"k": None})
    await world.advance(31)
    assert [await verdict(world, pull) for pull in (inside, user)] == [CUT_OFF, CUT_OFF]
    assert await world.status_comment(inside) is None
    free = await vllm.open_pull("Free")
    assert await conclusions(world, free) == [PASSED]
    assert stable(await world.command(user, "/merge-train override now")) == snapshot(
        "That needs `b12x`, which git keeps failing to read. Nothing was changed. Repeat the command later. If it lasts, tell whoever runs merge-train."
    )
    await world.command(inside, "/merge-train vllm#2 hold wait")
    assert await verdict(world, free) == (BLOCKED, "Held: wait")

    fault.end()
    await world.advance(300)
    assert await conclusions(world, inside) == [PASSED]
    assert stable((await world.check(user)).summary) == snapshot("""\
- ⏳ **Needs b12x#1 in canonical, which was reverted**

  b12x#1 “Kernel” was reverted on b12x's `main` by b12x@<sha>.

  **Next:** Land that change, or remove the rule. If it landed in another form: `/merge-train b12x#1 landed <commit>`. This check then updates by itself.

  *From the description of vllm#1, line 1.*\
""")


async def test_the_config_is_followed_without_git_even_in_a_repository_never_fetched(world):
    app = await world.repo("app", config="repos: {app: acme/app, b12x: acme/b12x}\n")
    break_git(world)
    b12x = await world.repo("b12x", config="project: acme/app\n")
    kernel, free = await b12x.open_pull("Kernel"), await app.open_pull("Free")
    await world.advance(31)
    assert await verdict(world, kernel) == CUT_OFF
    assert await conclusions(world, free) == [PASSED]
    await b12x.commit("main", {CONFIG: "project: [\n"})
    assert await verdict(world, free) == (BLOCKED, "The project's config is broken")


async def test_a_mirror_that_cannot_be_rebuilt_holds_up_no_other_check(world):
    vllm, b12x, _ = await world.project()
    kernel, free = await b12x.open_pull("Kernel"), await vllm.open_pull("Free")
    await world.settle()
    del world.lanes["refresh"]  # So the checks meet the failure by themselves.
    await world.services.mirrors.discard(b12x.id)
    await world.stop()
    fault = break_git(world)
    await world.start()
    async with world.services.database.transaction() as connection:
        await work.wake(connection, "checks", vllm.id)
    await world.advance(31)
    assert await verdict(world, kernel) == CUT_OFF
    assert await conclusions(world, free) == [PASSED]
    fault.end()
    world.lanes["refresh"] = LANES["refresh"]
    await world.restart()
    assert await conclusions(world, kernel) == [PASSED]


async def test_one_pull_request_whose_files_cannot_be_fetched_is_blocked_alone(world, monkeypatch):
    app = await world.repo("b12x")
    fine = await app.open_pull("Fine")
    await world.settle()

    async def fail(self, shas):
        raise RemoteError("git fetch failed")

    world.allow_errors()
    with monkeypatch.context() as patch:
        patch.setattr(GitRepository, "fetch_blobs", fail)
        await app.open_pull("Stuck")
        stuck = await app.open_pull("Stuck too")
        await fine.edit(body="Do-Not-Merge: wait")
        await world.advance(31)
        assert await verdict(world, stuck) == CUT_OFF
        assert await verdict(world, fine) == (BLOCKED, "Held: wait")
    await world.sweep()
    assert await conclusions(world, stuck) == [PASSED]


async def test_what_can_be_read_does_not_restart_the_wait_for_what_cannot(world):
    world.allow_errors()

    outages = GitOutages(world.clock)
    current_metrics.set(world.services.metrics)

    def ask(*questions):
        with outages.track(1, "blobs", questions):
            if "bad" in questions and broken:
                raise RemoteError("git fetch failed")

    def cuts_off(*questions):
        with pytest.raises(RemoteError) as raised:
            ask(*questions)
        return isinstance(raised.value, GitDown)

    broken = True
    assert not cuts_off("good", "bad")
    await world.advance(31)
    ask("good")
    assert cuts_off("bad")

    broken = False
    ask("bad")
    broken = True
    assert not cuts_off("bad")
    await world.advance(601)
    assert not cuts_off("bad")
