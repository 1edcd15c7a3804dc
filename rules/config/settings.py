"""A project's config, as values. The defaults are those of a repository with no file.

Each field of the `...Settings` classes is a key of the file. `layout.py` parses it by its type.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Annotated, NamedTuple

from rules.encoding import encode
from rules.globs import has_wildcard
from rules.language.commands import Priority
from rules.vocabulary import Declaration

CONFIG_PATHS = (".github/merge-train.yml", ".github/merge-train.yaml")
"""The first that exists counts."""

EVERY_REPO = "*"
"""Stands for a key under `repos:` where one value is given for all: `branches: main`."""

Seconds = Annotated[int, "written with a unit"]
AppLogin = Annotated[str, "an App's login, which ends in `[bot]`"]
BranchPattern = Annotated[str, "a branch, or a pattern for several"]
ChannelName = Annotated[str, "a key under `channels:`"]
RepoKey = Annotated[str, "a key under `repos:`, or `EVERY_REPO`"]
RepoPath = Annotated[str, "a path inside the repository"]
Glob = Annotated[str, "a path pattern"]
Template = Annotated[str, "text with placeholders, which may be empty"]
FolderGlob = Annotated[str, "a path pattern that starts with a literal folder"]


class Between(NamedTuple):
    """The range of an integer setting, with both ends."""

    least: int
    most: int


class EnforcementMode(StrEnum):
    """Whether findings block and the train lands, or the bot only reports."""

    ENFORCE = "enforce"
    REPORT = "report"


class TwinPolicy(StrEnum):
    """Whether a missing twin is backlog, or blocks."""

    TRACK = "track"
    REQUIRE = "require"


class FragmentFormat(StrEnum):
    """The release-note tool whose fragments are checked."""

    LIL = "lil"
    TOWNCRIER = "towncrier"
    CHANGESETS = "changesets"
    CUSTOM = "custom"


class MergeMethod(StrEnum):
    """GitHub's ways to merge a pull request."""

    MERGE = "merge"
    SQUASH = "squash"
    REBASE = "rebase"


class LandingMode(StrEnum):
    """Whether the train moves a branch itself, or merges through GitHub's API."""

    AUTO = "auto"
    """A push wherever that will work."""
    PUSH = "push"
    API = "api"


@dataclass(frozen=True, slots=True)
class ChannelSettings:
    """The keys of one channel under `channels:`."""

    branches: Mapping[RepoKey, BranchPattern] = field(default_factory=dict)
    promotes_to: ChannelName | None = None
    twins: TwinPolicy = TwinPolicy.TRACK
    auto_port: bool = False
    expected_differences: Mapping[RepoKey, tuple[Glob, ...]] = field(default_factory=dict)

    @property
    def has_pattern(self) -> bool:
        """Whether it stands for one channel for each branch that it finds."""
        return any(map(has_wildcard, self.branches.values()))


@dataclass(frozen=True, slots=True)
class FragmentSettings:
    """The keys under `fragments:`."""

    format: FragmentFormat | None = None
    """None: fragments are not checked."""
    required_in: tuple[ChannelName, ...] = ()
    exempt_paths: tuple[Glob, ...] = ()
    exempt_labels: tuple[str, ...] = ()
    pattern: FolderGlob = ""
    """For `custom`: what fragments' paths match."""
    schema: RepoPath = ""
    """For `custom`: the path of a JSON Schema in the repository."""
    changelog: RepoPath = ""
    """For `custom`: matches the file that a release writes as it deletes the fragments."""
    directory: RepoPath = ""
    """For `towncrier` and `changesets`: the folder of the tool's own settings."""


@dataclass(frozen=True, slots=True)
class CommitMessageSettings:
    """The keys under `train.commit_message:`, for squashes and merge commits."""

    title: Template | None = None
    """None: by the repository's settings."""
    body: Template | None = None
    cut_at: str = ""
    """The description ends before the first line that starts with this."""
    strip_html_comments: bool = False


