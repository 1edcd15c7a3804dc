"""A change that a plan excludes stays out of its channel, whatever it comes inside."""

from dataclasses import dataclass

from rules.asking import each
from rules.book.rule import Rule
from rules.checks.ignored import ignored_paths
from rules.checks.lineage import lineage_of, supersessions
from rules.checks.scene import Scene
from rules.checks.snapshot import Whole
from rules.checks.standing import content_presence
from rules.content import Doubt, IsAncestor, OwnCommits, Presence, PresenceOn, State, Unreadable
from rules.findings import Finding, Severity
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
        if rule.subject.repo == pull.key.repo and rule.binds_in(scene.channel.name)
    ]
    states = each(lambda rule: _brought(scene, pull, rule), rules)
    return [
        Excluded(
            rule=rule,
            state=state,
            severity=Severity.WARNING if state is State.PARTIAL else Severity.BLOCKED,
            channel=scene.channel.name,
            source=rule.source,
            about=() if rule.subject == pull.key else (rule.subject,),
        )
        for rule, state in zip(rules, states, strict=True)
        if state is not State.ABSENT
    ]


def _brought(scene: Scene, pull: Pull, rule: Rule) -> State:
    key = rule.subject
    if key == pull.key:
        return State.PRESENT
    change, target = scene.change(key), scene.target(pull)
    if change is None:
        return State.UNKNOWN
    on_branch = content_presence(scene, key, target).state
    if on_branch is State.PRESENT:
        return State.ABSENT
    # A successor is often the mended change, so only its content can tell.
    forebear = lineage_of(scene, pull.key).get(key)
    if forebear and forebear.delivered and not supersessions(scene, key):
        return State.PRESENT
    inside = scene.facts[PresenceOn(change, pull.head, False, ignored_paths(scene, target))]
    if inside.doubt is Doubt.MISSING_OBJECT:
        return State.UNKNOWN
    if inside.state is State.PARTIAL:
        # What was built on this pull request holds this one's lines too.
        built_on = scene.facts[IsAncestor(key.repo, pull.head, change.head)]
        return State.ABSENT if built_on or on_branch is State.PARTIAL else State.PARTIAL
    if inside.state is not State.PRESENT:
        return State.ABSENT
    undone = on_branch in (State.REVERTED, State.PARTIAL)
    return State.ABSENT if undone and not _by_own_commits(scene, pull, inside) else State.PRESENT


def _by_own_commits(scene: Scene, pull: Pull, inside: Presence) -> bool:
    """One that branched off before a revert has the change too, but does not bring it back."""
    own = scene.facts[OwnCommits(scene.change_of(pull))]
    return isinstance(own, Unreadable) or not inside.commits or bool({*own} & {*inside.commits})
