import aiohttp
import pytest

from tests.support.sandbox import checked_sandbox


@pytest.fixture
async def sandbox(tmp_path):
    """These tests send bad requests on purpose, to see them refused."""
    async with checked_sandbox(tmp_path, bad_requests=True) as running:
        yield running


@pytest.fixture
async def app(sandbox):
    return await sandbox.maintainer.create_repo("app", {"a.txt": "one\ntwo\nthree\n"})


@pytest.fixture
async def http(sandbox):
    async with aiohttp.ClientSession(sandbox.url) as session:
        yield session


@pytest.fixture
async def clone(sandbox, app, tmp_path):
    folder = tmp_path / "clone"
    await sandbox.maintainer.git(
        tmp_path, "clone", "--quiet", "--template=", app.clone_url, "clone"
    )
    return folder


@pytest.fixture
def heard(sandbox):
    """Every webhook from here on."""
    deliveries = []
    sandbox.webhooks.observers.append(deliveries.append)
    return deliveries
