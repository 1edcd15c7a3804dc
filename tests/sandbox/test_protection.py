"""Classic protection, rulesets and GitHub's own merge queue."""

import pytest

from tests.sandbox.asking import names, refused

BOT = "merge-train[bot]"


@pytest.fixture(params=["protect", "add_ruleset"])
def require(app, request):
    """Both systems must refuse the same things."""
    return getattr(app, request.param)


@pytest.fixture
def as_bot(sandbox, app):
    return app.by(sandbox.as_app())


async def test_a_push_needs_its_checks_on_that_commit(sandbox, app, as_bot, require):
    await require(checks=["ci"])
    sha = await as_bot.commit("candidate", {"b": "c"})
    with refused("422.*is expected"):
        await as_bot.force_push("main", sha)
    sandbox.ci.report(app, sha, "ci", "skipped")
    await app.set_status(sha, "ci", "failure")
    with refused("422.*is failing"):
        await as_bot.force_push("main", sha)
    await app.set_status(sha, "ci", "success")
    await as_bot.force_push("main", sha)
    assert await app.tip() == sha


async def test_a_pull_that_breaks_the_build_cannot_merge(sandbox, app, require):
    await require("main", checks=["ci"])
    sandbox.ci.add("ci", lambda build: "broken.txt" not in build.files)
    pull = await app.by(sandbox.contributor).open_pull("Change", {"broken.txt": "oops"})
    with refused("405.*is failing"):
        await pull.merge()
    await pull.push({"broken.txt": None, "fixed.txt": ""})
    await pull.merge()


async def test_history_is_kept(app, as_bot, require):
    first = await app.branch("beta")
    await app.commit("beta", {"b": "c"})
    await app.commit("main", {"d": "e"})
    await require("beta", linear=True)
    with refused("Cannot force-push"):
        await as_bot.force_push("beta", first)
    with refused("Cannot delete"):
        await as_bot.delete_branch("beta")
    with refused("must not contain merge commits"):
        await as_bot.merge("main", "beta")


async def test_git_shows_why_a_push_was_refused(sandbox, clone, require):
    await require(approvals=1)
    await sandbox.maintainer.git(clone, "commit", "--allow-empty", "--message", "Direct")
    with refused("remote: error: GH0(06|13).*through a pull request.*remote rejected.*declined"):
        await sandbox.as_app().git(clone, "push")
    await sandbox.maintainer.git(clone, "push")


async def test_a_merge_needs_a_fresh_approval_from_a_writer(sandbox, app, require):
    await require(approvals=1, dismiss_stale=True)
    pull = await app.by(sandbox.contributor).open_pull("Change")
    await pull.by(sandbox.maintainer).approve()
    await pull.push({"more": ""})
    await pull.by(sandbox.outsider).approve()
    with refused("405.*At least 1 approving review"):
        await pull.merge()
    assert [(await pull.get())["mergeable_state"] for _ in range(2)] == ["unknown", "blocked"]
    await pull.by(sandbox.maintainer).approve()
    await pull.merge()


async def test_a_retarget_that_widens_the_change_dismisses_approvals(sandbox, app, require):
    await require(dismiss_stale=True)
    parent = await app.open_pull("Parent")
    child = await app.open_pull("Child", base=parent.branch)
    await child.by(sandbox.contributor).approve()
    await child.edit(base="main")
    assert (await app.request("GET", "/pulls/2/reviews"))[0]["state"] == "DISMISSED"


async def test_a_code_owner_must_approve_their_files(sandbox, app, require):
    await app.commit("main", {".github/CODEOWNERS": "* @reviewer\n/docs/ @maintainer # prose\n"})
    await require(code_owners=True)
    pull = await app.by(sandbox.contributor).open_pull("Change", {"docs/a/b.md": ""})
    await pull.by(sandbox.person("reviewer", "write")).approve()
    with refused("405.*code owner review from maintainer"):
        await pull.merge()
    await pull.by(sandbox.maintainer).approve()
    await pull.merge()


