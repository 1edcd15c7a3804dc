"""What people read about a lock, or labels, that cannot be used."""

import re
from collections.abc import Sequence

from bot.report.markdown import code, counted, listed, text
from rules.locks.lock import MOST_PINS, Disposition, Strategy
from rules.locks.problems import Flaw, LockProblem
from rules.locks.reading import LABEL_PREFIX, MOST_BYTES

_MOST_PROBLEMS = 10
_COMMIT = "a full commit id: 40 hex digits"
_DIGEST = "a SHA-256 digest: 64 hex digits"
_EXPECTED = {
    "": "one JSON object, with `base`, `pull_requests` and `result`",
    "base": "an object with a `commit`",
    "base_commit": _COMMIT,
    "commit": _COMMIT,
    "commits": "a list of full commit ids",
    "commits[]": _COMMIT,
    "composition": "an object with the `commit` of the branch that was composed by hand",
    "composition_strategy": listed([code(each) for each in Strategy], "or"),
    "disposition": listed([code(each) for each in Disposition], "or"),
    "head": _COMMIT,
    "merge_base": _COMMIT,
    "number": "a pull request's number: digits alone, without quotes",
    "patch_sha256": _DIGEST,
    "path": "the patch's path, from the lock's folder",
    "prs": "`N@sha,N@sha`, or nothing where there are no pull requests",
    "pull_requests": "a list of objects, each with a `number` and a `head`",
    "pull_requests[]": "an object with a `number` and a `head`",
    "result": "an object with a `tree`",
    "schema_version": "`1`, without quotes: the only version that this merge-train reads",
    "sha256": _DIGEST,
    "source_patches": "a list of objects, each with a `path` and a `sha256`",
    "source_patches[]": "an object with a `path` and a `sha256`",
    "stacked_on": "a list of full commit ids",
    "stacked_on[]": _COMMIT,
    "tree": "a full tree id: 40 hex digits",
}
_WHOLE_FILE = {
    Flaw.EMPTY: "The file is empty. Write it again.",
    Flaw.TOO_LARGE: f"The file is over {MOST_BYTES // 2**20} MiB. Check that it is the right one.",
    Flaw.NOT_TEXT: "This is not Unicode text. Save the file as UTF-8.",
    Flaw.TOO_DEEP: "The JSON is nested too deeply. Check that this is the right file.",
    Flaw.LABELS_FOR_LOCK: "These are an image's labels, not a lock. Add `--labels`.",
    Flaw.NO_LABELS: (
        f"No label is named {code(f'{LABEL_PREFIX}<component>.integration.tree')}, "
        "`.base_commit` or `.prs`. Give the output of `docker inspect IMAGE`, or `name=value` "
        "lines. For a lock, leave out `--labels`."
    ),
}


def unreadable(file: str, problems: Sequence[LockProblem]) -> str:
    lines = [
        f"{text(file)}{f':{problem.line}' if problem.line else ''}: {_problem(problem)}"
        for problem in problems[:_MOST_PROBLEMS]
    ]
    if len(problems) > _MOST_PROBLEMS:
        lines.append(f"And {counted(len(problems) - _MOST_PROBLEMS, 'more problem')}.")
    return "\n".join(lines)


def _problem(problem: LockProblem) -> str:
    field = code(problem.field) if problem.field else "The file"
    last = re.sub(r"\[\d+\]", "[]", problem.field.rpartition(".")[2])
    expected = _EXPECTED.get(last, "text")
    match problem.code:
        case Flaw.NOT_JSON:
            return f"This is not valid JSON ({text(problem.found)}). Mend that line."
        case Flaw.MISSING:
            return f"{field} is missing. It must be {expected}."
        case Flaw.WRONG_VALUE:
            return f"{field} is {code(problem.found)}. It must be {expected}."
        case Flaw.BAD_PIN:
            return f"{field} holds {code(problem.found)}. Write each pull request as `N@sha`."
        case Flaw.TOO_MANY:
            return f"{field} has over {MOST_PINS:,} entries. Compose from a later base."
        case Flaw.REPEATED if problem.found:
            return f"{field} lists {code(problem.found)} more than once. Keep one."
        case Flaw.REPEATED:
            return f"{field} is given twice, with different values. Keep one."
    return _WHOLE_FILE[problem.code]
