"""What the rule book adds to a comparison of two channels: titles, twins, needs and rewrites."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from rules.audit.comparison import AuditStatus, BranchComparison, BranchPair, SourceRow
from rules.audit.mainline import UndoneRevert
from rules.audit.record import (
    AuditEntry,
    AuditNote,
    LinkedChange,
    LinkState,
    MentionedPull,
    RepoAudit,
)
from rules.checks import locations as whereabouts
from rules.checks.context import CheckContext, ignored_paths
from rules.checks.lineage import lineage_of, lineage_rules
from rules.checks.snapshot import Snapshot
from rules.content import Change, OwnCommits, PresenceOn, PresenceState, Unreadable
from rules.facts import decide_each
from rules.keys import Branch, ChangeKey, CommitKey, PullKey, Sha, sort_key
from rules.pulls import Pull
from rules.twins.backlog import live_twins
from rules.twins.lookalikes import find_live_lookalikes
from rules.vocabulary import Likeness, RuleKind


@dataclass(frozen=True, slots=True)
class Promotion:
    """One repository's branch in a channel, and its branch in the one that this promotes to."""

    channel: str
    source: Branch
    target: Branch

    @property
    def is_shared(self) -> bool:
        return self.source == self.target


@dataclass(frozen=True, slots=True)
class NotesAndQueue:
    """What the bot's store knows, and the snapshot does not."""

    notes: Mapping[ChangeKey, AuditNote]
    queued: Sequence[tuple[PullKey, Branch]]


def promoting_channels(snapshot: Snapshot) -> list[str]:
    channels = snapshot.project.channels
    return [name for name in channels if snapshot.membership.channel(name).promotes_to in channels]


def promotions_of(snapshot: Snapshot, channel: str) -> list[Promotion]:
    """For each repository that has a branch in both channels."""
    project = snapshot.project
    source = project.channels[channel]
    target = project.channels[snapshot.membership.channel(channel).promotes_to or ""]
    pairs = ((source.branch_in(repo), target.branch_in(repo)) for repo in project.repos)
    return [Promotion(channel, ours, theirs) for ours, theirs in pairs if ours and theirs]


def branch_pair_of(context: CheckContext, promotion: Promotion) -> BranchPair:
    """Both branches must exist."""
    snapshot, repo = context.snapshot, promotion.source.repo
    pulls = [pull for key, pull in snapshot.pulls.items() if key.repo == repo]
    return BranchPair(
        repo,
        snapshot.tips[promotion.source],
        snapshot.tips[promotion.target],
        heads={pull.key.number: pull.head for pull in pulls},
        landed=_landings(context, promotion.source, pulls),
        fragments=ignored_paths(context, promotion.source),
        expected=tuple(snapshot.membership.expected_differences(promotion.channel, repo)),
    )


def _landings(
    context: CheckContext, source: Branch, pulls: Sequence[Pull]
) -> dict[Sha, int | None]:
    landed: dict[Sha, int | None] = {}
    rules = context.snapshot.rulebook.index.rules
    # Or a commit would be taken for the pull request that ports it.
    for end in (end for rule in rules if rule.kind is RuleKind.TWINS for end in rule.ends):
        if isinstance(end, CommitKey) and end.repo == source.repo:
            landed[end.sha] = None
    merged = [pull for pull in pulls if pull.merge_commit and pull.base == source]
    forwarded = [pull for pull in merged if pull.merge_commit == pull.head]
    own = context.facts.all(OwnCommits(context.change_of(pull)) for pull in forwarded)
    for pull, commits in zip(forwarded, own, strict=True):
        landed |= dict.fromkeys(() if isinstance(commits, Unreadable) else commits, pull.key.number)
    # Of several that GitHub marks as merged by one commit, the last is the top of the stack.
    for pull in sorted(merged, key=lambda pull: pull.key):
        landed[pull.merge_commit or ""] = pull.key.number
    for rule in (rule for rule in rules if rule.kind is RuleKind.LANDED_AS):
        here = rule.subject.repo == source.repo
        if here and isinstance(rule.subject, PullKey) and isinstance(rule.target, CommitKey):
            landed.setdefault(rule.target.sha, rule.subject.number)
    return landed


def without_foreign_numbers(comparison: BranchComparison, numbers: set[int]) -> BranchComparison:
    """A subject's number may be another repository's, as in a commit picked from upstream."""

    def checked(row: SourceRow) -> SourceRow:
        return replace(row, origin=None) if row.pr in numbers else row

    return replace(comparison, rows=tuple(map(checked, comparison.rows)))


