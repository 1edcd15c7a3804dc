"""Warns of pull requests that are aimed at a branch which their channel has left, or will."""

from dataclasses import dataclass

from rules.branch_channels import build_channels
from rules.checks.context import CheckContext
from rules.checks.snapshot import PullsAgainstBranch
from rules.config.settings import CONFIG_PATHS, Config
from rules.content import ConfigProblems, ProposedConfig
from rules.findings import Finding, Severity
from rules.keys import Branch, PullKey
from rules.project import Project, branches_of
from rules.pulls import Pull


@dataclass(frozen=True, kw_only=True)
class LeftBehind(Finding):
    """The pull request's target is no longer in its channel."""

    code = "left_behind"
    severity: Severity = Severity.WARNING
    branch: Branch


@dataclass(frozen=True, kw_only=True)
class LeavesBehind(Finding):
    """The pull request's config takes branches with open pull requests out of every channel."""

    code = "leaves_behind"
    severity: Severity = Severity.WARNING
    branches: tuple[Branch, ...]


def left_behind_findings(context: CheckContext, pull: Pull) -> list[Finding]:
    return [LeftBehind(branch=context.target(pull), channel=context.channel.name)]


def leaves_behind_findings(context: CheckContext, pull: Pull) -> list[Finding]:
    project = context.project
    if context.target(pull) != Branch(project.home, project.repos[project.home].default_branch):
        return []
    changed = [f for f in context.changed_files(context.change_of(pull)) if f.path in CONFIG_PATHS]
    if not changed:
        return []
    blob = next((file.new_blob for file in changed if file.new_blob), None)
    if blob and context.facts[ConfigProblems(project.home, blob)]:
        return []
    config = context.facts[ProposedConfig(project.home, blob)] if blob else Config()
    if config is None:
        return []
    membership = context.snapshot.membership
    listed = {membership.names.get(name.lower()): key for key, name in config.repos.items()}
    aliases = {repo: listed[repo] for repo in project.repos if repo in listed}
    aliases.setdefault(project.home, project.aliases[project.home])
    repos = {repo: project.repos[repo] for repo in aliases}
    after, targets = Project(project.home, repos, aliases, {}), membership.port_targets
    proposed = build_channels(config, after, context.snapshot.tips, targets).values()
    dropped = sorted(branches_of(project.channels.values()) - branches_of(proposed))
    left = {branch: open_pulls_against(context, branch, but=pull.key) for branch in dropped}
    about = tuple(key for keys in left.values() for key in keys)
    branches = tuple(branch for branch, keys in left.items() if keys)
    return [LeavesBehind(about=about, branches=branches)] if about else []


def open_pulls_against(
    context: CheckContext, branch: Branch, but: PullKey | None = None
) -> list[PullKey]:
    context.read.add(PullsAgainstBranch(branch))
    pulls = context.snapshot.open_pulls
    return sorted(it.key for it in pulls if it.base == branch and it.key != but)
