"""A running sandbox, and the controls that GitHub's own API lacks."""

import asyncio
import re
import shutil
import socket
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import aiohttp
from aiohttp import web

from bot.sandbox import checks, events, installations, merge_queue, pulls
from bot.sandbox.ci import CI
from bot.sandbox.driver import Person, Repository
from bot.sandbox.hub import Hub, private_key
from bot.sandbox.server import Request, Server
from bot.sandbox.shapes import accounts
from bot.sandbox.state import Caller, Installation, Json, Pull, Repo
from bot.sandbox.threads import PullRequest

ORG = "acme"
FIRST_ID = 5_000_000_001
"""Beyond 32 bits, as many of GitHub's ids are."""
PERMISSIONS = {
    **dict.fromkeys(("checks", "contents", "issues", "pull_requests", "statuses"), "write"),
    **dict.fromkeys(("actions", "administration", "members", "merge_queues"), "read"),
    "workflows": "write",
}


class Sandbox:
    """The organization `acme` with the App installed on all of it, and three people:
    `maintainer` owns it, `contributor` may write to it, and `outsider` has no part in it."""

    def __init__(self, hub: Hub, server: Server, session: aiohttp.ClientSession) -> None:
        self.hub, self.server, self._session = hub, server, session
        self.url, self.api_url = hub.site.web, hub.site.api
        self.webhooks, self.faults, self.rate_limits = hub.webhooks, hub.faults, hub.rate_limits
        self.lag = server.lag
        self._people: dict[str, Person] = {}
        org = hub.account(ORG, "Organization")
        self.maintainer = self.person("maintainer", "admin")
        self.contributor = self.person("contributor", "write")
        self.outsider = self.person("outsider")
        self._owner = hub.account("maintainer")
        self.app = hub.add_app("merge-train", org, PERMISSIONS, list(events.PERMISSION_TO_HEAR))
        self.installation = self.install(ORG)
        self.ci = CI(hub, org)
        hub.on_trigger.append(lambda trigger: merge_queue.wake(hub, trigger.repo))

    @property
    def private_key(self) -> str:
        return private_key(self.app)

    @property
    def env(self) -> dict[str, str]:
        """The settings with which the bot uses this sandbox."""
        key_file = self.hub.folder / "app.pem"
        key_file.touch(mode=0o600)
        key_file.write_text(self.private_key)
        return {
            "GITHUB_URL": self.url,
            "GITHUB_API_URL": self.api_url,
            "GITHUB_APP_ID": str(self.app.id),
            "GITHUB_PRIVATE_KEY_FILE": str(key_file),
            "GITHUB_WEBHOOK_SECRET": self.app.webhook_secret,
            "GITHUB_CLIENT_ID": self.app.client_id,
            "GITHUB_CLIENT_SECRET": self.app.client_secret,
        }

    def send_webhooks_to(self, url: str | None) -> None:
        self.app.webhook_url = url

    async def delivered(self) -> None:
        """Return once every webhook that is not held has been answered, or has failed."""
        self.hub.catch_up()
        await self.webhooks.delivered()

    def hold_background(self, held: bool = True) -> None:
        """Keep asynchronous merges, the merge queue and CI's reruns from starting, or let them."""
        self.hub.background_held = held
        self.hub.catch_up()

    @property
    def requests(self) -> list[Request]:
        """Every request so far, git's too. Clear it to count afresh."""
        return [] if self.server.log is None else self.server.log

    def app_requests(self, pattern: str = "") -> list[Request]:
        """The App's REST requests in whose `METHOD /path STATUS` the pattern is found."""
        return [
            request
            for request in self.requests
            if request.identity.startswith(f"{self.app.slug}[")
            and not request.is_git
            and re.search(pattern, str(request))
        ]

    def advance(self, seconds: float) -> None:
        self.hub.ahead += timedelta(seconds=seconds)

    def expire_tokens(self) -> None:
        for caller in self.hub.tokens.values():
            if caller.expires_at:
                caller.expires_at = self.hub.now()

    def person(self, login: str, role: str | None = None, org: str = ORG) -> Person:
        """The person of that name, made if new, with `role` in all of the organization."""
        account = self.hub.account(login)
        if role:
            self.hub.account(org, "Organization").members[login] = role
        if login not in self._people:
            token = self.hub.issue_token("ghp", Caller(account))
            self._people[login] = self._acting(login, token)
        return self._people[login]

    def as_app(self, installation: Installation | None = None) -> Person:
        """Act with a token of the App's own."""
        held = installation or self.installation
        caller = Caller(held.app.bot, held.app, held, dict(held.permissions))
        return self._acting(held.app.bot.login, self.hub.issue_token("ghs", caller))

    def other_app(self, slug: str, **permissions: str) -> Person:
        """Install another App on `acme`, and act as it."""
        org = self.hub.account(ORG)
        app = self.hub.add_app(slug, org, permissions, [])
        return self.as_app(installations.install(self.hub, app, org, self._owner))

    def _acting(self, login: str, token: str) -> Person:
        return Person(login, token, self._session, self.hub.site, self.hub.folder, self.hub.now)

    def revoke_sign_in(self, person: Person) -> None:
        """The person withdraws their authorization of the App."""
        hub, account = self.hub, self.hub.account(person.login)
        for token, caller in list(hub.tokens.items()):
            if caller.account is account and caller.app is self.app:
                del hub.tokens[token]
        hub.codes = {
            c: held for c, held in hub.codes.items() if held[1].get("person") is not account
        }
        payload = {"action": "revoked", "sender": accounts.user(account)}
        hub.webhooks.submit(self.app, "github_app_authorization", payload, hub.now())

    def add_org(self, login: str) -> None:
        """Another organization of the maintainer's, without the App."""
        self.person("maintainer", "admin", login)

    def install(self, org: str, only: list[Repository] | None = None) -> Installation:
        self.add_org(org)
        chosen = None if only is None else [self.hub.repos[repo.id] for repo in only]
        return installations.install(self.hub, self.app, self.hub.account(org), self._owner, chosen)

    def uninstall(self, installation: Installation | None = None) -> None:
        installations.uninstall(self.hub, installation or self.installation, self._owner)

    def suspend(self, installation: Installation | None = None) -> None:
        installations.set_suspended(self.hub, installation or self.installation, True, self._owner)

    def unsuspend(self, installation: Installation | None = None) -> None:
        installations.set_suspended(self.hub, installation or self.installation, False, self._owner)

    def select(self, repo: Repository, selected: bool = True) -> None:
        """Add a repository to the App's installation on its owner, or take it out."""
        known = self.hub.repos[repo.id]
        for each in self.hub.installations.values():
            if each.app is self.app and each.account is known.owner:
                installations.set_selected(self.hub, each, known, selected, self._owner)

    def set_permissions(self, **levels: str | None) -> None:
        """Change what the installation on `acme` may do; None takes a permission away."""
        merged = {**self.installation.permissions, **levels}
        held = {scope: level for scope, level in merged.items() if level}
        installations.set_permissions(self.hub, self.installation, held, self._owner)

    def skip_to_number(self, repo: Repository, number: int) -> None:
        """Give the next issue or pull request this number, so a story can keep its real ones."""
        known: Repo = self.hub.repos[repo.id]
        if number <= known.last_number:
            raise ValueError(f"{known.full_name} has reached #{known.last_number} already")
        known.last_number = number - 1

    def set_draft(self, pull: PullRequest, draft: bool) -> None:
        """GitHub has no REST route for this."""
        known = self._pull(pull)
        pulls.set_draft(self.hub, known, draft, known.user)

    def enqueue(self, pull: PullRequest) -> str:
        """Press "Merge when ready". Gives the merge group's commit, if it is first in the queue."""
        return merge_queue.enqueue(self.hub, self._pull(pull), self._owner).commit

    def press(self, repo: Repository, check_run: Json, identifier: str, by: Person) -> None:
        """Press one of a check run's own buttons."""
        run = self.hub.repos[repo.id].check_runs[check_run["id"]]
        if identifier not in (action["identifier"] for action in run.actions):
            raise ValueError(f"{run.name} has no button {identifier}")
        pressed, sender = {"identifier": identifier}, self.hub.account(by.login)
        checks.announce_run(self.hub, run, "requested_action", sender, requested_action=pressed)

    def _pull(self, pull: PullRequest) -> Pull:
        known = self.hub.repos[pull.repo.id].issues[pull.number]
        assert isinstance(known, Pull)
        return known


