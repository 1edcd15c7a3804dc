"""What `benchmarks.intake` compares `serve` with: `signature-only`, and `paused` workers."""

import asyncio
import gc
import hmac
import json
import os
import signal
import sys

from aiohttp import web

from bot.cli.serve import fastest_loop
from bot.web.server import running_bot
from bot.work.settings import load_settings


async def _until_stopped(url: str) -> None:
    gc.freeze()  # As `serve` does.
    stop = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
    print(json.dumps({"url": url}), file=sys.stderr)
    await stop.wait()


async def signature_only() -> None:
    secret = os.environ["GITHUB_WEBHOOK_SECRET"].encode()

    async def handle(request: web.Request) -> web.Response:
        expected = "sha256=" + hmac.digest(secret, await request.read(), "sha256").hex()
        signed = hmac.compare_digest(expected, request.headers["X-Hub-Signature-256"])
        return web.Response(status=202 if signed else 401)

    app = web.Application()
    app.router.add_post("/webhook", handle)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    await _until_stopped(f"http://127.0.0.1:{runner.addresses[0][1]}")
    await runner.cleanup()


async def paused() -> None:
    async with running_bot(load_settings(), lanes=lambda _: {}) as bot:
        await _until_stopped(bot.url)


if __name__ == "__main__":
    with asyncio.Runner(loop_factory=fastest_loop()) as loop:
        loop.run({"signature-only": signature_only, "paused": paused}[sys.argv[1]]())
