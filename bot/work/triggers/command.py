"""What a command's handler is given, and how it resolves the references in its command."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self, TypeVar

from sqlalchemy.ext.asyncio import AsyncConnection

from bot.report import replies
from bot.store.command_posts import CommandPost, PostState
from bot.store.inbox import first_received_at
from bot.store.work import Lease
from bot.work.context.loader import ProjectContext
from bot.work.triggers.trigger import Accepted, Declined, Trigger
from rules.facts import Facts, decide_each
from rules.findings import RuleSource, SourceKind
from rules.keys import RepoId
from rules.rulebook.faults import BadReference
from rules.rulebook.references import ReferenceResolver

MOST_COMMANDED_RULES = 10_000
_Written = TypeVar("_Written")
_Resolved = TypeVar("_Resolved")


@dataclass(frozen=True, slots=True, kw_only=True)
class CommandContext(Trigger):
    """A trigger that is a `/merge-train` command: written, or given by the label or the button."""

    post: CommandPost
    from_edit: bool = False
    """The command came with an edit, which anyone who may write to its repository can make."""

    @classmethod
    def of(cls, context: ProjectContext, lease: Lease, post: CommandPost) -> Self:
        return cls(
            context=context,
            lease=lease,
            author=post.author,
            repo=post.repo,
            number=post.number,
            is_pull=post.is_pull,
            at=post.posted_at,
            seen_head=post.seen_head,
            head_is_exact=post.kind in ("review", "button"),
            labelling=post.id if post.kind == "label" else None,
            post=post,
        )

    @property
    def source(self) -> RuleSource:
        """Where a rule that this command declares was written."""
        where, anchor = (self.repo, self.number), self.post.url.rpartition("#")[2]
        return RuleSource(SourceKind.COMMAND, *where, anchor=anchor, author=self.author)

    @property
    def is_by_named_app(self) -> bool:
        """An App that the config names may queue by the label, in the whole project."""
        return self.post.kind == "label" and self.snapshot.membership.config.names_app(self.author)

    async def require_write(self, repos: Iterable[RepoId]) -> None:
        if self.post.state is PostState.RECEIPT:
            return  # It was asked when the command first ran.
        if self.is_by_named_app:
            return
        repos = set(repos)
        if self.from_edit and repos - {self.repo}:
            raise Declined(replies.EDITED_BY_ANYONE)
        await Trigger.require_write(self, repos)

    async def received_at(self, connection: AsyncConnection) -> datetime | None:
        if not self.post.is_written:
            return None  # No webhook names a label's event, and a press is dated by its own.
        return await first_received_at(connection, **{f"{self.post.kind}_id": self.post.id})


Handler = Callable[[CommandContext, Any], Awaitable[Accepted]]
"""Takes the typed command. It may be run again after a crash, so it changes nothing itself."""


async def resolve_references(
    command: CommandContext,
    how: Callable[[ReferenceResolver, _Written], _Resolved | BadReference],
    written: Sequence[_Written],
) -> list[_Resolved]:
    """Resolve what a command names. One bad reference declines all of it."""
    membership, pulls = command.snapshot.membership, command.snapshot.pulls

    def decide(facts: Facts) -> list[_Resolved | BadReference]:
        resolver = ReferenceResolver(membership, pulls, facts, command.source, command.pull_key)
        return decide_each(lambda item: how(resolver, item), written)

    found = await command.context.resolver.decide(decide)
    if faults := [item for item in found if isinstance(item, BadReference)]:
        raise Declined(replies.bad_references(faults, command.names))
    return [item for item in found if not isinstance(item, BadReference)]
