"""The site and `merge-train setup`, in Chromium."""

import asyncio
import os
import re
import shutil
import sys
from itertools import combinations

import pytest
import pytest_asyncio
from dotenv import dotenv_values
from playwright.async_api import expect
from yarl import URL

from benchmarks import site_project
from bot.web.site.access import ACCESS_SECONDS
from bot.work.settings import load_settings
from tests.site.browsing import PHONE, POLL_MS, fits, link
from tests.site.histories import seed_weeks
from tests.site.visiting import APP, HOSTILE, LANES, VLLM, allow_sign_in
from tests.support.sandbox import checked_sandbox
from tests.support.world import running_world

# One browser serves them all, so they share its event loop.
pytestmark = pytest.mark.asyncio(loop_scope="module")


@pytest_asyncio.fixture(loop_scope="module")
async def world(tmp_path, empty_store):
    store = f"sqlite:///{shutil.copy(empty_store, tmp_path)}"
    async with (
        checked_sandbox(tmp_path) as sandbox,
        running_world(sandbox, tmp_path / "data", store, LANES) as world,
    ):
        yield world


async def test_an_open_page_follows_a_merge_and_keeps_the_keyboards_place(world, new_page):
    app = await world.repo("app")
    needed = await app.open_pull("Add the kernel", {"a.txt": "1\n"})
    await app.open_pull("Use the kernel", body="Depends-On: #1")
    await world.settle()
    page = await new_page()
    await page.clock.install()
    await page.goto(APP)
    await page.keyboard.press("Tab")
    await expect(link(page, "Skip to the content")).to_be_focused()
    await link(page.locator("#pulls"), "Use the kernel").focus()
    row = link(page.locator("#pulls"), "Use the kernel")
    await expect(row).to_be_focused()
    await expect(page.locator("#pulls")).to_contain_text("Waits for app#1")

    await needed.merge()
    await world.settle()
    await page.clock.fast_forward(POLL_MS)
    await expect(page.locator("#pulls h3")).to_have_text([re.compile("Ready 1")])
    await expect(page.locator("#pulls .pull")).to_have_text([re.compile(r"kernel\s+maintainer")])
    await expect(page.locator("#graph-main")).to_have_count(0)
    await expect(row).to_be_focused()

    await world.stop()
    await page.clock.fast_forward(POLL_MS)
    await expect(page.get_by_role("status")).to_have_text("Not updating")


async def test_a_private_page_says_that_github_is_down_and_recovers(world, new_page):
    app = await world.repo("app", private=True)
    await app.open_pull("The secret kernel")
    await world.settle()
    allow_sign_in(world)
    page = await new_page()
    await page.clock.install()
    await page.goto(f"/login?next={APP}/pulls/app/1")
    await page.get_by_role("button", name="Sign in as contributor").click()
    await expect(page.get_by_role("status")).to_have_text("Live")
    plain = await new_page(
        java_script_enabled=False, storage_state=await page.context.storage_state()
    )

    outage = world.faults.fail("GET .*/permission", 502, times=None)
    world.clock.skip(ACCESS_SECONDS)
    await page.clock.fast_forward(POLL_MS)
    await expect(page.locator("h1")).to_have_text("GitHub is not answering")
    assert "secret" not in await page.content()
    assert (await plain.goto(page.url)).status == 503
    await expect(plain.locator("meta[http-equiv=refresh]")).to_have_count(1)

    outage.end()
    await page.clock.fast_forward(POLL_MS)
    await expect(page.locator("h1")).to_contain_text("The secret kernel")
    await link(plain, "Try now").click()
    await expect(plain.locator("h1")).to_contain_text("The secret kernel")


async def test_every_failed_sign_in_leads_on_to_the_page_that_was_wanted(world, new_page):
    app = await world.repo("app", private=True)
    await app.open_pull("The secret kernel")
    await world.settle()
    allow_sign_in(world)
    page = await new_page()

    async def press(button, words):
        await page.get_by_role("button", name=button).click()
        await expect(page.locator("main")).to_contain_text(words)

    assert (await page.goto(f"{APP}/pulls/app/1")).status == 404
    await expect(page.locator("main")).to_contain_text("outside collaborators cannot")
    await link(page, "Sign in with GitHub").click()
    await press("Cancel", "was cancelled on GitHub")

    await link(page, "Sign in with GitHub").click()
    await page.context.clear_cookies()
    await press("Sign in as contributor", "has expired")

    await link(page, "Sign in with GitHub").click()
    callback = URL(f"{world.bot.url}/login/callback")
    await page.goto(str(callback.with_query(state=URL(page.url).query["state"], code="old")))
    await expect(page.locator("main")).to_contain_text("did not confirm who you are")

    await link(page, "Sign in with GitHub").click()
    outage = world.faults.fail("GET /user$", 502, times=None)
    await press("Sign in as contributor", "GitHub is not answering")
    outage.end()

    await link(page, "Sign in with GitHub").click()
    await press("Sign in as outsider", "You are signed in as outsider")
    await expect(page.get_by_role("banner")).to_contain_text("outsider")
    await expect(page.locator("h1")).to_have_text("Not found")
    await link(page, "Use another account").click()
    assert URL(page.url).query["prompt"] == "select_account"
    await press("Sign in as contributor", "The secret kernel")
    await expect(page.get_by_role("banner")).to_contain_text("contributor")

    copied = await page.context.cookies()
    await press("Sign out", "No project is here")
    await page.context.add_cookies(copied)
    assert (await page.goto(APP)).status == 404


