"""Runs a comment's commands in turn, each exactly once.

A command's effect commits with its line in the log; the last one's also with the handled mark and
the pending reply. So after a crash a comment goes on from the first command that has no line.
"""

import json
from dataclasses import replace
from datetime import timedelta
from functools import partial

from sqlalchemy.ext.asyncio import AsyncConnection

from bot.parsing import parse
from bot.report import replies
from bot.store import command_log, command_posts, last_seen, outbox, trains
from bot.store.command_log import CommandResult
from bot.store.command_posts import CommandPost, PostState
from bot.store.outbox import OutboxMessage
from bot.store.work import Lease, wake
from bot.work.commands.handlers import HANDLERS
from bot.work.commands.labels import queue_without_comment
from bot.work.commands.ordering import require_in_order
from bot.work.commands.recovery import apply_effect, reconcile_with_replies, replay_receipt_entry
from bot.work.context.loader import ProjectContext
from bot.work.failures import GitDown, report_or_raise
from bot.work.receipts import Receipt
from bot.work.triggers.command import CommandContext
from bot.work.triggers.trigger import Accepted, Declined
from rules.language.commands import CancelCommand, is_restriction
from rules.language.comments import MAX_COMMANDS, ParsedCommand, ParsedComment, parse_comment
from rules.language.references import NameScope
from rules.rulebook.questions import Access

MOST_POSTS_A_MINUTE = 30
_NOT_RUN = {
    PostState.EDITED: replies.EDITED,
    PostState.DELETED: replies.DELETED,
    PostState.OUT_OF_REACH: replies.OUT_OF_REACH,
}


async def run_next_command(context: ProjectContext, lease: Lease, post: CommandPost) -> None:
    """Runs one command. The next must see its effect, so it needs a reloaded context."""
    async with lease.database.reading() as connection:
        done = await command_log.results_of(connection, post)
    if (answered := await reconcile_with_replies(context, post, begun=bool(done))) != post:
        async with lease.transaction() as connection:
            await command_posts.update(connection, answered)
            await command_log.forget(connection, post)
        return
    command = CommandContext.of(context, lease, post)
    lines, comment = await _parse_remaining(command, len(done))
    line, later = lines[0] if lines else "", lines[1:]
    try:
        request, outcome = await _run_command(command, comment, line, len(done))
        async with lease.transaction() as connection:
            lasting = None
            if request:
                lasting = await apply_effect(connection, command, request, outcome)
            elif outcome.effect:
                await outcome.effect(connection)
            result = CommandResult(line, True, outcome.reply, lasting)
            await _record(connection, command, [*done, result], later)
        return
    except Declined as declined:
        result = CommandResult(line, False, declined.reply)
    except GitDown as outage:
        result = CommandResult(line, False, replies.repo_unreadable(outage.repo, command.names))
    except Exception as error:
        report_or_raise(error, "command")
        result = CommandResult(line, False, replies.CRASHED)
    async with lease.transaction() as connection:
        await _record(connection, command, [*done, result], later)


async def _parse_remaining(command: CommandContext, done: int) -> tuple[list[str], ParsedComment]:
    """The lines that are yet to run, and what they ask for. Under a doubt, each stands alone."""
    post = command.post
    if post.state is PostState.RECEIPT:
        return json.loads(post.body)[done:], ParsedComment()
    scope = await _scope(command)
    if post.state:
        lines = [*post.body.splitlines(), *(post.added or "").splitlines()]
        lines = lines[done : 2 * MAX_COMMANDS]
        return lines, await parse(parse_comment, "".join(lines[:1]), scope)
    comment = await parse(parse_comment, post.body, scope)
    rest = comment.requests[done:]
    return [request.text for request in rest], replace(comment, requests=rest)


async def _scope(command: CommandContext) -> NameScope:
    """The names that a command may use, with the channels renamed since it was written."""
    async with command.lease.database.reading() as connection:
        known = await last_seen.channels_in(connection, command.context.copy.repos)
    renamed = frozenset(
        (it.old.lower(), it.new)
        for each in known.values()
        for it in each.renames
        if it.seen_at >= command.at and it.new in command.snapshot.project.channels
    )
    return replace(command.snapshot.membership.scope(command.repo), renamed=renamed)


