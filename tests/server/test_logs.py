import asyncio
import json
import logging
import sys

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from bot.work.logs import LogFormatter, Redactor
from tests.server.rig import SECRET, environment, private_key, settings


@pytest.fixture
def redact(tmp_path):
    return Redactor.of(settings(tmp_path, DATABASE_URL="postgres://bot:p%40ssword@localhost/bot"))


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("token ghs_16C7e42F292c6912E771 expired", "token [redacted] expired"),
        ("ghs_123_eyJhbGciOi.eyJpc3Mi-Oi.c2ln_bg!", "[redacted]!"),
        ("as eyJhbGciOi.eyJpc3MiOi.c2ln", "as [redacted]"),
        ("https://x-access-token:abc@example.com/a@b", "https://[redacted]@example.com/a@b"),
        ("Authorization: Basic eC1hY2Nlc3MtdG9rZW46Z2hz==", "Authorization: Basic [redacted]"),
        (f"{SECRET} and p@ssword", "[redacted] and [redacted]"),
        ("a basic check of b12x@1a2b3c at https://example.com/a", None),
    ],
)
def test_secrets_are_hidden_and_nothing_else(redact, line, expected):
    assert redact(line) == (expected or line)


def test_a_private_key_is_hidden_whole(redact):
    assert redact(f"key: {private_key()!r}") == "key: '[redacted]\\n'"


def test_users_text_cannot_forge_a_line_or_steer_a_terminal(redact):
    record = logging.makeLogRecord({"msg": "title: %s", "args": ("a\n\x1b[2Jb",), "branch": "c\nd"})
    as_json = LogFormatter(redact).format(record)
    assert "\n" not in as_json
    assert json.loads(as_json)["branch"] == "c\nd"
    assert not {"\n", "\x1b"} & set(LogFormatter(redact, for_terminal=True).format(record))


FAILS = """
import logging, os
from bot.work.logs import log_context, start_logging
from bot.work.settings import load_settings
def push(unshaped):
    raise RuntimeError("cannot push with " + os.environ["TOKEN"])
start_logging(load_settings())
log_context.set({"lane": "train"})
try:
    push(os.environ["UNSHAPED"])
except RuntimeError:
    secret = os.environ["GITHUB_WEBHOOK_SECRET"]
    logging.getLogger("bot.test").exception("Failed with %s", secret, extra={"also": [secret]})
"""


async def test_an_error_reaches_the_log_and_sentry_without_secrets(tmp_path):
    envelopes = []

    async def receive(request):
        envelopes.append(await request.text())
        return web.json_response({})

    sentry = web.Application()
    sentry.router.add_post("/api/1/envelope/", receive)
    secrets = {"TOKEN": "ghs_16C7e42F292c6912E771", "UNSHAPED": "only-in-a-variable"}
    async with TestServer(sentry) as server:
        dsn = f"http://public@127.0.0.1:{server.port}/1"
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-c", FAILS),
            env=environment(tmp_path, SENTRY_DSN=dsn, **secrets),
            stderr=asyncio.subprocess.PIPE,
        )
        logged = (await process.communicate())[1].decode()
    line = json.loads(logged)
    assert (line["level"], line["lane"], line["also"]) == ("error", "train", ["[redacted]"])
    assert line["traceback"].endswith("RuntimeError: cannot push with [redacted]")
    event = json.loads(envelopes[0].splitlines()[2])
    assert event["exception"]["values"][0]["value"] == "cannot push with [redacted]"
    assert event["tags"] == {"lane": "train"}
    for secret in (SECRET, *secrets.values()):
        assert secret not in logged + "".join(envelopes)
