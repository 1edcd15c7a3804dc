"""What every route shares: the visitor, the project that they may see, and the reply's form."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any
from urllib.parse import quote

from aiohttp import web
from cachetools import LRUCache
from pydantic_core import to_json
from yarl import URL

from bot.report.markdown import printable
from bot.report.site import labels
from bot.report.site.filters import BadFilter
from bot.report.site.pages import render
from bot.store.copies import repo_copies
from bot.store.copies.projects import ProjectCopy, load_project
from bot.web.site.access import Gate, Visitor
from bot.web.site.sharing import Shared
from bot.work.services import Services

ASSETS = {"site.css": "text/css", "live.js": "text/javascript", "icon.svg": "image/svg+xml"}
_KEPT_BYTES = 16 * 2**20
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "private, no-cache",
    "Vary": "Cookie, Authorization, Accept-Encoding",
}


class Refusal(Exception):
    def __init__(self, status: int = 404, message: str = labels.NOT_FOUND) -> None:
        super().__init__(message)
        self.status = status


@cache
def asset(name: str) -> bytes:
    return files("bot.web.site").joinpath("static", name).read_bytes()


@cache
def _edition() -> str:
    """Changes with the assets, so that browsers may keep them for ever."""
    return _digest(*map(asset, ASSETS))


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:16]


class Site:
    def __init__(self, services: Services) -> None:
        self.services = services
        self.gate = Gate(services)
        self.shared = Shared(services)
        self.root = URL(services.settings.merge_train_public_url or "").raw_path.rstrip("/")
        """The part of the path that a proxy in front takes off."""
        self._pages: LRUCache[bytes, bytes] = LRUCache(_KEPT_BYTES, getsizeof=len)
        self._drawing = asyncio.Semaphore(2)

    async def page(self, template: str, values: dict[str, Any]) -> bytes:
        """Open pages ask again every few seconds, and mostly nothing has changed."""
        made_from = hashlib.sha256(to_json([template, values])).digest()
        if (page := self._pages.get(made_from)) is None:
            async with self._drawing:  # In a thread, as webhooks must not wait for a large page.
                page = (await asyncio.to_thread(render, template, **values)).encode()
            if len(page) <= _KEPT_BYTES:
                self._pages[made_from] = page
        return page

    def handler(
        self, route: Callable[["Visit"], Awaitable[web.Response]]
    ) -> Callable[[web.Request], Awaitable[web.Response]]:
        async def handle(request: web.Request) -> web.Response:
            visit = Visit(self, request, self.gate.visitor(request))
            try:
                response = await route(visit)
            except Refusal as refusal:
                response = visit.refuse(refusal.status, str(refusal))
            except BadFilter as error:
                response = visit.refuse(400, str(error))
            for name, value in _HEADERS.items():
                response.headers.setdefault(name, value)
            return response

        return handle


@dataclass(frozen=True, slots=True)
class Visit:
    site: Site
    request: web.Request
    visitor: Visitor

    @property
    def services(self) -> Services:
        return self.site.services

    @property
    def wants_json(self) -> bool:
        return self.request.path.startswith("/api/")

    async def project(self) -> ProjectCopy:
        """Any of its repositories' names finds it, also a former one."""
        name = "{owner}/{home}".format_map(self.request.match_info)
        if not (name.isascii() and name.isprintable()):
            raise Refusal
        async with self.services.database.reading() as connection:
            homes = [copy.home for copy in await repo_copies.by_name(connection, [name])]
        copy = await load_project(self.services.database, homes[0]) if homes and homes[0] else None
        if copy is None or not await self.site.gate.admits(self.visitor, copy):
            raise Refusal
        return copy

    async def reply(self, document: object, template: str, **more: Any) -> web.Response:
        if self.wants_json:
            return self.send(to_json(document))
        page = await self.site.page(template, {"it": document, **more, **self._frame()})
        return self.send(page, "text/html")

    def send(self, body: bytes, content_type: str = "application/json") -> web.Response:
        tag = f'W/"{_digest(body)}"'
        if self.request.headers.get("If-None-Match") == tag:
            return web.Response(status=304, headers={"ETag": tag})
        return web.Response(
            body=body, content_type=content_type, charset="utf-8", headers={"ETag": tag}
        )

    def refuse(self, status: int, message: str) -> web.Response:
        if self.wants_json:
            return web.json_response({"error": message}, status=status)
        page = render("refusal", status=status, message=message, **self._frame())
        return web.Response(text=page, status=status, content_type="text/html")

    def _frame(self) -> dict[str, Any]:
        settings, root = self.services.settings, self.site.root
        here = printable(self.request.rel_url.raw_path_qs)
        onward = f"?next={quote(here)}" if here.startswith("/projects/") else ""
        can_sign_in = settings.github_client_id and settings.github_client_secret
        return {
            "root": root,
            "edition": _edition(),
            "user": self.visitor.user,
            "sign_in": f"{root}/login{onward}" if can_sign_in else None,
            "json": f"{root}/api{'/projects' if here == '/' else here}",
        }
