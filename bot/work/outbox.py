"""Sends the replies and notices in a project's outbox, each once, even if the process dies."""

import logging

from bot.github import comments
from bot.github.client import RepoApi
from bot.github.rate_limits import WritePriority
from bot.store import outbox
from bot.store.outbox import OutboxMessage, UnsentMessage
from bot.store.work import Lease, LeaseLost
from bot.work import posting
from bot.work.context.loader import ProjectContext
from bot.work.mentions import with_mentions
from bot.work.postponed import PostponedWrites
from rules.keys import RepoId, Sha

_WRITES_PER_RUN = 5
_MOST_MESSAGES_READ = 1000
_MOST_REFUSALS = 300
"""About a day of sweeps."""
_log = logging.getLogger(__name__)


class OutboxSender:
    """Sends one project's messages, and knows the threads on which GitHub refuses them for now."""

    def __init__(self) -> None:
        self.epoch: int | None = None
        self.postponed: PostponedWrites[tuple[RepoId, int | Sha]] = PostponedWrites()

    def resume(self, epoch: int, now: float) -> None:
        """Frees the threads whose wait is over, and all of them after a sweep."""
        if self.epoch != epoch:
            self.epoch = epoch
            self.postponed.sweep()
        self.postponed.take_due(now)

    async def send(self, context: ProjectContext, lease: Lease) -> bool:
        """Sends a few. True if more can go now. None overtakes a message on its own thread."""
        waiting = self.postponed
        async with lease.database.reading() as connection:
            most = _MOST_MESSAGES_READ if waiting else _WRITES_PER_RUN + 1
            unsent = await outbox.unsent(connection, context.copy.repos, most)
        ready = [each for each in unsent if (each.message.repo, each.message.to) not in waiting]
        for entry in ready[:_WRITES_PER_RUN]:
            message = entry.message
            thread = message.repo, message.to
            if waiting.refusals[thread] >= _MOST_REFUSALS:
                _log.error("GitHub keeps refusing the comment %s, so it is dropped", message.marker)
                await _mark_sent(lease, entry)
                del waiting.refusals[thread]
            elif thread not in waiting:
                write = _send(context, lease, entry)
                await waiting.attempt(thread, write, WritePriority.REPLY, lease.clock)
        return len(ready) > _WRITES_PER_RUN


async def _send(context: ProjectContext, lease: Lease, entry: UnsentMessage) -> None:
    message = entry.message
    api = context.resolver.api(message.repo)
    try:
        api.api.rate_limiter.require_budget("A comment")
        if message.reaction and not message.body:  # A reply says it all, and each costs a creation.
            await comments.react(api, *message.reaction)
        if message.body and not (entry.tried and await _was_sent(context, api, message)):
            body = posting.comment_body(await with_mentions(context, message), message.marker)
            async with lease.transaction() as connection:
                await outbox.mark_tried(connection, entry)
            if isinstance(message.to, int):
                await comments.create(api, message.to, body)
            else:
                await comments.create_on_commit(api, message.to, body)
    except posting.REFUSALS as error:
        await posting.handle_refused_comment(api, message.to, error)
    try:
        await _mark_sent(lease, entry)
    except LeaseLost:
        await _was_sent(context, api, message)  # The lease's new holder may have sent it too.
        raise


async def _mark_sent(lease: Lease, entry: UnsentMessage) -> None:
    async with lease.transaction() as connection:
        await outbox.mark_sent(connection, entry, lease.clock.now())


async def _was_sent(context: ProjectContext, api: RepoApi, message: OutboxMessage) -> bool:
    if isinstance(message.to, int):
        return await posting.find_own_comment(context, api, message.to, message.marker) is not None
    login, marker = await context.resolver.login(), posting.marker_of(message.marker)
    posts = await comments.list_on_commit(api, message.to)
    return any(post.user == login and post.body.startswith(marker) for post in posts)
