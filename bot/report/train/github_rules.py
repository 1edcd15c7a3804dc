"""What a rule that GitHub enforces asks of a pull request."""

from collections.abc import Callable

from bot.report.markdown import code, code_block, listed
from bot.report.names import Names
from bot.report.train.phrases import branch, fix_advice, may_show, pull
from rules.train.causes import Cause, ReasonCode

_WAIVE = "let the App bypass that ruleset, and list the rule under `may_bypass`"


def _rules(cause: Cause, names: Names) -> str:
    shown = may_show(cause, names)
    each = (
        code(note.result) + (f" in the ruleset {code(note.name)}" if shown and note.name else "")
        for note in cause.checks
    )
    return listed(list(dict.fromkeys(each)))


def _behind(cause: Cause, names: Names) -> str:
    cure = fix_advice(cause, names, "Update its branch, and queue it again.")
    return (
        f"{pull(cause, names)} is behind {branch(cause, names)}, which takes only pull requests "
        f"that are up to date. {cure} Or turn off “Require branches "
        "to be up to date before merging”, as the train tests each change on the tip."
    )


def _merge_blocked(cause: Cause, names: Names) -> str:
    return (
        f"GitHub would not merge {pull(cause, names)} yet, and its merge box says why. Only GitHub "
        f"can judge {_rules(cause, names)}."
    )


def _rule_unjudged(cause: Cause, names: Names) -> str:
    return (
        f"GitHub could refuse the merge into {branch(cause, names)} after another repository has "
        f"moved. Only it can judge {_rules(cause, names)}, and it does not tell while the bot's "
        f"required check is blocked, as a unit's is. Merge the unit by hand, or {_WAIVE}."
    )


def _pattern_unmet(cause: Cause, names: Names) -> str:
    commit = f"\n\n{code_block(cause.detail)}" if may_show(cause, names) else ""
    return (
        f"{pull(cause, names)} would bring {branch(cause, names)} a commit that breaks "
        f"{_rules(cause, names)}. Change the commit, or the title for a squash, and queue it "
        "again. If the bot's own words or address are at fault, choose another `method`, widen "
        f"the pattern, or {_WAIVE}.{commit}"
    )


WORDS: dict[ReasonCode, Callable[[Cause, Names], str]] = {
    ReasonCode.BEHIND: _behind,
    ReasonCode.MERGE_BLOCKED: _merge_blocked,
    ReasonCode.RULE_UNJUDGED: _rule_unjudged,
    ReasonCode.PATTERN_UNMET: _pattern_unmet,
}
