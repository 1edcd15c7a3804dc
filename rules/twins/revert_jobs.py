"""Decides what a revert takes back, and finds what is affected by that."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from rules.checks.context import CheckContext, component_of
from rules.checks.fragment_requirements import ChannelFragments
from rules.checks.lineage import lineage_of, lineage_rules, twins_of
from rules.checks.locations import content_presence, is_live, locate
from rules.content import Change, Evidence, Presence, PresenceState
from rules.facts import decide_each, decide_filter
from rules.fragments.formats import DraftSource, FragmentDraft
from rules.fragments.verdicts import FragmentTarget, check_change
from rules.keys import Branch, ChangeKey, PullKey, RepoId, sort_key
from rules.twins.jobs import with_unit_members
from rules.vocabulary import RuleKind


@dataclass(frozen=True, slots=True)
class AffectedChanges:
    """What stays, or is on its way, and has to do with the changes that a revert takes back."""

    landed_users: tuple[ChangeKey, ...] = ()
    open_users: tuple[ChangeKey, ...] = ()
    landed_twins: tuple[ChangeKey, ...] = ()
    open_twins: tuple[ChangeKey, ...] = ()


def landed_presence(context: CheckContext, key: ChangeKey) -> Presence:
    """Whether the change itself is in this channel. A twin or a successor does not stand in."""
    location = locate(context, key)
    return content_presence(context, key, location.branch) if location.route else location.presence


def is_revertible(presence: Presence) -> bool:
    return presence.state in (PresenceState.PRESENT, PresenceState.PARTIAL)


def landed_members(context: CheckContext, key: PullKey) -> list[ChangeKey]:
    """Those of its unit, and itself, that are still in this channel."""

    def is_there(member: ChangeKey) -> bool:
        pull, presence = context.pull(member), landed_presence(context, member)
        # An open one may be there by chance, in that the branch has the same lines.
        by_chance = pull is not None and pull.is_open and presence.evidence is Evidence.CONTAINED
        return is_revertible(presence) and not by_chance

    return decide_filter(is_there, with_unit_members(context, key))


def _standing_for(context: CheckContext, key: ChangeKey) -> set[ChangeKey]:
    return {key, *locate(context, key).through}


def revert_order(context: CheckContext, members: Sequence[ChangeKey]) -> set[tuple[RepoId, RepoId]]:
    """Each repository with one whose revert goes first: what needs a change leaves before it."""

    def edges(user: ChangeKey) -> list[tuple[RepoId, RepoId]]:
        lineage = lineage_of(context, user)
        kinds = (RuleKind.NEEDS, RuleKind.AFTER)
        rules = [rule for kind in kinds for rule, _ in lineage_rules(context, lineage, kind)]
        needed = (rule.target for rule in rules if rule.target and rule.target.repo != user.repo)
        return [(it.repo, user.repo) for it in needed if _standing_for(context, it) & set(members)]

    return {edge for some in decide_each(edges, members) for edge in some}


def find_affected(context: CheckContext, members: Collection[ChangeKey]) -> AffectedChanges:
    repos = {member.repo for member in members}
    needs = [
        (rule.subject, rule.target)
        for rule in context.all_rules(RuleKind.NEEDS)
        if rule.target and rule.target.repo in repos
    ]
    needs = decide_filter(lambda it: not _standing_for(context, it[1]).isdisjoint(members), needs)
    users = decide_each(lambda need: locate(context, need[0]), needs)
    landed = {key for it in users if it.present for key in it.through or [it.key]}
    awaited: set[ChangeKey] = {key for it in users for key in it.awaited}
    declared = (twins_of(context, member).values() for member in members)
    twins = {twin for groups in declared for group in groups for twin in group}
    live = set(decide_filter(lambda twin: is_live(context, twin), sorted(twins, key=sort_key)))
    unmerged = {twin for twin in live if (pull := context.pull(twin)) and pull.is_open}
    groups = (landed, awaited, live - unmerged, unmerged)
    return AffectedChanges(*(tuple(sorted(it - set(members), key=sort_key)) for it in groups))


def draft_for_revert(
    context: CheckContext, branch: Branch, change: Change, source: DraftSource
) -> FragmentDraft | None:
    """The fragment that the revert's check would ask for, in any channel of its branch."""
    component = component_of(context, branch.repo)
    if component is None or change.base is None:
        return None
    channels = context.project.channels_of(branch)
    required = any(
        name in component.settings.required_in for it in channels for name in it.config_names
    )
    target = FragmentTarget(change.base, required, ChannelFragments(context, branch.repo))
    return check_change(context.facts, component, change, target, source).draft
