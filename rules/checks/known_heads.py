"""Records each head of a pull request that has rules, so that the rules survive a force push."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import datetime

from rules.checks.context import CheckContext
from rules.checks.included_commits import owned_commits
from rules.checks.snapshot import KnownHead, Snapshot
from rules.checks.untrusted_pulls import has_untrusted_author
from rules.content import Change, ChangedFiles, OwnCommits, PresenceState, Unreadable
from rules.facts import Facts, decide_each
from rules.keys import PullKey
from rules.policies.blocking import blocking_labels
from rules.pulls import Pull
from rules.twins.lookalikes import paths_of


def pulls_with_unrecorded_head(snapshot: Snapshot, before: Snapshot) -> list[Pull]:
    """The pull requests whose head is new. One that git cannot read is tried at the next sweep."""

    def is_new(pull: Pull) -> bool:
        tried = before.pulls.get(pull.key) is pull and _has_rules(before, pull.key)
        known = snapshot.known_heads.get(pull.key, ())
        return not tried and all(each.head != pull.head for each in known)

    pending = filter(snapshot.is_pending, snapshot.pulls.values())
    return [pull for pull in pending if _has_rules(snapshot, pull.key) and is_new(pull)]


def read_known_heads(
    snapshot: Snapshot, pulls: Iterable[Pull], seen_at: Mapping[PullKey, datetime], facts: Facts
) -> list[KnownHead]:
    """The records to store. `seen_at` is when the bot first saw each open one's present head."""
    context = CheckContext(snapshot, facts)

    def read(pull: Pull) -> KnownHead | None:
        known = _read_head(context, pull)
        if known and pull.key in snapshot.known_heads and has_untrusted_author(pull, facts):
            return _without_copies(context, known, _earlier_pulls(snapshot, pull, seen_at))
        return known

    return list(filter(None, decide_each(read, pulls)))


def landed_pulls(snapshot: Snapshot) -> list[PullKey]:
    """The pull requests that have landed, whose recorded heads can be dropped."""
    pulls = filter(None, map(snapshot.pulls.get, snapshot.known_heads))
    return [pull.key for pull in pulls if not snapshot.is_pending(pull)]


def _has_rules(snapshot: Snapshot, key: PullKey) -> bool:
    rulebook = snapshot.rulebook
    if blocking_labels(snapshot.pulls[key]):
        return True
    rules = (rule.source.trusted and key in rule.binds for rule in rulebook.index.about(key))
    return any(rules) or any(it.blocks and it.trusted for it in rulebook.faults.get(key, ()))


def _read_head(context: CheckContext, pull: Pull) -> KnownHead | None:
    change = context.change_of(pull)
    context.facts.prefetch(OwnCommits(change), ChangedFiles(change))
    commits, paths = context.facts[OwnCommits(change)], paths_of(context, pull)
    if isinstance(commits, Unreadable) or paths is None:
        return None
    owned = owned_commits(context, pull, commits)
    # What it was built on may land first, and is then in no other pull request's diff.
    borrowed = (ChangedFiles(Change(change.repo, sha)) for sha in set(commits) - set(owned))
    readable = (files for files in context.facts.all(borrowed) if not isinstance(files, Unreadable))
    own_paths = paths - {file.path for files in readable for file in files} or paths
    base, target = change.base or pull.base_commit, context.target(pull)
    return KnownHead(pull.key, pull.head, base, target, owned, own_paths if owned else frozenset())


def _earlier_pulls(
    snapshot: Snapshot, pull: Pull, seen_at: Mapping[PullKey, datetime]
) -> list[Pull]:
    """Other people's open pull requests in its repository, whose heads came before its own."""
    own = seen_at.get(pull.key)
    return [
        other
        for other in snapshot.open_pulls
        if other.key.repo == pull.key.repo and other.author != pull.author
        if other.key in seen_at and (own is None or seen_at[other.key] < own)
    ]


def _without_copies(context: CheckContext, known: KnownHead, earlier: list[Pull]) -> KnownHead:
    """Leaves out others' work, or an outsider with a held pull request could block it by a push."""
    snapshot = context.snapshot

    def makes_the_change(other: Pull) -> bool:
        if not known.paths or not known.paths <= (paths_of(context, other) or frozenset()):
            return False
        inside = context.presence_at(known.change, other.head, known.target)
        return inside.state is PresenceState.PRESENT

    theirs = {sha for other in earlier for sha in snapshot.commits.get(other.key, ())}
    theirs -= {sha for head in snapshot.known_heads[known.pull] for sha in head.commits}
    return replace(
        known,
        commits=tuple(sha for sha in known.commits if sha not in theirs),
        paths=frozenset() if any(decide_each(makes_the_change, earlier)) else known.paths,
        copied=tuple(sha for sha in snapshot.commits.get(known.pull, ()) if sha in theirs),
    )
