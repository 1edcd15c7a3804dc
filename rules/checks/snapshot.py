"""Holds a project's state at one moment, and finds what changed between two moments."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from itertools import chain
from typing import TypeVar

from rules.config.settings import FragmentSettings
from rules.content import Change
from rules.fragments.formats import Fragment
from rules.issues import NeededIssue
from rules.keys import Branch, ChangeKey, CommitKey, PullKey, RepoId, Sha
from rules.membership import Membership
from rules.project import Channel, Project, Repo
from rules.pulls import Pull
from rules.rulebook.builder import OutsideChanges, Rulebook
from rules.rulebook.rule import Rule
from rules.twins.questions import FingerprintKey, Footprint

_K = TypeVar("_K")
_V = TypeVar("_V")


class GlobalKey(Enum):
    """The parts of a snapshot that belong to no single change or branch."""

    PROJECT = "project"
    RULES = "book"
    EXCLUSIONS = "exclusions"
    RESTRICTED_COMMITS = "restricted commits"


@dataclass(frozen=True, slots=True)
class PullsFromBranch:
    """The key for which pull requests come from this branch."""

    branch: Branch


@dataclass(frozen=True, slots=True)
class PullsAgainstBranch:
    """The key for which open pull requests are aimed at this branch."""

    branch: Branch


@dataclass(frozen=True, slots=True)
class BranchExistence:
    """The key for whether this branch exists, wherever it points."""

    branch: Branch


@dataclass(frozen=True, slots=True)
class PullHeads:
    """The key for which pull requests a repository has, and for their heads."""

    repo: RepoId


@dataclass(frozen=True, slots=True)
class HeadsWithFirstPath:
    """The key for which known heads have this as the first of their paths."""

    repo: RepoId
    path: str


_BranchKey = Branch | BranchExistence | PullsAgainstBranch | PullsFromBranch
SnapshotKey = ChangeKey | _BranchKey | PullHeads | HeadsWithFirstPath | FingerprintKey | GlobalKey
"""Names a part of a snapshot. When that part changes, verdicts that read it are made again."""


@dataclass(frozen=True, slots=True)
class OverrideRecord:
    """An override, which waives these findings for one head and one base branch."""

    head: Sha
    base: str
    identities: frozenset[str]
    by: str
    why: str


@dataclass(frozen=True, slots=True)
class FragmentBaseline:
    """A branch's last tip at which, by these settings, no fragment was missing or tampered with."""

    commit: Sha
    settings: FragmentSettings


@dataclass(frozen=True, slots=True)
class LandedHead:
    """A pull request's head, and the commit that it landed as."""

    pull: PullKey
    branch: Branch
    head: Sha
    commit: Sha
    first: Sha
    """Its oldest commit that is known. Whatever was built on it has that one too."""


@dataclass(frozen=True, slots=True)
class KnownHead:
    """A recorded head of a pull request with rules. They bind whatever would land its content."""

    pull: PullKey
    head: Sha
    base: Sha
    target: Branch
    commits: tuple[Sha, ...]
    """Its commits, without those of other pull requests that it was built on."""
    paths: frozenset[str]
    """Files that any copy of it must change. If empty, no copy is looked for."""
    copied: tuple[Sha, ...] = ()
    """Commits that its author, who cannot write, took from someone else's pull request."""

    @property
    def change(self) -> Change:
        return Change(self.pull.repo, self.head, self.base)

    @property
    def first_path(self) -> HeadsWithFirstPath:
        return HeadsWithFirstPath(self.pull.repo, min(self.paths, default=""))


