"""The bot's own comments, which tell what it did even when the store no longer does.

A reply ends with a hidden receipt. It lists the commands whose effect lasts, as the comment
that gave them may be edited or deleted, and its author may lose access.
"""

import re
from base64 import b64decode, b64encode
from dataclasses import dataclass

from pydantic import AwareDatetime, BaseModel

from bot.github.comments import Comment
from bot.report.markdown import GITHUB_TEXT_BYTES, cut
from bot.store.received import Post

UNQUEUE = "/merge-train cancel"
"""Stands for whatever changed a pull request's place in the queue, as none of that is repeated."""

_LONGEST = 40_000
_ROOM_FOR_THE_MARKER = 100
_LETTER = re.compile(
    r"<!-- merge-train:(?P<marker>train-\S+|(?:reply|port)-(?P<kind>comment|review)-(?P<id>\d+)\S*)"
    r" -->\n"
)
_RECEIPT = re.compile(r"<!-- merge-train receipt (\S+) -->")


class Receipt(BaseModel, frozen=True):
    """Its keys are on GitHub for good, so none may be renamed."""

    author: str
    url: str
    at: AwareDatetime
    commands: tuple[str, ...]
    """Each is a command's line, and below that what it was taken to mean."""

    def under(self, reply: str) -> str:
        """The reply with this below it, unless this would crowd it out."""
        text = b64encode(self.model_dump_json().encode()).decode()
        hidden = f"\n\n<!-- merge-train receipt {text} -->" if len(text) <= _LONGEST else ""
        return cut(reply, None, GITHUB_TEXT_BYTES - _ROOM_FOR_THE_MARKER - len(hidden)) + hidden


@dataclass(frozen=True, slots=True)
class Sent:
    marker: str
    answers: Post
    """For a notice of the train, the notice itself."""
    receipt: Receipt | None


def read_sent(comment: Comment, own_login: str) -> Sent | None:
    """None unless it is the bot's reply to a command, or its notice about a queued pull request."""
    found = _LETTER.match(comment.body) if comment.user == own_login else None
    if found is None:
        return None
    if found["kind"] is None:
        at, url = comment.created_at, comment.html_url
        notice = Receipt(author=own_login, url=url, at=at, commands=(UNQUEUE,))
        return Sent(found["marker"], ("comment", comment.id), notice)
    post: Post = ("comment" if found["kind"] == "comment" else "review", int(found["id"]))
    # Whoever may write to the repository can edit the bot's comments too.
    sound = found["marker"].startswith("reply-") and not comment.edited
    return Sent(found["marker"], post, _receipt_in(comment.body) if sound else None)


def _receipt_in(body: str) -> Receipt | None:
    found = _RECEIPT.fullmatch(body.rstrip().rpartition("\n")[2])
    try:
        return Receipt.model_validate_json(b64decode(found[1])) if found else None
    except ValueError:
        return None
