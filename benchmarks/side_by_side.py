"""Compares a piece of work, done in this process, at one size and at ten times that."""

import tracemalloc
from collections.abc import Awaitable, Callable

Work = Callable[[], Awaitable[float]]
"""Gives the CPU seconds that count."""


async def growth(name: str, small: Work, large: Work, rounds: int, traced: bool = True) -> float:
    """By how many times the time or Python's peak memory grew, whichever is more.

    Memory is measured only if `traced`, which takes as long as several rounds.
    """
    # In turns, and the best of each, so that a busy machine weighs on both alike.
    timed = [(await small(), await large()) for _ in range(rounds)]
    seconds = [min(column) for column in zip(*timed, strict=True)]
    times: float = seconds[1] / seconds[0]
    line = f"  {name}: {seconds[0]:.3f} and {seconds[1]:.3f} s of CPU, {times:.1f} times"
    if traced:
        less, more = await _megabytes(small), await _megabytes(large)
        line += f"; {less:.1f} and {more:.1f} MB, {more / less:.1f} times"
        times = max(times, more / less)
    print(line, flush=True)
    return times


async def _megabytes(work: Work) -> float:
    tracemalloc.start()
    await work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6
