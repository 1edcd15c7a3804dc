"""Explains why a unit waits or has left the queue, and what to do about it."""

from collections.abc import Callable

from bot.report import decisions
from bot.report.advice import advise_new_branch, comes_from_channel
from bot.report.findings.train import explain_self_approval
from bot.report.markdown import code, counted, listed, text
from bot.report.names import Names
from bot.report.train import labels, setup_problems
from bot.report.train.phrases import RETRY, branch, checks, fix_advice, may_show, paths, pull
from rules.train.causes import Cause, ReasonCode
from rules.vocabulary import RuleKind

_AGAIN = "Comment `/merge-train` to queue it as it is now."
_STAND_INS = (RuleKind.TWINS, RuleKind.SUPERSEDES, RuleKind.INCLUDES)
_UNJUDGED = {
    "reviewers": "approvals from named teams",
    "pusher": "an approval from someone other than the last pusher, and the bot does not know who "
    "that was; a second approval of this head would settle it",
    "owners": "a code owner's approval, and the bot cannot tell who they are; the organization "
    "permission Members (read) lets it read teams",
}
_UNKNOWN = {
    "access": "who has access",
    "checks": "the results of checks",
    "config": "the config",
    "copies": "the latest changes",
    "git": "the commits",
    "protection": "branch protection",
    "pulls": "pull requests",
    "settings": "the repository's settings",
}


def explain(cause: Cause, names: Names) -> str:
    """One paragraph of Markdown, perhaps with a block after it."""
    return (_EXPLANATIONS.get(cause.code) or setup_problems.EXPLANATIONS[cause.code])(cause, names)


def _short(cause: Cause) -> str:
    return code((cause.commit or "")[:8])


def _no_channel(cause: Cause, names: Names) -> str:
    if cause.branch is None:
        return f"The repository has joined another project. {_AGAIN}"
    return (
        f"The train lands only on a channel's branches, and {branch(cause, names)} is not one of "
        "them. Retarget the pull request, or add the branch under `channels:` in the config."
    )


def _approvals(cause: Cause, names: Names) -> str:
    more = counted(cause.count, "more approval")
    message = f"{pull(cause, names)} needs {more} from people with write access."
    by_author = cause.detail and may_show(cause, names)
    return f"{message} {explain_self_approval(cause.names)}" if by_author else message


def _code_owners(cause: Cause, names: Names) -> str:
    owners = listed([code(name) for name in cause.names], "or")
    who = f": {owners}" if may_show(cause, names) else ""
    return f"{pull(cause, names)} needs the approval of a code owner{who}."


def _rule_unknown(cause: Cause, names: Names) -> str:
    if cause.detail == "threads":
        return (
            f"Branch protection requires every conversation on {pull(cause, names)} to be resolved."
        )
    return (
        f"The bot cannot judge a review rule for {pull(cause, names)}, and never bypasses one. "
        f"Branch protection asks for {_UNJUDGED[cause.detail]}. Merge it by hand, or let GitHub "
        "judge: take away the App's bypass, so that it lands through the API. For a unit of "
        "several repositories, the bot's own check must then not be required."
    )


def _access_lost(cause: Cause, names: Names) -> str:
    queued = f"{text(cause.names[0])} queued {pull(cause, names)}"
    if cause.names[0].endswith("[bot]"):
        return f"{queued}, and the config's `apps` no longer names it. {_AGAIN}"
    return (
        f"{queued}, but no longer has write access. Someone who has it must comment `/merge-train`."
    )


def _unknown(cause: Cause, names: Names) -> str:
    where = f" in {names.repo(cause.branch.repo)}" if cause.branch else ""
    return (
        f"The bot cannot read {_UNKNOWN.get(cause.detail, cause.detail)}{where}, and lands nothing "
        "on a guess. It keeps trying. If GitHub reports no outage, tell whoever runs merge-train."
    )


def _sign_off(cause: Cause, names: Names) -> str:
    commands = listed([code(f"/merge-train sign-off {name}") for name in cause.names])
    return (
        f"Someone with write access must test this candidate, and comment {commands}. Add the "
        "candidate's name, to be sure that you sign the one that you tested."
    )


