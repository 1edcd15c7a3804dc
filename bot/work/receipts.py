"""Writes and reads the receipts in the bot's comments, from which a lost store is restored.

A reply ends with a hidden receipt. It lists the commands whose effect lasts, as the comment
that gave them may be edited or deleted, and its author may lose access. A notice of a restriction
that no command made has one too.
"""

import json
import re
from base64 import b64decode, b64encode
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import cast

from pydantic import AwareDatetime, BaseModel

from bot.github.client import RepoApi
from bot.github.comments import IssueComment, last_edit
from bot.report.markdown import GITHUB_TEXT_BYTES, truncate
from bot.report.train.notices import HAD_STOPPED
from bot.store.command_posts import PostKey, PostKind
from bot.work.context.loader import ProjectContext
from rules.keys import Branch, ChangeKey, PullKey, RepoId
from rules.train.causes import Cause, ReasonCode
from rules.train.channel_renames import FormerChannel
from rules.train.entries import QueueEntry

UNQUEUE = "/merge-train cancel"
"""Stands for whatever changed a pull request's place in the queue, as none of that is repeated."""
PORT = "/merge-train port"
"""With a branch's name below it: a port made that branch a channel."""
RELEASE = "/merge-train release"
"""With the tag and the commits below it: the bot was about to tag them."""
ADOPT = "/merge-train adopt"
# What a line was taken to mean begins with one of these, if it is not a plan or a channel.
HELD, RELEASED, ENDED, UNTESTED = "held", "released", "ended", "untested"
TRANSFERRED = "transferred"
"""Begins a line above a command, which says where the issue was when that ran."""
UNANSWERED = "unanswered"
"""A line above a command that the bot accepted with a reaction, and has not answered."""
WITH_RECEIPT = "kept-"
"""Begins the marker of a notice that has a receipt."""

_LONGEST = 40_000
_ROOM_FOR_THE_MARKER = 200
_MESSAGE = re.compile(
    r"<!-- merge-train:(?P<marker>(?:train|kept)-\S+"
    r"|(?:reply|port)-(?P<kind>comment|review|label|button)-(?P<id>\d{1,18})\S*) -->\n"
)
_MARKER = re.compile(r"<!-- merge-train:(\S+) -->\n")
_RECEIPT = re.compile(r"<!-- merge-train receipt (\S+) -->")


class Receipt(BaseModel, frozen=True):
    """The lasting commands of one post. Its keys are on GitHub for good: rename none."""

    author: str
    url: str
    at: AwareDatetime
    commands: tuple[str, ...]
    """Each is a command's line, and below that what it was taken to mean."""
    on: tuple[RepoId, int] | None = None
    """The repository and the number. A transfer takes an issue's comments to another."""

    def was_transferred(self, repo: RepoId) -> bool:
        return self.on is not None and self.on[0] != repo

    def entries_in(self, repo: RepoId) -> list[str]:
        """Its commands, for `restore` to run in the repository where it was found."""
        if self.on is None or not self.was_transferred(repo):
            return list(self.commands)
        return [f"{TRANSFERRED} {self.on[0]} {self.on[1]}\n{it}" for it in self.commands]

    def under(self, reply: str) -> str:
        """The reply with this below it. A last line is always added, so no user's text is last."""
        text = b64encode(self.model_dump_json().encode()).decode()
        hidden = f"\n\n<!-- merge-train receipt {text if len(text) <= _LONGEST else '-'} -->"
        room = GITHUB_TEXT_BYTES - _ROOM_FOR_THE_MARKER - len(hidden)
        return truncate(reply, None, room) + hidden


@dataclass(frozen=True, slots=True)
class BotComment:
    """A reply or a notice that the bot has posted."""

    marker: str
    answers: PostKey
    """For a notice, the notice itself."""
    receipt: Receipt | None


def marker_name(body: str) -> str | None:
    found = _MARKER.match(body)
    return found[1] if found else None


