"""Keeps decisions away from a repository that git cannot read, whose tips may be out of date."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

from bot.git.repository import GitRepository
from bot.github.errors import TransientRefusal
from bot.query.driver import Answerer, batch_by_repo, repo_of
from bot.store.copies.projects import ProjectCopy
from bot.work.context.answer_cache import FROM_GITHUB
from bot.work.context.resolver import FactResolver, FactSources
from bot.work.failures import CutOff
from rules.content import DeletedFile, FullSha, Unreadable
from rules.facts import Answer, Facts, Question
from rules.keys import RepoId
from rules.rulebook.questions import Access

Item = TypeVar("Item")
Result = TypeVar("Result")


class GuardedResolver(FactResolver):
    """Raises `CutOff` at any question to git about such a repository, even one answered before."""

    def __init__(self, sources: FactSources, copy: ProjectCopy) -> None:
        super().__init__(sources, copy)
        self.cut_off = {repo for repo, each in copy.repos.items() if each.cut_off}
        self._answerers = {
            kind: answer if kind in FROM_GITHUB else self._tracking_outages(kind.__name__, answer)
            for kind, answer in self._answerers.items()
        }

    async def decide_each(
        self, decide: Callable[[Item, Facts], Result], items: Sequence[Item]
    ) -> list[Result]:
        def guarded(item: Item, facts: Facts) -> Result:
            facts = _KnownAccess(facts) if self.has_unknown_access else facts
            return decide(item, self._guarded(facts, _refuse))

        return await super().decide_each(guarded, items)

    async def prepare(self, decide: Callable[[Facts], Result]) -> Result:
        """For a part of the snapshot, which must be built whatever git does.

        What it lacks of a repository misleads no verdict, as none may ask about that one.
        """
        while True:
            try:
                (result,) = await super().decide_each(
                    lambda _, facts: decide(self._guarded(facts, self._stand_in)), [None]
                )
            except CutOff as outage:
                self.cut_off.add(outage.repo)
            else:
                return result

    def mirror(self, repo: RepoId) -> GitRepository:
        if repo in self.cut_off:
            raise CutOff(repo)
        return super().mirror(repo)

    def _guarded(self, facts: Facts, instead: Callable[[Question[Any]], Any]) -> Facts:
        return _Guarded(facts, self.cut_off, instead) if self.cut_off else facts

    def _stand_in(self, question: Question[Any]) -> Any:
        known = self._sources.git_answers
        if isinstance(question, FullSha) and question not in known:
            # Taken as written, the rule stays in the book, and whatever it binds must ask git.
            return question.prefix
        if isinstance(question, FullSha | DeletedFile):
            return known.get(question)
        return Unreadable("")

    def _tracking_outages(self, task: str, answer: Answerer) -> Answerer:
        async def answer_in(repo: RepoId, batch: Sequence[Any]) -> Sequence[Any]:
            with self._sources.outages.track(repo, task, batch):
                return await answer(batch)

        return batch_by_repo(answer_in)


class _Guarded(Facts):
    def __init__(
        self, facts: Facts, cut_off: set[RepoId], instead: Callable[[Question[Any]], Any]
    ) -> None:
        self.read = facts.read
        self._facts, self._cut_off, self._instead = facts, cut_off, instead

    def __getitem__(self, question: Question[Answer]) -> Answer:
        if not isinstance(question, FROM_GITHUB) and repo_of(question) in self._cut_off:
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
    raise CutOff(repo_of(question))
