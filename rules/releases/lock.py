"""The lock of a release: the train's landings that lead up to its commit."""

from collections.abc import Sequence
from dataclasses import replace

from rules.config.settings import MergeMethod
from rules.keys import Sha
from rules.locks.lock import Disposition, Lock, PinnedPull, landing_lock
from rules.train.candidates import CandidatePart

MOST_PULLS = 150
"""So that the lock leaves most of a release's text to the notes."""


def landings_up_to(
    commit: Sha, since: Sha | None, landed: Sequence[CandidatePart]
) -> list[CandidatePart]:
    """Oldest first, from `since` or from the last commit that the train did not land."""
    by_commit = {part.commit: part for part in landed if part.nonempty}
    chain: list[CandidatePart] = []
    numbers: set[int] = set()
    while commit != since and (part := by_commit.pop(commit, None)):
        own = {merge.pull.number for merge in part.merges}
        if own & numbers or len(own | numbers) > MOST_PULLS:  # A lock names each of them once.
            break
        chain.append(part)
        commit, numbers = part.base, numbers | own
    return chain[::-1]


def release_lock(tip: CandidatePart, chain: Sequence[CandidatePart], url: str, name: str) -> Lock:
    """`tip` is the released commit, as a part that merges nothing."""
    pins: list[PinnedPull] = []
    rewritten = False
    for part in chain:
        own = list(landing_lock(part, url, name).pull_requests)
        if rewritten:  # Its heads may hold squashed commits, which a rebuild by merges lacks.
            at = [pin.disposition for pin in own].index(Disposition.MERGED)
            own[at] = replace(own[at], stacked_on=(*(own[at].stacked_on or ()), part.base))
        pins += own
        rewritten |= any(part.method_of(it) is not MergeMethod.MERGE for it in part.nonempty)
    whole = replace(tip, base=chain[0].base) if chain else tip
    return replace(landing_lock(whole, url, name), pull_requests=tuple(pins))
