"""`/merge-train port`. The `port` lane does the work, and gives the reply."""

from collections.abc import Sequence

from sqlalchemy.ext.asyncio import AsyncConnection

from bot.report import twins as words
from bot.report.backports import bad_target
from bot.report.replies import unreviewed_workflows
from bot.store import command_log, twins
from bot.work.audit import commands as audit
from bot.work.triggers.command import CommandContext
from bot.work.triggers.heads import has_outsiders_workflows, is_approved, saw_head
from bot.work.triggers.trigger import Accepted, Declined
from bot.work.twins import targets
from rules.checks.context import CheckContext
from rules.config.settings import EnforcementMode
from rules.facts import Facts
from rules.keys import ChangeKey, Sha
from rules.language.commands import PortCommand
from rules.pulls import Pull
from rules.twins.backlog import promoted_to
from rules.twins.requests import TwinRequest
from rules.twins.routes import BadTarget, Route


async def port(command: CommandContext, args: PortCommand) -> Accepted:
    context, post, marker = command.context, command.post, await command_marker(command)
    if not post.is_pull:
        return await audit.port(command, args, marker)
    pull = command.pull
    if pull is None:
        raise Declined(words.only_on_a_pull())
    if context.snapshot.membership.config.mode is EnforcementMode.REPORT:
        raise Declined(words.report_only())
    context = await targets.with_named_branches(context, pull, args.targets)
    requests: dict[Route, TwinRequest] = {}
    named = await targets.routes_to(context, pull, args.targets)
    for route in named if args.targets else [_usual(command, pull)]:
        if isinstance(route, BadTarget):
            raise Declined(bad_target(route, pull, command.names))
        changes = await targets.changes_on(context, pull, route)
        await command.require_write(
            targets.repos_touched(context.snapshot, route, changes) - {post.repo}
        )
        seen = await seen_heads(command, changes)
        name = f"{marker}-{len(requests)}" if requests else marker
        requests[route] = TwinRequest(name, changes, route.source, route.target, pull.key, seen)
    if not requests:  # A pattern was named, and has found only the pull request's own branch.
        raise Declined(words.own_channel(args.targets[0], []))
    own = await context.resolver.login()

    async def store(connection: AsyncConnection) -> None:
        for route, request in requests.items():
            await targets.announce_channels(connection, context, own, pull.key, route)
            await twins.add_request(connection, context.home, request)

    return Accepted("", store)


async def command_marker(command: CommandContext) -> str:
    """Names this one command of its comment, so that each gets its own reply."""
    async with command.lease.database.reading() as connection:
        earlier = await command_log.results_of(connection, command.post)
    return f"{command.post.kind}-{command.post.id}-command-{len(earlier)}"


def _usual(command: CommandContext, pull: Pull) -> Route:
    """To the channel that its own promotes to, or else to the only other one."""
    check_context = CheckContext(command.snapshot, Facts({}))
    here, channels = check_context.target(pull), check_context.project.channels
    sources = check_context.project.channels_of(here)
    if not sources:
        raise Declined(words.no_channel(here, command.names))
    for source in sources:
        if target := promoted_to(check_context.within(source)):
            return Route(source.name, target.name)
    others = [c for c in channels.values() if c.branch_in(here.repo) not in (None, here)]
    if len(others) != 1:
        raise Declined(words.which_channel([channel.name for channel in others]))
    return Route(sources[0].name, others[0].name)


async def seen_heads(command: CommandContext, changes: Sequence[ChangeKey]) -> tuple[Sha, ...]:
    """Those of forks, whose commits a twin puts on a branch of the repository's own."""
    seen = []
    for pull in filter(None, map(command.snapshot.pull, changes)):
        if pull.from_fork and not pull.has_merged:
            target = CheckContext(command.snapshot, Facts({})).target(pull)
            risky = await has_outsiders_workflows(command.context, pull, target)
            if risky and not await is_approved(command.context, pull):
                raise Declined(unreviewed_workflows(pull, command.names))
            if await saw_head(command, pull):
                seen.append(pull.head)
    return tuple(seen)
