"""Tells what reviewers said of a twin, and finds the twins that they turned down."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from rules.checks.context import CheckContext
from rules.checks.lineage import twins_of
from rules.facts import Question, decide_each
from rules.keys import Branch, ChangeKey, PullKey
from rules.pulls import Pull


class ReviewState(StrEnum):
    """What a pull request's reviews come to. The values are public JSON."""

    UNREVIEWED = "unreviewed"
    APPROVED = "approved"
    CHANGES_REQUESTED = "changes_requested"


@dataclass(frozen=True, slots=True)
class StandingReview:
    """A reviewer's last approval or request for changes, which nobody has dismissed."""

    by: str
    state: ReviewState
    url: str


@dataclass(frozen=True, slots=True)
class StandingReviews(Question[tuple[StandingReview, ...]]):
    """Those of people and Apps with write access, oldest first."""

    pull: PullKey
    is_open: bool
    """Makes it another question once the pull request is closed, so that it is asked afresh."""


@dataclass(frozen=True, slots=True)
class Rejection:
    """A twin that was closed, unmerged, while a request for changes stood."""

    twin: PullKey
    by: str
    url: str
    """The review's."""


def deciding_review(context: CheckContext, pull: Pull) -> StandingReview | None:
    """The latest request for changes, else the latest approval."""
    reviews: Sequence[StandingReview] = context.facts[StandingReviews(pull.key, pull.is_open)]
    against = [it for it in reviews if it.state is ReviewState.CHANGES_REQUESTED]
    return next(reversed(against or reviews), None)


def rejection_of(context: CheckContext, twin: ChangeKey) -> Rejection | None:
    pull = context.pull(twin)
    if pull is None or pull.is_open or pull.has_merged:
        return None
    review = deciding_review(context, pull)
    if review is None or review.state is not ReviewState.CHANGES_REQUESTED:
        return None
    return Rejection(pull.key, review.by, review.url)


def find_rejections(context: CheckContext, key: ChangeKey, branch: Branch) -> list[Rejection]:
    """The change's declared twins for this branch that were rejected, oldest first."""
    twins = sorted(it for it in twins_of(context, key).get(branch, ()) if isinstance(it, PullKey))
    return list(filter(None, decide_each(lambda twin: rejection_of(context, twin), twins)))
