"""From a delivery to its posted check, and what that asks of GitHub, with 10 and 300 open PRs.

One check is required.
Run `python -m benchmarks.checks`. It exits with 1 if a target is missed.
"""

import asyncio
import sys
import tempfile
import time
import uuid
from collections import defaultdict
from collections.abc import Awaitable
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

from benchmarks.load import SERVE, Server, started
from benchmarks.projects import Project, make_project
from bot.sandbox import Sandbox, run_sandbox
from bot.work.refresh.batch import OVERLAP

SIZES = (10, 300)
ROUNDS = 7
SLOWEST = 2.0
MOST_REQUESTS = 6
"""For a push: 3, and 3 to read the required check."""
MOST_PER_PULL = 1.5
"""For a quiet sweep: 1 for each that is ready, and 4 for one in twelve."""
_SETTINGS = "train: {required_checks: [ci]}\n"
_REPEATED = ("pull_request.synchronize", "push")
_CHECK_WRITE = r"(POST|PATCH) .*/check-runs"
_WRITE = r"^(POST|PATCH|PUT|DELETE) /repos"


@dataclass(frozen=True, slots=True)
class Cost:
    seconds: float
    requests: int
    check_writes: int


def first(sandbox: Sandbox, request: str) -> Awaitable[float]:
    """The time at which the next such request arrives."""
    arrived = asyncio.get_running_loop().create_future()

    async def note() -> None:
        arrived.set_result(time.perf_counter())

    sandbox.faults.before(request, note)
    return arrived


@dataclass(frozen=True, slots=True)
class Bench:
    sandbox: Sandbox
    server: Server
    project: Project

    async def cost_of(self, action: Awaitable[object], write: str = _CHECK_WRITE) -> Cost:
        """The time runs from the release of the action's webhooks to the first such write."""
        sandbox = self.sandbox
        sandbox.webhooks.hold()
        await action
        sandbox.requests.clear()
        written = first(sandbox, write)
        start = time.perf_counter()
        sandbox.webhooks.restore()
        seconds = await written - start
        await self.settle()
        return Cost(seconds, len(sandbox.app_requests()), len(sandbox.app_requests(_CHECK_WRITE)))

    async def settle(self) -> None:
        for _ in range(2):  # The bot hears of its own writes.
            await self.sandbox.delivered()
            await self.server.drain()

    async def push_to_a_pull(self, turn: int) -> Cost:
        return await self.cost_of(self.project.pulls[1].push({"more.txt": f"{turn}\n"}))

    async def push_to_a_channel(self, turn: int) -> Cost:
        """It lands by hand what one pull request needs, or takes that out again."""
        content = None if turn % 2 else "Line of change 0\n" * 50
        push = self.project.repos[0].commit("main", {"0.txt": content})
        return await self.cost_of(push, r"PATCH .*/check-runs")

    async def writes_for_a_repeat(self, event: str) -> int:
        """The latest such delivery again: under its own id, and under one that hides the repeat."""
        sandbox = self.sandbox
        latest = next(each for each in reversed(sandbox.webhooks.log) if each.name == event)
        sandbox.requests.clear()
        for delivery in (latest, replace(latest, guid=str(uuid.uuid4()))):
            sandbox.webhooks.redeliver(delivery, delivery.at)
            await self.settle()
            assert sandbox.webhooks.log[-1].status == "OK"
        return len(sandbox.app_requests(_WRITE))


async def open_bench(stack: AsyncExitStack, folder: Path, pulls: int) -> Bench:
    sandbox = await stack.enter_async_context(run_sandbox(folder))
    project = await make_project(sandbox, pulls, settings=_SETTINGS)
    server = await stack.enter_async_context(started(SERVE, sandbox, folder / f"data-{pulls}"))
    sandbox.send_webhooks_to(f"{server.url}/webhook")
    bench = Bench(sandbox, server, project)
    await bench.settle()
    return bench


async def quiet_sweeps(folder: Path) -> bool:
    async with run_sandbox(folder) as sandbox:
        project = await make_project(sandbox, SIZES[-1], settings=_SETTINGS)
        for pull in project.pulls:
            sandbox.ci.report(pull.repo, await pull.head(), "ci", kind="actions")
        often = {"MERGE_TRAIN_SWEEP_INTERVAL": "20"}
        async with started(SERVE, sandbox, folder / "data-quiet", often) as server:
            await first(sandbox, r"GET .*/check-runs$")
            await server.drain()
            # Each sweep reads in full all that were updated within `OVERLAP` of the latest.
            sandbox.advance(OVERLAP.total_seconds() + 1)
            for repo in project.repos:
                await repo.open_pull("The latest")
            for _ in range(3):  # The first sweeps find those, and the bot's own comments.
                await server.drain()
                sandbox.requests.clear()
                await first(sandbox, r"GET .*/pulls$")
            await server.drain()
        asked = sandbox.app_requests()
        paid = [request for request in asked if request.status != 304]
        writes = sandbox.app_requests(_WRITE)
    print(
        f"A quiet sweep of {SIZES[-1]}: {len(asked)} requests "
        f"(target {MOST_PER_PULL * SIZES[-1]:.0f}), {len(paid)} that cost quota (target 0), "
        f"{len(writes)} writes"
    )
    return not paid and len(asked) <= MOST_PER_PULL * SIZES[-1]


async def measure(folder: Path) -> bool:
    costs: defaultdict[tuple[str, int], list[Cost]] = defaultdict(list)
    async with AsyncExitStack() as stack:
        benches = {size: await open_bench(stack, folder, size) for size in SIZES}
        for turn in range(ROUNDS):
            for size, bench in benches.items():
                costs["a pull request", size].append(await bench.push_to_a_pull(turn))
                costs["a channel", size].append(await bench.push_to_a_channel(turn))
        largest = benches[SIZES[-1]]
        repeats = {event: await largest.writes_for_a_repeat(event) for event in _REPEATED}
    for event, writes in repeats.items():
        print(f"A repeated {event} delivery: {writes} writes (target 0)")
    met = [not any(repeats.values())]
    for pushed in ("a pull request", "a channel"):
        few, many = (median(cost.seconds for cost in costs[pushed, size]) for size in SIZES)
        requests = max(cost.requests for cost in costs[pushed, SIZES[-1]])
        checks = max(cost.check_writes for cost in costs[pushed, SIZES[-1]])
        print(
            f"A push to {pushed}: {few * 1000:.0f} ms to the check with {SIZES[0]} open, "
            f"{many * 1000:.0f} ms with {SIZES[-1]}: {many / few:.2f} times (target {SLOWEST}); "
            f"at most {requests} requests, {checks} of them check writes"
        )
        # A channel's push changes the tip's check, and that of the one that needs the change.
        met += [
            many / few <= SLOWEST,
            checks == 2 if pushed == "a channel" else requests <= MOST_REQUESTS,
        ]
    return await quiet_sweeps(folder) and all(met)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(not asyncio.run(measure(Path(folder))))


if __name__ == "__main__":
    main()
