"""Finds heads that landed as other commits, by squash or rebase, which git alone cannot tell."""

from collections.abc import Sequence
from functools import partial

from rules.checks.context import CheckContext
from rules.checks.snapshot import LandedHead
from rules.content import Change, IsAncestor, PresenceOn, PresenceState
from rules.facts import decide_filter
from rules.keys import Branch, PullKey, Sha
from rules.pulls import Pull


def find_landed_heads(
    context: CheckContext, key: PullKey, branch: Branch, own: Sequence[Sha]
) -> list[Sha]:
    """The landed heads that a pull request was built on. They and `own` are oldest first."""
    context.read.add(branch)
    by_first_commit = context.snapshot.landed_by_first_commit
    found = [it for commit in own for it in by_first_commit.get((branch, commit), ())]
    still_there = decide_filter(partial(_is_still_landed, context, key), found)
    return list(dict.fromkeys(landed.head for landed in still_there))


def amended_head(context: CheckContext, pull: Pull, branch: Branch) -> LandedHead | None:
    """The pull request's last head to land on the branch, if a force push has replaced it."""
    context.read.add(branch)
    own = (it for it in reversed(context.snapshot.landed_heads) if it.pull == pull.key)
    landed = next((it for it in own if it.branch == branch), None)
    if landed is None or not _is_still_landed(context, pull.key, landed):
        return None
    asked = (IsAncestor(branch.repo, it, pull.head) for it in (landed.head, landed.commit))
    return None if any(context.facts.all(asked)) else landed


def drops_part_of(context: CheckContext, pull: Pull, landed: LandedHead) -> bool:
    """Whether an amended head lacks something that the landed one brought."""
    presence = context.facts[PresenceOn(_change_of(landed), pull.head)]
    return presence.state is not PresenceState.PRESENT


def _change_of(landed: LandedHead) -> Change:
    return Change(landed.pull.repo, landed.head, landed.commit, landed.commit)


def _is_still_landed(context: CheckContext, key: PullKey, landed: LandedHead) -> bool:
    tip = context.tip(landed.branch)
    if tip is None or not context.has_commit(landed.branch, landed.commit):
        return False
    if landed.pull != key:
        return True
    # Once its own earlier landing has been reverted, all of it is new again.
    return context.facts[PresenceOn(_change_of(landed), tip)].state is not PresenceState.REVERTED