@asynccontextmanager
async def run_sandbox(
    folder: Path | None = None,
    *,
    port: int = 0,
    webhook_url: str | None = None,
    now: Callable[[], datetime] = lambda: datetime.now(UTC),
    enterprise: bool = False,
    first_id: int = FIRST_ID,
) -> AsyncIterator[Sandbox]:
    """Serve on loopback. What it keeps, in a new folder under `folder`, is removed at the end.

    With `enterprise`, the API is under `/api/v3`, as on GitHub Enterprise Server.
    """
    async with AsyncExitStack() as stack:
        listener = stack.enter_context(socket.create_server(("127.0.0.1", port), backlog=512))
        home = Path(tempfile.mkdtemp(prefix="sandbox-", dir=folder))
        stack.callback(shutil.rmtree, home, ignore_errors=True)
        hub = Hub(home, now, first_id)
        stack.callback(hub.close)
        server = Server(hub, "/api/v3" if enterprise else "")
        hub.site.web = f"http://127.0.0.1:{listener.getsockname()[1]}"
        hub.site.api = hub.site.web + server.api_prefix
        runner = web.ServerRunner(web.Server(server.handle, access_log=None), shutdown_timeout=1)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        await web.SockSite(runner, listener).start()
        sandbox = Sandbox(hub, server, await stack.enter_async_context(aiohttp.ClientSession()))
        sandbox.send_webhooks_to(webhook_url)
        sender = asyncio.create_task(hub.webhooks.run())
        stack.push_async_callback(asyncio.wait, [sender])
        stack.callback(sender.cancel)
        yield sandbox
