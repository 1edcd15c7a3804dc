"""Paths that do not count when asking whether a change is on a branch."""

from rules.checks.scene import Scene
from rules.keys import Branch


def ignored_paths(scene: Scene, branch: Branch) -> tuple[str, ...]:
    return ()
