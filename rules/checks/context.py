"""Gives checks their access to a snapshot, and records what they read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar, TypeVarTuple

from rules import content
from rules.checks.snapshot import BranchExistence, GlobalKey, PullsFromBranch, Snapshot, SnapshotKey
from rules.facts import Facts
from rules.fragments.verdicts import Component, ignored_globs
from rules.issues import NeededIssue
from rules.keys import Branch, ChangeKey, CommitKey, RepoId, Sha
from rules.project import Channel, Project
from rules.pulls import Pull
from rules.rulebook.rule import Rule
from rules.vocabulary import Likeness, RuleKind

Arguments = TypeVarTuple("Arguments")
Found = TypeVar("Found")

_NO_CHANNEL = Channel("", {})


def nameless_channel(branch: Branch) -> Channel:
    """The channel in which a branch that belongs to none is judged."""
    return Channel("", {branch.repo: branch.name})


class TipLookup(NamedTuple):
    """Something that git says of a branch's tip, whichever commit that is."""

    branch: Branch
    find: Callable[..., Any]
    arguments: tuple[Any, ...]

    def answer(self, snapshot: Snapshot, facts: Facts) -> Any:
        tip = snapshot.tip(self.branch)
        return None if tip is None else self.find(facts, tip, *self.arguments)


