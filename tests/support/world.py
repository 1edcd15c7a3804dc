"""The real bot against the sandbox, for tests that read as a story."""

import asyncio
import logging
import re
import shutil
from collections import defaultdict, deque
from collections.abc import Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial

import pytest

from bot.effects import Effects
from bot.sandbox.driver import PullRequest, Repository
from bot.store import work
from bot.store.database import open_database
from bot.web import server
from bot.work.lanes import make_lanes
from bot.work.settings import load_settings
from tests.support.clocks import SkippingClock
from tests.support.jitter import Jitter
from tests.support.replies import MENTIONS, without_glossary

CONFIG = ".github/merge-train.yml"
STATUS_MARKER = "<!-- merge-train:status"
PATIENCE = 40
LONGEST_BACKOFF = 300
_FETCHING, _SLOW = ("installation", "refresh", "membership"), ("audit", "locks", "whereabouts")
LANES = dict.fromkeys((*_FETCHING, "checks", "train", *_SLOW, "releases", "plans", "port", "prune"))
"""None stands for the bot's own lane. One of a test's is given the services and the lease."""
USUAL_LANES = {name: lane for name, lane in LANES.items() if name not in ("prune", "whereabouts")}
IDLE_LANES = {
    "checks": ("audit", "locks", "plans", "port", "train"),
    "fragments": ("audit", "locks", "plans", "port", "train"),
    "twins": ("audit", "locks", "plans"),
    "train": ("audit", "locks", "plans"),
    "plans": ("audit", "locks"),
    "audit": ("locks",),
    "locks": ("audit", "plans", "port"),
}
"""To save time, these folders go without lanes that they never look at, and without echoes."""

PROJECT_CONFIG = """\
version: 1
repos:
  vllm: acme/vllm
  b12x: acme/b12x
  docker: acme/docker
channels:
  canonical:
    branches: {vllm: main, b12x: main, docker: main}
  beta:
    branches: {vllm: beta, b12x: beta, docker: main}
    promotes_to: canonical
"""


@dataclass
class Check:
    conclusion: str | None
    title: str
    summary: str
    run: dict = field(repr=False)


@dataclass
class Project:
    vllm: Repository
    b12x: Repository
    docker: Repository

    def __iter__(self):
        return iter((self.vllm, self.b12x, self.docker))


class _HurriedClock(SkippingClock):
    async def sleep(self, seconds):
        """The pauses between retries pass quickly. Deadlines keep their time."""
        await super().sleep(seconds / 50)


class _Crash(Exception):
    pass


class _Errors(logging.Handler):
    def __init__(self):
        super().__init__(logging.ERROR)
        self.lines = []

    def emit(self, record):
        self.lines.append(self.format(record))


class _ChosenLanes(Mapping):
    """Follows `chosen`, so that a test can take a lane away while the bot runs."""

    def __init__(self, chosen, services):
        self._chosen, self._services, self._own = chosen, services, make_lanes(services)
        assert self._own.keys() == LANES.keys()

    def __getitem__(self, name):
        lane = self._chosen[name]
        return partial(lane, self._services) if lane else self._own[name]

    def __iter__(self):
        return iter(self._chosen)

    def __len__(self):
        return len(self._chosen)


def running_bot(settings, clock=None, effects=None, lanes=LANES):
    return server.running_bot(settings, clock, effects, partial(_ChosenLanes, lanes))


