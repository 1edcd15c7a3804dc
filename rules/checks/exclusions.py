"""Keeps a change that a plan excludes out of its channel, even inside another pull request."""

from dataclasses import dataclass

from rules.checks.context import CheckContext
from rules.checks.lineage import lineage_of, superseding_rules
from rules.checks.locations import content_presence
from rules.checks.snapshot import GlobalKey
from rules.content import IsAncestor, Presence, PresenceState, UnknownReason
from rules.facts import decide_each
from rules.findings import Finding, Severity
from rules.pulls import Pull
from rules.rulebook.rule import Rule


@dataclass(frozen=True, kw_only=True)
class Excluded(Finding):
    """The pull request is, or contains, a change that a plan excludes."""

    code = "excluded"
    severity: Severity = Severity.BLOCKED
    rule: Rule
    state: PresenceState = PresenceState.PRESENT
    """How much of the excluded change the pull request holds."""


def exclusion_findings(context: CheckContext, pull: Pull) -> list[Finding]:
    context.read.add(GlobalKey.EXCLUSIONS)
    in_repo = (rule for rule in context.snapshot.exclusions if rule.subject.repo == pull.key.repo)
    rules = [rule for rule in in_repo if _may_bind(context, rule)]
    states = decide_each(lambda rule: _included_state(context, pull, rule), rules)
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
    """Whether the exclusion applies here. If its channel was renamed, any channel may be meant."""
    gone = context.project.channels.keys().isdisjoint(rule.channels)
    return rule.binds_in(context.channel.name) or (gone and bool(context.channel.name))


def _included_state(context: CheckContext, pull: Pull, rule: Rule) -> PresenceState:
    """How much of the excluded change the pull request would land."""
    key = rule.subject
    if key == pull.key:
        return PresenceState.PRESENT
    change, target = context.change(key), context.target(pull)
    if change is None:
        return PresenceState.UNKNOWN
    there = content_presence(context, key, target)
    if there.state is PresenceState.PRESENT:
        return PresenceState.ABSENT
    # A successor is the old change fixed: it stays out only if it holds all of the old one.
    superseded = bool(superseding_rules(context, key))
    inside = context.presence_at(change, pull.head, target)
    member = None if superseded else lineage_of(context, pull.key).get(key)
    if member:
        whole = member.lands_whole or inside.state is PresenceState.PRESENT
        return PresenceState.PRESENT if whole else PresenceState.PARTIAL
    if inside.doubt is UnknownReason.MISSING_OBJECT:
        return PresenceState.UNKNOWN
    if inside.state is PresenceState.PARTIAL:
        own = context.own_commits(context.change_of(pull))
        # An excluded change that was built on other work has that work's lines too.
        shares_commits = not own.isdisjoint(context.own_commits(change))
        harmless = superseded or shares_commits or there.state is not PresenceState.ABSENT
        return PresenceState.ABSENT if harmless else PresenceState.PARTIAL
    if inside.state is PresenceState.PRESENT and not _predates_revert(context, pull, inside, there):
        return PresenceState.PRESENT
    return PresenceState.ABSENT


def _predates_revert(context: CheckContext, pull: Pull, inside: Presence, there: Presence) -> bool:
    """Whether it branched off before a revert: it has the change, but does not bring it back."""
    if there.state not in (PresenceState.REVERTED, PresenceState.PARTIAL) or not inside.commits:
        return False
    own = context.own_commits(context.change_of(pull))
    reverts = there.commits if there.state is PresenceState.REVERTED else ()
    has_revert = context.facts.all(IsAncestor(pull.key.repo, sha, pull.head) for sha in reverts)
    return bool(own) and own.isdisjoint(inside.commits) and not any(has_revert)
