"""Collects the texts that a comment or review has had, from webhooks and GitHub's list."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime

from bot.github.comments import IssueComment, LastEdit
from bot.github.reviews import PullReview
from bot.parsing import parse
from bot.store.command_posts import PostKey
from bot.store.hints import Delivery
from rules.keys import Sha
from rules.language.comments import command_lines, contains_command

_EVENTS = ("issue_comment", "pull_request_review")


@dataclass(slots=True)
class PostVersions:
    """Every known text of one comment or review, and whether it was edited or deleted."""

    number: int
    author: str
    url: str
    at: datetime
    review_sha: Sha | None = None
    original: str | None = None
    """As it was posted, if that is known. Empty where that cannot have held a command."""
    authors: list[str] = field(default_factory=list)
    """Texts that its author is known to have written."""
    others: list[str] = field(default_factory=list)
    """Texts that may be another's, as whoever may write to the repository can edit a post."""
    edited: bool = False
    deleted: bool = False
    deliveries: list[Delivery] = field(default_factory=list)

    @property
    def texts(self) -> list[str]:
        return [*self.authors, *self.others]

    async def has_command(self) -> bool:
        return any([await parse(contains_command, text) for text in self.texts])

    def take_listed(self, post: IssueComment | PullReview, edit: LastEdit | None) -> None:
        """Adds the listed text, parsing Markdown. Lists hide quick edits, and all of a review's."""
        if self.original is not None and command_lines(self.original) != command_lines(post.body):
            self.edited = True
        self.edited |= isinstance(post, IssueComment) and post.edited
        self.edited |= edit is not None and edit.at is not None and edit.at >= self.at
        by_author = not self.edited or (edit is not None and edit.by == self.author)
        (self.authors if by_author else self.others).append(post.body)

    def lines(self) -> tuple[list[str], list[str]]:
        """The commands that its author wrote, and any more that it has held. It parses Markdown."""
        own, more = (
            dict.fromkeys(line for text in texts for line in command_lines(text))
            for texts in (self.authors, self.others)
        )
        return list(own), [line for line in more if line not in own]


def written_at(post: IssueComment | PullReview) -> datetime | None:
    """None for a review that is still a draft."""
    return post.created_at if isinstance(post, IssueComment) else post.submitted_at


def versions_from_webhooks(
    deliveries: Iterable[Delivery], own_login: str
) -> dict[PostKey, PostVersions]:
    found: dict[PostKey, PostVersions] = {}
    for delivery in deliveries:
        hint = delivery.hint
        author, comment = hint.post_author, hint.comment_id
        if delivery.event not in _EVENTS or author == own_login:
            continue
        if not (hint.number and author and hint.post_url and hint.posted_at):
            continue
        post: PostKey = ("comment", comment) if comment else ("review", hint.review_id or 0)
        new = PostVersions(hint.number, author, hint.post_url, hint.posted_at, hint.review_sha)
        _add_delivery(found.setdefault(post, new), delivery)
    return found


def _add_delivery(versions: PostVersions, delivery: Delivery) -> None:
    hint = delivery.hint
    versions.deliveries.append(delivery)
    if hint.action in ("created", "submitted"):
        versions.original = hint.text or ""
    versions.edited |= hint.action == "edited" and bool(hint.body_edited or hint.comment_id)
    versions.deleted |= hint.action == "deleted"
    if hint.text and hint.action != "dismissed":
        by_author = hint.action != "deleted" and hint.sender_login == versions.author
        (versions.authors if by_author else versions.others).append(hint.text)
    if hint.former_text:
        versions.others.append(hint.former_text)
