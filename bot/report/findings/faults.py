"""Lines that did not become rules."""

from bot.report.findings.wording import Wording, sentences, word
from bot.report.markdown import code
from bot.report.names import Names
from bot.report.problems import explain
from bot.report.rules import reason, statement
from rules.book.faults import (
    BadReference,
    Flaw,
    InheritedFault,
    NotFollowed,
    Proposal,
    UnreadableLine,
)
from rules.book.gathering import MOST_LOOKUPS

_FLAWS = {
    Flaw.NO_REPO: (
        "{} names no repository that can be read",
        "Check its spelling, or write `owner/name`. A private one needs the App installed.",
    ),
    Flaw.NO_PULL: ("{} does not exist", "Check the number, and which repository it is in."),
    Flaw.AN_ISSUE: ("{} is an issue", "Name the pull request that resolves it."),
    Flaw.NO_COMMIT: (
        "{} is no commit of that repository",
        "Check that it has been pushed, or give more of its digits.",
    ),
    Flaw.NO_SUBJECT: (
        "This is an issue, so the command must name a pull request",
        "Write it on the pull request, or name one, as in `/merge-train #12 needs #11`.",
    ),
    Flaw.OUTSIDE_PROJECT: (
        "{} is outside the project",
        "Add its repository under `repos:`. Only a need, an `after` or a pair may point outside.",
    ),
    Flaw.OTHER_REPO: (
        "{} is in another repository",
        "A twin, or the commit that a change landed as, is in the change's own repository.",
    ),
    Flaw.NO_CHANNEL: (
        "A rule is limited to {}, which is no longer a channel",
        "Take it back with `/merge-train forget`, and declare it for the channel that is meant.",
    ),
}


@word.register
def _bad_reference(finding: BadReference, names: Names) -> Wording:
    title, step = _FLAWS[finding.flaw]
    if finding.flaw is Flaw.NO_COMMIT and finding.written.startswith("@"):
        return Wording(f"No commit {code(finding.written[1:])} is found", step=step)
    return Wording(title.format(code(finding.written)), step=step)


@word.register
def _unreadable_line(finding: UnreadableLine, names: Names) -> Wording:
    line = f"Line {finding.problem.line}" if finding.problem.line else "A line"
    return Wording(f"{line} of the description cannot be read", explain(finding.problem))


@word.register
def _inherited_fault(finding: InheritedFault, names: Names) -> Wording:
    origin = names.refs(finding.about)
    shown = finding.source is not None and names.may_show(finding.source.repo)
    return Wording(
        f"A rule of {origin} is faulty, and may bind this too",
        sentences(
            f"This takes on the rules of {origin}.",
            f"{word(finding.fault, names).title}." if shown else "",
        ),
        "Correct it where it is written. A merged description cannot be corrected: declare here "
        "what it meant, then use `/merge-train override`.",
    )


@word.register
def _not_followed(finding: NotFollowed, names: Names) -> Wording:
    first, *rest = finding.written
    more = f" and {len(rest):,} more" if rest else ""
    return Wording(
        f"Names {code(first)}{more}, which only a maintainer may name",
        "For an author without write access, merge-train reads no repository of another owner, "
        f"and looks up at most {MOST_LOOKUPS} changes that it does not know yet.",
        "Ask a maintainer to declare it with a command, then take it out of the description.",
    )


@word.register
def _proposal(finding: Proposal, names: Names) -> Wording:
    rule = finding.rule
    return Wording(
        f"Proposal: {statement(rule, names, titled=False)}",
        sentences(
            f"It would affect {names.refs(finding.about or rule.ends, titled=True)},",
            "and its author has no write access there, so it is not in force.",
            reason(rule, names),
        ),
        "A maintainer can declare it with a command; `/merge-train help` lists them.",
    )
