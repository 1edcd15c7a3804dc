import pytest

from tests.site.browsing import browser, new_page  # noqa: F401
from tests.site.visiting import LANES, Visitor
from tests.support.commands import merge_train  # noqa: F401


def pytest_collection_modifyitems(items):
    """Tests that share a site go first, so one worker builds it: idle ones steal from the end."""
    items.sort(key=lambda it: it.nodeid.partition("::")[0] != "tests/site/test_pages.py")


@pytest.fixture
def world_lanes():
    return LANES


@pytest.fixture
async def visitor(world):
    async with Visitor(world) as visitor:
        yield visitor
