"""How fast deliveries are stored durably, beside a handler that only checks their signature.

Run `python -m benchmarks.intake`. It exits with 1 if a delivery is lost.
"""

import argparse
import asyncio
import os
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median

from benchmarks.load import CONNECTIONS, SERVE, Server, pull_request_requests, send, started
from bot.cli.serve import fastest_loop
from bot.sandbox import run_sandbox

OTHERS = "benchmarks.intake_servers"
BASELINE, PAUSED, RUNNING = "signature only", "workers paused", "workers running"
PULL_REQUESTS = 10


def fsync_seconds(folder: Path) -> float:
    times = []
    with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
        for _ in range(200):
            file.write(bytes(4096))
            start = time.perf_counter()
            os.fsync(file.fileno())
            times.append(time.perf_counter() - start)
    return median(times)


def count_stored(server: Server) -> int:
    with closing(sqlite3.connect(server.data / "merge-train.db")) as connection:
        return int(connection.execute("SELECT count(*) FROM deliveries").fetchone()[0])


def report(rates: dict[str, list[float]]) -> None:
    """A ratio is taken within each round, so that a machine's changing load cancels out."""
    print(f"{BASELINE:16} {median(rates[BASELINE]):7,.0f}/s")
    for name in (PAUSED, RUNNING):
        ratios = [rate / base for rate, base in zip(rates[name], rates[BASELINE], strict=True)]
        print(
            f"{name:16} {median(rates[name]):7,.0f}/s  {median(ratios):.2f} times "
            f"({min(ratios):.2f} to {max(ratios):.2f})"
        )


async def measure(folder: Path, rounds: int, count: int) -> bool:
    async with run_sandbox(folder) as sandbox:
        repo = await sandbox.maintainer.create_repo("app")
        for number in range(PULL_REQUESTS):
            await repo.open_pull(f"Change {number}", {f"{number}.txt": "text\n"})
        await sandbox.delivered()
        requests = pull_request_requests(sandbox)
        async with (
            started((OTHERS, "signature-only"), sandbox, folder / "baseline") as baseline,
            started((OTHERS, "paused"), sandbox, folder / "paused") as paused,
            started(SERVE, sandbox, folder / "running") as running,
        ):
            servers = {BASELINE: baseline, PAUSED: paused, RUNNING: running}
            rates: dict[str, list[float]] = {name: [] for name in servers}
            await running.drain()
            drains = []
            for _ in range(rounds):
                for name, server in servers.items():
                    rates[name].append(await send(server, requests, count))
                drains.append(await running.drain())
    print(
        f"{rounds} rounds of {count:,} deliveries of {len(requests[0]) / 1000:.0f} KB over "
        f"{CONNECTIONS} connections; fsync takes {fsync_seconds(folder) * 1000:.2f} ms"
    )
    report(rates)
    lost = 2 * rounds * count - count_stored(paused) - count_stored(running)
    print(f"{lost} lost; each round's backlog drained within {max(drains):.1f} s")
    return lost == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--deliveries", type=int, default=5000, help="in each round")
    parser.add_argument(
        "--folder", help="on the disk to measure; the default is for temporary files"
    )
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory(dir=options.folder) as folder,
        asyncio.Runner(loop_factory=fastest_loop()) as loop,
    ):
        holds = loop.run(measure(Path(folder).absolute(), options.rounds, options.deliveries))
    sys.exit(not holds)


if __name__ == "__main__":
    main()
