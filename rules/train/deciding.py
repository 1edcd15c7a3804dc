"""What the gate's decision on a candidate does to the train."""

from dataclasses import replace
from functools import partial

from rules.train import landing, queueing, testing
from rules.train.events import Update
from rules.train.gate import Proceed, Reject, Retest
from rules.train.state import Candidate, Child, Train


def heed(
    train: Train,
    candidate: Candidate,
    decision: Proceed | Retest | Reject,
    children: tuple[Child, ...] = (),
) -> Update:
    """Record the intent to land it, or take that back and note what stands in its way."""
    # The gate has read the tips, so a need that the copies do not show has not landed.
    needs = {pull for entry in train.entries_in(candidate) for pull in entry.just_met}
    update = queueing.leave_to_copies(train, needs)
    judge = partial(queueing.judged, standings=decision.standings)
    if isinstance(decision, Proceed):
        intend = partial(
            landing.intend, candidate=candidate, children=children, by_api=decision.by_api
        )
        return update.then(judge).then(intend)
    cause = decision.cause if isinstance(decision, Reject) else None
    update = update.then(partial(landing.withdraw, number=candidate.id, cause=cause)).then(judge)
    if isinstance(decision, Retest):
        return update.then(partial(testing.withdrawn, candidate=candidate))
    if decision.verdict:
        update = update.then(partial(testing.tested, number=candidate.id, verdict=decision.verdict))
    signed = tuple(it for it in update.train.sign_offs if it not in decision.void)
    return replace(update, train=replace(update.train, sign_offs=signed))
