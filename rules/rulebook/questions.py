"""Questions that GitHub answers. Their answers go stale, and each sweep drops them."""

from dataclasses import dataclass
from enum import IntEnum, StrEnum

from rules.facts import Question
from rules.issues import IssueFacts
from rules.keys import Branch, PullKey, RepoId, Sha
from rules.project import Repo
from rules.pulls import Pull


class Access(IntEnum):
    """What a user may do in a repository."""

    UNKNOWN = -1
    """GitHub keeps refusing to say. Only what builds the snapshot is ever told so."""
    NONE = 0
    READ = 1
    WRITE = 2


@dataclass(frozen=True, slots=True)
class AccessOf(Question[Access]):
    """A user's access to a repository."""

    user: str
    repo: RepoId
    merged: PullKey | None = None
    """A merged pull request of theirs. Its rules are fixed, so the first answer stands."""


@dataclass(frozen=True, slots=True)
class FindRepo(Question[Repo | None]):
    """A repository outside the project; None when the App cannot read it."""

    full_name: str


class NoPull(StrEnum):
    """What a number names, if not a pull request."""

    NOTHING = "nothing"
    ISSUE = "issue"


@dataclass(frozen=True, slots=True)
class FindPull(Question[Pull | NoPull]):
    """A pull request of which the bot has no copy: an old one, or one outside the project."""

    key: PullKey


@dataclass(frozen=True, slots=True)
class FindIssue(Question[IssueFacts]):
    """An issue that a rule needs."""

    key: PullKey
    changes: int = 0
    """Keeps an answer from being remembered past a webhook."""


@dataclass(frozen=True, slots=True)
class FindTip(Question[Sha | None]):
    """The tip of a branch outside the project."""

    branch: Branch
