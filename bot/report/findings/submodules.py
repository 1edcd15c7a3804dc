"""A submodule that points at a commit which no branch keeps."""

from bot.report.findings.wording import FindingText, describe_finding
from bot.report.markdown import code
from bot.report.names import Names
from rules.checks.submodules import PinsLostCommit


@describe_finding.register
def _pins_lost_commit(finding: PinsLostCommit, names: Names) -> FindingText:
    provider = finding.about[0]
    return FindingText(
        f"A submodule points at a commit of {names.ref(provider)} that did not land",
        f"Its change is on {names.branch(finding.branch)}, but as another commit.",
        f"Point {code(finding.path)} at {code(finding.landed_as)}.",
        needs_commit=True,
    )
