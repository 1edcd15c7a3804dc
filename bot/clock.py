"""The source of all time, waiting and randomness, so that a simulation can control them."""

import asyncio
import random
import time
from datetime import UTC, datetime


class Clock:
    """The real clock. Tests substitute their own."""

    def __init__(self, seed: int | None = None) -> None:
        self.random = random.Random(seed)

    def now(self) -> datetime:
        return datetime.now(UTC)

    def monotonic(self) -> float:
        return time.monotonic()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def wait(self, event: asyncio.Event, seconds: float) -> bool:
        """Wait for the event, but no longer than `seconds`. True if it is set."""
        try:
            async with asyncio.timeout(seconds):
                await event.wait()
        except TimeoutError:
            return False
        return True

    def backoff(self, failures: int, first: float = 1.0, longest: float = 300.0) -> float:
        """Seconds to wait after so many failures in a row: doubling, with jitter."""
        ceiling = min(longest, first * 2.0 ** min(max(failures - 1, 0), 30))
        return ceiling * self.random.uniform(0.5, 1.0)
