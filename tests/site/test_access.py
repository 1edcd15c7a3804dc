"""Who sees a project, and signing in."""

import asyncio
import re

import jwt
from yarl import URL

from bot.web.site import access
from bot.web.site.access import ACCESS_SECONDS, MODE_SECONDS, SESSION_SECONDS
from bot.work.settings import load_settings
from tests.site.visiting import APP, Visitor, find_changes
from tests.support.sandbox import checked_sandbox
from tests.support.world import CONFIG, running_bot, running_world

PATHS = (
    "",
    "/pulls/app/1",
    "/plans/app/1",
    "/audit/main",
    "/history",
    "/history/1/locks/app",
    "/figures",
)
SESSION = "merge-train-session"


async def mixed_project(world):
    """A public home, with a private member."""
    lib = await world.repo("lib", config="project: acme/app\n", private=True)
    app = await world.repo("app", config="version: 1\nrepos: {app: acme/app, lib: acme/lib}\n")
    await lib.open_pull("The secret kernel")
    await app.open_pull("Use it", body="Depends-On: lib#1")
    await find_changes(world)
    return app, lib


async def assert_does_not_exist(visitor, status=404, **options):
    for path in (f"{api}{APP}{rest}" for api in ("", "/api") for rest in PATHS):
        hidden = await visitor.get(path, **options)
        absent = await visitor.get(path.replace("acme/app", "acme/zzz"), **options)
        is_route = "locks" not in path or path.startswith("/api")
        assert hidden.status == absent.status == (status if is_route else 404)
        assert hidden.text == absent.text.replace("zzz", "app")
    assert "acme/app" not in (await visitor.get("/", **options)).text
    assert "acme/app" not in (await visitor.get("/api/projects", **options)).text


async def test_only_those_who_read_every_repository_find_the_project(world, visitor):
    await mixed_project(world)
    await assert_does_not_exist(visitor)
    await visitor.sign_in(world.outsider)
    assert "outsider" in (await visitor.get("/")).text
    await assert_does_not_exist(visitor)

    await visitor.sign_in(world.sandbox.person("reader", "read"))
    assert "The secret kernel" in (await visitor.get(f"{APP}/pulls/app/1")).text
    assert [it["name"] for it in (await visitor.json("/projects"))["projects"]] == ["acme/app"]

    async with Visitor(world) as script:
        for token in (world.outsider.token, "ghp_expired"):
            await assert_does_not_exist(script, headers={"Authorization": f"Bearer {token}"})
        allowed = {"Authorization": f"Bearer {world.contributor.token}"}
        assert (await script.get(f"/api{APP}", headers=allowed)).status == 200


async def test_access_is_asked_once_a_minute_and_is_denied_while_github_is_down(world, visitor):
    app = await world.repo("app", private=True)
    await visitor.sign_in(world.outsider)
    assert (await visitor.get(APP)).status == 404
    await app.grant(world.outsider, "pull")
    await world.settle()
    world.sandbox.requests.clear()
    assert [(await visitor.get(APP)).status for _ in range(3)] == [200] * 3
    assert len(world.sandbox.requests) == 1

    world.clock.skip(ACCESS_SECONDS)
    outage = world.faults.fail(r"GET .*/permission", 502, times=None)
    assert (await visitor.get(APP)).status == 503
    outage.end()
    assert (await visitor.get(APP)).status == 200

    with world.unheard():
        await app.grant(world.outsider, None)
    world.clock.skip(ACCESS_SECONDS)
    assert (await visitor.get(APP)).status == 404


async def test_an_outage_is_told_alike_for_projects_that_exist_and_that_do_not(
    world, visitor, monkeypatch
):
    await world.repo("app", private=True)
    await world.repo("open")
    await visitor.sign_in(world.outsider)
    # Only this repository's question fails, as under one installation's rate limit.
    outage = world.faults.fail(r"GET /repos/acme/app/.*/permission", 502, times=None)
    await assert_does_not_exist(visitor, 503)
    listed = await visitor.json("/projects")
    assert ([it["name"] for it in listed["projects"]], listed["complete"]) == (["acme/open"], False)
    assert "GitHub is not answering" in (await visitor.get("/")).text
    assert (await visitor.get("/projects/acme/open")).status == 200
    async with Visitor(world) as stranger:
        await assert_does_not_exist(stranger)
    outage.end()

    with monkeypatch.context() as patched:
        patched.setattr(access, "ANSWER_SECONDS", 0.05)
        answered = asyncio.Event()
        world.faults.before(r"GET .*/permission", answered.wait)
        assert (await visitor.get(APP)).status == 503
        answered.set()

    # A refusal that will last is no outage.
    world.faults.fail(r"GET .*/permission", 403, message="The IP allow list forbids it", times=None)
    await assert_does_not_exist(visitor)
    assert (await visitor.json("/projects"))["complete"]