@dataclass(frozen=True)
class Snapshot:
    """Everything that the rules know of a project at one moment, without asking git or GitHub."""

    membership: Membership
    pulls: Mapping[PullKey, Pull]
    tips: Mapping[Branch, Sha]
    rulebook: Rulebook = field(default_factory=Rulebook)
    commits: Mapping[PullKey, tuple[Sha, ...]] = field(default_factory=dict)
    """The own commits of each pull request that has yet to reach a channel."""
    untrusted_pulls: frozenset[PullKey] = frozenset()
    """Those by authors without write access, among the ones that share a branch or commits."""
    overrides: Mapping[PullKey, OverrideRecord] = field(default_factory=dict)
    outside: OutsideChanges = field(default_factory=OutsideChanges)
    outside_repos: Mapping[RepoId, Repo] = field(default_factory=dict)
    fragments: Mapping[PullKey, tuple[Fragment, ...]] = field(default_factory=dict)
    """The fragments that each open pull request adds, in formats where one can require another."""
    baselines: Mapping[Branch, FragmentBaseline] = field(default_factory=dict)
    footprints: Mapping[PullKey, Footprint] = field(default_factory=dict)
    adapted_for: Mapping[Rule, tuple[Sha, ...]] = field(default_factory=dict)
    """For each `adapted` twin rule, the heads of its ends when it was declared."""
    known_heads: Mapping[PullKey, tuple[KnownHead, ...]] = field(default_factory=dict)
    former_channels: Mapping[RepoId, tuple[Channel, ...]] = field(default_factory=dict)
    """Channels that have left a branch of the repository, each with the branches that it had."""
    git_down: frozenset[RepoId] = frozenset()
    """Repositories that git cannot read. Nothing that asks git about one can be judged."""
    landed_heads: tuple[LandedHead, ...] = ()
    """What the train has squashed or rebased, oldest first."""
    issues: Mapping[PullKey, NeededIssue] = field(default_factory=dict)

    @property
    def project(self) -> Project:
        return self.membership.project

    def repo(self, repo: RepoId) -> Repo | None:
        return self.project.repos.get(repo) or self.outside_repos.get(repo)

    def pull(self, key: ChangeKey) -> Pull | None:
        if isinstance(key, CommitKey):
            return None
        return self.pulls.get(key) or self.outside.pulls.get(key)

    def issue(self, key: ChangeKey) -> NeededIssue | None:
        return None if isinstance(key, CommitKey) else self.issues.get(key)

    def tip(self, branch: Branch) -> Sha | None:
        return self.tips.get(branch) or self.outside.tips.get(branch)

    def heads(self, rule: Rule) -> tuple[Sha, ...] | None:
        """The heads of the pull requests at the rule's ends. None while one is unknown."""
        pulls = [self.pull(end) for end in rule.ends if isinstance(end, PullKey)]
        return None if None in pulls else tuple(pull.head for pull in pulls if pull)

    def is_pending(self, pull: Pull) -> bool:
        """Whether it is unmerged, or merged only into the branch of an open pull request."""
        return not pull.has_merged or pull.key in self.commits

    def has_copied(self, pull: Pull, commit: Sha) -> bool:
        """Whether its author, who cannot write, took the commit from another's pull request."""
        known = self.known_heads.get(pull.key, ())
        return any(it.head == pull.head and commit in it.copied for it in known)

    @cached_property
    def restricted_commits(self) -> list[CommitKey]:
        """Bare commits that a rule restricts. An exclusion looks for its change by itself."""
        rules = (it for it in self.rulebook.index.rules if not it.excludes)
        return sorted({key for it in rules for key in it.restricts if isinstance(key, CommitKey)})

    @cached_property
    def open_pulls(self) -> list[Pull]:
        return [pull for pull in self.pulls.values() if pull.is_open]

    @cached_property
    def exclusions(self) -> list[Rule]:
        return [rule for rule in self.rulebook.index.rules if rule.excludes]

    @cached_property
    def pulls_by_head_branch(self) -> Mapping[Branch, list[Pull]]:
        """Pull requests by their head branch. Nobody is stacked on a fork's, or on a stranger's."""
        local = (it for it in self.pulls.values() if not it.from_fork)
        trusted = (it for it in local if it.key not in self.untrusted_pulls)
        return _grouped((it.head_branch, it) for it in trusted if it.head_branch)

    @cached_property
    def pulls_by_commit(self) -> Mapping[tuple[RepoId, Sha], list[PullKey]]:
        commits = self.commits.items()
        return _grouped(((key.repo, sha), key) for key, shas in commits for sha in shas)

    @cached_property
    def landed_by_first_commit(self) -> Mapping[tuple[Branch, Sha], list[LandedHead]]:
        """What the train or GitHub has landed, by its branch and its `first` commit."""
        merged = (
            LandedHead(pull.key, pull.base, pull.head, pull.merge_commit, pull.head)
            for pull in self.pulls.values()
            if pull.merge_commit
        )
        return _grouped(((it.branch, it.first), it) for it in (*self.landed_heads, *merged))

    @cached_property
    def heads_by_commit(self) -> Mapping[CommitKey, list[KnownHead]]:
        heads = chain.from_iterable(self.known_heads.values())
        return _grouped((CommitKey(it.pull.repo, sha), it) for it in heads for sha in it.commits)

    @cached_property
    def heads_by_path(self) -> Mapping[HeadsWithFirstPath, list[KnownHead]]:
        return _grouped((it.first_path, it) for heads in self.known_heads.values() for it in heads)

    @cached_property
    def pulls_by_paths(self) -> Mapping[frozenset[str], list[PullKey]]:
        return _grouped((self.footprints[key].paths, key) for key in sorted(self.footprints))

    @cached_property
    def pulls_by_lookalikes(self) -> Mapping[FingerprintKey | None, list[PullKey]]:
        return _grouped((self.footprints[key].lookalikes, key) for key in sorted(self.footprints))

    def changes_since(self, old: "Snapshot") -> set[SnapshotKey]:
        changed: set[SnapshotKey] = set()
        reach = (self.membership, self.outside_repos, self.git_down, self.former_channels)
        if reach != (old.membership, old.outside_repos, old.git_down, old.former_channels):
            changed.add(GlobalKey.PROJECT)
        changed.update(_differing(self.tips, old.tips))
        changed.update(map(BranchExistence, self.tips.keys() ^ old.tips.keys()))
        changed.update(_differing(self.outside.tips, old.outside.tips))
        changed.update(_differing(self.outside.pulls, old.outside.pulls))
        changed.update(_differing(self.issues, old.issues))
        changed.update(_differing(self.rulebook.possible_needs, old.rulebook.possible_needs))
        changed.update(_differing(self.overrides, old.overrides))
        changed.update(*(rule.ends for rule in _differing(self.adapted_for, old.adapted_for)))
        changed.update(each.branch for each in self.landed_heads[len(old.landed_heads) :])
        trust_changed = self.untrusted_pulls ^ old.untrusted_pulls
        for key in trust_changed.union(_differing(self.pulls, old.pulls)):
            changed.add(key)
            versions = [snapshot.pulls.get(key) for snapshot in (self, old)]
            if len({p and p.head for p in versions}) > 1:
                changed.add(PullHeads(key.repo))
            merges = (p.merge_commit for p in versions if p)
            changed.update(CommitKey(key.repo, sha) for sha in merges if sha)
            changed.update(PullsAgainstBranch(p.base) for p in versions if p)
            changed.update(PullsFromBranch(p.head_branch) for p in versions if p and p.head_branch)
        for key in _differing(self.commits, old.commits):
            shas = (*self.commits.get(key, ()), *old.commits.get(key, ()))
            changed.update([key, *(CommitKey(key.repo, sha) for sha in shas)])
        for key in _differing(self.known_heads, old.known_heads):
            for known in {*self.known_heads.get(key, ())} ^ {*old.known_heads.get(key, ())}:
                commits = (CommitKey(key.repo, sha) for sha in known.commits)
                changed.update([key, known.first_path, *commits])
        for key in _differing(self.footprints, old.footprints):
            prints = (snapshot.footprints.get(key) for snapshot in (self, old))
            changed.update([key, *(each.lookalikes for each in prints if each and each.lookalikes)])
        rewritten = {
            *self.rulebook.index.differences(old.rulebook.index),
            *_differing(self.rulebook.faults, old.rulebook.faults),
        }
        if rewritten:
            changed.update([GlobalKey.RULES, *filter(None, rewritten)])
            if self.exclusions != old.exclusions:
                changed.add(GlobalKey.EXCLUSIONS)
            if self.restricted_commits != old.restricted_commits:
                changed.add(GlobalKey.RESTRICTED_COMMITS)
        return changed


def _grouped(pairs: Iterable[tuple[_K, _V]]) -> dict[_K, list[_V]]:
    index = defaultdict(list)
    for key, value in pairs:
        index[key].append(value)
    return dict(index)


def _differing(new: Mapping[_K, _V], old: Mapping[_K, _V]) -> Iterator[_K]:
    if new is not old:
        yield from old.keys() - new.keys()
        for key, value in new.items():
            before = old.get(key)
            if value is not before and value != before:
                yield key
