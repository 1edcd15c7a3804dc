"""Finds the landed twins that may hold the resolution of a conflict."""

from collections.abc import Collection
from dataclasses import dataclass

from rules.checks.context import CheckContext
from rules.checks.locations import content_presence
from rules.content import Change, PresenceState
from rules.facts import decide_each
from rules.keys import Branch, ChangeKey, Sha, sort_key
from rules.vocabulary import Likeness, RuleKind


@dataclass(frozen=True, slots=True)
class LandedPair:
    """A change that has landed on a branch, and its twin for another."""

    landed: Change
    commit: Sha
    """Where it landed."""
    twin: Change
    twin_has_landed: bool


def find_landed_pairs(
    context: CheckContext, branch: Branch, other: Branch, paths: Collection[str]
) -> list[LandedPair]:
    """Those on `branch` that edit one of the files, oldest first. A part stands for nothing."""

    def pair(ends: tuple[ChangeKey, ChangeKey]) -> LandedPair | None:
        key, twin = ends
        change, twin_change, pull = context.change(key), context.change(twin), context.pull(key)
        if not (change and twin_change) or (pull and pull.is_open):
            return None
        if (context.target_branch(key), context.target_branch(twin)) != (branch, other):
            return None
        if all(file.path not in paths for file in context.changed_files(change)):
            return None
        here, there = content_presence(context, key, branch), content_presence(context, twin, other)
        if here.state is not PresenceState.PRESENT:
            return None
        commit = change.merge_commit or (here.commits or (change.head,))[-1]
        return LandedPair(change, commit, twin_change, there.state is PresenceState.PRESENT)

    rules = [
        (rule.subject, rule.target, rule.likeness is Likeness.PARTIAL)
        for rule in context.all_rules(RuleKind.TWINS)
        if rule.target and rule.subject.repo == branch.repo
    ]
    both_ways = [*rules, *((two, one, partial) for one, two, partial in rules)]
    parts = {(one, two) for one, two, partial in both_ways if partial}
    ends = sorted({it[:2] for it in both_ways} - parts, key=lambda it: [*map(sort_key, it)])
    return list(filter(None, decide_each(pair, ends)))
