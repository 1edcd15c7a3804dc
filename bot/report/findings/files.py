"""Conflict markers, and configs that cannot be used."""

from bot.report.findings.wording import FindingText, LineAnnotation, describe_finding
from bot.report.markdown import code, listed, plain, text
from bot.report.names import Names
from bot.report.problems import explain_problem, render_problems
from rules.checks.files import (
    AddsConflictMarkers,
    BreaksConfig,
    ContentUnreadable,
    LiveConfigBroken,
)
from rules.checks.tips import RepoLeftOut
from rules.checks.verdicts import NotJudged
from rules.membership import FileProblem

_MOST_PLACES = 20


@describe_finding.register
def _conflict_markers(finding: AddsConflictMarkers, names: Names) -> FindingText:
    places = [code(f"{place.path}:{place.line}") for place in finding.places]
    return FindingText(
        f"Adds conflict markers at {places[0]}",
        f"Also at {listed(places[1:_MOST_PLACES])}." if places[1:] else "",
        "Resolve the conflict and push. If they are meant, a maintainer can `override` this.",
        tuple(
            LineAnnotation(place.path, place.line, "An unresolved conflict starts here.")
            for place in finding.places
        ),
        needs_commit=True,
    )


@describe_finding.register
def _breaks_config(finding: BreaksConfig, names: Names) -> FindingText:
    line = finding.problems[0].line
    return FindingText(
        f"Breaks {code(finding.path)}{f' at line {line}' if line else ''}",
        render_problems(finding.problems),
        f"Correct it and push. {code(f'merge-train lint {finding.path}')} checks it beforehand.",
        tuple(
            LineAnnotation(finding.path, problem.line or 1, plain(explain_problem(problem)))
            for problem in finding.problems
        ),
        needs_commit=True,
    )


def _located(found: FileProblem, names: Names) -> str:
    place = names.file(found.repo, found.path, found.problem.line)
    return (
        f"{place}: {explain_problem(found.problem)}"
        if names.may_show(found.repo)
        else f"See {place}."
    )


@describe_finding.register
def _live_config_broken(finding: LiveConfigBroken, names: Names) -> FindingText:
    lines = dict.fromkeys(_located(each, names) for each in finding.problems[:_MOST_PLACES])
    return FindingText(
        "The project's config is broken",
        "\n".join(f"- {line}" for line in lines),
        "Correct it in a pull request that changes nothing else. Until then nothing passes.",
    )


@describe_finding.register
def _repo_left_out(finding: RepoLeftOut, names: Names) -> FindingText:
    key = text(finding.notice.problem.key)
    return FindingText(f"{key} is not part of the project", _located(finding.notice, names))


@describe_finding.register
def _content_unreadable(finding: ContentUnreadable, names: Names) -> FindingText:
    return FindingText(
        "Its content cannot be read",
        f"GitHub did not hand over the git object {code(finding.object_id[:12])}.",
        "It is tried again every few minutes, or at once with Re-run.",
    )


@describe_finding.register
def _not_judged(finding: NotJudged, names: Names) -> FindingText:
    if finding.cut_off is not None:
        return FindingText(
            f"merge-train cannot read {text(names.repo(finding.cut_off))}",
            "Git keeps failing there, and this cannot be judged without it.",
            "It is tried again every few minutes. If it lasts, tell whoever runs merge-train.",
        )
    return FindingText(
        "merge-train could not judge this",
        "This is a fault of the bot, and it is in the bot's log.",
        "Tell whoever runs it. It is tried again every few minutes, or at once with Re-run.",
    )
