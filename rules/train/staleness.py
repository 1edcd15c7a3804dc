"""Finds the stored copies that GitHub differs from in a way that could affect a landing.

A difference elsewhere is no reason to wait, or anyone could stall the train by making them.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from rules.checks.snapshot import Snapshot, SnapshotKey
from rules.facts import Facts
from rules.keys import Branch, PullKey, RepoId
from rules.pulls import Pull
from rules.train import questions as q
from rules.train.entries import QueuedPull
from rules.train.questions import PendingCommand, require
from rules.vocabulary import RuleKind

_BIND_ONLY_THEIR_SUBJECT = (RuleKind.NEEDS, RuleKind.AFTER, RuleKind.HOLD)


@dataclass(frozen=True, slots=True)
class OutdatedCopy:
    """A copy to read again, named by the webhook that would have told of it."""

    repo: RepoId
    event: str | None
    """None for a command that is stored, and has only to run."""
    number: int | None = None
    comment: int | None = None


def outdated_members(
    snapshot: Snapshot, members: Sequence[QueuedPull], facts: Facts
) -> list[OutdatedCopy]:
    """The outdated copies of the queued pull requests, and of the branches that they land on."""
    here = [member for member in members if member.pull in snapshot.pulls]
    found = _outdated_tips(snapshot, {member.branch for member in here}, facts)
    for key in (member.pull for member in here):
        copy, pull = snapshot.pulls[key], require(facts, q.PullOf(key))
        if pull is None:
            same = not copy.is_open
        else:
            same = _state(pull) == _state(copy) and not _rules_differ(copy, pull, facts)
        if not same:
            found.append(OutdatedCopy(key.repo, "pull_request", key.number))
    return found


def outdated_rules(
    snapshot: Snapshot, members: Sequence[QueuedPull], read: Collection[SnapshotKey], facts: Facts
) -> list[OutdatedCopy]:
    """The outdated copies among what the verdicts have `read`, or where a new rule could be."""
    found = _outdated_tips(snapshot, {each for each in read if isinstance(each, Branch)}, facts)
    pending: list[tuple[PendingCommand, OutdatedCopy]] = []
    own = [member.pull for member in members]
    for key in own:
        again = OutdatedCopy(key.repo, "pull_request_review", key.number)
        pending += [(post, again) for post in require(facts, q.UnreadReviews(key))]
    for repo in sorted(snapshot.project.repos):
        if require(facts, q.ConfigChanged(repo)):
            found.append(OutdatedCopy(repo, "push"))
        plans = require(facts, q.ChangedPlans(repo))
        found += [OutdatedCopy(repo, "issues", issue.number) for issue in plans]
        found += [
            OutdatedCopy(repo, "pull_request", pull.key.number)
            for pull in require(facts, q.UpdatedPulls(repo))
            if _is_relevant(snapshot, pull, own, read, facts)
        ]
        unread = require(facts, q.UnreadComments(repo))
        pending += [(post, OutdatedCopy(repo, "issue_comment", comment=post.id)) for post in unread]
        unhandled = require(facts, q.UnhandledCommands(repo))
        pending += [(post, OutdatedCopy(repo, None)) for post in unhandled]
    # Without write access, a command changes nothing.
    found += [
        again for post, again in pending if require(facts, q.MayWrite(post.repo, post.author))
    ]
    found += [
        OutdatedCopy(key.repo, "issues", key.number)
        for key, needed in snapshot.issues.items()
        if key in read and require(facts, q.IssueOf(key)) != needed.issue
    ]
    return [*found, *_outdated_outside(snapshot, read, facts)]


def _outdated_tips(
    snapshot: Snapshot, branches: Iterable[Branch], facts: Facts
) -> list[OutdatedCopy]:
    return [
        OutdatedCopy(branch.repo, "push")
        for branch in sorted(branches)
        if branch.repo in snapshot.project.repos or branch in snapshot.outside.tips
        if require(facts, q.TipOf(branch)) != snapshot.tip(branch)
    ]


def _outdated_outside(
    snapshot: Snapshot, read: Collection[SnapshotKey], facts: Facts
) -> Iterator[OutdatedCopy]:
    for key, copy in snapshot.outside.pulls.items():
        pull = require(facts, q.PullOf(key)) if key in read else copy
        if pull is None or _position(pull) != _position(copy):
            yield OutdatedCopy(key.repo, "pull_request", key.number)


def _is_relevant(
    snapshot: Snapshot, pull: Pull, own: list[PullKey], read: Collection[SnapshotKey], facts: Facts
) -> bool:
    """Whether what has changed in another pull request could change a member's verdict."""
    key, copy = pull.key, snapshot.pulls.get(pull.key)
    if key in own or (copy and copy.has_merged):
        return False
    moved = copy is None or _position(pull) != _position(copy)
    # A member takes on the rules of any change whose commits it has.
    may_be_carried = moved and any(member.repo == key.repo for member in own)
    close = key in read or may_be_carried
    about = snapshot.rulebook.index.about(key)
    restricted = moved and any(it.source.trusted or it.subject in own for it in about)
    if restricted and key in read:
        return True
    if copy and key in read and _may_block_differently(copy, pull, facts):
        return True
    before = copy.body if copy else ""
    if not moved and pull.body == before:
        return False
    # An outsider's description or push restricts their own pull request, and no other.
    if not require(facts, q.MayWrite(key.repo, pull.author)):
        return False
    if (moved and key in read) or (restricted and close):
        return True
    old, new = (require(facts, q.RulesIn(key.repo, body)) for body in (before, pull.body))
    if close:
        return old != new
    return any(it.kind not in _BIND_ONLY_THEIR_SUBJECT for it in {*old.rules} ^ {*new.rules})


def _may_block_differently(copy: Pull, pull: Pull, facts: Facts) -> bool:
    """Another's labels can block a member, and so can its title if its author may write."""
    if pull.labels != copy.labels:
        return True
    retitled = pull.title != copy.title
    return retitled and require(facts, q.MayWrite(pull.key.repo, pull.author))


def _rules_differ(copy: Pull, pull: Pull, facts: Facts) -> bool:
    if pull.body == copy.body or not copy.is_open:
        return False
    old, new = (require(facts, q.RulesIn(copy.key.repo, it.body)) for it in (copy, pull))
    return old != new


def _position(pull: Pull) -> object:
    return pull.state, pull.head, pull.base


def _state(pull: Pull) -> object:
    return _position(pull), pull.draft, pull.title, pull.labels, pull.stack_base