def _frozen(cause: Cause, names: Names) -> str:
    channel, by = cause.names
    why = f" (“{text(cause.detail)}”)" if cause.detail and may_show(cause, names) else ""
    return (
        f"{code(channel)} was frozen by {text(by)}{why}. Until `/merge-train unfreeze`, only "
        "`/merge-train add hotfix` lands there."
    )


def _held(cause: Cause, names: Names) -> str:
    if any(pull.repo not in names.snapshot.project.repos for pull in cause.others):
        return (
            "A landing stopped halfway, and the rest of it is in a repository that has left the "
            "project. To end the hold, comment `/merge-train cancel` on a pull request that is not "
            "queued."
        )
    return (
        f"A landing stopped halfway, and its branches are held until {names.refs(cause.others)} "
        "has landed too. A fix can pass with `/merge-train add hotfix`."
    )


def _conflict(cause: Cause, names: Names) -> str:
    usual = "Merge the branch into it and resolve that, then comment `/merge-train`."
    return (
        f"{pull(cause, names)} conflicts with {branch(cause, names)}{paths(cause, names)}. "
        f"{fix_advice(cause, names, usual)}"
    )


def _cannot_rebase(cause: Cause, names: Names) -> str:
    trouble = "a merge commit in it has changes of its own, or it amends a head that has landed"
    if cause.commit:
        trouble = f"its commit {_short(cause)} conflicts{paths(cause, names)}"
    fix = fix_advice(cause, names, "Rebase it yourself, then comment `/merge-train`.")
    return f"{pull(cause, names)} cannot be rebased onto {branch(cause, names)}: {trouble}. {fix}"


def _unreadable(cause: Cause, names: Names) -> str:
    if cause.commit:
        return f"GitHub would not give the bot the object {code(cause.commit)}. {RETRY}"
    return (
        f"{pull(cause, names)} shares no history with {branch(cause, names)}. "
        "Put its commits on a branch that starts there."
    )


def describe_failure(cause: Cause, names: Names) -> str:
    """The failed checks, with no advice: in a batch, most units are not to blame."""
    why = f"{checks(cause, names, results=True)} on the test merge for {branch(cause, names)}."
    if any(check.result == "skipped" for check in cause.checks):
        why += (
            " A skipped check does not count as a pass, unless it is listed under "
            "`train: {may_skip: [...]}`."
        )
    return why


def _failed(cause: Cause, names: Names) -> str:
    fix = (
        "Push a fix and comment `/merge-train`, or `/merge-train retry` if the failure was a flake."
    )
    # The cause does not say whose run it was, so each that must not be pushed to is named.
    syncs = [
        f"If the fix is for a sync: {advise_new_branch(each, names)}"
        for each in names.snapshot.open_pulls
        if each.base == cause.branch and comes_from_channel(each, names)
    ]
    return " ".join([describe_failure(cause, names), fix, *syncs])


def _pending(cause: Cause, names: Names) -> str:
    # No links: they change as jobs start, and each change would cost an edit of the comment.
    return f"It waits for {checks(cause, names, linked=False) if cause.checks else 'CI'}."


def _needs(cause: Cause, names: Names) -> str:
    """`with-needs` leaves out what an `after` rule names, or whatever stands in for that."""
    index = names.snapshot.rulebook.index
    rules = [rule for key in cause.others for rule in index.about(key)]
    alike = {*cause.others, *(end for it in rules if it.kind in _STAND_INS for end in it.ends)}
    first = f"{names.refs(cause.others)} must land first. Queue what is not queued"
    if any(
        it.kind is RuleKind.AFTER and it.target == key for key in alike for it in index.about(key)
    ):
        return f"{first}."
    return f"{first}, or comment `/merge-train add with-needs` here."


def _takes_away(cause: Cause, names: Names) -> str:
    goes, stays = map(names.ref, cause.changes)
    tie = "needs it" if RuleKind.NEEDS in cause.names else "is in its unit"
    return (
        f"Landing it would leave {branch(cause, names)} without {goes}, while {stays}, which would "
        f"stay, {tie}. Revert both as one unit, joined by `Take-With:`, or remove the rule. Then "
        "comment `/merge-train`."
    )


