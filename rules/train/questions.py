"""The questions that the gate asks of GitHub and the store. An answer may be `Unknown`."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, TypeVar

from rules.facts import Facts, Question
from rules.issues import IssueFacts
from rules.keys import Branch, PullKey, RepoId, Sha
from rules.language.descriptions import ParsedDescription
from rules.pulls import BranchPush, LabelEvent, Pull, Retarget
from rules.train.causes import Cause, ReasonCode
from rules.train.ci import CiResults
from rules.train.merge_settings import MergeSettings
from rules.train.protection import Protection
from rules.train.reviews import Authors, Review

Answer = TypeVar("Answer")


@dataclass(frozen=True, slots=True)
class Unknown:
    """A fact that could not be read. It is neither a yes nor a no, so whatever needs it waits."""

    repo: RepoId | None = None
    what: str = ""
    """The `subject` of the question."""

    @property
    def cause(self) -> Cause:
        branch = None if self.repo is None else Branch(self.repo, "")
        return Cause(ReasonCode.UNKNOWN, branch, detail=self.what)


class LiveQuestion(Question[Answer | Unknown]):
    """A question whose answer can change at any moment, unlike git's."""

    __slots__ = ()
    subject = ""
    """A code for what is asked about, by which people are told what could not be read."""


class UnknownFact(Exception):
    """Ends a decision that needs an unknown fact."""

    def __init__(self, unknown: Unknown) -> None:
        self.unknown = unknown


def require(facts: Facts, question: LiveQuestion[Answer]) -> Answer:
    """The answer. Raises `UnknownFact` if there is none."""
    answer = facts[question]
    if isinstance(answer, Unknown):
        raise UnknownFact(answer)
    return answer


AnyLiveQuestion = LiveQuestion[Any]


@dataclass(frozen=True, slots=True)
class TipOf(LiveQuestion[Sha | None]):
    """The branch's tip, or None if it does not exist."""

    subject = "branches"
    branch: Branch


@dataclass(frozen=True, slots=True)
class PullOf(LiveQuestion[Pull | None]):
    """The pull request as GitHub has it now."""

    subject = "pulls"
    pull: PullKey


@dataclass(frozen=True, slots=True)
class IssueOf(LiveQuestion[IssueFacts]):
    """A needed issue as GitHub has it now."""

    subject = "pulls"
    pull: PullKey


@dataclass(frozen=True, slots=True)
class OriginalOf(LiveQuestion[Pull | None]):
    """A pull request that the bot made another from, however old. Read for its author."""

    subject = "pulls"
    pull: PullKey


@dataclass(frozen=True, slots=True)
class AskedBy(LiveQuestion[str | None]):
    """Who had the bot open this sync or revert, in lower case. None if the store does not know."""

    subject = "pulls"
    pull: PullKey
    branch: Branch


@dataclass(frozen=True, slots=True)
class CommitAuthors(LiveQuestion[Authors]):
    """Who wrote a commit."""

    subject = "pulls"
    repo: RepoId
    commit: Sha


@dataclass(frozen=True, slots=True)
class UpdatedPulls(LiveQuestion[tuple[Pull, ...]]):
    """The pull requests that have changed since the last sweep, in any state."""

    subject = "pulls"
    repo: RepoId


@dataclass(frozen=True, slots=True)
class RulesIn(LiveQuestion[ParsedDescription]):
    """What a description declares. A question, as Markdown is slow to parse."""

    subject = "pulls"
    repo: RepoId
    body: str


@dataclass(frozen=True, slots=True)
class KeywordsIn(LiveQuestion[str]):
    """A digest of its closing keywords and trailers. A question, like `RulesIn`."""

    subject = "pulls"
    repo: RepoId
    title: str
    body: str


@dataclass(frozen=True, slots=True)
class ConfigChanged(LiveQuestion[bool]):
    """Whether the default branch has another config than the copies have."""

    subject = "config"
    repo: RepoId


@dataclass(frozen=True, slots=True)
class ChangedPlans(LiveQuestion[tuple[PullKey, ...]]):
    """The issues in which a plan has an edit that has yet to take effect."""

    subject = "plans"
    repo: RepoId


@dataclass(frozen=True, slots=True)
class UnadoptedEdit(LiveQuestion[bool]):
    """Whether a writer has edited the plan that queued this group, and that does not bind yet."""

    subject = "plans"
    repo: RepoId
    """The project's home."""
    plan: str


