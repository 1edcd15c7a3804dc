"""The one-off comments of a plan: it binds, ends, lands, is complete, or closes a pull request."""

from bot.report.markdown import code, link, table, text
from bot.report.names import Names
from rules.keys import CommitKey, PullKey
from rules.plans.record import PendingClose, PlanRecord, PlanResult

BINDS = "The plan now applies as written, in each of its repositories."
ENDED = "The plan has ended, as its block was taken out."


def commits_table(result: PlanResult, names: Names) -> str:
    rows = (
        (
            names.branch(part.branch),
            link(code(part.commit), names.url_of(CommitKey(part.branch.repo, part.commit))),
            code(part.tree),
        )
        for part in result.parts
    )
    return table(("Branch", "Commit", "Tree"), rows)


def checklist(record: PlanRecord) -> str:
    """The checklist, without task boxes, which any writer could tick to no effect."""
    lines = []
    for number, item in enumerate(record.resolved.checklist if record.resolved else (), 1):
        signer = record.signer(item)
        signed = f" (signed off by {text(signer)})" if signer else ""
        lines.append(f"{number}. {'✅' if signer else '⬜'} {text(item)}{signed}")
    return "\n".join(lines)


def how_to_sign(record: PlanRecord) -> str:
    assert record.resolved is not None
    number = record.resolved.checklist.index(record.unsigned[0]) + 1
    return (
        "It is complete once each item of its checklist is signed off for these commits, as with "
        f"{code(f'/merge-train sign-off {number}')}."
    )


def landed(record: PlanRecord, names: Names) -> str:
    assert record.result is not None
    commits = commits_table(record.result, names)
    return "\n\n".join(["### The plan has landed", commits, how_to_sign(record), checklist(record)])


def complete(record: PlanRecord, names: Names) -> str:
    assert record.result is not None
    parts = ["### The plan is complete", commits_table(record.result, names), checklist(record)]
    return "\n\n".join(filter(None, [*parts, "This issue can be closed."]))


def superseded(closing: PendingClose, issue: PullKey, names: Names) -> str:
    verb = "has" if len(closing.successors) == 1 else "have"
    return (
        f"Closed: this is superseded by {names.refs(closing.successors, titled=True)}, which "
        f"{verb} landed. See the plan {names.ref(issue)}."
    )
