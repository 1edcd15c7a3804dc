"""A project's config, as values. The defaults are those of a repository with no file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from rules.vocabulary import Declaration

CONFIG_PATHS = (".github/merge-train.yml", ".github/merge-train.yaml")
"""The first that exists counts."""

EVERY_REPO = "*"
"""Stands for a key under `repos:` where one value is given for all: `branches: main`."""


class EnforcementMode(StrEnum):
    ENFORCE = "enforce"
    REPORT = "report"


class TwinPolicy(StrEnum):
    TRACK = "track"
    REQUIRE = "require"


class FragmentFormat(StrEnum):
    LIL = "lil"
    TOWNCRIER = "towncrier"
    CHANGESETS = "changesets"
    CUSTOM = "custom"


class MergeMethod(StrEnum):
    MERGE = "merge"
    SQUASH = "squash"
    REBASE = "rebase"


class LandingMode(StrEnum):
    PUSH = "push"
    API = "api"


@dataclass(frozen=True, slots=True)
class ChannelSettings:
    branches: Mapping[str, str] = field(default_factory=dict)
    """By key under `repos:`."""
    promotes_to: str | None = None
    twins: TwinPolicy = TwinPolicy.TRACK
    expected_differences: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Path patterns, by key under `repos:`."""
    auto_port: bool = False


@dataclass(frozen=True, slots=True)
class FragmentSettings:
    format: FragmentFormat | None = None
    """None: fragments are not checked."""
    required_in: tuple[str, ...] = ()
    exempt_paths: tuple[str, ...] = ()
    exempt_labels: tuple[str, ...] = ()
    pattern: str = ""
    """For `custom`: what fragments' paths match. It starts with a literal folder."""
    schema: str = ""
    """For `custom`: the path of a JSON Schema in the repository."""
    changelog: str = ""
    """For `custom`: matches the file that a release writes as it deletes the fragments."""
    directory: str = ""
    """For `towncrier` and `changesets`: the folder of the tool's own settings."""


@dataclass(frozen=True, slots=True)
class TrainSettings:
    required_checks: tuple[str, ...] | None = None
    """Besides protection's. None: unset, which is not the same as none on purpose."""
    pr_checks: tuple[str, ...] = ()
    may_skip: tuple[str, ...] = ()
    """Required checks for which `skipped` is a pass."""
    may_bypass: tuple[str, ...] = ()
    """Ruleset rules that the App may bypass though the train does not judge them."""
    approvals: int | None = None
    """None: what protection requires."""
    method: MergeMethod | None = None
    """None: the first that the repository allows."""
    slots: int = 4
    sign_offs: tuple[str, ...] = ()
    landing: LandingMode = LandingMode.PUSH
    start_timeout: int = 10 * 60
    """Seconds within which each required check must appear on a candidate."""
    timeout: int = 6 * 60 * 60
    """Seconds within which they must all finish."""


@dataclass(frozen=True, slots=True)
class RepoSettings:
    fragments: FragmentSettings = FragmentSettings()
    train: TrainSettings = TrainSettings()


@dataclass(frozen=True, slots=True)
class Config:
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
    repo_lines: Mapping[str, int] = field(default_factory=dict, compare=False)
    """Where each repository's key is first written."""
    channel_lines: Mapping[str, int] = field(default_factory=dict, compare=False)
    """Where a setting first refers to each channel."""

    def settings_of(self, key: str) -> RepoSettings:
        return self.overrides.get(key, self.defaults)


@dataclass(frozen=True, slots=True)
class ProjectPointer:
    """The file of a repository that joins another's project."""

    home: str
    line: int | None = field(default=None, compare=False)
