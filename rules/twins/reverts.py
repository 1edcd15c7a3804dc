"""Blocks a pull request whose twin was reverted, and a sync that would undo a revert."""

from collections.abc import Iterable, Sequence

from rules.checks.context import CheckContext, ignored_paths
from rules.checks.files import ContentUnreadable
from rules.checks.included_commits import carried_changes, synced_branches
from rules.checks.lineage import twins_of
from rules.checks.locations import content_presence, is_live
from rules.content import (
    IsAncestor,
    OwnCommits,
    PresenceOn,
    PresenceState,
    UnknownReason,
    Unreadable,
)
from rules.facts import decide_each
from rules.findings import Finding
from rules.keys import Branch, ChangeKey, CommitKey, PullKey, RepoId, Sha, sort_key
from rules.pulls import Pull
from rules.twins.backlog import live_twins
from rules.twins.findings import TwinReverted, TwinUnreadable, UndoesRevert
from rules.twins.lookalikes import find_lookalikes
from rules.twins.questions import RevertsUndone
from rules.twins.sets import find_twin_sets, verify_twins
from rules.vocabulary import RuleKind


def check_reverted_twins(context: CheckContext, pull: Pull) -> list[Finding]:
    """Check its own twins, and those of the pull requests whose commits it would land."""
    here = context.target(pull)

    def judge(pair: tuple[ChangeKey, ChangeKey]) -> Finding | None:
        key, twin = pair
        there = context.target_branch(twin)
        if there is None or there == here:
            return None
        reverts = _reverts_of(context, twin, there)
        if reverts is None:
            return TwinUnreadable(pull=pull.key, there=there, siblings=(), about=(twin,))
        if not (reverts or _has_vanished(context, twin, there)):
            return None
        if _has_followed(context, key, twin, reverts, here, there):
            return None
        return TwinReverted(pull=pull.key, there=there, about=_with_reverts(context, twin, reverts))

    keys = (pull.key, *carried_changes(context, pull.key))
    pairs = [(key, twin) for key in keys for twin in _landed_twins(context, key)]
    pairs += ((pull.key, twin) for twin in _undeclared(context, pull))
    return list(dict.fromkeys(filter(None, decide_each(judge, pairs))))


def check_undone_reverts(context: CheckContext, pull: Pull) -> list[Finding]:
    """Check whether the commits that it brings from another branch would undo a revert here."""
    here = context.target(pull)
    tip, own = context.tip(here), context.facts[OwnCommits(context.change_of(pull))]
    if tip is None or isinstance(own, Unreadable) or not own:
        return []  # Unreadable commits block it through the check of its files.
    sources = _sources(context, pull, own[0])
    if not sources:
        return []
    repo, others = here.repo, tuple(filter(None, map(context.tip, sources)))
    found = context.facts[RevertsUndone(repo, tip, pull.head, others, ignored_paths(context, here))]
    if isinstance(found, Unreadable):
        return [ContentUnreadable(object_id=found.object_id)]
    undone: dict[tuple[Sha, ...], ChangeKey] = {}
    for reverted in found:
        undone.setdefault(reverted.by, CommitKey(repo, reverted.change.head))
    for twin, reverts in _twins_brought(context, pull, sources, own):
        if reverts is None:
            return [TwinUnreadable(pull=pull.key, there=here, siblings=(), about=(twin,))]
        if reverts:
            undone.setdefault(reverts, twin)
    return [
        UndoesRevert(pull=pull.key, there=here, about=_with_reverts(context, change, reverts))
        for reverts, change in undone.items()
    ]


def _with_reverts(
    context: CheckContext, change: ChangeKey, reverts: Iterable[Sha]
) -> tuple[ChangeKey, ...]:
    keys = (change, *(CommitKey(change.repo, sha) for sha in reverts))
    context.read.update(keys)  # A commit is shown as its pull request, once that is known.
    return keys


def _reverts_of(context: CheckContext, key: ChangeKey, branch: Branch) -> tuple[Sha, ...] | None:
    """The commits that took it off the branch, in whole or in part. None: git cannot say."""
    recorded = filter(None, (rule.target for rule in context.rules_of(key, RuleKind.LANDED_AS)))
    found = decide_each(lambda form: content_presence(context, form, branch), [key, *recorded])
    if any(presence.state is PresenceState.PRESENT for presence in found):
        return ()
    if reverted := [presence for presence in found if presence.was_reverted]:
        return reverted[-1].commits
    pull = context.pull(key)
    may_have_landed = pull is None or pull.has_merged
    return None if may_have_landed and found[0].doubt is UnknownReason.MISSING_OBJECT else ()


def _has_vanished(context: CheckContext, key: ChangeKey, branch: Branch) -> bool:
    """Whether a force push took it off the branch, and it is not there in another form."""
    state = content_presence(context, key, branch).state
    return state is PresenceState.VANISHED and not is_live(context, key)


