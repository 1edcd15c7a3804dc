"""A change that a plan excludes stays out of its channel, whatever it comes inside."""

from dataclasses import dataclass

from rules.checks.context import CheckContext, ignored_paths
from rules.checks.lineage import lineage_of, superseding_rules
from rules.checks.locations import content_presence
from rules.checks.snapshot import GlobalKey
from rules.content import (
    Change,
    IsAncestor,
    OwnCommits,
    Presence,
    PresenceOn,
    PresenceState,
    UnknownReason,
    Unreadable,
)
from rules.facts import decide_each
from rules.findings import Finding, Severity
from rules.keys import Sha
from rules.pulls import Pull
from rules.rulebook.rule import Rule


@dataclass(frozen=True, kw_only=True)
class Excluded(Finding):
    code = "excluded"
    severity: Severity = Severity.BLOCKED
    rule: Rule
    state: PresenceState = PresenceState.PRESENT
    """How much of the excluded change the pull request holds."""


def exclusion_findings(context: CheckContext, pull: Pull) -> list[Finding]:
    context.read.add(GlobalKey.EXCLUSIONS)
    rules = [
        rule
        for rule in context.snapshot.exclusions
        if rule.subject.repo == pull.key.repo and _may_bind(context, rule)
    ]
    states = decide_each(lambda rule: _brought(context, pull, rule), rules)
    return [
        Excluded(
            rule=rule,
            state=state,
            channel=context.channel.name,
            source=rule.source,
            about=() if rule.subject == pull.key else (rule.subject,),
        )
        for rule, state in zip(rules, states, strict=True)
        if state is not PresenceState.ABSENT
    ]


def _may_bind(context: CheckContext, rule: Rule) -> bool:
    """If its channel has been renamed, any channel may be the one that is meant."""
    gone = context.project.channels.keys().isdisjoint(rule.channels)
    return rule.binds_in(context.channel.name) or (gone and bool(context.channel.name))


def _brought(context: CheckContext, pull: Pull, rule: Rule) -> PresenceState:
    key = rule.subject
    if key == pull.key:
        return PresenceState.PRESENT
    change, target = context.change(key), context.target(pull)
    if change is None:
        return PresenceState.UNKNOWN
    on_branch = content_presence(context, key, target)
    if on_branch.state is PresenceState.PRESENT:
        return PresenceState.ABSENT
    # A successor is the old change mended: it stays out only if it holds all of the old one.
    superseded = bool(superseding_rules(context, key))
    inside = context.facts[PresenceOn(change, pull.head, False, ignored_paths(context, target))]
    forebear = None if superseded else lineage_of(context, pull.key).get(key)
    if forebear:
        whole = forebear.delivered or inside.state is PresenceState.PRESENT
        return PresenceState.PRESENT if whole else PresenceState.PARTIAL
    if inside.doubt is UnknownReason.MISSING_OBJECT:
        return PresenceState.UNKNOWN
    if inside.state not in (PresenceState.PRESENT, PresenceState.PARTIAL):
        return PresenceState.ABSENT
    if inside.state is PresenceState.PARTIAL:
        own = _own_commits(context, context.change_of(pull))
        # An excluded change that was built on other work has that work's lines too.
        common_ground = not own.isdisjoint(_own_commits(context, change))
        harmless = superseded or common_ground or on_branch.state is not PresenceState.ABSENT
        return PresenceState.ABSENT if harmless else PresenceState.PARTIAL
    return (
        PresenceState.ABSENT
        if _predates_undoing(context, pull, inside, on_branch)
        else PresenceState.PRESENT
    )


def _predates_undoing(
    context: CheckContext, pull: Pull, inside: Presence, on_branch: Presence
) -> bool:
    """One that branched off before a revert has the change too, but does not bring it back."""
    if on_branch.state not in (PresenceState.REVERTED, PresenceState.PARTIAL) or not inside.commits:
        return False
    own = _own_commits(context, context.change_of(pull))
    undoing = on_branch.commits if on_branch.state is PresenceState.REVERTED else ()
    has_undoing = context.facts.all(IsAncestor(pull.key.repo, sha, pull.head) for sha in undoing)
    return bool(own) and own.isdisjoint(inside.commits) and not any(has_undoing)


def _own_commits(context: CheckContext, change: Change) -> set[Sha]:
    commits = context.facts[OwnCommits(change)]
    return set() if isinstance(commits, Unreadable) else set(commits)
