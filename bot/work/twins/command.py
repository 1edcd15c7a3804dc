"""`/merge-train port`. The `port` lane does the work, and gives the reply."""

from functools import partial

from bot.report import twins as words
from bot.report.replies import unreviewed_workflows
from bot.store import command_log, twins
from bot.work.audit import commands as audit
from bot.work.triggers.command import CommandContext
from bot.work.triggers.heads import has_outsiders_workflows, is_approved, saw_head
from bot.work.triggers.trigger import Accepted, Declined
from rules.checks.context import CheckContext
from rules.config.settings import EnforcementMode
from rules.facts import Facts
from rules.keys import ChangeKey, Sha
from rules.language.commands import PortCommand
from rules.project import Channel
from rules.pulls import Pull
from rules.twins.backlog import promoted_to
from rules.twins.jobs import with_unit_members
from rules.twins.requests import TwinRequest


async def port(command: CommandContext, args: PortCommand) -> Accepted:
    context, post, marker = command.context, command.post, await _marker(command)
    if not post.is_pull:
        return await audit.port(command, args, marker)
    pull = command.pull
    if pull is None:
        raise Declined(words.only_on_a_pull())
    if context.snapshot.membership.config.mode is EnforcementMode.REPORT:
        raise Declined(words.report_only())
    source, target = _route(command, pull, args.channel)
    changes = await context.resolver.decide(
        lambda facts: with_unit_members(CheckContext(context.snapshot, facts, source), pull.key)
    )
    await command.require_write({key.repo for key in changes} - {post.repo})
    seen = await _seen_heads(command, changes)
    request = TwinRequest(marker, tuple(changes), source.name, target.name, pull.key, seen)
    return Accepted("", partial(twins.add_request, home=context.home, request=request))


async def _marker(command: CommandContext) -> str:
    """Names this one command of its comment, so that each gets its own reply."""
    async with command.lease.database.reading() as connection:
        earlier = await command_log.results_of(connection, command.post)
    return f"{command.post.kind}-{command.post.id}-command-{len(earlier)}"


def _route(command: CommandContext, pull: Pull, named: str | None) -> tuple[Channel, Channel]:
    check_context = CheckContext(command.snapshot, Facts({}))
    here, channels = check_context.target(pull), check_context.project.channels
    sources = check_context.project.channels_of(here)
    if not sources:
        raise Declined(words.no_channel(here, command.names))
    others = [c for c in channels.values() if c.branch_in(here.repo) not in (None, here)]
    if [source.name for source in sources] == [named]:
        raise Declined(words.own_channel(sources[0].name, [channel.name for channel in others]))
    if named:
        return next((c for c in sources if c.name != named), sources[0]), channels[named]
    for source in sources:
        if target := promoted_to(check_context.within(source)):
            return source, target
    if len(others) != 1:
        raise Declined(words.which_channel([channel.name for channel in others]))
    return sources[0], others[0]


async def _seen_heads(command: CommandContext, changes: list[ChangeKey]) -> tuple[Sha, ...]:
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
