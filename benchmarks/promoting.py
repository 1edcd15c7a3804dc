"""Projects whose beta is ahead of their canonical line, grown in one way at a time."""

import asyncio
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.audit import build
from benchmarks.projects import CONFIG_PATH, FEWEST_FOR_RULES, Project, make_project
from bot.sandbox import Repository, Sandbox
from rules.audit.record import Audit
from rules.keys import PullKey

_CHANNELS = """\
channels:
  canonical: {branches: main}
  beta: {branches: beta, promotes_to: canonical}
"""


@dataclass(frozen=True, slots=True)
class Backlog:
    """What a project's audit must find."""

    home: Repository
    ahead: Repository
    """Where the bare commits are, if there are any."""
    changes: int
    twins: list[PullKey]
    ordered: bool = False
    """Rules decide the order of the plan."""

    def is_told_by(self, audit: Audit) -> bool:
        planned = list(audit.plan) == self.twins if self.ordered else {*audit.plan} == {*self.twins}
        return planned and sum(len(part.entries) for part in audit.parts) == self.changes


async def _promoting(sandbox: Sandbox, changes: int, suffix: str = "") -> Project:
    """Each change has merged into beta. Its twin is open, and is among the project's `pulls`."""
    plain = await make_project(sandbox, 0, suffix)
    project = Project(plain.repos, [], plain.config + _CHANNELS)
    await project.repos[0].commit("main", {CONFIG_PATH: project.config})
    for repo in project.repos:
        await repo.branch("beta")
    for place in range(changes):
        repo, files = project.repos[place % 3], {f"{place}.txt": f"Line of change {place}\n" * 50}
        original = await repo.open_pull(f"Change {place}", files, base="beta")
        twin = await repo.open_pull(f"Twin {place}", files, body=f"Twin: #{original.number}")
        await original.merge()
        project.pulls.append(twin)
    return project


def _backlog(project: Project, bare_commits: int = 0, ordered: bool = False) -> Backlog:
    twins = [PullKey(pull.repo.id, pull.number) for pull in project.pulls]
    return Backlog(project.repos[0], project.repos[2], len(twins) + bare_commits, twins, ordered)


async def with_pulls(sandbox: Sandbox, pulls: int) -> list[Backlog]:
    return [_backlog(await _promoting(sandbox, pulls // 2))]


async def with_rules(sandbox: Sandbox, rules: int) -> list[Backlog]:
    project = await _promoting(sandbox, FEWEST_FOR_RULES)
    await project.add_needs(rules)
    return [_backlog(project, ordered=rules > 0)]


async def with_commits(sandbox: Sandbox, commits: int) -> list[Backlog]:
    project = await _promoting(sandbox, 2)
    repo = project.repos[2]
    with TemporaryDirectory() as folder:
        await asyncio.to_thread(build, Path(folder), commits)
        push = ("push", "--quiet", "--force", repo.clone_url, "main", "beta")
        await sandbox.maintainer.git(Path(folder), *push)
    await repo.commit("main", {CONFIG_PATH: f"project: {project.repos[0].full_name}\n"})
    return [_backlog(project, commits)]


async def with_projects(sandbox: Sandbox, projects: int) -> list[Backlog]:
    return [_backlog(await _promoting(sandbox, 3, f"-{number}")) for number in range(projects)]
