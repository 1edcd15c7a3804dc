"""Serves `GET /healthz` and `GET /metrics`."""

import asyncio
import hmac
import logging
from collections.abc import Collection
from dataclasses import dataclass

from aiohttp import web
from prometheus_client.exposition import choose_encoder

from bot.store import inbox, work
from bot.work.services import Services

log = logging.getLogger(__name__)

_HEALTH_SECONDS = 5


@dataclass(frozen=True, slots=True)
class Monitoring:
    """The handlers for health checks and Prometheus."""

    services: Services
    lanes: Collection[str]

    async def health(self, request: web.Request) -> web.Response:
        """Check the database alone: a restart would not fix GitHub, and webhooks must go on."""
        try:
            async with asyncio.timeout(_HEALTH_SECONDS):
                await self.services.database.require_intact()
        except Exception as error:
            log.warning("The database does not answer: %r", error)
            return web.json_response({"status": "database unavailable"}, status=503)
        return web.json_response({"status": "ok"})

    async def metrics(self, request: web.Request) -> web.Response:
        if not self._may_read_metrics(request):
            raise web.HTTPUnauthorized(
                text="Send MERGE_TRAIN_METRICS_TOKEN as a bearer token.\n",
                headers={"WWW-Authenticate": "Bearer"},
            )
        try:
            await self._measure_queues()
        except Exception as error:  # The other figures matter most just then.
            log.warning("The database does not answer: %r", error)
        self.services.metrics.quota.clear()
        for installation, remaining in self.services.github.quotas().items():
            self.services.metrics.quota.labels(installation).set(remaining)
        encode, content_type = choose_encoder(request.headers.get("Accept", ""))
        body = encode(self.services.metrics.registry)
        return web.Response(body=body, headers={"Content-Type": content_type})

    def _may_read_metrics(self, request: web.Request) -> bool:
        token = self.services.settings.merge_train_metrics_token
        if token is None:
            return True
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        return scheme.lower() == "bearer" and hmac.compare_digest(
            given.strip().encode(errors="surrogateescape"),
            token.get_secret_value().encode(errors="surrogateescape"),
        )

    async def _measure_queues(self) -> None:
        database, metrics = self.services.database, self.services.metrics
        async with asyncio.timeout(_HEALTH_SECONDS), database.reading() as connection:
            pending = await inbox.count_pending(connection)
            busy = await work.count_busy(connection, database)
            failing = await work.count_failing(connection)
        metrics.inbox_depth.set(sum(pending.values()))
        for lane in self.lanes:
            metrics.queue_depth.labels(lane).set(busy.get(lane, 0))
            metrics.failing.labels(lane).set(failing.get(lane, 0))
