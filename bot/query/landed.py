"""Presence and rehearsals in one repository, known from git alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from bot.git.repository import Repository
from bot.query.history import History
from bot.query.memory import GitMemory
from bot.query.presence import presence_of
from rules.content import Change, Presence, PresenceOn
from rules.keys import RepoId, Sha

USUAL_FRAGMENTS = (
    ".lil/changes/",
    ".changeset/*.md",
    "changelog.d/",
    "**/newsfragments/",
)
"""Where release fragments are kept, for when there is no config to say so."""


@dataclass(frozen=True, slots=True)
class Inquiry:
    repository: Repository
    ignored: tuple[str, ...] = ()
    repo: RepoId = 0
    memory: GitMemory = field(default_factory=GitMemory)
    history: History = field(default_factory=History)

    async def landed(
        self,
        heads: Sequence[Sha],
        base: Sha,
        tip: Sha,
        progress: Callable[[int], None] = lambda _: None,
    ) -> list[Presence]:
        """Is each head's change, measured from `base`, on `tip`?"""
        await self.history.load(self.repository, [*heads, base, tip])
        questions = [
            PresenceOn(self.change(head, base), tip, ignored=self.ignored) for head in heads
        ]
        return await presence_of(self.repository, self.history, questions, self.memory, progress)

    def change(self, head: Sha, base: Sha) -> Change:
        """With no word from GitHub, a head that its base holds is taken to have merged there."""
        merged = self.history.graph.is_ancestor(head, base)
        return Change(self.repo, head, base, head if merged else None)
