"""A server that gives scripted replies, for what the sandbox is too well-behaved to do."""

from collections import defaultdict, deque
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import cache

from aiohttp import web
from aiohttp.test_utils import RawTestServer
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from bot.effects import Effects
from bot.github.client import GitHub
from tests.support.clocks import SkippingClock

HANG_UP = object()


@cache
def private_key():
    key = rsa.generate_private_key(65537, 2048)
    form = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL
    return key.private_bytes(*form, serialization.NoEncryption()).decode()


class NoWaitClock(SkippingClock):
    def __init__(self):
        super().__init__()
        self.slept = []

    async def sleep(self, seconds):
        self.slept.append(seconds)
        self.skip(seconds)


@dataclass
class Seen:
    line: str
    headers: dict
    body: object


def reply(body=None, status=200, **headers):
    headers = {name.replace("_", "-"): str(value) for name, value in headers.items()}
    if status in (204, 304):
        return web.Response(status=status, headers=headers)
    return web.json_response(body, status=status, headers=headers)


class Scripted:
    def __init__(self):
        self.clock = NoWaitClock()
        self.seen = []
        self.grants = []
        self._replies = defaultdict(deque)

    def on(self, line, *replies):
        self._replies[line].extend(replies)

    @property
    def lines(self):
        return [each.line for each in self.seen]

    async def handle(self, request):
        assert request.raw_path.startswith(("/api/v3/", "/api/graphql"))
        line = f"{request.method} {request.raw_path.removeprefix('/api/v3')}"
        body = await request.json() if request.can_read_body else None
        seen = Seen(line, request.headers, body)
        if line.endswith("/access_tokens") and not self._replies[line]:
            self.grants.append(seen)
            expires = (self.clock.now() + timedelta(hours=1)).isoformat()
            return reply({"token": f"ghs_{len(self.grants)}", "expires_at": expires}, 201)
        self.seen.append(seen)
        response = self._replies[line].popleft()
        if response is HANG_UP:
            request.transport.abort()
            return reply()
        return response


@asynccontextmanager
async def scripted_github(write_spacing=0.0, effects=None):
    script = Scripted()
    async with RawTestServer(script.handle) as server:
        script.url = str(server.make_url("/api/v3"))
        script.github = GitHub(
            app_id="7",
            private_key=private_key(),
            api_url=script.url,
            web_url=str(server.make_url("/")),
            clock=script.clock,
            effects=effects or Effects(),
            write_spacing=write_spacing,
        )
        script.repo = script.github.repo(1, "acme/app")
        try:
            yield script
        finally:
            await script.github.close()
