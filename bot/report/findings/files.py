"""Words the findings on files: conflict markers, submodules, the config and channels' moves."""

from bot.report.findings.wording import FindingText, LineAnnotation, describe_finding
from bot.report.markdown import code, listed, plain, text
from bot.report.names import Names
from bot.report.problems import explain_problem, render_problems
from rules.checks import files
from rules.checks.channel_moves import LeavesBehind, LeftBehind
from rules.checks.submodules import PinsLostCommit
from rules.checks.tips import RepoLeftOut
from rules.checks.verdicts import NotJudged
from rules.membership import FileProblem

_MOST_PLACES = 20


@describe_finding.register
def _conflict_markers(finding: files.AddsConflictMarkers, names: Names) -> FindingText:
    places = [code(f"{place.path}:{place.line}") for place in finding.places]
    return FindingText(
        f"Adds conflict markers at {places[0]}",
        f"Also at {listed(places[1:_MOST_PLACES])}." if places[1:] else "",
        "Resolve the conflict and push. If they are meant, give the file a `conflict-marker-size` "
        "in `.gitattributes`, or have someone with write access comment "
        "`/merge-train override <why>`.",
        tuple(
            LineAnnotation(place.path, place.line, "An unresolved conflict starts here.")
            for place in finding.places
        ),
        needs_commit=True,
    )


@describe_finding.register
def _breaks_config(finding: files.BreaksConfig, names: Names) -> FindingText:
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


def _describe_problem(found: FileProblem, names: Names) -> str:
    place = names.file(found.repo, found.path, found.problem.line)
    if names.may_show(found.repo):
        return f"{place}: {explain_problem(found.problem)}"
    return f"See {place}."


@describe_finding.register
def _live_config_broken(finding: files.LiveConfigBroken, names: Names) -> FindingText:
    lines = dict.fromkeys(_describe_problem(it, names) for it in finding.problems[:_MOST_PLACES])
    return FindingText(
        "The project's config is broken",
        "\n".join(f"- {line}" for line in lines),
        "Correct it in a pull request that changes nothing else. Until then nothing passes.",
    )


@describe_finding.register
def _repo_left_out(finding: RepoLeftOut, names: Names) -> FindingText:
    key = text(finding.notice.problem.key)
    return FindingText(
        f"{key} is not part of the project", _describe_problem(finding.notice, names)
    )


@describe_finding.register
def _content_unreadable(finding: files.ContentUnreadable, names: Names) -> FindingText:
    return FindingText(
        "Its content cannot be read",
        f"GitHub did not hand over the git object {code(finding.object_id[:12])}.",
        "It is tried again every few minutes, or at once with Re-run.",
    )


@describe_finding.register
def _not_judged(finding: NotJudged, names: Names) -> FindingText:
    if finding.git_down is not None:
        return FindingText(
            f"merge-train cannot read {text(names.repo(finding.git_down))}",
            "Git keeps failing there, and this cannot be checked without it.",
            "It is tried again every few minutes. If it lasts, tell whoever runs merge-train.",
        )
    return FindingText(
        "merge-train could not check this",
        "The bot hit an internal error, which is in its log.",
        "Tell whoever runs it. It is tried again every few minutes, or at once with Re-run.",
    )


@describe_finding.register
def _pins_lost_commit(finding: PinsLostCommit, names: Names) -> FindingText:
    provider = finding.about[0]
    return FindingText(
        f"A submodule points at a commit of {names.ref(provider)} that did not land",
        f"Its change is on {names.branch(finding.branch)}, but as another commit.",
        f"Point {code(finding.path)} at {code(finding.landed_as)}.",
        needs_commit=True,
    )


@describe_finding.register
def _left_behind(finding: LeftBehind, names: Names) -> FindingText:
    channel = names.snapshot.project.channels.get(finding.channel)
    new = channel.branch_in(finding.branch.repo) if channel else None
    if new is None:
        step = "Change its base to a channel's branch."
    elif names.snapshot.tip(new):
        rotate = code(f"/merge-train rotate {finding.channel}")
        step = (
            f"Change its base to {names.branch(new)}, or comment {rotate} to move all such pull "
            "requests."
        )
    else:
        step = f"The config still names {names.branch(new)}, which is gone. Give it the new name."
    return FindingText(
        f"Aimed at {names.branch(finding.branch)}, which is no longer in {code(finding.channel)}",
        "That channel's rules still apply to it, and the train cannot land it there.",
        step,
    )


@describe_finding.register
def _leaves_behind(finding: LeavesBehind, names: Names) -> FindingText:
    branches = listed([names.branch(branch) for branch in finding.branches])
    return FindingText(
        f"Leaves {names.refs(finding.about)} behind",
        f"With this config, no channel has {branches}. Still open there: "
        f"{names.refs(finding.about, titled=True)}.",
        "Land them first, or change their base to the new branch once this has merged.",
    )
