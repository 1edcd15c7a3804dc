"""Decides what a plan's issue may change without a command: what all its editors may change."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import partial

from bot.github import issues
from bot.parsing import parse
from bot.store import plans
from bot.store.copies.issue_copies import IssueCopy
from bot.store.database import Database
from bot.work.context.loader import ProjectContext
from rules.encoding import text_digest
from rules.keys import PullKey, RepoId
from rules.parse_cache import CachedParser
from rules.plans.adoption import adopt_plan, resolve_plan
from rules.plans.parser import ParsedPlan, parse_plan
from rules.plans.plan import Plan, plan_to_yaml
from rules.plans.progress import UnadoptedChange
from rules.plans.record import BlockVersion, PlanRecord, ResolvedPlan
from rules.rulebook.questions import Access, AccessOf

_read = CachedParser(parse_plan)


def affected_repos(context: ProjectContext, *versions: ResolvedPlan | None) -> set[RepoId]:
    return {repo for it in versions if it for repo in it.repos if repo in context.copy.repos}


async def all_may_write(
    context: ProjectContext, people: Iterable[str], repos: Collection[RepoId]
) -> bool:
    """A no is remembered until the next sweep. A yes is acted on, so GitHub is asked again."""
    resolver = context.resolver
    asked = [AccessOf(user, repo) for user in sorted(set(people)) for repo in sorted(repos)]
    if set(await resolver.decide(lambda facts: facts.all(asked))) - {Access.WRITE}:
        return False
    return all([await resolver.access_now(it.user, it.repo) is Access.WRITE for it in asked])


@dataclass(frozen=True, slots=True)
class PlanIssue:
    """An issue that holds a plan, or may come to hold one."""

    context: ProjectContext
    database: Database
    copy: IssueCopy

    @property
    def key(self) -> PullKey:
        return PullKey(self.copy.repo, self.copy.number)

    async def read_block(self) -> ParsedPlan:
        scope = self.context.snapshot.membership.scope(self.copy.repo)
        return await parse(_read, self.copy.body, scope)

    async def has_block_of(self, resolved: ResolvedPlan) -> bool:
        """Whether the block is the one that was adopted, though channels were renamed or added."""
        scope = self.context.snapshot.membership.scope(self.copy.repo)
        known = tuple(dict.fromkeys([*scope.channels, resolved.channel]))
        # Where there was only one channel, the block need not name it.
        for channels in (known, (resolved.channel,)):
            block = await parse(_read, self.copy.body, replace(scope, channels=channels))
            if block.plan and not block.problems:
                return await parse(plan_to_yaml, block.plan) == resolved.text
        return False

    async def authorized_closer(self, record: PlanRecord) -> str | None:
        """Who closed the issue, if they may end its plan. Closing takes less than write access."""
        found = await issues.get(self.context.resolver.api(self.copy.repo), self.copy.number)
        if found is None or found.state == "open":
            return None
        closer, repos = found.closed_by, affected_repos(self.context, record.resolved)
        return closer if await all_may_write(self.context, [closer], repos) else None

    async def editors_may_write(self, repos: set[RepoId]) -> bool:
        """GitHub lets only an issue's author, and those who can write to its repository, edit it.

        So for that repository the author answers for every editor. For others, each must be known.
        """
        context, copy = self.context, self.copy
        if repos <= {copy.repo}:
            return await all_may_write(context, [copy.author], {copy.repo})
        async with self.database.reading() as connection:
            history = await plans.get_edit_history(connection, self.key)
        people = [copy.author, *history.editors]
        return history.accounts_for(copy.body) and await all_may_write(context, people, repos)

    async def sync(self, record: PlanRecord) -> tuple[PlanRecord, UnadoptedChange | None]:
        """The record as the open issue now has it, and what of the issue could not be adopted."""
        block = await self.read_block()
        if block.problems:
            return record, UnadoptedChange(block.problems)
        if block.plan is not None:
            return await self._sync_block(record, block.plan)
        if record.resolved is None or record.resolved.drafted:
            return record, None
        if await self.editors_may_write(affected_repos(self.context, record.resolved)):
            return adopt_plan(record, None), None
        return record, UnadoptedChange(ending=True)

    async def _sync_block(
        self, record: PlanRecord, plan: Plan
    ) -> tuple[PlanRecord, UnadoptedChange | None]:
        context, author, text = self.context, self.copy.author, plan_to_yaml(plan)
        if record.seen is None or record.seen.digest != text_digest(text):
            record = replace(
                record, seen=BlockVersion(text_digest(text), self.database.clock.now())
            )
        if record.resolved and record.resolved.text == text and not record.closed:
            return record, None
        # A stranger's references are not even looked up: the answers could tell of private things.
        decide, access = context.resolver.decide, AccessOf(author, self.copy.repo)
        if await decide(lambda facts: facts[access]) is not Access.WRITE:
            return record, UnadoptedChange()
        resolved = await decide(partial(resolve_plan, plan, self.key, author, context.snapshot))
        if not isinstance(resolved, ResolvedPlan):
            return record, UnadoptedChange(faults=resolved)
        if await self.editors_may_write(affected_repos(context, record.resolved, resolved)):
            return adopt_plan(record, resolved), None
        return record, UnadoptedChange()
