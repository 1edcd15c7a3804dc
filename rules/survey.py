"""Suggests a first config from a repository's files and branch names."""

import re
import warnings
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from rules.config.settings import FragmentFormat

_BETA = re.compile(r"(.*[/_-])?beta|next|develop|staging", re.IGNORECASE)
_RELEASE = re.compile(r"(releases?|stable|maint(enance)?)([/_-].+)?|v?\d+(\.\d+)*\.(x|\d+)")
_A_CANDIDATE = "merge-train/channel/1"


@dataclass(frozen=True, slots=True)
class Workflow:
    """A GitHub Actions workflow that tests pull requests."""

    path: str
    checks: tuple[str, ...]
    unnamed_jobs: tuple[str, ...]
    """Those whose checks get their names only when they run, as a matrix's do."""
    runs_on_candidates: bool


@dataclass(frozen=True, slots=True)
class RepoSurvey:
    """What `merge-train init` has found in a repository."""

    full_name: str | None
    default_branch: str
    beta: str | None
    other_lines: tuple[str, ...]
    fragments: FragmentFormat | None
    workflows: tuple[Workflow, ...]


def find_release_branches(
    branches: Iterable[str], default: str
) -> tuple[str | None, tuple[str, ...]]:
    """The likeliest beta, and other long-lived branches. `branches` are newest first."""
    others = [name for name in dict.fromkeys(branches) if name != default]
    betas = [name for name in others if _BETA.fullmatch(name)]
    releases = [name for name in others if _RELEASE.fullmatch(name) and name not in betas]
    return next(iter(betas), None), (*betas[1:], *releases)


def detect_fragment_format(paths: Collection[str], pyproject: bytes) -> FragmentFormat | None:
    if any(path.startswith(".lil/changes/") for path in paths):
        return FragmentFormat.LIL
    if ".changeset/config.json" in paths:
        return FragmentFormat.CHANGESETS
    if "towncrier.toml" in paths or b"[tool.towncrier" in pyproject:
        return FragmentFormat.TOWNCRIER
    return None


def read_workflow(path: str, content: bytes) -> Workflow | None:
    """Parse a workflow. None if it does not run on pull requests, or cannot be read."""
    try:
        with warnings.catch_warnings(action="ignore"):
            document = _mapping(YAML(typ="base", pure=True).load(content))
    except (YAMLError, RecursionError, ValueError, TypeError):
        return None
    on = document.get("on")
    triggers = on if isinstance(on, Mapping) else dict.fromkeys(_texts(on))
    if "pull_request" not in triggers:
        return None
    names = {str(key): _check_name(key, job) for key, job in _mapping(document.get("jobs")).items()}
    return Workflow(
        path,
        tuple(name for name in names.values() if name),
        tuple(key for key, name in names.items() if not name),
        "push" in triggers and _runs_on_candidates(_mapping(triggers["push"])),
    )


def _check_name(key: Any, job: Any) -> str | None:
    fields = _mapping(job)
    name = fields.get("name") or key
    varies = "uses" in fields or "matrix" in _mapping(fields.get("strategy"))
    return name if isinstance(name, str) and "${{" not in name and not varies else None


def _runs_on_candidates(push: Mapping[Any, Any]) -> bool:
    if "branches" in push:
        return _matches(_texts(push["branches"]))
    if "branches-ignore" in push:
        return not _matches(_texts(push["branches-ignore"]))
    return "tags" not in push and "tags-ignore" not in push


def _matches(patterns: list[str]) -> bool:
    """The last pattern that fits decides. A single `*` stops at a slash."""
    taken = False
    for pattern in patterns:
        bare = pattern.removeprefix("!")
        deep_enough = "**" in bare or bare.count("/") == _A_CANDIDATE.count("/")
        if deep_enough and fnmatchcase(_A_CANDIDATE, bare):
            taken = bare == pattern
    return taken


def _mapping(value: Any) -> Mapping[Any, Any]:
    return value if isinstance(value, Mapping) else {}


def _texts(value: Any) -> list[str]:
    values = value if isinstance(value, list) else [value]
    return [each for each in values if isinstance(each, str)]
