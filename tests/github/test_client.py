import asyncio
import hashlib

import jwt
import pytest
from aiohttp import web

from bot.effects import Effects
from bot.github import api, checks, comments, errors, pulls, refs, repositories
from bot.github.checks import CheckAnnotation, CheckContent
from bot.github.transport import Transport
from tests.github.scripted import HANG_UP, reply, scripted_github

THING = "/repos/acme/app/thing"
COMMENT = {
    "id": 5,
    "node_id": "IC_5",
    "user": {"login": "maintainer"},
    "body": "hello",
    "html_url": "/acme/app/pull/1#issuecomment-5",
    "issue_url": "/repos/acme/app/issues/1",
    "created_at": "2026-01-01T00:00:00Z",
    "updated_at": "2026-01-01T00:00:00Z",
}


@pytest.fixture
async def script():
    async with scripted_github() as script:
        yield script


async def test_requests_pin_the_version_and_share_one_token(script):
    script.on(f"GET {THING}", *(reply(1) for _ in range(5)))
    await asyncio.gather(*(script.repo.api.get(THING, int) for _ in range(5)))
    assert {each.headers["x-github-api-version"] for each in script.seen} == {"2022-11-28"}
    assert {each.headers["authorization"] for each in script.seen} == {"Bearer ghs_1"}
    (grant,) = script.grants
    signed = grant.headers["authorization"].split()[1]
    claims = jwt.decode(signed, options={"verify_signature": False})
    now = script.clock.now().timestamp()
    assert claims["iss"] == "7"
    assert claims["iat"] < now - 59
    assert now < claims["exp"] < now + 600


async def test_a_token_is_renewed_before_it_expires(script):
    assert await script.repo.api.credentials.token() == "ghs_1"
    script.clock.skip(45 * 60)
    assert await script.repo.api.credentials.token() == "ghs_1"
    script.clock.skip(6 * 60)
    assert await script.repo.api.credentials.token() == "ghs_2"
    assert len({grant.headers["authorization"] for grant in script.grants}) == 2


async def test_a_revoked_token_is_replaced_once_even_for_a_write(script):
    script.on(f"POST {THING}", reply({}, 401), reply(1, 201), *(reply({}, 401) for _ in range(5)))
    assert await script.repo.api.send("POST", THING, int) == 1
    assert script.seen[1].headers["authorization"] == "Bearer ghs_2"
    with pytest.raises(errors.Unauthorized):
        await script.repo.api.send("POST", THING, int)


async def test_a_new_token_is_given_time_to_become_known(script):
    script.on(f"GET {THING}", *(reply({}, 401) for _ in range(3)), reply(1))
    assert await script.repo.api.get(THING, int) == 1
    assert (len(script.grants), script.clock.slept) == (2, [1, 2])


@pytest.mark.parametrize("status", [403, 404])
async def test_a_lost_installation_does_not_read_as_a_missing_pull(script, status):
    script.on("POST /app/installations/1/access_tokens", reply({"message": "No"}, status))
    with pytest.raises(errors.NotInstalled):
        await pulls.get(script.repo, 1)


async def test_etags_are_kept_for_each_identity(script):
    script.on(f"GET {THING}", reply(1, etag='"a"'), reply(status=304), reply(2, etag='"b"'))
    assert [await script.repo.api.get(THING, int) for _ in range(2)] == [1, 1]
    assert await script.github.installation(2).get(THING, int) == 2
    assert [each.headers.get("if-none-match") for each in script.seen] == [None, '"a"', None]


async def test_an_etag_is_worked_out_anew_for_a_new_token_only_if_it_follows_the_rule(script):
    def tag(token):
        named = f"application/vnd.github+json:Bearer {token}:1"
        return f'"{hashlib.sha256(named.encode()).hexdigest()}"'

    script.on("GET /usual", reply(1, etag=f"W/{tag('ghs_1')}"), reply(status=304))
    script.on("GET /other", reply(1, etag='"a"'), reply(status=304))
    for _ in range(2):
        assert [await script.repo.api.get(path, int) for path in ("/usual", "/other")] == [1, 1]
        script.clock.skip(3600)
    assert [each.headers["if-none-match"] for each in script.seen[2:]] == [tag("ghs_2"), '"a"']


async def test_the_etag_cache_is_bounded(monkeypatch):
    monkeypatch.setattr(api, "CACHE_BYTES", 10_000)
    async with scripted_github() as script:
        for name in "abca":
            script.on(f"GET /{name}", reply(1, etag='"x"'))
            await script.repo.api.get(f"/{name}", int)
    assert "if-none-match" not in script.seen[-1].headers


async def test_every_page_is_read_and_no_more_than_needed(script):
    second = f"{THING}?per_page=2&page=2"
    link = f'<{script.url}{second}>; rel="next"'
    script.on(f"GET {THING}?per_page=2", *(reply({"runs": [1, 2]}, link=link) for _ in range(3)))
    script.on(f"GET {second}", reply({"runs": [3]}))
    read = script.repo.api.get_all
    assert await read(THING, int, key="runs", page_size=2) == [1, 2, 3]
    assert await read(THING, int, key="runs", page_size=2, limit=2) == [1, 2]
    assert await read(THING, int, key="runs", page_size=2, until=lambda n: n == 2) == [1]


