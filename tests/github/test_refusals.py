"""A refusal is an answer only where something else bears it out."""

from contextlib import suppress
from functools import partial

import pytest

from bot.effects import Effects
from bot.git.errors import RemoteError
from bot.git.pushes import parse_refusal
from bot.git.runner import GitResult
from bot.github import (
    apps,
    ci,
    contents,
    errors,
    issues,
    protection,
    pulls,
    refs,
    repositories,
    reviews,
)
from bot.work.services import github_client
from bot.work.settings import load_settings
from tests.github.scripted import NoWaitClock, reply, scripted_github

read_protection = partial(protection.read, branch="main", app=7)
READS = {
    "branches/main$": read_protection,
    "main/protection$": read_protection,
    "rules/branches/": read_protection,
    "rulesets/": read_protection,
    "check-runs": partial(ci.read_results, commit="it"),
    "statuses": partial(ci.read_results, commit="it"),
    "actions/runs": partial(ci.read_results, commit="it"),
    "permission$": partial(repositories.permission, login="contributor"),
    "reviews$": partial(reviews.list_on, number=1),
    "pulls/1$": partial(pulls.get, number=1),
    "pulls$": pulls.list_open,
    "issues/1$": partial(issues.get, number=1),
    "git/.*heads/main": partial(refs.branch_tip, branch="main"),
    "activity": refs.recent_pushes,
    "contents/.+yml": contents.read_config_file,
}


@pytest.fixture
async def github(sandbox):
    client = github_client(load_settings(sandbox.env), NoWaitClock(), Effects())
    client.transport.clock.skip = lambda seconds: None  # The sandbox's time does not skip.
    yield client
    await client.close()


async def test_no_refused_read_gives_an_answer(sandbox, github):
    sandbox.ci.add("ci", lambda build: True, branches=["*"])
    made = await sandbox.maintainer.create_repo("app", {".github/merge-train.yml": "version: 1\n"})
    await made.open_pull("It")
    await made.protect(approvals=1)
    await made.add_ruleset(approvals=1)
    repo, answered = github.repo(sandbox.installation.id, "acme/app"), []
    for pattern, read in READS.items():
        for where, status in [(pattern, 403), (pattern, 404), ("GET /repos/", 404)]:
            sandbox.faults.fail(where, status, times=None)
            with suppress(errors.Unavailable):
                answered.append((pattern, where, status, await read(repo)))
            sandbox.faults.clear()
    assert answered == []


async def test_what_is_really_missing_is_known_to_be(sandbox, github):
    await (await sandbox.maintainer.create_repo("app")).open_issue("Not a pull request")
    repo = github.repo(sandbox.installation.id, "acme/app")
    sandbox.faults.fail("actions/runs", 404)
    assert (await ci.read_results(repo, "main")).reports == ()
    assert await pulls.get(repo, 1) is await issues.get(repo, 2) is None
    assert (
        await refs.branch_tip(repo, "mai") is await reviews.team_members(repo, "acme", "a") is None
    )
    assert (await contents.read_config_file(repo))[0] is None
    assert await repositories.permission(repo, "nobody") == "none"


async def test_an_installation_that_is_listed_is_not_gone(sandbox, github):
    sandbox.faults.fail(r"installations/\d+$", 404)
    assert await apps.installation(github.app, sandbox.installation.id)


async def test_an_apps_review_counts_if_the_app_can_push(sandbox, github):
    pull = await (await sandbox.maintainer.create_repo("app")).open_pull("It")
    for slug, level in {"writer": "write", "reader": "read"}.items():
        await pull.by(sandbox.other_app(slug, contents=level, pull_requests="write")).approve()
    for person in (sandbox.contributor, sandbox.outsider):
        await pull.by(person).approve()
    repo = github.repo(sandbox.installation.id, "acme/app")
    listed = await reviews.list_on(repo, 1)
    assert [await reviews.author_can_push(repo, each.user, each.node_id) for each in listed] == [
        True,
        False,
        True,
        False,
    ]
    with pytest.raises(errors.Unavailable, match="Could not resolve"):
        await reviews.author_can_push(repo, listed[0].user, "unknown")


@pytest.mark.parametrize(
    ("status", "message", "version", "known"),
    [
        (403, "Upgrade to GitHub Pro or make this repository public", "", True),
        (404, "Not Found", "enterprise-server@3.10.4", True),
        (404, "Not Found", "3.11.0", False),
        (404, "Not Found", "", False),
    ],
)
async def test_only_a_plan_or_an_old_server_has_no_rulesets(status, message, version, known):
    async with scripted_github() as script:
        script.on("GET /repos/acme/app/branches/main", reply({"protected": False}))
        refused = reply({"message": message}, status, x_github_enterprise_version=version)
        script.on("GET /repos/acme/app/rules/branches/main?per_page=100", refused)
        if known:
            unprotected = protection.Protection(github_signs=not version)
            assert await read_protection(script.repo) == unprotected
        else:
            with pytest.raises(errors.TransientRefusal):
                await read_protection(script.repo)


@pytest.mark.parametrize(("age", "pauses"), [(0, [1, 2, 3]), (600, [1])])
async def test_a_write_that_gets_403_is_sent_again_and_more_often_with_a_young_token(age, pauses):
    async with scripted_github() as script:
        await script.repo.api.credentials.token()
        script.clock.skip(age)
        script.on("POST /thing", *(reply({}, 403) for _ in pauses), reply(1, 201))
        assert await script.repo.api.send("POST", "/thing", int) == 1
        assert script.clock.slept == pauses


def test_a_push_that_githubs_storage_fails_is_no_refusal():
    said = b"!\tabc:refs/heads/main\t[remote rejected] (failure)\n"
    with pytest.raises(RemoteError, match="commit_refs"):
        parse_refusal(GitResult("push", 1, said, "remote: fatal error in commit_refs\n"))
