"""Commands that come while a port waits for its audit."""

from tests.audit.stories import FILES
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
    assert "A port is waiting here already" in said
    assert "Ask again once it has been answered" in said
    world.lanes["audit"] = audit
    await world.restart()
    assert (await world.reply(issue)).startswith("There is nothing to port")