async def test_a_server_in_private_mode_has_no_public_projects(tmp_path, world_store):
    async with (
        checked_sandbox(tmp_path, enterprise=True) as sandbox,
        running_world(sandbox, tmp_path / "data", world_store) as world,
        Visitor(world) as stranger,
    ):
        await world.repo("app")
        assert (await stranger.get(APP)).status == 200
        world.clock.skip(MODE_SECONDS)
        world.faults.fail("GET /repos/acme/app$", 403, message="Must authenticate.")
        await assert_does_not_exist(stranger)
        await stranger.sign_in(world.outsider)
        assert (await stranger.get(APP)).status == 200


async def test_a_private_member_that_leaves_takes_its_titles_along(world, visitor):
    app, _ = await mixed_project(world)
    for lane in ("checks", "whereabouts"):  # So that their old words are still in the store.
        del world.lanes[lane]
    await world.restart()
    await app.commit("main", {CONFIG: "version: 1\n"})
    await world.settle()
    for path in (APP, f"{APP}/pulls/app/1", f"/api{APP}", f"/api{APP}/pulls/app/1"):
        reply = await visitor.get(path)
        assert reply.status == 200
        assert "secret" not in reply.text


async def test_a_sign_in_counts_only_in_the_browser_that_began_it(world, visitor):
    callback = await visitor.callback_for(world.maintainer)
    async with Visitor(world) as other:
        assert (await other.get(callback)).status == 400
        own = URL(await other.callback_for(world.outsider))
        assert (await other.get(callback)).status == 400
        # The state is right, but the code was given for another verifier.
        swapped = own.update_query(code=URL(callback).query["code"])
        assert (await other.get(str(swapped))).status == 400
        assert (await other.sign_in(None)).status == 403
        assert "Sign out" not in (await other.get("/")).text

    for onward, reached in {f"{APP}/history": f"{APP}/history", "//example.com": "/"}.items():
        signed_in = await visitor.sign_in(world.maintainer, f"/login?next={onward}")
        assert signed_in.headers["Location"] == reached


async def test_a_session_is_signed_holds_no_token_and_ends(world, visitor):
    await world.repo("app", private=True)
    cookies = (await visitor.sign_in(world.maintainer)).headers.getall("Set-Cookie")
    (cookie,) = (each for each in cookies if each.startswith(SESSION))
    assert {"HttpOnly", "SameSite=Lax"} <= set(cookie.split("; "))
    signed = re.search("=(.*?);", cookie)[1]
    claims = jwt.decode(signed, options={"verify_signature": False})
    assert claims.keys() == {"id", "login", "session", "until"}

    async with Visitor(world) as other:

        async def status(value):
            return (await other.get(APP, headers={"Cookie": f"{SESSION}={value}"})).status

        assert await status(signed) == 200
        for wrong in (jwt.encode(claims, "k" * 32), jwt.encode(claims, None, "none"), "é.."):
            assert await status(wrong) == 404
        world.clock.skip(SESSION_SECONDS)
        assert await status(signed) == 404


async def test_a_cookie_is_worthless_once_its_session_has_ended(world, visitor, tmp_path):
    await world.repo("app", private=True)

    async def sign_in(browser):
        cookies = (await browser.sign_in(world.maintainer)).headers.getall("Set-Cookie")
        return next(it for it in cookies if it.startswith(SESSION)).partition(";")[0]

    async def signed_in(bot):
        async with Visitor(world) as copier:
            pages = [await copier.get(f"{bot.url}/", headers={"Cookie": it}) for it in cookies]
        return ["Sign out" in page.text for page in pages]

    async with Visitor(world) as phone:
        cookies = [await sign_in(visitor), await sign_in(visitor), await sign_in(phone)]
    async with running_bot(load_settings(world.env), world.clock, lanes={}) as replica:
        assert await signed_in(replica) == [False, True, True]
        await visitor.get("/logout", "POST")
        assert await signed_in(replica) == [False, False, True]
    await world.restart()
    assert await signed_in(world.bot) == [False, False, True]

    lost = world.env | {"DATABASE_URL": f"sqlite:///{tmp_path}/new.db"}
    async with running_bot(load_settings(lost), world.clock, lanes={}) as anew:
        assert await signed_in(anew) == [False, False, False]


async def test_behind_https_and_a_path_the_links_and_cookies_follow(world, visitor):
    await world.repo("app")
    world.env["MERGE_TRAIN_PUBLIC_URL"] = "https://example.com/train"
    await world.restart()
    page = await visitor.get(APP)
    assert not re.search(r'(href|src|action)="/(?!train/)', page.text)
    assert page.headers["Content-Security-Policy"].startswith(
        "default-src 'none'; script-src 'self';"
    )
    begun = await visitor.get("/login")
    asked = URL(begun.headers["Location"]).query
    assert asked["redirect_uri"] == "https://example.com/train/login/callback"
    assert re.match("__Host-.*; Secure", begun.headers["Set-Cookie"])

    del world.env["GITHUB_CLIENT_SECRET"]
    await world.restart()
    assert "Sign in" not in (await visitor.get("/")).text
    for path in ("/login", "/login/callback", "/projects/acme/zzz"):
        page = (await visitor.get(path)).text
        assert page.count("GITHUB_CLIENT_SECRET") == page.count("All projects") == 1
