"""Threads are read apart, but a project's commands must run in the order they were written."""

import logging
from datetime import datetime, timedelta

from bot.github import comments
from bot.github.errors import GitHubError, RateLimited
from bot.parsing import parse
from bot.store import inbox, received
from bot.store.copies.repositories import RepoCopy
from bot.store.received import Received
from bot.work.refresh.look import comments_since
from bot.work.refresh.nudging import nudge
from bot.work.view import View
from rules.language.comments import holds_command

PATIENCE = timedelta(minutes=1)
"""A repository that cannot be read must not stop the others' commands for good."""
_log = logging.getLogger(__name__)


class _Awaited(dict[int | str, datetime]):
    """When each comment, or delivery of a review, was first found to be unread."""


async def comes_too_early(view: View, post: Received) -> bool:
    """Whether a command that may be older has yet to be read. If so, that is asked for."""
    awaited, now = view.services.cache(_Awaited, view.home), view.services.clock.now()
    unread: list[int | str] = []
    for repo, copy in view.copy.repos.items():
        unread += await _unread_reviews(view, copy, post)
        found = await _unread_comments(view, copy, post)
        if new := set(found) - awaited.keys():
            await nudge(view.services.database, repo, "issue_comment", comment=max(new))
        unread += found
    since = {each: awaited.get(each, now) for each in unread}
    awaited.clear()
    awaited.update(since)
    return any(now - first < PATIENCE for first in since.values())


async def _unread_comments(view: View, copy: RepoCopy, post: Received) -> list[int]:
    try:
        listed = await comments.list_since(view.services.api(copy), comments_since(copy))
    except RateLimited:
        raise
    except GitHubError as error:
        _log.warning("Cannot look for older commands: %s", error)
        return []
    own = (await view.services.github.identity()).login
    older = {
        each.id: each.body
        for each in listed
        if (each.created_at, "comment", each.id) < (post.posted_at, post.kind, post.id)
        if each.user != own and not each.edited
    }
    async with view.services.database.reading() as connection:
        known = await received.known(connection, "comment", older)
    return [each for each in older.keys() - known if await parse(holds_command, older[each])]


async def _unread_reviews(view: View, copy: RepoCopy, post: Received) -> list[str]:
    """GitHub has no list of a repository's reviews, so only their webhooks tell of them."""
    async with view.services.database.reading() as connection:
        waiting = await inbox.pending(connection, "refresh", copy.repo.id)
    latest = (post.posted_at + PATIENCE).timestamp()
    reviews = (each for each in waiting if each.event == "pull_request_review")
    return [each.guid for each in reviews if each.received_at < latest]
