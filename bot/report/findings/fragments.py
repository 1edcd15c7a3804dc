"""Words the findings on release fragments, with the draft of a missing one."""

import posixpath
from urllib.parse import quote, urlencode

from bot.report.advice import comes_from_channel
from bot.report.findings.wording import FindingText, LineAnnotation, describe_finding, in_channel
from bot.report.fragment_problems import explain_fragment_problem
from bot.report.markdown import code, code_block, counted, link, listed, plain
from bot.report.names import Names
from rules.checks import fragments
from rules.findings import Severity
from rules.fragments.formats import FragmentDraft
from rules.fragments.problems import FragmentCode

_LONGEST_URL = 8000
_LANGUAGES = {".json": "json", ".yaml": "yaml", ".yml": "yaml", ".md": "markdown", ".rst": "rst"}


def creation_url(repository_url: str, branch: str, draft: FragmentDraft) -> str:
    """GitHub's page for a new file on that branch, filled in as far as an address can hold."""
    page = f"{repository_url}/new/{quote(branch)}?"
    filled = page + urlencode({"filename": draft.path, "value": draft.text}, quote_via=quote)
    if len(filled) <= _LONGEST_URL:
        return filled
    return page + urlencode({"filename": draft.path}, quote_via=quote)


def render_draft(draft: FragmentDraft, url: str | None) -> str:
    """A draft to check and commit. `url` is None where no link may create it."""
    action = link("create it in this branch", url) if url else "commit it"
    language = _LANGUAGES.get(posixpath.splitext(draft.path)[1], "")
    return (
        f"Check this draft of {code(draft.path)}, then {action}.\n\n"
        f"{code_block(draft.text, language)}"
    )


def render_draft_for_terminal(draft: FragmentDraft) -> str:
    return f"\nA draft of {draft.path}, from the last commit:\n\n{draft.text}"


_MOST_FAULTS = 50


def _file_text(finding: fragments.FragmentFileFinding, title: str, step: str = "") -> FindingText:
    shown = [(it, explain_fragment_problem(it)) for it in finding.faults[:_MOST_FAULTS]]
    lines = [f"- Line {it.line}: {why}" for it, why in shown]
    if more := len(finding.faults) - len(shown):
        lines.append(f"- And {counted(more, 'more fault')}.")
    # Line 1 is where a fault of the whole file is pinned.
    whole = len(shown) == 1 and finding.faults[0].line == 1
    annotations = (
        LineAnnotation(it.path, it.line or 1, plain(why)) for it, why in shown if it.path
    )
    detail = shown[0][1] if whole else "\n".join(lines)
    return FindingText(title, detail, step, tuple(annotations), needs_commit=True)


@describe_finding.register
def _invalid(finding: fragments.FragmentInvalid, names: Names) -> FindingText:
    if finding.severity is Severity.WARNING:
        return _file_text(finding, f"Have a look at {code(finding.path)}")
    step = "Correct it and push. `merge-train fragments` checks it beforehand."
    return _file_text(finding, f"{code(finding.path)} is not valid", step)


@describe_finding.register
def _frozen(finding: fragments.FragmentFrozen, names: Names) -> FindingText:
    verb = "deleted" if finding.faults[0].code is FragmentCode.DELETED else "changed"
    step = (
        "Undo that. If no release has it yet, someone with write access can comment "
        "`/merge-train override <why>` on a pull request."
    )
    return _file_text(finding, f"The frozen fragment {code(finding.path)} is {verb}", step)


@describe_finding.register
def _requirement_absent(finding: fragments.RequirementAbsent, names: Names) -> FindingText:
    wanted = listed([code(fault.found, 60) for fault in finding.faults[:3]])
    return _file_text(finding, f"{code(finding.path)} lacks {wanted}{in_channel(finding, names)}")


@describe_finding.register
def _unchecked(finding: fragments.FragmentsUnchecked, names: Names) -> FindingText:
    cause = f", because of {code(finding.path)}" if finding.path else ""
    return _file_text(finding, f"Release fragments cannot be checked{cause}")


@describe_finding.register
def _missing(finding: fragments.FragmentMissing, names: Names) -> FindingText:
    pull, url = names.snapshot.pulls[finding.pull], None
    repo_is_known = pull.fork or not pull.from_fork
    if pull.head_branch and repo_is_known and not comes_from_channel(pull, names):
        fork = f"{names.github_url.rstrip('/')}/{pull.fork}"
        repository = fork if pull.from_fork else names.url(pull.key.repo)
        url = creation_url(repository, pull.head_branch.name, finding.draft)
    return FindingText(
        "Needs a release fragment",
        "Each pull request for this branch must add one. Editing, renaming or deleting an old one "
        "does not count.",
        render_draft(finding.draft, url),
        needs_commit=True,
    )


@describe_finding.register
def _pushed_without(finding: fragments.PushedWithoutFragment, names: Names) -> FindingText:
    branch = finding.branch
    return FindingText(
        "Changes were pushed without a release fragment",
        f"Nothing on {code(branch.name)} since {names.commits(branch.repo, [finding.since])} "
        "adds a new one.",
        "Add a fragment that describes them.",
        needs_commit=True,
    )
