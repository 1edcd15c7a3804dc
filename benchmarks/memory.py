"""The server's memory with 300 open pull requests, over 100,000 deliveries. Needs Linux.

Run `python -m benchmarks.memory`. It exits with 1 if a target is missed.
"""

import argparse
import asyncio
import sys
import tempfile
from pathlib import Path

from benchmarks.load import SERVE, Server, pull_request_requests, send, started
from benchmarks.projects import make_project
from bot.cli.serve import fastest_loop
from bot.sandbox import run_sandbox

MOST_MEGABYTES = 150
MOST_GROWTH = 1.05
"""Over the second half, by which time the caches are full."""

STAGES = 10


async def settled_megabytes(server: Server) -> float:
    await server.drain()
    return (await server.metrics())["process_resident_memory_bytes"] / 1e6


async def measure(folder: Path, deliveries: int) -> bool:
    async with run_sandbox(folder) as sandbox:
        await make_project(sandbox, 300)
        requests = pull_request_requests(sandbox)
        async with started(SERVE, sandbox, folder / "data") as server:
            sizes = []
            for stage in range(STAGES + 1):
                if stage:
                    await send(server, requests, deliveries // STAGES)
                sizes.append(await settled_megabytes(server))
                print(f"{stage * deliveries // STAGES:9,} deliveries  {sizes[-1]:5.1f} MB")
    growth = sizes[-1] / sizes[STAGES // 2]
    print(
        f"With {len(requests)} open pull requests: at most {max(sizes):.0f} MB (target "
        f"{MOST_MEGABYTES}), and {growth:.3f} times over the second half (target {MOST_GROWTH})"
    )
    return max(sizes) < MOST_MEGABYTES and growth <= MOST_GROWTH


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--deliveries", type=int, default=100_000)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        asyncio.Runner(loop_factory=fastest_loop()) as loop,
    ):
        sys.exit(not loop.run(measure(Path(folder), options.deliveries)))


if __name__ == "__main__":
    main()
