"""Tells of pull requests that are aimed at a branch which their channel has left, or will."""

from dataclasses import dataclass

from rules.checks.scene import Scene
from rules.checks.snapshot import BaseBranch
from rules.config.settings import CONFIG_PATHS, Config
from rules.content import ChangedFiles, ConfigProblems, ProposedConfig, Unreadable
from rules.findings import Finding, Severity
from rules.keys import Branch, PullKey
from rules.membership import channels_in
from rules.pulls import Pull


@dataclass(frozen=True, kw_only=True)
class LeftBehind(Finding):
    code = "left_behind"
    severity: Severity = Severity.WARNING
    branch: Branch


@dataclass(frozen=True, kw_only=True)
class LeavesBehind(Finding):
    code = "leaves_behind"
    severity: Severity = Severity.WARNING
    branches: tuple[Branch, ...]


def left_behind(scene: Scene, pull: Pull) -> list[Finding]:
    return [LeftBehind(branch=scene.target(pull), channel=scene.channel.name)]


def leaves_behind(scene: Scene, pull: Pull) -> list[Finding]:
    """For a pull request whose config takes branches out of every channel."""
    project = scene.project
    if scene.target(pull) != Branch(project.home, project.repos[project.home].default_branch):
        return []
    files = scene.facts[ChangedFiles(scene.change_of(pull))]
    changed = [] if isinstance(files, Unreadable) else [f for f in files if f.path in CONFIG_PATHS]
    if not changed:
        return []
    blob = next((file.new_blob for file in changed if file.new_blob), None)
    if blob and scene.facts[ConfigProblems(project.home, blob)]:
        return []
    config = scene.facts[ProposedConfig(project.home, blob)] if blob else Config()
    if config is None:
        return []
    names = scene.snapshot.membership.names
    listed = {names.get(name.lower()): key for key, name in config.repos.items()}
    aliases = {repo: listed[repo] for repo in project.repos if repo in listed}
    aliases.setdefault(project.home, project.aliases[project.home])
    repos = {repo: project.repos[repo] for repo in aliases}
    proposed = channels_in(config, repos, aliases, project.home).values()
    kept = {Branch(*pair) for channel in proposed for pair in channel.branches.items()}
    now = {Branch(*pair) for it in project.channels.values() for pair in it.branches.items()}
    left = {branch: aimed_at(scene, branch, but=pull.key) for branch in sorted(now - kept)}
    about = tuple(key for keys in left.values() for key in keys)
    branches = tuple(branch for branch, keys in left.items() if keys)
    return [LeavesBehind(about=about, branches=branches)] if about else []


def aimed_at(scene: Scene, branch: Branch, but: PullKey | None = None) -> list[PullKey]:
    """The open pull requests whose base it is."""
    scene.read.add(BaseBranch(branch))
    return sorted(it.key for it in scene.snapshot.open_pulls if it.base == branch and it.key != but)
