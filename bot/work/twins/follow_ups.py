"""Finds what a twin has gained in review, as a change that can be ported like any other."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Self

from bot.git.merges import MergeConflict, commit_tree
from bot.git.output import GitCommit
from bot.git.trees import edit_tree
from bot.report import twins as words
from bot.work.context.loader import ProjectContext
from bot.work.twins.original import OriginalChange, commit_range, picked_from, without_merges
from rules.keys import Sha
from rules.twins.follow_ups import FollowUp


@dataclass(frozen=True, slots=True)
class _Gained(OriginalChange):
    @classmethod
    def of(cls, twin: OriginalChange, start: Sha, commits: Sequence[GitCommit]) -> Self:
        given = {it.name: getattr(twin, it.name) for it in fields(twin)}
        return replace(cls(**given), start=start, commits=commits)


class _AddedCommits(_Gained):
    """Only these commits, and nothing else that lies between its start and its head."""

    async def onto(self, base: Sha) -> Sha | MergeConflict:
        return await self.pick(self.commits, base)

    async def merges_matter(self, base: Sha) -> bool:
        return False


class _Difference(_Gained):
    """All between its start, which only the mirror has, and its head. As after an amend."""

    def by_hand(self, commits: Sequence[GitCommit]) -> tuple[Sha, ...]:
        return ()

    async def onto(self, base: Sha) -> Sha | MergeConflict:
        whole = await self.merged(base, self.head, self.start)
        if isinstance(whole, MergeConflict):
            return whole
        return await self._as_one(whole, base, self.commits, words.follow_up_title(self.title))


async def find_gained(
    context: ProjectContext, twin: OriginalChange, follow_up: FollowUp
) -> OriginalChange | None:
    """None if it has gained nothing, or that cannot be told from what it never had."""
    ranges = [await commit_range(context, it) for it in follow_up.changes]
    theirs = without_merges(await twin.repository.commits([c for it in ranges for c in it.commits]))
    ours = without_merges(twin.commits)
    lacked, added = _unpaired(theirs, ours), _unpaired(ours, theirs)
    is_traced = len(added) < len(ours)
    added = [it for it in added if not words.is_fragments_commit(it.message)]
    if follow_up.adapted_at:
        shas = [it.sha for it in twin.commits]
        if follow_up.adapted_at not in shas:
            return None
        later = shas[shas.index(follow_up.adapted_at) + 1 :]
        added, is_traced = [it for it in added if it.sha in later], True
    # What it was never given must not be taken out of the original's channel.
    if follow_up.is_whole and (not lacked if is_traced else follow_up.has_extra):
        spans = [(it.start, to.head) for it, to in zip(ranges, follow_up.changes, strict=True)]
        if before := await _before_review(twin, spans, follow_up.expected):
            return await _since(twin, before, added if is_traced else [])
    return _AddedCommits.of(twin, added[0].parents[0], added) if is_traced and added else None


def _unpaired(some: Sequence[GitCommit], others: Sequence[GitCommit]) -> list[GitCommit]:
    """Those that are none of the others, were not picked from one, and had none picked."""
    shas = {it.sha for it in others}
    known = shas.union(*map(picked_from, others))
    return [it for it in some if it.sha not in known and shas.isdisjoint(picked_from(it))]


async def _before_review(
    twin: OriginalChange, originals: Sequence[tuple[Sha | None, Sha]], expected: Sequence[str]
) -> Sha | None:
    """A commit with what the twin would hold as a plain copy. None if that conflicts."""
    tip = twin.start
    for start, head in originals:
        found = await twin.merged(tip, head, start)
        if isinstance(found, MergeConflict):
            return None
        tree = found.tree
        if expected:
            entries = await twin.repository.entries([(twin.head, path) for path in expected])
            tree = await edit_tree(twin.repository, tree, dict(zip(expected, entries, strict=True)))
        tip = await commit_tree(twin.repository, tree, [tip], twin.title, twin.bot)
    return tip


async def _since(twin: OriginalChange, before: Sha, added: Sequence[GitCommit]) -> OriginalChange:
    """The added commits if they make the whole difference, as they keep their own authors."""
    picked = await twin.pick(added, before)
    if added and not isinstance(picked, MergeConflict):
        made, head = await twin.repository.commits([picked, twin.head])
        if made.tree == head.tree:
            return _AddedCommits.of(twin, added[0].parents[0], added)
    return _Difference.of(twin, before, twin.commits[-1:])
