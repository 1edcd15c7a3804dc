import asyncio
import html
import json
import os
import re
import resource
import signal
import stat
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import aiohttp
import pytest
from yarl import URL

from bot.cli.env_file import load_environment
from bot.cli.output import BadInput
from bot.cli.setup import setup
from bot.clock import Clock
from bot.effects import Effects
from bot.github import apps
from bot.report import setup as words
from bot.work.services import github_client
from bot.work.settings import load_settings
from tests.support.sandbox import checked_sandbox

ROOT = Path(__file__).parents[2]
PUBLIC_URL = "http://127.0.0.1:9"


@asynccontextmanager
async def running_setup(sandbox, output):
    options = [
        "--url",
        f"{PUBLIC_URL}/webhook",
        "--org",
        "acme",
        "--output",
        output,
        "--no-browser",
    ]
    process = await asyncio.create_subprocess_exec(
        *[sys.executable, "-m", "bot", "setup", *options],
        env={
            "PATH": os.environ["PATH"],
            "GITHUB_URL": sandbox.url,
            "GITHUB_API_URL": sandbox.api_url,
        },
        cwd=ROOT,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    try:
        said = (await process.stdout.readuntil(b"THIS-HOST")).decode()
        yield process, URL(re.search(r"http://\S+", said)[0])
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()


@pytest.mark.parametrize("secret", ["from GitHub", None])
async def test_setup_leaves_a_private_file_that_the_bot_can_use(tmp_path, secret):
    output = tmp_path / "new folder/app.env"
    async with (
        checked_sandbox(tmp_path, enterprise=True) as sandbox,
        running_setup(sandbox, output) as (process, start),
        aiohttp.ClientSession() as browser,
    ):
        for forged in (
            start.with_query(state="é"),
            start.with_path("/created").with_query(code="c"),
        ):
            assert (await browser.get(forged)).status == 403
        page = await (await browser.get(start)).text()
        action = URL(html.unescape(re.search(r'action="(.*?)"', page)[1]))
        manifest = html.unescape(re.search(r'value="(.*?)"', page)[1])
        assert action.path == "/organizations/acme/settings/apps/new"
        assert (await browser.post(action, data={"manifest": manifest})).status == 200
        form = {"manifest": manifest, "name": json.loads(manifest)["name"], **action.query}
        sandbox.faults.fail("/conversions", 502)
        failed = await browser.post(action.parent / "create", data=form)
        assert (failed.status, "Reload this page" in await failed.text()) == (502, True)
        assert failed.url.query["code"] not in await failed.text()
        [*sandbox.hub.apps.values()][-1].webhook_secret = secret
        landed = await browser.get(failed.url)
        assert landed.url.path == "/apps/acme-merge-train/installations/new"
        said = (await process.stdout.read()).decode()
        assert await process.wait() == 0

        assert stat.S_IMODE(output.stat().st_mode) == 0o600
        settings = load_settings(load_environment(output))
        made = sandbox.hub.apps[settings.github_app_id]
        assert settings.github_webhook_secret.get_secret_value() == made.webhook_secret
        assert (
            made.webhook_url
            == f"{settings.merge_train_public_url}/webhook"
            == f"{PUBLIC_URL}/webhook"
        )
        github = github_client(settings, Clock(), Effects())
        app = await github.identity()
        await github.close()
    assert (app.permissions, app.events) == (apps.PERMISSIONS, set(apps.EVENTS))
    assert f"merge-train serve --env-file '{output}'" in said
    assert f"Open the site:     {PUBLIC_URL}/\n" in said
    assert "only members of acme can sign in to the site.\nOutside collaborators cannot" in said
    assert made.webhook_secret not in said
    assert "PRIVATE KEY" not in said


async def create_on_github(start):
    """Go through both pages, and give the address at which GitHub hands over its code."""
    async with aiohttp.ClientSession() as browser:
        page = await (await browser.get(start)).text()
        action = URL(html.unescape(re.search(r'action="(.*?)"', page)[1]))
        manifest = html.unescape(re.search(r'value="(.*?)"', page)[1])
        form = {"manifest": manifest, "name": json.loads(manifest)["name"], **action.query}
        created = await browser.post(action.parent / "create", data=form, allow_redirects=False)
        return created.headers["Location"]


async def visit(url):
    async with aiohttp.ClientSession() as browser, browser.get(url, allow_redirects=False) as reply:
        return reply.status, await reply.text()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
async def test_an_interrupted_setup_leaves_no_file(sandbox, tmp_path, number):
    async with running_setup(sandbox, tmp_path / "new/app.env") as (process, _):
        process.send_signal(number)
        said = (await process.stdout.read()).decode().strip()
        ended = await process.wait(), said
    assert ended == ((-number, "") if number == signal.SIGKILL else (128 + number, words.STOPPED))
    assert list((tmp_path / "new").iterdir()) == []


async def test_a_key_that_is_on_its_way_is_saved_before_setup_stops(sandbox, tmp_path):
    output = tmp_path / "app.env"
    async with running_setup(sandbox, output) as (process, start):

        async def interrupt():
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                process.send_signal(number)
                await process.stdout.readuntil(words.FINISHING.encode())

        sandbox.faults.before("/conversions", interrupt)
        assert (await visit(await create_on_github(start)))[0] == 303
        assert await process.wait() == 0
    assert load_settings(load_environment(output)).github_app_id in sandbox.hub.apps


async def test_a_key_that_cannot_be_saved_is_held_and_never_overwrites_a_file(sandbox, tmp_path):
    output = tmp_path / "new/app.env"
    async with running_setup(sandbox, output) as (process, start):
        callback = await create_on_github(start)
        usual = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, usual[1]))  # As on a full disk.
        status, page = await visit(callback)
        assert (status, "Then reload this page" in page) == (500, True)
        assert list(output.parent.iterdir()) == []

        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, usual)
        output.write_text("GITHUB_APP_ID=1\n")
        assert (await visit(callback))[0] == 303
        said = (await process.stdout.read()).decode()
        assert await process.wait() == 0
    assert output.read_text() == "GITHUB_APP_ID=1\n"
    (spare,) = output.parent.glob("merge-train-*.env")
    assert stat.S_IMODE(spare.stat().st_mode) == 0o600
    assert load_settings(load_environment(spare)).github_app_id in sandbox.hub.apps
    assert f"merge-train serve --env-file {spare}" in said


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({}, "may hold another App's key"),
        ({"url": "ftp://127.0.0.1"}, "--url is not a plain web address"),
        ({"url": "http://[::1"}, "--url is not a plain web address"),
        ({"org": "two words"}, "--org is not"),
        ({"name": "n" * 35}, "--name is too long"),
    ],
)
def test_bad_options_are_refused_before_anything_is_made(tmp_path, options, complaint):
    output = tmp_path / "app.env"
    output.write_text("GITHUB_APP_ID=1\n")
    usual = {"url": PUBLIC_URL, "github_url": PUBLIC_URL, "output": output, "no_browser": True}
    with pytest.raises(BadInput, match=complaint):
        setup(**usual | options)
    assert output.read_text() == "GITHUB_APP_ID=1\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_an_env_file_reads_the_same_with_a_byte_order_mark(tmp_path, monkeypatch, encoding):
    monkeypatch.setenv("TWO", "set already")
    monkeypatch.setenv("THREE", "")
    path = tmp_path / "env"
    path.write_bytes('ONE=a${b}\r\n# note\r\nTWO=2\r\nexport THREE="c d"\r\n'.encode(encoding))
    assert [load_environment(path)[name] for name in ("ONE", "TWO", "THREE")] == [
        "a${b}",
        "set already",
        "c d",
    ]


@pytest.mark.parametrize("encoding", ["utf-16", "latin-1"])
def test_an_env_file_that_is_not_utf_8_is_refused(tmp_path, encoding):
    path = tmp_path / "env"
    path.write_text("SECRET=café\n", encoding)
    with pytest.raises(BadInput, match=r"is not UTF-8\. Save it as UTF-8"):
        load_environment(path)


def test_the_docs_give_a_reason_for_each_permission_and_name_each_event():
    page = (ROOT / "docs/install.md").read_text()
    rows = re.findall(r"^\| ([A-Za-z ]+) \| (read|write) \| .+ \|$", page, re.MULTILINE)
    named = {name.lower().removeprefix("commit ").replace(" ", "_"): level for name, level in rows}
    assert named == apps.PERMISSIONS
    assert all(f"`{event}`" in page for event in apps.EVENTS)