async def test_the_figures_are_plotted_on_a_phone_with_no_script(world, new_page):
    vllm, _, _ = await world.project()
    await seed_weeks(world.services.database, vllm.id, world.clock.now(), flaky=HOSTILE)
    page = await new_page(java_script_enabled=False, viewport=PHONE, color_scheme="dark")
    await page.goto(VLLM)
    await link(page, "Figures").click()
    await expect(page.get_by_role("img", name="by day")).to_have_count(3)
    await expect(page.locator("#departures tbody tr").first).to_contain_text("check failed")
    await expect(page.locator("#flaky tbody tr").first).to_contain_text(HOSTILE)
    await expect(page.locator("#flaky tbody tr").first).to_contain_text("11 of 196")
    await expect(page.locator("#ahead-1 .gap")).to_have_count(3)
    await expect(page.locator("#ahead-1 circle")).to_have_count(27)

    # Each bar is as high as its number in the table, and that is the number in the JSON.
    await link(page, "7 days").click()
    await page.locator("#landings summary").click()
    days = (await (await page.request.get(f"/api{VLLM}/figures?days=7")).json())["days"]
    counts = [day["landed_count"] for day in days]
    cells = page.locator("#landings td:nth-child(2)")
    await expect(cells).to_have_text([str(it) for it in reversed(counts)])
    heights = await page.locator("#landings .value").evaluate_all(
        "all => all.map(it => it.getBoundingClientRect().height)"
    )
    shares = [it / max(counts) for it in counts if it]
    assert [it / max(heights) for it in heights] == pytest.approx(shares, abs=0.01)

    for period in ("30 days", "365 days"):
        await link(page, period).click()
        await expect(link(page, period)).to_have_attribute("aria-current", "page")
        labels = await page.locator(".plot text").evaluate_all(
            "all => all.map(it => it.getBoundingClientRect())"
        )
        assert all(it["height"] >= 12 and 0 < it["left"] < it["right"] < 360 for it in labels)
        for one, other in combinations(labels, 2):
            beside = one["right"] <= other["left"] or other["right"] <= one["left"]
            assert beside or one["bottom"] <= other["top"] or other["bottom"] <= one["top"]
        assert await fits(page)


async def test_with_100_pull_requests_each_dot_is_beside_a_title_of_full_size(world, new_page):
    await site_project.seed(world.services.database, 100)
    page = await new_page()
    await page.goto(site_project.PAGE)
    await expect(page.locator("#pulls .pull")).to_have_count(100)
    await expect(page.locator("#graph-main .legend")).to_be_in_viewport()
    for viewport in ({"width": 1280, "height": 800}, PHONE):
        await page.set_viewport_size(viewport)
        dots, titles = [
            await page.locator(each).evaluate_all(
                "all => all.map(it => it.getBoundingClientRect())"
            )
            for each in (".map circle", ".map .titled")
        ]
        assert len(dots) > 60
        for dot, title in zip(dots, titles, strict=True):
            assert title["top"] < dot["top"] < dot["bottom"] < title["bottom"]
            assert dot["right"] < title["left"] < title["right"] - 150 < viewport["width"]
        assert await fits(page)


async def test_setup_creates_an_app_through_the_manifest_flow(world, new_page, tmp_path):
    sandbox, output = world.sandbox, tmp_path / "merge-train.env"
    setup = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "bot", "setup", "--no-browser", "--org", "acme"),
        *("--url", world.bot.url, "--output", output),
        env=os.environ | {"GITHUB_URL": sandbox.url, "GITHUB_API_URL": sandbox.api_url},
        stdout=asyncio.subprocess.PIPE,
    )
    try:
        await setup.stdout.readuntil(b"http://127.0.0.1:")
        page = await new_page()
        await page.goto(f"http://127.0.0.1:{(await setup.stdout.readline()).decode().strip()}")
        await page.get_by_role("button").click()
        await page.get_by_role("button", name="Create GitHub App").click()
        await expect(page.get_by_role("button", name="Install on acme")).to_be_visible()
        assert await setup.wait() == 0
    finally:
        if setup.returncode is None:
            setup.kill()
            await setup.wait()
    assert output.stat().st_mode & 0o777 == 0o600

    # The file alone is enough for people to sign in through the new App.
    written = dotenv_values(output)
    assert load_settings(written).github_app_id != sandbox.app.id
    world.env = {key: it for key, it in world.env.items() if not key.startswith("GITHUB_")}
    world.env |= written | {"PORT": world.bot.url.rpartition(":")[2]}
    await world.restart()
    await page.goto("/login")
    await page.get_by_role("button", name="Sign in as maintainer").click()
    await expect(page.get_by_role("banner")).to_contain_text("maintainer")
