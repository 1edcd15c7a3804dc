"""Everything in one sandbox: accounts, Apps, repositories, and the time."""

import asyncio
import itertools
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from bot.sandbox.faults import Faults, RateLimits
from bot.sandbox.history import History
from bot.sandbox.objects import Commit, Signature
from bot.sandbox.state import Account, App, Caller, CheckRun, Installation, Json, Pull, Repo, Site
from bot.sandbox.webhooks import Webhooks

GIT_CONFIG = """\
[core]
\tbare = true
\tfsync = none
[gc]
\tauto = 0
[pack]
\tthreads = 1
[uploadpack]
\tallowFilter = true
\tallowAnySHA1InWant = true
"""


@dataclass(frozen=True, slots=True)
class Trigger:
    """Something that starts CI: `push`, `pull_request` or `merge_group`."""

    event: str
    repo: Repo
    branch: str
    sha: str
    actor: Account
    base: str | None = None
    pull: Pull | None = None
    pushed: Sequence[Commit] = ()
    before: str | None = None
    """Where a push found its branch. None for a new one."""


@cache
def _key_pair(slug: str) -> tuple[str, rsa.RSAPublicKey]:
    """Making a key is slow, so an App of one name has the same in every sandbox of a process."""
    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    pem = key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption(),
    )
    return pem.decode(), key.public_key()


def private_key(app: App) -> str:
    return _key_pair(app.slug)[0]


def public_key(app: App) -> rsa.RSAPublicKey:
    return _key_pair(app.slug)[1]


class Hub:
    """The whole state of one sandbox."""

    def __init__(self, folder: Path, clock: Callable[[], datetime], first_id: int) -> None:
        self.folder = folder.absolute()
        self.clock = clock
        self.ahead = timedelta()
        self.site = Site()
        self.next_id = itertools.count(first_id).__next__
        self.webhooks = Webhooks(self.next_id)
        self.faults = Faults()
        self.rate_limits = RateLimits()
        self.accounts: dict[str, Account] = {}
        self.apps: dict[int, App] = {}
        self.installations: dict[int, Installation] = {}
        self.repos: dict[int, Repo] = {}
        self.names: dict[str, Repo] = {}
        """By lower-case full name. A former name stays until it is used again."""
        self.tokens: dict[str, Caller] = {}
        self.codes: dict[str, tuple[datetime, Json]] = {}
        """One-time codes of the browser flows: when each expires, and what it stands for."""
        self.on_trigger: list[Callable[[Trigger], None]] = []
        self.on_rerequest: list[Callable[[list[CheckRun]], None]] = []
        self.background: list[Callable[[], None]] = []
        self.background_held = False
        self.crashes: list[Exception] = []
        self._histories: list[History] = []

    def close(self) -> None:
        for history in self._histories:
            history.close()

    def now(self) -> datetime:
        """In whole seconds, like every time that GitHub gives."""
        return (self.clock() + self.ahead).astimezone(UTC).replace(microsecond=0)

    def signature(self, account: Account | None) -> Signature:
        """That of GitHub itself for None."""
        if account is None:
            return Signature("GitHub", "noreply@github.com", self.now())
        return Signature(account.login, account.email, self.now())

    def trigger(self, trigger: Trigger) -> None:
        for listener in self.on_trigger:
            listener(trigger)

    def later(self, work: Callable[[], None]) -> None:
        """Do what GitHub does in the background, once the present request is answered."""
        self.background.append(work)
        asyncio.get_running_loop().call_soon(self.catch_up)

    def catch_up(self) -> None:
        while self.background and not self.background_held:
            try:
                self.background.pop(0)()
            except Exception as crash:
                self.crashes.append(crash)
                raise

    def account(self, login: str, kind: str = "User") -> Account:
        """The account of that name, made if it is new."""
        if login.lower() not in self.accounts:
            made = Account(self.site, self.next_id(), login, kind, self.now())
            self.accounts[login.lower()] = made
        return self.accounts[login.lower()]

    def issue_token(self, prefix: str, caller: Caller) -> str:
        token = f"{prefix}_{secrets.token_hex(18)}"
        if caller.installation:
            # The newer, longer form, which holds dots and dashes.
            parts = (secrets.token_urlsafe(size) for size in (15, 60, 48))
            token = f"{prefix}_{caller.installation.app.id}_eyJ{'.'.join(parts)}"
        self.tokens[token] = caller
        return token

    def add_app(
        self, slug: str, owner: Account, permissions: dict[str, str], events: list[str]
    ) -> App:
        app = App(
            # App ids are small on GitHub.
            id=1001 + len(self.apps),
            slug=slug,
            name=slug,
            owner=owner,
            bot=self.account(f"{slug}[bot]", "Bot"),
            permissions={"metadata": "read"} | permissions,
            events=events,
            client_secret=secrets.token_hex(20),
            webhook_secret=secrets.token_hex(20),
        )
        self.apps[app.id] = app
        return app

    def installation(self, app: App, repo: Repo) -> Installation | None:
        found = (i for i in self.installations.values() if i.app is app and i.covers(repo))
        return next(found, None)

    def add_repo(self, owner: Account, name: str, parent: Repo | None = None) -> Repo:
        repo_id = self.next_id()
        path = self.folder / f"{repo_id}.git"
        (path / "refs").mkdir(parents=True)
        (path / "config").write_text(GIT_CONFIG)
        if parent:
            history = parent.git
            (path / "objects").symlink_to(history.git_dir / "objects")
        else:
            history = History(path)
            self._histories.append(history)
            (path / "objects" / "pack").mkdir(parents=True)
        repo = Repo(repo_id, owner, name, path, history, self.now(), self.now(), parent=parent)
        repo.save_refs()
        self.repos[repo.id] = self.names[repo.full_name.lower()] = repo
        return repo

    def find_repo(self, full_name: str) -> Repo | None:
        repo = self.names.get(full_name.lower())
        return None if repo is None or repo.deleted else repo
