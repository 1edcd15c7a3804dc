"""`/merge-train override`."""

from dataclasses import replace

from sqlalchemy.ext.asyncio import AsyncConnection

from bot.report import replies
from bot.store import commanded_rules
from bot.work.checks.judging import as_checked
from bot.work.commands.call import Accepted, CommandContext, Declined
from bot.work.commands.declaring import rules_changed
from bot.work.commands.heads import saw_base, saw_head
from rules.checks.snapshot import OverrideRecord
from rules.language.commands import OverrideCommand


async def override(call: CommandContext, command: OverrideCommand) -> Accepted:
    pull, post, view = call.open_pull(), call.post, call.view
    if not (await saw_head(call, pull) and await saw_base(call, pull)):
        raise Declined(replies.head_moved(pull, call.names))
    findings = (await as_checked(view, [pull.key]))[pull.key].findings
    blockers = [each for each in (replace(f, waived=False) for f in findings) if each.blocks]
    waived = [finding for finding in blockers if finding.waivable]
    kept = [finding for finding in blockers if not finding.waivable]
    reply = replies.overridden(pull.head, waived, kept, call.names)
    if not waived:
        raise Declined(reply)
    identities = frozenset(finding.identity for finding in waived)
    waiver = OverrideRecord(pull.head, pull.base.name, identities, post.author, command.why)

    async def store(connection: AsyncConnection) -> None:
        await commanded_rules.add_override(connection, pull.key, waiver, view.services.clock.now())
        await rules_changed(connection, view.home)

    return Accepted(reply, store)
