"""Every `port` is answered, and every conflict is told."""

from tests.checks.reading import seen
from tests.twins.lines import a
from tests.twins.test_port import PORT, landed, two_lines


async def test_each_port_of_one_comment_is_answered(world):
    app = await two_lines(world, "  stable: {branches: stable}\n")
    await app.commit("stable", a(l3="stable's own"), start="main")
    original = await landed(app, "Speed up", a(l3="fast"))
    first = await world.command(original, f"{PORT} canonical\n{PORT} stable")
    assert seen(first) == "Opened app#2, the twin of app#1 in canonical."
    assert seen(await world.reply(original)).startswith("app#1 conflicts in stable")