async def test_an_item_added_behind_a_full_cached_page_is_found(script):
    script.on(f"GET {THING}?per_page=2", reply([1, 2], etag='"a"'), reply(status=304))
    script.on(f"GET {THING}?per_page=2&page=2", reply([3]))
    assert await script.repo.api.get_all(THING, int, page_size=2) == [1, 2]
    assert await script.repo.api.get_all(THING, int, page_size=2) == [1, 2, 3]


async def test_no_page_is_made_up_behind_a_cursor(script):
    second = f"{THING}?per_page=1&page=2&after=x"
    first = reply([1], etag='"a"', link=f'<{script.url}{second}>; rel="next"')
    script.on(f"GET {THING}?per_page=1", first, reply(status=304))
    script.on(f"GET {second}", reply([2], etag='"b"'), reply(status=304))
    for _ in range(2):
        assert await script.repo.api.get_all(THING, int, page_size=1) == [1, 2]


@pytest.mark.parametrize("status", [301, 307])
async def test_a_write_to_a_renamed_repository_stays_a_write(script, status):
    moved = "/repositories/9/issues/1/comments"
    script.on(
        "POST /repos/acme/app/issues/1/comments", reply({}, status, location=script.url + moved)
    )
    script.on(f"POST {moved}", reply(COMMENT, 201))
    assert (await comments.create(script.repo, 1, "hello")).id == 5
    assert script.seen[1].body == {"body": "hello"}


async def test_the_token_never_follows_a_redirect_or_link_elsewhere(script):
    async with scripted_github() as other:
        script.on(f"GET {THING}", reply({}, 301, location=other.url + THING))
        script.on(f"GET {THING}?per_page=100", reply([1], link=f'<{other.url}/x>; rel="next"'))
        with pytest.raises(errors.MalformedResponse, match="leads to"):
            await script.repo.api.get(THING, int)
        with pytest.raises(errors.MalformedResponse, match="leads to"):
            await script.repo.api.get_all(THING, int)
        assert other.seen == []


async def test_a_read_is_retried_with_backoff(script):
    script.on(f"GET {THING}", web.Response(status=502, text="<h1>"), reply({}, 503), reply(1))
    assert await script.repo.api.get(THING, int) == 1
    assert len(script.clock.slept) == 2


@pytest.mark.parametrize("failure", [lambda: reply({}, 502), lambda: HANG_UP])
async def test_a_write_that_may_have_happened_is_not_repeated(script, failure):
    script.on("POST /repos/acme/app/issues/1/comments", failure(), reply(COMMENT, 201))
    with pytest.raises(errors.Unavailable) as raised:
        await comments.create(script.repo, 1, "hello")
    assert len(script.seen) == 1
    assert "ghs_" not in repr(raised.value)


@pytest.mark.parametrize(
    ("status", "message", "headers", "wait"),
    [
        (403, "", {"retry_after": 17}, 17),
        (429, "", {"retry_after": 17}, 17),
        (429, "", {}, 60),
        (403, "You have exceeded a secondary rate limit", {}, 60),
        (403, "You have triggered an abuse detection mechanism", {}, 60),
        (422, "Validation Failed: was submitted too quickly", {}, 60),
        (403, "", {"x_ratelimit_limit": 5000, "x_ratelimit_remaining": 0}, 901),
    ],
)
async def test_a_limit_stops_one_installation_until_it_ends(script, status, message, headers, wait):
    reset = script.clock.now().timestamp() + 900
    limited = reply({"message": message}, status, x_ratelimit_reset=reset, **headers)
    script.on(f"GET {THING}", limited, reply(2), reply(1))
    for _ in range(2):
        with pytest.raises(errors.RateLimited) as raised:
            await script.repo.api.get(THING, int)
        assert wait - 10 < raised.value.retry_after <= wait
    assert len(script.seen) == 1
    assert await script.github.installation(2).get(THING, int) == 2
    assert script.clock.slept == []
    script.clock.skip(wait)
    assert await script.repo.api.get(THING, int) == 1


async def test_writes_are_spaced_for_each_installation_and_reads_are_not():
    async with scripted_github(write_spacing=8) as script:
        script.on(f"POST {THING}", *(reply(1) for _ in range(3)))
        script.on(f"GET {THING}", reply(1))
        await script.repo.api.send("POST", THING, int)
        await script.repo.api.get(THING, int)
        await script.github.installation(2).send("POST", THING, int)
        assert script.clock.slept == []
        await script.repo.api.send("POST", THING, int)
        assert len(script.clock.slept) == 1


