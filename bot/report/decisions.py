"""Words people's decisions: a force, an override or a hold, and the taking back of one."""

from collections.abc import Callable, Sequence

from bot.report.markdown import code, listed, text
from bot.report.names import Names
from bot.report.train.phrases import branch, checks, may_show, pull
from rules.findings import RuleSource, SourceKind
from rules.keys import PullKey
from rules.rulebook.rule import Rule
from rules.train.causes import Cause, ReasonCode
from rules.train.events import EventKind
from rules.train.untested import IN_DOUBT
from rules.vocabulary import RuleKind

OTHERS_HOLD = (
    "That would lift someone else's hold on your own change, which needs admin rights. Nothing was "
    "changed. Ask whoever held it, or another maintainer."
)
NO_OVERRIDE = (
    "There is no override to forget. For another pull request's, name it: "
    "`/merge-train #12 forget override`."
)
FORCE_TERMS = (
    "It lands by itself and at these commits, once its reviews and rules allow. "
    "`/merge-train cancel` stops it until then."
)
TIP_IS_NEXT = "Until CI has tested the branch, only `force` lands anything there."


def _why(cause: Cause, names: Names) -> str:
    return f" (“{text(cause.detail)}”)" if cause.detail and may_show(cause, names) else ""


def _override(cause: Cause, names: Names) -> str:
    by, *codes = cause.names
    what = listed([code(it) for it in codes]) if codes else "the check"
    return f"{text(by)} overrode {what} on {pull(cause, names)}{_why(cause, names)}."


def _rule(cause: Cause, names: Names) -> str:
    (kind, *channels), (subject, *target) = cause.names, cause.changes
    source = RuleSource(SourceKind.COMMAND, subject.repo)
    rule = Rule(RuleKind(kind), subject, next(iter(target), None), source, channels=tuple(channels))
    return f"{names.rule(rule, titled=False)}{_why(cause, names)}."


def _untested(cause: Cause, names: Names) -> str:
    where, pulls = branch(cause, names), names.refs(cause.others)
    why = (
        f"{where} may be untested: {pulls} was forced, then closed in the queue, and the bot "
        "cannot rule out that it had landed."
        if cause.detail == IN_DOUBT
        else f"{where} is **not tested** since `force` was used on {pulls}."
    )
    return (
        f"{why} {TIP_IS_NEXT} The bot tries every half hour, and at once after "
        "`/merge-train retry` on a queued pull request."
    )


def _force_refused(cause: Cause, names: Names) -> str:
    where = f"the head of {pull(cause, names)}" if cause.pull else "the commit that lands"
    return (
        f"GitHub would refuse to move {branch(cause, names)}: its protection wants "
        f"{checks(cause, names)} to have passed on {where}, and the bot never posts another App's "
        "check. Require that in a ruleset which the App may bypass, or lift it until CI is back. "
        "Then comment `/merge-train force <why>`."
    )


def _repo(cause: Cause, names: Names) -> str:
    assert cause.branch
    return code(names.repo(cause.branch.repo))


EXPLANATIONS: dict[ReasonCode, Callable[[Cause, Names], str]] = {
    ReasonCode.FORCED: lambda c, n: f"**Not tested:** {text(c.names[0])} forced it{_why(c, n)}.",
    ReasonCode.PASSED_FREEZE: lambda c, n: (
        f"It passed the freeze of {code(c.names[0])} by {text(c.names[1])}{_why(c, n)}."
    ),
    ReasonCode.OVERRIDE: _override,
    ReasonCode.RULE: _rule,
    ReasonCode.OWN_OVERRIDE: lambda c, n: (
        f"{text(c.names[0])} overrode someone else's hold on their own change in {pull(c, n)}, and "
        "is not an admin there. Another maintainer must comment `/merge-train override <why>`."
    ),
    ReasonCode.FORCE_OFF: lambda c, n: (
        f"The config turns `force` off for {_repo(c, n)}, by `train: {{force: false}}`. "
        "`/merge-train add hotfix` goes first and passes a freeze, but waits for CI."
    ),
    ReasonCode.NOT_ADMIN: lambda c, n: (
        f"`force` needs admin rights in {_repo(c, n)}, which {text(c.names[0])} does not have. Ask "
        "someone who is an admin of every repository that it lands in."
    ),
    ReasonCode.FORCE_REFUSED: _force_refused,
    ReasonCode.UNTESTED: _untested,
}


def describe_past(kind: EventKind, cause: Cause, names: Names) -> str | None:
    """For the history, where a cause's usual words would ask for what the event has settled."""
    match kind, cause.code:
        case EventKind.UNFROZEN, ReasonCode.FROZEN:
            return f"{code(cause.names[0])} is open again."
        case EventKind.SIGNED_OFF, ReasonCode.SIGN_OFF:
            what = code(cause.names[0]) if may_show(cause, names) else "An item"
            return f"{what} was signed off."
        case EventKind.RESUMED, ReasonCode.UNTESTED:
            return f"{branch(cause, names)} has passed CI since `force` was used there."
        case EventKind.UNHELD | EventKind.FORGOTTEN, _:
            return f"Taken back: {EXPLANATIONS[cause.code](cause, names)}"
    return None


def overrides_forgotten(causes: Sequence[Cause], landed: Sequence[PullKey], names: Names) -> str:
    lines = "\n".join(f"- {_override(cause, names)}" for cause in causes)
    end = "What was waived blocks again, in the queue too."
    if landed:
        end = f"That comes too late to stop {names.refs(landed)}. To undo a landing, revert it."
    return f"Forgotten:\n\n{lines}\n\n{end}"
