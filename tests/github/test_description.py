"""The client against GitHub's OpenAPI description: what it reads, and what it sends."""

import typing
from contextlib import asynccontextmanager

import pytest
from pydantic import AliasChoices, AliasPath, BaseModel

from bot.clock import Clock
from bot.effects import Effects
from bot.github import (
    activity,
    apps,
    auth,
    checks,
    ci,
    comments,
    contents,
    errors,
    issues,
    protection,
    pulls,
    refs,
    repositories,
    reviews,
    sign_in,
)
from bot.github.checks import CheckAnnotation, CheckButton, CheckContent
from bot.work.services import github_client
from bot.work.settings import load_settings
from tests.support import openapi

SHAPES = [
    (apps.App, "integration"),
    (apps.Installation, "installation"),
    (apps.RepositorySummary, "repository"),
    (auth._InstallationToken, "installation-token"),
    (reviews._Member, "team-member"),
    (checks.CheckRun, "check-run"),
    (checks.CommitStatus, "status"),
    (ci._Suite, "check-suite"),
    (ci._WorkflowRun, "workflow-run"),
    (comments.IssueComment, "issue-comment"),
    (comments.CommitComment, "commit-comment"),
    (refs._Commit, "commit"),
    (contents.FileContent, "content-file"),
    (issues.GitHubIssue, "issue"),
    (activity.IssueEvent, "issue-event"),
    (activity._Opened, "pull-request"),
    (comments._Reaction, "reaction"),
    (protection._Ruleset, "repository-ruleset"),
    (pulls.PullRequest, "pull-request"),
    (pulls.PullRequest, "pull-request-simple"),
    (pulls._Merged, "pull-request-merge-result"),
    (refs._Ref, "git-ref"),
    (refs.PushActivity, "activity"),
    (repositories.RepositorySettings, "full-repository"),
    (reviews.PullReview, "pull-request-review"),
    (sign_in.User, "public-user"),
    (apps.WebhookConfig, "webhook-config"),
    (apps.DeliveryAttempt, "hook-delivery-item"),
]


def described(name):
    return openapi.translate({"$ref": f"#/components/schemas/{name}"})


def least(schema, name=None):
    """The poorest value that a schema allows: no optional field, and null wherever it may be."""
    if schema is True or ("else" in schema and name):
        return None
    schema = schema.get("else", schema)
    if "anyOf" in schema and "properties" not in schema:
        return least(schema["anyOf"][0], name)
    if "enum" in schema:
        return schema["enum"][0]
    # Some times and states are described as mere strings.
    plain = {
        "string": "open" if name == "state" else "2026-01-01T00:00:00Z",
        "integer": 1,
        "number": 1,
        "boolean": False,
        "array": [],
    }
    if schema.get("type") in plain:
        return plain[schema["type"]]
    return {key: least(schema["properties"][key], key) for key in schema.get("required", [])}


def has(schema, path):
    schema = schema.get("else", schema)
    if not path:
        return True
    inner = schema.get("properties", {}).get(path[0])
    within = inner is not None and has(inner, path[1:])
    return within or any(has(choice, path) for choice in schema.get("anyOf", []))


def paths_read(shape):
    for name, field in shape.model_fields.items():
        alias = field.validation_alias or AliasPath(name)
        for choice in alias.choices if isinstance(alias, AliasChoices) else [alias]:
            yield choice.path
        for inner in (field.annotation, *typing.get_args(field.annotation)):
            if isinstance(inner, type) and issubclass(inner, BaseModel):
                yield from ([name, *path] for path in paths_read(inner))


@pytest.mark.parametrize(("shape", "name"), SHAPES, ids=[name for _, name in SHAPES])
def test_a_shape_reads_only_described_fields_and_takes_the_poorest_reply(shape, name):
    schema = described(name)
    assert [path for path in paths_read(shape) if not has(schema, path)] == []
    shape.model_validate(least(schema))


def test_the_manifest_asks_only_for_permissions_and_events_that_exist():
    fields = apps.build_manifest("name", "https://bot", "http://127.0.0.1", public=False)
    permissions = described("app-permissions")["properties"]
    asked = fields["default_permissions"]
    assert all(level in permissions[name]["enum"] for name, level in asked.items())
    hooks = openapi.description()["x-webhooks"].values()
    assert set(fields["default_events"]) <= {it["post"]["x-github"]["subcategory"] for it in hooks}


@asynccontextmanager
async def client_of(sandbox):
    github = github_client(load_settings(sandbox.env), Clock(), Effects())
    try:
        yield github
    finally:
        await github.close()


async def test_every_call_works_with_only_the_permissions_that_setup_asks_for(sandbox):
    sandbox.set_permissions(**dict.fromkeys(sandbox.installation.permissions) | apps.PERMISSIONS)
    made = await sandbox.maintainer.create_repo("app", private=True)
    await made.branch("beta")
    head = await made.commit("fix/#1", {"a": "b"})
    github = github_client(
        load_settings(sandbox.env | {"MERGE_TRAIN_WRITE_SPACING": "0"}), Clock(), Effects()
    )
    repo = github.repo(sandbox.installation.id, "acme/app")
    try:
        await _pulls_and_issues(repo, made, head)
        await _protection(repo, made, sandbox.app.id)
        await _comments(repo, head)
        await _checks(repo, made, head)
        with pytest.raises(errors.StateConflict):
            await pulls.merge(repo, 1, head=await made.tip(), method="merge")
        assert await pulls.merge(repo, 1, head=head, method="squash") == await refs.branch_tip(
            repo, "beta"
        )
        assert await refs.branch_tip(repo, "bet") is None
        access = [
            await repositories.permission(repo, who)
            for who in ("maintainer", "contributor", "outsider", "nobody")
        ]
        assert access == ["admin", "write", "none", "none"]
        await apps.set_webhook_secret(github.app, "new")
        assert sandbox.app.webhook_secret == "new"
    finally:
        await github.close()