def _landed_twins(context: CheckContext, key: ChangeKey) -> list[ChangeKey]:
    """Its twins that are not open, and those of its open twins in a third channel."""
    found: list[ChangeKey] = []
    seen, todo = {context.target_branch(key)}, [key]
    while todo:
        declared = twins_of(context, todo.pop())
        groups = {branch: group for branch, group in declared.items() if branch not in seen}
        seen.update(groups)
        for twin in sorted((twin for group in groups.values() for twin in group), key=sort_key):
            pull = context.pull(twin)
            (todo if pull and pull.is_open else found).append(twin)
    return found


def _undeclared(context: CheckContext, pull: Pull) -> list[ChangeKey]:
    """The very same change, merged into a channel that promotes to this one."""
    membership = context.snapshot.membership
    upstream = {
        channel.branch_in(pull.key.repo)
        for channel in context.project.channels.values()
        if membership.channel(channel.name).promotes_to == context.channel.name
    }

    def counts(context: CheckContext, key: PullKey) -> bool:
        other = context.pull(key)
        return other is not None and other.has_merged and other.base in upstream

    return list(find_lookalikes(context, pull, counts))


def _has_followed(
    context: CheckContext,
    key: ChangeKey,
    twin: ChangeKey,
    reverts: Sequence[Sha],
    here: Branch,
    there: Branch,
) -> bool:
    """Whether this side followed the revert: it is the fixed change, or has the reverts' twins."""
    if is_live(context, twin):
        return set(reverts) <= _ported_commits(context, here, there)
    sets = find_twin_sets(context, key, here, there, is_live)
    if not sets.theirs or any((p := context.pull(it)) and p.is_open for it in sets.theirs):
        return False
    verified = verify_twins(context, sets)
    return verified is not None and key not in verified.surpluses


def _ported_commits(context: CheckContext, here: Branch, there: Branch) -> set[Sha]:
    """The commits of those changes that have landed there, and have a twin here."""

    def commits(key: ChangeKey) -> Iterable[Sha]:
        if context.target_branch(key) != there or not live_twins(context, key, here):
            return ()
        change, presence = context.change(key), content_presence(context, key, there)
        if change is None or presence.state is not PresenceState.PRESENT:
            return ()
        own = context.facts[OwnCommits(change)]
        landed = (*filter(None, [change.merge_commit]), *presence.commits)
        return landed if isinstance(own, Unreadable) else (*landed, *own)

    return {sha for some in decide_each(commits, _with_twins(context, there.repo)) for sha in some}


def _with_twins(context: CheckContext, repo: RepoId) -> list[ChangeKey]:
    ends = {end for rule in context.all_rules(RuleKind.TWINS) for end in rule.ends}
    return sorted((key for key in ends if key.repo == repo), key=sort_key)


def _sources(context: CheckContext, pull: Pull, oldest: Sha) -> list[Branch]:
    """The other channels' branches that it merges in, or was branched from."""
    branches = {channel.branch_in(pull.key.repo) for channel in context.project.channels.values()}
    others = sorted(filter(None, branches - {context.target(pull)}))
    # These tips do not count as read, or each push to one channel would judge all the others again.
    tips = {branch: tip for branch in others if (tip := context.snapshot.tip(branch))}
    held = context.facts.all(IsAncestor(pull.key.repo, oldest, tip) for tip in tips.values())
    started = (branch for branch, holds in zip(tips, held, strict=True) if holds)
    return sorted({*started, *synced_branches(context, pull)})


def _twins_brought(
    context: CheckContext, pull: Pull, sources: Sequence[Branch], own: Sequence[Sha]
) -> list[tuple[ChangeKey, tuple[Sha, ...] | None]]:
    """Its branch's changes whose twins it brings, with their reverts. A twin's text may differ."""
    here, commits = context.target(pull), set(own)

    def brought(key: ChangeKey) -> list[tuple[ChangeKey, tuple[Sha, ...] | None]]:
        change = context.change(key)
        if change is None or commits.isdisjoint([change.head, change.merge_commit]):
            return []
        if (source := context.target_branch(key)) is None or source not in sources:
            return []
        found = [
            (twin, reverts)
            for twin in _landed_twins(context, key)
            if context.target_branch(twin) == here
            and (reverts := _reverts_of(context, twin, here)) != ()
            if not (reverts and _has_followed(context, key, twin, reverts, source, here))
        ]
        if not found:
            return []
        kept = context.facts[PresenceOn(change, pull.head, ignored=ignored_paths(context, here))]
        return [] if kept.was_reverted else found

    return [pair for some in decide_each(brought, _with_twins(context, here.repo)) for pair in some]
