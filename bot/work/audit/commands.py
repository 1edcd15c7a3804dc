"""`/merge-train audit` and `/merge-train note`."""

from sqlalchemy.ext.asyncio import AsyncConnection

from bot.report.audit import replies
from bot.store import audits, posted
from bot.store.audits import AuditIssue
from bot.store.posted import Slot
from bot.store.work import wake
from bot.work.audit.lane import COMMENT, promoting_channels
from bot.work.commands.call import Accepted, Call, Declined
from bot.work.commands.declaring import resolve
from rules.audit.record import Remark
from rules.book.resolving import Resolver
from rules.keys import ChangeKey
from rules.language.commands import Audit, Note

_NO_NOTE = "none"


async def audit(call: Call, command: Audit) -> Accepted:
    post, snapshot = call.post, call.view.snapshot
    if post.is_pull:
        raise Declined(replies.only_in_an_issue())
    promoting = promoting_channels(snapshot)
    # Naming the channel that is promoted to is as clear, where only one promotes to it.
    into = [
        it for it in promoting if snapshot.membership.channel(it).promotes_to == command.channel
    ]
    if command.channel is None:
        choices = promoting
    else:
        choices = [command.channel] if command.channel in promoting else into
    if len(choices) != 1:
        raise Declined(replies.which_channel(choices or promoting))

    async def store(connection: AsyncConnection) -> None:
        await audits.show_in(connection, AuditIssue(post.repo, post.number, choices[0]))
        # Asking again brings back a comment that someone deleted or edited.
        await posted.forget(connection, Slot(post.repo, f"#{post.number}", COMMENT))
        await wake(connection, "audit", call.view.home)

    return Accepted("", store)


async def note(call: Call, command: Note) -> Accepted:
    if command.subject is None and call.here is None:
        raise Declined(replies.note_on_what())
    keys: list[ChangeKey] = await resolve(call, Resolver.key, [command.subject])
    key, post = keys[0], call.post
    if key.repo not in call.view.snapshot.project.repos:
        raise Declined(replies.note_elsewhere())
    await call.require_write({key.repo} - {post.repo})
    removing = command.text.casefold() == _NO_NOTE

    async def store(connection: AsyncConnection) -> None:
        remark = None if removing else Remark(post.author, command.text, post.repo)
        await audits.set_note(connection, key, remark)
        await wake(connection, "audit", call.view.home)

    return Accepted("", store)
