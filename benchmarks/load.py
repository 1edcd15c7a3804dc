"""Servers in processes of their own, and a cheap client that sends them signed deliveries."""

import asyncio
import copy
import hmac
import json
import os
import sys
import time
import uuid
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import aiohttp
from prometheus_client.parser import text_string_to_metric_families
from yarl import URL

from bot.sandbox import Sandbox

CONNECTIONS = 32
DELIVERY_BYTES = 24_000
SERVE = ("bot", "serve")


@dataclass(frozen=True, slots=True)
class Server:
    url: str
    data: Path
    pid: int

    def peak_megabytes(self) -> float:
        """The most that it has ever held, git's processes aside. Needs Linux."""
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6

    def cpu_seconds(self) -> float:
        """So far, with those of the git processes that have ended. Needs Linux."""
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")

    async def metrics(self) -> dict[str, float]:
        """Each metric, summed over its labels."""
        async with aiohttp.request("GET", f"{self.url}/metrics") as response:
            families = text_string_to_metric_families(await response.text())
        sums: dict[str, float] = {}
        for sample in (sample for family in families for sample in family.samples):
            name = sample.name.removeprefix("merge_train_")
            sums[name] = sums.get(name, 0) + sample.value
        return sums

    async def drain(self, patience: float = 600) -> float:
        """Wait until it has nothing left to do, and give the seconds that took."""
        start = time.perf_counter()
        async with asyncio.timeout(patience):
            while True:
                found = await self.metrics()
                if found["failing"]:
                    raise RuntimeError("Some of the server's work fails.")
                if not found["inbox_depth"] + found["queue_depth"]:
                    return time.perf_counter() - start
                await asyncio.sleep(0.1)


def settings_for(sandbox: Sandbox, data: Path) -> dict[str, str]:
    return sandbox.env | {
        "HOST": "127.0.0.1",
        "PORT": "0",
        "MERGE_TRAIN_DATA": str(data),
        "MERGE_TRAIN_WRITE_SPACING": "0",
    }


@asynccontextmanager
async def started(
    module: Sequence[str], sandbox: Sandbox, data: Path, more: Mapping[str, str] | None = None
) -> AsyncIterator[Server]:
    """Run a module that logs its address as `serve` does."""
    environment = {"PATH": os.environ["PATH"], **settings_for(sandbox, data), **(more or {})}
    log = data.with_suffix(".log")
    with log.open("wb") as output:
        process = await asyncio.create_subprocess_exec(
            sys.executable, "-m", *module, env=environment, stderr=output
        )
    try:
        while not (lines := [line for line in _lines(log) if '"url": ' in line]):
            if process.returncode is not None:
                raise RuntimeError("".join(_lines(log)))
            await asyncio.sleep(0.05)
        yield Server(json.loads(lines[0])["url"], data, process.pid)
    finally:
        if process.returncode is None:
            process.terminate()
        await process.wait()
        sys.stderr.writelines([line for line in _lines(log) if '"level": "error"' in line][:3])


def _lines(log: Path) -> list[str]:
    return [line for line in log.read_text().splitlines(keepends=True) if line.endswith("\n")]


def pull_request_requests(sandbox: Sandbox) -> list[bytes]:
    """An HTTP request for each opened pull request, lacking only its first line and its id."""
    return [
        _request(_full_size(delivery.payload), sandbox.app.webhook_secret)
        for delivery in sandbox.webhooks.log
        if delivery.name == "pull_request.opened"
    ]


def _full_size(payload: dict[str, Any]) -> bytes:
    """Filled up with small fields, which cost more to parse than one long text would."""
    event: dict[str, Any] = copy.deepcopy(payload) | {"action": "synchronize"}
    missing = DELIVERY_BYTES - len(json.dumps(event, separators=(",", ":")))
    event["pull_request"] |= {f"more_{n:04}": "x" * 45 for n in range(missing // 60)}
    return json.dumps(event, separators=(",", ":")).encode()


def _request(body: bytes, secret: str) -> bytes:
    head = (
        "Host: localhost\r\nContent-Type: application/json\r\nX-GitHub-Event: pull_request\r\n"
        f"X-Hub-Signature-256: sha256={hmac.digest(secret.encode(), body, 'sha256').hex()}\r\n"
        f"Content-Length: {len(body)}\r\n\r\n"
    )
    return head.encode() + body


class _Sender(asyncio.Protocol):
    """Sends its next request as soon as the last one is acknowledged."""

    def __init__(self, requests: Iterator[bytes]) -> None:
        self.done = asyncio.get_running_loop().create_future()
        self._requests = requests
        self._reply = b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport: Any = transport
        self._send()

    def data_received(self, data: bytes) -> None:
        self._reply += data
        if b"\r\n\r\n" not in self._reply:
            return
        if self._reply.startswith(b"HTTP/1.1 202"):
            self._reply = b""
            self._send()
        else:
            self._transport.close()

    def connection_lost(self, exc: Exception | None) -> None:
        if not self.done.done():
            self.done.set_exception(ConnectionError(f"Not acknowledged: {self._reply!r} {exc}"))

    def _send(self) -> None:
        if request := next(self._requests, None):
            guid = str(uuid.uuid4()).encode()
            self._transport.write(
                b"POST /webhook HTTP/1.1\r\nX-GitHub-Delivery: %b\r\n%b" % (guid, request)
            )
        else:
            self.done.set_result(None)
            self._transport.close()


async def send(server: Server, requests: Sequence[bytes], count: int) -> float:
    """Have so many deliveries acknowledged, and give their number a second."""
    loop = asyncio.get_running_loop()
    remaining = (requests[number % len(requests)] for number in range(count))
    port = URL(server.url).port or 0
    start = time.perf_counter()
    connections = [
        await loop.create_connection(lambda: _Sender(remaining), "127.0.0.1", port)
        for _ in range(CONNECTIONS)
    ]
    await asyncio.gather(*(sender.done for _, sender in connections))
    return count / (time.perf_counter() - start)
