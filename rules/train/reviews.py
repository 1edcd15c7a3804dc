"""Judges whether a pull request has the reviews that its branch requires.

The App may be able to push past every review rule, so it judges them itself, and stops at one
that it cannot judge.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from rules.keys import PullKey, Sha
from rules.train.causes import Cause, ReasonCode
from rules.train.protection import ReviewRules

Authors = frozenset[str | None]
"""Who wrote one change, in lower case. None stands for someone who is not known."""


@dataclass(frozen=True, slots=True)
class Review:
    """One review of a pull request."""

    by: str
    state: str
    commit: Sha | None
    node_id: str = ""
    at: datetime | None = None


@dataclass(frozen=True, slots=True)
class ReviewFacts:
    """All that it takes to judge one pull request's reviews."""

    pull: PullKey
    head: Sha
    author: str
    reviews: Sequence[Review] = ()
    """Oldest first, and only from people with write access."""
    pusher: str | None = None
    """Who pushed the head, if the bot knows."""
    has_threads: bool = False
    owners: Sequence[tuple[str, ...]] | None = ()
    """For the changed files, each distinct list of owners. None if they cannot be worked out."""
    teams: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """The members of those teams that the App may read. Everything is in lower case."""
    authors: Sequence[Authors] = ()
    """Where the bot opened it: those of each change that it holds."""

    @property
    def latest(self) -> dict[str, Review]:
        """Each reviewer's last verdict."""
        return {
            review.by.lower(): review
            for review in self.reviews
            if review.state in ("APPROVED", "CHANGES_REQUESTED", "DISMISSED")
            and review.by.lower() != self.author.lower()
        }

    @property
    def approvers(self) -> set[str]:
        return {login for login, it in self.latest.items() if it.state == "APPROVED"}

    @property
    def approving_authors(self) -> tuple[str, ...]:
        own = (login for login in self.approvers if any(login in some for some in self.authors))
        return tuple(sorted(self.latest[login].by for login in own))

    @property
    def may_be_self_approved(self) -> bool:
        unknown = any(None in some for some in self.authors)
        return bool(self.approving_authors or (unknown and self.approvers))


def find_review_waits(rules: ReviewRules, pull: ReviewFacts) -> tuple[Cause, ...]:
    """The reviews that it lacks. No author's approval counts for their own change."""
    for authors in pull.authors or [frozenset()]:
        others = pull.approvers - authors
        # An unknown author may be any one of them.
        doubts = [others - {login} for login in sorted(others)] if None in authors else []
        for approved in (others, *doubts):
            if waits := _waits(rules, pull, approved):
                return tuple(_with_authors(wait, pull, approved) for wait in waits)
    return ()


def is_about_approvers(wait: Cause) -> bool:
    """Whether it would take another person's approval."""
    if wait.code is ReasonCode.REVIEW_RULE_UNKNOWN:
        return wait.detail in ("owners", "reviewers")
    return wait.code in (ReasonCode.APPROVALS, ReasonCode.FRESH_APPROVAL, ReasonCode.CODE_OWNERS)


def _with_authors(wait: Cause, pull: ReviewFacts, approved: set[str]) -> Cause:
    """Says why an approval that people can see was not counted."""
    if wait.code is not ReasonCode.APPROVALS or approved == pull.approvers:
        return wait
    return replace(wait, names=pull.approving_authors, detail="author")


def _waits(rules: ReviewRules, pull: ReviewFacts, approved: set[str]) -> tuple[Cause, ...]:
    latest = pull.latest
    against = sorted(it.by for it in latest.values() if it.state == "CHANGES_REQUESTED")
    fresh = {login for login in approved if latest[login].commit == pull.head}
    counted = fresh if rules.dismiss_stale else approved
    waits = []
    if against:
        waits.append(Cause(ReasonCode.CHANGES_REQUESTED, pull=pull.pull, names=tuple(against)))
    if len(counted) < rules.approvals:
        only_stale = len(approved) >= rules.approvals
        code = ReasonCode.FRESH_APPROVAL if only_stale else ReasonCode.APPROVALS
        waits.append(Cause(code, pull=pull.pull, count=rules.approvals - len(counted)))
    elif rules.last_push:
        waits += _last_push(pull, fresh)
    if rules.code_owners:
        waits += _code_owners(pull, counted)
    if rules.resolved_threads and pull.has_threads:
        waits.append(_unknown(pull, "threads"))
    if rules.named_reviewers:
        waits.append(_unknown(pull, "reviewers"))
    return tuple(waits)


def _unknown(pull: ReviewFacts, rule: str, names: tuple[str, ...] = ()) -> Cause:
    return Cause(ReasonCode.REVIEW_RULE_UNKNOWN, pull=pull.pull, detail=rule, names=names)


def _last_push(pull: ReviewFacts, fresh: set[str]) -> list[Cause]:
    if not fresh - {(pull.pusher or "").lower()}:
        return [Cause(ReasonCode.FRESH_APPROVAL, pull=pull.pull, count=1)]
    # Of two approvers, at least one is not the pusher.
    return [_unknown(pull, "pusher")] if pull.pusher is None and len(fresh) < 2 else []


def _code_owners(pull: ReviewFacts, approvers: set[str]) -> list[Cause]:
    if pull.owners is None:
        return [_unknown(pull, "owners")]
    waits = []
    for owners in pull.owners:
        people: set[str] = set()
        unread = []
        for owner in map(str.lower, owners):
            if owner in pull.teams:
                people |= pull.teams[owner]
            elif owner.startswith("@") and "/" not in owner:
                people.add(owner[1:])
            else:
                unread.append(owner)
        if people & approvers:
            continue
        if unread and approvers:
            waits.append(_unknown(pull, "owners", tuple(unread)))
        else:
            waits.append(Cause(ReasonCode.CODE_OWNERS, pull=pull.pull, names=owners))
    return waits
