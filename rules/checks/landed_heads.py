"""Heads that have landed as other commits, by squash or rebase. Git cannot tell those by itself."""

from collections.abc import Sequence
from functools import partial

from rules.checks.context import CheckContext
from rules.checks.snapshot import LandedHead
from rules.content import Change, IsAncestor, PresenceOn, PresenceState
from rules.facts import decide_each
from rules.keys import Branch, PullKey, Sha
from rules.pulls import Pull


def find_landed_heads(
    context: CheckContext, key: PullKey, branch: Branch, own: Sequence[Sha]
) -> list[Sha]:
    """Those on the branch that a pull request was built on. They and `own` are oldest first."""
    context.read.add(branch)
    found = [
        it
        for commit in own
        for it in context.snapshot.landed_by_first_commit.get((branch, commit), ())
    ]
    counted = zip(found, decide_each(partial(_counts, context, key), found), strict=True)
    return list(dict.fromkeys(landed.head for landed, there in counted if there))


def amended_head(context: CheckContext, pull: Pull, branch: Branch) -> LandedHead | None:
    """Its own last head to land there, if a force-push has put another in its place."""
    context.read.add(branch)
    own = (it for it in reversed(context.snapshot.rewritten) if it.pull == pull.key)
    landed = next((it for it in own if it.branch == branch), None)
    if landed is None or not _counts(context, pull.key, landed):
        return None
    asked = (IsAncestor(branch.repo, it, pull.head) for it in (landed.head, landed.commit))
    return None if any(context.facts.all(asked)) else landed


def drops_part_of(context: CheckContext, pull: Pull, landed: LandedHead) -> bool:
    """Whether an amended head lacks something that the landed one brought."""
    return (
        context.facts[PresenceOn(_change_of(landed), pull.head)].state is not PresenceState.PRESENT
    )


def _change_of(landed: LandedHead) -> Change:
    return Change(landed.pull.repo, landed.head, landed.commit, landed.commit)


def _counts(context: CheckContext, key: PullKey, landed: LandedHead) -> bool:
    tip = context.tip(landed.branch)
    if tip is None or not context.has_commit(landed.branch, landed.commit):
        return False
    if landed.pull != key:
        return True
    # Once its own earlier landing has been reverted, all of it is new again.
    return context.facts[PresenceOn(_change_of(landed), tip)].state is not PresenceState.REVERTED
