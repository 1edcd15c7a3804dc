"""What ten times the text costs each parser, for inputs of awkward shapes. Needs Linux.

Each input is read in a process of its own, under a cap on memory and CPU time.
Run `python -m benchmarks.parsers`. It exits with 1 if a target is missed.
"""

import sys
from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from statistics import median

from benchmarks.capped import Outcome, capped
from benchmarks.parser_shapes import TRIALS, Shape
from benchmarks.readers import Reader

STEEPEST = 20.0
"""Linear growth gives 10, and quadratic 100."""
_DOUBTFUL = 15.0
"""Anything steeper is timed again, with more care."""
_TELLING_SECONDS = 0.1
"""A run that takes so long shows its growth, and no larger input is tried."""
_NOISE = Outcome(seconds=_TELLING_SECONDS / 100, megabytes=4)
"""The least that the smaller run counts as. Any more would hide quadratic growth."""
_WARM_UP_SIZE = 200


@dataclass(frozen=True, slots=True)
class Growth:
    slower: float
    bigger: float
    failure: str

    @property
    def met(self) -> bool:
        return not self.failure and max(self.slower, self.bigger) <= STEEPEST


def growth_of(read: Reader, shape: Shape, largest: int) -> Growth:
    def run(size: int, warm_up_size: int = _WARM_UP_SIZE) -> Outcome:
        return capped(partial(read, shape(size)), warm_up=partial(read, shape(warm_up_size)))

    def warm_seconds(size: int) -> float:
        """Fresh pages can cost more than the parsing. A text a little smaller meets no cache."""
        return max(run(size, size * 9 // 10).seconds, _NOISE.seconds)

    size = largest // 100
    large = run(size)
    while True:
        size *= 10
        small, large = large, run(size)
        failure = small.failure or large.failure
        if size >= largest or failure or large.seconds > _TELLING_SECONDS:
            break
    slower = large.seconds / max(small.seconds, _NOISE.seconds)
    if slower > _DOUBTFUL and not failure:
        # In pairs, so that a machine's changing speed cancels out.
        slower = median(warm_seconds(size) / warm_seconds(size // 10) for _ in range(7))
    return Growth(slower, large.megabytes / max(small.megabytes, _NOISE.megabytes), failure)


def main() -> None:
    measured: defaultdict[str, list[Growth]] = defaultdict(list)
    for name, read, largest, shapes in TRIALS:
        read("After: #1")  # What a first call sets up is no part of the growth.
        for label, shape in shapes.items():
            growth = growth_of(read, shape, largest)
            if not growth.met:
                print(f"Missed in {name}: {label[:100]!r}: {growth}", flush=True)
            measured[name].append(growth)
    for name, growths in measured.items():
        print(
            f"{name}, {len(growths)} shapes: at most {max(g.slower for g in growths):.1f} times "
            f"the time and {max(g.bigger for g in growths):.1f} the memory; target {STEEPEST:.0f}"
        )
    sys.exit(not all(growth.met for growths in measured.values() for growth in growths))


if __name__ == "__main__":
    main()