@dataclass(frozen=True, slots=True)
class CheckContext:
    """A snapshot, seen from one channel. `read` collects what the verdict depends on."""

    snapshot: Snapshot
    facts: Facts
    channel: Channel = _NO_CHANNEL
    read: set[SnapshotKey] = field(default_factory=lambda: {GlobalKey.PROJECT})
    at_tips: dict[TipLookup, Any] | None = None
    """If given, it collects the answers of `at_tip`, whose branches then stay out of `read`.

    A verdict outlasts a push for as long as these come out the same.
    """
    with_missing: bool = True
    """Whether `presence_on` lists the hunks that a partial change lacks."""
    carried: dict[ChangeKey, list[ChangeKey]] = field(default_factory=dict, init=False)
    """Caches `carried_changes`, which several checks call. A changed copy starts empty."""

    @property
    def project(self) -> Project:
        return self.snapshot.project

    def within(self, channel: Channel) -> "CheckContext":
        return replace(self, channel=channel)

    def pull(self, key: ChangeKey) -> Pull | None:
        self.read.add(key)
        return self.snapshot.pull(key)

    def issue(self, key: ChangeKey) -> NeededIssue | None:
        self.read.add(key)
        return self.snapshot.issue(key)

    def tip(self, branch: Branch) -> Sha | None:
        self.read.add(branch)
        return self.snapshot.tip(branch)

    def at_tip(
        self,
        branch: Branch,
        find: Callable[[Facts, Sha, *Arguments], Found],
        *arguments: *Arguments,
    ) -> Found | None:
        """What `find` makes of the branch's tip. None if there is no such branch."""
        lookup = TipLookup(branch, find, arguments)
        found: Found | None = lookup.answer(self.snapshot, self.facts)
        if self.at_tips is None:
            self.read.add(branch)
        else:
            self.at_tips[lookup] = found
        return found

    def rules(self, key: ChangeKey, kind: RuleKind) -> list[Rule]:
        """This channel's rules of one kind that have the change at either end."""
        self.read.add(key)
        about = self.snapshot.rulebook.index.about(key)
        return [rule for rule in about if rule.kind is kind and rule.binds_in(self.channel.name)]

    def rules_of(self, subject: ChangeKey, kind: RuleKind) -> list[Rule]:
        return [rule for rule in self.rules(subject, kind) if rule.subject == subject]

    def rules_targeting(self, target: ChangeKey, kind: RuleKind) -> list[Rule]:
        return [rule for rule in self.rules(target, kind) if rule.target == target]

    def all_rules(self, kind: RuleKind) -> list[Rule]:
        self.read.add(GlobalKey.RULES)
        rules = self.snapshot.rulebook.index.rules
        return [rule for rule in rules if rule.kind is kind and rule.binds_in(self.channel.name)]

    def likeness(self, rule: Rule) -> Likeness:
        """The twin rule's likeness now. `adapted` holds only for the heads that it was said of."""
        if rule.likeness is not Likeness.ADAPTED:
            return rule.likeness
        self.read.update(rule.ends)
        now = self.snapshot.heads(rule)
        return rule.likeness if self.snapshot.adapted_for.get(rule, now) == now else Likeness.SAME

    def change(self, key: ChangeKey) -> content.Change | None:
        """The content to ask git about. None for a pull request that cannot be seen."""
        if isinstance(key, CommitKey):
            return content.Change(key.repo, key.sha)
        pull = self.pull(key)
        return None if pull is None else self.change_of(pull)

    def change_of(self, pull: Pull) -> content.Change:
        # GitHub's idea of the base lags, which would count the branch's newer commits as its own.
        base = self.tip(pull.base) if pull.is_open else None
        return content.Change(pull.key.repo, pull.head, base or pull.base_commit, pull.merge_commit)

    def parent(self, pull: Pull) -> Pull | None:
        """The pull request that it is stacked on. Only a closed one has a closed parent."""
        if self.project.channels_of(pull.base):
            return None
        self.read.add(PullsFromBranch(pull.base))
        candidates = [
            other
            for other in self.snapshot.pulls_by_head_branch.get(pull.base, ())
            if other.key != pull.key and (other.is_open or not pull.is_open)
        ]
        return min(candidates, key=lambda other: (not other.is_open, other.key), default=None)

    def target(self, pull: Pull) -> Branch:
        """The branch at the bottom of the pull request's stack."""
        seen = {pull.key}
        while not pull.stack_base and (parent := self.parent(pull)) and parent.key not in seen:
            seen.add(parent.key)
            pull = parent
        return Branch(pull.key.repo, pull.stack_base) if pull.stack_base else pull.base

    def target_branch(self, key: ChangeKey) -> Branch | None:
        """A pull request's target, or a channel's branch that has the commit, this one's first."""
        if isinstance(key, CommitKey):
            channels = (self.channel, *self.project.channels.values())
            branches = filter(None, (channel.branch_in(key.repo) for channel in channels))
            return next((each for each in branches if self.has_commit(each, key.sha)), None)
        pull = self.pull(key)
        return None if pull is None else self.target(pull)

    def has_commit(self, branch: Branch, sha: Sha) -> bool:
        return bool(self.at_tip(branch, _has_commit, branch.repo, sha))

    def presence_on(
        self, change: content.Change, branch: Branch, merged_here: bool
    ) -> content.Presence | None:
        """How much of a change is on the branch. None if there is no such branch."""
        ignored = ignored_paths(self, branch)
        return self.at_tip(branch, _presence, change, merged_here, ignored, self.with_missing)

    def presence_at(self, change: content.Change, head: Sha, branch: Branch) -> content.Presence:
        """How much of a change is in `head`, apart from the paths that `branch` ignores."""
        return self.facts[content.PresenceOn(change, head, ignored=ignored_paths(self, branch))]

    def own_commits(self, change: content.Change) -> set[Sha]:
        """The change's commits. Empty if git cannot read them."""
        commits = self.facts[content.OwnCommits(change)]
        return set() if isinstance(commits, content.Unreadable) else set(commits)

    def changed_files(self, change: content.Change) -> Sequence[content.FileChange]:
        """The change's files. Empty if git cannot read them."""
        files = self.facts[content.ChangedFiles(change)]
        return () if isinstance(files, content.Unreadable) else files

    def branch_for(self, key: ChangeKey) -> Branch:
        """The branch on which a change counts as landed: this channel's, or else its own target."""
        if branch := self.channel.branch_in(key.repo):
            return branch
        if pull := self.pull(key):
            return self.target(pull)
        repo = self.snapshot.repo(key.repo)
        return Branch(key.repo, repo.default_branch if repo else "")

    def channels_for(self, pull: Pull) -> list[Channel]:
        """The channels whose rules the pull request must meet."""
        target = self.target(pull)
        channels = self.project.channels_of(target) or self.former_channels(target)
        return channels or [nameless_channel(target)]

    def former_channels(self, branch: Branch) -> list[Channel]:
        """The channels that a branch of no channel used to be in, also under another name."""
        if self.project.channels_of(branch):
            return []
        repo = branch.repo
        former = self.snapshot.former_channels.get(repo, ())
        return [it for it in former if it.branch_in(repo) == branch] or [
            Channel(channel.name, {**channel.branches, repo: branch.name})
            for channel in self.project.channels.values()
            if (old := channel.branch_in(repo)) and self._was_renamed(old, branch)
        ]

    def _was_renamed(self, old: Branch, new: Branch) -> bool:
        """GitHub retargets a renamed branch's pull requests, while the config has the old name."""
        last = self.snapshot.baselines.get(old)
        self.read.add(BranchExistence(old))
        gone = old not in self.snapshot.tips
        return gone and last is not None and self.has_commit(new, last.commit)


def _has_commit(facts: Facts, tip: Sha, repo: RepoId, sha: Sha) -> bool:
    return facts[content.IsAncestor(repo, sha, tip)]


def _presence(facts: Facts, tip: Sha, change: content.Change, *how: Any) -> content.Presence:
    return facts[content.PresenceOn(change, tip, *how)]


def _ignored(facts: Facts, tip: Sha, component: Component) -> tuple[str, ...]:
    return ignored_globs(facts, component, tip)


def component_of(context: CheckContext, repo: RepoId) -> Component | None:
    """The repository's fragment settings. None if its fragments are not checked."""
    if repo not in context.project.repos:
        return None
    settings = context.snapshot.membership.fragments(repo)
    return Component(repo, context.project.aliases[repo], settings) if settings.format else None


def ignored_paths(context: CheckContext, branch: Branch) -> tuple[str, ...]:
    """The paths that do not count when asking whether a change is on the branch."""
    component = component_of(context, branch.repo)
    return (component and context.at_tip(branch, _ignored, component)) or ()
