"""A frozen channel, as the check and the report of a breach tell of it."""

from bot.report.findings.wording import FindingText, describe_finding
from bot.report.markdown import code, mention, text
from bot.report.names import Names
from rules.keys import Branch, PullKey
from rules.train.freezes import Frozen
from rules.train.state import Freeze


def _why(freeze: Freeze, names: Names) -> str:
    shown = freeze.why and (freeze.repo is None or names.may_show(freeze.repo))
    return f": {text(freeze.why)}" if shown else ""


@describe_finding.register
def _frozen(finding: Frozen, names: Names) -> FindingText:
    freeze = finding.freeze
    named = freeze.channel if freeze.channel in names.snapshot.project.channels else ""
    unfreeze = code(f"/merge-train unfreeze {named}".strip())
    if freeze.cause:
        return FindingText(
            f"{code(freeze.channel)} is stopped",
            "Something has landed there untested, so not even a hotfix passes.",
            f"Test the branch, then comment {unfreeze}. `/merge-train status` names the commit.",
        )
    return FindingText(
        f"{code(freeze.channel)} is frozen{_why(freeze, names)}",
        f"{text(freeze.by)} froze it.",
        f"Wait for {unfreeze}, or queue an urgent fix with `/merge-train add hotfix`.",
    )


def render_freeze_breach(
    freeze: Freeze, branch: Branch, pusher: str, pull: PullKey | None, names: Names
) -> str:
    merging = f" by merging {names.ref(pull)}" if pull else ""
    return (
        f"{mention(pusher)} moved {names.branch(branch)} to this commit{merging}, after "
        f"{mention(freeze.by)} froze {code(freeze.channel)}{_why(freeze, names)}.\n\n"
        "If it should have waited, revert it in a pull request. "
        "Branch protection that requires merge-train's check "
        "stops such a change."
    )
