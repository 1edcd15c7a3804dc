import pytest

from tests.refresh.copies import Copies
from tests.support.world import LANES


@pytest.fixture
def wakes():
    return set()


@pytest.fixture
def world_lanes(wakes):
    """The fetching lanes alone. A project's lanes only note that they were woken."""

    async def note(services, lease):
        wakes.add((lease.lane, lease.key))

    fetching = {name: LANES[name] for name in ("installation", "refresh", "membership")}
    return fetching | dict.fromkeys(("checks", "train", "audit"), note)


@pytest.fixture
def copies(world, wakes):
    return Copies(world, wakes)
