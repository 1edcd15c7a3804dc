"""The two pages on loopback that take a browser through GitHub's manifest flow."""

import asyncio
import json
import secrets
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from html import escape

from aiohttp import web

from bot.github import apps
from bot.github.errors import GitHubError
from bot.report import setup as words

_HEADERS = {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer"}


@dataclass(frozen=True, slots=True)
class NewApp:
    """The GitHub App that `merge-train setup` is to create."""

    name: str
    public_url: str
    github_url: str
    organization: str | None
    public: bool


class ManifestFlow:
    """Serves the pages. `register` trades GitHub's code for the App, and gives its install URL."""

    def __init__(
        self, app: NewApp, listener: socket.socket, register: Callable[[str], Awaitable[str]]
    ) -> None:
        self._app = app
        self._listener = listener
        self._register = register
        # Other users of this machine can reach the port too. Without this they get nothing.
        self._state = secrets.token_urlsafe(24)
        self._root = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self._one_at_a_time = asyncio.Lock()
        self.start_url = f"{self._root}/?state={self._state}"
        self._install_url: str | None = None
        self.ended = asyncio.Event()
        """Set once the App is registered, or to give up."""

    @property
    def is_registering(self) -> bool:
        return self._one_at_a_time.locked()

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        application = web.Application()
        application.router.add_get("/", self._start)
        application.router.add_get("/created", self._created, allow_head=False)
        runner = web.AppRunner(application, access_log=None, shutdown_timeout=2)
        await runner.setup()
        try:
            await web.SockSite(runner, self._listener).start()
            yield
        finally:
            self.ended.set()
            async with self._one_at_a_time:  # A key that is on its way would never be sent again.
                pass
            await runner.cleanup()

    def _require_state(self, request: web.Request) -> None:
        given = request.query.get("state", "").encode(errors="replace")
        if not secrets.compare_digest(given, self._state.encode()):
            raise web.HTTPForbidden(text=words.NOT_OURS)

    async def _start(self, request: web.Request) -> web.Response:
        self._require_state(request)
        app = self._app
        fields = apps.build_manifest(app.name, app.public_url, f"{self._root}/created", app.public)
        action = apps.form_url(app.github_url, app.organization, self._state)
        page = (
            '<!doctype html><html lang="en"><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width">'
            f'<meta name="color-scheme" content="light dark"><title>{words.TITLE}</title>'
            '<body style="font: 1.1rem/1.5 system-ui; max-width: 34rem; margin: 4rem auto; '
            f'padding: 0 1rem"><h1>{words.TITLE}</h1><p>{words.INTRODUCTION}</p>'
            f'<form method="post" action="{escape(action)}">'
            f'<input type="hidden" name="manifest" value="{escape(json.dumps(fields))}">'
            f'<button style="font: inherit; padding: .4rem 1rem">{words.BUTTON}</button></form>'
        )
        return web.Response(text=page, content_type="text/html", headers=_HEADERS)

    async def _created(self, request: web.Request) -> web.Response:
        self._require_state(request)
        if not (code := request.query.get("code")):
            raise web.HTTPBadRequest(text=words.NOT_OURS)
        async with self._one_at_a_time:
            if self._install_url is None:
                if self.ended.is_set():
                    raise web.HTTPServiceUnavailable(text=words.STOPPED)
                try:
                    self._install_url = await self._register(code)
                except GitHubError as error:
                    raise web.HTTPBadGateway(text=words.not_converted(str(error))) from None
                except OSError as error:
                    raise web.HTTPInternalServerError(text=words.not_saved(error)) from None
                self.ended.set()
        raise web.HTTPSeeOther(self._install_url, headers=_HEADERS)
