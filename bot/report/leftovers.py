"""The messages of `merge-train doctor --leftovers`, in plain text."""

from collections.abc import Sequence

from bot.report.doctor import Diagnosis, failed, ok, warning
from bot.report.markdown import listed


def _numbers(numbers: Sequence[int]) -> str:
    return listed([f"#{number}" for number in numbers])


def required_check(repo: str, branch: str, checks: Sequence[str]) -> Diagnosis:
    return failed(
        "required",
        f"{branch} of {repo} requires {listed([f'“{it}”' for it in checks])}. Without the App, "
        "that check never reports, so nothing can merge. Take it out of the branch's protection "
        "and rulesets before you uninstall.",
    )


def restricted(repo: str, branch: str) -> Diagnosis:
    return warning(
        "access",
        f"Protection limits who may update {branch} of {repo}. See that it lets someone other "
        "than the App do so.",
    )


def blocked_pulls(repo: str, numbers: Sequence[int]) -> Diagnosis:
    return warning(
        "blocked",
        f"In {repo}, the bot's check blocks {_numbers(numbers)}. Once it is not required, nothing "
        "keeps them from merging. Make drafts of those that must wait.",
    )


def own_pulls(repo: str, numbers: Sequence[int]) -> Diagnosis:
    return warning(
        "pulls", f"In {repo}, the bot opened {_numbers(numbers)}. Merge or close each of them."
    )


def candidates(repo: str, branches: Sequence[str]) -> Diagnosis:
    return warning(
        "queue",
        f"{repo} has the candidates {listed(branches)}. Let the queue empty before you uninstall, "
        "so that no unit is left half landed.",
    )


def branches(repo: str, names: Sequence[str]) -> Diagnosis:
    return warning(
        "branches", f"{repo} keeps {listed(names)}. Delete each once no pull request uses it."
    )


def label(repo: str, name: str) -> Diagnosis:
    return ok("label", f"{repo} keeps the label {name}, which then does nothing.")


def config(repo: str, path: str) -> Diagnosis:
    return ok("config", f"{repo} keeps {path}, which then does nothing.")


def nothing(repo: str) -> Diagnosis:
    return ok("leftovers", f"{repo} keeps nothing but the bot's comments, checks and commits.")
