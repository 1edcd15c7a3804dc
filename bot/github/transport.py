"""Sends single HTTP requests to GitHub's API."""

import hashlib
import json
import re
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from urllib.request import getproxies, proxy_bypass

import aiohttp
from gidgethub import sansio
from pydantic_core import from_json
from yarl import URL

from bot.clock import Clock
from bot.effects import Effect, Effects
from bot.github.errors import MalformedResponse, Unavailable

API_VERSION = "2022-11-28"
TIMEOUT = aiohttp.ClientTimeout(total=30, sock_connect=10)
MAX_REDIRECTS = 5
_VERSION = re.compile(r"(\d+)\.(\d+)")

Query = Mapping[str, str | int]


@dataclass(frozen=True)
class ApiResponse:
    """GitHub's reply to one request, whatever its status."""

    request: str
    status: int
    headers: Mapping[str, str]
    content: bytearray
    request_headers: Mapping[str, str] = field(repr=False)
    """These hold the token."""

    @cached_property
    def body(self) -> Any:
        try:
            return json.loads(self.content)
        except ValueError:
            return None

    def data_and_next_link(self) -> tuple[Any, str | None]:
        """A successful reply's data, and the address of its next page."""
        if self.headers.get("content-type", "").startswith("application/json"):
            # Pydantic's parser needs no decoded copy of a page's megabytes, but it refuses a whole
            # reply for one broken character in a comment.
            with suppress(ValueError):
                following = sansio.decipher_response(self.status, self.headers, b"")[2]
                return from_json(self.content), following
        try:
            whole = bytes(self.content)
            data, _, following = sansio.decipher_response(self.status, self.headers, whole)
        except ValueError:
            raise self.malformed("but the reply is not JSON") from None
        return data, following

    def malformed(self, reason: str) -> MalformedResponse:
        return MalformedResponse(self.request, self.status, reason)


class ETag:
    """A reply's ETag, which stays of use after the token has changed, as it does every hour.

    GitHub ties a tag to the token, and does not document how. It has been seen to be the SHA-256 of
    `<Accept>:<Authorization>:<body>`. Where a reply bears that out, its body is kept, to work out
    its tag under another token. A wrong tag only costs the request that it would have saved.
    The rule was found by https://github.com/bored-engineer/github-conditional-http-transport.
    """

    __slots__ = ("_asker", "_body", "_value")

    def __init__(self, value: str, request_headers: Mapping[str, str], body: bytearray) -> None:
        self._value, self._asker = value, _digest(request_headers)
        follows_the_rule = value.removeprefix("W/") == _digest(request_headers, body)
        self._body = zlib.compress(body, 1) if follows_the_rule else None

    def value_for(self, headers: Mapping[str, str]) -> str:
        """What GitHub would call the same body, in reply to these headers."""
        if self._body is not None and (asker := _digest(headers)) != self._asker:
            self._value, self._asker = _digest(headers, zlib.decompress(self._body)), asker
        return self._value


def _digest(headers: Mapping[str, str], body: bytes | bytearray = b"") -> str:
    asker = "".join(f"{headers[name]}:" for name in ("accept", "authorization") if name in headers)
    digest = hashlib.sha256(asker.encode())
    digest.update(body)
    return f'"{digest.hexdigest()}"'


class Transport:
    """The HTTP session that all identities share."""

    def __init__(self, api_url: str, clock: Clock, effects: Effects) -> None:
        self.clock = clock
        self._root = URL(api_url.rstrip("/"))
        self._effects = effects
        self._session: aiohttp.ClientSession | None = None
        self.server_version: tuple[int, int] | None = None
        """Of GitHub Enterprise Server, which names it in each reply."""

    async def close(self) -> None:
        if self._session is not None:
            await self._session.close()

    def url(self, path: str, query: Query | None = None) -> URL:
        """`path` is escaped already."""
        return URL(f"{self._root}{path}", encoded=True).with_query(query)

    @property
    def graphql_url(self) -> URL:
        return URL(f"{str(self._root).removesuffix('/v3')}/graphql", encoded=True)

    def describe(self, method: str, url: URL) -> str:
        path = url.path.removeprefix(self._root.path.rstrip("/"))
        # A manifest's code can be traded for the App's key.
        return f"{method} {'/app-manifests' if path.startswith('/app-manifests/') else path}"

    def follow(self, reply: ApiResponse, origin: URL, address: str) -> URL:
        """Where a redirect or a link leads. The token goes with it, so never to another host."""
        url = origin.join(URL(address, encoded=True))
        if url.origin() != self._root.origin():
            raise reply.malformed(f"but it leads to {url.origin()}")
        return url

    async def exchange(
        self, method: str, url: URL, headers: Mapping[str, str], body: Any, writes: bool
    ) -> ApiResponse:
        """Redirects keep the method: aiohttp would turn a POST to a renamed repository into GET."""
        request = self.describe(method, url)
        for _ in range(MAX_REDIRECTS):
            try:
                async with self._effects.performing(Effect("github", request, writes)):
                    reply = await self._send(request, method, url, headers, body)
            except (aiohttp.ClientError, OSError) as error:
                raise Unavailable(request, None, _cause(error)) from None
            if told := _VERSION.search(reply.headers.get("x-github-enterprise-version", "")):
                self.server_version = int(told[1]), int(told[2])
            if reply.status not in (301, 302, 307, 308) or "location" not in reply.headers:
                return reply
            url = self.follow(reply, url, reply.headers["location"])
        raise reply.malformed("redirects without end")

    async def _send(
        self, request: str, method: str, url: URL, headers: Mapping[str, str], body: Any
    ) -> ApiResponse:
        if self._session is None:
            self._session = aiohttp.ClientSession(
                timeout=TIMEOUT,
                connector=aiohttp.TCPConnector(limit=0),  # Each identity has a limit of its own.
                proxy=_proxy_for(self._root),
                cookie_jar=aiohttp.DummyCookieJar(),
                headers={"x-github-api-version": API_VERSION},
            )
        async with self._session.request(
            method, url, headers=headers, json=body, allow_redirects=False
        ) as response:
            content = bytearray()  # `read` would hold it twice, in pieces and joined.
            async for piece in response.content.iter_any():
                content += piece
            return ApiResponse(request, response.status, response.headers, content, headers)


def _cause(error: Exception) -> str:
    # Only the name, as some of aiohttp's errors print the request's headers.
    if isinstance(error, aiohttp.ClientConnectorError):
        return str(error)
    return f"no reply ({type(error).__name__})"


def _proxy_for(root: URL) -> str | None:
    """As git finds it. aiohttp's `trust_env` would also let a .netrc replace the token."""
    if root.scheme != "https" or proxy_bypass(root.host or ""):
        return None
    proxy = getproxies().get("https")
    return proxy if not proxy or "://" in proxy else f"http://{proxy}"
