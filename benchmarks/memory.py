"""The server's memory with 300 open pull requests, over 100,000 deliveries. Needs Linux.

Run `python -m benchmarks.memory`. It exits with 1 if a target is missed.
"""

import argparse
import asyncio
import sys
import tempfile
from pathlib import Path

import aiohttp

from benchmarks.load import SERVE, Server, pull_request_requests, send, started
from benchmarks.projects import make_project
from bot.cli.serve import fastest_loop
from bot.sandbox import run_sandbox

MOST_MEGABYTES = 150
MOST_GROWTH = 1.02
"""Over the second half, by which time the caches are full."""

STAGES = 10
SWEEPING_OFTEN = {"MERGE_TRAIN_SWEEP_INTERVAL": "10"}
"""A sweep takes more memory than a delivery, and a run may end before the usual one is due."""


async def settled_megabytes(server: Server, page: str) -> float:
    """At rest, after a visit to the page, as the site loads its templates only when asked."""
    await server.drain()
    async with aiohttp.request("GET", server.url + page, raise_for_status=True) as response:
        await response.read()
    return (await server.metrics())["process_resident_memory_bytes"] / 1e6


async def measure(folder: Path, deliveries: int) -> bool:
    async with run_sandbox(folder) as sandbox:
        project = await make_project(sandbox, 300)
        page = f"/projects/{project.repos[0].full_name}"
        requests = pull_request_requests(sandbox)
        async with started(SERVE, sandbox, folder / "data", SWEEPING_OFTEN) as server:
            sizes = []
            for stage in range(STAGES + 1):
                if stage:
                    await send(server, requests, deliveries // STAGES)
                sizes.append(await settled_megabytes(server, page))
                peak = server.peak_megabytes()
                print(
                    f"{stage * deliveries // STAGES:9,} deliveries  {sizes[-1]:5.1f} MB at rest, "
                    f"{peak:5.1f} MB at the peak so far"
                )
    growth = sizes[-1] / sizes[STAGES // 2]
    print(
        f"With {len(requests)} open pull requests: {peak:.1f} MB at the peak (target "
        f"{MOST_MEGABYTES}). At rest, up to {max(sizes):.1f} MB, and {growth:.3f} times over the "
        f"second half (target {MOST_GROWTH})"
    )
    return peak < MOST_MEGABYTES and growth <= MOST_GROWTH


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
