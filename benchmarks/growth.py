"""What ten times the pull requests, rules, commits or projects cost the checks. Needs Linux.

Each figure is a new server's, from its start until every check is posted and every change is
located, less that of a server with none of what grows. The time is CPU time, git's included.
Run `python -m benchmarks.growth`. It exits with 1 if a target is missed.
"""

import asyncio
import sys
import tempfile
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from benchmarks.audit import build
from benchmarks.load import SERVE, started
from benchmarks.projects import FEWEST_FOR_RULES, Project, has_a_need, make_project
from bot.sandbox import PullRequest, Sandbox, run_sandbox
from bot.work.locations import REST_SECONDS

STEEPEST = 12.0
Expected = list[tuple[PullRequest, bool]]
"""Each pull request, and whether its check should pass."""
Fill = Callable[[Sandbox, int], Awaitable[Expected]]


@dataclass(frozen=True, slots=True)
class Cost:
    seconds: float
    megabytes: float


_TIME_NOISE, _MEMORY_NOISE = 0.15, 0.01
"""How runs of one size differ, as a share. The smaller size counts as adding at least that."""


def _expected(project: Project, ruled: Collection[int] = ()) -> Expected:
    return [
        (pull, not has_a_need(place) and place not in ruled)
        for place, pull in enumerate(project.pulls)
    ]


async def with_pulls(sandbox: Sandbox, pulls: int) -> Expected:
    return _expected(await make_project(sandbox, pulls))


async def with_rules(sandbox: Sandbox, rules: int) -> Expected:
    project = await make_project(sandbox, FEWEST_FOR_RULES)
    return _expected(project, await project.add_needs(rules))


async def with_commits(sandbox: Sandbox, commits: int) -> Expected:
    """They come after the pull requests, so each need is looked for among all of them."""
    project = await make_project(sandbox, 6)
    engine = project.repos[0]
    with tempfile.TemporaryDirectory() as folder:
        await asyncio.to_thread(build, Path(folder), max(commits, 1))  # Or it has no beta.
        git, clone = sandbox.maintainer.git, Path(folder)
        await git(clone, "fetch", "--quiet", engine.clone_url, "main")
        tree = await git(clone, "merge-tree", "--allow-unrelated-histories", "FETCH_HEAD", "beta")
        merge = await git(
            clone, "commit-tree", tree, "-p", "FETCH_HEAD", "-p", "beta", "-m", "Merge"
        )
        await git(clone, "push", "--quiet", engine.clone_url, f"{merge}:main")
    return _expected(project)


async def with_projects(sandbox: Sandbox, projects: int) -> Expected:
    made = [await make_project(sandbox, 6, f"-{number}") for number in range(projects)]
    return [each for project in made for each in _expected(project)]


GROWTHS: dict[str, tuple[Fill, int]] = {
    "pull requests": (with_pulls, 30),
    "rules": (with_rules, 200),
    "commits": (with_commits, 400),
    "projects": (with_projects, 3),
}


async def _verify(expected: Expected) -> None:
    for pull, passes in expected:
        found = [
            run["conclusion"] for run in await pull.repo.checks(f"refs/pull/{pull.number}/head")
        ]
        if found != ["success" if passes else "action_required"]:
            raise SystemExit(f"{pull.repo.full_name}#{pull.number} has the wrong checks: {found}")


async def cost_of(fill: Fill, size: int) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        async with run_sandbox(Path(folder)) as sandbox:
            expected = await fill(sandbox, size)
            async with started(SERVE, sandbox, Path(folder, "data")) as server:
                start = server.cpu_seconds()
                await server.drain()
                await asyncio.sleep(REST_SECONDS)  # No metric shows a row that is not due yet.
                await server.drain()
                cost = Cost(server.cpu_seconds() - start, server.peak_megabytes())
            await _verify(expected)
    return cost


def _growth(none: float, small: float, large: float, noise_share: float, unit: str) -> float:
    noise = none * noise_share
    times = (large - none) / max(small - none, noise)
    caveat = (
        f" or more, as the smaller is within the noise of {noise:.2f}"
        if small - none < noise
        else ""
    )
    print(
        f"  {none:.2f} {unit} with none, plus {small - none:.2f} and {large - none:.2f}: "
        f"{times:.1f} times{caveat}; target {STEEPEST:.0f}",
        flush=True,
    )
    return times


async def measure() -> bool:
    met = True
    for name, (fill, size) in GROWTHS.items():
        none, small, large = [await cost_of(fill, each) for each in (0, size, size * 10)]
        print(f"{size:,} and {size * 10:,} {name}:")
        slower = _growth(none.seconds, small.seconds, large.seconds, _TIME_NOISE, "s of CPU")
        bigger = _growth(none.megabytes, small.megabytes, large.megabytes, _MEMORY_NOISE, "MB")
        met &= max(slower, bigger) <= STEEPEST
    return met


def main() -> None:
    sys.exit(not asyncio.run(measure()))


if __name__ == "__main__":
    main()
