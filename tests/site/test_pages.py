"""What a maintainer finds on each page, in Chromium. The tests share one populated site."""

import re
import shutil

import pytest
import pytest_asyncio
from playwright.async_api import expect

from bot.report.glossary import MEANINGS
from bot.store import site_queries
from tests.site.browsing import PHONE, POLL_MS, fits, link
from tests.site.populated import LONG_TITLE, populate
from tests.site.visiting import APP, HOSTILE, LANES, VLLM
from tests.support.sandbox import checked_sandbox
from tests.support.world import running_world

pytestmark = pytest.mark.asyncio(loop_scope="module")
LIST_POLL_MS = 10_000


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def world(tmp_path_factory, empty_store):
    folder = tmp_path_factory.mktemp("site")
    store = f"sqlite:///{shutil.copy(empty_store, folder)}"
    async with (
        checked_sandbox(folder) as sandbox,
        running_world(sandbox, folder / "data", store, LANES) as world,
    ):
        world.vllm, *_ = await populate(world)
        yield world


@pytest_asyncio.fixture(loop_scope="module")
async def plain(new_page):
    """A phone that runs no script."""
    return await new_page(java_script_enabled=False, viewport=PHONE, color_scheme="dark")


def listed(page):
    return page.locator("#pulls .pull .ref")


async def test_a_project_opens_on_what_needs_a_person_then_the_queue_then_what_ended(plain):
    await plain.goto(VLLM)
    parts = ("#attention", "#queue", "#lately", "#graph-canonical", "#pulls")
    tops = [(await plain.locator(it).bounding_box())["y"] for it in parts]
    assert tops == sorted(tops)
    assert tops[0] < PHONE["height"] * 0.6
    needy = plain.locator("#needy .pull", has_text="Guess the cache size")
    await expect(needy).to_contain_text(re.compile(r"Failing\s+#99 does not exist\s+Next: Check"))
    await expect(plain.locator("#queue")).to_contain_text(
        re.compile(r"Testing.*Lands around .* UTC.*Pin the compiler", re.DOTALL)
    )
    lately = plain.locator("#lately li")
    kinds = ["Left the train", "Landed", "Landed", "Merged"]
    await expect(lately.locator("strong")).to_have_text(kinds)
    await expect(lately.first).to_contain_text(re.compile("tokenizer.*ci failed", re.DOTALL))
    await expect(lately.nth(2)).to_contain_text("queued by maintainer")
    await expect(lately.last).to_contain_text(
        re.compile("into canonical, without the queue.*Rename the entry point", re.DOTALL)
    )
    await plain.goto(f"{VLLM}?channel=beta")
    await expect(lately.locator("strong")).to_have_text(["Landed"])


async def test_a_search_finds_titles_numbers_and_authors(plain):
    await plain.goto(VLLM)
    for words, wanted in {
        "PAGED use": ["vllm#7"],
        "#2": ["vllm#2"],
        "docker#1": ["docker#1"],
        "@contributor order": ["vllm#5"],
        '"><b>none': [],
    }.items():
        await plain.get_by_role("searchbox").fill(words)
        await plain.get_by_role("button", name="Search").click()
        await expect(listed(plain)).to_have_text(wanted)
        await expect(plain.get_by_role("searchbox")).to_have_value(words)
    await expect(plain.locator("#pulls")).to_contain_text("No open pull request matches.")
    await expect(plain.locator("#alerts")).to_contain_text("beta is frozen")


@pytest.mark.parametrize("query", ["", "?channel=beta&q=entry"])
async def test_each_tile_leads_to_as_many_pull_requests_as_it_counts(plain, query):
    await plain.goto(VLLM + query)
    counts = [int(it) for it in await plain.locator("#tiles b").all_inner_texts()]
    assert counts[0] == sum(counts[2:]) > 0
    for at, count in enumerate(counts):
        tile = plain.locator("#tiles a").nth(at)
        await tile.click()
        await expect(tile).to_have_attribute("aria-current", "true")
        assert await listed(plain).count() == count


