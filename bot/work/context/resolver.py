"""Puts one project's questions to git and to GitHub."""

import logging
from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime
from typing import Any, TypeVar, cast

from bot.git.errors import GitTimeout, RemoteError
from bot.git.mirrors import Mirrors
from bot.git.repository import GitRepository
from bot.github import issues, pulls, refs, repositories
from bot.github.apps import App
from bot.github.client import GitHub, RepoApi
from bot.github.errors import PermanentlyForbidden, TransientRefusal
from bot.github.repositories import Permission
from bot.query.cache import GitCache
from bot.query.content import content_answerers
from bot.query.driver import Answerer, Answerers, Answers, batch_by_repo, repo_of, run_decisions
from bot.store import last_seen
from bot.store.copies import pull_copies
from bot.store.copies.projects import ProjectCopy
from bot.store.database import Database
from bot.work.context.answer_cache import FROM_GITHUB, DecisionAnswers, GitAnswers
from bot.work.context.reviews import ReviewReader
from bot.work.failures import OUTAGE_GRACE, GitDown, GitOutages
from bot.work.services import open_mirror, repo_api
from rules import content
from rules.facts import Answer, Facts, Question
from rules.issues import IssueFacts
from rules.keys import RepoId, Sha
from rules.project import Repo
from rules.pulls import Pull
from rules.rulebook.questions import (
    Access,
    AccessOf,
    FindIssue,
    FindPull,
    FindRepo,
    FindTip,
    NoPull,
)
from rules.twins.rejections import StandingReview, StandingReviews

Item = TypeVar("Item")
Result = TypeVar("Result")

_log = logging.getLogger(__name__)
_NOT_KNOWN = content.Presence(
    content.PresenceState.UNKNOWN, doubt=content.UnknownReason.MISSING_OBJECT
)


class FactSources:
    """Where a process's resolvers get their answers, and the caches that all of them share."""

    def __init__(self, database: Database, github: GitHub, mirrors: Mirrors) -> None:
        self.database, self.github, self.mirrors = database, github, mirrors
        self.git_cache, self.git_answers = GitCache(), GitAnswers()
        self.outages = GitOutages(database.clock)
        self.refused_since: dict[tuple[str, RepoId], datetime] = {}
        """Since when GitHub has refused to tell each user's access to a repository."""


