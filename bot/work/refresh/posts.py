"""Finds commands in comments and reviews. Each post is judged once, as it was first read."""

import json
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from bot.github import comments, reviews
from bot.github.api import PAGE_SIZE
from bot.github.comments import IssueComment, LastEdit, last_edit
from bot.github.errors import Unavailable
from bot.github.reviews import PullReview
from bot.parsing import parse
from bot.store import command_posts, inbox
from bot.store.command_posts import CommandPost, PostKey, PostKind, PostState
from bot.work.receipts import UNQUEUE, BotComment, parse_bot_comment, verify_receipt
from bot.work.refresh.batch import LONGEST_LAG, OldComments, RefreshBatch, newest, with_overlap
from bot.work.refresh.issues import read_issue
from bot.work.refresh.post_versions import PostVersions, versions_from_webhooks, written_at
from bot.work.refresh.pulls import mark_heads_seen, read_pull, was_retargeted
from bot.work.refresh.unread import AnyPost, kind_of, unread_posts
from rules.language.comments import may_contain_command

_UNLISTED_SECONDS = 60
"""After this, a post that a webhook announced, and that no list shows, has been deleted."""


async def read_comments(batch: RefreshBatch) -> None:
    """Reads the repository's own list, so that comments come in order whichever webhooks came."""
    pulls_before = [copy.pull for copy in batch.pulls.values()]
    since = newest(with_overlap(batch.cursors.comments), [batch.since]) or batch.since
    old = await _old_comments(batch) if batch.is_first_refresh else []
    own, page_size = batch.app.login, 100 if batch.before.cursors is None else 30
    listed = await comments.list_since(batch.api, since, page_size)
    if batch.is_first_refresh:  # The store may have been lost.
        listed += [each for each in old if each.created_at < since]
        since = min([since, *(each.created_at for each in old)])
        # Where the bot has spoken, it was there for all that was written afterwards.
        here = _without_transferred(batch, listed)
        spoken = (each.created_at for each in here if each.user == own)
        batch.since = min([batch.since, *spoken])
        batch.since = await _first_reaction(batch, here) or batch.since
    unread = await unread_posts(batch.database, own, batch.before, listed, since)
    try:
        found = await _commands_from_receipts(batch, [it for it in unread if it.user == own])
        found += await _commands_among(batch, "comment", listed, unread)
    except Unavailable:
        # One of them may have been deleted since it was read.
        batch.memory.old_comments.pop(batch.repo_id, None)
        raise
    threads: dict[int, list[CommandPost]] = {}
    for command in found:
        threads.setdefault(command.number, []).append(command)
    await batch.try_all(lambda number: _add_commands(batch, threads[number]), threads)
    waiting = {each.number for each in found if (each.kind, each.id) not in batch.settled}
    await _skip_other_posts(batch, "comment", [it for it in listed if it.number not in waiting])
    mark_heads_seen(batch, (pull for pull in pulls_before if pull.key.number not in waiting))
    if not waiting:
        cursor = newest(batch.cursors.comments, (each.created_at for each in listed))
        batch.cursors = replace(batch.cursors, comments=cursor)
        batch.has_all_comments = True
    expected = batch.scope.comments - {post for kind, post in batch.settled if kind == "comment"}
    if max(expected, default=0) > max((each.id for each in listed), default=0):
        batch.request_early_sweep()


def _without_transferred(batch: RefreshBatch, listed: list[IssueComment]) -> list[IssueComment]:
    """Leaves out an issue's comments up to its last receipt from another repository."""
    elsewhere: dict[int, datetime] = {}
    for each in sorted(listed, key=lambda it: it.created_at):
        sent = parse_bot_comment(each, batch.app.login)
        if sent and sent.receipt and sent.receipt.was_transferred(batch.repo_id):
            elsewhere[each.number] = each.created_at
    return [
        it for it in listed if it.number not in elsewhere or it.created_at > elsewhere[it.number]
    ]


async def _first_reaction(batch: RefreshBatch, listed: list[IssueComment]) -> datetime | None:
    """When a command was written that the bot answered by a reaction, before it first spoke."""
    for each in sorted(listed, key=lambda it: it.created_at):
        wanted = each.created_at < batch.since and each.reaction_count
        if not (wanted and may_contain_command(each.body)):
            continue
        if await comments.reactions_by(batch.api, each.id, batch.app.login):
            return each.created_at
    return None


