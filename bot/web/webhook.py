"""`POST /webhook`: check the signature, store a hint durably, and only then acknowledge."""

import asyncio
import hashlib
import hmac
import logging
import re
from urllib.parse import unquote_to_bytes

from aiohttp import web

from bot.store import inbox
from bot.store.hints import Delivery, read_hint
from bot.store.work import WorkRow
from bot.work.services import Services

log = logging.getLogger(__name__)

MAX_BODY_BYTES = 25 * 1024 * 1024
"""GitHub sends nothing larger."""

_BURST = 8  # deliveries in one commit
_LARGE_BYTES = 1024 * 1024
_LARGE_AT_ONCE = 2
_LARGE_READ_SECONDS = 30
_HEADER_VALUE = re.compile(r"[!-~]{1,128}")


class _Rejected(Exception):
    def __init__(self, status: int, outcome: str, reason: str) -> None:
        self.status, self.outcome, self.reason = status, outcome, reason


def _too_large() -> _Rejected:
    return _Rejected(413, "too_large", "The body is over the limit of 25 MB.")


class WebhookReceiver:
    """Verifies deliveries, and stores them in the inbox in batches."""

    def __init__(self, services: Services) -> None:
        self._services = services
        secret = services.settings.github_webhook_secret.get_secret_value()
        self._keyed = hmac.new(secret.encode(errors="surrogateescape"), digestmod=hashlib.sha256)
        # A body is held before its signature is known to be good, so strangers can fill memory.
        self._room_for_large = asyncio.Semaphore(_LARGE_AT_ONCE)
        self._batch: list[tuple[WorkRow, Delivery]] = []
        self._stored: list[asyncio.Future[bool]] = []
        self._committer: asyncio.Task[None] | None = None
        self._accepted = services.metrics.deliveries.labels("accepted")

    async def handle(self, request: web.Request) -> web.Response:
        try:
            delivery = await self._read(request)
            row = inbox.work_row_for(delivery.event, delivery.hint)
            if row is None:
                self._services.metrics.deliveries.labels("ignored").inc()
                return web.Response(text="Nothing to do.\n")
            if not await self._store(row, delivery):
                raise _Rejected(503, "not_stored", "The database failed. Deliver it again later.")
        except _Rejected as refusal:
            self._services.metrics.deliveries.labels(refusal.outcome).inc()
            log.warning("Refused a delivery: %s", refusal.reason)
            return web.Response(status=refusal.status, text=f"{refusal.reason}\n")
        self._accepted.inc()
        return web.Response(status=202)

    async def close(self) -> None:
        if self._committer:
            self._committer.cancel()
            await asyncio.wait([self._committer])

    async def _read(self, request: web.Request) -> Delivery:
        signature = request.headers.get("X-Hub-Signature-256")
        if not signature:
            reason = "It has no signature. Set a webhook secret on the App's settings page."
            raise _Rejected(401, "bad_signature", reason)
        body = await self._body(request)
        digest = self._keyed.copy()
        digest.update(body)
        if not (
            signature.isascii() and hmac.compare_digest(signature, f"sha256={digest.hexdigest()}")
        ):
            reason = "Its signature is wrong. GITHUB_WEBHOOK_SECRET must be the App's secret."
            raise _Rejected(401, "bad_signature", reason)
        guid = request.headers.get("X-GitHub-Delivery", "")
        event = request.headers.get("X-GitHub-Event", "")
        if not (_HEADER_VALUE.fullmatch(guid) and _HEADER_VALUE.fullmatch(event)):
            raise _Rejected(400, "malformed", "It lacks X-GitHub-Delivery or X-GitHub-Event.")
        try:
            hint = read_hint(_payload(body))
        except ValueError:
            raise _Rejected(400, "malformed", "The body is not a GitHub event in JSON.") from None
        return Delivery(guid, event, hint, self._services.clock.now().timestamp())

    async def _body(self, request: web.Request) -> bytes:
        length = request.content_length
        if length is not None and length > MAX_BODY_BYTES:
            raise _too_large()
        try:
            if length is not None and length <= _LARGE_BYTES:
                return await request.read()
            async with asyncio.timeout(_LARGE_READ_SECONDS), self._room_for_large:
                return await request.clone(client_max_size=MAX_BODY_BYTES).read()
        except web.HTTPRequestEntityTooLarge:
            raise _too_large() from None
        except (OSError, web.RequestPayloadError):
            raise _Rejected(400, "malformed", "The body did not arrive whole.") from None

    def _store(self, row: WorkRow, delivery: Delivery) -> asyncio.Future[bool]:
        """Add a delivery to the next commit, which all that arrive during this one share."""
        stored = asyncio.get_running_loop().create_future()
        self._batch.append((row, delivery))
        self._stored.append(stored)
        if self._committer is None or self._committer.done():
            self._committer = asyncio.create_task(self._commit_batches())
        return stored

    async def _commit_batches(self) -> None:
        while self._batch:
            batch, waiting, self._batch, self._stored = self._batch, self._stored, [], []
            if len(batch) >= _BURST:
                self._services.webhook_burst.set()
            try:
                await inbox.receive(self._services.database, batch)
                succeeded = True
            except Exception:
                self._services.metrics.errors.labels("store").inc()
                log.exception("Cannot store deliveries")
                succeeded = False
            for stored in waiting:
                if not stored.done():
                    stored.set_result(succeeded)


def _payload(body: bytes) -> bytes:
    """The JSON of a body. An App may be set to send it inside a form."""
    if not body.startswith(b"payload="):
        return body
    return unquote_to_bytes(body.removeprefix(b"payload=").replace(b"+", b" "))
