"""Visits to the site in Chromium."""

from pathlib import Path

import pytest_asyncio
from playwright.async_api import async_playwright, expect

CHROMIUM = Path(__file__).parents[2] / ".cache" / "chromium"
PHONE = {"width": 360, "height": 740}
POLL_MS = 3000

expect.set_options(timeout=30_000)


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    assert CHROMIUM.exists(), "Run scripts/test-tools/chromium."
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=CHROMIUM.resolve())
        yield browser
        await browser.close()


@pytest_asyncio.fixture(loop_scope="module")
async def new_page(browser, world):
    """Fails the test on a script's error, a dialog, a breach of the policy, or another host."""
    contexts, faults = [], []

    def note_request(request):
        if not request.url.startswith("http://127.0.0.1:"):
            faults.append(request.url)

    async def new_page(**options):
        contexts.append(await browser.new_context(base_url=world.bot.url, **options))
        page = await contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.on("console", lambda it: "Content Security" in it.text and faults.append(it.text))
        page.on("request", note_request)
        return page

    yield new_page
    for context in contexts:
        await context.close()
    assert faults == []


def link(page, name):
    return page.get_by_role("link", name=name).first


async def fits(page):
    return await page.evaluate("document.documentElement.scrollWidth <= innerWidth")