async def test_the_form_shows_the_filter_in_force(plain):
    async def shown():
        fields = await plain.locator("#filters [name]").all()
        return [await it.input_value() for it in fields]

    await plain.goto(f"{VLLM}?channel=BETA&repo=acme/Docker&author=@Nobody&state=Needs+person&q=x")
    assert await shown() == ["x", "beta", "docker", "Nobody", "needs_person"]
    await link(plain, "Clear").click()
    await plain.get_by_label("State", exact=True).select_option("held")
    await plain.get_by_role("button", name="Search").click()
    await expect(listed(plain)).to_have_text(["vllm#6"])
    await plain.go_back()
    assert await shown() == [""] * 5


async def test_typing_filters_at_once_and_an_update_disturbs_nothing(world, new_page):
    page = await new_page(viewport={"width": 1280, "height": 150})
    await page.clock.install()
    await page.goto(VLLM)
    search, drawings = page.get_by_role("searchbox"), page.locator(".drawings")
    await search.press_sequentially("paged")
    await expect(listed(page)).to_have_text(["vllm#7"])
    await expect(page).to_have_url(re.compile(r"\?q=paged$"))
    await search.clear()
    await expect(page.locator("#attention")).to_be_visible()
    await page.locator("#untwinned-beta summary").click()
    await search.press_sequentially("e")
    await expect(page.locator("#attention")).to_have_count(0)
    await drawings.evaluate("it => { it.scrollTop = 5 }")
    scrolled = await drawings.evaluate("it => it.scrollTop")

    pull = await world.vllm.by(world.outsider).open_pull("A newcomer's change", fork=True)
    await world.settle()
    await page.clock.fast_forward(POLL_MS)
    await expect(page.locator("#pulls")).to_contain_text("A newcomer's change")
    await expect(page.locator("#filter-author")).to_contain_text("outsider")
    await expect(search).to_be_focused()
    await expect(search).to_have_value("e")
    await expect(page.locator("#untwinned-beta")).to_have_attribute("open", "")
    assert await drawings.evaluate("it => it.scrollTop") == scrolled > 0
    await pull.close()
    await world.settle()


async def test_the_graph_has_a_legend_and_a_phone_shows_whole_titles(plain):
    await plain.goto(VLLM)
    legend = plain.get_by_role("list", name="Legend")
    for words in ("waits for the upper", "lands as one", "Held", "Waiting"):
        await expect(legend).to_contain_text(words)
    for place in ("#graph-canonical", "#pulls"):
        title = plain.locator(f"{place} .titled", has_text=LONG_TITLE)
        assert await title.evaluate(
            "it => it.scrollWidth <= it.clientWidth && it.scrollHeight <= it.clientHeight + 1"
        )
    await expect(plain.locator("#graph-beta")).to_have_count(0)


async def test_the_list_of_projects_has_alerts_and_counts_and_stays_live(
    world, new_page, monkeypatch
):
    page = await new_page()
    await page.clock.install()
    await page.goto("/")
    assert "secret" not in await page.content()
    assert "secret" not in await (await page.request.get("/api/projects")).text()
    await expect(page.locator(".project", has_text="acme/app")).to_contain_text("lib is broken")
    row = page.locator(".project", has_text="acme/vllm")
    await expect(row).to_contain_text("beta is frozen")
    failing = link(row, "Failing").locator("b")
    before = int(await failing.inner_text())

    read, open_pulls = set(), site_queries.open_pulls
    monkeypatch.setattr(
        site_queries, "open_pulls", lambda db, repos: read.update(repos) or open_pulls(db, repos)
    )
    pull = await world.vllm.open_pull("Mistyped too", body="Depends-On: #98")
    await world.advance(20)
    await page.clock.fast_forward(LIST_POLL_MS)
    await expect(failing).to_have_text(str(before + 1))
    assert len(read) == 3, "Only the repositories of the project that changed are read again."
    await failing.click()
    await expect(listed(page)).to_have_count(before + 1)
    await pull.close()
    await world.settle()


@pytest.mark.parametrize(
    ("path", "title", "repos", "step"),
    [
        (VLLM, "beta is frozen", ["vllm", "b12x", "docker"], "/merge-train unfreeze beta"),
        (VLLM, "landed without docker#1", ["b12x"], "docker#1"),
        (APP, "The config in lib is broken", ["lib"], "a pull request to acme/lib"),
        (APP, "docs is not part of the project", ["docs"], "install the App"),
    ],
)
async def test_an_alert_names_its_repositories_and_the_next_step(plain, path, title, repos, step):
    await plain.goto(path)
    alert = plain.locator("#alerts .findings > li", has_text=title)
    await expect(alert.locator(".chip")).to_have_text(repos)
    await expect(alert.locator(".next")).to_contain_text(step)


