"""Words the findings on blocking labels and titles, and on policies."""

from bot.report.findings.wording import FindingText, describe_finding, sentences
from bot.report.markdown import code, counted, listed, text
from bot.report.names import Names
from rules.checks.blocks import BlockingLabel, HeldByPolicy, InheritedBlock, WipTitle
from rules.config.settings import Policy
from rules.train.policies import PolicyApplies, PolicyUnknown, PolicyUnproven


def name_policy(policy: Policy, names: Names) -> str:
    """A phrase that starts with “the policy”."""
    if not names.may_show(names.snapshot.project.home):
        return "the policy in the project's config"
    return f"the policy {code(policy.name) if policy.name else f'on line {policy.line}'}"


@describe_finding.register
def _blocking_label(finding: BlockingLabel, names: Names) -> FindingText:
    return FindingText(
        f"Labelled {code(finding.label)}", "", "When it is ready, remove that label."
    )


@describe_finding.register
def _wip_title(finding: WipTitle, names: Names) -> FindingText:
    return FindingText("Work in progress", "", "When it is ready, take `WIP` out of the title.")


@describe_finding.register
def _held_by_policy(finding: HeldByPolicy, names: Names) -> FindingText:
    policy = finding.policy
    shown = policy.hold and names.may_show(names.snapshot.project.home)
    return FindingText(
        f"Held: {text(policy.hold or '')}" if shown else "Held by a policy",
        f"It matches {name_policy(policy, names)}.",
        "The hold ends when the policy no longer matches, or with `/merge-train override <why>`.",
    )


@describe_finding.register
def _inherited_block(finding: InheritedBlock, names: Names) -> FindingText:
    (other,), block = finding.about, finding.block
    match block:
        case BlockingLabel():
            state, step = f"labelled {code(block.label)}", "remove that label there"
        case WipTitle():
            state, step = "work in progress", "take `WIP` out of its title"
        case HeldByPolicy():
            state, step = f"held by {name_policy(block.policy, names)}", "end that hold"
    return FindingText(
        f"Blocked through {names.ref(other)}",
        f"{names.titled(other)} is {state if names.may_show(other.repo) else 'blocked'}, and this "
        "would land its change.",
        f"When it is ready, {step}. An `override` lets only this one pass.",
    )


@describe_finding.register
def _applies(finding: PolicyApplies, names: Names) -> FindingText:
    policy = finding.policy
    approvals = counted(policy.approvals or 0, "approval")
    effects = {
        "queue": "queues it",
        "priority": f"gives it {policy.priority} priority",
        "approvals": f"asks for {approvals}",
        "method": f"lands it by {policy.method}",
    }
    name = name_policy(policy, names)
    title = f"{name[0].upper()}{name[1:]} {listed([effects[it] for it in finding.actions])}"
    floor = "It never asks for fewer than protection does." * ("approvals" in finding.actions)
    if "queue" not in finding.actions:
        return FindingText(title, floor)
    when = (
        "It is queued once for each push, when it is not a draft, is not blocked and has its "
        "reviews."
    )
    outsider = "As its author has no write access, it also needs an approval from someone who has."
    if finding.is_dormant:
        when += (
            " It was opened before the App was installed, so it first needs a new push, an "
            "approval or a label of that policy."
        )
    return FindingText(title, sentences(when, "" if finding.vouches else outsider, floor))


@describe_finding.register
def _unproven(finding: PolicyUnproven, names: Names) -> FindingText:
    if finding.label is None:
        return FindingText(
            "Policies that trust its author do not apply",
            "GitHub does not show that its author made every push to its branch.",
        )
    return FindingText(
        f"The label {code(finding.label)} does not count for policies here",
        "GitHub does not show that it was set for this head and this base by someone with write "
        "access, or by an App under `apps:`.",
        "Someone with write access can remove it and set it again.",
    )


@describe_finding.register
def _unknown(finding: PolicyUnknown, names: Names) -> FindingText:
    return FindingText(
        "Policies that trust its labels or its author do not apply for now",
        "GitHub did not show who set its labels, or who pushed to it.",
        "It is tried again by itself.",
    )
