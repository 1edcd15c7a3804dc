"""Releases, without their assets."""

from urllib.parse import quote

from bot.sandbox.api.refs import set_ref
from bot.sandbox.refusals import Refusal, not_found
from bot.sandbox.routing import Call, Reply, route
from bot.sandbox.shapes import accounts
from bot.sandbox.state import Json, Repo

LONGEST_NOTES = 125_000


def _releases(repo: Repo) -> list[Json]:
    """Newest first. One whose tag was deleted is a draft again."""
    return [
        each | {"draft": each["draft"] or f"refs/tags/{each['tag_name']}" not in repo.refs}
        for each in reversed(repo.releases)
    ]


def _published(repo: Repo, tag: str) -> Json | None:
    return next((it for it in _releases(repo) if it["tag_name"] == tag and not it["draft"]), None)


@route("GET ~/releases", "contents:read")
def list_releases(call: Call) -> Reply:
    sees_drafts = call.caller.app or call.repo.grants(call.caller.account, "write")
    return call.page([it for it in _releases(call.repo) if sees_drafts or not it["draft"]], dict)


@route("GET ~/releases/tags/{tag}", "contents:read")
def get_release_by_tag(call: Call) -> Json:
    if (found := _published(call.repo, call.args["tag"])) is None:
        raise not_found()
    return found


@route("POST ~/releases", "contents:write")
def create_release(call: Call) -> Reply:
    """Publishing one makes its tag, if that does not exist."""
    repo, body, key = call.repo, call.body, call.hub.next_id()
    tag, target = body.text("tag_name"), body.text("target_commitish", repo.default_branch)
    text, draft = body.text("body", None, LONGEST_NOTES), body.get("draft", bool, False)
    body.choice("make_latest", ("true", "false", "legacy"), "true")
    if not draft and _published(repo, tag):
        error = {"resource": "Release", "code": "already_exists", "field": "tag_name"}
        raise Refusal(422, "Validation Failed", [error])
    if not draft and f"refs/tags/{tag}" not in repo.refs:
        set_ref(call, f"refs/tags/{tag}", call.commit(target))
    url, now = f"{repo.url}/releases/{key}", accounts.stamp(call.hub.now())
    release = {
        **accounts.ids("Release", key),
        "url": url,
        "html_url": f"{repo.html_url}/releases/tag/{quote(tag)}",
        "assets_url": f"{url}/assets",
        "upload_url": f"{url}/assets{{?name,label}}",
        "tarball_url": f"{repo.url}/tarball/{quote(tag)}",
        "zipball_url": f"{repo.url}/zipball/{quote(tag)}",
        "tag_name": tag,
        "target_commitish": target,
        "name": body.text("name", None),
        "body": text,
        "draft": draft,
        "prerelease": body.get("prerelease", bool, False),
        "created_at": now,
        "published_at": None if draft else now,
        "author": accounts.user(call.actor),
        "assets": [],
    }
    repo.releases.append(release)
    return Reply(201, release)
