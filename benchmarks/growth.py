"""What ten times the pull requests, rules, commits or projects cost the checks. Needs Linux.

Each figure is a new server's, from its start until every check is posted, less an empty server's.
Run `python -m benchmarks.growth`. It exits with 1 if a target is missed.
"""

import asyncio
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from itertools import combinations, islice
from pathlib import Path

from benchmarks.audit import build
from benchmarks.load import SERVE, started
from benchmarks.projects import CONFIG_PATH, make_project
from bot.sandbox import Sandbox, run_sandbox

STEEPEST = 12.0
Fill = Callable[[Sandbox, int], Awaitable[object]]


@dataclass(frozen=True, slots=True)
class Cost:
    seconds: float
    megabytes: float


async def with_rules(sandbox: Sandbox, rules: int) -> None:
    project = await make_project(sandbox, 90)
    pairs = sorted(combinations(range(90), 2), key=lambda pair: pair[1] - pair[0])
    lines = (
        f"  - {{pr: {project.name_of(later)}, needs: {project.name_of(earlier)}}}\n"
        for earlier, later in islice(pairs, rules)
    )
    await project.repos[0].commit(
        "main", {CONFIG_PATH: f"{project.config}rules:\n{''.join(lines)}"}
    )


async def with_commits(sandbox: Sandbox, commits: int) -> None:
    """They come after the pull requests, so each need is looked for among all of them."""
    engine = (await make_project(sandbox, 30)).repos[0]
    with tempfile.TemporaryDirectory() as folder:
        await asyncio.to_thread(build, Path(folder), commits)
        git, clone = sandbox.maintainer.git, Path(folder)
        await git(clone, "fetch", "--quiet", engine.clone_url, "main")
        tree = await git(clone, "merge-tree", "--allow-unrelated-histories", "FETCH_HEAD", "beta")
        merge = await git(
            clone, "commit-tree", tree, "-p", "FETCH_HEAD", "-p", "beta", "-m", "Merge"
        )
        await git(clone, "push", "--quiet", engine.clone_url, f"{merge}:main")


async def with_projects(sandbox: Sandbox, projects: int) -> None:
    for number in range(projects):
        await make_project(sandbox, 6, f"-{number}")


GROWTHS: dict[str, tuple[Fill, int]] = {
    "pull requests": (make_project, 30),
    "rules": (with_rules, 200),
    "commits": (with_commits, 400),
    "projects": (with_projects, 3),
}


async def cost_of(fill: Fill, size: int) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        async with run_sandbox(Path(folder)) as sandbox:
            await fill(sandbox, size)
            async with started(SERVE, sandbox, Path(folder, "data")) as server:
                start = time.perf_counter()
                await server.drain()
                seconds = time.perf_counter() - start
                memory = (await server.metrics())["process_resident_memory_bytes"]
    return Cost(seconds, memory / 1e6)


async def measure() -> bool:
    empty = await cost_of(with_projects, 0)
    print(f"An empty server: {empty.seconds:.1f} s, {empty.megabytes:.0f} MB")
    met = True
    for name, (fill, size) in GROWTHS.items():
        small, large = await cost_of(fill, size), await cost_of(fill, size * 10)
        slower = (large.seconds - empty.seconds) / (small.seconds - empty.seconds)
        bigger = (large.megabytes - empty.megabytes) / (small.megabytes - empty.megabytes)
        print(
            f"{size:,} and {size * 10:,} {name}: {small.seconds:.1f} and {large.seconds:.1f} s "
            f"({slower:.1f} times), {small.megabytes:.0f} and {large.megabytes:.0f} MB "
            f"({bigger:.1f} times); target {STEEPEST:.0f}"
        )
        met &= max(slower, bigger) <= STEEPEST
    return met


def main() -> None:
    sys.exit(not asyncio.run(measure()))


if __name__ == "__main__":
    main()
