"""Checks a pull request's own files for conflict markers and for a broken config."""

from dataclasses import dataclass

from rules import content
from rules.checks.context import CheckContext
from rules.config.settings import CONFIG_PATHS
from rules.findings import Finding, Severity
from rules.keys import Sha
from rules.membership import FileProblem
from rules.problems import Problem
from rules.pulls import Pull


@dataclass(frozen=True, kw_only=True)
class AddsConflictMarkers(Finding):
    """The pull request adds an unresolved conflict."""

    code = "conflict_markers"
    severity: Severity = Severity.FAILURE
    places: tuple[content.FileLine, ...]


@dataclass(frozen=True, kw_only=True)
class BreaksConfig(Finding):
    """The pull request makes a config file invalid."""

    code = "config_invalid"
    severity: Severity = Severity.FAILURE
    path: str
    problems: tuple[Problem, ...]


@dataclass(frozen=True, kw_only=True)
class LiveConfigBroken(Finding):
    """The config in force is invalid, so only a change to the config alone can pass."""

    code = "config_broken"
    waivable = False
    severity: Severity = Severity.BLOCKED
    problems: tuple[FileProblem, ...]


@dataclass(frozen=True, kw_only=True)
class ContentUnreadable(Finding):
    """Git cannot fetch one of the pull request's objects."""

    code = "content_unreadable"
    severity: Severity = Severity.BLOCKED
    object_id: Sha


def file_findings(context: CheckContext, pull: Pull) -> list[Finding]:
    change = context.change_of(pull)
    context.facts.prefetch(
        content.OwnCommits(change), content.ChangedFiles(change), content.ConflictMarkers(change)
    )
    commits = context.facts[content.OwnCommits(change)]
    files = context.facts[content.ChangedFiles(change)]
    markers = context.facts[content.ConflictMarkers(change)]
    for answer in (commits, files, markers):
        if isinstance(answer, content.Unreadable):
            return [ContentUnreadable(object_id=answer.object_id)]
    assert not isinstance(files, content.Unreadable)
    assert not isinstance(markers, content.Unreadable)
    configs = [file for file in files if file.path in CONFIG_PATHS]
    findings = [finding for file in configs for finding in _config_findings(context, pull, file)]
    if markers and context.project.channels_of(context.target(pull)):
        findings.append(AddsConflictMarkers(places=markers))
    broken = context.snapshot.membership.problems
    only_config = configs and len(configs) == len(files)
    if broken and not only_config:
        findings.append(LiveConfigBroken(problems=broken))
    return findings


def _config_findings(context: CheckContext, pull: Pull, file: content.FileChange) -> list[Finding]:
    if file.new_blob is None:
        return []
    problems = context.facts[content.ConfigProblems(pull.key.repo, file.new_blob)]
    if isinstance(problems, content.Unreadable):
        return [ContentUnreadable(object_id=problems.object_id)]
    return [BreaksConfig(path=file.path, problems=problems)] if problems else []