async def test_the_last_pusher_cannot_approve_and_the_head_must_be_current(sandbox, app, require):
    await require(last_push_approval=True, checks=["ci"], strict=True)
    pull = await app.by(sandbox.contributor).open_pull("Change")
    await app.commit(pull.branch, {"more": ""})
    await app.commit("main", {"moved": ""})
    await pull.by(sandbox.maintainer).approve()
    with refused("405.*other than the last pusher.*out of date"):
        await pull.merge()


async def test_a_classic_bypass_waives_the_pull_request_but_not_the_checks(app, as_bot):
    await app.protect(approvals=2, checks=["ci"], bypass=[BOT], pushers=[BOT])
    sha = await as_bot.commit("candidate", {"b": "c"})
    with refused("is expected"):
        await as_bot.force_push("main", sha)
    await app.set_status(sha, "ci")
    await as_bot.force_push("main", sha)
    shown = await as_bot.request("GET", "/branches/main/protection")
    assert shown["required_pull_request_reviews"]["required_approving_review_count"] == 2
    assert [each["slug"] for each in shown["restrictions"]["apps"]] == ["merge-train"]


async def test_only_the_checks_are_shown_without_the_administration_permission(sandbox, app):
    await app.protect(checks=["ci"], pushers=["maintainer"])
    sandbox.set_permissions(administration=None)
    as_bot = app.by(sandbox.as_app())
    with refused("403"):
        await as_bot.request("GET", "/branches/main/protection")
    branch = await as_bot.request("GET", "/branches/main")
    assert branch["protection"]["required_status_checks"]["contexts"] == ["ci"]
    with refused("not authorized to push"):
        await as_bot.commit("main", {"b": "c"})
    await app.unprotect()
    await as_bot.commit("main", {"b": "c"})


async def test_a_rulesets_bypass_depends_on_its_mode(sandbox, app, as_bot):
    key = await app.add_ruleset("m*", approvals=1, bypass={sandbox.app.id: "pull_request"})
    shown = await as_bot.request("GET", f"/rulesets/{key}")
    assert shown["current_user_can_bypass"] == "pull_requests_only"
    assert "bypass_actors" not in shown
    assert {rule["ruleset_id"] for rule in await as_bot.request("GET", "/rules/branches/main")} == {
        key
    }
    assert await as_bot.request("GET", "/rules/branches/m/nested") == []
    with refused("through a pull request"):
        await as_bot.commit("main", {"b": "c"})
    await (await as_bot.open_pull("Change")).merge()
    always = {"actor_type": "Integration", "actor_id": sandbox.app.id, "bypass_mode": "always"}
    await app.request("PUT", f"/rulesets/{key}", {"bypass_actors": [always]})
    await as_bot.commit("main", {"b": "c"})
    await app.delete_ruleset(key)
    assert await app.request("GET", "/rulesets") == []


async def test_the_merge_queue_lands_what_passes_in_its_group(sandbox, app, heard):
    await app.add_ruleset(checks=["ci"], rules=["merge_queue"], admins=True)
    sandbox.ci.add("ci", lambda build: not {"x", "y"} <= build.files.keys())
    good, clashing = await app.open_pull("X", {"x": ""}), await app.open_pull("Y", {"y": ""})
    await good.label("ready")
    with refused("405.*merge queue"):
        await good.merge()
    base = await app.tip()
    group = sandbox.enqueue(good)
    await app.request("PUT", f"/pulls/{clashing.number}/merge-async")
    await sandbox.delivered()
    groups = [each for each in heard if each.event == "merge_group"]
    assert (
        groups[0].payload["merge_group"]["head_ref"]
        == f"refs/heads/gh-readonly-queue/main/pr-1-{base}"
    )
    assert [each.payload.get("reason") for each in groups] == [None, "merged", None, "dequeued"]
    assert await app.branches() == {
        "main": group,
        "x": await good.head(),
        "y": await clashing.head(),
    }
    assert [pull["number"] for pull in await app.pulls()] == [clashing.number]
    assert names(heard).count("pull_request.enqueued") == 2