_EXPLANATIONS: dict[ReasonCode, Callable[[Cause, Names], str]] = {
    **decisions.EXPLANATIONS,
    ReasonCode.HEAD_MOVED: lambda c, n: (
        f"The head of {pull(c, n)} moved to {_short(c)} after it was queued. {_AGAIN}"
    ),
    ReasonCode.RETARGETED: lambda c, n: f"{pull(c, n)} is now aimed at {branch(c, n)}. {_AGAIN}",
    ReasonCode.RULES_CHANGED: lambda c, n: (
        f"The rules for {pull(c, n)} changed ({listed([*map(code, c.names)])}). {_AGAIN}"
    ),
    ReasonCode.KEYWORDS_CHANGED: lambda c, n: (
        f"The title or description of {pull(c, n)} now closes other issues, or has other trailers, "
        f"than when it was queued, and its author has no write access. {_AGAIN}"
    ),
    ReasonCode.UNIT_CHANGED: lambda c, n: (
        f"{pull(c, n)} must now go with {n.refs(c.others)}. {_AGAIN}"
    ),
    ReasonCode.CLOSED: lambda c, n: (
        f"{pull(c, n)} was {'merged' if c.detail == 'merged' else 'closed'} outside the train. "
        "Comment `/merge-train` on what should still land."
    ),
    ReasonCode.NO_CHANNEL: _no_channel,
    ReasonCode.CANCELLED: lambda c, n: f"It was cancelled on {pull(c, n)}.",
    ReasonCode.REPLACED: lambda c, n: "A newer command took its place.",
    ReasonCode.REOPENED: lambda c, n: f"{pull(c, n)} was closed after it was queued. {_AGAIN}",
    ReasonCode.LABEL_REMOVED: lambda c, n: labels.removed(c.pull, next(iter(c.names), None), n),
    ReasonCode.ACCESS_LOST: _access_lost,
    ReasonCode.POLICY_LAPSED: lambda c, n: (
        f"A policy queued {pull(c, n)}, and none applies to it any more. {_AGAIN}"
    ),
    ReasonCode.HIDDEN_FILES: lambda c, n: (
        f"Merging {pull(c, n)} would make changes{paths(c, n)} that its diff does not show. With "
        f"those, the policies do not let it land. Rebase it on {branch(c, n)}, and queue it again."
    ),
    ReasonCode.OVERRIDE_VOID: lambda c, n: (
        f"{text(c.names[0])} overrode the check of {pull(c, n)}, but no longer has write access. "
        "Someone who has it must comment `/merge-train override <why>` again."
    ),
    ReasonCode.PLAN_EDITED: lambda c, n: (
        "Its plan was edited, and the edit is not adopted yet. The comment on the plan's issue "
        "says how to adopt it."
    ),
    ReasonCode.UNKNOWN: _unknown,
    ReasonCode.DRAFT: lambda c, n: (
        f"{pull(c, n)} is a draft. Nothing is tested until it is marked ready."
    ),
    ReasonCode.BLOCKED: lambda c, n: f"{pull(c, n)} is blocked. Its `merge-train` check says why.",
    ReasonCode.NEEDS: _needs,
    ReasonCode.APPROVALS: _approvals,
    ReasonCode.CHANGES_REQUESTED: lambda c, n: (
        f"{listed([text(name) for name in c.names])} requested changes on {pull(c, n)}. They must "
        "approve it, or their review must be dismissed."
    ),
    ReasonCode.CODE_OWNERS: _code_owners,
    ReasonCode.FRESH_APPROVAL: lambda c, n: (
        f"{pull(c, n)} needs a new approval of its latest commit, from someone who did not push it."
    ),
    ReasonCode.RESOLUTION_UNREVIEWED: lambda c, n: (
        f"{pull(c, n)} has a conflict that the bot resolved as another channel did. Someone with "
        "write access must approve its latest commit."
    ),
    ReasonCode.REVIEW_RULE_UNKNOWN: _rule_unknown,
    ReasonCode.PR_CHECKS: lambda c, n: f"{checks(c, n)} must pass on the head of {pull(c, n)}.",
    ReasonCode.COMBINED_PULL: lambda c, n: (
        f"It lands as {pull(c, n)}, which waits for the reviews and checks that "
        "protection asks of every pull request. Nobody's approval counts for their own change."
    ),
    ReasonCode.SIGN_OFF: _sign_off,
    ReasonCode.GAVE_WAY: lambda c, n: (
        "No sign-off or approval came within `train: {timeout: ...}`, so units that need none go "
        "first. It is built again on top of them: test and approve the new candidate."
    ),
    ReasonCode.FROZEN: _frozen,
    ReasonCode.HELD: _held,
    ReasonCode.PAUSED: lambda c, n: (
        f"{branch(c, n)} fails {checks(c, n)} with nothing merged onto it, so its queue is paused, "
        "and no pull request is taken out for that. A pull request that is queued from now on is "
        "tried first, as it may be the fix. If the runner was at fault, `/merge-train retry` tests "
        "the branch again."
    ),
    ReasonCode.CONFLICT: _conflict,
    ReasonCode.CLASH: lambda c, n: (
        f"It does not merge on top of {n.refs(c.others)}, so it waits until that has landed or "
        "left the queue."
    ),
    ReasonCode.CANNOT_REBASE: _cannot_rebase,
    ReasonCode.CARRIES_REMOVED: lambda c, n: (
        f"{pull(c, n)} was built on commits that have since been removed from {branch(c, n)}, "
        "and would bring them back. "
        + fix_advice(c, n, "Rebase it without them, then comment `/merge-train`.", by_picks=True)
    ),
    ReasonCode.BOT_FAULT: lambda c, n: (
        f"The bot hit an internal error while merging {pull(c, n)}. Tell whoever runs merge-train: "
        f"the error is in its log. {RETRY}"
    ),
    ReasonCode.NOTHING_TO_MERGE: lambda c, n: (
        f"Merging {pull(c, n)} would change nothing, yet its change is not on {branch(c, n)}: it "
        "is empty, or it landed before and was undone. "
        + fix_advice(c, n, "Make the change again in new commits.")
    ),
    ReasonCode.SUBMODULE: lambda c, n: (
        f"{pull(c, n)} points a submodule at a commit of {n.refs(c.others)}, which will land as "
        "another commit. Once it has, the check names the one to pin. To land both as they are, "
        "add `Take-With:`."
    ),
    ReasonCode.UNREADABLE: _unreadable,
    ReasonCode.CHECKS_PENDING: _pending,
    ReasonCode.CHECKS_FAILED: _failed,
    ReasonCode.CHECKS_CANCELLED: lambda c, n: (
        f"{checks(c, n)} was cancelled before it finished. {RETRY}"
    ),
    ReasonCode.TIMED_OUT: lambda c, n: (
        f"{checks(c, n)} did not finish within `train: {{timeout: ...}}`. {RETRY}"
    ),
    ReasonCode.TIP_IN_DOUBT: lambda c, n: (
        f"It failed {checks(c, n)}, as did the one ahead of it in the queue, so {branch(c, n)} is "
        "being tested by itself, in case it is broken."
    ),
    ReasonCode.RETRYING: lambda c, n: (
        f"Run {c.count} did not pass {checks(c, n)}. That may be a flake, so it is run again."
    ),
    ReasonCode.BEHIND_RETRY: lambda c, n: (
        f"It is tested without {n.refs(c.others)}, which failed and is being run again. If that "
        "passes, it lands first, and this is tested on top of it."
    ),
    ReasonCode.TAKES_AWAY: _takes_away,
    ReasonCode.UNDOES_REVERT: lambda c, n: (
        f"{pull(c, n)} would bring {n.refs(c.changes)} back to {branch(c, n)} from "
        "another channel, just after its revert. Land the revert first: the check then says more."
    ),
    ReasonCode.OVERTOOK: lambda c, n: (
        f"It overtook {n.refs(c.others)}, with which it shares no scope."
    ),
    ReasonCode.BASE_MOVED: lambda c, n: f"{branch(c, n)} moved, so it is built and tested again.",
    ReasonCode.PARENT_DIFFERS: lambda c, n: (
        f"GitHub merged {pull(c, n)} as {_short(c)}, with the tested tree but not onto the tested "
        f"commit: someone moved {branch(c, n)} in that moment, and the merge may have undone what "
        "they did. Look at its history, then comment `/merge-train unfreeze`."
    ),
    ReasonCode.TREE_DIFFERS: lambda c, n: (
        f"GitHub merged {pull(c, n)} as {_short(c)}, whose tree is not the one that was tested, so "
        f"the train has stopped on {branch(c, n)}. Test that commit, then comment "
        "`/merge-train unfreeze`."
    ),
}
