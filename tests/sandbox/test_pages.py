"""The pages, used as a browser would: by sending the forms that they hold."""

import base64
import hashlib
import json
from html.parser import HTMLParser
from urllib.parse import parse_qs

import aiohttp
import pytest
from yarl import URL

from tests.sandbox.asking import as_jwt, ask, bearer

HOME = "https://bot.example.com"
MANIFEST = {
    "name": "Our <train>",
    "url": HOME,
    "hook_attributes": {"url": f"{HOME}/webhook", "active": False},
    "redirect_url": f"{HOME}/created",
    "default_permissions": {"checks": "write", "issues": "read"},
    "default_events": ["issue_comment"],
}
JSON = {"Accept": "application/json"}


class Form(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.action, self.fields = "", {}
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        if tag == "form":
            self.action = attributes.get("action", "")
        elif tag == "input":
            self.fields[attributes["name"]] = attributes["value"]


async def submit(http, page, **chosen):
    form = Form(await page.text())
    target = page.url.join(URL(form.action))
    return await http.post(target, data=form.fields | chosen, allow_redirects=False)


def returned(response):
    return URL(response.headers["Location"]).query


async def test_a_manifest_becomes_an_app_that_can_be_installed(sandbox, http):
    path = "/organizations/acme/settings/apps/new?state=abc"
    page = await http.post(path, data={"manifest": json.dumps(MANIFEST)})
    taken = await submit(http, page, name="merge-train")
    assert "Name is already taken" in await taken.text()
    query = returned(await submit(http, taken, name=MANIFEST["name"]))
    conversion = f"/app-manifests/{query['code']}/conversions"
    status, made = await ask(http, "POST", conversion)
    assert (status, query["state"], made["slug"]) == (201, "abc", "our-train")
    assert (await ask(http, "POST", conversion))[0] == 404
    await submit(http, await http.get(f"{made['html_url']}/installations/new"), account="acme")
    token = as_jwt(sandbox, made["pem"], iss=made["client_id"])
    [installation] = (await ask(http, "GET", "/app/installations", token))[1]
    assert installation["permissions"] == MANIFEST["default_permissions"] | {"metadata": "read"}


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"url": None}, "supplied"),
        ({"default_events": ["push"]}, "not supported by permissions: push"),
        ({"default_events": ["installation"]}, "unsupported: installation"),
    ],
)
async def test_a_wrong_manifest_is_refused(http, change, complaint):
    page = await http.post("/settings/apps/new", data={"manifest": json.dumps(MANIFEST | change)})
    assert page.status == 422
    assert complaint in await page.text()


@pytest.fixture
def sign_in(sandbox, http):
    sandbox.app.callback_urls = [f"{HOME}/back"]
    client = {"client_id": sandbox.app.client_id, "client_secret": sandbox.app.client_secret}
    challenge = base64.urlsafe_b64encode(hashlib.sha256(b"proof").digest()).decode().rstrip("=")

    async def sign_in(login):
        query = {"client_id": client["client_id"], "state": "abc", "code_challenge": challenge}
        page = await http.get(
            "/login/oauth/authorize", params=query | {"code_challenge_method": "S256"}
        )
        back = returned(await submit(http, page, login=login))
        assert back["state"] == "abc"
        return client | {"code": back["code"], "code_verifier": "proof"}

    return sign_in


async def exchange(http, form):
    return (await ask(http, "POST", "/login/oauth/access_token", JSON, data=form))[1]


async def test_a_signed_in_person_reaches_what_both_they_and_the_app_can(sandbox, http, sign_in):
    shared, hidden, left_out = [
        await sandbox.maintainer.create_repo(name, private=True) for name in ("a", "b", "c")
    ]
    for repo in (shared, left_out):
        await repo.grant(sandbox.outsider, "pull")
    sandbox.select(left_out, False)
    token = bearer((await exchange(http, await sign_in("outsider")))["access_token"])
    assert (await ask(http, "GET", "/user", token))[1]["login"] == "outsider"
    statuses = [
        (await ask(http, "GET", repo.path, token))[0] for repo in (shared, hidden, left_out)
    ]
    assert statuses == [200, 404, 404]
    [held] = (await ask(http, "GET", "/user/installations", token))[1]["installations"]
    listed = (await ask(http, "GET", f"/user/installations/{held['id']}/repositories", token))[1]
    assert [repo["name"] for repo in listed["repositories"]] == ["a"]
    sandbox.revoke_sign_in(sandbox.outsider)
    assert (await ask(http, "GET", "/user", token))[0] == 401


async def test_a_sign_in_lasts_eight_hours_and_can_be_refreshed(sandbox, http, sign_in):
    form = await sign_in("maintainer")
    first = await exchange(http, form)
    assert (await exchange(http, form))["error"] == "bad_verification_code"
    sandbox.advance(8 * 3600)
    assert (await ask(http, "GET", "/user", bearer(first["access_token"])))[0] == 401
    second = await exchange(
        http, form | {"grant_type": "refresh_token", "refresh_token": first["refresh_token"]}
    )
    assert (await ask(http, "GET", "/user", bearer(second["access_token"])))[0] == 200


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"code_verifier": "wrong"}, "bad_verification_code"),
        ({"client_secret": "wrong"}, "incorrect_client_credentials"),
        ({"redirect_uri": HOME}, "redirect_uri_mismatch"),
    ],
)
async def test_a_failed_exchange_is_a_form_with_status_200(http, sign_in, change, error):
    response = await http.post("/login/oauth/access_token", data=await sign_in("outsider") | change)
    assert (response.status, parse_qs(await response.text())["error"]) == (200, [error])


async def test_signing_in_returns_only_to_a_registered_address(sandbox, http, sign_in):
    query = {"client_id": sandbox.app.client_id, "redirect_uri": f"{HOME}/back/other"}
    assert (await http.get("/login/oauth/authorize", params=query)).status == 400


async def test_a_pulls_page_shows_talk_and_checks_and_keeps_text_as_text(sandbox, app, http):
    pull = await app.open_pull("<b>Title</b>")
    await pull.comment("<!-- marker -->**Bold** <script>alert(1)</script> `<!-- code -->`")
    body = {
        "name": "gate",
        "head_sha": await pull.head(),
        "output": {"title": "Waits", "summary": "For #2"},
    }
    run = await app.by(sandbox.as_app()).request("POST", "/check-runs", body)
    text = await (await http.get((await pull.get())["html_url"])).text()
    assert "<strong>Bold</strong> &lt;script&gt;" in text
    assert "marker" not in text
    assert "&lt;!-- code --&gt;" in text
    assert "For #2" in text
    assert "For #2" in await (await http.get(run["html_url"])).text()
    assert "&lt;b&gt;Title" in await (await http.get("/")).text()
    await app.update(private=True)
    assert (await http.get("/acme/app/pull/1")).status == 404


async def test_a_browser_may_ask_for_the_icon(sandbox):
    async with aiohttp.request("GET", f"{sandbox.url}/favicon.ico") as icon:
        assert icon.status == 204
