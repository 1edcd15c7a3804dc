"""Reads the reviews that stand on a pull request, and knows when to read them again."""

from bot.github import reviews
from bot.github.client import RepoApi
from bot.store.copies.projects import ProjectCopy
from rules.keys import PullKey, RepoId
from rules.twins.rejections import ReviewState, StandingReview, StandingReviews

_STATES = {"APPROVED": ReviewState.APPROVED, "CHANGES_REQUESTED": ReviewState.CHANGES_REQUESTED}


def review_counts(copy: ProjectCopy) -> dict[PullKey, int]:
    """How often each pull request's reviews may have changed since the last sweep."""
    return {
        PullKey(repo, number): count
        for repo, each in copy.repos.items()
        for number, count in (each.cursors.review_counts if each.cursors else ())
    }


class ReviewReader:
    """Answers `StandingReviews` for one resolver, which lasts until a sweep."""

    def __init__(self) -> None:
        self._read_at: dict[StandingReviews, int] = {}
        self._writers: dict[tuple[RepoId, str], bool] = {}

    def outdated(self, copy: ProjectCopy) -> list[StandingReviews]:
        """The questions whose pull request has been reviewed since they were answered."""
        counts = review_counts(copy) if self._read_at else {}
        return [it for it, count in self._read_at.items() if counts.get(it.pull, 0) != count]

    async def read(
        self, api: RepoApi, question: StandingReviews, copy: ProjectCopy
    ) -> tuple[StandingReview, ...]:
        last = {
            review.user.lower(): review
            for review in await reviews.list_on(api, question.pull.number)
            if review.state in (*_STATES, "DISMISSED")
        }
        standing = []
        for review in sorted(last.values(), key=lambda it: it.id):
            if review.state not in _STATES:
                continue
            who = question.pull.repo, review.user
            if who not in self._writers:
                self._writers[who] = await reviews.author_can_push(api, review.user, review.node_id)
            if self._writers[who]:
                standing.append(StandingReview(review.user, _STATES[review.state], review.html_url))
        self._read_at[question] = review_counts(copy).get(question.pull, 0)
        return tuple(standing)
