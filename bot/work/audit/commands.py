"""`/merge-train audit`, `/merge-train note`, and `/merge-train port` in an audit's issue."""

import re

from sqlalchemy.ext.asyncio import AsyncConnection

from bot.report import twins
from bot.report.audit import replies
from bot.store import audits, posted
from bot.store.audits import AuditIssue
from bot.store.posted import PostedKey
from bot.store.work import wake
from bot.work.audit.lane import COMMENT
from bot.work.triggers.command import CommandContext, resolve_references
from bot.work.triggers.trigger import Accepted, Declined
from rules.audit.channels import promoting_channels, promotions_of
from rules.audit.record import AuditNote, Remark
from rules.config.settings import EnforcementMode
from rules.keys import ChangeKey
from rules.language.commands import AuditCommand, NoteCommand, PortCommand
from rules.rulebook.references import ReferenceResolver

_NO_NOTE = "none"
_NO_REMARK = re.compile(rf"(?:([0-9]{{1,9}}) )?{_NO_NOTE}", re.I)
_MOST_REMARKS = 20


async def audit(command: CommandContext, args: AuditCommand) -> Accepted:
    post, snapshot = command.post, command.snapshot
    if post.is_pull:
        raise Declined(replies.only_in_an_issue())
    promoting = promoting_channels(snapshot)
    # Naming the channel that is promoted to is as clear, where only one promotes to it.
    into = [it for it in promoting if snapshot.membership.channel(it).promotes_to == args.channel]
    if args.channel is None:
        choices = promoting
    else:
        choices = [args.channel] if args.channel in promoting else into
    if len(choices) != 1:
        raise Declined(replies.which_channel(choices or promoting))
    issue = await _audit_issue(command)
    if issue and issue.port and issue.channel != choices[0]:
        raise Declined(replies.port_waits_for_other_audit(issue.channel))

    async def store(connection: AsyncConnection) -> None:
        await audits.show_in(connection, command.thread, choices[0], args.since)
        # Asking again brings back a comment that someone deleted or edited.
        await posted.forget(connection, PostedKey(post.repo, f"#{post.number}", COMMENT))
        await wake(connection, "audit", command.context.home)

    return Accepted("", store)


async def note(command: CommandContext, args: NoteCommand) -> Accepted:
    if args.subject is None and command.pull_key is None:
        return await _remark(command, args.text)
    keys: list[ChangeKey] = await resolve_references(command, ReferenceResolver.key, [args.subject])
    key, post = keys[0], command.post
    if key.repo not in command.snapshot.project.repos:
        raise Declined(replies.note_outside_project())
    await command.require_write({key.repo} - {post.repo})
    new = None if args.text.casefold() == _NO_NOTE else AuditNote(post.author, args.text, post.repo)

    async def store(connection: AsyncConnection) -> None:
        await audits.set_note(connection, key, new)
        await wake(connection, "audit", command.context.home)

    return Accepted("", store)


async def _remark(command: CommandContext, words: str) -> Accepted:
    """Adds a note that is about no single change, or removes one."""
    issue, post = command.thread, command.post
    if await _audit_issue(command) is None:
        raise Declined(replies.note_needs_a_change())
    async with command.lease.database.reading() as connection:
        known = {it.number: it.note.text for it in await audits.remarks_in(connection, issue)}
    removal = _NO_REMARK.fullmatch(words)
    if removal and not removal[1]:
        raise Declined(replies.which_remark())
    if removal and int(removal[1]) not in known:
        raise Declined(replies.no_such_remark(int(removal[1])))
    if not removal and len(known) >= _MOST_REMARKS:
        raise Declined(replies.too_many_remarks(_MOST_REMARKS))

    async def store(connection: AsyncConnection) -> None:
        if removal:
            await audits.remove_remark(connection, issue, int(removal[1]))
        elif words not in known.values():
            remark = Remark(max(known, default=0) + 1, AuditNote(post.author, words, post.repo))
            await audits.add_remark(connection, issue, remark)
        await wake(connection, "audit", command.context.home)

    return Accepted("", store)


async def port(command: CommandContext, args: PortCommand, marker: str) -> Accepted:
    """The lane chooses what to port, as the stored audit may be older than this comment."""
    post, snapshot = command.post, command.snapshot
    issue = await _audit_issue(command)
    if issue is None:
        raise Declined(replies.port_needs_an_audit())
    if issue.channel not in promoting_channels(snapshot):
        raise Declined(replies.channel_gone(issue.channel))
    target = snapshot.membership.channel(issue.channel).promotes_to or ""
    if args.targets not in ((), (target,)):
        raise Declined(replies.ports_only_to(target))
    if snapshot.membership.config.mode is EnforcementMode.REPORT:
        raise Declined(twins.report_only())
    compared = (each for each in promotions_of(snapshot, issue.channel) if not each.is_shared)
    await command.require_write({each.source.repo for each in compared} - {post.repo})

    async def store(connection: AsyncConnection) -> None:
        await audits.request_twins(connection, issue, marker)
        await wake(connection, "audit", command.context.home)

    return Accepted(replies.port_already_waiting() if issue.port else "", store)


async def _audit_issue(command: CommandContext) -> AuditIssue | None:
    async with command.lease.database.reading() as connection:
        shown = await audits.issues_in(connection, [command.repo])
    return next((each for each in shown if each.number == command.number), None)
