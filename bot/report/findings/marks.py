"""Holds, supersession, and rules that are only shown."""

from bot.report.findings.wording import Wording, sentences, word
from bot.report.markdown import code
from bot.report.names import Names
from bot.report.rules import reason, statement
from rules.checks.marks import Carries, Held, Related, Superseded
from rules.findings import Origin


@word.register
def _held(finding: Held, names: Names) -> Wording:
    rule, why = finding.rule, names.why(finding.rule)
    held = f"Held through {names.ref(rule.subject)}" if finding.about else "Held"
    match rule.source.origin:
        case Origin.COMMAND:
            command = f"/merge-train unhold {names.typed(rule.subject) if finding.about else ''}"
            step = f"When it may go, a maintainer comments {code(command)}."
        case Origin.DESCRIPTION:
            where = f" from {names.ref(rule.subject)}" if finding.about else ""
            step = f"When it may go, remove the `Do-Not-Merge:` line{where}."
        case _:
            step = "When it may go, remove the rule."
    detail = (
        f"{names.titled(rule.subject)} is held, and this would land it." if finding.about else ""
    )
    return Wording(f"{held}: {why}" if why else held, detail, step)


@word.register
def _superseded(finding: Superseded, names: Names) -> Wording:
    rule = finding.rule
    if finding.carried:
        old, new = names.ref(finding.carried), names.ref(rule.subject)
        return Wording(
            f"Brings in {old}, which is superseded by {new}",
            sentences(f"{statement(rule, names)}, so that must never land.", reason(rule, names)),
            f"Take that change out of this pull request, as by rebasing it onto {new}. If this "
            f"replaces it too, add {code(f'Supersedes: {names.typed(finding.carried)}')} to the "
            "description.",
            takes_commit=True,
        )
    return Wording(
        f"Superseded by {names.ref(rule.subject)}",
        sentences(f"{statement(rule, names)}, so this must never merge.", reason(rule, names)),
        "Close this pull request. Whatever needs it now waits for its successor.",
    )


@word.register
def _related(finding: Related, names: Names) -> Wording:
    rule = finding.rule
    others = f"See {names.refs(finding.about, titled=True)}."
    return Wording(statement(rule, names, titled=False), sentences(others, reason(rule, names)))


@word.register
def _carries(finding: Carries, names: Names) -> Wording:
    return Wording(
        f"Carries commits of {names.refs(finding.about)}",
        f"So the holds, needs and units of {names.refs(finding.about, titled=True)} bind it too.",
    )