async def _protection(repo, made, app):
    """Unescaped, this branch's address would be that of the protection of `release`."""
    await made.branch("release/protection")
    await made.add_ruleset("release/protection", approvals=2)
    assert (await protection.read(repo, "release/protection", app)).reviews.approvals == 2


async def _pulls_and_issues(repo, made, head):
    await pulls.create(repo, title="Fix", body="", head="fix/#1", base="main")
    await pulls.edit(repo, 1, base="beta")
    (listed,) = await pulls.list_open(repo, base="beta", head="fix/#1")
    assert (listed.pull.title, listed.pull.head, listed.pull.merge_commit) == ("Fix", head, None)
    await made.open_issue("Audit")
    assert [await pulls.get(repo, 2), await pulls.get(repo, 3), await issues.get(repo, 3)] == [
        None
    ] * 3
    assert [(await issues.get(repo, number)).is_pull for number in (1, 2)] == [True, False]
    assert await activity.events_since(repo, 1, await activity.opened_at(repo, 1))
    pushes = await activity.pushes_to(repo, listed.pull.head_branch)
    assert (pushes[0].after, pushes[-1].before) == (head, None)
    await issues.add_labels(repo, 1, ["kept"])
    assert (await pulls.get(repo, 1)).labels == {"kept"}


async def _comments(repo, head):
    first, second = [await comments.create(repo, 1, body) for body in ("one", "two")]
    await comments.edit(repo, first.id, "edited")
    for _ in range(2):
        await comments.react(repo, first.id, "+1")
        await comments.delete(repo, second.id)
    assert [each.body for each in await comments.list_on(repo, 1)] == ["edited"]
    assert await comments.list_on(repo, 1, since=first.created_at.replace(year=2999)) == []
    assert await comments.reactions_by(repo, first.id, first.user) == {"+1"}
    await comments.create_on_commit(repo, head, "red")
    assert [each.body for each in await comments.list_on_commit(repo, head)] == ["red"]


async def _checks(repo, made, head):
    run = await checks.create(repo, "ours", head, CheckContent(None, "Looking", "..."), "id")
    marks = [CheckAnnotation("a", 0, f"wrong {number}") for number in range(51)]
    done = CheckContent(
        "failure", "No", "Why", "More", repo.web_url, marks, [CheckButton("a", "b", "c")]
    )
    await checks.update(repo, run.id, done)
    (run,) = await checks.list_runs(repo, head, name="ours", app=run.app)
    assert (run.conclusion, run.external_id) == ("failure", "id")
    assert len(await made.annotations({"id": run.id})) == 51
    for state in ("pending", "success"):
        await made.set_status(head, "ci", state)
    assert [each.state for each in await checks.list_statuses(repo, head)] == ["success"]


async def test_pull_requests_that_are_switched_off_list_as_none(sandbox):
    made = await sandbox.maintainer.create_repo("app")
    await made.open_pull("Change")
    await made.update(has_pull_requests=False)
    async with client_of(sandbox) as github:
        repo = github.repo(sandbox.installation.id, "acme/app")
        assert await pulls.list_open(repo) == await pulls.list_closed(repo) == []
        with pytest.raises(errors.TransientRefusal):
            await pulls.list_open(github.repo(sandbox.installation.id, "acme/gone"))


async def test_githubs_own_change_of_a_base_counts_as_one(sandbox):
    made = await sandbox.maintainer.create_repo("app", delete_branch_on_merge=True)
    parent = await made.open_pull("Parent")
    child = await made.open_pull("Child", base=parent.branch)
    since = sandbox.hub.now()
    await parent.merge()
    async with client_of(sandbox) as github:
        repo = github.repo(sandbox.installation.id, "acme/app")
        (event,) = await activity.events_since(repo, child.number, since)
        assert event.event == "automatic_base_change_succeeded"


async def test_an_outside_repository_is_readable_only_if_public(sandbox):
    sandbox.install("other")
    for name in ("open", "secret"):
        await sandbox.maintainer.create_repo(name, org="other", private=name == "secret")
    async with client_of(sandbox) as github:
        names = ("OTHER/open", "other/secret", "other/none")
        found = [
            await repositories.get_if_readable(github.repo(sandbox.installation.id, it))
            for it in names
        ]
    assert [each and each.full_name for each in found] == ["other/open", None, None]


@pytest.mark.parametrize("bypass", ["never", "pull_requests_only", "always", "exempt", "unknown"])
def test_required_workflows_bar_a_push_or_are_known_to_be_skipped(bypass):
    ruleset = protection._Ruleset(name="CI", current_user_can_bypass=bypass)
    found = protection._from_rule(protection._Rule(type="workflows"), ruleset)
    lifted = bypass in ("always", "exempt")
    assert len(found.barriers) == (not lifted)
    assert len(found.skipped) == (lifted or bypass == "unknown")
    assert len(found.skipped_by_api) == (bypass == "pull_requests_only")
