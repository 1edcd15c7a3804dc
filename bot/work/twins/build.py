"""Makes a twin's commits. Nothing here leaves the mirror."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.git.merges import MergeConflict
from bot.git.output import GitCommit
from bot.store.twins import TwinBranchState
from bot.work.context import ProjectContext
from bot.work.twins.blame import blame_conflict
from bot.work.twins.fragments import copy_fixed_fragments
from bot.work.twins.original import OriginalChange, extent, picked_from, without_merges
from rules.checks.context import CheckContext
from rules.content import Change
from rules.facts import Facts
from rules.keys import Branch, PullKey, Sha
from rules.pulls import Pull
from rules.twins.jobs import TwinJob, find_other_parents
from rules.twins.requests import TwinConflict, TwinOutcome, TwinResult


@dataclass(frozen=True, slots=True)
class TwinBranch:
    head: Sha
    base: Branch
    is_ours: bool
    """It holds no person's commit."""
    mended: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class TwinBuilder:
    context: ProjectContext
    job: TwinJob
    original: OriginalChange

    async def build(self, made: TwinBranchState) -> TwinBranch | TwinOutcome:
        job, tips = self.job, self.context.snapshot.tips
        tip = tips.get(job.branch)
        built = None if tip is None else await self._continue(tip, made)
        built = built or await self._rebuild()
        if isinstance(built, TwinOutcome) or not job.fragments or job.source not in tips:
            return built
        head, mended = await copy_fixed_fragments(
            self.original, job.fragments, tips[job.source], built.head, built.is_ours
        )
        return replace(built, head=head, mended=mended)

    @property
    def _bases(self) -> list[Branch]:
        return _branches(self.job.parents) or [self.job.target]

    async def _continue(self, tip: Sha, made: TwinBranchState) -> TwinBranch | TwinOutcome | None:
        """Adds what the branch lacks, so that reviews stand. None: it is to be made anew."""
        job, original, tips = self.job, self.original, self.context.snapshot.tips
        base, is_ours = job.twin.base if job.twin else self._bases[0], tip in made.own
        has_landed = await original.repository.is_ancestor(tip, tips[job.target])
        if has_landed or (is_ours and not await self._is_well_based(tip)):
            return None
        held = await extent(
            self.context, Change(job.key.repo, tip, tips.get(base, tips[job.target]))
        )
        carried = list(
            filter(None, map(picked_from, await original.repository.commits(held.commits)))
        )
        places = {commit.sha: place for place, commit in enumerate(original.commits)}
        reached = [places[some[-1]] for some in carried if some[-1] in places]
        if is_ours and len(reached) < max(len(carried), 1):
            return None
        if not carried:
            # With no word of their origin, the commits are a person's own way to the same end.
            return TwinBranch(tip, base, False)
        if not reached:
            return TwinOutcome(job.key, TwinResult.DIVERGED, _keys(job.twin))
        rest = original.commits[max(reached) + 1 :]
        plain = without_merges(rest)
        if is_ours and len(plain) < len(rest) and await original.merges_matter(held.start or tip):
            return None
        head = await original.pick(plain, tip)
        if isinstance(head, MergeConflict):
            return None if is_ours else await self._clash(head, job.branch, plain)
        return TwinBranch(head, base, is_ours)

    async def _is_well_based(self, tip: Sha) -> bool:
        """The channel may move on. A parent's branch may not, or its old commits would show."""
        twin, base = self.job.twin, self._bases[0]
        if twin is None or twin.base != base:
            return False
        parent = self.context.snapshot.tips[base]
        return base == self.job.target or await self.original.repository.is_ancestor(parent, tip)

    async def _rebuild(self) -> TwinBranch | TwinOutcome:
        job, snapshot = self.job, self.context.snapshot
        first, *others = self._bases
        found = await self._on(first)
        if not isinstance(found, MergeConflict):
            return found
        check_context = CheckContext(
            snapshot, Facts({}), snapshot.project.channels_of(job.target)[0]
        )
        for base in (*others, *_branches(find_other_parents(check_context, job, found.files))):
            if not isinstance(stacked := await self._on(base), MergeConflict):
                return stacked
        return await self._clash(found, first, without_merges(self.original.commits))

    async def _on(self, base: Branch) -> TwinBranch | TwinOutcome | MergeConflict:
        tip = self.context.snapshot.tips[base]
        head = await self.original.onto(tip)
        if head == tip:
            return TwinOutcome(
                self.job.key, TwinResult.PRESENT, stacked_on=pull_with_head(self.context, base)
            )
        return head if isinstance(head, MergeConflict) else TwinBranch(head, base, True)

    async def _clash(
        self, conflict: MergeConflict, onto: Branch, commits: Sequence[GitCommit]
    ) -> TwinOutcome:
        job, tips = self.job, self.context.snapshot.tips
        collides_with, builds_on = await blame_conflict(
            self.context, self.original, job.target, tips[onto], conflict.files
        )
        clash = TwinConflict(
            files=conflict.files,
            branch=job.branch.name,
            onto=onto.name,
            head=self.original.head,
            commits=tuple(commit.sha for commit in commits),
            replaces=None if onto == job.branch else tips.get(job.branch),
            collides_with=collides_with,
            builds_on=builds_on,
        )
        return TwinOutcome(job.key, TwinResult.CONFLICT, _keys(job.twin), clash=clash)


def _branches(pulls: Sequence[Pull]) -> list[Branch]:
    return [pull.head_branch for pull in pulls if pull.head_branch]


def _keys(twin: Pull | None) -> tuple[PullKey, ...]:
    return (twin.key,) if twin else ()


def pull_with_head(context: ProjectContext, branch: Branch) -> PullKey | None:
    """The open pull request that a twin with this base is stacked on."""
    if context.snapshot.project.channels_of(branch):
        return None
    return next(
        (p.key for p in context.snapshot.pulls_by_head_branch.get(branch, ()) if p.is_open), None
    )
