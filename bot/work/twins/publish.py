"""Pushes a branch of the bot's own, and opens or updates its pull request.

Any step may run again after a crash. The branch's name is fixed, a tip is recorded as the bot's
before it is pushed, and GitHub is asked for the pull request before one is opened.
"""

from dataclasses import dataclass, replace

from sqlalchemy.ext.asyncio import AsyncConnection

from bot.git.output import GitIdentity
from bot.git.pushes import PushRefusalReason, push
from bot.github import errors, pulls
from bot.github.api import expect_found
from bot.report.rule_block import with_rule_block
from bot.report.train.commits import noreply_address
from bot.store import twins
from bot.store.copies import pull_copies
from bot.store.twins import TwinBranchState
from bot.store.work import Lease
from bot.work.context.loader import ProjectContext
from rules.keys import Branch, RepoId, Sha
from rules.pulls import Pull
from rules.twins.requests import TwinResult


@dataclass(frozen=True, slots=True)
class Proposal:
    """A branch as it was built in the mirror, and the pull request to open from it."""

    branch: Branch
    head: Sha
    base: Branch
    is_ours: bool
    """It holds no person's commit."""
    title: str
    body: str
    draft: bool = False
    rules: str | None = None
    """Lines that the bot keeps current in the description. None leaves them as they are."""
    asked_by: str = ""
    """Who stands as its author, where no other pull request's author does."""


@dataclass(frozen=True, slots=True)
class Published:
    """An open pull request of the bot, and what is to be stored with the reply that names it."""

    pull: Pull
    result: TwinResult
    """Opened, updated or current, since people were last told."""
    state: TwinBranchState

    async def store(self, connection: AsyncConnection) -> None:
        """The next change may be stacked on this one, before any webhook tells of it."""
        assert self.pull.head_branch
        await pull_copies.store_fetched(connection, self.pull)
        await twins.put_branch_state(connection, self.pull.head_branch, self.state)


@dataclass(frozen=True, slots=True)
class Refusal:
    """GitHub's own words for why it took no branch, or no pull request."""

    message: str


async def with_fresh_tips(context: ProjectContext, repo: RepoId) -> ProjectContext:
    fetched = await context.resolver.mirror(repo).fetch_branches()
    tips = {branch: tip for branch, tip in context.snapshot.tips.items() if branch.repo != repo}
    tips |= {Branch(repo, name): tip for name, tip in fetched.items()}
    return replace(context, snapshot=replace(context.snapshot, tips=tips))


async def bot_identity(context: ProjectContext, lease: Lease) -> GitIdentity:
    login = await context.resolver.login()
    return GitIdentity(login, noreply_address(login), lease.clock.now())


async def branch_state(lease: Lease, branch: Branch) -> TwinBranchState:
    async with lease.database.reading() as connection:
        return await twins.branch_state(connection, branch)


async def open_pull_from(context: ProjectContext, branch: Branch) -> Pull | None:
    """As GitHub has it now."""
    found = await pulls.list_open(context.resolver.api(branch.repo), head=branch.name)
    # GitHub's filter names only the owner, who may have a fork with a branch of that name.
    return next((it.pull for it in found if it.pull.head_branch == branch), None)


async def set_rules(context: ProjectContext, pull: Pull, rules: str) -> Pull:
    """Rewrites the bot's own lines of a description that was just read."""
    body = with_rule_block(pull.body, rules)
    if body == pull.body:
        return pull
    return (await pulls.edit(context.resolver.api(pull.key.repo), pull.key.number, body=body)).pull


async def push_branch(
    context: ProjectContext, lease: Lease, proposal: Proposal
) -> TwinBranchState | Refusal | None:
    """The tips must be fresh. None: try again, as the branch has moved."""
    branch, head = proposal.branch, proposal.head
    state, tip = await branch_state(lease, branch), context.snapshot.tip(branch)
    if head != tip:
        own = (*(sha for sha in state.own if sha == tip), *[head] * proposal.is_ours)
        state = await _save(lease, branch, replace(state, own=own, pushed=head))
        mirror, ref = context.resolver.mirror(branch.repo), f"refs/heads/{branch.name}"
        if refused := await push(mirror, ref, head, tip, rewind=proposal.is_ours):
            return None if refused.reason is PushRefusalReason.MOVED else Refusal(refused.message)
    return state


async def publish(
    context: ProjectContext, lease: Lease, proposal: Proposal
) -> Published | Refusal | None:
    """Pushes the branch first. None: try again, as it has moved, or GitHub's list lags."""
    branch, state = proposal.branch, await push_branch(context, lease, proposal)
    if not isinstance(state, TwinBranchState):
        return state
    await lease.renew()
    try:
        if pull := await expect_found(open_pull_from(context, branch)):
            pull = await expect_found(_update(context, proposal, pull))
        else:
            if proposal.asked_by:
                opening = replace(state, asked_by=proposal.asked_by, reported=None)
                state = await _save(lease, branch, opening)
            pull = await expect_found(_open(context, proposal))
    except (errors.InvalidRequest, errors.Forbidden) as error:
        return None if "pull request already exists" in error.reason else Refusal(error.reason)
    return _published(pull, state)


async def _save(lease: Lease, branch: Branch, state: TwinBranchState) -> TwinBranchState:
    async with lease.transaction() as connection:
        await twins.put_branch_state(connection, branch, state)
    return state


async def _update(context: ProjectContext, proposal: Proposal, pull: Pull) -> Pull:
    if pull.base != proposal.base and proposal.is_ours:
        api = context.resolver.api(pull.key.repo)
        pull = (await pulls.edit(api, pull.key.number, base=proposal.base.name)).pull
    return pull if proposal.rules is None else await set_rules(context, pull, proposal.rules)


async def _open(context: ProjectContext, proposal: Proposal) -> Pull:
    made = await pulls.create(
        context.resolver.api(proposal.branch.repo),
        title=proposal.title,
        body=with_rule_block(proposal.body, proposal.rules or ""),
        head=proposal.branch.name,
        base=proposal.base.name,
        draft=proposal.draft,
    )
    return made.pull


def _published(pull: Pull, state: TwinBranchState) -> Published:
    current = pull.key.number, state.pushed
    if state.reported is None:
        result = TwinResult.OPENED
    elif state.reported[0] != pull.key.number:
        # Whoever is on record asked for another one, as in a store that was restored.
        result, state = TwinResult.OPENED, replace(state, asked_by="")
    else:
        result = TwinResult.CURRENT if state.reported == current else TwinResult.UPDATED
    return Published(pull, result, replace(state, reported=current))
