"""Finds a port's targets among the branches as they are now, and makes channels of new ones."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy.ext.asyncio import AsyncConnection

from bot.report import backports as words
from bot.store import outbox
from bot.store.copies import port_targets
from bot.store.database import current_time
from bot.store.outbox import OutboxMessage
from bot.store.work import Lease
from bot.work.context.loader import ProjectContext
from bot.work.receipts import PORT, WITH_RECEIPT, Receipt
from bot.work.twins.publish import with_fresh_tips
from bot.work.wakeups import request_refresh, wake_project
from rules.checks.context import CheckContext
from rules.checks.snapshot import Snapshot
from rules.encoding import text_digest
from rules.keys import Branch, ChangeKey, PullKey, RepoId
from rules.pulls import Pull
from rules.twins.jobs import with_unit_members
from rules.twins.requests import TwinRequest
from rules.twins.routes import BadTarget, Route, TargetFlaw, find_routes, with_new_channels


async def with_named_branches(
    context: ProjectContext, pull: Pull, names: Sequence[str]
) -> ProjectContext:
    """Asks git if a name is unknown, as a branch may be newer than the last webhook."""
    found = await routes_to(context, pull, names)
    if any(isinstance(it, BadTarget) and it.flaw is TargetFlaw.UNKNOWN for it in found):
        fresh = await with_fresh_tips(context, pull.key.repo)
        return replace(fresh, snapshot=with_new_channels(fresh.snapshot))
    return context


async def routes_to(
    context: ProjectContext, pull: Pull, names: Sequence[str]
) -> list[Route | BadTarget]:
    return await context.resolver.decide(
        lambda facts: find_routes(CheckContext(context.snapshot, facts), pull, names)
    )


async def changes_on(context: ProjectContext, pull: Pull, route: Route) -> tuple[ChangeKey, ...]:
    """The pull request, with the rest of its unit."""
    snapshot = with_new_channels(context.snapshot, route.new) if route.new else context.snapshot
    source = snapshot.project.channels[route.source]
    found = await context.resolver.decide(
        lambda facts: with_unit_members(CheckContext(snapshot, facts, source), pull.key)
    )
    return tuple(found)


def repos_touched(snapshot: Snapshot, route: Route, changes: Sequence[ChangeKey]) -> set[RepoId]:
    """Those of the changes, and those in which a branch would become a channel's."""
    names = {it.name for it in route.new}
    joining = (it for it in snapshot.tips if it.name in names)
    return {it.repo for it in changes} | {
        it.repo for it in joining if not snapshot.project.channels_of(it)
    }


async def add_channel(connection: AsyncConnection, context: ProjectContext, new: Branch) -> None:
    await port_targets.add(connection, new)
    await wake_project(connection, context.home)


async def announce_channels(
    connection: AsyncConnection, context: ProjectContext, own: str, on: PullKey, route: Route
) -> None:
    """Makes channels of the route's new branches. The notice brings them back to a lost store."""
    for branch in route.new:
        await add_channel(connection, context, branch)
        entries, at = (f"{PORT}\n{branch.name}",), current_time(connection)
        receipt = Receipt(author=own, url="", at=at, commands=entries, on=(on.repo, on.number))
        marker = f"{WITH_RECEIPT}channel-{text_digest(branch.name)[:16]}"
        body = receipt.under(words.new_channel(branch.name))
        message = OutboxMessage(marker, on.repo, on.number, body)
        await outbox.post_once(connection, context.home, message)


async def awaits_channel(context: ProjectContext, lease: Lease, request: TwinRequest) -> bool:
    """Whether one of its channels has a branch that is yet to be read. That is asked for."""

    def has_both(snapshot: Snapshot) -> bool:
        return {request.source, request.target} <= snapshot.project.channels.keys()

    repo = (request.reply_to or request.changes[0]).repo
    if has_both(context.snapshot) or repo not in context.copy.repos:
        return False
    if not has_both(with_new_channels((await with_fresh_tips(context, repo)).snapshot)):
        return False
    await request_refresh(lease.database, repo, "push")
    return True