class FactResolver:
    """Answers the rules' questions from git and GitHub. GitHub's answers last until a sweep.

    A repository that git cannot read may have stale tips. So any question to git about it raises
    `GitDown`, even one that was answered before.
    """

    def __init__(self, sources: FactSources, copy: ProjectCopy) -> None:
        self.copy = copy
        self.outside_repos: dict[RepoId, Repo] = {}
        self.git_down = {repo for repo, each in copy.repos.items() if each.git_down}
        self.has_unknown_access = False
        self.git_cache = sources.git_cache
        self._sources = sources
        self._github_answers: Answers = {}
        self._access: dict[tuple[str, RepoId], Access] = {}
        self._reviews = ReviewReader()
        self._out_of_reach: set[RepoId] = set()
        from_git = dict(content_answerers(self._mirror, self.git_cache))
        for kind, fallback in ((content.PresenceOn, _NOT_KNOWN), (content.FullSha, None)):
            from_git[kind] = self._with_fallback_outside(from_git[kind], fallback)
        self._answerers: Answerers = {
            **{kind: self._tracking_outages(kind.__name__, it) for kind, it in from_git.items()},
            AccessOf: self._accesses,
            FindRepo: _one_by_one(self._find_repo),
            FindPull: _one_by_one(self._find_pull),
            FindIssue: _one_by_one(self._find_issue),
            FindTip: _one_by_one(self._find_tip),
            StandingReviews: _one_by_one(self._standing_reviews),
        }

    async def decide_each(
        self, decide: Callable[[Item, Facts], Result], items: Sequence[Item]
    ) -> list[Result]:
        def guarded(item: Item, facts: Facts) -> Result:
            facts = _KnownAccess(facts) if self.has_unknown_access else facts
            return decide(item, self._guarded(facts, _refuse))

        return await self._run(guarded, items)

    async def decide(self, decide: Callable[[Facts], Result]) -> Result:
        (result,) = await self.decide_each(lambda _, facts: decide(facts), [None])
        return result

    async def decide_or_stub(self, decide: Callable[[Facts], Result]) -> Result:
        """Decides a part of the snapshot, which must be built even if a repository is cut off.

        What it lacks of that repository misleads no verdict, as none may ask about that one.
        """

        def guarded(_: None, facts: Facts) -> Result:
            return decide(self._guarded(facts, self._stand_in))

        while True:
            try:
                return (await self._run(guarded, [None]))[0]
            except GitDown as outage:
                self.git_down.add(outage.repo)

    def api(self, repo: RepoId) -> RepoApi:
        if repo in self.copy.repos:
            return repo_api(self._sources.github, self.copy.repos[repo])
        return self.outside_api(self.outside_repos[repo].full_name)

    def outside_api(self, full_name: str) -> RepoApi:
        installation = self.copy.repos[self.copy.project.home].installation
        assert installation is not None
        return self._sources.github.repo(installation, full_name)

    def mirror(self, repo: RepoId) -> GitRepository:
        if repo in self.git_down:
            raise GitDown(repo)
        return open_mirror(self._sources.mirrors, repo, self.api(repo))

    async def app(self) -> App:
        return await self._sources.github.identity()

    async def login(self) -> str:
        """The bot's own login."""
        return (await self.app()).login

    async def access_now(self, user: str, repo: RepoId) -> Access:
        """Asks GitHub, whatever it has answered before."""
        if user == await self.login():
            return Access.WRITE
        try:
            permission = await repositories.permission(self.api(repo), user)
        except PermanentlyForbidden as error:
            if repo in self.copy.repos:
                raise TransientRefusal.of(error) from None
            return Access.NONE  # Such as an archived one. A rule that names it then blocks.
        if permission.can_write:
            return Access.WRITE
        return Access.NONE if permission is Permission.NONE else Access.READ

    async def _run(
        self, decide: Callable[[Item, Facts], Result], items: Sequence[Item]
    ) -> list[Result]:
        for outdated in self._reviews.outdated(self.copy):
            self._github_answers.pop(outdated, None)
        known = DecisionAnswers(self._sources.git_answers, self._github_answers)
        try:
            return await run_decisions(decide, items, self._answerers, known)
        finally:
            known.keep()

    def _guarded(self, facts: Facts, instead: Callable[[Question[Any]], Any]) -> Facts:
        return _Guarded(facts, self.git_down, instead) if self.git_down else facts

    def _stand_in(self, question: Question[Any]) -> Any:
        known = self._sources.git_answers
        if isinstance(question, content.FullSha) and question not in known:
            # Taken as written, the rule stays in the rulebook, and whatever it binds must ask git.
            return question.prefix
        if isinstance(question, content.FullSha | content.DeletedFile):
            return known.get(question)
        return content.Unreadable("")

    def _tracking_outages(self, task: str, answer: Answerer) -> Answerer:
        async def answer_in(repo: RepoId, batch: Sequence[Any]) -> Sequence[Any]:
            with self._sources.outages.track(repo, task, batch):
                return await answer(batch)

        return batch_by_repo(answer_in)

    async def _mirror(self, repo: RepoId) -> GitRepository:
        return self.mirror(repo)

    def _with_fallback_outside(self, answer: Answerer, fallback: object) -> Answerer:
        """An outside repository that cannot be fetched holds up only what needs it."""

        async def answer_in(repo: RepoId, batch: Sequence[Any]) -> Sequence[Any]:
            if repo not in self._out_of_reach:
                try:
                    return await answer(batch)
                except (RemoteError, GitTimeout) as error:
                    if repo in self.copy.repos:
                        raise
                    _log.warning("Left for the next sweep: %s", error)
                    self._out_of_reach.add(repo)
            return [fallback] * len(batch)

        return batch_by_repo(answer_in)

    async def _accesses(self, questions: Sequence[AccessOf]) -> list[Access]:
        async with self._sources.database.reading() as connection:
            recorded = await last_seen.access_at_merge(connection, self.copy.repos)
        answers, to_record = [], []
        for question in questions:
            merged, repo = question.merged, question.repo
            answer = stored = recorded.get((merged, repo)) if merged else None
            # Earlier versions stored a refused read as no access.
            if answer is None or answer is Access.NONE:
                who = question.user, repo
                if who not in self._access:
                    self._access[who] = await self._access_or_unknown(*who)
                answer = self._access[who]
                if merged and answer not in (stored, Access.UNKNOWN):
                    to_record.append((merged, repo, answer))
            answers.append(answer)
        if to_record:
            async with self._sources.database.transaction() as connection:
                for row in sorted(to_record):
                    await last_seen.record_access_at_merge(connection, *row)
        return answers

    async def _access_or_unknown(self, user: str, repo: RepoId) -> Access:
        """A short refusal is waited out. A lasting one must not hold up the whole project."""
        refused, now = self._sources.refused_since, self._sources.database.clock.now()
        try:
            found = await self.access_now(user, repo)
        except TransientRefusal as error:
            if now - refused.setdefault((user, repo), now) < OUTAGE_GRACE:
                raise
            _log.error("Going on without the access of %s: %s", user, error)
            self.has_unknown_access = True
            return Access.UNKNOWN
        refused.pop((user, repo), None)
        return found

    async def _find_repo(self, question: FindRepo) -> Repo | None:
        found = await repositories.get_if_readable(self.outside_api(question.full_name))
        if found and found.id not in self.copy.repos:
            self.outside_repos[found.id] = found.repo
        return found.repo if found else None

    async def _find_pull(self, question: FindPull) -> Pull | NoPull:
        api, number = self.api(question.key.repo), question.key.number
        found = await pulls.get(api, number)
        if found is None:
            issue = await issues.get(api, number)
            return NoPull.ISSUE if issue and not issue.is_pull else NoPull.NOTHING
        if question.key.repo not in self.copy.repos:
            return found.pull
        async with self._sources.database.transaction() as connection:
            return await pull_copies.store_fetched(connection, found.pull)

    async def _find_issue(self, question: FindIssue) -> IssueFacts:
        return await issues.read_state(self.api(question.key.repo), question.key)

    async def _standing_reviews(self, question: StandingReviews) -> tuple[StandingReview, ...]:
        return await self._reviews.read(self.api(question.pull.repo), question, self.copy)

    async def _find_tip(self, question: FindTip) -> Sha | None:
        return await refs.branch_tip(self.api(question.branch.repo), question.branch.name)


