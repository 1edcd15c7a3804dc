"""Which comments and reviews may hold a command that the store lacks."""

from collections.abc import Sequence
from typing import TypeVar

from bot.github.comments import Comment
from bot.github.reviews import Review
from bot.parsing import parse
from bot.store import received
from bot.store.copies.repositories import RepoCopy
from bot.work.services import Services
from rules.language.comments import holds_command

Listed = TypeVar("Listed", Comment, Review)


async def unread_posts(services: Services, copy: RepoCopy, posts: Sequence[Listed]) -> list[Listed]:
    """Those of GitHub's list that a refresh has yet to store, whoever wrote them."""
    own = (await services.github.identity()).login
    found = {
        post.id: post
        for post in posts
        if post.user != own and _may_run(post, copy) and await parse(holds_command, post.body)
    }
    if not found:
        return []
    kind: received.PostKind = "comment" if isinstance(posts[0], Comment) else "review"
    async with services.database.reading() as connection:
        known = await received.known(connection, kind, found)
    return [found[new] for new in sorted(found.keys() - known)]


def _may_run(post: Comment | Review, copy: RepoCopy) -> bool:
    if isinstance(post, Comment):
        return not post.edited and post.created_at >= copy.commands_since
    return post.submitted_at is not None and post.submitted_at >= copy.commands_since
