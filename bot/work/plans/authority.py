"""What an issue may change without a command: only what all who wrote it may change."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import lru_cache, partial

from bot.store.copies.issues import IssueCopy
from bot.store.plans import Hands
from bot.work.view import View
from rules.book.questions import Access, AccessOf
from rules.keys import PullKey, RepoId
from rules.language.scope import Scope
from rules.plans.adopting import adopted, closed, resolve
from rules.plans.plan import Plan
from rules.plans.reading import PlanReading, read_plan
from rules.plans.record import Record, Seen, Terms, digest
from rules.plans.survey import Unadopted
from rules.plans.writing import plan_yaml


@lru_cache(maxsize=64)
def _read(body: str, scope: Scope) -> PlanReading:
    return read_plan(body, scope)


def block_of(view: View, copy: IssueCopy) -> PlanReading:
    return _read(copy.body, view.snapshot.membership.scope(copy.repo))


def touched(view: View, *versions: Terms | None) -> set[RepoId]:
    return {repo for it in versions if it for repo in it.repos if repo in view.copy.repos}


async def all_may_write(view: View, people: Iterable[str], repos: Collection[RepoId]) -> bool:
    """A no is remembered until the next sweep. A yes is acted on, so GitHub is asked again."""
    asked = [AccessOf(user, repo) for user in sorted(set(people)) for repo in sorted(repos)]
    if set(await view.oracle.decide(lambda facts: facts.all(asked))) - {Access.WRITE}:
        return False
    return all([await view.oracle.access_now(it.user, it.repo) is Access.WRITE for it in asked])


async def follow(
    view: View, copy: IssueCopy, hands: Hands, record: Record
) -> tuple[Record, Unadopted | None]:
    """The record as the issue now has it, and what of the issue could not be taken over."""
    if not copy.is_open:
        if record.terms is None or record.closed:
            return record, None
        if await all_may_write(view, [hands.closer or copy.author], touched(view, record.terms)):
            return closed(record), None
        return record, Unadopted(ending=True)
    reading = block_of(view, copy)
    if reading.problems:
        return record, Unadopted(reading.problems)
    if reading.plan is None:
        if record.terms is None or record.terms.drafted:
            return record, None
        if await _speaks_for(view, copy, hands, touched(view, record.terms)):
            return adopted(record, None), None
        return record, Unadopted(ending=True)
    return await _follow_block(view, copy, hands, record, reading.plan)


async def _follow_block(
    view: View, copy: IssueCopy, hands: Hands, record: Record, plan: Plan
) -> tuple[Record, Unadopted | None]:
    text = plan_yaml(plan)
    if record.seen is None or record.seen.digest != digest(text):
        record = replace(record, seen=Seen(digest(text), view.services.clock.now()))
    if record.terms and record.terms.text == text and not record.closed:
        return record, None
    # A stranger's references are not even looked up: the answers could tell of private things.
    if not await view.oracle.decide(
        lambda facts: facts[AccessOf(copy.author, copy.repo)] is Access.WRITE
    ):
        return record, Unadopted()
    issue = PullKey(copy.repo, copy.number)
    terms = await view.oracle.decide(partial(resolve, plan, issue, copy.author, view.snapshot))
    if not isinstance(terms, Terms):
        return record, Unadopted(faults=terms)
    if await _speaks_for(view, copy, hands, touched(view, record.terms, terms)):
        return adopted(record, terms), None
    return record, Unadopted()


async def _speaks_for(view: View, copy: IssueCopy, hands: Hands, repos: set[RepoId]) -> bool:
    """GitHub lets only an issue's author, and those who can write to its repository, edit it.

    So for that repository the author answers for every editor. For others, each must be known.
    """
    if repos <= {copy.repo}:
        return await all_may_write(view, [copy.author], {copy.repo})
    known = digest(copy.body) in hands.texts
    return known and await all_may_write(view, [copy.author, *hands.editors], repos)