async def _commands_from_receipts(
    batch: RefreshBatch, unknown: list[IssueComment]
) -> list[CommandPost]:
    """What the bot has done, by those of its comments that the store does not know."""
    found = []
    for comment in unknown:
        sent = parse_bot_comment(comment, batch.app.login)
        assert sent is not None
        sent = await verify_receipt(batch.api, comment, sent)
        if sent.receipt or sent.answers not in batch.bot_replies:
            batch.bot_replies[sent.answers] = sent
        if sent.receipt:
            found += _from_receipt(batch, sent, comment.number)
        elif sent.answers[0] == "review":
            batch.scope.reviewed_pulls.add(comment.number)
    return found


def _from_receipt(batch: RefreshBatch, sent: BotComment, number: int) -> list[CommandPost]:
    receipt = sent.receipt
    assert receipt is not None
    # A new store has no queue, but for what recent commands may put there.
    recent = receipt.at >= batch.before.commands_since
    entries = receipt.entries_in(batch.repo_id)
    lasting = [it for it in entries if it != UNQUEUE or recent or not batch.is_first_refresh]
    if not lasting:
        if recent:
            batch.skipped.add(sent.answers)
        return []
    post = PostVersions(number, receipt.author, receipt.url, receipt.at)
    return [_command_post(batch, sent.answers, post, json.dumps(lasting), PostState.RECEIPT)]


async def read_reviews(batch: RefreshBatch, number: int) -> None:
    listed = await reviews.list_on(batch.api, number)
    answered = (it.submitted_at for it in listed if ("review", it.id) in batch.bot_replies)
    since = min([batch.since, *filter(None, answered)])
    unread = await unread_posts(batch.database, batch.app.login, batch.before, listed, since)
    if found := await _commands_among(batch, "review", listed, unread, number):
        await _add_commands(batch, found)
    if all((each.kind, each.id) in batch.settled for each in found):
        await _skip_other_posts(batch, "review", listed)


async def _commands_among(
    batch: RefreshBatch, kind: PostKind, listed: list[AnyPost], unread: list[AnyPost], on: int = 0
) -> list[CommandPost]:
    """The new posts that hold a command, or held one. `on` is the pull request of reviews."""
    own = batch.app.login
    announced = await _announced_versions(batch, kind, on)
    by_id = {post.id: post for post in listed if post.user != own}
    found = []
    for new in sorted({post.id for post in unread if post.user != own} | announced.keys()):
        key, post, versions = (kind, new), by_id.get(new), announced.get(new)
        if post and (at := written_at(post)):
            number = post.number if isinstance(post, IssueComment) else on
            reviewed = None if isinstance(post, IssueComment) else post.commit_id
            versions = versions or PostVersions(number, post.user, post.html_url, at, reviewed)
            versions.edited |= key in batch.scope.edited_posts
            await parse(versions.take_listed, post, await _last_edit(batch, post, versions))
        assert versions is not None
        answer = batch.bot_replies.get(key)
        if (answer and answer.receipt) or (versions.at < batch.since and not answer):
            batch.ignored.add(key)
        elif not await versions.has_command():
            batch.skipped.add(key)
        elif post or versions.edited or versions.deleted or _is_overdue(batch, versions):
            versions.deleted |= not (post or versions.edited)
            found.append(await _command_from_versions(batch, key, versions))
        else:
            batch.request_early_sweep()
    return found


async def _last_edit(
    batch: RefreshBatch, post: IssueComment | PullReview, versions: PostVersions
) -> LastEdit | None:
    """Asks GitHub about edits, but only where neither a webhook nor the list shows them."""
    key = kind_of(post), post.id
    if versions.original is not None or (
        versions.at < batch.since and key not in batch.bot_replies
    ):
        return None
    if isinstance(post, IssueComment) and not post.edited:
        return None
    return await last_edit(batch.api, post.node_id)


