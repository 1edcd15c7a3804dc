"""Repositories, their files and refs, and what is common to all of the API."""

import base64

import pytest

from bot.sandbox import Special
from tests.sandbox.asking import ask, bearer, names, refused


async def test_a_private_repository_does_not_exist_for_others(sandbox):
    secret = await sandbox.maintainer.create_repo("secret", private=True)
    with refused("404"):
        await secret.by(sandbox.outsider).tip()
    assert await sandbox.outsider.get("/orgs/acme/repos") == []
    await secret.grant(sandbox.outsider, "pull")
    assert await secret.by(sandbox.outsider).tip() == await secret.tip()
    with refused("403"):
        await secret.by(sandbox.outsider).commit("main", {"a": "b"})


@pytest.mark.parametrize(
    ("granted", "permission", "role"),
    [(None, "read", "read"), ("triage", "read", "triage"), ("maintain", "write", "maintain")],
)
async def test_permissions_are_coarse_and_roles_exact(sandbox, app, granted, permission, role):
    await app.grant(sandbox.outsider, granted)
    found = await app.by(sandbox.as_app()).request("GET", "/collaborators/outsider/permission")
    assert (found["permission"], found["role_name"]) == (permission, role)


async def test_changes_of_access_are_announced(sandbox, app, heard):
    for permission in ("push", "pull", None):
        await app.grant(sandbox.outsider, permission)
    assert names(heard) == ["member.added", "member.edited", "member.removed"]


async def test_a_former_name_redirects_until_it_is_used_again(sandbox, app, http, heard):
    await app.update(name="renamed")
    async with http.get("/repos/acme/app/pulls?state=all", allow_redirects=False) as response:
        assert response.status == 301
        assert (
            response.headers["Location"] == f"{sandbox.url}/repositories/{app.id}/pulls?state=all"
        )
    await sandbox.maintainer.request("POST", "/repos/acme/app/issues", {"title": "Follows"})
    assert names(heard) == ["repository.renamed", "issues.opened"]
    fresh = await sandbox.maintainer.create_repo("app")
    assert (await ask(http, "GET", "/repos/ACME/App"))[1]["id"] == fresh.id


async def test_transfer_privatize_archive_and_delete(sandbox, app, heard):
    sandbox.install("other")
    await app.branch("next")
    heard.clear()
    await app.transfer("other")
    assert (await sandbox.outsider.get("/repos/acme/app"))["full_name"] == "other/app"
    await app.update(private=True, archived=True, default_branch="next")
    with refused("403.*archived"):
        await app.open_issue("Late")
    await app.request("DELETE", "")
    with refused("404"):
        await app.tip()
    assert [name for name in names(heard) if name.startswith("repository.")] == [
        f"repository.{a}" for a in ("transferred", "edited", "privatized", "archived", "deleted")
    ]


@pytest.mark.parametrize("name", ["app", "APP", "a/b", "..", "", "x.git"])
async def test_a_taken_or_impossible_name_is_refused(sandbox, app, name):
    with refused("422"):
        await sandbox.maintainer.create_repo(name)


async def test_lists_are_paged_by_link(sandbox, app, http):
    for number in range(5):
        await app.open_issue(f"Issue {number}")
    seen, path = [], f"{app.path}/issues?per_page=2&direction=asc"
    while path:
        async with http.get(path) as response:
            seen.append([issue["number"] for issue in await response.json()])
            path = "next" in response.links and response.links["next"]["url"].path_qs
    assert seen == [[1, 2], [3, 4], [5]]


async def test_an_etag_holds_until_the_body_or_the_token_changes(sandbox, app, http):
    path, token = f"{app.path}/git/matching-refs/heads/", bearer(sandbox.maintainer.token)
    async with http.get(path, headers=token) as response:
        known = {"If-None-Match": response.headers["ETag"]}
    assert (await ask(http, "GET", path, token | known))[0] == 304
    assert (await ask(http, "GET", path, known))[0] == 200
    await app.commit("main", {"b": "c"})
    assert (await ask(http, "GET", path, token | known))[0] == 200