def above_receipt(body: str, paragraph: str) -> str:
    """The comment with one more paragraph. Its receipt, if it has one, must stay last."""
    words, _, last = body.rpartition("\n\n")
    words, hidden = (words, f"\n\n{last}") if _RECEIPT.fullmatch(last) else (body, "")
    end = f"\n\n{paragraph}{hidden}"
    return truncate(words, None, GITHUB_TEXT_BYTES - _ROOM_FOR_THE_MARKER - len(end)) + end


def freeze_entry(context: ProjectContext, repo: RepoId, name: str, why: str | None) -> str:
    """The entry for a freeze, or with no `why` for its end. It names only a branch of `repo`."""
    project = context.snapshot.project
    branch = project.channels[name].branch_in(repo) if name in project.channels else None
    alone = branch and len(project.channels_of(branch)) == 1
    line = "/merge-train unfreeze" if why is None else f"/merge-train freeze because {why}"
    return f"{line}\n{name} {branch.name}" if branch and alone else f"{line}\n{name}"


def stop_entry(context: ProjectContext, branch: Branch, stop: Cause, name: str) -> str:
    """The entry for the bot's own stop of a channel, after a merge that was not the tested one."""
    entry = freeze_entry(context, branch.repo, name, HAD_STOPPED)
    why = f" {stop.code}" if stop.code is ReasonCode.PARENT_DIFFERS else ""
    return f"{entry}\n{stop.commit} {branch.name}{why}"


def untested_meaning(entry: QueueEntry) -> str:
    """Where a forced unit lands. It names no branch, as one may be in a private repository."""
    return f"{UNTESTED} {json.dumps([entry.channel, sorted(it.repo for it in entry.branches)])}"


def merged_meaning(pulls: Iterable[ChangeKey]) -> str:
    """Whose merged descriptions a `forget` has reached. Others may merge before it is replayed."""
    keys = sorted({(it.repo, it.number) for it in pulls if isinstance(it, PullKey)})
    return json.dumps(keys) if keys else ""


def parse_freeze_entry(repo: RepoId, meaning: str) -> tuple[FormerChannel, Cause | None]:
    """The channel as it was, and the cause if the bot had stopped it."""
    channel, _, stop = meaning.partition("\n")
    (name, _, branch), (commit, _, stopped) = channel.partition(" "), stop.partition(" ")
    stopped, _, why = stopped.partition(" ")
    code = ReasonCode.PARENT_DIFFERS if why else ReasonCode.TREE_DIFFERS
    cause = Cause(code, Branch(repo, stopped), commit=commit) if stop else None
    return (name, Branch(repo, branch) if branch else None), cause


def parse_bot_comment(comment: IssueComment, own_login: str) -> BotComment | None:
    """None unless it is the bot's reply to a command, or its notice about a queue or a plan."""
    found = _MESSAGE.match(comment.body) if comment.user == own_login else None
    if found is None:
        return None
    marker = found["marker"]
    trusted = marker.startswith(("reply-", WITH_RECEIPT)) and not comment.edited
    receipt = _receipt_in(comment.body) if trusted else None
    if found["kind"]:
        return BotComment(marker, (cast("PostKind", found["kind"]), int(found["id"])), receipt)
    url, at = comment.html_url, comment.created_at
    receipt = receipt or Receipt(author=own_login, url=url, at=at, commands=(UNQUEUE,))
    notice = receipt.model_copy(update={"url": url, "at": at})
    return BotComment(marker, ("comment", comment.id), notice)


async def verify_receipt(api: RepoApi, comment: IssueComment, sent: BotComment) -> BotComment:
    """Drops a receipt that may be forged, as the commands in a receipt run unchecked.

    Whoever may write to the repository can edit the bot's comments, and REST hides a quick edit.
    """
    if sent.receipt is None or set(sent.receipt.commands) <= {UNQUEUE}:
        return sent
    return replace(sent, receipt=None) if (await last_edit(api, comment.node_id)).at else sent


def _receipt_in(body: str) -> Receipt | None:
    found = _RECEIPT.fullmatch(body.rstrip().rpartition("\n")[2])
    try:
        return Receipt.model_validate_json(b64decode(found[1])) if found else None
    except ValueError:
        return None
