"""The gate's facts: kept until a webhook touches them, and read afresh before they are acted on."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Any, TypeVar, cast

from bot.query.driver import repo_of
from bot.store.database import Database
from bot.store.hints import CI_EVENTS, Delivery
from bot.work.context.loader import ProjectContext
from bot.work.train.github_facts import ANSWERERS, LiveSource
from rules.checks.verdicts import PullVerdict
from rules.facts import Answer, Facts, OpenQuestions, Question, try_decide
from rules.keys import Branch, PullKey, Sha
from rules.train import questions as q
from rules.train.gate_input import GateInput
from rules.train.pins import PullFacts, read_pull_facts
from rules.train.questions import AnyLiveQuestion, LiveQuestion, Unknown
from rules.train.state import Train

Result = TypeVar("Result")

POLL_SECONDS = 60.0
"""How often a candidate's results are read without a webhook, in case one was lost."""
LAG_SECONDS = 15.0
"""The API may not yet show what a webhook reported, so what that touched is read once more."""

_CACHED = (
    *(q.MergeSettingsOf, q.KeywordsIn),
    *(q.ReviewsOn, q.HasOpenThreads, q.ClosedAt, q.LabelEventsOf, q.ResultsOn),
    *(q.RetargetsOf, q.PushesTo, q.OwnLogin),
    *(q.MayWrite, q.MayReview, q.TeamMembers, q.OriginalOf, q.CommitAuthors),
)
"""Kept between runs. The others have no webhook, or cost the same however long the queue is."""
_EMPTY_WHEN_CACHED = (
    *(q.UpdatedPulls, q.ChangedPlans),
    *(q.UnreadComments, q.UnreadReviews, q.UnhandledCommands),
)
_ORDER = {kind: position for position, kind in enumerate(ANSWERERS)}
_COMMENT_EDITED = ("issue_comment", "edited")


@dataclass(slots=True)
class FactCache:
    """What one process knows of a project from earlier runs. Each sweep empties it."""

    token: int | None = None
    """Of the lease under which webhooks were last applied to it."""
    epoch: int | None = None
    answers: dict[AnyLiveQuestion, Any] = field(default_factory=dict)
    expires: dict[AnyLiveQuestion, float] = field(default_factory=dict)
    moved_from: dict[Branch, Sha] = field(default_factory=dict)
    """Where each branch was before this process last moved it. A sweep keeps this."""

    def clear(self) -> None:
        self.answers, self.expires = {}, {}

    def forget(self, questions: Iterable[AnyLiveQuestion]) -> None:
        for question in list(questions):
            self.answers.pop(question, None)
            self.expires.pop(question, None)

    def catch_up(self, deliveries: Collection[Delivery], now: float) -> None:
        """Drop what has expired, and what these webhooks touch."""
        touched = questions_touched_by(deliveries, self.answers)
        self.forget([*touched, *(it for it, when in self.expires.items() if when <= now)])
        self.expires |= dict.fromkeys(touched, now + LAG_SECONDS)


def gate_input(
    context: ProjectContext, train: Train, seen: Mapping[PullKey, PullFacts], now: datetime
) -> GateInput:
    methods = {repo: copy.merge_methods for repo, copy in context.copy.repos.items()}
    pushers = {(branch, tip.commit): tip.pusher for branch, tip in context.copy.tips.items()}
    return GateInput(context.snapshot, train, seen, now, methods, pushers)


def questions_touched_by(
    deliveries: Collection[Delivery], questions: Iterable[AnyLiveQuestion]
) -> set[AnyLiveQuestion]:
    """The questions whose answers these webhooks may have changed."""
    return {it for it in questions if any(_touches(each, it) for each in deliveries)}


def _touches(delivery: Delivery, question: AnyLiveQuestion) -> bool:
    event, hint = delivery.event, delivery.hint
    if isinstance(question, q.UnadoptedEdit):  # Its issue may be in any of the repositories.
        return event == "issues"
    if hint.repository_id != repo_of(question):
        return False
    match question:
        case q.ResultsOn(commit=commit):
            return event in CI_EVENTS and hint.head_sha == commit
        case q.ReviewsOn(pull) | q.HasOpenThreads(pull) | q.UnreadReviews(pull):
            return hint.number == pull.number and (event, hint.action) != _COMMENT_EDITED
        case q.PullOf(pull) | q.ClosedAt(pull) | q.LabelEventsOf(pull):
            return event == "pull_request" and hint.number == pull.number
        case q.RetargetsOf(pull) | q.PushesTo(pull):
            return event == "pull_request" and hint.number == pull.number
        case q.MayReview(user=user):
            return event == "pull_request_review" and hint.sender_login == user
        case q.UnreadComments():
            return event == "issue_comment"
        case q.UpdatedPulls():
            return event == "pull_request"
        case q.MergeSettingsOf():
            return event == "repository"
        case q.ChangedPlans() | q.IssueOf():
            return event == "issues"
    return False


