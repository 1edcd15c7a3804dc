"""The text of a landing's lock check, and of the problems in a lock or an image's labels."""

import json
import re
from collections.abc import Sequence

from bot.report.markdown import GITHUB_TEXT_BYTES, code, code_block, counted, link, listed, text
from bot.report.names import Names
from rules.keys import Branch, Sha
from rules.locks.lock import MAX_PINS, CompositionStrategy, Disposition
from rules.locks.parser import LABEL_PREFIX, MAX_LOCK_BYTES, LockCode
from rules.problems import Problem

LOCK_CHECK = "merge-train lock"

_MOST_PROBLEMS = 10
_COMMIT = "a full commit id: 40 hex digits"
_DIGEST = "a SHA-256 digest: 64 hex digits"
_NUMBER = "a pull request's number: digits alone, without quotes"
_NUMBERS = "a list of pull requests' numbers"
_EXPECTED = {
    "": "one JSON object, with `base`, `pull_requests` and `result`",
    "bare_commit": "`true` or `false`",
    "base": "an object with a `commit`",
    "base_commit": _COMMIT,
    "commit": _COMMIT,
    "commits": "a list of full commit ids",
    "commits[]": _COMMIT,
    "composition": "an object with the `commit` of the branch that was composed by hand",
    "composition_strategy": listed([code(each) for each in CompositionStrategy], "or"),
    "count": "a number of commits",
    "disposition": listed([code(each) for each in Disposition], "or"),
    "files": "a number of files",
    "head": _COMMIT,
    "head_of": _NUMBERS,
    "head_of[]": _NUMBER,
    "merge_base": _COMMIT,
    "number": _NUMBER,
    "patch_sha256": _DIGEST,
    "path": "the patch's path, from the lock's folder",
    "prs": "`N@sha,N@sha`, or nothing where there are no pull requests",
    "published": "`true` or `false`",
    "pull_requests": "a list of objects, each with a `number` and a `head`",
    "pull_requests[]": "an object with a `number` and a `head`",
    "pulls": _NUMBERS,
    "pulls[]": _NUMBER,
    "reproducible": "`true` or `false`",
    "result": "an object with a `tree`",
    "rides_along": "an object with a `count`",
    "schema_version": "`1`, without quotes: the only version that this merge-train reads",
    "sha256": _DIGEST,
    "source_patches": "a list of objects, each with a `path` and a `sha256`",
    "source_patches[]": "an object with a `path` and a `sha256`",
    "stacked_on": "a list of full commit ids",
    "stacked_on[]": _COMMIT,
    "tree": "a full tree id: 40 hex digits",
}
_WHOLE_FILE = {
    LockCode.EMPTY: "The file is empty. Write it again.",
    LockCode.TOO_LARGE: (
        f"The file is over {MAX_LOCK_BYTES // 2**20} MiB. Check that it is the right one."
    ),
    LockCode.NOT_TEXT: "This is not Unicode text. Save the file as UTF-8.",
    LockCode.TOO_DEEP: "The JSON is nested too deeply. Check that this is the right file.",
    LockCode.LABELS_FOR_LOCK: "These are an image's labels, not a lock. Add `--labels`.",
    LockCode.NO_LABELS: (
        f"No label is named {code(f'{LABEL_PREFIX}<component>.integration.tree')}, "
        "`.base_commit` or `.prs`. Give the output of `docker inspect IMAGE`, or `name=value` "
        "lines. For a lock, leave out `--labels`."
    ),
}


def render_lock_problems(file: str, problems: Sequence[Problem]) -> str:
    lines = [
        f"{text(file)}{f':{problem.line}' if problem.line else ''}: {_explain(problem)}"
        for problem in problems[:_MOST_PROBLEMS]
    ]
    if len(problems) > _MOST_PROBLEMS:
        lines.append(f"And {counted(len(problems) - _MOST_PROBLEMS, 'more problem')}.")
    return "\n".join(lines)


def _explain(problem: Problem) -> str:
    field = code(problem.key) if problem.key else "The file"
    last = re.sub(r"\[\d+\]", "[]", problem.key.rpartition(".")[2])
    expected = _EXPECTED.get(last, "text")
    match problem.code:
        case LockCode.NOT_JSON:
            return f"This is not valid JSON ({text(problem.found)}). Fix that line."
        case LockCode.MISSING:
            return f"{field} is missing. It must be {expected}."
        case LockCode.WRONG_VALUE:
            return f"{field} is {code(problem.found)}. It must be {expected}."
        case LockCode.BAD_PIN:
            return f"{field} holds {code(problem.found)}. Write each pull request as `N@sha`."
        case LockCode.TOO_MANY:
            return f"{field} has over {MAX_PINS:,} entries. Compose from a later base."
        case LockCode.REPEATED if problem.found:
            return f"{field} lists {code(problem.found)} more than once. Keep one."
        case LockCode.REPEATED:
            return f"{field} is given twice, with different values. Keep one."
    return _WHOLE_FILE[LockCode(problem.code)]


def render_lock_check(lock: str, repo_url: str) -> tuple[str, str, str]:
    """The check run's title, summary and text."""
    command = code_block(f"merge-train verify integration.lock.json --repo {repo_url}", "sh")
    summary = (
        "The train landed this commit. Its lock names the base, each pull request's head, and the "
        f"tree. To rebuild the tree, save the lock as `integration.lock.json` and run:\n\n{command}"
    )
    shown = code_block(lock, "json")
    if len(shown.encode()) > GITHUB_TEXT_BYTES:
        shown = "The lock is longer than GitHub allows. It is in the status site's history."
    untested = json.loads(lock)["result"].get("untested")
    return ("Forced, not tested" if untested else "What this landing is made of"), summary, shown


def render_lock_links(
    locks: Sequence[tuple[Branch, Sha, str | None]], names: Names, *, own: bool
) -> str:
    lines = [
        f"- {names.branch(branch)} at {names.commits(branch.repo, [commit])}: "
        + link("integration.lock.json", url or names.url(branch.repo, "commit", commit, "checks"))
        for branch, commit, url in locks
    ]
    heading = "### Locks of this landing" if own else "### Locks of the latest landings"
    return "\n\n".join([heading, "\n".join(lines)]) if lines else ""
