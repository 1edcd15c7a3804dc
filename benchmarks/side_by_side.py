"""Compares a piece of work, done in this process, at one size and at ten times that."""

import tracemalloc
from collections.abc import Awaitable, Callable

Work = Callable[[], Awaitable[float]]
"""Gives the CPU seconds that count."""


async def growth(name: str, small: Work, large: Work, rounds: int) -> float:
    """By how many times the time or Python's peak memory grew, whichever is more."""
    # In turns, and the best of each, so that a busy machine weighs on both alike.
    timed = [(await small(), await large()) for _ in range(rounds)]
    seconds = [min(column) for column in zip(*timed, strict=True)]
    sizes = [await _megabytes(small), await _megabytes(large)]
    time, memory = seconds[1] / seconds[0], sizes[1] / sizes[0]
    print(
        f"  {name}: {seconds[0]:.3f} and {seconds[1]:.3f} s of CPU, {time:.1f} times; "
        f"{sizes[0]:.1f} and {sizes[1]:.1f} MB, {memory:.1f} times",
        flush=True,
    )
    return max(time, memory)


async def _megabytes(work: Work) -> float:
    tracemalloc.start()
    await work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6
