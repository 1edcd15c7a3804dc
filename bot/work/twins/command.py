"""`/merge-train port`. The `port` lane does the work, and gives the reply."""

from functools import partial

from bot.report import twins as words
from bot.report.replies import unreviewed_workflows
from bot.store import command_log, twins
from bot.work.audit import commands as audit
from bot.work.commands.call import Accepted, CommandContext, Declined
from bot.work.commands.heads import saw_head
from bot.work.commands.workflows import has_outsiders_workflows, is_approved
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


async def port(call: CommandContext, command: PortCommand) -> Accepted:
    view, post, marker = call.view, call.post, await _marker(call)
    if not post.is_pull:
        return await audit.port(call, command, marker)
    pull = view.snapshot.pull(call.here) if call.here else None
    if pull is None:
        raise Declined(words.only_on_a_pull())
    if view.snapshot.membership.config.mode is EnforcementMode.REPORT:
        raise Declined(words.report_only())
    source, target = _route(call, pull, command.channel)
    changes = await view.resolver.decide(
        lambda facts: with_unit_members(CheckContext(view.snapshot, facts, source), pull.key)
    )
    await call.require_write({key.repo for key in changes} - {post.repo})
    seen = await _seen_heads(call, changes)
    request = TwinRequest(marker, tuple(changes), source.name, target.name, pull.key, seen)
    return Accepted("", partial(twins.add_request, home=view.home, request=request))


async def _marker(call: CommandContext) -> str:
    """Names this one command of its comment, so that each gets its own reply."""
    async with call.lease.database.reading() as connection:
        earlier = await command_log.results_of(connection, call.post)
    return f"{call.post.kind}-{call.post.id}-command-{len(earlier)}"


def _route(call: CommandContext, pull: Pull, named: str | None) -> tuple[Channel, Channel]:
    context = CheckContext(call.view.snapshot, Facts({}))
    here, channels = context.target(pull), context.project.channels
    sources = context.project.channels_of(here)
    if not sources:
        raise Declined(words.no_channel(here, call.names))
    others = [c for c in channels.values() if c.branch_in(here.repo) not in (None, here)]
    if [source.name for source in sources] == [named]:
        raise Declined(words.own_channel(sources[0].name, [channel.name for channel in others]))
    if named:
        return next((c for c in sources if c.name != named), sources[0]), channels[named]
    for source in sources:
        if target := promoted_to(context.within(source)):
            return source, target
    if len(others) != 1:
        raise Declined(words.which_channel([channel.name for channel in others]))
    return sources[0], others[0]


async def _seen_heads(call: CommandContext, changes: list[ChangeKey]) -> tuple[Sha, ...]:
    """Those of forks, whose commits a twin puts on a branch of the repository's own."""
    seen = []
    for pull in filter(None, map(call.view.snapshot.pull, changes)):
        if pull.from_fork and not pull.has_merged:
            target = CheckContext(call.view.snapshot, Facts({})).target(pull)
            risky = await has_outsiders_workflows(call.view, pull, target)
            if risky and not await is_approved(call.view, pull):
                raise Declined(unreviewed_workflows(pull, call.names))
            if await saw_head(call, pull):
                seen.append(pull.head)
    return tuple(seen)
