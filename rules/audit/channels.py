"""Adds what the rulebook knows to a comparison of two channels: titles, twins, needs, rewrites."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from rules.audit.comparison import AuditStatus, BranchPair
from rules.audit.links import twin_link, twin_links, with_rules
from rules.audit.questions import CommitSummary
from rules.audit.record import (
    AuditEntry,
    AuditNote,
    LinkState,
    MentionedPull,
    RepoAudit,
)
from rules.audit.shared import latest_entries
from rules.audit.since import Since
from rules.checks.context import CheckContext, ignored_paths
from rules.checks.locations import locate
from rules.checks.snapshot import PullsAgainstBranch, Snapshot
from rules.config.settings import EVERY_REPO, ChannelSettings, Config
from rules.content import Change, OwnCommits, PresenceOn, PresenceState, Unreadable
from rules.facts import decide_each, decide_filter
from rules.keys import Branch, ChangeKey, CommitKey, PullKey, Sha, sort_key
from rules.pulls import Pull
from rules.twins.backlog import included_originals
from rules.twins.lookalikes import find_lookalikes
from rules.vocabulary import Likeness, RuleKind


def find_repo_key(config: Config, name: str, branches: set[str]) -> str:
    """The repository's key under `repos:`: by its name, else by the branches that are compared."""
    for key, full_name in config.repos.items():
        if name.casefold() in (key.casefold(), full_name.partition("/")[2].casefold()):
            return key
    keys = dict.fromkeys(key for channel in config.channels.values() for key in channel.branches)
    fitting = [key for key in keys if _promotions(config, key, branches)]
    candidates = [key for key in fitting if key != EVERY_REPO] or list(config.repos)
    return candidates[0] if len(candidates) == 1 else name


def expected_between(config: Config, component: str, branches: set[str]) -> tuple[str, ...]:
    return tuple(
        glob
        for channel in _promotions(config, component, branches)
        for key in (component, EVERY_REPO)
        for glob in channel.expected_differences.get(key, ())
    )


def _promotions(config: Config, component: str, branches: set[str]) -> list[ChannelSettings]:
    """The channels that are one of these branches and promote to the other."""

    def branch(channel: ChannelSettings) -> str | None:
        return channel.branches.get(component) or channel.branches.get(EVERY_REPO)

    return [
        channel
        for channel in config.channels.values()
        if channel.promotes_to
        if {branch(channel), branch(config.channels[channel.promotes_to])} == branches
    ]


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
class StoredFacts:
    """People's notes, the queue and the releases, which the store has and the snapshot does not."""

    notes: Mapping[ChangeKey, AuditNote]
    queued: Sequence[PullKey]
    releases: Mapping[str, Since]
    """Each channel's last."""

    def notes_on(self, key: ChangeKey) -> tuple[AuditNote, ...]:
        return (self.notes[key],) if key in self.notes else ()

    def with_notes(self, entry: AuditEntry) -> AuditEntry:
        return replace(entry, notes=notes) if (notes := self.notes_on(entry.key)) else entry

    def mention(self, pull: Pull) -> MentionedPull:
        notes, is_queued = self.notes_on(pull.key), pull.key in self.queued
        return MentionedPull(pull.key, pull.title, pull.author, notes, pull.draft, is_queued)


def promoting_channels(snapshot: Snapshot) -> list[str]:
    channels = snapshot.project.channels
    return [name for name in channels if snapshot.membership.channel(name).promotes_to in channels]


def promotions_of(snapshot: Snapshot, channel: str) -> list[Promotion]:
    """A promotion for each repository that has a branch in both channels."""
    project = snapshot.project
    source = project.channels[channel]
    target = project.channels[snapshot.membership.channel(channel).promotes_to or ""]
    pairs = ((source.branch_in(repo), target.branch_in(repo)) for repo in project.repos)
    return [Promotion(channel, ours, theirs) for ours, theirs in pairs if ours and theirs]


def branch_pair_of(context: CheckContext, promotion: Promotion) -> BranchPair:
    """What to compare for a promotion. Both of its branches must exist."""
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


def annotate(
    context: CheckContext, promotion: Promotion, part: RepoAudit, stored: StoredFacts
) -> RepoAudit:
    """Add notes and what is open. `context` is within the channel that is promoted to."""
    # `Twin: none` on a sync says that it is to stay as it is.
    undone = (it for it in part.undone if not _excuse(context, promotion, it.sync_in(part.repo)))
    vanished = tuple(map(stored.mention, _vanished(context, promotion)))
    part = replace(part, undone=tuple(undone), vanished=vanished)
    return _with_notes_and_open_pulls(context, promotion, part, stored)


def audit_shared(
    context: CheckContext,
    promotion: Promotion,
    commits: Sequence[CommitSummary],
    stored: StoredFacts,
) -> RepoAudit:
    """The share of a repository in which both channels have one branch, from its last commits."""
    branch, tip = promotion.source, commits[-1].sha
    pulls = [pull for key, pull in context.snapshot.pulls.items() if key.repo == branch.repo]
    latest = latest_entries(context, branch, commits, _landings(context, branch, pulls))
    entries = tuple(decide_each(partial(with_rules, context), latest))
    part = RepoAudit(branch.repo, branch.name, branch.name, tip, tip, True, entries)
    return _with_notes_and_open_pulls(context, promotion, part, stored)


