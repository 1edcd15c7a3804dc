"""What an issue may change without a command: only what all who wrote it may change."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import partial

from bot.github import issues as github_issues
from bot.parsing import parse
from bot.store import plans
from bot.store.copies.issue_copies import IssueCopy
from bot.store.database import Database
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


async def read_plan_block(context: ProjectContext, copy: IssueCopy) -> ParsedPlan:
    return await parse(_read, copy.body, context.snapshot.membership.scope(copy.repo))


async def matches_adopted_block(
    context: ProjectContext, copy: IssueCopy, resolved: ResolvedPlan
) -> bool:
    """Whether the block is the one that was adopted, though channels were renamed or added."""
    scope = context.snapshot.membership.scope(copy.repo)
    # Where there was only one channel, the block need not name it.
    for channels in (
        tuple(dict.fromkeys([*scope.channels, resolved.channel])),
        (resolved.channel,),
    ):
        reading = await parse(_read, copy.body, replace(scope, channels=channels))
        if reading.plan and not reading.problems:
            return await parse(plan_to_yaml, reading.plan) == resolved.text
    return False


def affected_repos(context: ProjectContext, *versions: ResolvedPlan | None) -> set[RepoId]:
    return {repo for it in versions if it for repo in it.repos if repo in context.copy.repos}


async def all_may_write(
    context: ProjectContext, people: Iterable[str], repos: Collection[RepoId]
) -> bool:
    """A no is remembered until the next sweep. A yes is acted on, so GitHub is asked again."""
    asked = [AccessOf(user, repo) for user in sorted(set(people)) for repo in sorted(repos)]
    if set(await context.resolver.decide(lambda facts: facts.all(asked))) - {Access.WRITE}:
        return False
    return all(
        [await context.resolver.access_now(it.user, it.repo) is Access.WRITE for it in asked]
    )


async def authorized_closer(
    context: ProjectContext, copy: IssueCopy, record: PlanRecord
) -> str | None:
    """Who closed the issue, if they may end its plan. Closing takes less than write access."""
    found = await github_issues.get(context.resolver.api(copy.repo), copy.number)
    if found is None or found.state == "open":
        return None
    may = await all_may_write(context, [found.closed_by], affected_repos(context, record.resolved))
    return found.closed_by if may else None


async def sync_with_issue(
    context: ProjectContext, database: Database, copy: IssueCopy, record: PlanRecord
) -> tuple[PlanRecord, UnadoptedChange | None]:
    """The record as the open issue now has it, and what of the issue could not be taken over."""
    reading = await read_plan_block(context, copy)
    if reading.problems:
        return record, UnadoptedChange(reading.problems)
    if reading.plan is None:
        if record.resolved is None or record.resolved.drafted:
            return record, None
        if await editors_may_write(
            context, database, copy, affected_repos(context, record.resolved)
        ):
            return adopt_plan(record, None), None
        return record, UnadoptedChange(ending=True)
    return await _sync_with_block(context, database, copy, record, reading.plan)


async def _sync_with_block(
    context: ProjectContext, database: Database, copy: IssueCopy, record: PlanRecord, plan: Plan
) -> tuple[PlanRecord, UnadoptedChange | None]:
    text = plan_to_yaml(plan)
    if record.seen is None or record.seen.digest != digest(text):
        record = replace(record, seen=BlockVersion(digest(text), database.clock.now()))
    if record.resolved and record.resolved.text == text and not record.closed:
        return record, None
    # A stranger's references are not even looked up: the answers could tell of private things.
    if not await context.resolver.decide(
        lambda facts: facts[AccessOf(copy.author, copy.repo)] is Access.WRITE
    ):
        return record, UnadoptedChange()
    issue = PullKey(copy.repo, copy.number)
    resolved = await context.resolver.decide(
        partial(resolve_plan, plan, issue, copy.author, context.snapshot)
    )
    if not isinstance(resolved, ResolvedPlan):
        return record, UnadoptedChange(faults=resolved)
    if await editors_may_write(
        context, database, copy, affected_repos(context, record.resolved, resolved)
    ):
        return adopt_plan(record, resolved), None
    return record, UnadoptedChange()


async def editors_may_write(
    context: ProjectContext, database: Database, copy: IssueCopy, repos: set[RepoId]
) -> bool:
    """GitHub lets only an issue's author, and those who can write to its repository, edit it.

    So for that repository the author answers for every editor. For others, each must be known.
    """
    if repos <= {copy.repo}:
        return await all_may_write(context, [copy.author], {copy.repo})
    async with database.reading() as connection:
        hands = await plans.get_edit_history(connection, PullKey(copy.repo, copy.number))
    people = [copy.author, *hands.editors]
    return hands.accounts_for(copy.body) and await all_may_write(context, people, repos)
