"""A clock that a test moves."""

import asyncio
from datetime import timedelta

from bot.clock import Clock


class SkippingClock(Clock):
    """Runs like the real one, but `skip` jumps ahead, and ends every wait that it passes."""

    def __init__(self, seed=0):
        super().__init__(seed)
        self._skipped = 0.0
        self._waits = set()

    def now(self):
        return super().now() + timedelta(seconds=self._skipped)

    def monotonic(self):
        return super().monotonic() + self._skipped

    def skip(self, seconds):
        self._skipped += seconds
        for timeout in self._waits:
            if not timeout.expired():
                timeout.reschedule(timeout.when() - seconds)

    async def sleep(self, seconds):
        await self.wait(asyncio.Event(), seconds)

    async def wait(self, event, seconds):
        try:
            async with asyncio.timeout(seconds) as timeout:
                self._waits.add(timeout)
                try:
                    await event.wait()
                finally:
                    self._waits.discard(timeout)
        except TimeoutError:
            return False
        return True
