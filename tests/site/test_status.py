"""`merge-train status`."""

import asyncio

import pytest
from inline_snapshot import snapshot

from tests.site.visiting import APP
from tests.support.replies import stable
from tests.train.stories import one_repo, queue


@pytest.fixture
def status(merge_train, monkeypatch):
    for name in ("MERGE_TRAIN_PUBLIC_URL", "MERGE_TRAIN_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    return lambda *arguments: asyncio.to_thread(merge_train, "status", *arguments)


async def test_it_shows_a_project_and_exits_with_1_when_something_needs_attention(
    world, visitor, status
):
    app = await world.repo("app")
    first = await app.open_pull("Add the \x1b[31mkernel")
    await app.by(world.contributor).open_pull("Use the kernel", body="Depends-On: #1")
    await world.settle()
    url = world.bot.url

    shown = await status("--url", url)
    assert (shown.status, shown.out.replace(url, "")) == snapshot(
        (
            0,
            """\
acme/app  /projects/acme/app

  Open pull requests
  Waiting  app#2  contributor  Use the kernel       Waits for app#1
  Ready    app#1  maintainer   Add the �[31mkernel

main: 2 open pull requests
""",
        )
    )
    for arguments in ([f"{url}{APP}/pulls/app/1"], ["acme/app", "--url", f"{url}/"], [url[7:]]):
        assert (await status(*arguments)).out == shown.out
    narrowed = await status(f"{url}{APP}?author=contributor", "--state", "waiting", "--json")
    assert narrowed.json == await visitor.json(f"{APP}?state=waiting&author=contributor")
    found = (await status(url, "--search", "use kernel")).out
    assert "app#2" in found
    assert "Add the" not in found
    refused = await status(url, "--channel", "beta")
    assert (refused.status, refused.err) == (
        2,
        "merge-train: There is no channel “beta”. Give main.\n",
    )

    await world.command(first, "/merge-train freeze the release")
    frozen = await status(url)
    assert frozen.status == 1
    assert "`main` is frozen. To end the freeze, comment `/merge-train unfreeze main`" in frozen.out


async def test_a_private_project_takes_a_token(world, status, monkeypatch):
    await world.repo("app", private=True)
    await world.repo("other")
    url = world.bot.url
    refused = await status(url + APP)
    assert refused.status == 2
    assert "set MERGE_TRAIN_TOKEN" in refused.err
    monkeypatch.setenv("MERGE_TRAIN_TOKEN", f" {world.contributor.token}\n")
    assert (await status(url + APP)).status == 0
    assert "Name a project: acme/app or acme/other." in (await status(url)).err

    monkeypatch.delenv("MERGE_TRAIN_TOKEN")
    assert "not as merge-train does" in (await status(f"{url}/elsewhere")).err
    await world.stop()
    assert "cannot be reached" in (await status(url)).err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "Say which server"),
        (["acme/app"], "Say which server"),
        (["ftp://example.invalid"], "not a plain web address"),
        (["http://[bad"], "not a plain web address"),
        (["https://name:word@example.invalid"], "not a plain web address"),
        (["app", "--url", "https://example.invalid"], "OWNER/NAME"),
        (["http://example.invalid"], "unencrypted"),
    ],
)
async def test_bad_input_is_refused_before_any_request(status, monkeypatch, arguments, words):
    monkeypatch.setenv("MERGE_TRAIN_TOKEN", "ghp_example")
    monkeypatch.setattr("aiohttp.ClientSession._request", lambda *_, **__: pytest.fail("It asked."))
    ran = await status(*arguments)
    assert ran.status == 2
    assert words in ran.err


async def test_it_and_the_page_list_flaky_checks(world, visitor, status):
    pull = await (await one_repo(world, retries=1)).open_pull("It")
    results = iter([False, True])
    world.sandbox.ci.jobs[0].judge = lambda _: next(results)
    await queue(world, pull)
    (channel,) = (await visitor.json(APP))["channels"]
    assert channel["flaky_checks"] == [
        {"repo": "app", "name": "ci", "flake_count": 1, "run_count": 2}
    ]
    assert "Flaky  app  ci  1 of the last 2 runs (50.0%)" in (await status(world.bot.url)).out
    assert "1 of the last 2 runs (50.0%)" in (await visitor.get(APP)).text


async def test_it_follows_the_order_of_the_page(world, status):
    app = await one_repo(world, retries=0)
    with world.unheard():
        landing = await app.open_pull("Lands", {"a.txt": "1\n"})
        waiting = await app.open_pull("Waits its turn", {"b.txt": "1\n"})
        await app.open_pull("Mistyped", body="Depends-On: #99")
        by_hand = await app.open_pull("Skips the queue", {"c.txt": "1\n"})
    await world.sweep()
    await by_hand.merge()
    await queue(world, landing)
    await world.command(waiting, "/merge-train freeze the release")
    await queue(world, waiting)
    assert stable((await status(world.bot.url)).out) == snapshot("""\
acme/app  <url>/projects/acme/app

  Alerts
  Blocks  app  `main` is frozen. To end the freeze, comment `/merge-train unfreeze main` on a pull request of acme/app.

  Needs a person
  Failing  app#3  maintainer  Mistyped  `#99` does not exist (and 1 more). Check the number, and which repository it is in.

  Queue for main
  Waiting  app#2  `main` was frozen by maintainer (“the release”). Until `/merge-train unfreeze`, only `/merge-train add hotfix` lands there.

  Landed or left lately
  Landed  app#1  <time>  Lands
  Merged  app#4  <time>  Skips the queue  Into main, without the queue.

  Other open pull requests
  Queued  app#2  maintainer  Waits its turn  `main` is frozen: the release

main: 2 open pull requests\
""")
    world.take_replies()


async def test_it_guesses_no_project_while_github_is_down(world, status, monkeypatch):
    await world.repo("app", private=True)
    await world.repo("open")
    monkeypatch.setenv("MERGE_TRAIN_TOKEN", world.maintainer.token)
    monkeypatch.setattr("bot.web.site.access.ANSWER_SECONDS", 0)
    for named in ([], ["acme/app"]):
        shown = await status("--url", world.bot.url, *named)
        assert (shown.status, "GitHub is not answering" in shown.err) == (2, True)
