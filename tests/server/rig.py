"""Settings and deliveries for testing the server's frame, with lanes of the test's own."""

import asyncio
import hashlib
import hmac
import json
import uuid
from functools import cache

import aiohttp
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from bot.store import inbox
from bot.store.work import wake
from bot.work.settings import load_settings

SECRET = "a-webhook-secret"


@cache
def private_key():
    return (
        rsa.generate_private_key(65537, 2048)
        .private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.TraditionalOpenSSL,
            serialization.NoEncryption(),
        )
        .decode()
    )


def environment(folder, **changes):
    """GitHub's address is a closed port on loopback, unless a test gives the sandbox's."""
    return {
        "HOST": "127.0.0.1",
        "PORT": "0",
        "MERGE_TRAIN_DATA": str(folder / "data"),
        "GITHUB_APP_ID": "1",
        "GITHUB_PRIVATE_KEY": private_key(),
        "GITHUB_WEBHOOK_SECRET": SECRET,
        "GITHUB_URL": "http://127.0.0.1:1",
        "GITHUB_API_URL": "http://127.0.0.1:1",
        **changes,
    }


def settings(folder, **changes):
    return load_settings(environment(folder, **changes))


def payload(repository=5, **more):
    event = {"action": "opened", "installation": {"id": 9}, "repository": {"id": repository}}
    return json.dumps(event | more).encode()


def signed(body, event="pull_request", guid=None, secret=SECRET):
    return {
        "X-GitHub-Event": event,
        "X-GitHub-Delivery": guid or str(uuid.uuid4()),
        "X-Hub-Signature-256": "sha256=" + hmac.digest(secret.encode(), body, hashlib.sha256).hex(),
    }


async def fetch(url, method="GET", **options):
    async with aiohttp.request(method, url, **options) as response:
        return response.status, await response.text()


async def deliver(url, body=None, headers=None, **how):
    body = payload() if body is None else body
    headers = signed(body, **how) if headers is None else headers
    return await fetch(f"{url}/webhook", "POST", data=body, headers=headers)


async def pending(database, lane="refresh", key=5):
    async with database.reading() as connection:
        return await inbox.pending(connection, lane, key)


async def woken(bot, lane, *keys):
    async with bot.services.database.transaction() as connection:
        for key in keys:
            await wake(connection, lane, key)


class Held:
    """A lane whose runs last until the test lets them go."""

    def __init__(self):
        self.started = asyncio.Queue()
        self.cancelled = asyncio.Event()
        self.go = asyncio.Event()

    async def __call__(self, services, lease):
        self.started.put_nowait(lease.key)
        try:
            await self.go.wait()
        except asyncio.CancelledError:
            self.cancelled.set()
            raise


def draining(seen):
    """A lane that handles its deliveries by noting them."""

    async def run(services, lease):
        found = await pending(services.database, lease.lane, lease.key)
        async with lease.transaction() as connection:
            await inbox.mark_handled(connection, found)
        seen.extend(found)

    return run
