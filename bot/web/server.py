"""Starts and stops the whole bot: its store, its workers and its routes."""

import errno
import os
import socket
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass

from aiohttp import web
from yarl import URL

from bot.clock import Clock
from bot.effects import Effects
from bot.web.monitoring import Monitoring
from bot.web.site.routes import add_site
from bot.web.webhook import WebhookReceiver
from bot.work.lanes import Lane, make_lanes
from bot.work.runner import Runner
from bot.work.services import Services, open_services
from bot.work.settings import BadSettings, Settings

_REQUEST_GRACE_SECONDS = 2


@dataclass(frozen=True, slots=True)
class RunningBot:
    """A started bot, with the address that it listens on."""

    url: str
    services: Services
    runner: Runner

    async def quiet(self, with_retries: bool = False) -> None:
        await self.runner.quiet(with_retries)


def build_app(services: Services, lanes: Mapping[str, Lane]) -> web.Application:
    app = web.Application()
    webhook = WebhookReceiver(services)
    monitoring = Monitoring(services, lanes)
    app.router.add_post("/webhook", webhook.handle)
    app.router.add_get("/healthz", monitoring.health)
    app.router.add_get("/metrics", monitoring.metrics)
    add_site(app, services)
    app.on_cleanup.append(lambda _: webhook.close())
    return app


@asynccontextmanager
async def _listening(app: web.Application, settings: Settings) -> AsyncIterator[str]:
    server = web.AppRunner(
        app, access_log=None, auto_decompress=False, shutdown_timeout=_REQUEST_GRACE_SECONDS
    )
    await server.setup()
    try:
        try:
            await web.TCPSite(server, settings.host, settings.port).start()
        except (OSError, UnicodeError) as error:
            raise BadSettings(_cannot_listen(settings, error)) from None
        host, port = server.addresses[0][:2]
        yield str(URL.build(scheme="http", host=host, port=port))
    finally:
        await server.cleanup()


def _cannot_listen(settings: Settings, error: Exception) -> str:
    number = getattr(error, "errno", None)
    if number is None or number == errno.EADDRNOTAVAIL or isinstance(error, socket.gaierror):
        return "HOST is not an address of this machine. Give 127.0.0.1, or 0.0.0.0 for all."
    return f"PORT {settings.port} cannot be used: {os.strerror(number)}. Give another port."


@asynccontextmanager
async def running_bot(
    settings: Settings,
    clock: Clock | None = None,
    effects: Effects | None = None,
    lanes: Callable[[Services], Mapping[str, Lane]] = make_lanes,
) -> AsyncIterator[RunningBot]:
    """Run the bot for a block. Leaving it shuts down cleanly; an exception stops workers dead."""
    async with open_services(settings, clock or Clock(), effects or Effects()) as services:
        runner = Runner(services, lanes(services))
        # The port comes first: a second start by mistake must not take the first one's leases.
        async with _listening(build_app(services, runner.lanes), settings) as url, runner.running():
            yield RunningBot(url, services, runner)
