"""What every route shares: the visitor, the project that they may see, caches and replies."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any, TypeVar
from urllib.parse import quote

from aiohttp import web
from cachetools import LRUCache
from pydantic_core import to_json
from yarl import URL

from bot.report.markdown import printable
from bot.report.site import access as words
from bot.report.site import labels
from bot.report.site.filters import BadFilter
from bot.report.site.pages import render
from bot.store.copies import repo_copies
from bot.store.copies.projects import ProjectCopy, load_project
from bot.store.site_queries import lane_tokens
from bot.web.site.access import AccessControl, Visitor
from bot.work.services import Services

_Document = TypeVar("_Document")
_MOST_DOCUMENTS = 64
_KEPT_SECONDS = 10
"""For what a lane stores in the middle of a long run."""
ASSETS = {
    "site.css": "text/css",
    "figures.css": "text/css",
    "live.js": "text/javascript",
    "icon.svg": "image/svg+xml",
}
_RETRY_SECONDS = 10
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


@dataclass(slots=True)
class _CachedDocument:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    key: object = None
    document: Any = None


class DocumentCache:
    """Shares a project's large documents among visitors, until one of its lanes has run.

    It is apart from the lanes' caches, so that visits can never push those out.
    """

    def __init__(self, services: Services) -> None:
        self._services = services
        self._latest: LRUCache[Hashable, _CachedDocument] = LRUCache(_MOST_DOCUMENTS)

    async def get(
        self, copy: ProjectCopy, name: str, read: Callable[[], Awaitable[_Document]]
    ) -> _Document:
        home, services = copy.project.home, self._services
        latest = self._latest.setdefault((home, name), _CachedDocument())
        async with latest.lock:
            async with services.database.reading() as connection:
                done = await lane_tokens(connection, home)
            key = copy, done, services.clock.monotonic() // _KEPT_SECONDS
            if latest.key != key:
                latest.document, latest.key = await read(), key
            document: _Document = latest.document
            return document


class SiteError(Exception):
    """Ends a request with an error page, by default a 404."""

    def __init__(self, status: int = 404, message: str = labels.NOT_FOUND) -> None:
        super().__init__(message)
        self.status = status


class SignInFailed(SiteError):
    """Ends a sign-in with a page from which to try again. `onward` is the page that was wanted."""

    def __init__(self, status: int, message: str, onward: str) -> None:
        super().__init__(status, message)
        self.onward = onward


class GitHubDown(Exception):
    """Ends a request with a page that waits for GitHub to say what the visitor may see."""


@cache
def asset(name: str) -> bytes:
    return files("bot.web.site").joinpath("static", name).read_bytes()


@cache
def _assets_version() -> str:
    """A digest of the assets for their URLs, so that browsers may keep them for ever."""
    return _digest(*map(asset, ASSETS))


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:16]


class Site:
    """The state that all requests to the status site share."""

    def __init__(self, services: Services) -> None:
        self.services = services
        self.access = AccessControl(services)
        self.documents = DocumentCache(services)
        self.root = URL(services.settings.merge_train_public_url or "").raw_path.rstrip("/")
        """The part of the path that a proxy in front takes off."""
        self._pages: LRUCache[bytes, bytes] = LRUCache(_KEPT_BYTES, getsizeof=len)
        self._rendering = asyncio.Semaphore(2)

    async def page(self, template: str, values: dict[str, Any]) -> bytes:
        """Render a page, or reuse it: open pages ask every few seconds, mostly for the same."""
        key = hashlib.sha256(to_json([template, values])).digest()
        if (page := self._pages.get(key)) is None:
            async with self._rendering:  # In a thread, as webhooks must not wait for a large page.
                page = (await asyncio.to_thread(render, template, **values)).encode()
            if len(page) <= _KEPT_BYTES:
                self._pages[key] = page
        return page

    def handler(
        self, route: Callable[["Visit"], Awaitable[web.Response]]
    ) -> Callable[[web.Request], Awaitable[web.Response]]:
        async def handle(request: web.Request) -> web.Response:
            visit = Visit(self, request, await self.access.visitor(request))
            try:
                response = await route(visit)
            except GitHubDown:
                response = visit.outage_reply()
            except SignInFailed as error:
                response = visit.error_reply(error.status, str(error), error.onward)
            except SiteError as error:
                response = visit.error_reply(error.status, str(error))
            except BadFilter as error:
                response = visit.error_reply(400, str(error))
            for name, value in _HEADERS.items():
                response.headers.setdefault(name, value)
            return response

        return handle


@dataclass(frozen=True, slots=True)
class Visit:
    """One request to the status site, and the ways to answer it."""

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
        """The project in the URL, by any present or former name of one of its repositories."""
        name = "{owner}/{home}".format_map(self.request.match_info)
        if not (name.isascii() and name.isprintable()):
            raise SiteError
        async with self.services.database.reading() as connection:
            homes = [copy.home for copy in await repo_copies.by_name(connection, [name])]
        copy = await load_project(self.services.database, homes[0]) if homes and homes[0] else None
        admitted = copy is not None and await self.site.access.may_view(self.visitor, copy)
        if copy and admitted:
            return copy
        # If only projects that exist were met with the outage, it would give their names away.
        if admitted is None or await self.site.access.is_any_unknown(self.visitor):
            raise GitHubDown
        raise SiteError

    async def reply(self, document: object, template: str, **more: Any) -> web.Response:
        if self.wants_json:
            return self.send(to_json(document))
        page = await self.site.page(template, {"it": document, **more, **self._base_values()})
        return self.send(page, "text/html")

    def send(self, body: bytes, content_type: str = "application/json") -> web.Response:
        tag = f'W/"{_digest(body)}"'
        if self.request.headers.get("If-None-Match") == tag:
            return web.Response(status=304, headers={"ETag": tag})
        return web.Response(
            body=body, content_type=content_type, charset="utf-8", headers={"ETag": tag}
        )

    def error_reply(self, status: int, message: str, onward: str | None = None) -> web.Response:
        if self.wants_json:
            return web.json_response({"error": message}, status=status)
        values = self._base_values(onward) | {"onward": onward, "no_sign_in": words.NO_SIGN_IN}
        page = render("refusal", status=status, message=message, **values)
        return web.Response(text=page, status=status, content_type="text/html")

    def outage_reply(self) -> web.Response:
        # By the second header, an open page tells this from a proxy's 503.
        headers = {"Retry-After": str(_RETRY_SECONDS), "Merge-Train-Outage": "github"}
        if self.wants_json:
            return web.json_response({"error": words.GITHUB_DOWN}, status=503, headers=headers)
        page = render("outage", retry_seconds=_RETRY_SECONDS, **self._base_values())
        return web.Response(text=page, status=503, content_type="text/html", headers=headers)

    def _base_values(self, onward: str | None = None) -> dict[str, Any]:
        settings, root = self.services.settings, self.site.root
        here = printable(self.request.rel_url.raw_path_qs)
        onward = onward or here
        target = f"?next={quote(onward)}" if onward.startswith("/projects/") else ""
        can_sign_in = settings.github_client_id and settings.github_client_secret
        return {
            "root": root,
            "edition": _assets_version(),
            "user": self.visitor.user,
            "sign_in": f"{root}/login{target}" if can_sign_in else None,
            "json": f"{root}/api{'/projects' if here == '/' else here}",
        }
