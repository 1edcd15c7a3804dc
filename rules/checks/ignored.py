"""Paths that do not count when asking whether a change is on a branch."""

from rules.checks.scene import Scene
from rules.fragments.judging import Component, ignored_globs
from rules.keys import Branch, RepoId


def component_of(scene: Scene, repo: RepoId) -> Component | None:
    """None for a repository whose fragments are not checked."""
    if repo not in scene.project.repos:
        return None
    settings = scene.snapshot.membership.fragments(repo)
    return Component(repo, scene.project.aliases[repo], settings) if settings.format else None


def ignored_paths(scene: Scene, branch: Branch) -> tuple[str, ...]:
    component = component_of(scene, branch.repo)
    if component is None or (tip := scene.tip(branch)) is None:
        return ()
    return ignored_globs(scene.facts, component, tip)