async def test_a_proposed_plan_shows_its_steps_and_looks_up_nothing_outside(plain):
    await plain.goto(VLLM)
    await link(plain.locator("#plans"), "Ship it").click()
    await expect(plain.locator("#steps .ref")).to_have_text(["vllm#4", "vllm#7"])
    await expect(plain.locator("#steps li").last).to_contain_text("Use the paged cache")
    await expect(plain.locator("#graph path")).to_have_count(1)
    await expect(plain.locator("#report")).to_contain_text("acme/secret#1")
    assert "The secret kernel" not in await plain.content()


async def test_an_audit_links_its_files_and_admits_when_it_compared_nothing(world, plain):
    await plain.goto(f"{VLLM}/audit/beta")
    change = plain.get_by_role("row", name="a.txt").first.get_by_role("link")
    await expect(change).to_have_attribute("href", f"{world.sandbox.url}/acme/vllm/pull/1")
    tables = "all => all.map(it => it.scrollWidth - it.clientWidth)"
    assert set(await plain.locator(".scrolls").evaluate_all(tables)) == {0}, "It fits a phone."
    cell = plain.get_by_role("row", name="e.txt").get_by_role("cell").last
    await expect(cell).to_have_accessible_name(re.compile("^Changed on canonical [0-9a-f]{8}$"))
    await plain.goto(APP)
    await expect(plain.locator("#backlog-next")).to_contain_text("stable has not been compared")
    await link(plain, "Read the audit").click()
    await expect(plain.locator(".report > p").first).to_contain_text("Nothing could be compared.")


async def test_each_lock_downloads_under_a_name_of_its_own(plain):
    await plain.goto(f"{VLLM}/history?kind=landed")
    places = []
    for each in await plain.get_by_role("link", name="Lock of").all():
        async with plain.expect_download() as started:
            await each.click()
        download = await started.value
        name = re.fullmatch(r"(\w+)-(\w+)-[0-9a-f]{8}\.lock\.json", download.suggested_filename)
        assert f"acme/{name[1]}" in (await download.path()).read_text()
        places.append(name.groups())
    assert sorted(places) == [("b12x", "beta"), ("vllm", "beta"), ("vllm", "main")]


_FIRST_USE = """term => {
  const nodes = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  while (nodes.nextNode()) {
    const parent = nodes.currentNode.parentElement;
    if (parent.closest("bdi, code, td, #words") || !parent.checkVisibility()) continue;
    if (new RegExp(`\\\\b${term}s?\\\\b`, "i").test(nodes.currentNode.data))
      return document.querySelector(parent.getAttribute("href"))?.textContent ?? "not linked";
  }
}"""


async def test_every_page_fits_a_phone_explains_its_words_and_keeps_text_as_text(plain):
    explained = set()
    for path, selector, words in [
        ("/", "#projects", "acme/vllm"),
        (VLLM, "#graph-canonical", HOSTILE),
        (VLLM, "#backlog-beta", HOSTILE),
        (f"{VLLM}/pulls/vllm/6", "#findings", HOSTILE),
        (f"{VLLM}/pulls/vllm/6", "#rules", "From the description of vllm#6, line 1."),
        (f"{VLLM}/pulls/vllm/6", "#places", "Not there"),
        (f"{VLLM}/audit/beta", ".report", HOSTILE),
        (f"{VLLM}/history", ".rail", HOSTILE),
        (f"{VLLM}/plans/vllm/10", "h1", HOSTILE),
        (f"{VLLM}/plans/vllm/10", "#graph", "vllm#6"),
    ]:
        if not plain.url.endswith(path):
            await plain.goto(path)
        await expect(plain.locator(selector)).to_contain_text(words)
        assert await plain.locator("main img, main script, [href^=javascript]").count() == 0
        assert await fits(plain)
        for term, meaning in MEANINGS.items():
            if said := await plain.evaluate(_FIRST_USE, term):
                assert meaning in said, (path, term)
                explained.add(term)
    assert explained >= {"unit", "twin", "channel"}