def with_common(
    context: CheckContext, source: Branch, commits: Sequence[CommitSummary], part: RepoAudit
) -> RepoAudit:
    """Add those of the source's last commits that the target has too, as they may yet be new."""
    own = {sha for entry in part.entries for sha in entry.commits}
    pulls = [pull for key, pull in context.snapshot.pulls.items() if key.repo == source.repo]
    rest = [commit for commit in commits if commit.sha not in own]
    common = latest_entries(context, source, rest, _landings(context, source, pulls))
    return replace(part, common=tuple(common))


def _with_notes_and_open_pulls(
    context: CheckContext, promotion: Promotion, part: RepoAudit, stored: StoredFacts
) -> RepoAudit:
    def with_twins(pull: Pull) -> MentionedPull:
        twins = () if promotion.is_shared else twin_links(context, pull.key, promotion.target)
        return replace(stored.mention(pull), twins=tuple(twins))

    places = {key: place for place, key in enumerate(stored.queued)}
    still_open = _open_for(context, promotion.source)
    still_open.sort(key=lambda pull: (places.get(pull.key, len(places)), pull.key))
    shown = (it.key for some in (still_open, part.entries) for it in some)
    unshown = set(stored.notes).difference(shown) if stored.notes else ()
    noted = [
        stored.mention(pull)
        for key in sorted(unshown, key=sort_key)
        if key.repo == part.repo and (pull := context.pull(key)) and not pull.has_merged
        if context.target(pull) in (promotion.source, promotion.target)
    ]
    return replace(
        part,
        entries=tuple(map(stored.with_notes, part.entries)) if stored.notes else part.entries,
        open=tuple(decide_each(with_twins, still_open)),
        noted=tuple(noted),
    )


def _open_for(context: CheckContext, branch: Branch) -> list[Pull]:
    """Those that are aimed at the branch, or are stacked on one that is."""
    unwatched = CheckContext(context.snapshot, context.facts)
    found = [pull for pull in context.snapshot.open_pulls if unwatched.target(pull) == branch]
    bases = filter(None, (branch, *(pull.head_branch for pull in found)))
    context.read.update(map(PullsAgainstBranch, bases))
    return found


def annotate_entry(context: CheckContext, promotion: Promotion, entry: AuditEntry) -> AuditEntry:
    """Add a change's twins and rules. `context` is within the channel that is promoted to."""
    key, target, link = entry.key, promotion.target, partial(twin_link, context)
    pull, twins = context.pull(key), twin_links(context, key, target)
    if pull and entry.is_lacking and all(twin.is_closed for twin in twins):
        alike = (it for it in find_lookalikes(context, pull) if context.target_branch(it) == target)
        twins += decide_each(link, (it for it in alike if it not in [t.key for t in twins]))
    entry = replace(entry, twins=tuple(twins))
    if pull and not entry.has_own_title:
        entry = replace(entry, title=pull.title, author=pull.author)
    if not entry.is_lacking:
        return entry
    location = locate(context, key)
    if pull and location.present and not _holds(context, promotion, pull, entry.by_subject):
        entry = replace(entry, other_version=True)
    # The pull request being there says nothing of another version of it.
    if location.present and not entry.other_version:
        presence = location.presence
        entry = replace(entry, evidence=presence.evidence, matches=presence.commits)
        return replace(entry, status=AuditStatus.ARRIVED, state=PresenceState.PRESENT)
    open_ = [twin.key for twin in twins if twin.progress is LinkState.OPEN]
    coming = (other for it in decide_each(partial(locate, context), open_) for other in it.awaited)
    awaited = tuple(dict.fromkeys([*location.awaited, *coming]))
    twins += decide_each(link, (other for other in awaited if other not in open_))
    if not awaited:
        source = context.within(context.project.channels[promotion.channel])
        awaited = tuple(included_originals(source, key, context.channel))
        twins += (replace(each, is_included=True) for each in decide_each(link, awaited))
    landed = [twin.key for twin in twins if twin.progress is LinkState.LANDED]
    excuse = _excuse(context, promotion, key, landed)
    return with_rules(context, replace(entry, twins=tuple(twins), awaited=awaited, excuse=excuse))


def _holds(context: CheckContext, promotion: Promotion, pull: Pull, commits: Sequence[Sha]) -> bool:
    """Whether the pull request has these commits. A later fix or a pick may carry its number."""
    ignored = ignored_paths(context, promotion.source)
    asked = (PresenceOn(Change(pull.key.repo, sha), pull.head, False, ignored) for sha in commits)
    return all(found.state is PresenceState.PRESENT for found in context.facts.all(asked))


def _excuse(
    context: CheckContext, promotion: Promotion, key: ChangeKey, landed: Sequence[ChangeKey] = ()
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
    pulls = sorted(context.snapshot.pulls.items())
    merged = [pull for _, pull in pulls if pull.has_merged and pull.base == source]

    def is_gone(pull: Pull) -> bool:
        if pull.merge_commit and context.has_commit(source, pull.merge_commit):
            return False
        state = locate(within, pull.key).presence.state
        return state in (PresenceState.VANISHED, PresenceState.PARTIAL)

    return decide_filter(is_gone, merged)
