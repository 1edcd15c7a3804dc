"""Words what was broken on a branch before the App was installed."""

from bot.report.findings.wording import FindingText, describe_finding
from bot.report.names import Names
from rules.checks.old_breakage import BrokenBeforeInstall


@describe_finding.register
def _broken_before_install(finding: BrokenBeforeInstall, names: Names) -> FindingText:
    inner = describe_finding(finding.finding, names)
    return FindingText(
        f"From before the install: {inner.title}",
        f"{inner.detail}\n\nThis blocks nothing, so fixing it is optional.".lstrip(),
        inner.step,
        inner.annotations,
        inner.needs_commit,
    )
