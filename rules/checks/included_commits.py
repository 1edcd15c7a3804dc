"""Finds what a pull request would land besides its own work: others' commits, or a channel."""

from collections.abc import Sequence
from typing import NamedTuple

from rules.checks.context import CheckContext
from rules.checks.snapshot import GlobalKey, HeadsWithFirstPath, KnownHead, Snapshot
from rules.content import Change, MergedHeads, OwnCommits, PresenceState, UnknownReason, Unreadable
from rules.facts import Facts, decide_each, decide_filter
from rules.keys import Branch, ChangeKey, CommitKey, PullKey, Sha
from rules.pulls import Pull, PullState
from rules.twins.branches import is_own_sync


class _Holder(NamedTuple):
    """A pull request that has a commit, or had it at an earlier head."""

    key: PullKey
    head: Sha
    commits: tuple[Sha, ...]


def find_pending_commits(
    snapshot: Snapshot, before: Snapshot, facts: Facts
) -> dict[PullKey, tuple[Sha, ...]]:
    """The own commits of open pull requests, and of those merged into an open one's branch."""
    parents = {pull.head_branch for pull in snapshot.open_pulls if not pull.from_fork}
    parents = {each for each in parents if each and not snapshot.project.channels_of(each)}
    found: dict[PullKey, tuple[Sha, ...]] = {}
    asked: dict[PullKey, OwnCommits] = {}
    for key, pull in snapshot.pulls.items():
        if pull.is_open or (pull.state is PullState.MERGED and pull.base in parents):
            if before.pulls.get(key) is pull and key in before.commits:
                found[key] = before.commits[key]
            else:
                change = Change(key.repo, pull.head, pull.base_commit, pull.merge_commit)
                asked[key] = OwnCommits(change)
    for key, shas in zip(asked, facts.all(asked.values()), strict=True):
        if not isinstance(shas, Unreadable):
            # After a squash or a rebase, this is all that the parent has of it.
            merged_as = snapshot.pulls[key].merge_commit
            found[key] = tuple(dict.fromkeys([*shas, merged_as])) if merged_as else shas
    return found


def synced_branches(context: CheckContext, pull: Pull) -> list[Branch]:
    """The other channels' branches that it merges in. Any of these makes it a sync."""
    channels = context.project.channels.values()
    branches = {channel.branch_in(pull.key.repo) for channel in channels} - {context.target(pull)}
    others = sorted(filter(None, branches))
    if not others:
        return []
    if is_own_sync(pull):
        # Its head may be the source's own tip, which merges nothing.
        settings, named = context.snapshot.membership.channel, context.project.channels
        ahead = (
            named.get(settings(it.name).promotes_to or "")
            for it in context.project.channels_of(pull.base)
        )
        sources = {it.branch_in(pull.key.repo) for it in ahead if it}
    else:
        sources = {pull.head_branch}
    heads = context.facts[MergedHeads(context.change_of(pull))]
    merged = () if isinstance(heads, Unreadable) else heads
    return [
        branch
        for branch in others
        if branch in sources or any(context.has_commit(branch, head) for head in merged)
    ]


def carried_changes(context: CheckContext, key: ChangeKey) -> list[ChangeKey]:
    """The other changes for its branch that an open pull request would land, or commits of them."""
    if key not in context.carried:
        context.carried[key] = _find_carried(context, key)
    return context.carried[key]


def _find_carried(context: CheckContext, key: ChangeKey) -> list[ChangeKey]:
    pull = context.pull(key)
    if pull is None or not pull.is_open or key.repo not in context.project.repos:
        return []
    own = context.facts[OwnCommits(context.change_of(pull))]
    if isinstance(own, Unreadable):
        return []  # The check of its files blocks it for this.
    target = context.target(pull)
    newest: dict[ChangeKey, Sha] = {}
    for sha in own:
        for owner in _owners(context, CommitKey(key.repo, sha), target, key):
            if owner != key:
                newest[owner] = sha
    copied = [pair for pair in _possible_copies(context, pull) if pair[0] not in newest]
    synced = synced_branches(context, pull) if newest or copied else []
    copies = decide_filter(lambda pair: _holds_copy(context, pull, pair[1], synced), copied)
    by_commits = (
        owner
        for owner, sha in newest.items()
        if not any(context.has_commit(branch, sha) for branch in synced)
    )
    return list(dict.fromkeys([*by_commits, *(other for other, _ in copies)]))


def contains_carried_change(
    context: CheckContext, pull: Pull, carried: ChangeKey, head: Sha
) -> bool:
    """Whether `head` has all that the pull request carries of the other change."""
    own = set(context.snapshot.commits.get(pull.key, ()))

    def has(change: Change) -> bool:
        presence = context.presence_at(change, head, context.target(pull))
        return presence.state is PresenceState.PRESENT or presence.doubt is UnknownReason.EMPTY

    def has_its_share(known: KnownHead) -> bool:
        if shared := own.intersection(known.commits):
            return has(known.change) or all(has(Change(carried.repo, sha)) for sha in shared)
        return not _holds_copy(context, pull, known.change, ()) or has(known.change)

    heads = context.snapshot.known_heads.get(carried, ()) if isinstance(carried, PullKey) else ()
    if heads:
        return all(decide_each(has_its_share, heads))
    change = context.change(carried)
    return change is not None and has(change)