class World:
    def __init__(self, sandbox, folder, database_url, lanes):
        self.sandbox = sandbox
        self.maintainer = sandbox.maintainer
        self.contributor = sandbox.contributor
        self.outsider = sandbox.outsider
        self.webhooks = sandbox.webhooks
        self.faults = sandbox.faults
        self.clock = _HurriedClock()
        self.effects = Effects()
        self.lanes = dict(lanes)
        self.env = sandbox.env | {
            "HOST": "127.0.0.1",
            "PORT": "0",
            "DATABASE_URL": database_url,
            "MERGE_TRAIN_DATA": str(folder),
            "MERGE_TRAIN_WRITE_SPACING": "0",
            # Only `sweep` and a start sweep, so that a test can tell what a webhook did.
            "MERGE_TRAIN_SWEEP_INTERVAL": "1e9",
        }
        self.bot = None
        self.errors = _Errors()
        self._errors_allowed = False
        self._unread = defaultdict(deque)
        self.webhooks.observers.append(self._note_reply)

    @property
    def services(self):
        return self.bot.services

    async def start(self):
        """With the present `env`, `effects` and `lanes`."""
        started = asyncio.get_running_loop().create_future()
        self._ending = asyncio.get_running_loop().create_future()

        async def serve():
            settings = load_settings(self.env)
            with suppress(_Crash):
                async with running_bot(settings, self.clock, self.effects, self.lanes) as bot:
                    started.set_result(bot)
                    await self._ending

        self._serving = asyncio.create_task(serve())
        await asyncio.wait([started, self._serving], return_when=asyncio.FIRST_COMPLETED)
        if not started.done():
            await self._serving
        self.bot = started.result()
        self.sandbox.send_webhooks_to(f"{self.bot.url}/webhook")

    async def stop(self, crash=False):
        """Webhooks are lost until it starts again. A crash lets no work finish."""
        self.sandbox.send_webhooks_to(None)
        if crash:
            self._ending.set_exception(_Crash())
        else:
            self._ending.set_result(None)
        self.bot = None
        await self._serving

    async def restart(self, crash=False):
        await self.stop(crash)
        await self.start()
        await self.settle()

    async def settle(self):
        """Return once every webhook is delivered, and the bot has nothing to do right now."""
        try:
            async with asyncio.timeout(PATIENCE):
                while True:
                    await self.sandbox.delivered()
                    attempts = self.webhooks.attempts
                    await self.bot.quiet()
                    if self.webhooks.idle and self.webhooks.attempts == attempts:
                        break
        except TimeoutError:
            pytest.fail("\n".join(["The bot did not come to rest.", *self.errors.lines[-3:]]))
        self._fail_on_errors()

    async def sweep(self):
        async with self.services.database.transaction() as connection:
            await work.wake(connection, "installation", 0)
        await self.settle()

    async def advance(self, seconds):
        """Let time pass for the bot and the sandbox alike."""
        await self.settle()
        self.sandbox.advance(seconds)
        self.clock.skip(seconds)
        await self.settle()

    async def recover(self):
        """End all faults, and let every back-off run out."""
        await self.settle()
        self.faults.clear()
        await self.advance(LONGEST_BACKOFF)
        async with self.services.database.reading() as connection:
            assert await work.count_failing(connection) == {}

    def allow_errors(self):
        """Otherwise a test fails as soon as the bot logs an error, such as a failed lane."""
        self._errors_allowed = True

    @contextmanager
    def unheard(self):
        """What happens in the block sends no webhook."""
        url = self.sandbox.app.webhook_url
        self.sandbox.send_webhooks_to(None)
        try:
            yield
        finally:
            self.sandbox.send_webhooks_to(url)

    async def repo(self, name="app", files=None, *, config=None, **settings):
        """A repository that the bot has seen, in the maintainer's hands."""
        files = (files or {}) | ({} if config is None else {CONFIG: config})
        await self.settle()
        with self.unheard():
            repo = await self.maintainer.create_repo(name, files, **settings)
        await self.sweep()
        return repo

    async def project(self, more_config="", files=None):
        """`PROJECT_CONFIG` and more, at home in vllm. Each repository starts with `files`."""
        configs = {"vllm": PROJECT_CONFIG + more_config}
        repos = []
        await self.settle()
        with self.unheard():
            for name in ("vllm", "b12x", "docker"):
                config = {CONFIG: configs.get(name, "project: acme/vllm\n")}
                repos.append(await self.maintainer.create_repo(name, (files or {}) | config))
            for repo in repos[:2]:
                await repo.branch("beta")
        await self.sweep()
        return Project(*repos)

    async def check(self, pull: PullRequest, name=None):
        """The bot's check on the present head, once settled. None if it has posted none."""
        await self.settle()
        return _check(await pull.check(name))

    async def tip_check(self, repo: Repository, branch="main"):
        await self.settle()
        return _check(await repo.check(branch, "merge-train tip"))

    async def status_comment(self, thread):
        await self.settle()
        found = [body for body in await thread.bot_comments() if STATUS_MARKER in body]
        assert len(found) <= 1, "There is more than one status comment."
        return _visible(found[0]) if found else None

    async def reply(self, thread):
        """The bot's next unread comment there, other than its status comment, as first posted."""
        await self.settle()
        unread = self._unread[thread.repo.id, thread.number]
        assert unread, f"The bot has said nothing new on {thread.repo.full_name}#{thread.number}."
        return unread.popleft()

    async def command(self, thread, text, by=None):
        """Comment once the bot has caught up, and give its reply."""
        await self.settle()
        await (thread.by(by) if by else thread).comment(text)
        return await self.reply(thread)

    def take_replies(self):
        """Every unread reply, anywhere. They count as read from now on."""
        replies = [reply for unread in self._unread.values() for reply in unread]
        self._unread.clear()
        return replies

    def _note_reply(self, delivery):
        if delivery.name != "issue_comment.created" or delivery.app is not self.sandbox.app:
            return
        payload = delivery.payload
        comment = payload["comment"]
        by_bot = comment["user"]["login"] == self.sandbox.app.bot.login
        if by_bot and STATUS_MARKER not in comment["body"]:
            thread = payload["repository"]["id"], payload["issue"]["number"]
            self._unread[thread].append(_visible(comment["body"]))

    def _fail_on_errors(self):
        if self.errors.lines and not self._errors_allowed:
            self._errors_allowed = True  # Once is enough.
            pytest.fail(f"The bot logged an error:\n{self.errors.lines[0]}", pytrace=False)


