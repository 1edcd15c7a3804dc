"""Copies a change's commits onto another commit, each with its author and its origin."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from bot.git.errors import MissingGitObject
from bot.git.merges import CleanMerge, MergeConflict, cherry_pick, commit_tree, merge
from bot.git.output import GitCommit, GitIdentity
from bot.git.repository import GitRepository
from bot.report import twins as words
from bot.work.context.loader import ProjectContext
from rules.content import Change, Unreadable
from rules.keys import Sha
from rules.presence.commit_range import CommitRange
from rules.train.trailers import split_credits

_ORIGIN = re.compile(r"^\(cherry picked from commit ([0-9a-f]{40})\)$", re.MULTILINE)


async def commit_ranges(
    context: ProjectContext, changes: Sequence[Change]
) -> list[CommitRange | Unreadable]:
    """The changes are of one repository."""
    repo = changes[0].repo
    with context.resolver.git_cache.history(repo) as history:
        return await history.commit_ranges(context.resolver.mirror(repo), changes)


async def commit_range(context: ProjectContext, change: Change) -> CommitRange:
    (found,) = await commit_ranges(context, [change])
    if isinstance(found, Unreadable):
        raise MissingGitObject(found.object_id)
    return found


def picked_from(commit: GitCommit) -> list[Sha]:
    """What it says that it was picked from, by the bot or by `git cherry-pick -x`."""
    return _ORIGIN.findall(commit.message)


def without_merges(commits: Sequence[GitCommit]) -> list[GitCommit]:
    return [commit for commit in commits if len(commit.parents) < 2]


@dataclass(frozen=True, slots=True)
class OriginalChange:
    """The change that a twin is made from, with the means to copy its commits."""

    repository: GitRepository
    name: str
    """As GitHub links it."""
    title: str
    start: Sha
    head: Sha
    commits: Sequence[GitCommit]
    """Its own, oldest first, merges too."""
    bot: GitIdentity
    attributes: Sha | None = None
    """The tip of the twin's target, whose `.gitattributes` apply."""

    def by_hand(self, commits: Sequence[GitCommit]) -> tuple[Sha, ...]:
        """What a person picks to finish a port that conflicts in these commits."""
        return tuple(commit.sha for commit in commits)

    async def onto(self, base: Sha) -> Sha | MergeConflict:
        """All of it. Commit by commit where that works, and otherwise as one."""
        plain = without_merges(self.commits)
        picked = await self.pick(plain, base)
        if isinstance(picked, str) and len(plain) == len(self.commits):
            return picked
        # A merge commit may have changed something by itself, or resolved a conflict for good.
        whole = await self.merged(base, self.head, self.start)
        if isinstance(whole, MergeConflict):
            return whole
        if isinstance(picked, MergeConflict):
            return await self._as_one(whole, base, self.commits, self.title)
        merges = [commit for commit in self.commits if commit not in plain]
        return await self._as_one(whole, picked, merges, words.MERGES_SUBJECT)

    async def merged(self, base: Sha, head: Sha, start: Sha | None) -> CleanMerge | MergeConflict:
        """All between `start` and `head`, merged onto the base at once."""
        return await merge(
            self.repository, base, head, start, follow_folders=True, attributes=self.attributes
        )

    async def merges_matter(self, base: Sha) -> bool:
        """Whether its plain commits alone would make less than all of it."""
        picked = await self.pick(without_merges(self.commits), base)
        whole = await self.merged(base, self.head, self.start)
        if isinstance(picked, MergeConflict) or isinstance(whole, MergeConflict):
            return True
        (last,) = await self.repository.commits([picked])
        return last.tree != whole.tree

    async def pick(self, commits: Sequence[GitCommit], tip: Sha) -> Sha | MergeConflict:
        attributes = self.attributes or tip
        for commit in commits:
            result = await cherry_pick(
                self.repository, commit.sha, tip, follow_folders=True, attributes=attributes
            )
            if isinstance(result, MergeConflict):
                return result
            message = words.commit_message(commit.message, self.name, [commit.sha])
            tip = await self.commit(result.tree, tip, message, commit.author)
        return tip

    async def commit(self, tree: Sha, parent: Sha, message: str, author: GitIdentity) -> Sha:
        """The parent itself, if the tree changes nothing."""
        (last,) = await self.repository.commits([parent])
        if last.tree == tree:
            return parent
        return await commit_tree(self.repository, tree, [parent], message, author, self.bot)

    def message_as_one(self, commits: Sequence[GitCommit], subject: str) -> str:
        _, *others = dict.fromkeys((c.author.name, c.author.email) for c in commits)
        credits = [line for commit in commits for line in split_credits(commit.message)[1]]
        credits += (f"Co-authored-by: {name} <{email}>" for name, email in others)
        return words.commit_message(subject, self.name, [c.sha for c in commits], credits)

    async def _as_one(
        self, whole: CleanMerge, parent: Sha, commits: Sequence[GitCommit], subject: str
    ) -> Sha:
        message = self.message_as_one(commits, subject)
        return await self.commit(whole.tree, parent, message, commits[0].author)
