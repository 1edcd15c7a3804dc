"""The check asks about an open pull request that a description may need."""

from inline_snapshot import snapshot

from tests.checks.reading import BLOCKED, PASSED, verdict
from tests.support.replies import stable

ASKED = (BLOCKED, "Does app#2 need app#1?")


async def test_the_question_stands_while_the_other_is_open_and_nobody_has_answered(world):
    app = await world.repo()
    api = await app.open_pull("The API")
    pull = await app.open_pull("Its user", body="Uses #1. Based on #3, after #99 and o/r#1.")
    await app.open_issue("An idea")
    await app.by(world.outsider).open_pull("Theirs", body="Depends-On: #2", fork=True)
    assert await verdict(world, pull) == ASKED
    assert stable(await world.status_comment(pull)) == snapshot("""\
**merge-train:** this is waiting.

- ⏳ **Does app#2 need app#1?**

  app#1 “The API” is open, and the description may mean that it goes first.

  **Next:** Add a line to the description of app#2: `Depends-On: app#1` if it does, or `Does not depend on app#1` if not. Put it outside any `<details>`.

  *From the description of app#2, line 1.*

`/merge-train help`\
""")
    await api.close()
    assert (await verdict(world, pull))[0] == PASSED
    await api.reopen()
    assert await verdict(world, pull) == ASKED
    await pull.edit(body="Uses #1.\nDoes not depend on app#1")
    assert (await verdict(world, pull))[0] == PASSED
    await pull.edit(body="Uses #1.")
    await world.command(pull, "/merge-train needs #1")
    assert await verdict(world, pull) == (BLOCKED, "Waits for app#1")
