"""Phrases for the parts of a cause, which hide what its readers may not see."""

from bot.report.advice import advise_new_branch, comes_from_channel
from bot.report.markdown import code, link, listed
from bot.report.names import Names
from rules.train.causes import Cause, CheckNote

RETRY = "`/merge-train retry` tries again."
_MOST_CHECKS = 10
_RESULTS = {"skipped": "was skipped", "timed_out": "timed out", "cancelled": "was cancelled"}


def may_show(cause: Cause, names: Names) -> bool:
    repos = [each.repo for each in (cause.branch, cause.pull) if each]
    return all(map(names.may_show, filter(None, [*repos, cause.written_in])))


def pull(cause: Cause, names: Names) -> str:
    return names.ref(cause.pull) if cause.pull else "the pull request"


def branch(cause: Cause, names: Names) -> str:
    return names.branch(cause.branch) if cause.branch else "the branch"


def fix_advice(cause: Cause, names: Names, usual: str, by_picks: bool = False) -> str:
    """The usual advice, unless pushing to the pull request would move a channel's branch."""
    found = names.snapshot.pull(cause.pull) if cause.pull else None
    if found and comes_from_channel(found, names):
        return f"{advise_new_branch(found, names, by_picks)} Fix it there, and queue that one."
    return usual


def paths(cause: Cause, names: Names) -> str:
    if not cause.names or not may_show(cause, names):
        return ""
    more = [f"{cause.count - len(cause.names):,} more"] if cause.count > len(cause.names) else []
    return f" in {listed([*map(code, cause.names), *more])}"


def checks(cause: Cause, names: Names, *, linked: bool = True, results: bool = False) -> str:
    if not may_show(cause, names):
        return "A required check failed" if results else "a required check"

    def one(check: CheckNote) -> str:
        url = check.url if linked and (check.url or "").startswith(("https://", "http://")) else ""
        name = link(code(check.name), url) if url else code(check.name)
        return f"{name} {_RESULTS.get(check.result, 'failed')}" if results else name

    shown = sorted(set(map(one, cause.checks))) if not linked else [*map(one, cause.checks)]
    more = [f"{len(shown) - _MOST_CHECKS:,} more"] if len(shown) > _MOST_CHECKS else []
    return listed([*shown[:_MOST_CHECKS], *more])
