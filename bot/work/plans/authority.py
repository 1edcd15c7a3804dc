"""What an issue may change without a command: only what all who wrote it may change."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import partial

from bot.github import issues as github_issues
from bot.parsing import parse
from bot.store import plans
from bot.store.copies.issue_copies import IssueCopy
from bot.work.context import ProjectContext
from rules.keys import PullKey, RepoId
from rules.plans.adopting import adopted, resolve
from rules.plans.plan import Plan
from rules.plans.reading import PlanReading, read_plan
from rules.plans.record import Record, Seen, Terms, digest
from rules.plans.survey import Unadopted
from rules.plans.writing import plan_yaml
from rules.remembering import Remembered
from rules.rulebook.questions import Access, AccessOf

_read = Remembered(read_plan)


async def block_of(view: ProjectContext, copy: IssueCopy) -> PlanReading:
    return await parse(_read, copy.body, view.snapshot.membership.scope(copy.repo))


async def still_says(view: ProjectContext, copy: IssueCopy, terms: Terms) -> bool:
    """Whether the block is the one that was adopted, though channels were renamed or added."""
    scope = view.snapshot.membership.scope(copy.repo)
    # Where there was only one channel, the block need not name it.
    for channels in (tuple(dict.fromkeys([*scope.channels, terms.channel])), (terms.channel,)):
        reading = await parse(_read, copy.body, replace(scope, channels=channels))
        if reading.plan and not reading.problems:
            return await parse(plan_yaml, reading.plan) == terms.text
    return False


def touched(view: ProjectContext, *versions: Terms | None) -> set[RepoId]:
    return {repo for it in versions if it for repo in it.repos if repo in view.copy.repos}


async def all_may_write(
    view: ProjectContext, people: Iterable[str], repos: Collection[RepoId]
) -> bool:
    """A no is remembered until the next sweep. A yes is acted on, so GitHub is asked again."""
    asked = [AccessOf(user, repo) for user in sorted(set(people)) for repo in sorted(repos)]
    if set(await view.resolver.decide(lambda facts: facts.all(asked))) - {Access.WRITE}:
        return False
    return all([await view.resolver.access_now(it.user, it.repo) is Access.WRITE for it in asked])


async def rightful_closer(view: ProjectContext, copy: IssueCopy, record: Record) -> str | None:
    """Who closed the issue, if they may end its plan. Closing takes less than write access."""
    found = await github_issues.get(view.resolver.api(copy.repo), copy.number)
    if found is None or found.state == "open":
        return None
    may = await all_may_write(view, [found.closed_by], touched(view, record.terms))
    return found.closed_by if may else None


async def follow(
    view: ProjectContext, copy: IssueCopy, record: Record
) -> tuple[Record, Unadopted | None]:
    """The record as the open issue now has it, and what of the issue could not be taken over."""
    reading = await block_of(view, copy)
    if reading.problems:
        return record, Unadopted(reading.problems)
    if reading.plan is None:
        if record.terms is None or record.terms.drafted:
            return record, None
        if await speaks_for(view, copy, touched(view, record.terms)):
            return adopted(record, None), None
        return record, Unadopted(ending=True)
    return await _follow_block(view, copy, record, reading.plan)


async def _follow_block(
    view: ProjectContext, copy: IssueCopy, record: Record, plan: Plan
) -> tuple[Record, Unadopted | None]:
    text = plan_yaml(plan)
    if record.seen is None or record.seen.digest != digest(text):
        record = replace(record, seen=Seen(digest(text), view.services.clock.now()))
    if record.terms and record.terms.text == text and not record.closed:
        return record, None
    # A stranger's references are not even looked up: the answers could tell of private things.
    if not await view.resolver.decide(
        lambda facts: facts[AccessOf(copy.author, copy.repo)] is Access.WRITE
    ):
        return record, Unadopted()
    issue = PullKey(copy.repo, copy.number)
    terms = await view.resolver.decide(partial(resolve, plan, issue, copy.author, view.snapshot))
    if not isinstance(terms, Terms):
        return record, Unadopted(faults=terms)
    if await speaks_for(view, copy, touched(view, record.terms, terms)):
        return adopted(record, terms), None
    return record, Unadopted()


async def speaks_for(view: ProjectContext, copy: IssueCopy, repos: set[RepoId]) -> bool:
    """GitHub lets only an issue's author, and those who can write to its repository, edit it.

    So for that repository the author answers for every editor. For others, each must be known.
    """
    if repos <= {copy.repo}:
        return await all_may_write(view, [copy.author], {copy.repo})
    async with view.services.database.reading() as connection:
        hands = await plans.hands(connection, PullKey(copy.repo, copy.number))
    people = [copy.author, *hands.editors]
    return hands.explain(copy.body) and await all_may_write(view, people, repos)