async def _announced_versions(
    batch: RefreshBatch, kind: PostKind, on: int
) -> dict[int, PostVersions]:
    """The new posts that webhooks announced, even while the list was being read."""
    own = batch.app.login
    async with batch.database.reading() as connection:
        deliveries = await inbox.pending(connection, "refresh", batch.repo_id)
        announced = {
            post: versions
            for (its_kind, post), versions in versions_from_webhooks(deliveries, own).items()
            if its_kind == kind and on in (0, versions.number)
        }
        known = await command_posts.known_ids(connection, kind, announced)
        # A list may have shown it only as edited, before the webhook of its posting came.
        known -= {post for post in known if announced[post].original}
        known |= await command_posts.received_ids(connection, kind, announced)
    batch.ignored |= {(kind, post) for post in known}
    return {post: versions for post, versions in announced.items() if post not in known}


def _is_overdue(batch: RefreshBatch, versions: PostVersions) -> bool:
    waited = batch.now().timestamp() - versions.deliveries[0].received_at
    return waited >= _UNLISTED_SECONDS


async def _command_from_versions(
    batch: RefreshBatch, key: PostKey, versions: PostVersions
) -> CommandPost:
    doubt = None
    if key in batch.bot_replies:
        doubt = PostState.ANSWERED
    elif versions.deleted or versions.edited:
        doubt = PostState.DELETED if versions.deleted else PostState.EDITED
    elif versions.at < batch.before.commands_since:
        doubt = PostState.OUT_OF_REACH
    if doubt is None:
        return _command_post(batch, key, versions, versions.texts[-1], None)
    own, more = await parse(versions.lines)
    post = _command_post(batch, key, versions, "\n".join(own), doubt)
    return replace(post, added="\n".join(more))


def _command_post(
    batch: RefreshBatch, key: PostKey, post: PostVersions, body: str, doubt: PostState | None
) -> CommandPost:
    return CommandPost(
        kind=key[0],
        id=key[1],
        repo=batch.repo_id,
        number=post.number,
        is_pull=False,
        author=post.author,
        body=body,
        url=post.url,
        posted_at=post.at,
        seen_head=post.review_sha,
        current_head=None,
        state=doubt,
    )


async def _add_commands(batch: RefreshBatch, thread: Sequence[CommandPost]) -> None:
    """Reads the pull request or issue that these are on, so that both are stored together."""
    number = thread[0].number
    pull = await read_pull(batch, number)
    if pull is None and not await read_issue(batch, number, commanded=True):
        if batch.now() - max(each.posted_at for each in thread) < LONGEST_LAG:
            batch.request_early_sweep()
        else:
            batch.skipped |= {(each.kind, each.id) for each in thread}
        return
    known = batch.stored_pulls.get(number)
    if known and pull and was_retargeted(known.pull, pull):
        known = None
    last_seen = known.pull.head if known and known.head_seen_at else None
    is_pull, head = pull is not None, pull.head if pull else None
    for each in thread:
        seen = last_seen if each.kind == "comment" else each.seen_head
        batch.commands.append(replace(each, is_pull=is_pull, seen_head=seen, current_head=head))


async def _skip_other_posts(batch: RefreshBatch, kind: PostKind, posts: Sequence[AnyPost]) -> None:
    """Records the posts that hold no command, so that no later edit makes one of them."""
    floor, settled = batch.before.commands_since, batch.settled
    recent = (post.id for post in posts if (at := written_at(post)) and at >= floor)
    if rest := {post for post in recent if (kind, post) not in settled}:
        async with batch.database.reading() as connection:
            known = await command_posts.known_ids(connection, kind, rest)
        batch.skipped |= {(kind, post) for post in rest - known}


async def _old_comments(batch: RefreshBatch) -> list[IssueComment]:
    """The bot's own, and those that may hold a command, since the App was created."""
    app = batch.app
    progress = batch.memory.old_comments.setdefault(batch.repo_id, OldComments(app.created_at))
    most = PAGE_SIZE
    while True:
        listed = await comments.list_updated(batch.api, progress.reached, most)
        for each in listed:
            if each.user == app.login or may_contain_command(each.body):
                progress.kept[each.id] = each
        if len(listed) < most:
            return list(progress.kept.values())
        # One second may hold more than a page.
        most = PAGE_SIZE if listed[-1].updated_at > progress.reached else most + PAGE_SIZE
        progress.reached = max(progress.reached, listed[-1].updated_at)
