"""Words the findings on lines that did not become rules."""

from bot.report.findings.wording import FindingText, describe_finding, sentences
from bot.report.markdown import code
from bot.report.names import Names
from bot.report.problems import explain_problem
from rules.language.syntax import SYNTAXES
from rules.rulebook import faults
from rules.rulebook.builder import MAX_LOOKUPS
from rules.rulebook.faults import BadReferenceCause, LapseCause

_BAD_REFERENCES = {
    BadReferenceCause.NO_REPO: (
        "{} names no repository that can be read",
        "Check its spelling, or write `owner/name`. A private one needs the App installed.",
    ),
    BadReferenceCause.NO_PULL: (
        "{} does not exist",
        "Check the number, and which repository it is in.",
    ),
    BadReferenceCause.AN_ISSUE: ("{} is an issue", "Name the pull request that resolves it."),
    BadReferenceCause.NO_COMMIT: (
        "{} is not a commit of that repository",
        "Check that it has been pushed, or give more of its digits.",
    ),
    BadReferenceCause.NO_SUBJECT: (
        "This is an issue, so the command must name a pull request",
        "Write it on the pull request, or name one, as in `/merge-train #12 needs #11`.",
    ),
    BadReferenceCause.OUTSIDE_PROJECT: (
        "{} is outside the project",
        "Add its repository under `repos:`. Only `needs`, `after` and `pairs-with` may point "
        "outside.",
    ),
    BadReferenceCause.OTHER_REPO: (
        "{} is in another repository",
        "A twin, or the commit that a change landed as, is in the change's own repository.",
    ),
    BadReferenceCause.NO_CHANNEL: (
        "A rule is limited to {}, which is no longer a channel",
        "Remove it with `/merge-train forget`, and declare it for the channel that is meant.",
    ),
}

_LAPSES = {
    LapseCause.ACCESS_UNKNOWN: "Its author's access cannot be read",
    LapseCause.NO_ACCESS: "Its author has lost write access",
    LapseCause.REPO_LEFT: "It came from a repository that is no longer part of this project",
    LapseCause.FAULTY_LINE: "Its description cannot be read as it was",
}
_COMMANDS = {syntax.kind: syntax.name for syntax in SYNTAXES if syntax.kind}


@describe_finding.register
def _bad_reference(finding: faults.BadReference, names: Names) -> FindingText:
    title, step = _BAD_REFERENCES[finding.flaw]
    if finding.flaw is BadReferenceCause.NO_COMMIT and finding.written.startswith("@"):
        return FindingText(f"Commit {code(finding.written[1:])} was not found", step=step)
    return FindingText(title.format(code(finding.written)), step=step)


@describe_finding.register
def _unreadable_line(finding: faults.UnreadableLine, names: Names) -> FindingText:
    problem = finding.problem
    line = f"Line {problem.line}" if problem.line else "A line"
    return FindingText(f"{line} of the description cannot be read", explain_problem(problem))


@describe_finding.register
def _inherited_fault(finding: faults.InheritedFault, names: Names) -> FindingText:
    origin = names.refs(finding.about)
    shown = finding.source is not None and names.may_show(finding.source.repo)
    return FindingText(
        f"A rule of {origin} has an error, and may apply to this too",
        sentences(
            f"This takes on the rules of {origin}.",
            f"{describe_finding(finding.fault, names).title}." if shown else "",
        ),
        "Correct it where it is written. A merged description cannot be corrected: declare here "
        "what it meant, then use `/merge-train override <why>`.",
    )


@describe_finding.register
def _not_followed(finding: faults.ReferencesNotFollowed, names: Names) -> FindingText:
    first, *rest = finding.written
    more = f" and {len(rest):,} more" if rest else ""
    return FindingText(
        f"Names {code(first)}{more}, which only someone with write access may name",
        "For an author without write access, merge-train reads no repository of another owner, "
        f"and looks up at most {MAX_LOOKUPS} changes that it does not know yet.",
        "Have someone with write access declare it with a command, then take it out of the "
        "description.",
    )


@describe_finding.register
def _proposal(finding: faults.ProposedRule, names: Names) -> FindingText:
    rule = finding.rule
    return FindingText(
        f"Proposal: {names.rule(rule, titled=False)}",
        sentences(
            f"It would affect {names.refs(finding.about or rule.ends, titled=True)},",
            "and its author has no write access there, so it is not in force.",
            names.reason(rule),
        ),
        "Someone with write access can declare it in a comment. `/merge-train help` lists the "
        "commands.",
    )


@describe_finding.register
def _access_unknown(finding: faults.AccessUnknown, names: Names) -> FindingText:
    return FindingText(
        f"The access of the author of {names.ref(finding.about[0])} cannot be read",
        "A rule in its description applies here if they have write access, and GitHub keeps "
        "refusing to say whether they do.",
        "It is tried again every few minutes, or at once with Re-run.",
    )


@describe_finding.register
def _lapsed_rule(finding: faults.LapsedRule, names: Names) -> FindingText:
    rule, members = finding.rule, names.snapshot.project.repos
    other, kind = rule.other_end(finding.on), _COMMANDS[rule.kind]
    in_project = all(end.repo in members for end in rule.ends)
    if in_project:
        target = f" {names.plain_ref(rule.target)}" if rule.target else ""
        command = f"{names.plain_ref(rule.subject)} forget {kind}{target}"
        history = f"Until now, {names.rule(rule)}."
    else:
        command = f"{names.plain_ref(finding.on)} forget {kind}"
        history = f"A {code(kind)} rule bound {names.ref(finding.on)}."
    named = f"with {names.ref(other)}" if other and in_project else f"of {names.ref(finding.on)}"
    again = "declare it by command" if in_project else "bring that repository back"
    return FindingText(
        f"Waits for a decision on a rule {named}",
        sentences(history, f"{_LAPSES[finding.lapse]}, and nobody has removed the rule."),
        f"To end it, comment {code(f'/merge-train {command}')}. To keep it, {again}.",
    )
