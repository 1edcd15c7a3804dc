"""Makes requests as one identity: typed, paged, cached by ETag, and retried where that is safe."""

import asyncio
import re
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import count
from typing import Any, TypeVar, cast

from cachetools import LRUCache
from pydantic import TypeAdapter, ValidationError
from yarl import URL

from bot.github.errors import (
    Forbidden,
    NotFound,
    TransientRefusal,
    Unavailable,
    error_for,
    reason_in,
)
from bot.github.rate_limits import RateLimiter
from bot.github.transport import ApiResponse, ETag, Query, Transport

Value = TypeVar("Value")

PAGE_SIZE = 100
READ_ATTEMPTS = 3
NEW_TOKEN_PAUSES = (1, 2, 3)
"""For some seconds, not all of GitHub's servers may know a token that it has just made."""
CONCURRENT_REQUESTS = 10
CACHE_BYTES = 64 * 2**20
"""Counted as GitHub sent them. What is kept is parsed or compressed, and takes far less."""
_NAMES_WHAT_IS_MISSING = re.compile(
    r"is not a user|branch not (found|protected)|no commit found|ref not found|is empty", re.I
)


class Credentials(ABC):
    """The source of one identity's tokens."""

    is_installation = False
    """Whether GitHub makes its tokens."""

    @abstractmethod
    async def token(self) -> str | None: ...

    def discard(self, token: str | None) -> bool:
        """Drop a token that GitHub refused. True if another can be had."""
        return False

    async def wait_before_retry(self, refusals: int) -> bool:
        """Wait after so many 403s to one request. False if it is not worth sending again."""
        return False

    def lacks_permission(self, permission: str) -> bool:
        """Whether GitHub has said that the token is without this permission."""
        return False


class FixedToken(Credentials):
    """A user's token, or None for no identity at all."""

    def __init__(self, value: str | None) -> None:
        self._value = value

    async def token(self) -> str | None:
        return self._value


@dataclass(frozen=True, slots=True)
class _Page:
    value: Any
    following: URL | None
    etag: ETag | None
    weight: int


