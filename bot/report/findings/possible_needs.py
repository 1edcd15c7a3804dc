"""Words the question whether a pull request needs another."""

from bot.report.findings.wording import FindingText, describe_finding
from bot.report.markdown import code
from bot.report.names import Names
from rules.checks.possible_needs import PossibleNeed


@describe_finding.register
def _possible_need(finding: PossibleNeed, names: Names) -> FindingText:
    subject, (target,) = names.ref(finding.rule.subject), finding.about
    typed = names.plain_ref(target)
    return FindingText(
        f"Does {subject} need {names.ref(target)}?",
        f"{names.titled(target)} is open, and the description may mean that it goes first.",
        f"Add a line to the description of {subject}: {code(f'Depends-On: {typed}')} if it does, "
        f"or {code(f'Does not depend on {typed}')} if not. Put it outside any `<details>`.",
    )
