"""A change that a plan excludes stays out of its channel, whatever it comes inside."""

from dataclasses import dataclass

from rules.asking import each
from rules.book.rule import Rule
from rules.checks.ignored import ignored_paths
from rules.checks.lineage import lineage_of, supersessions
from rules.checks.scene import Scene
from rules.checks.snapshot import Whole
from rules.checks.standing import content_presence
from rules.content import (
    Change,
    Doubt,
    IsAncestor,
    OwnCommits,
    Presence,
    PresenceOn,
    State,
    Unreadable,
)
from rules.findings import Finding, Severity
from rules.keys import Sha
from rules.pulls import Pull


@dataclass(frozen=True, kw_only=True)
class Excluded(Finding):
    code = "excluded"
    severity: Severity = Severity.BLOCKED
    rule: Rule
    state: State = State.PRESENT
    """How much of the excluded change the pull request holds."""


def exclusion_findings(scene: Scene, pull: Pull) -> list[Finding]:
    scene.read.add(Whole.EXCLUSIONS)
    rules = [
        rule
        for rule in scene.snapshot.exclusions
        if rule.subject.repo == pull.key.repo and _may_bind(scene, rule)
    ]
    states = each(lambda rule: _brought(scene, pull, rule), rules)
    return [
        Excluded(
            rule=rule,
            state=state,
            channel=scene.channel.name,
            source=rule.source,
            about=() if rule.subject == pull.key else (rule.subject,),
        )
        for rule, state in zip(rules, states, strict=True)
        if state is not State.ABSENT
    ]


def _may_bind(scene: Scene, rule: Rule) -> bool:
    """If its channel has been renamed, any channel may be the one that is meant."""
    gone = scene.project.channels.keys().isdisjoint(rule.channels)
    return rule.binds_in(scene.channel.name) or (gone and bool(scene.channel.name))


def _brought(scene: Scene, pull: Pull, rule: Rule) -> State:
    key = rule.subject
    if key == pull.key:
        return State.PRESENT
    change, target = scene.change(key), scene.target(pull)
    if change is None:
        return State.UNKNOWN
    on_branch = content_presence(scene, key, target)
    if on_branch.state is State.PRESENT:
        return State.ABSENT
    # A successor is the old change mended: it stays out only if it holds all of the old one.
    superseded = bool(supersessions(scene, key))
    inside = scene.facts[PresenceOn(change, pull.head, False, ignored_paths(scene, target))]
    forebear = None if superseded else lineage_of(scene, pull.key).get(key)
    if forebear:
        whole = forebear.delivered or inside.state is State.PRESENT
        return State.PRESENT if whole else State.PARTIAL
    if inside.doubt is Doubt.MISSING_OBJECT:
        return State.UNKNOWN
    if inside.state not in (State.PRESENT, State.PARTIAL):
        return State.ABSENT
    if inside.state is State.PARTIAL:
        own = _own_commits(scene, scene.change_of(pull))
        # An excluded change that was built on other work has that work's lines too.
        common_ground = not own.isdisjoint(_own_commits(scene, change))
        harmless = superseded or common_ground or on_branch.state is not State.ABSENT
        return State.ABSENT if harmless else State.PARTIAL
    return State.ABSENT if _predates_undoing(scene, pull, inside, on_branch) else State.PRESENT


def _predates_undoing(scene: Scene, pull: Pull, inside: Presence, on_branch: Presence) -> bool:
    """One that branched off before a revert has the change too, but does not bring it back."""
    if on_branch.state not in (State.REVERTED, State.PARTIAL) or not inside.commits:
        return False
    own = _own_commits(scene, scene.change_of(pull))
    undoing = on_branch.commits if on_branch.state is State.REVERTED else ()
    has_undoing = scene.facts.all(IsAncestor(pull.key.repo, sha, pull.head) for sha in undoing)
    return bool(own) and own.isdisjoint(inside.commits) and not any(has_undoing)


def _own_commits(scene: Scene, change: Change) -> set[Sha]:
    commits = scene.facts[OwnCommits(change)]
    return set() if isinstance(commits, Unreadable) else set(commits)
