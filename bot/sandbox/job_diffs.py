"""The ways in which CI works out which files a run is for."""

from typing import Literal

from bot.sandbox.hub import Trigger

Diff = Literal["HEAD~1", "before..after", "paths"]


def changed_paths(trigger: Trigger, tested: str, diff: Diff) -> frozenset[str]:
    """The files that CI takes to have changed. `tested` is the commit that it checks out."""
    git = trigger.repo.git
    base = _base(trigger, tested, diff)
    return frozenset(git.differences(base and git.commit(base).tree, git.commit(tested).tree))


def _base(trigger: Trigger, tested: str, diff: Diff) -> str | None:
    """A test merge's first parent is the base branch, so a pull request shows all its files."""
    if diff != "HEAD~1" and trigger.before:
        return trigger.before
    # A new branch has no `before`. Scripts then fall back on the parent, and GitHub's `paths:`
    # on the parent of the deepest commit that was pushed.
    if diff == "paths" and trigger.event == "push":
        if not trigger.pushed:
            return tested
        tested = trigger.pushed[0].sha
    return next(iter(trigger.repo.git.commit(tested).parents), None)
