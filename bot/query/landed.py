"""Checks whether heads have landed, from git alone and with no word from GitHub."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from bot.git.repository import GitRepository
from bot.query.cache import GitCache, RepoHistory, RepoReader
from bot.query.presence import answer_presence
from rules.content import Change, Presence, PresenceOn, UnknownReason
from rules.keys import RepoId, Sha
from rules.presence.search import unknown_presence
from rules.pulls import number_in_subject

USUAL_FRAGMENTS = (".lil/changes/", ".changeset/*.md", "changelog.d/", "**/newsfragments/")
"""Where release fragments are kept, for when there is no config to say so."""

COMMAND_MEGABYTES = 512
"""The cache's size on the command line, which has the machine to itself and is soon over."""


@dataclass(frozen=True, slots=True)
class PresenceChecker:
    """Answers presence in one repository, for `merge-train landed` and for rehearsals."""

    repository: GitRepository
    ignored: tuple[str, ...] = ()
    repo: RepoId = 0
    cache: GitCache = field(default_factory=GitCache)
    history: RepoHistory = field(default_factory=RepoHistory)

    async def landed(
        self,
        heads: Sequence[Sha],
        base: Sha,
        tip: Sha,
        progress: Callable[[int], None] = lambda _: None,
    ) -> list[Presence]:
        """Is each head's change, measured from `base`, on `tip`?"""
        # The tip comes alone: its commits' order settles ties, and other heads would sway it.
        await self.history.load(self.repository, [tip])
        await self.history.load(self.repository, [*heads, base])
        asked = [PresenceOn(self.change(head, base), tip, ignored=self.ignored) for head in heads]
        reader = RepoReader(self.repository, self.history, self.cache)
        return await answer_presence(reader, asked, progress)

    async def pulls(
        self,
        heads: Mapping[int, Sha],
        base: Sha,
        tip: Sha,
        progress: Callable[[int], None] = lambda _: None,
    ) -> dict[int, Presence]:
        """Like `landed`, but it can tell an emptied pull request from one that was fast-forwarded.

        Both have a head that is on their base. The emptied one's names another pull request.
        """
        found = await self.landed(list(heads.values()), base, tip, progress)
        answers = dict(zip(heads, found, strict=True))
        graph = self.history.graph
        on_base = [n for n, sha in heads.items() if sha in graph and graph.on_mainline(sha, base)]
        commits = await self.repository.commits([heads[number] for number in on_base])
        for number, commit in zip(on_base, commits, strict=True):
            if number_in_subject(commit.subject, commit.parents) not in (None, number):
                answers[number] = unknown_presence(UnknownReason.EMPTY)
        return answers

    def change(self, head: Sha, base: Sha) -> Change:
        """With no word from GitHub, a head that its base holds is taken to have merged there."""
        merged = self.history.graph.is_ancestor(head, base)
        return Change(self.repo, head, base, head if merged else None)