def is_echo(delivery):
    """It tells the bot of its own check run or comment."""
    own = delivery.payload["sender"]["login"] == delivery.app.bot.login
    return own and delivery.event in ("check_run", "check_suite", "issue_comment")


def _check(run):
    if run is None:
        return None
    summary = without_glossary(run["output"]["summary"])
    return Check(run["conclusion"], run["output"]["title"], summary, run)


def _visible(markdown):
    return re.sub(rf"{MENTIONS}|<!-- merge-train.*?-->", "", without_glossary(markdown)).strip()


@asynccontextmanager
async def running_world(sandbox, folder, database_url, lanes=USUAL_LANES):
    world = World(sandbox, folder, database_url, lanes)
    logging.getLogger().addHandler(world.errors)
    try:
        await world.start()
        yield world
    finally:
        logging.getLogger().removeHandler(world.errors)
        if world.bot is not None:
            await world.stop()


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    """Copying this is far quicker than migrating."""
    path = tmp_path_factory.mktemp("store") / "empty.db"

    async def migrate():
        async with open_database(f"sqlite:///{path}"):
            pass

    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        runner.run(migrate())
    return path


@pytest.fixture
def world_store(request, tmp_path):
    """SQLite; a test that also asks for `database_url` runs on each kind of store in turn."""
    if "database_url" in request.fixturenames:
        return request.getfixturevalue("database_url")
    if request.config.getoption("--postgresql") and not request.node.get_closest_marker("sqlite"):
        return request.getfixturevalue("postgresql_url")
    path = shutil.copy(request.getfixturevalue("empty_store"), tmp_path / "store.db")
    return f"sqlite:///{path}"


@pytest.fixture
def world_lanes(request):
    """A folder's conftest may choose others."""
    idle = IDLE_LANES.get(request.path.parent.name, ())
    return {name: lane for name, lane in USUAL_LANES.items() if name not in idle}


@pytest.fixture
async def world(request, sandbox, world_store, world_lanes, tmp_path):
    if request.path.parent.name in IDLE_LANES:
        sandbox.webhooks.fate = lambda delivery: "lose" if is_echo(delivery) else "deliver"
    async with running_world(sandbox, tmp_path / "data", world_store, world_lanes) as world:
        if seed := request.config.getoption("--jitter"):
            world.effects.before = Jitter(f"{seed} {request.node.nodeid}").delay
        yield world
        if world.bot is not None:
            await world.settle()
    if unread := world.take_replies():
        pytest.fail(
            "\n\n".join(["The test left replies of the bot unread:", *unread]), pytrace=False
        )
