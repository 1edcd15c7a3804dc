"""Release fragments that are missing, invalid or frozen."""

from bot.report.advice import comes_from_channel
from bot.report.findings.wording import Remark, Wording, in_channel, word
from bot.report.fragments.drafts import creation_url, offer
from bot.report.fragments.faults import explain
from bot.report.markdown import code, counted, listed, plain
from bot.report.names import Names
from rules.checks.fragments import (
    FileFinding,
    FragmentFrozen,
    FragmentInvalid,
    FragmentMissing,
    FragmentsUnchecked,
    PushedWithoutFragment,
    RequirementAbsent,
)
from rules.findings import Severity
from rules.fragments.faults import Flaw

_MOST_FAULTS = 50


def _of_file(finding: FileFinding, title: str, step: str = "") -> Wording:
    shown = finding.faults[:_MOST_FAULTS]
    lines = [f"- Line {fault.line}: {explain(fault)}" for fault in shown]
    if more := len(finding.faults) - len(shown):
        lines.append(f"- And {counted(more, 'more fault')}.")
    # Line 1 is where a fault of the whole file is pinned.
    whole = len(shown) == 1 and shown[0].line == 1
    remarks = (Remark(f.path, f.line, plain(explain(f))) for f in shown if f.path)
    detail = explain(shown[0]) if whole else "\n".join(lines)
    return Wording(title, detail, step, tuple(remarks), takes_commit=True)


@word.register
def _invalid(finding: FragmentInvalid, names: Names) -> Wording:
    if finding.severity is Severity.WARNING:
        return _of_file(finding, f"Have a look at {code(finding.path)}")
    step = "Correct it and push. `merge-train fragments` checks it beforehand."
    return _of_file(finding, f"{code(finding.path)} is not valid", step)


@word.register
def _frozen(finding: FragmentFrozen, names: Names) -> Wording:
    deed = "deleted" if finding.faults[0].flaw is Flaw.DELETED else "changed"
    step = "Undo that. If no release has it yet, a maintainer can `override` this on a PR."
    return _of_file(finding, f"The frozen fragment {code(finding.path)} is {deed}", step)


@word.register
def _requirement_absent(finding: RequirementAbsent, names: Names) -> Wording:
    wanted = listed([code(fault.found, 60) for fault in finding.faults[:3]])
    return _of_file(finding, f"{code(finding.path)} lacks {wanted}{in_channel(finding, names)}")


@word.register
def _unchecked(finding: FragmentsUnchecked, names: Names) -> Wording:
    cause = f", because of {code(finding.path)}" if finding.path else ""
    return _of_file(finding, f"Release fragments cannot be checked{cause}")


@word.register
def _missing(finding: FragmentMissing, names: Names) -> Wording:
    pull, url = names.snapshot.pulls[finding.pull], None
    if (
        pull.head_branch
        and (pull.fork or not pull.from_fork)
        and not comes_from_channel(pull, names)
    ):
        fork = f"{names.github_url.rstrip('/')}/{pull.fork}"
        repository = fork if pull.from_fork else names.url(pull.key.repo)
        url = creation_url(repository, pull.head_branch.name, finding.draft)
    return Wording(
        "Needs a release fragment",
        "Each change here adds one. Editing, renaming or deleting an old one does not count.",
        offer(finding.draft, url),
        takes_commit=True,
    )


@word.register
def _pushed_without(finding: PushedWithoutFragment, names: Names) -> Wording:
    branch = finding.branch
    return Wording(
        "Changes were pushed without a release fragment",
        f"Nothing on {code(branch.name)} since {names.commits(branch.repo, [finding.since])} "
        "adds a new one.",
        "Add a fragment that describes them.",
        takes_commit=True,
    )