def annotate(
    context: CheckContext, promotion: Promotion, part: RepoAudit, asides: NotesAndQueue
) -> RepoAudit:
    """`scene` is within the channel that is promoted to."""

    def mention(pull: Pull) -> MentionedPull:
        return MentionedPull(pull.key, pull.title, pull.author, _remarks(asides, pull.key))

    entries = decide_each(lambda entry: _entry(context, promotion, entry, asides), part.entries)
    queued = (context.pull(key) for key, branch in asides.queued if branch == promotion.source)
    return replace(
        part,
        entries=tuple(entries),
        undone=tuple(it for it in part.undone if not _is_accepted(context, promotion, it)),
        vanished=tuple(map(mention, _vanished(context, promotion))),
        queued=tuple(map(mention, filter(None, queued))),
    )


def _is_accepted(context: CheckContext, promotion: Promotion, undone: UndoneRevert) -> bool:
    """Someone has said of the sync, with `Twin: none`, that it is to stay as it is."""
    return _excuse(context, promotion, undone.sync_in(promotion.source.repo), ()) is not None


def _remarks(asides: NotesAndQueue, key: ChangeKey) -> tuple[AuditNote, ...]:
    return (asides.notes[key],) if key in asides.notes else ()


def _entry(
    context: CheckContext, promotion: Promotion, entry: AuditEntry, asides: NotesAndQueue
) -> AuditEntry:
    key, target = entry.key, promotion.target
    pull, known = context.pull(key), live_twins(context, key, target)
    if pull and entry.is_lacking and not known:
        known += (
            twin
            for twin in find_live_lookalikes(context, pull)
            if context.target_branch(twin) == target
        )
    twins = decide_each(lambda twin: _link(context, twin), known)
    entry = replace(entry, twins=tuple(twins), remarks=_remarks(asides, key))
    if pull:
        entry = replace(entry, title=pull.title, author=pull.author)
    if not entry.is_lacking:
        return entry
    standing = whereabouts.locate(context, key)
    if pull and standing.present and not _holds(context, promotion, pull, entry.by_subject):
        entry = replace(entry, other_version=True)
    # The pull request being there says nothing of another version of it.
    if standing.present and not entry.other_version:
        presence = standing.presence
        entry = replace(entry, evidence=presence.evidence, matches=presence.commits)
        return replace(entry, standing=AuditStatus.ARRIVED, state=PresenceState.PRESENT)
    open_twins = [
        t.key for t in twins if t.progress is LinkState.OPEN and isinstance(t.key, PullKey)
    ]
    awaited = tuple(dict.fromkeys([*standing.awaited, *open_twins]))
    rules = lineage_rules(context, lineage_of(context, key), RuleKind.NEEDS)
    needs = sorted({rule.target for rule, _ in rules if rule.target}, key=sort_key)
    return replace(
        entry,
        twins=(
            *twins,
            *(LinkedChange(other, LinkState.OPEN) for other in awaited if other not in known),
        ),
        needs=tuple(decide_each(lambda need: _link(context, need), needs)),
        awaited=awaited,
        excuse=_excuse(
            context, promotion, key, [t.key for t in twins if t.progress is LinkState.LANDED]
        ),
    )


def _holds(context: CheckContext, promotion: Promotion, pull: Pull, commits: Sequence[Sha]) -> bool:
    """A later mend, or a commit from upstream, may carry its number and be no part of it."""
    ignored = ignored_paths(context, promotion.source)
    asked = (PresenceOn(Change(pull.key.repo, sha), pull.head, False, ignored) for sha in commits)
    return all(found.state is PresenceState.PRESENT for found in context.facts.all(asked))


def _link(context: CheckContext, key: ChangeKey) -> LinkedChange:
    standing = whereabouts.locate(context, key)
    if standing.present:
        return LinkedChange(key, LinkState.LANDED)
    return LinkedChange(key, LinkState.OPEN if standing.awaited else LinkState.NOWHERE)


def _excuse(
    context: CheckContext, promotion: Promotion, key: ChangeKey, landed: Sequence[ChangeKey]
) -> AuditNote | None:
    """`Twin: none`, or a twin that has landed and is partial on purpose."""
    source = context.within(context.project.channels[promotion.channel])
    for rule in (*context.rules(key, RuleKind.TWINS), *source.rules(key, RuleKind.TWINS)):
        on_purpose = rule.likeness is Likeness.PARTIAL and rule.other_end(key) in landed
        if rule.source.trusted and (rule.target is None or on_purpose):
            return AuditNote(rule.source.author, rule.why, rule.source.repo)
    return None


def _vanished(context: CheckContext, promotion: Promotion) -> list[Pull]:
    source = promotion.source
    within = context.within(context.project.channels[promotion.channel])
    merged = [
        pull
        for _, pull in sorted(context.snapshot.pulls.items())
        if pull.has_merged and pull.base == source
    ]

    def is_gone(pull: Pull) -> bool:
        if pull.merge_commit and context.has_commit(source, pull.merge_commit):
            return False
        return whereabouts.locate(within, pull.key).presence.state in (
            PresenceState.VANISHED,
            PresenceState.PARTIAL,
        )

    return [pull for pull, gone in zip(merged, decide_each(is_gone, merged), strict=True) if gone]
