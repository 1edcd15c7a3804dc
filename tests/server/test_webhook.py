import asyncio
import io
import json
from urllib.parse import urlencode

import pytest

from bot.effects import Effects
from bot.store.hints import WebhookHint, read_hint
from bot.web.webhook import MAX_BODY_BYTES
from tests.server.rig import deliver, draining, fetch, payload, pending, settings, signed
from tests.support.world import running_bot


@pytest.fixture
async def bot(tmp_path):
    async with running_bot(settings(tmp_path), lanes={}) as bot:
        yield bot


@pytest.mark.parametrize(
    ("event", "expected"),
    [
        (
            {"pull_request": {"number": 3, "head": {"sha": "h"}, "merged": True}, "after": "a"},
            WebhookHint(number=3, head_sha="h", merged=True),
        ),
        (
            {"issue": {"number": 3}, "comment": {"id": 2**40}, "sender": {"login": "maintainer"}},
            WebhookHint(number=3, comment_id=2**40, sender_login="maintainer"),
        ),
        ({"review": {"id": 4}, "sender": None, "installation": None}, WebhookHint(review_id=4)),
        ({"ref": "refs/heads/é", "after": "a"}, WebhookHint(ref="refs/heads/é", head_sha="a")),
        ({"check_run": {"head_sha": "h", "app": {"id": 8}}}, WebhookHint(head_sha="h", app_id=8)),
        ({"sha": "s", "repository_id": 1, "number": 2}, WebhookHint(head_sha="s")),
        (
            {"merge_group": {"head_sha": "h", "head_ref": "q", "base_ref": "b"}},
            WebhookHint(head_sha="h", ref="q"),
        ),
        ({"comment": {"id": 1, "body": "half a pair: \ud83d"}}, WebhookHint(comment_id=1)),
    ],
)
def test_a_hint_says_where_to_look(event, expected):
    assert read_hint(json.dumps(event).encode()) == expected


async def test_a_repeated_delivery_is_handled_once(tmp_path, database_url):
    seen = []
    chosen = settings(tmp_path, DATABASE_URL=database_url)
    body = payload(pull_request={"number": 3}, ref="a\0b")
    async with running_bot(chosen, lanes={"refresh": draining(seen)}) as bot:
        for _ in range(2):
            answers = await asyncio.gather(*(deliver(bot.url, body, guid="same") for _ in range(4)))
            assert {status for status, _ in answers} == {202}
            await bot.quiet()
    [delivery] = seen
    assert (delivery.guid, delivery.event) == ("same", "pull_request")
    assert delivery.hint == WebhookHint(
        action="opened", installation_id=9, repository_id=5, number=3, ref="a\0b"
    )


async def test_a_form_gives_the_same_hint_as_json(bot):
    body = payload(ref="refs/heads/a+b c&é")
    await deliver(bot.url, body)
    await deliver(bot.url, urlencode({"payload": body}).encode())
    as_json, as_form = await pending(bot.services.database)
    assert as_json.hint == as_form.hint


async def test_installation_events_have_their_own_row_and_a_ping_has_none(bot):
    assert (await deliver(bot.url, event="ping"))[0] == 200
    assert (await deliver(bot.url, event="installation_repositories"))[0] == 202
    assert await pending(bot.services.database) == []
    assert len(await pending(bot.services.database, "installation", 9)) == 1


async def test_a_bad_delivery_is_refused_with_its_cause_and_stores_nothing(bot):
    good = signed(payload())
    cases = [
        (payload(), {"X-GitHub-Event": "push", "X-GitHub-Delivery": "1"}, 401, "no signature"),
        (payload(), signed(payload(), secret="other"), 401, "GITHUB_WEBHOOK_SECRET"),
        (payload(), good | {"X-Hub-Signature-256": "sha256=é"}, 401, "wrong"),
        (payload() + b" ", good, 401, "wrong"),
        (payload(), good | {"X-GitHub-Delivery": ""}, 400, "X-GitHub-Delivery"),
        *(
            (body, signed(body), 400, "JSON")
            for body in (b"", b"{", b"[]", b"\xff", b"[" * 100_000, payload(2**64), payload("x"))
        ),
    ]
    for body, headers, expected, cause in cases:
        status, text = await deliver(bot.url, body, headers)
        assert (status, cause in text) == (expected, True), body[:50]
    assert await pending(bot.services.database) == []
    assert (await deliver(bot.url))[0] == 202


async def test_the_limit_is_25_mb(bot):
    async def post(data, headers):
        return await fetch(f"{bot.url}/webhook", "POST", data=data, headers=headers)

    async def chunks(body):
        yield body

    largest = payload(padding="x" * (MAX_BODY_BYTES - len(payload(padding=""))))
    assert (await post(io.BytesIO(largest), signed(largest)))[0] == 202
    over = largest + b" "
    refusal = (413, "The body is over the limit of 25 MB.\n")
    assert await post(io.BytesIO(over), signed(over)) == refusal
    assert await post(chunks(over), signed(over)) == refusal
    assert len(await pending(bot.services.database)) == 1


async def test_the_reply_waits_for_the_commit_which_deliveries_share(tmp_path, database_url):
    class SlowDisk(Effects):
        commits = 0
        reached, go = asyncio.Event(), asyncio.Event()

        async def before(self, effect):
            if effect.action == "receive":
                self.commits += 1
                self.reached.set()
                await self.go.wait()

    disk = SlowDisk()
    async with running_bot(settings(tmp_path, DATABASE_URL=database_url), None, disk, {}) as bot:
        posts = [asyncio.create_task(deliver(bot.url)) for _ in range(20)]
        await disk.reached.wait()
        assert (await fetch(f"{bot.url}/healthz"))[0] == 200
        assert not any(post.done() for post in posts)
        disk.go.set()
        assert {status for status, _ in await asyncio.gather(*posts)} == {202}
        assert len(await pending(bot.services.database)) == 20
    assert disk.commits < 10


async def test_a_delivery_that_cannot_be_stored_is_not_acknowledged(tmp_path):
    class FullOnce(Effects):
        full = True

        async def before(self, effect):
            if effect.action == "receive" and self.full:
                self.full = False
                raise OSError("No space left on device")

    async with running_bot(settings(tmp_path), None, FullOnce(), {}) as bot:
        assert (await deliver(bot.url, guid="again"))[0] == 503
        assert await pending(bot.services.database) == []
        assert (await deliver(bot.url, guid="again"))[0] == 202
        assert len(await pending(bot.services.database)) == 1
