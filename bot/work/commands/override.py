"""`/merge-train override`."""

from dataclasses import replace

from sqlalchemy.ext.asyncio import AsyncConnection

from bot.report import replies
from bot.store import commanded_rules
from bot.work.checks.pulls import judge_as_checked
from bot.work.triggers.command import CommandContext
from bot.work.triggers.heads import saw_base, saw_head
from bot.work.triggers.trigger import Accepted, Declined
from bot.work.wakeups import wake_project
from rules.checks.snapshot import OverrideRecord
from rules.language.commands import OverrideCommand


async def override(command: CommandContext, args: OverrideCommand) -> Accepted:
    pull, post, context = command.open_pull(), command.post, command.context
    if not (await saw_head(command, pull) and await saw_base(command, pull)):
        raise Declined(replies.head_moved(pull, command.names))
    findings = (await judge_as_checked(context, command.lease, [pull.key]))[pull.key].findings
    blockers = [each for each in (replace(f, waived=False) for f in findings) if each.blocks]
    waived = [finding for finding in blockers if finding.waivable]
    kept = [finding for finding in blockers if not finding.waivable]
    reply = replies.overridden(pull.head, waived, kept, command.names)
    if not waived:
        raise Declined(reply)
    identities = frozenset(finding.identity for finding in waived)
    waiver = OverrideRecord(pull.head, pull.base.name, identities, post.author, args.why)

    async def store(connection: AsyncConnection) -> None:
        await commanded_rules.add_override(connection, pull.key, waiver, command.lease.clock.now())
        await wake_project(connection, context.home)

    return Accepted(reply, store)
