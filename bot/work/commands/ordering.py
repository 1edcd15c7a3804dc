"""Threads are read apart, but a project's commands must run in the order they were written."""

import logging
from datetime import datetime, timedelta

from bot.github import comments
from bot.github.errors import GitHubError, RateLimited
from bot.parsing import parse
from bot.report import replies
from bot.store import command_log, inbox
from bot.store.command_posts import CommandPost
from bot.store.copies.repo_copies import RepoCopy
from bot.work.commands.call import CommandContext, Declined
from bot.work.context import ProjectContext
from bot.work.refresh.batch import comments_since
from bot.work.refresh.nudging import request_refresh
from bot.work.refresh.unread import unread_posts
from rules.language.commands import CancelCommand, Command, would_undo
from rules.language.comments import parse_comment
from rules.rulebook.questions import Access

PATIENCE = timedelta(minutes=1)
"""A repository that cannot be read must not stop the others' commands for good."""
_log = logging.getLogger(__name__)


class _Awaited(dict[int | str, datetime]):
    """When each comment, or delivery of a review, was first found to be unread."""


async def comes_too_early(view: ProjectContext, post: CommandPost) -> bool:
    """Whether a command that may be older has yet to be read. If so, that is asked for."""
    awaited, now = view.services.cache(_Awaited, view.home), view.services.clock.now()
    unread: list[int | str] = []
    for repo, copy in view.copy.repos.items():
        unread += await _unread_reviews(view, copy, post)
        found = await _unread_comments(view, copy, post)
        if new := set(found) - awaited.keys():
            await request_refresh(
                view.services.database, repo, "issue_comment", comment=max(1, *new)
            )
        unread += found
    since = {each: awaited.get(each, now) for each in unread}
    awaited.clear()
    awaited.update(since)
    return any(now - first < PATIENCE for first in since.values())


async def require_in_order(call: CommandContext, command: Command) -> None:
    """A command that is read late must not undo a restriction that was written after it."""
    view, post = call.view, call.post
    async with call.lease.database.reading() as connection:
        later = await command_log.written_after(connection, view.copy.repos, post.posted_at)
    for ran in later:
        scope = view.snapshot.membership.scope(ran.repo)
        read = await parse(parse_comment, ran.line.partition("\n")[0], scope)
        if not any(would_undo(command, request.command) for request in read.requests):
            continue
        if isinstance(read.requests[0].command, CancelCommand):  # It found nothing queued yet.
            binds = (ran.repo, ran.number) == (post.repo, post.number) and (
                await view.resolver.access_now(ran.author, ran.repo) is Access.WRITE
            )
        else:
            binds = ran.accepted
        if binds:
            raise Declined(replies.READ_TOO_LATE)


async def _unread_comments(view: ProjectContext, copy: RepoCopy, post: CommandPost) -> list[int]:
    try:
        listed = await comments.list_since(view.services.api(copy), comments_since(copy))
    except RateLimited:
        raise
    except GitHubError as error:
        _log.warning("Cannot look for older commands: %s", error)
        return [-copy.repo.id]  # In place of whatever the list holds.
    place = post.posted_at, post.kind, post.id
    older = [each for each in listed if (each.created_at, "comment", each.id) < place]
    return [each.id for each in await unread_posts(view.services, copy, older)]


async def _unread_reviews(view: ProjectContext, copy: RepoCopy, post: CommandPost) -> list[str]:
    """GitHub has no list of a repository's reviews, so only their webhooks tell of them."""
    async with view.services.database.reading() as connection:
        waiting = await inbox.pending(connection, "refresh", copy.repo.id)
    latest = (post.posted_at + PATIENCE).timestamp()
    reviews = (each for each in waiting if each.event == "pull_request_review")
    return [each.guid for each in reviews if each.received_at < latest]
