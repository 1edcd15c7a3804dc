"""The check against GitHub's OpenAPI description can fail, and covers every route."""

from contextlib import suppress

import pytest

from bot.sandbox import Refused
from bot.sandbox.routing import ROUTES
from bot.sandbox.shapes import accounts, repos
from tests.support import openapi
from tests.support.sandbox import checked_sandbox


def test_every_route_is_one_of_githubs():
    paths = openapi.description()["paths"]
    assert [r for r in ROUTES if r.method.lower() not in paths.get(r.template, {})] == []


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"invented": 1}, "'invented' was unexpected"),
        ({"id": "7"}, 'is not of type "integer"'),
        ({"name": None}, 'null is not of type "string"'),
        ({"pushed_at": "yesterday"}, "date-time"),
        ({"owner": {}}, "is a required property"),
    ],
)
async def test_a_wrong_response_or_webhook_fails_the_test(tmp_path, monkeypatch, change, complaint):
    true = repos.repository
    monkeypatch.setattr(repos, "repository", lambda repo: true(repo) | change)
    with pytest.raises(AssertionError) as failure:
        async with checked_sandbox(tmp_path) as sandbox:
            await sandbox.maintainer.create_repo("app")
    lines = [line for line in str(failure.value).splitlines() if complaint in line]
    assert any("POST /orgs/{org}/repos 201" in line for line in lines)
    assert any("repository.created" in line for line in lines)


@pytest.mark.parametrize(
    ("method", "path", "body", "query", "complaint"),
    [
        ("GET", "/nothing/at/all", None, {}, "no such route"),
        ("GET", "/user", None, {"colour": "red"}, "may not hold colour=red"),
        ("GET", "/repos/a/b/pulls", None, {"state": "merged"}, "may not hold state=merged"),
        ("POST", "/user/repos", {"name": "a", "colour": "red"}, {}, "'colour' was unexpected"),
        ("POST", "/user/repos", {}, {}, '"name" is a required property'),
    ],
)
async def test_a_wrong_request_fails_the_test(tmp_path, method, path, body, query, complaint):
    async def story():
        async with checked_sandbox(tmp_path) as sandbox:
            with suppress(Refused):
                await sandbox.maintainer.request(method, path, body, **query)

    with pytest.raises(AssertionError, match=complaint):
        await story()


async def test_a_crash_in_the_sandbox_fails_the_test(tmp_path, monkeypatch):
    monkeypatch.setattr(accounts, "profile", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        async with checked_sandbox(tmp_path) as sandbox:
            await sandbox.maintainer.get("/user")


def test_a_missing_description_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setattr(openapi, "DESCRIPTION", tmp_path / "none.json")
    with pytest.raises(FileNotFoundError, match="scripts/test-tools/openapi"):
        openapi.description.__wrapped__()
