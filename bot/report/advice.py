"""Advises where to act: where to commit a fix, and where to write a command."""

import re

from bot.report.markdown import code
from bot.report.names import Names
from rules.language.syntax import SYNTAXES
from rules.pulls import Pull
from rules.rulebook.rule import Rule

OPEN_A_PULL = "Open a pull request for this, from a new branch."
_FOR_A_PULL = re.compile(r"(`/merge-train(?: (?:add|retry|override)\b[^`]*)?`)(?! on )(?: here)?")


def comes_from_channel(pull: Pull, names: Names) -> bool:
    """Whether a push to this pull request would be a push to a channel."""
    return bool(pull.head_branch and names.snapshot.project.channels_of(pull.head_branch))


def advise_new_branch(pull: Pull, names: Names, by_picks: bool = False) -> str:
    """How to replace a pull request that comes from a channel's branch."""
    assert pull.head_branch
    head, base = code(pull.head_branch.name), code(pull.base.name)
    if not (names.may_show(pull.key.repo) and names.may_show(pull.head_branch.repo)):
        head, base = "that branch", "its base"
    # Only a merge of the other channel makes the new one a sync too.
    how = f"cherry-pick what is wanted of {head}" if by_picks else f"merge {head} into it"
    return (
        f"{names.ref(pull.key)} comes from a channel's branch, so commit nothing to it. Start a "
        f"new branch from {base}, {how}, and open a pull request from there instead."
    )


def advise_commit(step: str, pull: Pull | None, names: Names) -> str:
    """Adjusts a step that takes a commit, for a pull request or, with none, for a branch.

    The step starts with a verb.
    """
    if pull and not comes_from_channel(pull, names):
        return step
    where = advise_new_branch(pull, names) if pull else OPEN_A_PULL
    return f"{where} On the new branch, {step[0].lower()}{step[1:]}"


def advise_from_elsewhere(advice: str, pull: str, *, in_plan: bool = False) -> str:
    """Adjusts a pull request's advice for another thread, where its commands would miss it.

    `pull` is its name in Markdown. In its plan's issue, `run` queues it and keeps it in the plan.
    """

    def moved(found: re.Match[str]) -> str:
        queues = in_plan and found[1] == "`/merge-train`"
        return "`/merge-train run`" if queues else f"{found[1]} on {pull}"

    return _FOR_A_PULL.sub(moved, advice)


def advise_forget(rule: Rule, names: Names) -> str:
    """The command that takes the rule back, from any thread of the project."""
    kind = next(syntax.name for syntax in SYNTAXES if syntax.kind is rule.kind)
    target = f" {names.plain_ref(rule.target)}" if rule.target else ""
    return code(f"/merge-train {names.plain_ref(rule.subject)} forget {kind}{target}")
