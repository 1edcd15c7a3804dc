"""However long a user's text takes to parse, webhooks are answered meanwhile."""

import asyncio
import threading
import uuid
from importlib import import_module

import pytest

from bot.store.copies import projects
from rules.config.parser import parse_config
from tests.server.rig import deliver, payload
from tests.support.world import CONFIG
from tests.train.stories import one_repo, queue


class Parsers:
    """Whatever parses the marked text must wait there until a webhook has been answered."""

    def __init__(self, world, monkeypatch):
        self.mark = f"mark-{uuid.uuid4()}"  # No cache has seen it.
        self._world, self._monkeypatch = world, monkeypatch
        self._loop, self._thread = asyncio.get_running_loop(), threading.current_thread()
        self._statuses = []

    def watch(self, module, name):
        parser = getattr(import_module(module), name)

        def watched(*arguments, **named):
            if self.mark in str(arguments):
                on_loop = threading.current_thread() is self._thread
                self._statuses.append(f"{name} ran on the loop" if on_loop else self._status())
            return parser(*arguments, **named)

        self._monkeypatch.setattr(f"{module}.{name}", watched)

    def _status(self):
        return asyncio.run_coroutine_threadsafe(self._deliver(), self._loop).result(30)

    async def _deliver(self):
        await self._world.started.wait()
        secret = self._world.env["GITHUB_WEBHOOK_SECRET"]
        return (await deliver(self._world.bot.url, payload(999_999), secret=secret))[0]

    async def statuses(self):
        """Of the webhook during each parse since the last call."""
        await self._world.settle()
        found, self._statuses = self._statuses, []
        return found


@pytest.fixture
async def parsers(world, monkeypatch):
    world.started = asyncio.Event()
    world.started.set()
    return Parsers(world, monkeypatch)


async def test_a_config_is_parsed_once_when_it_is_pushed_and_once_at_a_start(world, parsers):
    parsers.watch("rules.config.document", "_unquoted_hashes")
    app = await world.repo()
    await app.commit("main", {CONFIG: f"mode: report  # {parsers.mark}\n"})
    assert await parsers.statuses() == [202]

    await world.stop()
    parse_config.forget()
    projects._parsed.clear()
    world.started.clear()
    await world.start()
    world.started.set()
    pull = await app.open_pull("Held", body="Do-Not-Merge: not yet")
    assert (await world.check(pull)).conclusion == "neutral"
    assert await parsers.statuses() == [202]


async def test_descriptions_comments_and_plans(world, parsers):
    parsers.watch("rules.language.prose", "_ProseExtractor")
    app = await world.repo()
    pull = await app.open_pull("Held", body=f"Do-Not-Merge: {parsers.mark}")
    assert await parsers.statuses() == [202]

    await world.command(pull, f"/merge-train hold {parsers.mark}")
    assert set(await parsers.statuses()) == {202}

    issue = await app.open_issue("Plan", f"{parsers.mark}\n\n- [ ] #{pull.number}")
    await world.command(issue, "/merge-train plan")
    assert set(await parsers.statuses()) == {202}
    await issue.edit(
        body=f"{parsers.mark}\n```merge-train\nchannel: main\nprs: ['#{pull.number}']\n```"
    )
    assert "is adopted" in await world.reply(issue)
    assert await parsers.statuses() == [202]


async def test_fragments_and_their_schema(world, parsers):
    parsers.watch("rules.fragments.custom", "read_document")
    parsers.watch("rules.fragments.schemas", "read_document")
    config = "fragments: {format: custom, pattern: 'news/*.yml', schema: schema.yml}\n"
    app = await world.repo(files={"schema.yml": f"title: {parsers.mark}\n"}, config=config)
    assert await parsers.statuses() == [202]

    pull = await app.open_pull("Long", {"news/1.yml": f"summary: {parsers.mark * 200}\n"})
    assert (await world.check(pull)).conclusion == "success"
    assert await parsers.statuses() == [202]


async def test_code_owners(world, parsers):
    parsers.watch("rules.train.code_owners", "_globs")
    app = await one_repo(world, {"CODEOWNERS": f"{parsers.mark} @maintainer\n* @maintainer\n"})
    await app.add_ruleset(approvals=1, code_owners=True, bypass={world.sandbox.app.id: "always"})
    pull = await app.by(world.contributor).open_pull("It")
    await queue(world, pull)
    await pull.by(world.maintainer).approve()
    assert await parsers.statuses() == [202]
    assert (await pull.get())["merged"]
