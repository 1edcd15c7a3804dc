"""Decides which branches a sync joins, and in which order its repositories land."""

from rules.checks.context import CheckContext
from rules.checks.locations import locate
from rules.facts import decide_filter
from rules.keys import Branch, ChangeKey, RepoId
from rules.project import Channel
from rules.rulebook.rule import Rule
from rules.train.state import Train
from rules.vocabulary import RuleKind


def branch_pairs(source: Channel, target: Channel) -> list[tuple[Branch, Branch]]:
    """For each repository in which the two have a branch each: the source's and the target's."""
    pairs = ((source.branch_in(repo), target.branch_in(repo)) for repo in target.branches)
    return [(one, other) for one, other in pairs if one and other and one != other]


def sync_order(context: CheckContext, source: Channel) -> set[tuple[RepoId, RepoId]]:
    """Each repository with one that goes before it, as a change that comes in needs one there."""

    def comes_in(key: ChangeKey) -> bool:
        return locate(context.within(source), key).present and not locate(context, key).present

    def orders(rule: Rule) -> bool:
        return rule.source.trusted and all(map(comes_in, rule.ends))

    across = [
        rule
        for rule in context.all_rules(RuleKind.NEEDS)
        if rule.target and rule.target.repo != rule.subject.repo
        if rule.target.repo in context.project.repos
    ]
    return {(rule.subject.repo, rule.ends[1].repo) for rule in decide_filter(orders, across)}


def has_part_of_a_unit(train: Train, branches: set[Branch]) -> bool:
    """Whether a landing that spans repositories is under way on these branches, or has stopped."""
    landings = ({part.branch for part in it.candidate.parts} for it in train.landings)
    spans = [*(it for it in landings if len(it) > 1), *(it.branches for it in train.branch_holds)]
    return any(not branches.isdisjoint(span) for span in spans)