class FactReader:
    """One run's answers to the gate's questions."""

    def __init__(self, database: Database, cache: FactCache) -> None:
        self._database, self.cache = database, cache
        self.fresh: dict[AnyLiveQuestion, Any] = {}
        """What has been read in this run."""

    async def decide(
        self, context: ProjectContext, decide: Callable[[Facts], Result], *, cached: bool = True
    ) -> tuple[Result, set[AnyLiveQuestion]]:
        """The decision, and the questions that it read.

        With `cached`, earlier runs' answers will do, and the copies stand in for GitHub.
        """
        answers = _Answers(self, context, cached)

        def attempt_with(git: Facts) -> tuple[Result | OpenQuestions, set[Question[Any]]]:
            facts = _JoinedFacts(git, answers)
            outcome = try_decide(decide, facts)
            if isinstance(outcome, OpenQuestions):
                git.all(it for it in outcome.pending if not isinstance(it, LiveQuestion))
            return outcome, facts.read

        while True:
            outcome, read = await context.resolver.decide(attempt_with)
            if not isinstance(outcome, OpenQuestions):
                return outcome, {it for it in read if isinstance(it, LiveQuestion)}
            await self.read(context, (it for it in outcome.pending if isinstance(it, LiveQuestion)))

    def forget(self, *kinds: type[AnyLiveQuestion]) -> None:
        self.fresh = {key: it for key, it in self.fresh.items() if not isinstance(key, kinds)}

    async def read(self, context: ProjectContext, questions: Iterable[AnyLiveQuestion]) -> None:
        """Ask these now, whatever is known of them."""
        source = LiveSource(context, self._database, self.cache.moved_from)
        for question in sorted(set(questions), key=lambda it: (_ORDER[type(it)], repr(it))):
            answer = self.fresh[question] = await source.answer(question)
            # A loss of access takes a unit out, so it is never believed from memory.
            lost = isinstance(question, q.MayWrite) and not answer
            if isinstance(answer, Unknown) or lost:
                self.cache.forget([question])
            elif isinstance(question, _CACHED):
                self.cache.answers[question] = answer


class _Answers(dict[Question[Any], Any]):
    def __init__(self, reader: FactReader, context: ProjectContext, cached: bool) -> None:
        super().__init__()
        self._reader, self._snapshot, self._cached = reader, context.snapshot, cached

    def __missing__(self, question: AnyLiveQuestion) -> Any:
        if question in self._reader.fresh or not self._cached:
            return self._reader.fresh[question]
        match question:
            case q.TipOf(branch):
                return self._snapshot.tip(branch)
            case q.PullOf(pull):
                return self._snapshot.pull(pull)
            case q.IssueOf(issue):
                return self._snapshot.issues[issue].issue
            case q.ConfigChanged():
                return False
        if isinstance(question, _EMPTY_WHEN_CACHED):
            return ()
        return self._reader.cache.answers[question]


class _JoinedFacts(Facts):
    """Live facts from here, and all others from the project's own answerers."""

    def __init__(self, others: Facts, live: Mapping[Question[Any], Any]) -> None:
        super().__init__(live)
        self._others = others

    def __getitem__(self, question: Question[Answer]) -> Answer:
        if isinstance(question, LiveQuestion):
            return cast("Answer", super().__getitem__(question))
        answer = self._others[question]
        self.read.add(question)
        return answer


async def load_pull_facts(
    context: ProjectContext, verdicts: Mapping[PullKey, PullVerdict], keys: Sequence[PullKey]
) -> dict[PullKey, PullFacts]:
    """What the gate must know of these pull requests' rules and content."""
    decide = partial(read_pull_facts, context.snapshot)
    found = await context.resolver.decide_each(decide, [verdicts[key] for key in keys])
    return dict(zip(keys, found, strict=True))
