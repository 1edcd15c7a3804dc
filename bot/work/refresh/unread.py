"""Finds the comments and reviews that may hold a command that the store lacks."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TypeVar

from bot.github.comments import IssueComment
from bot.github.reviews import PullReview
from bot.parsing import parse
from bot.store import command_posts, inbox, outbox
from bot.store.command_posts import PostKind
from bot.store.copies.repo_copies import RepoCopy
from bot.store.database import Database
from bot.work.receipts import parse_bot_comment
from bot.work.refresh.post_versions import versions_from_webhooks, written_at
from rules.language.comments import contains_command, may_contain_command

AnyPost = TypeVar("AnyPost", IssueComment, PullReview)


@dataclass(frozen=True, slots=True)
class AnnouncedPost:
    """A post with a command, known only from its webhook."""

    kind: PostKind
    id: int
    number: int
    user: str


def kind_of(post: IssueComment | PullReview) -> PostKind:
    return "comment" if isinstance(post, IssueComment) else "review"


async def unread_posts(
    database: Database,
    own: str,
    copy: RepoCopy,
    posts: Sequence[AnyPost],
    since: datetime | None = None,
) -> list[AnyPost]:
    """Those of GitHub's list that a refresh has yet to store, whoever wrote them.

    One of the bot's own is among them if the store does not know of it, as after a restore.
    """
    since = since or copy.commands_since
    found: dict[int, AnyPost] = {}
    markers: dict[int, str] = {}
    for post in posts:
        if (at := written_at(post)) is None or at < since:
            continue
        if isinstance(post, IssueComment) and (sent := parse_bot_comment(post, own)):
            found[post.id], markers[post.id] = post, sent.marker
        elif post.user != own and may_contain_command(post.body):
            found[post.id] = post
    if not found:
        return []
    async with database.reading() as connection:
        known = await command_posts.known_ids(connection, kind_of(posts[0]), found)
        stored = await outbox.known_markers(connection, copy.repo.id, set(markers.values()))
    known |= {post for post, marker in markers.items() if marker in stored}
    new = [found[post] for post in sorted(found.keys() - known)]
    return [it for it in new if it.id in markers or await parse(contains_command, it.body)]


async def announced_posts(database: Database, own: str, copy: RepoCopy) -> list[AnnouncedPost]:
    """Commands that a webhook has announced, and that a refresh has yet to store.

    One that has been deleted is in no list. The refresh comes back for them by itself.
    """
    found = []
    async with database.reading() as connection:
        deliveries = await inbox.pending(connection, "refresh", copy.repo.id)
        for (kind, post), each in versions_from_webhooks(deliveries, own).items():
            wanted = each.at >= copy.commands_since and each.texts
            if wanted and not await command_posts.known_ids(connection, kind, [post]):
                found.append((AnnouncedPost(kind, post, each.number, each.author), each))
    return [post for post, versions in found if await versions.has_command()]
