"""Finding commands in comments and reviews. Each post is judged once, as it was first read."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from bot.github import comments, reviews
from bot.github.comments import IssueComment, LastEdit, last_edit
from bot.github.errors import Unavailable
from bot.github.reviews import PullReview
from bot.parsing import parse
from bot.store import command_posts, inbox
from bot.store.command_posts import CommandPost, PostDoubt, PostKey, PostKind
from bot.work.refresh.batch import LONGEST_LAG, RefreshBatch, newest, overlapping
from bot.work.refresh.history import forget_old_comments, old_comments
from bot.work.refresh.issues import read_issue
from bot.work.refresh.pulls import mark_heads_seen, read_pull, was_reaimed
from bot.work.refresh.receipts import UNQUEUE, Sent, read_sent, verified
from bot.work.refresh.unread import Listed, kind_of, unread_posts
from bot.work.refresh.versions import Versions, told_by, written_at
from rules.language.comments import contains_command

_UNLISTED_SECONDS = 60
"""After this, a post that a webhook told of, and that no list shows, has been deleted."""


async def read_comments(look: RefreshBatch) -> None:
    """From the repository's own list, so that they come in order whichever webhooks came."""
    pulls_before = [copy.pull for copy in look.pulls.values()]
    since = newest(overlapping(look.cursors.comments), [look.since]) or look.since
    old = await old_comments(look) if look.is_first_sight else []
    listed = await comments.list_since(look.api, since, 100 if look.before.cursors is None else 30)
    own = (await look.services.github.identity()).login
    if look.is_first_sight:  # The store may have been lost.
        listed += [each for each in old if each.created_at < since]
        since = min([since, *(each.created_at for each in old)])
        # Where the bot has spoken, it was there for all that was written afterwards.
        spoken = (each.created_at for each in listed if each.user == own)
        look.since = min([look.since, *spoken])
    unread = await unread_posts(look.services, look.before, listed, since)
    try:
        found = await _answered(look, [each for each in unread if each.user == own], own)
        found += await _commands_among(look, "comment", listed, unread)
    except Unavailable:
        forget_old_comments(look)  # One of them may have been deleted since it was read.
        raise
    threads: dict[int, list[CommandPost]] = {}
    for command in found:
        threads.setdefault(command.number, []).append(command)
    await look.each(lambda number: _receive(look, threads[number]), threads)
    waiting = {each.number for each in found if (each.kind, each.id) not in look.settled}
    await _pass_over_rest(look, "comment", [it for it in listed if it.number not in waiting])
    mark_heads_seen(look, (pull for pull in pulls_before if pull.key.number not in waiting))
    if not waiting:
        cursor = newest(look.cursors.comments, (each.created_at for each in listed))
        look.cursors = replace(look.cursors, comments=cursor)
        look.read_comments = True
    expected = look.wanted.comments - {post for kind, post in look.settled if kind == "comment"}
    if max(expected, default=0) > max((each.id for each in listed), default=0):
        look.look_again_soon()


async def read_reviews(look: RefreshBatch) -> bool:
    return await look.each(partial(_receive_reviews, look), look.wanted.reviews)


async def _answered(
    look: RefreshBatch, unknown: Sequence[IssueComment], own: str
) -> list[CommandPost]:
    """What the bot has done, by those of its comments that the store does not know."""
    found = []
    for comment in unknown:
        sent = read_sent(comment, own)
        assert sent is not None
        sent = await verified(look.api, comment, sent)
        if sent.receipt or sent.answers not in look.answers:
            look.answers[sent.answers] = sent
        if sent.receipt:
            found += _from_receipt(look, sent, comment.number)
        elif sent.answers[0] == "review":
            look.wanted.reviews.add(comment.number)
    return found


def _from_receipt(look: RefreshBatch, sent: Sent, number: int) -> list[CommandPost]:
    receipt = sent.receipt
    assert receipt is not None
    # A new store has no queue, but for what recent commands may put there.
    recent = receipt.at >= look.before.commands_since
    entries = receipt.entries_in(look.before.repo.id)
    lasting = [it for it in entries if it != UNQUEUE or recent or not look.is_first_sight]
    if not lasting:
        if recent:
            look.passed.add(sent.answers)
        return []
    post = Versions(number, receipt.author, receipt.url, receipt.at)
    return [_received(look, sent.answers, post, json.dumps(lasting), PostDoubt.RECEIPT)]


async def _receive_reviews(look: RefreshBatch, number: int) -> None:
    listed = await reviews.list_on(look.api, number)
    answered = (it.submitted_at for it in listed if ("review", it.id) in look.answers)
    since = min([look.since, *filter(None, answered)])
    unread = await unread_posts(look.services, look.before, listed, since)
    found = await _commands_among(look, "review", listed, unread, number)
    if found:
        await _receive(look, found)
    if all((each.kind, each.id) in look.settled for each in found):
        await _pass_over_rest(look, "review", listed)