class Api:
    """GitHub's API for one identity. A `shape` is any type that pydantic can validate.

    It should be frozen, as replies are cached.
    """

    def __init__(
        self, transport: Transport, credentials: Credentials, write_spacing: float = 0.0
    ) -> None:
        self.credentials = credentials
        self.rate_limiter = RateLimiter(transport.clock, write_spacing)
        self._transport = transport
        self._slots = asyncio.Semaphore(CONCURRENT_REQUESTS)
        self._cache: LRUCache[tuple[str, Any], _Page] = LRUCache(
            CACHE_BYTES, getsizeof=lambda page: page.weight
        )

    async def get(self, path: str, shape: type[Value], query: Query | None = None) -> Value:
        page = await self._read(self._transport.url(path, query), shape)
        return cast("Value", page.value)

    async def get_all(
        self,
        path: str,
        shape: type[Value],
        query: Query | None = None,
        *,
        key: str | None = None,
        until: Callable[[Value], bool] | None = None,
        limit: int | None = None,
        page_size: int = PAGE_SIZE,
    ) -> list[Value]:
        """Every page's items, up to `limit`, or the first for which `until` holds (left out).

        `key` names the list in a reply that wraps it.
        """
        items: list[Value] = []
        url: URL | None = self._transport.url(path, {**(query or {}), "per_page": page_size})
        while url is not None:
            page = await self._read(url, tuple[shape, ...], key, page_size)  # type: ignore[valid-type]
            for item in page.value:
                if until is not None and until(item):
                    return items
                items.append(item)
                if len(items) == limit:
                    return items
            url = page.following
        return items

    async def send(
        self, method: str, path: str, shape: type[Value], body: Any = None, *, safe: bool = False
    ) -> Value:
        """A write. It is sent once, unless repeating it is `safe`. `object` takes any reply."""
        reply = await self._request(method, self._transport.url(path), body, retry=safe)
        return cast("Value", _parse(reply, reply.data_and_next_link()[0], shape))

    async def graphql(self, document: str, shape: type[Value], **variables: object) -> Value:
        """Read from the GraphQL API, which reports its failures with status 200."""
        body = {"query": document, "variables": variables}
        reply = await self._request("POST", self._transport.graphql_url, body, retry=True)
        if not isinstance(reply.body, dict) or reply.body.get("errors"):
            raise Unavailable(reply.request, reply.status, reason_in(reply.body))
        return cast("Value", _parse(reply, reply.body.get("data"), shape))

    @property
    def is_enterprise_server(self) -> bool:
        return self._transport.server_version is not None

    def is_older_than(self, *version: int) -> bool:
        """Whether the server has said that it is an earlier GitHub Enterprise Server."""
        told = self._transport.server_version
        return told is not None and told < version

    async def _read(
        self, url: URL, shape: Any, key: str | None = None, page_size: int | None = None
    ) -> _Page:
        place = str(url), shape  # A `URL` keeps every part that was ever asked of it.
        known = self._cache.get(place)
        reply = await self._request("GET", url, etag=known.etag if known else None, retry=True)
        if known and reply.status == 304:
            # A full last page keeps its ETag when the list grows past it. Lists with a cursor
            # grow at their start, and would ignore the number of a page.
            is_last = known.following is None and "after" not in url.query
            if page_size and is_last and len(known.value) == page_size:
                number = int(url.query.get("page", 1))
                return replace(known, following=url.update_query(page=number + 1))
            return known
        data, link = reply.data_and_next_link()
        if key is not None and isinstance(data, dict):
            data = data.get(key)
        etag = reply.headers.get("etag")
        page = _Page(
            _parse(reply, data, shape),
            self._transport.follow(reply, url, link) if link else None,
            ETag(etag, reply.request_headers, reply.content) if etag else None,
            len(reply.content) + 4096,  # Even an empty page takes room.
        )
        if page.etag and page.weight <= CACHE_BYTES:
            self._cache[place] = page
        return page

    async def _request(
        self, method: str, url: URL, body: Any = None, etag: ETag | None = None, *, retry: bool
    ) -> ApiResponse:
        clock = self._transport.clock
        for failures in range(1, READ_ATTEMPTS if retry else 1):
            try:
                return await self._attempt(method, url, body, etag)
            except Unavailable as error:
                own = error.request == self._transport.describe(method, url)
                if isinstance(error, TransientRefusal) or not own:
                    raise  # A 403, or the token's request. Each has had its own retries.
                await clock.sleep(clock.backoff(failures, first=0.5))
        return await self._attempt(method, url, body, etag)

    async def _attempt(self, method: str, url: URL, body: Any, etag: ETag | None) -> ApiResponse:
        acts_as = "GET" if url == self._transport.graphql_url else method
        for refusals in count(1):
            await self.rate_limiter.admit(self._transport.describe(method, url), acts_as)
            reply = await self._signed_in(partial(self._exchange, method, url, body, etag))
            ok = reply.status in (200, 201, 202, 204) or (etag and reply.status == 304)
            reason = "" if ok else reason_in(reply.body)
            self.rate_limiter.observe(reply.request, reply.status, reply.headers, reason)
            if ok:
                return reply
            error = error_for(reply.request, reply.status, reply.body)
            if type(error) is not Forbidden:
                raise error
            if not await self.credentials.wait_before_retry(refusals):
                break
        if acts_as == "GET" and self.credentials.is_installation:
            raise TransientRefusal.of(error)
        raise error

    async def _signed_in(
        self, exchange: Callable[[str | None], Awaitable[ApiResponse]]
    ) -> ApiResponse:
        token = await self.credentials.token()
        reply = await exchange(token)
        if reply.status == 401 and self.credentials.discard(token):
            token = await self.credentials.token()
            reply = await exchange(token)
        for seconds in NEW_TOKEN_PAUSES:
            if reply.status == 401 and self.credentials.is_installation:
                await self._transport.clock.sleep(seconds)
                reply = await exchange(token)
        return reply

    async def _exchange(
        self, method: str, url: URL, body: Any, etag: ETag | None, token: str | None
    ) -> ApiResponse:
        headers = {"user-agent": "merge-train", "accept": "application/vnd.github+json"}
        if token is not None:
            headers["authorization"] = f"Bearer {token}"
        if etag:
            headers["if-none-match"] = etag.value_for(headers)
        writes = method != "GET" and url != self._transport.graphql_url
        async with self._slots:
            return await self._transport.exchange(method, url, headers, body, writes)


async def expect_found(request: Awaitable[Value]) -> Value:
    """Await what has to be there. A 404 that does not say what is missing is no answer."""
    try:
        return await request
    except NotFound as error:
        if error.status == 404 and not _NAMES_WHAT_IS_MISSING.search(error.reason):
            raise TransientRefusal.of(error) from None
        raise


async def none_if_missing(request: Awaitable[Value]) -> Value | None:
    """The answer, or None for a 404. That can pass, so confirm it before anything rests on it."""
    try:
        return await request
    except NotFound:
        return None


@cache
def _adapter(shape: Any) -> TypeAdapter[Any]:
    return TypeAdapter(shape)


def _parse(reply: ApiResponse, data: Any, shape: Any) -> Any:
    try:
        return _adapter(shape).validate_python(data)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        place = ".".join(map(str, first["loc"])) or "the reply"
        raise reply.malformed(f"but {place}: {first['msg']}") from None
