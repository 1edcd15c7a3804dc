"""Runs a comment's commands in turn, each exactly once.

A command's effect commits with its line in the log; the last one's also with the handled mark and
the pending reply. So after a crash a comment goes on from the first command that has no line.
"""

from datetime import timedelta

from sqlalchemy.ext.asyncio import AsyncConnection

from bot.parsing import parse
from bot.report import replies
from bot.store import command_log, outbox, received
from bot.store.command_log import Step
from bot.store.outbox import Letter
from bot.store.received import Received
from bot.store.work import Lease, wake
from bot.work.commands.call import Accepted, Call, Declined
from bot.work.commands.handlers import HANDLERS
from bot.work.failures import set_aside
from bot.work.outages import CutOff
from bot.work.view import View
from rules.book.questions import Access
from rules.language.comments import Comment, read_comment

MOST_POSTS_A_MINUTE = 30


async def run_next(view: View, lease: Lease, post: Received) -> None:
    """Run one command. The next must see its effect, so it needs a new view."""
    async with lease.database.reading() as connection:
        done = await command_log.steps_of(connection, post)
    comment = await parse(read_comment, post.body, view.snapshot.membership.scope(post.repo))
    lines = [request.text for request in comment.requests[len(done) :]]
    line, later = lines[0] if lines else "", lines[1:]
    try:
        outcome = await _outcome(Call(view, lease, post), comment, len(done))
        step = Step(line, True, outcome.reply)
        async with lease.transaction() as connection:
            if outcome.effect:
                await outcome.effect(connection)
            await _record(connection, view, post, [*done, step], later)
        return
    except Declined as declined:
        step = Step(line, False, declined.reply)
    except CutOff as outage:
        step = Step(line, False, replies.cut_off(outage.repo, view.names(post.repo)))
    except Exception as error:
        set_aside(view.services, error, "command")
        step = Step(line, False, replies.crashed())
    async with lease.transaction() as connection:
        await _record(connection, view, post, [*done, step], later)


async def _outcome(call: Call, comment: Comment, position: int) -> Accepted:
    if position == 0:
        await _keep_to_the_rate(call)
    if comment.problems:
        raise Declined(replies.not_understood(comment.problems))
    if position >= len(comment.requests):
        raise Declined("")
    request = comment.requests[position]
    if request.needs_write:
        await call.require_write([call.post.repo])
    return await HANDLERS[type(request.command)](call, request.command)


async def _keep_to_the_rate(call: Call) -> None:
    post = call.post
    async with call.lease.database.reading() as connection:
        start = post.posted_at - timedelta(minutes=1)
        earlier = await command_log.posts_between(connection, post.author, start, post.posted_at)
    if earlier < MOST_POSTS_A_MINUTE:
        return
    # A stranger is told once, or they could make the bot spend its quota on replies.
    first = earlier == MOST_POSTS_A_MINUTE
    told = first or await call.view.oracle.access_now(post.author, post.repo) is Access.WRITE
    raise Declined(replies.too_many_commands(MOST_POSTS_A_MINUTE) if told else "")


async def _record(
    connection: AsyncConnection, view: View, post: Received, steps: list[Step], later: list[str]
) -> None:
    step = steps[-1]
    await command_log.record(connection, post, len(steps) - 1, step)
    if step.accepted and later:
        return
    await received.mark_handled(connection, post)
    await wake(connection, "train", view.home)  # It lands nothing while a command waits.
    said = [(each.line, each.reply) for each in steps if each.reply]
    if said or step.accepted:
        body = replies.joined(said, later) if said else ""
        reaction: outbox.Reaction = "+1" if step.accepted else "confused"
        on_comment = (post.id, reaction) if post.kind == "comment" else None
        letter = Letter(f"reply-{post.kind}-{post.id}", post.repo, post.number, body, on_comment)
        await outbox.post_once(connection, view.home, letter)