async def _commands_among(
    look: RefreshBatch,
    kind: PostKind,
    listed: Sequence[Listed],
    unread: Sequence[Listed],
    on: int = 0,
) -> list[CommandPost]:
    """The new posts that hold a command, or held one. `on` is the pull request of reviews."""
    own = (await look.services.github.identity()).login
    told = await _told(look, kind, own, on)
    by_id = {post.id: post for post in listed if post.user != own}
    found = []
    for new in sorted({post.id for post in unread if post.user != own} | told.keys()):
        key, post, versions = (kind, new), by_id.get(new), told.get(new)
        if post and (at := written_at(post)):
            number = post.number if isinstance(post, IssueComment) else on
            reviewed = None if isinstance(post, IssueComment) else post.commit_id
            versions = versions or Versions(number, post.user, post.html_url, at, reviewed)
            versions.edited |= key in look.wanted.edited_posts
            await parse(versions.take_listed, post, await _last_edit(look, post, versions))
        assert versions is not None
        answer = look.answers.get(key)
        if (answer and answer.receipt) or (versions.at < look.since and not answer):
            look.dismissed.add(key)
        elif not any([await parse(contains_command, text) for text in versions.texts]):
            look.passed.add(key)
        elif post or versions.edited or versions.deleted or _is_overdue(look, versions):
            versions.deleted |= not (post or versions.edited)
            found.append(await _judged(look, key, versions))
        else:
            look.look_again_soon()
    return found


async def _last_edit(
    look: RefreshBatch, post: IssueComment | PullReview, versions: Versions
) -> LastEdit | None:
    """Asked only where neither a webhook nor the list tells."""
    key = kind_of(post), post.id
    if versions.original is not None or (versions.at < look.since and key not in look.answers):
        return None
    if isinstance(post, IssueComment) and not post.edited:
        return None
    return await last_edit(look.api, post.node_id)


async def _told(look: RefreshBatch, kind: PostKind, own: str, on: int) -> Mapping[int, Versions]:
    """What webhooks tell of new posts, with those that came while the list was being read."""
    async with look.services.database.reading() as connection:
        deliveries = await inbox.pending(connection, "refresh", look.before.repo.id)
        told = {
            post: versions
            for (its_kind, post), versions in told_by(deliveries, own).items()
            if its_kind == kind and on in (0, versions.number)
        }
        known = await command_posts.known_ids(connection, kind, told)
        # A list may have shown it only as edited, before the webhook of its posting came.
        known -= {post for post in known if told[post].original}
        known |= await command_posts.received_ids(connection, kind, told)
    look.dismissed |= {(kind, post) for post in known}
    return {post: versions for post, versions in told.items() if post not in known}


def _is_overdue(look: RefreshBatch, versions: Versions) -> bool:
    waited = look.services.clock.now().timestamp() - versions.deliveries[0].received_at
    return waited >= _UNLISTED_SECONDS


async def _judged(look: RefreshBatch, key: PostKey, versions: Versions) -> CommandPost:
    doubt = None
    if key in look.answers:
        doubt = PostDoubt.ANSWERED
    elif versions.deleted or versions.edited:
        doubt = PostDoubt.DELETED if versions.deleted else PostDoubt.EDITED
    elif versions.at < look.before.commands_since:
        doubt = PostDoubt.OUT_OF_REACH
    if doubt is None:
        return _received(look, key, versions, versions.texts[-1], None)
    own, more = await parse(versions.lines)
    return replace(_received(look, key, versions, "\n".join(own), doubt), added="\n".join(more))


def _received(
    look: RefreshBatch, key: PostKey, post: Versions, body: str, doubt: PostDoubt | None
) -> CommandPost:
    return CommandPost(
        kind=key[0],
        id=key[1],
        repo=look.before.repo.id,
        number=post.number,
        is_pull=False,
        author=post.author,
        body=body,
        url=post.url,
        posted_at=post.at,
        seen_head=post.reviewed,
        current_head=None,
        doubt=doubt,
    )


async def _receive(look: RefreshBatch, thread: Sequence[CommandPost]) -> None:
    """Read the pull request or issue that these are on, so that both are stored together."""
    number = thread[0].number
    pull = await read_pull(look, number)
    if pull is None and not await read_issue(look, number, commanded=True):
        if look.services.clock.now() - max(each.posted_at for each in thread) < LONGEST_LAG:
            look.look_again_soon()
        else:
            look.passed |= {(each.kind, each.id) for each in thread}
        return
    known = look.stored_pulls.get(number)
    if known and pull and was_reaimed(known.pull, pull):
        known = None
    seen = known.pull.head if known and known.head_seen_at else None
    for each in thread:
        seen_head = seen if each.kind == "comment" else each.seen_head
        current = pull.head if pull else None
        look.commands.append(
            replace(each, is_pull=pull is not None, seen_head=seen_head, current_head=current)
        )


async def _pass_over_rest(look: RefreshBatch, kind: PostKind, posts: Sequence[Listed]) -> None:
    """So that no later edit makes a command of them."""
    floor, settled = look.before.commands_since, look.settled
    recent = (post.id for post in posts if (at := written_at(post)) and at >= floor)
    if rest := {post for post in recent if (kind, post) not in settled}:
        async with look.services.database.reading() as connection:
            known = await command_posts.known_ids(connection, kind, rest)
        look.passed |= {(kind, post) for post in rest - known}