def _one_by_one(answer: Callable[[Any], Awaitable[Any]]) -> Answerer:
    """Answers a batch in turn, as GitHub asks for no concurrent requests."""

    async def answer_all(questions: Sequence[Any]) -> list[Any]:
        return [await answer(question) for question in questions]

    return answer_all


class _Guarded(Facts):
    """Passes each question to git about a repository that is cut off to `instead`."""

    def __init__(
        self, facts: Facts, git_down: set[RepoId], instead: Callable[[Question[Any]], Any]
    ) -> None:
        self.read = facts.read
        self._facts, self._git_down, self._instead = facts, git_down, instead

    def __getitem__(self, question: Question[Answer]) -> Answer:
        if not isinstance(question, FROM_GITHUB) and repo_of(question) in self._git_down:
            return cast("Answer", self._instead(question))
        return self._facts[question]


class _KnownAccess(Facts):
    """Ends a decision that would take an unknown access for none."""

    def __init__(self, facts: Facts) -> None:
        self.read, self._facts = facts.read, facts

    def __getitem__(self, question: Question[Answer]) -> Answer:
        answer = self._facts[question]
        if answer is Access.UNKNOWN:
            raise TransientRefusal("reading an author's access", None, "GitHub keeps refusing")
        return answer


def _refuse(question: Question[Any]) -> Any:
    raise GitDown(repo_of(question))
