"""Ports one change: builds its twin, and publishes that."""

from dataclasses import dataclass

from sqlalchemy.ext.asyncio import AsyncConnection

from bot.git.errors import UnrelatedHistories
from bot.report import twins as words
from bot.store.work import Lease
from bot.work.context.loader import ProjectContext
from bot.work.twins.build import TwinBranch, TwinBuilder, pull_with_head
from bot.work.twins.original import OriginalChange, commit_range
from bot.work.twins.publish import (
    Proposal,
    Published,
    Refusal,
    bot_identity,
    branch_state,
    publish,
    with_fresh_tips,
)
from rules.checks.context import CheckContext
from rules.keys import ChangeKey
from rules.twins.jobs import TwinJob, prepare_job
from rules.twins.requests import MOST_COMMITS, TwinOutcome, TwinRequest, TwinResult


@dataclass(frozen=True, slots=True)
class PortedChange:
    """The outcome of one port, and the twin to store with it."""

    outcome: TwinOutcome
    twin: Published | None = None

    async def store(self, connection: AsyncConnection) -> None:
        if self.twin:
            await self.twin.store(connection)


async def port_change(
    context: ProjectContext,
    lease: Lease,
    request: TwinRequest,
    key: ChangeKey,
    below: ChangeKey | None,
) -> PortedChange | None:
    """None: try again, as the twin's branch moved, or its pull request is not listed yet."""
    if key.repo not in context.copy.repos:
        return PortedChange(TwinOutcome(key, TwinResult.NO_BRANCH))
    context = await with_fresh_tips(context, key.repo)
    job = await context.resolver.decide(
        lambda facts: prepare_job(CheckContext(context.snapshot, facts), request, key, below)
    )
    if isinstance(job, TwinOutcome):
        return PortedChange(job)
    original = await _original(context, lease, job)
    if original is None:
        return PortedChange(TwinOutcome(key, TwinResult.TOO_LONG))
    built = await TwinBuilder(context, job, original).build(await branch_state(lease, job.branch))
    if isinstance(built, TwinOutcome):
        return PortedChange(built)
    twin = await publish(context, lease, _proposal(context, request, job, original, built))
    if twin is None:
        return None
    if isinstance(twin, Refusal):
        return PortedChange(TwinOutcome(key, TwinResult.REFUSED, refusal=twin.message))
    parent, keys = pull_with_head(context, built.base), (twin.pull.key,)
    outcome = TwinOutcome(key, twin.result, keys, parent, built.mended, not built.is_ours)
    return PortedChange(outcome, twin)


async def _original(context: ProjectContext, lease: Lease, job: TwinJob) -> OriginalChange | None:
    """None if it has too many commits."""
    found = await commit_range(context, job.change)
    repository = context.resolver.mirror(job.key.repo)
    if found.start is None:
        raise UnrelatedHistories("The change shares no history with its base.")
    if len(found.commits) > MOST_COMMITS:
        return None
    commits, pull = await repository.commits(found.commits), context.snapshot.pull(job.key)
    bot = await bot_identity(context, lease)
    name = words.full_name(job.key, context.snapshot.project.repos[job.key.repo].full_name)
    title = pull.title if pull else commits[-1].subject
    return OriginalChange(repository, name, title, found.start, job.change.head, commits, bot)


def _proposal(
    context: ProjectContext,
    request: TwinRequest,
    job: TwinJob,
    original: OriginalChange,
    built: TwinBranch,
) -> Proposal:
    pull = context.snapshot.pull(job.key)
    return Proposal(
        job.branch,
        built.head,
        built.base,
        built.is_ours,
        title=words.title(original.title, request.target),
        body=words.description(original.name, request),
        draft=pull is not None and pull.is_open and pull.draft,
    )
