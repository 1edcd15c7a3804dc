"""Heads that have landed as other commits, by squash or rebase. Git cannot tell those by itself."""

from collections.abc import Sequence

from rules.asking import each
from rules.checks.scene import Scene
from rules.checks.snapshot import LandedHead
from rules.content import Change, PresenceOn, State
from rules.keys import Branch, PullKey, Sha


def landed_heads(scene: Scene, key: PullKey, branch: Branch, own: Sequence[Sha]) -> list[Sha]:
    """Those on the branch that a pull request was built on. They and `own` are oldest first."""
    scene.read.add(branch)
    found = [it for commit in own for it in scene.snapshot.landed_from.get((branch, commit), ())]

    def counts(landed: LandedHead) -> bool:
        tip = scene.tip(branch)
        if tip is None or not scene.has_commit(branch, landed.commit):
            return False
        if landed.pull != key:
            return True
        # Once its own earlier landing has been reverted, all of it is new again.
        change = Change(key.repo, landed.head, landed.commit, landed.commit)
        return scene.facts[PresenceOn(change, tip)].state is not State.REVERTED

    counted = zip(found, each(counts, found), strict=True)
    return list(dict.fromkeys(landed.head for landed, there in counted if there))
