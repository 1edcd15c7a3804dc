"""Ports one change: builds its twin, and publishes that."""

from contextlib import suppress
from dataclasses import dataclass, replace

from sqlalchemy.ext.asyncio import AsyncConnection

from bot.git.errors import UnrelatedHistories
from bot.github import errors, issues, pulls
from bot.report import twins as words
from bot.report.resolutions import twin_rules
from bot.report.rule_block import not_the_bots
from bot.store.work import Lease
from bot.work.context.loader import ProjectContext
from bot.work.twins.build import TwinBranch, TwinBuilder, pull_with_head
from bot.work.twins.follow_ups import find_gained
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
from bot.work.twins.resolutions import resolutions_in
from bot.work.wakeups import request_refresh
from rules.checks.context import CheckContext
from rules.checks.lineage import twin_family
from rules.keys import Branch, ChangeKey
from rules.pulls import Pull
from rules.rulebook.questions import Access
from rules.twins.jobs import TwinJob, prepare_job, twin_branch_for
from rules.twins.requests import MOST_COMMITS, RequestKind, TwinOutcome, TwinRequest, TwinResult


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
    if await _has_unread_twin(context, lease, twin_branch_for(key, request.target)):
        return None
    context = await with_fresh_tips(context, key.repo)
    job = await _job(context, request, key, below)
    if isinstance(job, TwinOutcome):
        return PortedChange(job)
    original = await _original(context, lease, job)
    if original is None:
        return PortedChange(TwinOutcome(key, TwinResult.TOO_LONG))
    follows = job.follow_up.originals if job.follow_up else ()
    if job.follow_up and not (original := await find_gained(context, original, job.follow_up)):
        return PortedChange(TwinOutcome(key, TwinResult.HAS_TWIN, follows))
    builder = TwinBuilder(context, job, original, request.kind is RequestKind.RESOLVE_PORT)
    built = await builder.build(await branch_state(lease, job.branch))
    if isinstance(built, TwinOutcome):
        return PortedChange(built)
    proposal = _proposal(context, request, job, original, built)
    taken = await resolutions_in(context, job.branch, built.head, context.snapshot.tips[job.target])
    if builder.resolves and not taken:
        return PortedChange(TwinOutcome(key, TwinResult.NO_CONFLICT))
    if taken and built.is_ours:
        proposal = replace(proposal, rules=twin_rules(original.name, taken, built.head))
    twin = await publish(context, lease, proposal)
    if twin is None:
        return None
    if isinstance(twin, Refusal):
        return PortedChange(TwinOutcome(key, TwinResult.REFUSED, refusal=twin.message))
    parent, keys = pull_with_head(context, built.base), (twin.pull.key,)
    outcome = TwinOutcome(key, twin.result, keys, parent, built.fixed, not built.is_ours)
    if twin.result is TwinResult.OPENED:
        await _assign_author(context, twin.pull, key)
    return PortedChange(
        replace(outcome, rejection=job.rejection, follows=follows, resolved_by=taken), twin
    )


async def _job(
    context: ProjectContext, request: TwinRequest, key: ChangeKey, below: ChangeKey | None
) -> TwinJob | TwinOutcome:
    job = await context.resolver.decide(
        lambda facts: prepare_job(CheckContext(context.snapshot, facts), request, key, below)
    )
    if isinstance(job, TwinJob) and job.twin and await _is_an_outsiders(context, job.twin):
        return TwinOutcome(key, TwinResult.REFUSED, refusal=not_the_bots(job.twin))
    return job


async def _is_an_outsiders(context: ProjectContext, pull: Pull) -> bool:
    """Anyone can propose a branch that is left over, such as that of a rejected twin."""
    if pull.author == await context.resolver.login():
        return False
    return await context.resolver.access_now(pull.author, pull.key.repo) is not Access.WRITE


async def _has_unread_twin(context: ProjectContext, lease: Lease, branch: Branch) -> bool:
    """Whether GitHub has a closed twin that the copies lack, as after a lost store."""
    listed = await pulls.list_closed_from(context.resolver.api(branch.repo), branch.name)
    known = context.snapshot.pulls
    unread = [it for it in listed if it.pull.key not in known or known[it.pull.key].is_open]
    for each in unread:
        await request_refresh(lease.database, branch.repo, "pull_request", each.number)
    return bool(unread)


async def _assign_author(context: ProjectContext, twin: Pull, key: ChangeKey) -> None:
    """For a twin of a twin, the first person in the family. The twin is of use without one."""
    family = await context.resolver.decide(
        lambda facts: twin_family(CheckContext(context.snapshot, facts), key)
    )
    originals = filter(None, map(context.snapshot.pull, [key, *(it.key for it in family)]))
    if author := next((it.author for it in originals if not it.author.endswith("[bot]")), None):
        with suppress(errors.RequestRefused):
            await issues.assign(context.resolver.api(key.repo), twin.key.number, author)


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
    for channel in context.snapshot.project.channels_of(job.source):
        title = title.removesuffix(words.title("", channel.name))
    start, head, target = found.start, job.change.head, context.snapshot.tip(job.target)
    return OriginalChange(repository, name, title, start, head, commits, bot, target)


def _proposal(
    context: ProjectContext,
    request: TwinRequest,
    job: TwinJob,
    original: OriginalChange,
    built: TwinBranch,
) -> Proposal:
    pull = context.snapshot.pull(job.key)
    title = words.follow_up_title(original.title) if job.follow_up else original.title
    return Proposal(
        job.branch,
        built.head,
        built.base,
        built.is_ours,
        title=words.title(title, request.target),
        body=words.description(original.name, request, job, context.names(job.key.repo)),
        draft=pull is not None and pull.is_open and pull.draft,
    )
