"""Which changes still need a twin."""

from rules.asking import each
from rules.checks.carrying import synced_branches
from rules.checks.lineage import supersessions, twins_of
from rules.checks.scene import Scene
from rules.checks.standing import is_live, locate
from rules.globs import matches_any
from rules.keys import Branch, ChangeKey, sort_key
from rules.project import Channel
from rules.pulls import Pull
from rules.twins.lookalikes import fingerprint_of, paths_of
from rules.twins.sets import expected_differences
from rules.vocabulary import Kind


def promoted_to(scene: Scene) -> Channel | None:
    name = scene.snapshot.membership.channel(scene.channel.name).promotes_to
    return scene.project.channels.get(name or "")


def live_twins(scene: Scene, key: ChangeKey, branch: Branch) -> list[ChangeKey]:
    declared = sorted(twins_of(scene, key).get(branch, ()), key=sort_key)
    live = each(lambda twin: is_live(scene, twin), declared)
    return [twin for twin, counts in zip(declared, live, strict=True) if counts]


def is_excused(scene: Scene, key: ChangeKey, target: Channel) -> bool:
    """Someone has said `Twin: none`, for either channel."""
    rules = (*scene.rules_of(key, Kind.TWINS), *scene.within(target).rules_of(key, Kind.TWINS))
    return any(rule.target is None for rule in rules)


def wants_twin(scene: Scene, pull: Pull, target: Channel) -> bool:
    """`scene` is within the pull request's own channel."""
    key, here, there = pull.key, scene.target(pull), target.branch_in(pull.key.repo)
    if there is None or there == here or is_excused(scene, key, target):
        return False
    if live_twins(scene, key, there) or supersessions(scene, key) or synced_branches(scene, pull):
        return False
    paths, expected = paths_of(scene, pull), expected_differences(scene, here, there)
    if paths is not None and all(matches_any(expected, path) for path in paths):
        return False
    standing = locate(scene.within(target), key)
    return not (standing.present or standing.coming or _reverts_unported(scene, pull, target))


def _reverts_unported(scene: Scene, pull: Pull, target: Channel) -> bool:
    """It undoes a change that the target never got, and is not about to get."""
    snapshot, here, paths = scene.snapshot, scene.target(pull), paths_of(scene, pull)
    # A new merge moves this branch, which has been read, so none of these need be.
    merged = [
        other
        for key in snapshot.with_paths.get(paths or frozenset(), ())
        if (other := snapshot.pulls[key]).has_merged
        if other.base == here and key < pull.key
    ]
    if not merged:
        return False
    own, *others = each(lambda one: fingerprint_of(scene, one), [pull, *merged])
    if own is None or own.done == own.undone:
        return False
    # A revert of a revert brings the change back, so only an even run nets to nothing.
    prints = zip(merged, others, strict=True)
    run = [other for other, found in prints if found and found.done in (own.done, own.undone)]
    if len(run) % 2 == 0 or others[merged.index(run[0])] == own:
        return False
    standing = locate(scene.within(target), run[0].key)
    return not (standing.present or standing.begun or standing.awaited or standing.presence.missing)
