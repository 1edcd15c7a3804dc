"""Combines the ordered policies into what is done with one pull request."""

from collections.abc import Iterator
from dataclasses import dataclass

from rules.config.settings import Policy
from rules.language.commands import Priority
from rules.policies.matching import Matcher
from rules.pulls import Pull


@dataclass(frozen=True, slots=True)
class Actions:
    """The policy that decides each action, if any does. Holds are apart, as all of them bind."""

    queue: Policy | None = None
    priority: Policy | None = None
    approvals: Policy | None = None
    method: Policy | None = None

    def of(self, policy: Policy) -> tuple[str, ...]:
        """The keys of the actions that this policy decides."""
        keys = ("queue", "priority", "approvals", "method")
        return tuple(key for key in keys if getattr(self, key) is policy)


def find_actions(matcher: Matcher) -> Actions:
    with_method = (it for it in _policies(matcher) if it.method and _allows(matcher, it))
    return Actions(
        find_queue_policy(matcher), _priority(matcher), _approvals(matcher), next(with_method, None)
    )


def find_holds(matcher: Matcher) -> list[Policy]:
    return [it for it in _policies(matcher) if it.hold is not None and matcher.restricts(it.when)]


def find_queue_policy(matcher: Matcher) -> Policy | None:
    """The first, and rather one that vouches for the pull request."""
    wanted = (it for it in _policies(matcher) if it.queue)
    ordered = sorted(wanted, key=lambda it: not vouches_for(it, matcher.pull))
    return next((it for it in ordered if _allows(matcher, it)), None)


def vouches_for(policy: Policy, pull: Pull) -> bool:
    """Whether it trusts by a writer's label or by name. Anyone can take a name that fits `dep*`."""
    return bool(policy.when.labels) or pull.author.lower() in map(str.lower, policy.when.authors)


def _policies(matcher: Matcher) -> Iterator[Policy]:
    return iter(matcher.context.snapshot.membership.config.policies)


def _allows(matcher: Matcher, policy: Policy) -> bool:
    return not policy.when.title and matcher.allows(policy.when)


def _priority(matcher: Matcher) -> Policy | None:
    for policy in _policies(matcher):
        if policy.priority is Priority.LOW and matcher.restricts(policy.when):
            return policy
        if policy.priority is Priority.HIGH and _allows(matcher, policy):
            return policy
    return None


def _approvals(matcher: Matcher) -> Policy | None:
    """The highest count wins, so that no file that an author adds can lower it."""
    usual = matcher.context.snapshot.membership.train(matcher.pull.key.repo).approvals or 0
    touched = [
        it for it in _policies(matcher) if it.approvals is not None and matcher.restricts(it.when)
    ]
    highest = max(touched, key=lambda it: it.approvals or 0, default=None)
    if highest is None or (highest.approvals or 0) >= usual:
        return highest
    return highest if any(_allows(matcher, it) for it in touched) else None
