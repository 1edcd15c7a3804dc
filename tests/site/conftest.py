import pytest

from tests.site.browsing import browser, new_page  # noqa: F401
from tests.site.visiting import LANES, Visitor
from tests.support.commands import merge_train  # noqa: F401


@pytest.fixture
def world_lanes():
    return LANES


@pytest.fixture
async def visitor(world):
    async with Visitor(world) as visitor:
        yield visitor
