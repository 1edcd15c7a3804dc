"""Answers each HTTP request: who asks, which fault strikes, and which part serves it."""

import asyncio
import hashlib
import json
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from email.utils import format_datetime
from typing import Any

from aiohttp import web

import bot.sandbox.api  # noqa: F401 (adds the routes)
from bot.sandbox import graphql
from bot.sandbox.access import authorize, can_see, identify
from bot.sandbox.faults import Fault
from bot.sandbox.hub import Hub
from bot.sandbox.lag import Lag, Replica
from bot.sandbox.pages.visits import serve_page
from bot.sandbox.refusals import Refusal, not_found
from bot.sandbox.routing import Call, Fields, Reply, Route, match
from bot.sandbox.state import Caller, Repo
from bot.sandbox.transport import GIT_PATH, pushed_refs, serve_git

API_VERSION = "2022-11-28"
LARGEST_JSON = 100 * 1024 * 1024
BY_ID = re.compile(r"/repositories/([0-9]{1,18})(/.*)?")


@dataclass(slots=True)
class Request:
    """One line of the log."""

    method: str
    path: str
    query: dict[str, str]
    is_git: bool = False
    identity: str = "anonymous"
    status: int = 0
    """0 if it got no answer."""
    route: str | None = None
    injected: bool = False
    """A fault or a rate limit gave the answer."""
    stale: Replica | None = None
    """The replica that gave the answer, if that was out of date."""
    refs: list[str] = field(default_factory=list)
    """Those that a push asked to update."""

    @property
    def line(self) -> str:
        """What the patterns of faults are looked for in."""
        return " ".join([self.method, self.path, *self.refs])

    def __str__(self) -> str:
        return f"{self.method} {self.path} {self.status}"


@dataclass(slots=True)
class Exchange:
    """A request to the REST API with both bodies, for those who check them."""

    request: Request
    sent: Any = None
    reply: Reply = field(default_factory=lambda: Reply(0))


class Server:
    """The sandbox's HTTP handler."""

    def __init__(self, hub: Hub, api_prefix: str) -> None:
        self.hub = hub
        self.api_prefix = api_prefix
        self._graphql_path = f"{api_prefix.removesuffix('/v3')}/graphql"
        self.lag = Lag(hub)
        self.log: list[Request] | None = []
        self.observers: list[Callable[[Exchange], None]] = []
        self.on_arrival: list[Callable[[Request], Awaitable[None]]] = []
        """Each request waits for these, before any fault strikes it."""
        self.on_answer: list[Callable[[Request], None]] = []
        """Told of each request that is over, git's and those that a fault struck too."""

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        is_git = GIT_PATH.fullmatch(request.path) is not None
        path = request.path if is_git else request.path.removeprefix(self.api_prefix)
        entry = Request(request.method, path, dict(request.query), is_git)
        if request.headers.get("Expect", "").lower() == "100-continue":
            await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        body = await request.content.read()
        try:
            response = await self._answer(request, body, entry)
        except Refusal as refusal:
            response = _refuse(refusal, is_git)
        except Exception as crash:
            self.hub.crashes.append(crash)
            raise
        finally:
            if self.log is not None:
                self.log.append(entry)
        if request.transport and not request.transport.is_closing():
            entry.status = response.status
        for listener in self.on_answer:
            listener(entry)
        response.headers["Date"] = format_datetime(self.hub.now(), usegmt=True)
        return response

    async def _answer(self, request: web.BaseRequest, body: bytes, entry: Request) -> web.Response:
        caller = identify(self.hub, request.headers.get("Authorization"))
        entry.identity = caller.name
        entry.refs = pushed_refs(entry.path, body) if entry.is_git else []
        for listener in self.on_arrival:
            await listener(entry)
        fault = self.hub.faults.take(entry.line, caller)
        if fault and fault.action:
            await fault.action()
            fault = None
        if fault and not fault.after_effect:
            return await _strike(fault, request, entry)
        self.lag.notice(entry.line, caller)
        if (entry.method, request.path) == ("POST", self._graphql_path):
            response = web.json_response(graphql.answer(self.hub, caller, Fields(_parse(body))))
        elif entry.is_git:
            response = await serve_git(self.hub, caller, request, body)
        elif (shown := self._serve_page(request, body)) is not None:
            response = shown
        else:
            response = self._serve_api(request, body, caller, entry)
        return await _strike(fault, request, entry) if fault else response

    def _serve_page(self, request: web.BaseRequest, body: bytes) -> web.Response | None:
        """Pages and the API share one address, and no page's path is also a route's."""
        is_api = request.path.startswith(("/api/", "/repos/", "/repositories/"))
        return None if is_api else serve_page(self.hub, request, body)

    def _serve_api(
        self, request: web.BaseRequest, body: bytes, caller: Caller, entry: Request
    ) -> web.Response:
        limits, now = self.hub.rate_limits, self.hub.now()
        limited = limits.on and entry.path != "/rate_limit"
        exchange = Exchange(entry)
        try:
            if limited:
                entry.injected = True
                limits.admit(caller, entry.method, now)
                entry.injected = False
            exchange.reply = self._dispatch(request, body, caller, exchange)
        except Refusal as refusal:
            exchange.reply = Reply(refusal.status, refusal.body, dict(refusal.headers))
        response = _respond(request, exchange.reply)
        if limited:
            free = response.status == 304 or entry.injected
            response.headers.update(limits.charge(caller, now, free=free))
        for observer in self.observers:
            observer(exchange)
        return response

    def _dispatch(
        self, request: web.BaseRequest, body: bytes, caller: Caller, exchange: Exchange
    ) -> Reply:
        hub, path = self.hub, request.rel_url.raw_path
        if not path.startswith(f"{self.api_prefix}/"):
            raise not_found()
        path = path.removeprefix(self.api_prefix)
        if by_id := BY_ID.fullmatch(path):
            known = hub.repos.get(int(by_id[1]))
            path = f"/repos/{known.full_name if known else '-/-'}{by_id[2] or ''}"
        if (found := match(request.method, path)) is None:
            raise not_found()
        route, args = found
        exchange.request.route = route.template
        if (version := request.headers.get("X-GitHub-Api-Version", API_VERSION)) != API_VERSION:
            raise Refusal(400, f"The sandbox serves API version {API_VERSION}, not {version}.")
        exchange.sent = _parse(body)
        _check_credential(route, caller)
        repo = None
        if "repo" in args:
            name = f"{args['owner']}/{args['repo']}"
            repo = self._find_repo(name, route, caller)
            if "/pulls" in route.template and not repo.options["has_pull_requests"]:
                raise not_found()
            if repo.full_name.lower() != name.lower():
                return self._redirect(request, repo, path)
        url = hub.site.web + request.rel_url.raw_path
        accept = request.headers.get("Accept", "")
        call = Call(hub, caller, url, args, exchange.request.query, exchange.sent, accept, repo)
        reply, entry = _reply(route, call), exchange.request
        if repo and (replica := self.lag.serving(entry.line, caller, repo)):
            old = _reply(route, replace(call, target=replica.repos[repo.id]))
            if _essence(old) != _essence(reply):
                replica.hits += 1
                entry.stale = replica
                return old
        return reply

    def _find_repo(self, name: str, route: Route, caller: Caller) -> Repo:
        repo = self.hub.find_repo(name)
        if repo is None or (route.needs != "jwt" and not can_see(self.hub, caller, repo)):
            raise not_found()
        if route.needs != "jwt":
            authorize(self.hub, caller, repo, route.needs, route.role)
        return repo

    def _redirect(self, request: web.BaseRequest, repo: Repo, path: str) -> Reply:
        url = "/".join([f"{self.hub.site.api}/repositories/{repo.id}", *path.split("/")[4:]])
        if query := request.rel_url.raw_query_string:
            url += f"?{query}"
        body = Refusal(301, "Moved Permanently").body | {"url": url}
        return Reply(301 if request.method == "GET" else 307, body, {"Location": url})


