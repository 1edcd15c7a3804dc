"""A mirror of a private repository, through the sandbox's git server."""

import pytest

from bot.git.errors import RemoteError
from bot.git.pushes import PushRefusalReason, push


def token_of(person):
    async def token():
        return person.token

    return token


async def test_a_token_opens_a_private_repository_and_is_not_stored(sandbox, mirrors):
    app = await sandbox.maintainer.create_repo("app", {"a": "secret\n"}, private=True)
    with pytest.raises(RemoteError):
        await mirrors.repository(app.id, app.clone_url).fetch_branches()
    mirror = mirrors.repository(app.id, app.clone_url, token_of(sandbox.maintainer))
    tip = (await mirror.fetch_branches())["main"]
    (entry,) = await mirror.files_under(tip, "a")
    assert await mirror.blobs([entry.object_id], 100) == [b"secret\n"]
    assert await mirror.fetch_commits(["1" * 40]) == {"1" * 40}
    assert await push(mirror, "refs/heads/new", tip, None) is None
    assert "remote" not in (mirror.path / "config").read_text()


async def test_a_push_without_write_access_is_denied(sandbox, mirrors):
    app = await sandbox.maintainer.create_repo("app")
    mirror = mirrors.repository(app.id, app.clone_url, token_of(sandbox.outsider))
    tip = (await mirror.fetch_branches())["main"]
    assert (await push(mirror, "refs/heads/new", tip, None)).reason is PushRefusalReason.DENIED


async def test_an_expired_token_is_discarded_and_a_new_one_is_tried(sandbox, mirrors):
    app = await sandbox.maintainer.create_repo("app", private=True)
    issued = [sandbox.as_app().token]

    async def token():
        return issued[-1]

    def discard(refused):
        assert refused == issued[-1]
        issued.append(sandbox.as_app().token)
        return True

    def expire():
        sandbox.hub.tokens[issued[-1]].expires_at = sandbox.hub.now()

    mirror = mirrors.repository(app.id, app.clone_url, token, discard)
    expire()
    tip = (await mirror.fetch_branches())["main"]
    expire()
    pushed = await mirror.run_remote("push", "origin", f"{tip}:refs/heads/new")
    assert (pushed.status, len(issued)) == (0, 3)
    assert (await mirror.run_remote("fetch", "origin", "refs/heads/none")).status
    assert len(issued) == 3