@dataclass(frozen=True, slots=True)
class PendingCommand:
    """A comment or review whose commands have not run."""

    repo: RepoId
    author: str
    id: int


@dataclass(frozen=True, slots=True)
class UnreadComments(LiveQuestion[tuple[PendingCommand, ...]]):
    """Comments with commands that the bot has not stored yet."""

    subject = "comments"
    repo: RepoId


@dataclass(frozen=True, slots=True)
class UnreadReviews(LiveQuestion[tuple[PendingCommand, ...]]):
    """Reviews with commands that the bot has not stored yet."""

    subject = "reviews"
    pull: PullKey


@dataclass(frozen=True, slots=True)
class UnhandledCommands(LiveQuestion[tuple[PendingCommand, ...]]):
    """Those that are stored, and wait for their turn."""

    subject = "comments"
    repo: RepoId


@dataclass(frozen=True, slots=True)
class MayWrite(LiveQuestion[bool]):
    """Whether the user has write access."""

    subject = "access"
    repo: RepoId
    user: str


@dataclass(frozen=True, slots=True)
class IsAdmin(LiveQuestion[bool]):
    """Whether the user is a person with admin rights. The answer is never kept."""

    subject = "access"
    repo: RepoId
    user: str


@dataclass(frozen=True, slots=True)
class MayReview(LiveQuestion[bool]):
    """Whether this person's or App's reviews count."""

    subject = "access"
    repo: RepoId
    user: str
    review: str = field(compare=False)
    """The node id of one of them, as only a review tells what an App may do."""


@dataclass(frozen=True, slots=True)
class TeamMembers(LiveQuestion[frozenset[str] | None]):
    """In lower case. None where the App lacks the permission to read teams."""

    subject = "access"
    repo: RepoId
    organization: str
    slug: str


@dataclass(frozen=True, slots=True)
class ClosedAt(LiveQuestion[tuple[datetime, ...]]):
    """Each time that it has been closed."""

    subject = "pulls"
    pull: PullKey


@dataclass(frozen=True, slots=True)
class LabelEventsOf(LiveQuestion[tuple[LabelEvent, ...]]):
    """Who has added or removed each of its labels, oldest first."""

    subject = "pulls"
    pull: PullKey


@dataclass(frozen=True, slots=True)
class RetargetsOf(LiveQuestion[tuple[Retarget, ...]]):
    """The changes of its base that anyone but the bot has made."""

    subject = "pulls"
    pull: PullKey


@dataclass(frozen=True, slots=True)
class PushesTo(LiveQuestion[tuple[BranchPush, ...]]):
    """The latest pushes to its branch, newest first. Empty where GitHub does not tell."""

    subject = "pulls"
    pull: PullKey
    head: Sha
    """Keeps an answer from being remembered for a later head."""


@dataclass(frozen=True, slots=True)
class OwnLogin(LiveQuestion[str]):
    """The login under which the bot acts."""

    subject = "access"
    repo: RepoId


@dataclass(frozen=True, slots=True)
class CombinedPull(LiveQuestion[Pull | None]):
    """The pull request that the bot opened from a candidate's branch."""

    subject = "pulls"
    branch: Branch
    name: str
    commit: Sha


@dataclass(frozen=True, slots=True)
class ProtectionOf(LiveQuestion[Protection]):
    """The branch's protection and rulesets."""

    subject = "protection"
    branch: Branch


@dataclass(frozen=True, slots=True)
class MergeSettingsOf(LiveQuestion[MergeSettings]):
    """How the repository's merge button words its commits."""

    subject = "settings"
    repo: RepoId


@dataclass(frozen=True, slots=True)
class ResultsOn(LiveQuestion[CiResults]):
    """What CI has reported on a commit."""

    subject = "checks"
    repo: RepoId
    commit: Sha


@dataclass(frozen=True, slots=True)
class MergeBlocked(LiveQuestion[bool]):
    """Whether protection keeps GitHub's merge button from working."""

    subject = "pulls"
    pull: PullKey


@dataclass(frozen=True, slots=True)
class HasOpenThreads(LiveQuestion[bool]):
    """Whether a conversation on its code is unresolved."""

    subject = "reviews"
    pull: PullKey


@dataclass(frozen=True, slots=True)
class ReviewsOn(LiveQuestion[tuple[Review, ...]]):
    """Everyone's, oldest first."""

    subject = "reviews"
    pull: PullKey
