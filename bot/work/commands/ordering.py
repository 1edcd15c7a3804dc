"""Makes a project's commands run in the order they were written, as threads are read apart."""

import logging
from datetime import datetime, timedelta

from bot.github import comments
from bot.github.errors import GitHubError, RateLimited
from bot.parsing import parse
from bot.report import replies
from bot.store import command_log, inbox, work
from bot.store.command_posts import CommandPost
from bot.store.copies.projects import repo_names_in
from bot.store.copies.repo_copies import RepoCopy
from bot.store.database import Database
from bot.work.context.loader import ProjectContext
from bot.work.refresh.batch import comments_since
from bot.work.refresh.unread import unread_posts
from bot.work.triggers.command import CommandContext
from bot.work.triggers.trigger import Declined
from bot.work.wakeups import request_refresh
from rules.keys import PullKey
from rules.language.commands import CancelCommand, Command, ForgetOverrideCommand, would_undo
from rules.language.comments import parse_comment
from rules.rulebook.questions import Access

_READING_LANES = ("installation", "refresh", "membership")
_PAUSE_SECONDS = 0.1
_MOST_PAUSES = 50
_MOST_WAIT = timedelta(minutes=1)
"""A repository that cannot be read must not stop the others' commands for good."""
_log = logging.getLogger(__name__)

UnreadSince = dict[int | str, datetime]
"""When each comment, or delivery of a review, was first found to be unread."""


async def wait_for_joining_repos(context: ProjectContext, database: Database) -> None:
    """Waits a little, as a command may follow the push that brings a repository in."""
    members = {repo.full_name.lower() for repo in context.copy.project.repos.values()}
    if repo_names_in(context.copy.repos[context.home].config) <= members:
        return
    for _ in range(_MOST_PAUSES):
        async with database.reading() as connection:
            if (await work.count_busy(connection, database)).keys().isdisjoint(_READING_LANES):
                return
        await database.clock.sleep(_PAUSE_SECONDS)


async def has_unread_predecessor(
    context: ProjectContext, database: Database, post: CommandPost, unread_since: UnreadSince
) -> bool:
    """Whether a command that may be older has yet to be read. If so, that is asked for."""
    now = database.clock.now()
    unread: list[int | str] = []
    for repo, copy in context.copy.repos.items():
        unread += await _unread_reviews(database, copy, post)
        found = await _unread_comments(context, database, copy, post)
        if new := set(found) - unread_since.keys():
            await request_refresh(database, repo, "issue_comment", comment=max(1, *new))
        unread += found
    since = {each: unread_since.get(each, now) for each in unread}
    unread_since.clear()
    unread_since.update(since)
    return any(now - first < _MOST_WAIT for first in since.values())


async def require_in_order(command: CommandContext, args: Command) -> None:
    """A command that is read late must not undo a restriction that was written after it."""
    if await is_restricted_since(command, args, command.at):
        raise Declined(replies.READ_TOO_LATE)


async def is_restricted_since(command: CommandContext, args: Command, since: datetime) -> bool:
    """Whether a command that this one could undo was written after that moment, and has run."""
    context = command.context
    async with command.lease.database.reading() as connection:
        later = await command_log.written_after(connection, context.copy.repos, since)
    cancellable = would_undo(args, CancelCommand())
    if later and cancellable:
        unit = await unit_of(command)
        later = [ran for ran in later if PullKey(ran.repo, ran.number) in unit]
    for ran in later:
        scope = context.snapshot.membership.scope(ran.repo)
        read = await parse(parse_comment, ran.line.partition("\n")[0], scope)
        if not any(would_undo(args, request.command) for request in read.requests):
            continue
        forgets = any(isinstance(it.command, ForgetOverrideCommand) for it in read.requests)
        if cancellable or forgets:  # It may have found nothing to take back yet.
            binds = await context.resolver.access_now(ran.author, ran.repo) is Access.WRITE
        else:
            binds = ran.accepted
        if binds:
            return True
    return False


async def unit_of(command: CommandContext) -> set[PullKey]:
    """Its thread, with the rest of the unit if that is an open pull request."""
    key = command.thread
    if command.pull is None or not command.pull.is_open:
        return {key}
    return {key, *(await command.context.judge_with_cycles([key]))[key].unit}


async def _unread_comments(
    context: ProjectContext, database: Database, copy: RepoCopy, post: CommandPost
) -> list[int]:
    try:
        listed = await comments.list_since(context.resolver.api(copy.repo.id), comments_since(copy))
    except RateLimited:
        raise
    except GitHubError as error:
        _log.warning("Cannot look for older commands: %s", error)
        return [-copy.repo.id]  # In place of whatever the list holds.
    place = post.posted_at, post.kind, post.id
    older = [each for each in listed if (each.created_at, "comment", each.id) < place]
    login = await context.resolver.login()
    return [each.id for each in await unread_posts(database, login, copy, older)]


async def _unread_reviews(database: Database, copy: RepoCopy, post: CommandPost) -> list[str]:
    """GitHub has no list of a repository's reviews, so only their webhooks tell of them."""
    async with database.reading() as connection:
        waiting = await inbox.pending(connection, "refresh", copy.repo.id)
    latest = (post.posted_at + _MOST_WAIT).timestamp()
    reviews = (each for each in waiting if each.event == "pull_request_review")
    return [each.guid for each in reviews if each.received_at < latest]
