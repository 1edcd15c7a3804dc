"""The sandbox as tests use it: all that passes is held to GitHub's OpenAPI description."""

from contextlib import asynccontextmanager

import pytest

from bot.sandbox import run_sandbox
from tests.support import openapi


@asynccontextmanager
async def checked_sandbox(folder=None, *, bad_requests=False, **options):
    """Fails at its end if anything broke the description. `bad_requests` lets a test send
    requests that do, as long as the sandbox refuses them."""
    openapi.description()
    problems = []

    def check_exchange(exchange):
        request, reply = exchange.request, exchange.reply
        if request.injected:
            return
        wrong = [f"{request.method} {request.path}: the sandbox has no such route"]
        if request.route:
            route = (request.method, request.route)
            wrong = openapi.request_problems(*route, request.query, exchange.sent)
            problems.extend(openapi.response_problems(*route, reply.status, reply.body))
        if not (bad_requests and reply.status >= 400):
            problems.extend(wrong)

    def check_delivery(delivery):
        problems.extend(openapi.webhook_problems(delivery.name, delivery.payload))

    async with run_sandbox(folder, **options) as running:
        running.server.observers.append(check_exchange)
        running.webhooks.observers.append(check_delivery)
        try:
            yield running
        finally:
            # A crash in the sandbox is the likelier cause of whatever else went wrong.
            if running.hub.crashes:
                raise running.hub.crashes[0]
    assert not problems, "\n".join(["Against GitHub's description:", *dict.fromkeys(problems)])


@pytest.fixture
async def sandbox(tmp_path):
    async with checked_sandbox(tmp_path) as running:
        yield running