async def _run_command(
    command: CommandContext, comment: ParsedComment, line: str, position: int
) -> tuple[ParsedCommand | None, Accepted]:
    post = command.post
    if post.state is PostState.RECEIPT:
        return None, await replay_receipt_entry(command, line) if line else Accepted("")
    if post.state is not PostState.ANSWERED and (position == 0 or post.state):
        await _enforce_rate_limit(command)
    request = comment.requests[0] if comment.requests else None
    if request and not post.is_written:
        return request, await queue_without_comment(command, request.command)
    if post.state and not (request and is_restriction(request.command)):
        raise Declined(_NOT_RUN.get(post.state, ""))
    if comment.problems:
        raise Declined(replies.not_understood(comment.problems))
    if request is None:
        raise Declined("")
    if post.added and position >= len(post.body.splitlines()):
        command = replace(command, from_edit=not await _only_unqueues(command, request))
    if request.needs_write:
        await command.require_write([post.repo])
    await require_in_order(command, request.command)
    return request, await HANDLERS[type(request.command)](command, request.command)


async def _only_unqueues(command: CommandContext, request: ParsedCommand) -> bool:
    """Whether it is a `cancel` that does no more than closing the pull request would."""
    if not isinstance(request.command, CancelCommand):
        return False
    async with command.lease.database.reading() as connection:
        return not (await trains.get(connection, command.context.home)).branch_holds


async def _enforce_rate_limit(command: CommandContext) -> None:
    """A stranger's allowance lasts an hour, or they could spend all creations on replies.

    A writer's labels and presses are free, as GitHub can label a page of pull requests at once.
    """
    post, most = command.post, MOST_POSTS_A_MINUTE
    async with command.lease.database.reading() as connection:
        count = partial(command_log.count_earlier_posts, connection, post)
        in_a_minute = await count(timedelta(minutes=1), only_written=True)
        in_an_hour = await count(timedelta(hours=1), only_written=False)
    if in_an_hour < most:
        return
    access = await command.context.resolver.access_now(post.author, post.repo)
    if access is not Access.WRITE and not command.is_by_named_app:
        first = in_an_hour == most and post.is_written
        raise Declined(replies.too_many_without_access(most) if first else "")
    if post.is_written and in_a_minute >= most:
        raise Declined(replies.too_many_commands(most))


async def _record(
    connection: AsyncConnection, command: CommandContext, done: list[CommandResult], rest: list[str]
) -> None:
    """Logs the last result. If no more commands are to run, it also queues the reply."""
    post, home, result = command.post, command.context.home, done[-1]
    await command_log.record(connection, post, len(done) - 1, result)
    if rest and (result.accepted or post.state):
        return
    await command_posts.mark_handled(connection, post)
    await wake(connection, "train", home)  # It lands nothing while a command waits.
    if message := _reply(post, done, rest):
        await outbox.post_once(connection, home, message)


def _reply(post: CommandPost, done: list[CommandResult], rest: list[str]) -> OutboxMessage | None:
    answers = [(each.line, each.reply) for each in done if each.reply]
    if post.state is PostState.RECEIPT:
        body = "\n\n".join(reply for _, reply in answers)
        marker = f"restored-{post.kind}-{post.id}"
        return OutboxMessage(marker, post.repo, post.number, body) if body else None
    accepted = all(each.accepted for each in done)
    if post.state is PostState.ANSWERED or not (answers or accepted):
        return None
    lasting = tuple(each.receipt_line for each in done if each.receipt_line)
    on = post.repo, post.number
    receipt = Receipt(author=post.author, url=post.url, at=post.posted_at, commands=lasting, on=on)
    body = receipt.under(replies.join_answers(answers, rest)) if answers else ""
    reaction: outbox.Reaction = "+1" if accepted else "confused"
    on_comment = (post.id, reaction) if post.kind == "comment" else None
    return OutboxMessage(f"reply-{post.kind}-{post.id}", post.repo, post.number, body, on_comment)
