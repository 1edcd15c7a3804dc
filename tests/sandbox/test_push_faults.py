import pytest

from bot.sandbox import Refused


async def test_a_fault_can_strike_the_push_to_one_branch_alone(sandbox, app, clone):
    bot, answered = sandbox.as_app(), []
    sandbox.server.on_answer.append(answered.append)
    sandbox.faults.fail("git-receive-pack refs/heads/main$", 502, times=None)
    await bot.git(clone, "commit", "--allow-empty", "--message=More")

    await bot.git(clone, "push", "origin", "HEAD:refs/heads/side")
    with pytest.raises(Refused, match="502"):
        await bot.git(clone, "push", "origin", "HEAD:main")

    pushes = [(it.refs, it.status) for it in answered if it.refs]
    assert pushes == [(["refs/heads/side"], 200), (["refs/heads/main"], 502)]
