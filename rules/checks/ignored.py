"""Paths that do not count when asking whether a change is on a branch."""

from rules.checks.context import CheckContext
from rules.fragments.judging import Component, ignored_globs
from rules.keys import Branch, RepoId


def component_of(context: CheckContext, repo: RepoId) -> Component | None:
    """None for a repository whose fragments are not checked."""
    if repo not in context.project.repos:
        return None
    settings = context.snapshot.membership.fragments(repo)
    return Component(repo, context.project.aliases[repo], settings) if settings.format else None


def ignored_paths(context: CheckContext, branch: Branch) -> tuple[str, ...]:
    component = component_of(context, branch.repo)
    if component is None or (tip := context.tip(branch)) is None:
        return ()
    return ignored_globs(context.facts, component, tip)
