"""Webhooks, and everything that can be made to go wrong."""

import hashlib
import hmac
import json
from urllib.parse import parse_qs

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from tests.sandbox.asking import as_jwt, ask, bearer


@pytest.fixture
async def received(sandbox, app):
    """Headers and body of each delivery."""
    deliveries = []

    async def receive(request):
        deliveries.append((request.headers, await request.read()))
        return web.Response(status=202)

    async with RawTestServer(receive) as server:
        sandbox.send_webhooks_to(str(server.make_url("/webhook")))
        yield deliveries


async def titles(sandbox, received):
    await sandbox.delivered()
    return [json.loads(body)["issue"]["title"] for _, body in received]


async def test_a_delivery_is_signed_over_its_bytes(sandbox, app, received):
    await app.open_issue("Grüße")
    assert await titles(sandbox, received) == ["Grüße"]
    [(headers, body)] = received
    digest = hmac.new(sandbox.app.webhook_secret.encode(), body, hashlib.sha256).hexdigest()
    assert (headers["X-Hub-Signature-256"], headers["X-GitHub-Event"]) == (
        f"sha256={digest}",
        "issues",
    )
    assert json.loads(body)["installation"]["id"] == sandbox.installation.id


async def test_a_delivery_can_be_a_form(sandbox, app, http, received):
    await ask(http, "PATCH", "/app/hook/config", as_jwt(sandbox), json={"content_type": "form"})
    assert (await ask(http, "GET", "/app/hook/config", as_jwt(sandbox)))[1]["secret"] == "********"
    await app.open_issue("One")
    await sandbox.delivered()
    assert json.loads(parse_qs(received[0][1].decode())["payload"][0])["action"] == "opened"


async def test_webhooks_are_lost_repeated_and_reordered(sandbox, app, received):
    sandbox.webhooks.lose("issues.opened", times=1)
    sandbox.webhooks.repeat("issues", times=1)
    sandbox.webhooks.hold()
    for title in ("Lost", "Twice", "Early", "Late"):
        await app.open_issue(title)
    assert await titles(sandbox, received) == ["Twice", "Twice"]
    assert received[0][0]["X-GitHub-Delivery"] == received[1][0]["X-GitHub-Delivery"]
    sandbox.webhooks.restore(reverse=True)
    assert (await titles(sandbox, received))[2:] == ["Late", "Early"]


async def test_a_lost_delivery_is_listed_and_sent_again_on_request(sandbox, app, http, received):
    sandbox.webhooks.lose(times=1)
    await app.open_issue("Lost")
    path, token = "/app/hook/deliveries", as_jwt(sandbox)
    assert (await ask(http, "GET", f"{path}?status=failure", token))[1] == []
    async with http.get(f"{path}?per_page=1", headers=token) as response:
        [lost], following = await response.json(), response.links["next"]["url"]
    assert (await ask(http, "GET", following, token))[1][0]["event"] == "push"
    assert (await ask(http, "GET", f"{path}/{lost['id']}", token))[1]["status"] != "OK"
    assert (await ask(http, "POST", f"{path}/{lost['id']}/attempts", token))[0] == 202
    assert await titles(sandbox, received) == ["Lost"]
    assert received[0][0]["X-GitHub-Delivery"] == lost["guid"]


async def test_errors_strike_the_app_so_many_times_and_spare_people(sandbox, app, http):
    token = bearer(sandbox.as_app().token)
    sandbox.faults.fail("GET /repos", 429, times=2, retry_after=7)
    await app.tip()
    async with http.get(app.path, headers=token) as response:
        assert response.headers["Retry-After"] == "7"
    for _ in range(2):
        await ask(http, "GET", app.path, token)
    assert [request.status for request in sandbox.app_requests("^GET")] == [429, 429, 200]


@pytest.mark.parametrize("after_effect", [False, True])
@pytest.mark.parametrize(
    ("outcome", "error"),
    [
        (502, aiohttp.ClientResponseError),
        ("disconnect", aiohttp.ClientError),
        ("timeout", TimeoutError),
    ],
)
async def test_a_write_fails_before_or_after_its_effect(
    sandbox, app, http, outcome, error, after_effect
):
    fault = sandbox.faults.fail("POST .*/issues", outcome, after_effect=after_effect)
    with pytest.raises(error):
        await http.post(
            f"{app.path}/issues",
            json={"title": "Once"},
            headers=bearer(sandbox.as_app().token),
            timeout=aiohttp.ClientTimeout(sock_read=0.1 if outcome == "timeout" else None),
            raise_for_status=True,
        )
    assert len(await app.request("GET", "/issues")) == after_effect
    assert fault.hits == 1


async def test_the_quota_runs_out_but_a_304_is_free(sandbox, app, http):
    sandbox.rate_limits.turn_on(per_hour=2)
    token = bearer(sandbox.as_app().token)
    async with http.get(app.path, headers=token) as response:
        known = {"If-None-Match": response.headers["ETag"]}
    assert (await ask(http, "GET", app.path, token | known))[0] == 304
    assert (await ask(http, "GET", "/rate_limit", token))[1]["rate"]["remaining"] == 1
    await ask(http, "GET", app.path, token)
    async with http.get(app.path, headers=token) as response:
        assert (response.status, response.headers["X-RateLimit-Remaining"]) == (403, "0")
    sandbox.advance(3600)
    assert (await ask(http, "GET", app.path, token))[0] == 200


async def test_creating_too_fast_meets_the_secondary_limit(sandbox, app, http):
    sandbox.rate_limits.turn_on(creations_per_minute=2)

    async def create():
        token = bearer(sandbox.as_app().token)
        return (await ask(http, "POST", f"{app.path}/issues", token, json={"title": "x"}))[0]

    assert [await create() for _ in range(3)] == [201, 201, 403]
    sandbox.advance(60)
    assert await create() == 201
