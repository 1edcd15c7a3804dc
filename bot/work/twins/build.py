"""Makes a twin's commits, or names the changes behind its conflict. Nothing leaves the mirror."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.git.merges import MergeConflict
from bot.git.output import GitCommit
from bot.query.diffs import diff_answerers
from bot.query.driver import run_decision
from bot.query.resolutions import Resolution
from bot.report import resolutions
from bot.store.twins import TwinBranchState
from bot.work.context.loader import ProjectContext
from bot.work.twins.fragments import copy_fixed_fragments
from bot.work.twins.original import OriginalChange, commit_range, picked_from, without_merges
from bot.work.twins.resolutions import find_resolution
from rules.checks.context import CheckContext
from rules.content import Change, PresenceOn, PresenceState
from rules.facts import Facts
from rules.keys import Branch, ChangeKey, PullKey, Sha
from rules.pulls import Pull
from rules.rehearsal import RehearsalOutcome, RehearsalStep, RehearsedHead, find_collisions
from rules.twins.jobs import TwinJob, change_of_commit, find_other_parents
from rules.twins.requests import TwinConflict, TwinOutcome, TwinResult

_MOST_SEARCHED = 30


@dataclass(frozen=True, slots=True)
class TwinBranch:
    """A twin's branch as it was built, before it is pushed."""

    head: Sha
    base: Branch
    is_ours: bool
    """It holds no person's commit."""
    fixed: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class TwinBuilder:
    """Builds one twin's branch: on top of what it holds where possible, or else anew."""

    context: ProjectContext
    job: TwinJob
    original: OriginalChange
    resolves: bool = False
    """Whether to take the source's resolution of a conflict, and not only to offer it."""

    async def build(self, state: TwinBranchState) -> TwinBranch | TwinOutcome:
        job, tips = self.job, self.context.snapshot.tips
        tip = tips.get(job.branch)
        built = None if tip is None else await self._continue(tip, state)
        built = built or await self._rebuild()
        if isinstance(built, TwinOutcome) or not job.fragments or job.source not in tips:
            return built
        head, fixed = await copy_fixed_fragments(
            self.original, job.fragments, tips[job.source], built.head, built.is_ours
        )
        return replace(built, head=head, fixed=fixed)

    @property
    def _bases(self) -> list[Branch]:
        return _branches(self.job.parents) or [self.job.target]

    async def _continue(self, tip: Sha, state: TwinBranchState) -> TwinBranch | TwinOutcome | None:
        """Adds what the branch lacks, so that reviews stand. None: it is to be made anew."""
        job, original, tips = self.job, self.original, self.context.snapshot.tips
        base, is_ours = job.twin.base if job.twin else self._bases[0], tip in state.own
        has_landed = await original.repository.is_ancestor(tip, tips[job.target])
        if has_landed or (is_ours and not await self._is_well_based(tip)):
            return None
        change = Change(job.key.repo, tip, tips.get(base, tips[job.target]))
        held = await commit_range(self.context, change)
        commits = await original.repository.commits(held.commits)
        carried = list(filter(None, map(picked_from, commits)))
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
            return None if is_ours else await self._conflict(head, job.branch, plain)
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
        channel = snapshot.project.channels_of(job.target)[0]
        check_context = CheckContext(snapshot, Facts({}), channel)
        for base in (*others, *_branches(find_other_parents(check_context, job, found.files))):
            if not isinstance(stacked := await self._on(base), MergeConflict):
                return stacked
        return await self._resolve(found, first)

    async def _resolve(self, conflict: MergeConflict, base: Branch) -> TwinBranch | TwinOutcome:
        job, original, snapshot = self.job, self.original, self.context.snapshot
        tip, commits = snapshot.tips[base], without_merges(original.commits)
        sides, found = (tip, original.head, original.start), None
        if job.source in snapshot.tips and not job.follow_up:
            found = await find_resolution(self.context, job.source, job.target, sides, conflict)
        if not isinstance(found, Resolution):
            return await self._conflict(conflict, base, commits)
        if not self.resolves:
            return replace(await self._conflict(conflict, base, commits), resolved_by=found.commits)
        repo = snapshot.project.repos[job.key.repo].full_name
        message = original.message_as_one(original.commits, original.title)
        message = resolutions.commit_message(message, repo, found.commits, job.branch)
        head = await original.commit(found.tree, tip, message, original.commits[0].author)
        return (
            TwinOutcome(job.key, TwinResult.PRESENT)
            if head == tip
            else TwinBranch(head, base, True)
        )

    async def _on(self, base: Branch) -> TwinBranch | TwinOutcome | MergeConflict:
        tip = self.context.snapshot.tips[base]
        head = await self.original.onto(tip)
        if head == tip:
            parent = pull_with_head(self.context, base)
            return TwinOutcome(self.job.key, TwinResult.PRESENT, stacked_on=parent)
        return head if isinstance(head, MergeConflict) else TwinBranch(head, base, True)

    async def _conflict(
        self, conflict: MergeConflict, onto: Branch, commits: Sequence[GitCommit]
    ) -> TwinOutcome:
        job, tips = self.job, self.context.snapshot.tips
        start, tip = self.original.start, tips[onto]
        clash = TwinConflict(
            files=conflict.files,
            branch=job.branch.name,
            onto=onto.name,
            head=self.original.head,
            commits=self.original.by_hand(commits),
            replaces=None if onto == job.branch else tips.get(job.branch),
            collides_with=await self._blame(tip, start, conflict.files, undone=False),
            builds_on=await self._blame(start, tip, conflict.files, undone=start != tip),
        )
        return TwinOutcome(job.key, TwinResult.CONFLICT, _keys(job.twin), clash=clash)

    async def _blame(
        self, side: Sha, other: Sha, files: Sequence[str], undone: bool
    ) -> tuple[ChangeKey, ...]:
        """One side's own changes that cause the conflict. The original's past is seen `undone`."""
        original, resolver, target = self.original, self.context.resolver, self.job.target
        options = "--first-parent", "--min-parents=1", "--reverse", f"--max-count={_MOST_SEARCHED}"
        repository, steps = original.repository, []
        listed = await repository.run("rev-list", *options, side, f"^{other}", "--", *files)
        for commit in await repository.commits(listed.text.split()):
            sha, parent = commit.sha, commit.parents[0]
            ends = (sha, parent) if undone else (parent, sha)
            steps.append(RehearsalStep(RehearsedHead(None, sha), RehearsalOutcome.MERGED, *ends))
        parts = await run_decision(
            lambda facts: find_collisions(facts, original.start, original.head, files, steps),
            diff_answerers(repository, resolver.git_cache),
        )
        # A change that both lines have, under two commits, is no cause.
        asked = [PresenceOn(Change(target.repo, part.head), other) for part in parts]
        answers = await resolver.decide_each(lambda question, facts: facts[question], asked)
        keys = (
            change_of_commit(self.context.snapshot, target, part.head)
            for part, answer in zip(parts, answers, strict=True)
            if answer.state is not PresenceState.PRESENT
        )
        return tuple(dict.fromkeys(keys))


def _branches(pulls: Sequence[Pull]) -> list[Branch]:
    return [pull.head_branch for pull in pulls if pull.head_branch]


def _keys(twin: Pull | None) -> tuple[PullKey, ...]:
    return (twin.key,) if twin else ()


def pull_with_head(context: ProjectContext, branch: Branch) -> PullKey | None:
    """The open pull request that a twin with this base is stacked on."""
    if context.snapshot.project.channels_of(branch):
        return None
    pulls = context.snapshot.pulls_by_head_branch.get(branch, ())
    return next((pull.key for pull in pulls if pull.is_open), None)
