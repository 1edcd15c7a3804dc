"""What a command's handler is given, and what it gives back."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import Any

from sqlalchemy.ext.asyncio import AsyncConnection

from bot.report import replies
from bot.report.names import Names
from bot.store.command_posts import CommandPost, PostDoubt
from bot.store.work import Lease
from bot.work.context import ProjectContext
from rules.findings import RuleSource, SourceKind
from rules.keys import PullKey, RepoId
from rules.pulls import Pull
from rules.rulebook.questions import Access


@dataclass(frozen=True, slots=True)
class Accepted:
    reply: str
    """Markdown. Empty: the reaction says enough."""
    effect: Callable[[AsyncConnection], Awaitable[object]] | None = None
    """Commits together with the record that the command has run."""


class Declined(Exception):
    """Ends a command with this reply, and with no effect."""

    def __init__(self, reply: str) -> None:
        self.reply = reply


@dataclass(frozen=True, slots=True)
class CommandContext:
    context: ProjectContext
    lease: Lease
    post: CommandPost
    from_edit: bool = False
    """The command came with an edit, which anyone who may write to its repository can make."""

    @property
    def names(self) -> Names:
        return self.context.names(self.post.repo)

    @property
    def here(self) -> PullKey | None:
        """None on an issue."""
        return PullKey(self.post.repo, self.post.number) if self.post.is_pull else None

    @property
    def source(self) -> RuleSource:
        post = self.post
        anchor = post.url.rpartition("#")[2]
        return RuleSource(
            SourceKind.COMMAND, post.repo, post.number, anchor=anchor, author=post.author
        )

    def open_pull(self) -> Pull:
        pull = self.context.snapshot.pull(self.here) if self.here else None
        if pull is None or not pull.is_open:
            raise Declined(replies.only_on_a_pull())
        return pull

    async def require_write(self, repos: Iterable[RepoId]) -> None:
        """Asked of GitHub now, whatever it has said before."""
        if self.post.doubt is PostDoubt.RECEIPT:
            return  # It was asked when the command first ran.
        user, resolver, repos = self.post.author, self.context.resolver, set(repos)
        if self.from_edit and repos - {self.post.repo}:
            raise Declined(replies.EDITED_BY_ANYONE)
        lacking = [
            repo
            for repo in sorted(repos)
            if await resolver.access_now(user, repo) is not Access.WRITE
        ]
        if lacking:
            raise Declined(replies.no_access(user, lacking, self.names))


Handler = Callable[[CommandContext, Any], Awaitable[Accepted]]
"""Takes the typed command. It may be run again after a crash, so it changes nothing itself."""