@dataclass(frozen=True, slots=True)
class TrainSettings:
    """The keys under `train:`."""

    required_checks: tuple[str, ...] | None = None
    """Besides protection's. None: unset, which is not the same as none on purpose."""
    pr_checks: tuple[str, ...] = ()
    may_skip: tuple[str, ...] = ()
    """Required checks for which `skipped` is a pass."""
    may_bypass: tuple[str, ...] = ()
    """Ruleset rules that the App may bypass though the train does not judge them."""
    approvals: Annotated[int, Between(0, 10)] | None = None
    """None: what protection requires."""
    method: MergeMethod | None = None
    """None: the first that the repository allows."""
    slots: Annotated[int, Between(1, 64)] = 4
    batch_size: Annotated[int, Between(1, 50)] | None = None
    """The most units in a batch. None: as many as recent failures allow."""
    batch_wait: Seconds | None = None
    """Seconds for which a unit waits for its batch to fill."""
    retries: Annotated[int, Between(0, 10)] | None = None
    """More runs for a unit that fails. None: one, if there is reason to doubt the failure."""
    scopes: Mapping[str, tuple[Glob, ...]] = field(default_factory=dict)
    """By name, the parts of the repository whose changes need not wait for each other."""
    sign_offs: tuple[str, ...] = ()
    force: bool = True
    """Whether an admin may land a unit without CI."""
    landing: LandingMode = LandingMode.AUTO
    commit_message: CommitMessageSettings = CommitMessageSettings()
    delete_branch: bool = False
    """Even where the repository's own setting does not ask for it."""
    start_timeout: Seconds = 10 * 60
    """Seconds within which each required check must appear on a candidate."""
    timeout: Seconds = 6 * 60 * 60
    """Seconds within which they must all finish."""


@dataclass(frozen=True, slots=True)
class RepoSettings:
    """The settings that `overrides:` can change for one repository."""

    fragments: FragmentSettings = FragmentSettings()
    train: TrainSettings = TrainSettings()


@dataclass(frozen=True, slots=True)
class Conditions:
    """A policy's `when`. All that are set must match, each by any of its patterns."""

    labels: tuple[str, ...] = ()
    authors: tuple[str, ...] = ()
    title: tuple[str, ...] = ()
    paths: tuple[Glob, ...] = ()
    channels: tuple[str, ...] = ()
    exceptions: tuple["Conditions", ...] = ()
    """Those under `not`, of which none may match."""


@dataclass(frozen=True, slots=True)
class Policy:
    """One entry under `policies:`. `policy_entries.py` parses it."""

    line: int
    name: str = ""
    when: Conditions = Conditions()
    queue: bool = False
    hold: str | None = None
    """The reason, which may be empty."""
    priority: Priority | None = None
    approvals: int | None = None
    method: MergeMethod | None = None
    port: tuple[str, ...] = ()
    """Channels or branches."""

    @property
    def allowing_labels(self) -> tuple[str, ...]:
        """The patterns of labels that may let an open pull request do more."""
        excepted = (it for each in self.when.exceptions for it in each.labels)
        allows = self.queue or self.method or self.priority or self.approvals is not None
        return (*(self.when.labels if allows else ()), *excepted)

    @property
    def identity(self) -> str:
        """What an override knows its hold by, wherever in the file it stands."""
        clauses = (self.when, *self.when.exceptions)
        patterns = [(it.labels, it.authors, it.title, it.paths, it.channels) for it in clauses]
        return encode((self.hold, patterns))


@dataclass(frozen=True, slots=True)
class Config:
    """The config file of a project's home repository."""

    mode: EnforcementMode = EnforcementMode.ENFORCE
    repos: Mapping[str, str] = field(default_factory=dict)
    """`owner/name` by key. Empty: the home repository alone."""
    channels: Mapping[str, ChannelSettings] = field(default_factory=dict)
    """Empty: one channel, of the default branches."""
    defaults: RepoSettings = RepoSettings()
    overrides: Mapping[str, RepoSettings] = field(default_factory=dict)
    """By key under `repos:`, and already laid over the defaults."""
    rules: tuple[Declaration, ...] = ()
    """Each has a subject. A bare number means the home repository."""
    policies: tuple[Policy, ...] = ()
    apps: tuple[AppLogin, ...] = ()
    """The Apps whose labels count as a writer's."""
    repo_lines: Mapping[str, int] = field(default_factory=dict, compare=False)
    """Where each repository's key is first written."""
    channel_lines: Mapping[str, int] = field(default_factory=dict, compare=False)
    """Where a setting first refers to each channel."""

    def names_app(self, login: str) -> bool:
        return login.lower() in map(str.lower, self.apps)

    def settings_of(self, key: str) -> RepoSettings:
        return self.overrides.get(key, self.defaults)


@dataclass(frozen=True, slots=True)
class ProjectPointer:
    """The file of a repository that joins another's project."""

    home: str
    line: int | None = field(default=None, compare=False)