def owned_commits(context: CheckContext, pull: Pull, commits: tuple[Sha, ...]) -> tuple[Sha, ...]:
    """Those of a pull request's commits that it did not get from another."""
    target, own = context.target(pull), _Holder(pull.key, pull.head, commits)

    def is_its_own(sha: Sha) -> bool:
        others = _holders(context, CommitKey(pull.key.repo, sha), target)
        # One that only repeats an older one's head must not bind that one once it is closed.
        repeats = any(it.head == pull.head and it.key < pull.key for it in others)
        return not repeats and pull.key in _first_owners(context, sorted({own, *others}), None)

    return tuple(filter(is_its_own, commits))


def _possible_copies(context: CheckContext, pull: Pull) -> list[tuple[ChangeKey, Change]]:
    """The changes with rules that may be inside the pull request, as it changes all their files."""

    def paths_of(change: Change) -> set[str]:
        return {file.path for file in context.changed_files(change)}

    repo, paths = pull.key.repo, paths_of(context.change_of(pull))
    target = context.target(pull)
    keys = [HeadsWithFirstPath(repo, path) for path in sorted(paths)]
    context.read.update([*keys, GlobalKey.RESTRICTED_COMMITS])
    found: list[tuple[ChangeKey, Change]] = [
        (known.pull, known.change)
        for key in keys
        for known in context.snapshot.heads_by_path.get(key, ())
        if known.pull != pull.key and known.paths <= paths and _is_pending(context, known, target)
    ]
    bare = [it for it in context.snapshot.restricted_commits if it.repo == repo]
    inside = decide_filter(lambda it: set() < paths_of(Change(repo, it.sha)) <= paths, bare)
    return found + [(it, Change(repo, it.sha)) for it in inside]


def _is_pending(context: CheckContext, known: KnownHead, target: Branch) -> bool:
    """Whether the head is or was meant for this branch, and has yet to reach it."""
    pull = context.pull(known.pull)
    if pull is None or not context.snapshot.is_pending(pull):
        return False
    return target in (known.target, context.target(pull))


def _holds_copy(context: CheckContext, pull: Pull, other: Change, synced: Sequence[Branch]) -> bool:
    """Whether its own commits make the other change. What cannot be read counts as a copy."""
    change, target = context.change_of(pull), context.target(pull)
    inside = context.presence_at(other, pull.head, target)
    if inside.state is not PresenceState.PRESENT:
        return inside.doubt is UnknownReason.MISSING_OBJECT
    own = context.snapshot.commits.get(pull.key, ())
    if inside.commits and set(inside.commits).isdisjoint(own):
        return False
    tips = filter(None, [change.base, *map(context.tip, synced)])
    elsewhere = decide_each(lambda tip: context.presence_at(other, tip, target), tips)
    return all(presence.state is not PresenceState.PRESENT for presence in elsewhere)


def contains_merged_child(context: CheckContext, key: ChangeKey, other: ChangeKey) -> bool:
    """Whether `other` was merged into this pull request's branch, and all of it is still there."""
    pull, child = context.pull(key), context.pull(other)
    if pull is None or child is None or child.state is not PullState.MERGED:
        return False
    presence = context.presence_at(context.change_of(child), pull.head, context.target(pull))
    return presence.state is PresenceState.PRESENT


def _owners(
    context: CheckContext, commit: CommitKey, target: Branch, asker: ChangeKey
) -> list[ChangeKey]:
    """The changes that a commit belongs to."""
    context.read.add(commit)
    snapshot = context.snapshot
    named: list[ChangeKey] = [commit] if snapshot.rulebook.index.about(commit) else []
    holders = _holders(context, commit, target)
    named += [it.key for it in holders if snapshot.pulls[it.key].merge_commit == commit.sha]
    named += _first_owners(context, holders, asker)
    present = {holder.key for holder in holders}
    former = [
        _Holder(known.pull, known.head, known.commits)
        for known in snapshot.heads_by_commit.get(commit, ())
        if known.pull not in present and _is_pending(context, known, target)
    ]
    if former:
        named += _first_owners(context, sorted([*holders, *former]), asker)
    return named


def _holders(context: CheckContext, commit: CommitKey, target: Branch) -> list[_Holder]:
    """The pull requests for `target` that have the commit, oldest first."""
    return sorted(
        _Holder(key, pull.head, context.snapshot.commits[key])
        for key in context.snapshot.pulls_by_commit.get((commit.repo, commit.sha), ())
        if (pull := context.pull(key)) and context.target(pull) == target
        if not context.snapshot.has_copied(pull, commit.sha)
    )


def _first_owners(
    context: CheckContext, holders: list[_Holder], asker: ChangeKey | None
) -> list[PullKey]:
    # A stranger who opens part of another's work again must not free it of that one's rules.
    latecomers = ({it.key for it in holders[1:]} & context.snapshot.untrusted_pulls) - {asker}
    believed = [it for it in holders if it.key not in latecomers]
    return [*_originals(holders), *_originals(believed)]


def _originals(holders: list[_Holder]) -> list[PullKey]:
    """The oldest that was built on none of the others, with any that have its head."""
    first = next((it for it in holders if not _built_on(it, holders)), None)
    return [it.key for it in holders if first and it.head == first.head]


def _built_on(holder: _Holder, others: list[_Holder]) -> bool:
    heads = {other.head for other in others if other.key != holder.key} - {holder.head}
    return not heads.isdisjoint(holder.commits)
