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
from rules.parse_cache import CachedParser
from rules.plans.adoption import adopt_plan, resolve_plan
from rules.plans.parser import ParsedPlan, parse_plan
from rules.plans.plan import Plan, plan_to_yaml
from rules.plans.progress import UnadoptedChange
from rules.plans.record import BlockVersion, PlanRecord, ResolvedPlan, digest
from rules.rulebook.questions import Access, AccessOf

_read = CachedParser(parse_plan)


async def block_of(view: ProjectContext, copy: IssueCopy) -> ParsedPlan:
    return await parse(_read, copy.body, view.snapshot.membership.scope(copy.repo))


async def still_says(view: ProjectContext, copy: IssueCopy, resolved: ResolvedPlan) -> bool:
    """Whether the block is the one that was adopted, though channels were renamed or added."""
    scope = view.snapshot.membership.scope(copy.repo)
    # Where there was only one channel, the block need not name it.
    for channels in (
        tuple(dict.fromkeys([*scope.channels, resolved.channel])),
        (resolved.channel,),
    ):
        reading = await parse(_read, copy.body, replace(scope, channels=channels))
        if reading.plan and not reading.problems:
            return await parse(plan_to_yaml, reading.plan) == resolved.text
    return False


def touched(view: ProjectContext, *versions: ResolvedPlan | None) -> set[RepoId]:
    return {repo for it in versions if it for repo in it.repos if repo in view.copy.repos}


async def all_may_write(
    view: ProjectContext, people: Iterable[str], repos: Collection[RepoId]
) -> bool:
    """A no is remembered until the next sweep. A yes is acted on, so GitHub is asked again."""
    asked = [AccessOf(user, repo) for user in sorted(set(people)) for repo in sorted(repos)]
    if set(await view.resolver.decide(lambda facts: facts.all(asked))) - {Access.WRITE}:
        return False
    return all([await view.resolver.access_now(it.user, it.repo) is Access.WRITE for it in asked])


async def rightful_closer(view: ProjectContext, copy: IssueCopy, record: PlanRecord) -> str | None:
    """Who closed the issue, if they may end its plan. Closing takes less than write access."""
    found = await github_issues.get(view.resolver.api(copy.repo), copy.number)
    if found is None or found.state == "open":
        return None
    may = await all_may_write(view, [found.closed_by], touched(view, record.resolved))
    return found.closed_by if may else None


async def follow(
    view: ProjectContext, copy: IssueCopy, record: PlanRecord
) -> tuple[PlanRecord, UnadoptedChange | None]:
    """The record as the open issue now has it, and what of the issue could not be taken over."""
    reading = await block_of(view, copy)
    if reading.problems:
        return record, UnadoptedChange(reading.problems)
    if reading.plan is None:
        if record.resolved is None or record.resolved.drafted:
            return record, None
        if await speaks_for(view, copy, touched(view, record.resolved)):
            return adopt_plan(record, None), None
        return record, UnadoptedChange(ending=True)
    return await _follow_block(view, copy, record, reading.plan)


async def _follow_block(
    view: ProjectContext, copy: IssueCopy, record: PlanRecord, plan: Plan
) -> tuple[PlanRecord, UnadoptedChange | None]:
    text = plan_to_yaml(plan)
    if record.seen is None or record.seen.digest != digest(text):
        record = replace(record, seen=BlockVersion(digest(text), view.services.clock.now()))
    if record.resolved and record.resolved.text == text and not record.closed:
        return record, None
    # A stranger's references are not even looked up: the answers could tell of private things.
    if not await view.resolver.decide(
        lambda facts: facts[AccessOf(copy.author, copy.repo)] is Access.WRITE
    ):
        return record, UnadoptedChange()
    issue = PullKey(copy.repo, copy.number)
    resolved = await view.resolver.decide(
        partial(resolve_plan, plan, issue, copy.author, view.snapshot)
    )
    if not isinstance(resolved, ResolvedPlan):
        return record, UnadoptedChange(faults=resolved)
    if await speaks_for(view, copy, touched(view, record.resolved, resolved)):
        return adopt_plan(record, resolved), None
    return record, UnadoptedChange()


async def speaks_for(view: ProjectContext, copy: IssueCopy, repos: set[RepoId]) -> bool:
    """GitHub lets only an issue's author, and those who can write to its repository, edit it.

    So for that repository the author answers for every editor. For others, each must be known.
    """
    if repos <= {copy.repo}:
        return await all_may_write(view, [copy.author], {copy.repo})
    async with view.services.database.reading() as connection:
        hands = await plans.get_edit_history(connection, PullKey(copy.repo, copy.number))
    people = [copy.author, *hands.editors]
    return hands.accounts_for(copy.body) and await all_may_write(view, people, repos)
