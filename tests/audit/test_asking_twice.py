"""Commands that come while a port waits for its audit."""

from inline_snapshot import snapshot

from tests.audit.stories import FILES
from tests.support.replies import stable
from tests.twins.lines import CONFIG


async def test_a_waiting_port_is_neither_doubled_in_silence_nor_turned_to_another_channel(world):
    alpha = "  alpha: {branches: alpha, promotes_to: beta}\n"
    app = await world.repo(files=FILES, config=CONFIG + alpha)
    for name in ("alpha", "beta"):
        await app.branch(name)
    issue = await app.open_issue("Audit")
    await world.command(issue, "/merge-train audit beta")
    await world.stop()
    audit = world.lanes.pop("audit")
    await world.start()
    said = await world.command(
        issue, "/merge-train port\n/merge-train port\n/merge-train audit alpha"
    )
    assert stable(said) == snapshot("""\
> `/merge-train port`

A port is waiting here already. One reply will answer both.

> `/merge-train audit alpha`

A port is waiting for the audit of `beta` in this issue. Ask again once it has been answered.\
""")
    world.lanes["audit"] = audit
    await world.restart()
    assert stable(await world.reply(issue)) == snapshot(
        "There is nothing to port: the audit shows no change that lacks a twin."
    )
