"""Ports one change: pushes its twin's branch, and opens or updates the pull request.

Any step may run again after a crash. The branch's name is fixed, a tip is recorded as the bot's
before it is pushed, and GitHub is asked for the pull request before one is opened.
"""

from dataclasses import dataclass, replace

from sqlalchemy.ext.asyncio import AsyncConnection

from bot.git.errors import UnrelatedHistories
from bot.git.output import GitIdentity
from bot.git.pushes import PushRefusalReason, push
from bot.github import errors, pulls
from bot.github.api import expect_found
from bot.report import twins as words
from bot.report.train.commits import noreply_address
from bot.store import twins
from bot.store.copies import pull_copies
from bot.store.twins import TwinBranchState
from bot.store.work import Lease
from bot.work.context.loader import ProjectContext
from bot.work.twins.build import TwinBranch, TwinBuilder, pull_with_head
from bot.work.twins.original import OriginalChange, commit_range
from rules.checks.context import CheckContext
from rules.keys import Branch, ChangeKey, RepoId
from rules.pulls import Pull
from rules.twins.jobs import TwinJob, prepare_job
from rules.twins.requests import MOST_COMMITS, TwinOutcome, TwinRequest, TwinResult


@dataclass(frozen=True, slots=True)
class PortedChange:
    """The outcome of one port, and the twin to store with it."""

    outcome: TwinOutcome
    twin: tuple[Pull, TwinBranchState] | None = None

    async def store(self, connection: AsyncConnection) -> None:
        """The next change may be stacked on this twin, before any webhook tells of it."""
        if self.twin:
            pull, state = self.twin
            assert pull.head_branch
            await pull_copies.store_fetched(connection, pull)
            await twins.put_branch_state(connection, pull.head_branch, state)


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
    context = await _with_fresh_tips(context, key.repo)
    job = await context.resolver.decide(
        lambda facts: prepare_job(CheckContext(context.snapshot, facts), request, key, below)
    )
    if isinstance(job, TwinOutcome):
        return PortedChange(job)
    original = await _original(context, lease, job)
    if original is None:
        return PortedChange(TwinOutcome(key, TwinResult.TOO_LONG))
    async with lease.database.reading() as connection:
        state = await twins.branch_state(connection, job.branch)
    builder = TwinBuilder(context, job, original)
    built = await builder.build(state)
    if isinstance(built, TwinOutcome):
        return PortedChange(built)
    tip = context.snapshot.tip(job.branch)
    if built.head != tip:
        own = (*(sha for sha in state.own if sha == tip), *[built.head] * built.is_ours)
        state = replace(state, own=own, pushed=built.head)
        async with lease.transaction() as connection:
            await twins.put_branch_state(connection, job.branch, state)
        ref = f"refs/heads/{job.branch.name}"
        if refused := await push(original.repository, ref, built.head, tip, rewind=built.is_ours):
            refusal = TwinOutcome(key, TwinResult.REFUSED, refusal=refused.message)
            return None if refused.reason is PushRefusalReason.MOVED else PortedChange(refusal)
    await lease.renew()
    try:
        twin = await expect_found(_pull_request(builder, request, built))
    except (errors.InvalidRequest, errors.Forbidden) as error:
        if "pull request already exists" in error.reason:
            return None
        return PortedChange(TwinOutcome(key, TwinResult.REFUSED, refusal=error.reason))
    return _ported(context, key, built, twin, state)


def _ported(
    context: ProjectContext, key: ChangeKey, built: TwinBranch, twin: Pull, state: TwinBranchState
) -> PortedChange:
    current = twin.key.number, state.pushed
    if state.reported is None or state.reported[0] != twin.key.number:
        result = TwinResult.OPENED
    else:
        result = TwinResult.CURRENT if state.reported == current else TwinResult.UPDATED
    parent = pull_with_head(context, built.base)
    outcome = TwinOutcome(key, result, (twin.key,), parent, built.mended, not built.is_ours)
    return PortedChange(outcome, (twin, replace(state, reported=current)))


async def _with_fresh_tips(context: ProjectContext, repo: RepoId) -> ProjectContext:
    fetched = await context.resolver.mirror(repo).fetch_branches()
    tips = {branch: tip for branch, tip in context.snapshot.tips.items() if branch.repo != repo}
    tips |= {Branch(repo, name): tip for name, tip in fetched.items()}
    return replace(context, snapshot=replace(context.snapshot, tips=tips))


async def _original(context: ProjectContext, lease: Lease, job: TwinJob) -> OriginalChange | None:
    """None if it has too many commits."""
    found = await commit_range(context, job.change)
    repository = context.resolver.mirror(job.key.repo)
    if found.start is None:
        raise UnrelatedHistories("The change shares no history with its base.")
    if len(found.commits) > MOST_COMMITS:
        return None
    commits, pull = await repository.commits(found.commits), context.snapshot.pull(job.key)
    login = await context.resolver.login()
    bot = GitIdentity(login, noreply_address(login), lease.clock.now())
    name = words.full_name(job.key, context.snapshot.project.repos[job.key.repo].full_name)
    title = pull.title if pull else commits[-1].subject
    return OriginalChange(repository, name, title, found.start, job.change.head, commits, bot)


async def _pull_request(builder: TwinBuilder, request: TwinRequest, built: TwinBranch) -> Pull:
    context, job, original = builder.context, builder.job, builder.original
    api, head, base = context.resolver.api(job.key.repo), job.branch.name, built.base.name
    for found in await pulls.list_open(api, head=head):
        if found.pull.base != built.base and built.is_ours:
            found = await pulls.edit(api, found.number, base=base)
        return found.pull
    pull = context.snapshot.pull(job.key)
    title = words.title(original.title, request.target)
    body = words.description(original.name, request)
    draft = pull is not None and pull.is_open and pull.draft
    return (await pulls.create(api, title=title, body=body, head=head, base=base, draft=draft)).pull