@pytest.mark.parametrize(
    ("data", "status"),
    [(b"{", 400), (b'{"title": "\\ud800"}', 400), (b"[]", 422), (b'{"title": 7}', 422), (b"", 422)],
)
async def test_a_body_that_cannot_be_read_is_refused(sandbox, app, http, data, status):
    token = bearer(sandbox.maintainer.token)
    assert (await ask(http, "POST", f"{app.path}/issues", token, data=data))[0] == status


async def test_contents_of_every_kind(sandbox, app, http):
    link, module = Special("120000", "a.txt"), Special("160000", "1" * 40)
    await app.commit("main", {"d/é x#.bin": b"\0\xff", "d/link": link, "d/module": module})
    listed = await app.request("GET", "/contents/d")
    assert [entry["type"] for entry in listed] == ["symlink", "submodule", "file"]
    for entry in listed:
        assert (await ask(http, "GET", entry["url"]))[1]["sha"] == entry["sha"]
    assert [entry["name"] for entry in await app.request("GET", "/contents")] == [
        "README.md",
        "a.txt",
        "d",
    ]
    raw = {"Accept": "application/vnd.github.raw+json"}
    async with http.get(listed[2]["url"], headers=raw) as response:
        assert await response.read() == b"\0\xff"
    assert (await ask(http, "GET", listed[2]["git_url"]))[1]["size"] == 2
    assert len((await app.request("GET", "/git/trees/main", recursive=1))["tree"]) == 6


async def test_large_files_and_folders_are_cut(app):
    await app.commit("main", {"big": "x" * (2**20 + 1)} | {f"d/{n}": "" for n in range(1001)})
    assert (await app.request("GET", "/contents/big"))["encoding"] == "none"
    assert len(await app.request("GET", "/contents/d")) == 1000


async def test_a_file_is_replaced_only_by_one_who_knows_it(app):
    body = {"message": "Write", "content": base64.b64encode(b"new\n").decode()}
    made = await app.request("PUT", "/contents/x/new.txt", body)
    with refused("409"):
        await app.request("PUT", "/contents/x/new.txt", body | {"sha": "0" * 40})
    assert await app.read("x/new.txt") == "new\n"
    await app.request(
        "DELETE", "/contents/x/new.txt", {"message": "Go", "sha": made["content"]["sha"]}
    )
    assert await app.read("x") is None
    assert (await app.request("GET", f"/git/commits/{await app.tip()}"))["message"] == "Go"


async def test_a_ref_moves_backwards_only_by_force(sandbox, app, heard):
    first = await app.branch("release/1.0")
    second = await app.by(sandbox.contributor).commit("release/1.0", {"b": "c"})
    with refused("422.*not a fast forward"):
        await app.request("PATCH", "/git/refs/heads/release/1.0", {"sha": first})
    compared = await app.request("GET", "/compare/main...release/1.0")
    assert (compared["status"], compared["files"][0]["filename"]) == ("ahead", "b")
    await app.force_push("release/1.0", first)
    assert (heard[-1].payload["before"], heard[-1].payload["forced"]) == (second, True)
    assert (await app.request("GET", "/branches/release/1.0"))["commit"]["sha"] == first
    assert (await app.request("GET", "/git/ref/heads/release/1.0"))["object"]["sha"] == first
    activity = await app.request("GET", "/activity", ref="release/1.0")
    assert [(each["activity_type"], each["actor"]["login"]) for each in activity] == [
        ("force_push", "maintainer"),
        ("push", "contributor"),
        ("branch_creation", "maintainer"),
    ]


async def test_commit_comments(sandbox, app):
    await app.by(sandbox.as_app()).request(
        "POST", f"/commits/{await app.tip()}/comments", {"body": "Red"}
    )
    assert [comment["body"] for comment in await app.commit_comments()] == ["Red"]
