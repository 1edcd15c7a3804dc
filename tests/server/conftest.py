import asyncio
import json
import os
import sys
from contextlib import asynccontextmanager
from dataclasses import dataclass

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from tests.server.rig import environment

APP = {
    "id": 1,
    "slug": "merge-train",
    "html_url": "",
    "permissions": {},
    "events": [],
    "created_at": "2020-01-01T00:00:00Z",
}


@dataclass
class GitHub:
    """Knows the App and no installation, and may answer everything with another status."""

    url: str = ""
    status: int = 200

    async def answer(self, request):
        if self.status != 200:
            return web.json_response({"message": "Refused"}, status=self.status)
        return web.json_response(APP if request.path == "/app" else [])


@pytest.fixture
async def github():
    github = GitHub()
    app = web.Application()
    app.router.add_get("/{path:.*}", github.answer)
    async with TestServer(app) as server:
        github.url = str(server.make_url(""))
        yield github


@pytest.fixture
def serve_environment(tmp_path, github):
    addresses = {"GITHUB_URL": github.url, "GITHUB_API_URL": github.url}
    return environment(tmp_path, PATH=os.environ["PATH"], **addresses)


@pytest.fixture
def serving(serve_environment, tmp_path):
    """Starts a real process, and gives it with its address once it says that it serves."""

    @asynccontextmanager
    async def serving(command=(sys.executable, "-m", "bot", "serve"), cwd=tmp_path, **changes):
        process = await asyncio.create_subprocess_exec(
            *command, cwd=cwd, env=serve_environment | changes, stderr=asyncio.subprocess.PIPE
        )
        try:
            line = await process.stderr.readline()
            assert line.startswith(b"{"), (line + await process.stderr.read()).decode()
            while "url" not in json.loads(line):
                line = await process.stderr.readline()
            yield process, json.loads(line)["url"]
        finally:
            if process.returncode is None:
                process.kill()
            await process.communicate()

    return serving
