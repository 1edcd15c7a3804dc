"""Tells when a twin has gained changes in review, which a follow-up takes back to the original."""

from dataclasses import dataclass

from rules.checks.context import CheckContext
from rules.checks.locations import is_live
from rules.content import Change
from rules.keys import Branch, ChangeKey, Sha, sort_key
from rules.pulls import Pull
from rules.twins.backlog import live_twins
from rules.twins.branches import PORT_PREFIX, comes_from
from rules.twins.sets import find_twin_sets, verify_twins
from rules.vocabulary import Likeness, RuleKind


@dataclass(frozen=True, slots=True)
class FollowUp:
    """What a twin is measured against: the original, and the follow-ups that it has had."""

    originals: tuple[ChangeKey, ...]
    changes: tuple[Change, ...]
    differs: bool = False
    is_whole: bool = False
    """It stands for all of the originals, and those are final. So any difference is its own."""
    has_extra: bool = False
    adapted_at: Sha | None = None
    """The head of which it was said that it differs on purpose."""
    expected: tuple[str, ...] = ()
    """Files that are meant to differ."""


def find_follow_up(
    context: CheckContext, pull: Pull, there: Branch, own: Pull | None
) -> FollowUp | None:
    """None unless it is a twin of older changes there. `own` is its open follow-up, if any."""

    def counts(context: CheckContext, key: ChangeKey) -> bool:
        return not (own and own.key == key) and is_live(context, key)

    key = pull.key
    sets = find_twin_sets(context, key, context.target(pull), there, counts)
    # From the original's side, the difference would undo what the twin has gained.
    if not sets.theirs or sort_key(sets.ours[0]) < sort_key(sets.theirs[0]):
        return None
    changes = tuple(filter(None, map(context.change, sets.theirs)))
    verified = verify_twins(context, sets)
    if verified is None or key in sets.explained:
        return FollowUp(sets.theirs, changes)
    adapted = [
        head
        for rule in context.rules(key, RuleKind.TWINS)
        if rule.likeness is Likeness.ADAPTED and rule.other_end(key) in sets.theirs
        for end, head in zip(rule.ends, context.snapshot.adapted_for.get(rule, ()), strict=False)
        if end == key
    ]
    is_final = not any(it and it.is_open for it in map(context.pull, sets.theirs))
    return FollowUp(
        sets.theirs,
        changes,
        differs=bool(verified.surpluses),
        is_whole=is_final and len(sets.ours) == 1 and not (adapted or sets.explained),
        has_extra=key in verified.surpluses,
        adapted_at=adapted[-1] if adapted else None,
        expected=verified.expected,
    )


def is_follow_up(context: CheckContext, pull: Pull) -> bool:
    """Whether the bot opened it for the branch where its twin has an older, live twin."""
    if not (comes_from(pull, PORT_PREFIX) and pull.author.endswith("[bot]")):
        return False
    twins = (rule.target for rule in context.rules_of(pull.key, RuleKind.TWINS) if rule.target)
    return any(
        sort_key(other) < sort_key(twin)
        for twin in twins
        for other in live_twins(context, twin, context.target(pull))
    )
