"""No advice leads to a commit on a channel's branch."""

import pytest

from bot.report.names import Names
from bot.report.train.causes import explain
from rules.keys import Branch
from rules.train.causes import Cause, CheckNote, ReasonCode
from tests.checks.reading import seen
from tests.twins.lines import CONFIG, REPO, a, key
from tests.twins.test_verdicts import FRAGMENT

ELSEWHERE = "Start a new branch from `beta`, merge `main` into it"


async def test_a_check_sends_no_mend_to_a_channels_branch(world):
    app = await world.repo(
        files=a(), config=CONFIG + "fragments: {format: lil, required_in: [beta]}\n"
    )
    await app.branch("beta")
    markers = {"b": "<<<<<<< ours\n1\n=======\n2\n>>>>>>> theirs\n"}
    await app.commit("main", markers)
    sync = await app.open_pull("Sync", head="main", base="beta")
    plain = await app.open_pull("Plain", markers, base="beta")

    said = (await world.check(sync)).summary
    assert "Needs a release fragment" in said
    assert "/new/" not in said
    assert said.count(ELSEWHERE) == said.count("**Next:**") == 2
    said = (await world.check(plain)).summary
    assert "/new/plain?" in said
    assert "new branch" not in said

    await app.commit("main", {FRAGMENT: "{}"})
    assert "**Next:** Open a pull request" in (await world.tip_check(app)).summary


@pytest.mark.parametrize(
    "why",
    [
        *(ReasonCode.CONFLICT, ReasonCode.CANNOT_REBASE, ReasonCode.CARRIES_REMOVED),
        *(ReasonCode.NOTHING_TO_MERGE, ReasonCode.CHECKS_FAILED, ReasonCode.BEHIND),
    ],
)
async def test_nor_does_the_train(lines, why):
    lines.open(1, "beta", a(l3="x"))
    # A failed run is its whole unit's, so its cause names no pull request.
    pull = None if why is ReasonCode.CHECKS_FAILED else key(1)
    cause = Cause(why, Branch(REPO, "beta"), pull, checks=(CheckNote("ci"),))

    async def said():
        return seen(explain(cause, Names(await lines.snapshot(), "https://github.example", REPO)))

    assert "new branch" not in await said()
    lines.change(1, head_branch=Branch(REPO, "main"))
    assert "Start a new branch from `beta`" in await said()
    assert "Merge the branch into it" not in await said()
    assert "Rebase it" not in await said()
