"""GitHub's REST API. Importing a module adds its routes."""

from bot.sandbox.api import (
    apps,
    checks,
    contents,
    issues,
    protection,
    pulls,
    refs,
    releases,
    repos,
    stacks,
)

__all__ = [
    "apps",
    "checks",
    "contents",
    "issues",
    "protection",
    "pulls",
    "refs",
    "releases",
    "repos",
    "stacks",
]
