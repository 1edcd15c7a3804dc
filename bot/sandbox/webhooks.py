"""Signed deliveries, sent one at a time, and the ways in which they go astray."""

import asyncio
import hmac
import json
import time
import uuid
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime
from random import Random
from typing import Literal
from urllib.parse import urlencode

import aiohttp

from bot.sandbox.state import App, Json

LARGEST_BODY = 25 * 1024 * 1024
PATIENCE = aiohttp.ClientTimeout(total=10)
KEPT_DELIVERIES = 2000

Fate = Literal["deliver", "lose", "repeat", "hold"]


@dataclass(eq=False, slots=True)
class Delivery:
    """One webhook delivery, and how it was answered."""

    id: int
    app: App
    event: str
    payload: Json
    at: datetime
    guid: str = field(default_factory=lambda: str(uuid.uuid4()))
    redelivery: bool = False
    status: str = "pending"
    status_code: int = 0
    seconds: float = 0.0
    headers: dict[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """Such as `push` or `pull_request.opened`."""
        action = self.payload.get("action")
        return f"{self.event}.{action}" if action else self.event


@dataclass(slots=True)
class _Plan:
    fate: Fate
    event: str
    times: int | None


class Webhooks:
    """Sends deliveries, and lets a test lose, repeat or hold them."""

    def __init__(self, next_id: Callable[[], int]) -> None:
        self.log: deque[Delivery] = deque(maxlen=KEPT_DELIVERIES)
        """The latest attempts, lost ones too, oldest first."""
        self.attempts = 0
        self.held: list[Delivery] = []
        self.observers: list[Callable[[Delivery], None]] = []
        self.fate: Callable[[Delivery], Fate] = lambda _: "deliver"
        """Decides for each delivery that `lose`, `repeat` and `hold` leave alone."""
        self._next_id = next_id
        self._plans: list[_Plan] = []
        self._queue: asyncio.Queue[Delivery] = asyncio.Queue()
        self._unsent = 0

    def lose(self, event: str = "", times: int | None = None) -> None:
        """`event` is `push`, `pull_request` or `pull_request.opened`; all if empty."""
        self._plans.append(_Plan("lose", event, times))

    def repeat(self, event: str = "", times: int | None = None) -> None:
        self._plans.append(_Plan("repeat", event, times))

    def hold(self, event: str = "", times: int | None = None) -> None:
        self._plans.append(_Plan("hold", event, times))

    def restore(self, *, reverse: bool = False, shuffle: Random | None = None) -> None:
        """Stop losing, repeating and holding, and send what was held."""
        self._plans.clear()
        held, self.held = self.held, []
        if shuffle:
            shuffle.shuffle(held)
        for delivery in reversed(held) if reverse else held:
            self._enqueue(delivery)

    @property
    def idle(self) -> bool:
        return not self._unsent

    async def delivered(self) -> None:
        """Return once every delivery that is not held has been answered, or has failed."""
        while self._unsent:
            await self._queue.join()

    def submit(self, app: App, event: str, payload: Json, now: datetime) -> None:
        delivery = Delivery(self._next_id(), app, event, payload, now)
        for observer in self.observers:
            observer(delivery)
        fate = self._fate(delivery)
        if fate == "hold":
            self.held.append(delivery)
        elif fate == "lose" or not app.webhook_url:
            delivery.status = "failed to connect to host"
            self.log.append(delivery)
        else:
            self._enqueue(delivery)
            if fate == "repeat":
                self.redeliver(delivery, now)

    def redeliver(self, delivery: Delivery, now: datetime) -> None:
        self._enqueue(replace(delivery, id=self._next_id(), at=now, redelivery=True))

    def _fate(self, delivery: Delivery) -> Fate:
        for plan in self._plans:
            if plan.times != 0 and plan.event in ("", delivery.event, delivery.name):
                plan.times = plan.times and plan.times - 1
                return plan.fate
        return self.fate(delivery)

    def _enqueue(self, delivery: Delivery) -> None:
        self._unsent += 1
        self._queue.put_nowait(delivery)

    async def run(self) -> None:
        # A kept connection could be one that a restarted receiver has closed.
        connector = aiohttp.TCPConnector(force_close=True)
        async with aiohttp.ClientSession(connector=connector, timeout=PATIENCE) as session:
            while True:
                delivery = await self._queue.get()
                started = time.monotonic()
                delivery.status, delivery.status_code = await _send(session, delivery)
                delivery.seconds = time.monotonic() - started
                self.log.append(delivery)
                self.attempts += 1
                self._unsent -= 1
                self._queue.task_done()


async def _send(session: aiohttp.ClientSession, delivery: Delivery) -> tuple[str, int]:
    app = delivery.app
    text = json.dumps(delivery.payload, separators=(",", ":"))
    as_form = app.webhook_content_type == "form"
    body = (urlencode({"payload": text}) if as_form else text).encode()
    if len(body) > LARGEST_BODY:
        return "payload too large", 0
    delivery.headers = {
        "Content-Type": "application/x-www-form-urlencoded" if as_form else "application/json",
        "User-Agent": "GitHub-Hookshot/sandbox",
        "X-GitHub-Delivery": delivery.guid,
        "X-GitHub-Event": delivery.event,
        "X-GitHub-Hook-Installation-Target-ID": str(app.id),
        "X-GitHub-Hook-Installation-Target-Type": "integration",
    }
    if secret := app.webhook_secret.encode():
        for header, digest in (("X-Hub-Signature", "sha1"), ("X-Hub-Signature-256", "sha256")):
            delivery.headers[header] = f"{digest}={hmac.new(secret, body, digest).hexdigest()}"
    try:
        async with session.post(
            app.webhook_url or "", data=body, headers=delivery.headers, allow_redirects=False
        ) as reply:
            code = reply.status
    except TimeoutError:
        return "timed out", 0
    except (aiohttp.ClientError, ValueError):
        return "failed to connect to host", 0
    return "OK" if code // 100 == 2 else f"Invalid HTTP Response: {code}", code