@pytest.mark.parametrize(
    ("status", "kind"),
    [
        (403, errors.Forbidden),
        (410, errors.NotFound),
        (409, errors.StateConflict),
        (422, errors.InvalidRequest),
    ],
)
async def test_a_refusal_keeps_its_body(script, status, kind):
    body = {"message": "No", "errors": [{"field": "base", "code": "invalid"}, "why"], "uuid": "u"}
    script.on(f"PUT {THING}", *(reply(body, status) for _ in range(4)))
    with pytest.raises(kind) as raised:
        await script.repo.api.send("PUT", THING, int)
    assert raised.value.body == body
    assert str(raised.value) == f"PUT {THING}: {status} No: base is invalid; why"


@pytest.mark.parametrize(
    "response",
    [
        lambda: web.Response(text="<html>", content_type="text/html"),
        lambda: web.Response(text="{", content_type="application/json"),
        lambda: reply({"id": "seven"}),
        lambda: reply(status=204),
    ],
)
async def test_a_reply_that_is_not_githubs_is_named_as_such(script, response):
    script.on("GET /repos/acme/app", response())
    with pytest.raises(errors.MalformedResponse):
        await repositories.get(script.repo)


async def test_odd_text_and_deleted_accounts_can_be_stored(script):
    odd = COMMENT | {"user": None, "body": "a\x00b\ud800"}
    script.on("GET /repos/acme/app/issues/1/comments?per_page=100", reply([odd]))
    (comment,) = await comments.list_on(script.repo, 1)
    assert (comment.user, comment.body, comment.number) == ("ghost", "a\ufffdb\ufffd", 1)


@pytest.mark.parametrize(("second", "edited"), [(0, False), (1, False), (2, True)])
def test_a_comment_that_took_a_second_to_save_was_not_edited(second, edited):
    times = {"created_at": "2026-01-01T00:00:00Z", "updated_at": f"2026-01-01T00:00:0{second}Z"}
    assert comments.IssueComment.model_validate(COMMENT | times).edited is edited


async def test_a_commit_that_has_yet_to_arrive_is_no_fault_of_its_check(script):
    refusal = reply({"message": "No commit found for SHA: abc"}, 422)
    script.on("POST /repos/acme/app/check-runs", refusal)
    with pytest.raises(errors.CommitMissing):
        await checks.create(script.repo, "ci", "abc", checks.CheckContent("success", "A", "B"))


async def test_names_cannot_change_the_address(script):
    line = "GET /repos/acme/app/git/ref/heads/fix/%231%3F%C3%BC%25%7Bx%7D"
    script.on(line, reply({"ref": "r", "object": {"sha": "abc"}}))
    assert await refs.branch_tip(script.repo, "fix/#1?ü%{x}") == "abc"
    for name in ("acme/..", "acme/app/pulls", "acme/app?x", "../app", ""):
        assert await repositories.get_if_readable(script.github.repo(1, name)) is None
    assert script.lines == [line]


async def test_annotations_go_fifty_at_a_time(script):
    run = {"id": 3, "name": "n", "head_sha": "abc", "status": "completed", "conclusion": "failure"}
    run |= dict.fromkeys(["app", "check_suite", "html_url"])
    script.on("POST /repos/acme/app/check-runs", reply(run, 201))
    script.on("PATCH /repos/acme/app/check-runs/3", reply(run), reply(run))
    marks = [CheckAnnotation("a.py", line, "wrong") for line in range(1, 121)]
    await checks.create(
        script.repo, "n", "abc", CheckContent("failure", "t", "s", annotations=marks)
    )
    sent = [[a["start_line"] for a in each.body["output"]["annotations"]] for each in script.seen]
    assert sent == [list(range(1, 51)), list(range(51, 101)), list(range(101, 121))]


async def test_every_request_passes_the_effects():
    class Recording(Effects):
        async def after(self, effect):
            passed.append((effect.action, effect.writes))

    passed = []
    async with scripted_github(effects=Recording()) as script:
        script.on("DELETE /repos/acme/app/issues/comments/5", reply({}, 404))
        script.on(f"GET {THING}", reply(1))
        await comments.delete(script.repo, 5)
        await script.repo.api.get(THING, int)
    assert passed == [
        ("POST /app/installations/1/access_tokens", True),
        ("DELETE /repos/acme/app/issues/comments/5", True),
        (f"GET {THING}", False),
    ]


async def test_https_goes_through_the_proxy_that_git_uses(script, monkeypatch):
    async def refuse(reader, writer):
        asked.append(await reader.readline())
        writer.close()

    asked = []
    async with await asyncio.start_server(refuse, "127.0.0.1") as proxy:
        address = f"127.0.0.1:{proxy.sockets[0].getsockname()[1]}"
        monkeypatch.setenv("https_proxy", address)
        monkeypatch.setenv("no_proxy", "")
        transport = Transport(f"https://{address}", script.clock, Effects())
        with pytest.raises(errors.Unavailable):
            await api.Api(transport, api.FixedToken(None)).send("POST", "/", object)
        await transport.close()
    assert asked == [f"CONNECT {address} HTTP/1.1\r\n".encode()]
