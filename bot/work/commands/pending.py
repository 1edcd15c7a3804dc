"""Runs a project's pending commands, in the order in which they were written."""

from bot.store import command_posts
from bot.store.command_posts import CommandPost, PostState
from bot.store.work import Lease
from bot.work.commands.dispatch import run_next_command
from bot.work.commands.ordering import UnreadSince, has_unread_predecessor, wait_for_joining_repos
from bot.work.context.loader import ProjectContext

_RECOVERED = (PostState.RECEIPT, PostState.ANSWERED, PostState.OUT_OF_REACH)
_COMMANDS_PER_RUN = 10
_UNREAD_COMMAND_SECONDS = 5.0


async def run_commands(
    context: ProjectContext, lease: Lease, unread_since: UnreadSince
) -> tuple[ProjectContext | None, float | None]:
    """Runs a few. Gives the context after them, or None if the project has ended, and the
    seconds until the rest can run."""
    for turn in range(_COMMANDS_PER_RUN):
        post = await _next_post(context, lease)
        if post is None:
            return context, None
        if turn == 0:
            await wait_for_joining_repos(context, lease.database)
        if await has_unread_predecessor(context, lease.database, post, unread_since):
            return context, _UNREAD_COMMAND_SECONDS
        if await _next_post(context, lease) != post:
            continue  # An older one has been stored meanwhile.
        # Loaded after the post was read, so that the context holds what was stored with it.
        current = await context.reload()
        if current and post.repo in current.copy.repos:
            await run_next_command(current, lease, post)
            current = await context.reload()
        if current is None:
            return None, None
        context = current
    return context, 0


async def is_recovering(context: ProjectContext, lease: Lease) -> bool:
    """Whether the next command brings back a restriction that the store has lost or missed."""
    post = await _next_post(context, lease)
    return post is not None and post.state in _RECOVERED


async def _next_post(context: ProjectContext, lease: Lease) -> CommandPost | None:
    async with lease.database.reading() as connection:
        posts = await command_posts.unhandled(connection, context.copy.repos, limit=1)
    return next(iter(posts), None)
