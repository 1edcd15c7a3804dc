"""Keeps a fault over one unit from stopping the rest of the train."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from bot.github.errors import RequestRefused
from bot.work.failures import set_aside
from bot.work.train.run import TrainRun


@asynccontextmanager
async def contained(
    shift: TrainRun, what: str, then: Callable[[], Awaitable[object]] | None = None
) -> AsyncIterator[None]:
    """What may pass is tried again later. A fault of ours is logged, and `then` is done."""
    try:
        async with shift.despite_outage():
            yield
    except RequestRefused as error:
        shift.trouble = error
    except Exception as error:
        set_aside(shift.view.services, error, what)
        if then:
            await then()
