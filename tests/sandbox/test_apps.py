"""App authentication, permissions, and the life of an installation."""

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.sandbox.asking import as_jwt, ask, bearer, mint, names, refused
from tests.support.sandbox import checked_sandbox


async def test_a_jwt_names_the_app_by_id_or_client_id(sandbox, http):
    for issuer in (str(sandbox.app.id), sandbox.app.client_id):
        status, found = await ask(http, "GET", "/app", as_jwt(sandbox, iss=issuer))
        assert (status, found["slug"]) == (200, "merge-train")


@pytest.mark.parametrize("times", [{"issued": 30}, {"expires": -1}, {"expires": 700}])
async def test_a_jwt_with_wrong_times_is_refused(sandbox, http, times):
    assert (await ask(http, "GET", "/app", as_jwt(sandbox, **times)))[0] == 401


async def test_each_credential_works_only_where_it_should(sandbox, app, http):
    other_key = rsa.generate_private_key(65537, 2048)
    assert (await ask(http, "GET", "/app", as_jwt(sandbox, other_key)))[0] == 401
    assert (await ask(http, "GET", "/app", await mint(sandbox, http)))[0] == 401
    assert (await ask(http, "GET", app.path, as_jwt(sandbox)))[0] == 401
    assert (await ask(http, "GET", app.path, bearer("ghp_wrong")))[0] == 401
    assert (await ask(http, "POST", f"{app.path}/issues", json={"title": "x"}))[0] == 401
    assert (await ask(http, "GET", "/user", await mint(sandbox, http)))[0] == 403


async def test_an_installation_is_found_every_way(sandbox, app, http):
    key = sandbox.installation.id
    for path in (
        f"/app/installations/{key}",
        f"{app.path}/installation",
        "/orgs/acme/installation",
        "/users/acme/installation",
    ):
        assert (await ask(http, "GET", path, as_jwt(sandbox)))[1]["id"] == key
    listed = await sandbox.maintainer.get("/orgs/acme/installations")
    assert [each["app_slug"] for each in listed["installations"]] == ["merge-train"]
    assert (await sandbox.outsider.get("/apps/merge-train"))["id"] == sandbox.app.id
    assert (await sandbox.outsider.get("/users/merge-train[bot]"))["type"] == "Bot"


async def test_a_token_ends_after_an_hour_or_when_told(sandbox, app, http):
    token = await mint(sandbox, http)
    sandbox.advance(3590)
    assert (await ask(http, "GET", app.path, token))[0] == 200
    sandbox.advance(10)
    assert (await ask(http, "GET", app.path, token))[0] == 401
    token = await mint(sandbox, http)
    sandbox.expire_tokens()
    assert (await ask(http, "GET", app.path, token))[0] == 401
    token = await mint(sandbox, http)
    assert (await ask(http, "DELETE", "/installation/token", token))[0] == 204
    assert (await ask(http, "GET", app.path, token))[0] == 401


async def test_a_token_can_be_narrowed_but_not_widened(sandbox, app, http):
    secret = await sandbox.maintainer.create_repo("secret", private=True)
    token = await mint(sandbox, http, repositories=["app"], permissions={"contents": "read"})
    assert (await ask(http, "GET", secret.path, token))[0] == 404
    assert (await ask(http, "POST", f"{app.path}/issues", token, json={"title": "x"}))[0] == 403
    assert (await ask(http, "GET", "/installation/repositories", token))[1]["total_count"] == 1
    path = f"/app/installations/{sandbox.installation.id}/access_tokens"
    wider = {"permissions": {"administration": "write"}}
    assert (await ask(http, "POST", path, as_jwt(sandbox), json=wider))[0] == 422


async def test_an_app_reads_but_cannot_write_a_public_repository_elsewhere(sandbox):
    sandbox.add_org("other")
    lib = (await sandbox.maintainer.create_repo("lib", org="other")).by(sandbox.as_app())
    assert await lib.read("README.md") == "# lib\n"
    with refused("403.*not accessible by integration"):
        await lib.open_issue("Hello")
    with refused("403"):
        await lib.request("POST", f"/commits/{await lib.tip()}/comments", {"body": "Hello"})
    await lib.by(sandbox.as_app(sandbox.install("other"))).open_issue("Hello")


async def test_a_suspended_or_removed_app_is_shut_out(sandbox, app, http, heard):
    token = await mint(sandbox, http)
    sandbox.suspend()
    await app.open_issue("Unheard")
    assert (await ask(http, "GET", app.path, token))[0] == 403
    sandbox.unsuspend()
    assert (await ask(http, "GET", app.path, token))[0] == 200
    await ask(http, "DELETE", f"/app/installations/{sandbox.installation.id}", as_jwt(sandbox))
    assert (await ask(http, "GET", app.path, token))[0] == 401
    assert (await ask(http, "GET", "/app/installations", as_jwt(sandbox)))[1] == []
    assert names(heard) == [f"installation.{a}" for a in ("suspend", "unsuspend", "deleted")]


async def test_a_repository_leaves_and_joins_the_installation(sandbox, app, heard):
    sandbox.select(app, False)
    assert (await sandbox.as_app().get("/installation/repositories"))["repositories"] == []
    await app.open_issue("Unheard")
    path = f"/user/installations/{sandbox.installation.id}/repositories/{app.id}"
    await sandbox.maintainer.request("PUT", path)
    await sandbox.maintainer.request("DELETE", path)
    assert [d.payload["action"] for d in heard] == ["removed", "added", "removed"]


async def test_comment_events_need_the_issues_permission(sandbox, app, heard):
    pull = await app.open_pull("Change")
    sandbox.set_permissions(issues=None)
    await pull.comment("Unheard")
    assert names(heard)[-1] == "installation.new_permissions_accepted"


async def test_an_enterprise_server_has_its_api_under_a_prefix(tmp_path):
    async with checked_sandbox(tmp_path, enterprise=True) as sandbox:
        repo = await sandbox.maintainer.create_repo("app")
        pull = await repo.open_pull("Change")
        await repo.cherry_pick("main", await pull.head())
        shown = await pull.get()
    assert shown["url"] == f"{sandbox.url}/api/v3/repos/acme/app/pulls/1"
    assert shown["html_url"] == f"{sandbox.url}/acme/app/pull/1"
