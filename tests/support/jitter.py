"""Lanes that overtake each other in orders which an even machine seldom gives."""

import asyncio
import random

from bot.work.logs import log_context

LONGEST_DELAYS = (0, 0, 0, 0.05, 0.3)
CHANGE_OF_PACE = 0.03


class Jitter:
    """Each worker keeps its pace for a while, as delays drawn one by one would even out."""

    def __init__(self, seed):
        self._random = random.Random(seed)
        self._paces = {}

    async def delay(self, effect):
        if effect.system == "store":  # A delay inside a transaction holds up every lane alike.
            return
        worker = tuple(map(log_context.get({}).get, ("lane", "key")))
        if worker not in self._paces or self._random.random() < CHANGE_OF_PACE:
            self._paces[worker] = self._random.choice(LONGEST_DELAYS)
        await asyncio.sleep(self._random.random() * self._paces[worker])
