"""Pull requests that a channel leaves behind when it moves to another branch."""

from bot.report.findings.wording import FindingText, describe_finding
from bot.report.markdown import code, listed
from bot.report.names import Names
from rules.checks.channel_moves import LeavesBehind, LeftBehind


@describe_finding.register
def _left_behind(finding: LeftBehind, names: Names) -> FindingText:
    channel = names.snapshot.project.channels.get(finding.channel)
    new = channel.branch_in(finding.branch.repo) if channel else None
    if new is None:
        step = "Aim it at a channel's branch."
    elif names.snapshot.tip(new):
        step = f"Aim it at {names.branch(new)}."
    else:
        step = f"The config still names {names.branch(new)}, which is gone. Give it the new name."
    return FindingText(
        f"Aimed at {names.branch(finding.branch)}, which is no longer in {code(finding.channel)}",
        "That channel's rules still bind it, and the train cannot land it there.",
        step,
    )


@describe_finding.register
def _leaves_behind(finding: LeavesBehind, names: Names) -> FindingText:
    branches = listed([names.branch(branch) for branch in finding.branches])
    return FindingText(
        f"Leaves {names.refs(finding.about)} behind",
        f"With this config, no channel has {branches}. Still open there: "
        f"{names.refs(finding.about, titled=True)}.",
        "Land them first, or aim them at the new branch once this has merged.",
    )
