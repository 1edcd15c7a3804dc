"""A submodule that points at a commit which no branch keeps."""

from bot.report.findings.wording import Wording, word
from bot.report.markdown import code
from bot.report.names import Names
from rules.checks.submodules import PinsLostCommit


@word.register
def _pins_lost_commit(finding: PinsLostCommit, names: Names) -> Wording:
    provider = finding.about[0]
    return Wording(
        f"A submodule points at a commit of {names.ref(provider)} that did not land",
        f"Its change is on {names.branch(finding.branch)}, but as another commit.",
        f"Point {code(finding.path)} at {code(finding.landed_as)}.",
        takes_commit=True,
    )