def _reply(route: Route, call: Call) -> Reply:
    try:
        result = route.handler(call)
    except Refusal as refusal:
        return Reply(refusal.status, refusal.body, dict(refusal.headers))
    return result if isinstance(result, Reply) else Reply(204 if result is None else 200, result)


def _essence(reply: Reply) -> object:
    """Without a test merge's commit, which a replica makes anew."""
    if isinstance(reply.body, dict) and "mergeable" in reply.body:
        return reply.status, reply.body | {"merge_commit_sha": None}
    return reply.status, reply.body


def _check_credential(route: Route, caller: Caller) -> None:
    is_jwt = caller.app is not None and caller.account is None
    if route.needs == "jwt" and not is_jwt:
        raise Refusal(401, "A JSON web token could not be decoded")
    if route.needs != "jwt" and is_jwt:
        raise Refusal(401, "Bad credentials")


def _parse(body: bytes) -> Any:
    if len(body) > LARGEST_JSON:
        raise Refusal(413, "The request is too large")
    try:
        parsed = json.loads(body) if body else None
        json.dumps(parsed, ensure_ascii=False).encode()  # refuses half of a surrogate pair
    except (ValueError, RecursionError):
        raise Refusal(400, "Problems parsing JSON") from None
    return parsed


def _respond(request: web.BaseRequest, reply: Reply) -> web.Response:
    headers = reply.headers | {"X-GitHub-Api-Version-Selected": API_VERSION}
    if reply.body is None:
        return web.Response(status=reply.status, headers=headers)
    if isinstance(reply.body, bytes):
        content, kind = reply.body, "application/vnd.github.raw"
    else:
        content, kind = json.dumps(reply.body).encode(), "application/json; charset=utf-8"
    if request.method == "GET" and reply.status == 200:
        # As seen on GitHub, the tag is of this page's body and of who asks, not of its links.
        asker = (request.headers.get(name) for name in ("Accept", "Authorization", "Cookie"))
        seed = "".join(f"{value}:" for value in asker if value).encode(errors="replace")
        tag = f'"{hashlib.sha256(seed + content).hexdigest()}"'
        headers["ETag"] = f"W/{tag}"
        if tag in request.headers.get("If-None-Match", ""):
            return web.Response(status=304, headers=headers)
    return web.Response(status=reply.status, body=content, headers=headers | {"Content-Type": kind})


def _refuse(refusal: Refusal, is_git: bool) -> web.Response:
    if not is_git:
        return web.json_response(refusal.body, status=refusal.status, headers=refusal.headers)
    challenge = {"WWW-Authenticate": 'Basic realm="GitHub"'} if refusal.status == 401 else {}
    headers = refusal.headers | challenge
    return web.Response(text=f"{refusal.message}\n", status=refusal.status, headers=headers)


async def _strike(fault: Fault, request: web.BaseRequest, entry: Request) -> web.Response:
    entry.injected = True
    if isinstance(fault.outcome, int):
        raise fault.refusal()
    # aiohttp has no signal for a client that gives up, short of cancelling every handler.
    while fault.outcome == "timeout" and request.transport:  # noqa: ASYNC110
        await asyncio.sleep(0.05)
    if request.transport:
        request.transport.abort()
    return web.Response(status=504)
