"""Renders the config that `merge-train init` drafts. Its comments say what was guessed."""

import json
import re

from bot.report.markdown import one_line, printable
from rules.config.settings import CONFIG_PATHS
from rules.survey import RepoSurvey

_MOST_LINES = 5

NO_BRANCH = "the repository has no commit to draft from. Commit its files first."
NEXT_STEP = (
    f"Save this as {CONFIG_PATHS[0]}, check it with `merge-train lint`, and propose it for the "
    "default branch."
)


def render_config(survey: RepoSurvey) -> str:
    head = [
        "version: 1",
        "",
        "# The same findings as `enforce`, but nothing is blocked and nothing lands.",
        "# Switch once the checks say what you expect.",
        "mode: report",
    ]
    sections = [head, _repos(survey), _channels(survey), _fragments(survey), _train(survey)]
    return "\n\n".join("\n".join(lines) for lines in sections if lines) + "\n"


def _yaml_scalar(text: str) -> str:
    bare = re.fullmatch(r"[A-Za-z][\w./-]*", text, re.ASCII) and text.lower() != "null"
    return text if bare else json.dumps(printable(text), ensure_ascii=False)


def _repos(survey: RepoSurvey) -> list[str]:
    if survey.full_name is None:
        return []
    key = re.sub(r"^[^A-Za-z0-9]+", "", survey.full_name.partition("/")[2]) or "home"
    return [
        "# To add a repository, list it here, and commit to it a file of this name that holds",
        f"# `project: {survey.full_name}`.",
        "repos:",
        f"  {_yaml_scalar(key)}: {_yaml_scalar(survey.full_name)}",
    ]


def _channels(survey: RepoSurvey) -> list[str]:
    lines = ["channels:", "  stable:", f"    branches: {_yaml_scalar(survey.default_branch)}"]
    if survey.beta:
        lines += [
            "  beta:  # Guessed from the branch's name.",
            f"    branches: {_yaml_scalar(survey.beta)}",
            "    promotes_to: stable",
        ]
    if survey.other_lines:
        lines.append("  # These look like release lines too:")
    for branch in survey.other_lines[:_MOST_LINES]:
        name = re.sub(r"[^A-Za-z0-9]+", "-", branch).strip("-")
        lines.append(f"  # {_yaml_scalar(f'line-{name}')}: {{branches: {_yaml_scalar(branch)}}}")
    return lines


def _fragments(survey: RepoSurvey) -> list[str]:
    if survey.fragments is None:
        return []
    return [
        "fragments:",
        f"  format: {survey.fragments}",
        "  # To have each pull request add one:",
        f"  # required_in: [{'beta' if survey.beta else 'stable'}]",
    ]


def _train(survey: RepoSurvey) -> list[str]:
    checks = list(dict.fromkeys(name for each in survey.workflows for name in each.checks))
    if checks:
        lines = [
            "train:",
            "  # The jobs that run on pull requests. Keep those that must pass before a landing.",
            f"  required_checks: [{', '.join(map(_yaml_scalar, checks))}]",
        ]
    else:
        lines = [
            "# Unless you name checks here, the train waits for those that protection requires.",
            "# train:",
            "#   required_checks: [ci]  # Or [] if there is no CI.",
        ]
    indent = "  " if checks else ""
    for workflow in survey.workflows:
        path = one_line(workflow.path)
        if workflow.unnamed_jobs:
            jobs = one_line(", ".join(workflow.unnamed_jobs))
            lines.append(f"{indent}# In {path}, GitHub names these jobs as they run: {jobs}.")
            lines.append(f"{indent}# Add them as a pull request's list of checks shows them.")
        if not workflow.runs_on_candidates:
            lines.append(f"{indent}# {path} would not run on the train's candidates.")
            lines.append(f'{indent}# Add "merge-train/**" to its `on.push.branches`.')
    return lines
