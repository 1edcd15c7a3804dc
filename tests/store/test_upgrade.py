"""A store that the last release left in the middle of a landing carries on.

`released/landing/` is from a run of a977cc5 against the sandbox: its store, the repositories'
commits, and all that anyone had written to GitHub. It was killed in this state:

- lib#1 and app#1 are landing together on `main`. lib has moved, and app has not.
- app#2 is queued for `beta`, which is frozen.
- app#3 is in a candidate for `next` that is signed off, and its hold is overridden. CI is running.
"""

import json
import logging
import sqlite3
import subprocess
from contextlib import closing
from datetime import datetime
from itertools import count
from pathlib import Path
from unittest.mock import patch

from bot.sandbox.driver import Repository
from tests.support.world import USUAL_LANES, World
from tests.train.stories import CANDIDATES, state, updates

RELEASED = Path(__file__).parent / "released/landing"
TESTED = {
    "lib": "7f7a364c86fb7fc5f01b583b1e38ea4647385048",
    "app": "09a913e6fe21968f7861ee340658c485279a4d9e",
}


async def replay_github(sandbox, folder):
    """With the same ids, commits and times, as the store refers to them."""
    hub = sandbox.hub
    hub.next_id = count(6_000_000_000).__next__  # Above those that are replayed.
    await sandbox.maintainer.git(folder, "init", "--quiet", "--bare", "--template=")
    for name in TESTED:
        commits = (RELEASED / f"{name}.fast-import").read_bytes()
        command = ["git", "--git-dir", folder, "fast-import", "--quiet", "--force"]
        subprocess.run(command, input=commits, check=True)
    for event in map(json.loads, (RELEASED / "github.jsonl").read_text().splitlines()):
        hub.ahead += datetime.fromisoformat(event["at"]) - hub.now()
        by = sandbox.as_app() if event["by"].endswith("[bot]") else sandbox.person(event["by"])
        if "ref" in event:
            url = f"{sandbox.url}/{event['repo']}.git"
            await by.git(folder, "push", "--quiet", url, f"+{event['to']}:{event['ref']}")
        else:
            with patch.object(hub, "next_id", return_value=event["id"]):
                await by.request(event["method"], event["path"], event["body"])
    return [
        Repository(sandbox.maintainer, hub.names[f"acme/{name}"].id, f"acme/{name}")
        for name in TESTED
    ]


async def test_a_landing_a_freeze_an_override_and_a_sign_off_outlast_the_upgrade(
    sandbox, tmp_path, caplog
):
    sandbox.ci.add("ci", lambda build: True, branches=[CANDIDATES])
    (commits := tmp_path / "commits").mkdir()
    lib, app = await replay_github(sandbox, commits)
    with closing(sqlite3.connect(tmp_path / "store.db")) as store:
        store.executescript((RELEASED / "store.sql").read_text())
    unit = [await lib.pull(1), await app.pull(1)]
    frozen, signed = await app.pull(2), await app.pull(3)
    assert [await state(pull) for pull in unit] == ["merged", "open"]

    world = World(sandbox, tmp_path / "data", f"sqlite:///{tmp_path}/store.db", USUAL_LANES)
    world.clock.skip(sandbox.hub.ahead.total_seconds())
    await world.start()
    try:
        await world.settle()
        assert {"lib": await lib.tip(), "app": await app.tip()} == TESTED
        assert [len(await updates(repo)) for repo in (lib, app)] == [1, 1]
        assert await state(unit[1]) == "merged"
        assert await state(signed) == "merged", "Neither override nor sign-off is asked for again."
        assert await state(frozen) == "open"
        assert "the release is being cut" in await world.status_comment(frozen)
        assert [it for it in world.take_replies() if not it.startswith("Landed")] == []

        await world.command(frozen, "/merge-train unfreeze")
        await world.command(frozen, "/merge-train sign-off gpu")
        await world.settle()
        assert await state(frozen) == "merged", "It kept its place in the queue."
    finally:
        await world.stop()
    assert [it.message for it in caplog.records if it.levelno >= logging.ERROR] == []
