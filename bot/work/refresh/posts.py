"""Finding commands in comments and reviews. Each post is judged once, as it was first read."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import TypeVar

from bot.github import comments, reviews
from bot.github.comments import Comment
from bot.github.reviews import Review
from bot.parsing import parse
from bot.store import received
from bot.store.received import PostKind, Received
from bot.work.refresh.issues import read_issue
from bot.work.refresh.look import Look, newest, overlapping
from bot.work.refresh.pulls import mark_heads_seen, read_pull, was_reaimed
from rules.keys import Sha
from rules.language.comments import holds_command

_Post = TypeVar("_Post", Comment, Review)
_LONGEST_LAG = timedelta(minutes=10)
"""After this, an issue that is not found, though its comments are listed, is hidden for good."""


async def read_comments(look: Look) -> None:
    """From the repository's own list, so that they come in order whichever webhooks came."""
    pulls_before = [copy.pull for copy in look.pulls.values()]
    floor = look.before.commands_since
    since = newest(overlapping(look.cursors.comments), [floor]) or floor
    listed = await comments.list_since(look.api, since)
    threads: dict[int, list[Comment]] = {}
    for comment in await _commands_among(look, "comment", [c for c in listed if not c.edited]):
        threads.setdefault(comment.number, []).append(comment)
    await look.each(lambda number: _receive_comments(look, threads[number]), threads)
    done = look.passed | {(command.kind, command.id) for command in look.commands}
    waiting = {number for number in threads if ("comment", threads[number][0].id) not in done}
    mark_heads_seen(look, (pull for pull in pulls_before if pull.key.number not in waiting))
    if not waiting:
        cursor = newest(look.cursors.comments, (each.created_at for each in listed))
        look.cursors = replace(look.cursors, comments=cursor)
    if max(look.wanted.comments, default=0) > max((each.id for each in listed), default=0):
        look.look_again_soon()


async def read_reviews(look: Look) -> bool:
    return await look.each(partial(_receive_reviews, look), look.wanted.reviews)


async def _receive_comments(look: Look, thread: Sequence[Comment]) -> None:
    number = thread[0].number
    pull = await read_pull(look, number)
    if pull is None and not await read_issue(look, number, commanded=True):
        if look.services.clock.now() - thread[-1].created_at < _LONGEST_LAG:
            look.look_again_soon()
        else:
            look.passed |= {("comment", comment.id) for comment in thread}
        return
    known = look.stored_pulls.get(number)
    if known and pull and was_reaimed(known.pull, pull):
        known = None
    seen = known.pull.head if known and known.head_seen_at else None
    for comment in thread:
        look.commands.append(_received(look, comment, number, seen, pull.head if pull else None))


async def _receive_reviews(look: Look, number: int) -> None:
    submitted = [
        review
        for review in await reviews.list_on(look.api, number)
        if review.submitted_at is not None and review.submitted_at >= look.before.commands_since
    ]
    commands = await _commands_among(look, "review", submitted)
    if commands and (pull := await read_pull(look, number)):
        for review in commands:
            look.commands.append(_received(look, review, number, review.commit_id, pull.head))


async def _commands_among(look: Look, kind: PostKind, posts: Sequence[_Post]) -> list[_Post]:
    """The new posts that hold a command. The other new ones are passed over for good."""
    own_login = (await look.services.github.identity()).login
    others = {post.id: post for post in posts if post.user != own_login}
    if not others:
        return []
    async with look.services.database.reading() as connection:
        known = await received.known(connection, kind, others)
    commands = []
    for post in (others[new] for new in sorted(others.keys() - known)):
        edited = (kind, post.id) in look.wanted.edited_posts
        if not edited and await parse(holds_command, post.body):
            commands.append(post)
        else:
            look.passed.add((kind, post.id))
    return commands


def _received(
    look: Look, post: Comment | Review, number: int, seen: Sha | None, current: Sha | None
) -> Received:
    posted_at = post.created_at if isinstance(post, Comment) else post.submitted_at
    assert posted_at is not None
    return Received(
        kind="comment" if isinstance(post, Comment) else "review",
        id=post.id,
        repo=look.before.repo.id,
        number=number,
        is_pull=current is not None,
        author=post.user,
        body=post.body,
        url=post.html_url,
        posted_at=posted_at,
        seen_head=seen,
        current_head=current,
    )
