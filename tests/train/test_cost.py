"""What a landing takes of GitHub's limit on creations, and how many git processes."""

from inline_snapshot import snapshot

from bot.git import runner
from tests.support.replies import stable
from tests.train.stories import ci_finishes, one_repo, queue, state


async def test_a_landing_creates_only_what_someone_reads_and_starts_few_gits(world, monkeypatch):
    pull = await (await one_repo(world)).open_pull("It")
    await world.settle()
    world.sandbox.ci.hold()
    world.sandbox.requests.clear()
    world.services.mirrors.close()  # So that the long-lived process is counted too.
    started, start = [], runner._start
    monkeypatch.setattr(runner, "_start", lambda *given: started.append(given[0]) or start(*given))
    await queue(world, pull)
    await ci_finishes(world)
    assert await state(pull) == "merged"
    created = [each.path.rpartition("/")[2] for each in world.sandbox.app_requests("^POST")]
    assert sorted(created) == ["check-runs", "comments", "comments"]
    commands = [command for command, *_ in started]
    assert len(commands) <= 30, commands
    assert commands.count("cat-file") == 1
    # One before each of two pushes, one after each of three moves of a branch, and one for the merge.
    assert 0 < commands.count("fetch") <= 6


async def test_a_status_comment_gives_an_estimate_and_is_not_edited_as_time_passes(world):
    app = await one_repo(world, slots=1)
    first, *pulls = [await app.open_pull(title) for title in ("First", "Second", "Third")]
    world.sandbox.ci.hold()
    await queue(world, first)
    await world.advance(1800)
    await ci_finishes(world)
    world.sandbox.ci.hold()
    await queue(world, *pulls)
    assert stable(await world.status_comment(pulls[1])) == snapshot("""\
**merge-train:** this is queued.

**Train:** queued, with 1 ahead of it, and should land around <time>.

`/merge-train help`\
""")
    assert stable(await world.command(pulls[1], "/merge-train status")) == snapshot("""\
### The train

Queued for main:

1. app#2 “Second”: being tested as `merge-train/main/2`, first in line, and should land around <time>. It waits for `ci`.
2. app#3 “Third”: queued, with 1 ahead of it, and should land around <time>.

### Order to merge in: main

Queued: app#2, app#3.

### Locks of the latest landings

- app's `main` at app@<sha>: integration.lock.json\
""")
    world.sandbox.requests.clear()
    for _ in range(3):
        await world.advance(600)
    assert not world.sandbox.app_requests("^(POST|PATCH) /repos")
