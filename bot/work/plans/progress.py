"""Finds where a plan's steps stand, what merging the rest would give, and when it is complete."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from cachetools import LRUCache

from bot.git.errors import MissingGitObject, UnrelatedHistories
from bot.query.landed import PresenceChecker
from bot.query.rehearsal import rehearse
from bot.store import train_history, trains
from bot.store.database import Database
from bot.work.context.loader import ProjectContext
from rules.audit.plan import order_pulls
from rules.checks.context import CheckContext, ignored_paths
from rules.checks.merge_order import units_of
from rules.checks.verdicts import PullVerdict
from rules.content import IsAncestor
from rules.keys import Branch, PullKey, Sha
from rules.plans import progress
from rules.plans.progress import PlanStatus, StepState
from rules.plans.record import LandedCommit, PlanRecord, PlanResult, ResolvedPlan, queue_group
from rules.rehearsal import Rehearsal, RehearsedHead
from rules.rulebook.questions import FindPull
from rules.train.causes import Cause, ReasonCode
from rules.train.events import EventKind
from rules.train.positions import list_positions

_QUEUE_EVENTS = (EventKind.QUEUED, EventKind.DROPPED, EventKind.STRANDED)

Rehearsals = LRUCache[tuple[Sha, Sha | None, tuple[RehearsedHead, ...]], Rehearsal]
"""By the tip, the tip of the channel ahead, and the pull requests that were merged."""


async def with_step_pulls(context: ProjectContext, resolved: ResolvedPlan | None) -> ProjectContext:
    """A context that has the plan's old pull requests too."""
    asked = [
        FindPull(key)
        for key in (resolved.keys if resolved else ())
        if isinstance(key, PullKey) and key.repo in context.copy.repos
        if key not in context.snapshot.pulls
    ]
    await context.resolver.decide(lambda facts: facts.all(asked))
    return await context.reload() or context


async def presence_checker(context: ProjectContext, branch: Branch) -> PresenceChecker:
    """For a rehearsal on the branch, with the paths that its config ignores."""
    snapshot, resolver = context.snapshot, context.resolver
    ignored = await resolver.decide(lambda it: ignored_paths(CheckContext(snapshot, it), branch))
    return PresenceChecker(resolver.mirror(branch.repo), ignored, branch.repo, resolver.git_cache)


@dataclass(frozen=True, slots=True)
class ProgressReader:
    """Reads an adopted plan's progress from git and the train."""

    context: ProjectContext
    database: Database
    issue: PullKey
    resolved: ResolvedPlan

    async def with_steps(self, status: PlanStatus, done: Rehearsals) -> PlanStatus:
        context, snapshot, plan = self.context, self.context.snapshot, self.resolved
        decide = context.resolver.decide
        located = await decide(partial(progress.locate_steps, plan, snapshot))
        pulls = [pull for step in located for pull in step.pulls]
        judged = await context.judge_with_cycles(pulls)
        async with self.database.reading() as connection:
            train = await trains.get(connection, context.home)
        failures = await self._failures(it for it in pulls if not train.entries_with(it))
        queue = list_positions(train, dict(train.targets))
        steps = progress.add_verdicts(located, snapshot, plan.channel, judged, queue, failures)
        left_behind = partial(progress.find_left_behind, plan, snapshot, judged.values())
        exclusions = partial(progress.find_landed_exclusions, plan, snapshot)
        return replace(
            status,
            steps=tuple(steps),
            replaced=tuple(await decide(partial(progress.find_superseded, plan, snapshot))),
            left_behind=await decide(left_behind),
            landed_exclusions=await decide(exclusions),
            rehearsals=await self._rehearse_all(done, pulls, judged),
            running=any(entry.plan == queue_group(self.issue) for entry in train.entries),
        )

    async def with_completion(self, record: PlanRecord) -> PlanRecord:
        """A result stands while the branches move on, but not once they lose a step or a commit."""
        if record.complete:
            return record
        if record.result is None or not await self.result_holds(record.result):
            record = replace(record, result=await self._result())
        return replace(record, complete=record.result is not None and not record.unsigned)

    async def result_holds(self, result: PlanResult) -> bool:
        commits = {part.branch: part.commit for part in result.parts}
        if commits.keys() != set(self._branches()):
            return False
        return await self._are_on_branches(commits) and await self._has_landed({})

    def _branches(self) -> list[Branch]:
        channel = self.context.snapshot.project.channels.get(self.resolved.channel)
        repos = dict.fromkeys(key.repo for key in self.resolved.keys)
        return [branch for repo in repos if channel and (branch := channel.branch_in(repo))]

    async def _result(self) -> PlanResult | None:
        """Where the train left each branch, so that a later push is no part of what is signed."""
        branches = self._branches()
        if not branches or not await self._has_landed({}):
            return None
        landed, parts = await self._landings(), []
        for branch in branches:
            commit = self.context.snapshot.tips[branch]
            if branch in landed:
                at = {branch: landed[branch]}
                if await self._are_on_branches(at) and await self._has_landed(at):
                    commit = landed[branch]
            mirror = self.context.resolver.mirror(branch.repo)
            await mirror.require_commits([commit])
            (found,) = await mirror.commits([commit])
            parts.append(LandedCommit(branch, commit, found.tree))
        return PlanResult(tuple(parts), self.database.clock.now())

    async def _landings(self) -> dict[Branch, Sha]:
        home, kinds = self.context.home, [EventKind.LANDED]
        async with self.database.reading() as connection:
            newest_first = await train_history.list_events(connection, home, kinds=kinds)
        return {
            part.branch: part.commit
            for record in reversed(newest_first.values())
            if any(request.plan == queue_group(self.issue) for request in record.requests)
            for part in record.parts
        }

    async def _are_on_branches(self, commits: Mapping[Branch, Sha]) -> bool:
        tips, decide = self.context.snapshot.tips, self.context.resolver.decide
        asked = [IsAncestor(it.repo, sha, tips[it]) for it, sha in commits.items() if it in tips]
        return len(asked) == len(commits) and all(await decide(lambda facts: facts.all(asked)))

    async def _has_landed(self, at: Mapping[Branch, Sha]) -> bool:
        snapshot, decide = self.context.snapshot, self.context.resolver.decide
        snapshot = replace(snapshot, tips={**snapshot.tips, **at}) if at else snapshot
        steps = await decide(partial(progress.locate_steps, self.resolved, snapshot))
        return all(step.state is StepState.LANDED for step in steps)

    async def _failures(self, pulls: Iterable[PullKey]) -> dict[PullKey, Cause]:
        """Why each left the train, if the plan was the last to queue it."""
        found, group = {}, queue_group(self.issue)
        async with self.database.reading() as connection:
            for pull in pulls:
                latest = await train_history.list_events(
                    connection, self.context.home, pull=pull, kinds=_QUEUE_EVENTS, limit=1
                )
                for record in latest.values():
                    ours = any(request.plan == group for request in record.requests)
                    if ours and record.cause and record.cause.code is not ReasonCode.CANCELLED:
                        found[pull] = record.cause
        return found

    async def _rehearse_all(
        self, done: Rehearsals, pulls: Sequence[PullKey], judged: Mapping[PullKey, PullVerdict]
    ) -> dict[Branch, Rehearsal | None]:
        """In the train's order: as listed, but each with its unit and after what it waits for."""
        units = units_of(judged)
        taken = {member for pull in pulls for member in units[pull]}
        parts: dict[Branch, list[RehearsedHead]] = {}
        for it in (judged[key] for key in order_pulls(pulls, judged) if key in taken):
            parts.setdefault(it.target, []).append(RehearsedHead(it.key.number, it.pull.head))
        return {
            branch: await self._rehearse(done, branch, tuple(each))
            for branch, each in parts.items()
            if branch in self.context.snapshot.tips
        }

    async def _rehearse(
        self, done: Rehearsals, branch: Branch, parts: tuple[RehearsedHead, ...]
    ) -> Rehearsal | None:
        tip, ahead = self.context.snapshot.tips[branch], self._tip_ahead(branch)
        if (tip, ahead, parts) not in done:
            checker = await presence_checker(self.context, branch)
            try:
                done[tip, ahead, parts] = await rehearse(checker, tip, parts, ahead)
            except (MissingGitObject, UnrelatedHistories):
                return None
        return done[tip, ahead, parts]

    def _tip_ahead(self, branch: Branch) -> Sha | None:
        """A channel that promotes to this one may have resolved the same conflicts already."""
        snapshot = self.context.snapshot
        others = (
            each.branch_in(branch.repo)
            for each in snapshot.project.channels.values()
            if snapshot.membership.channel(each.name).promotes_to == self.resolved.channel
        )
        return next((snapshot.tip(other) for other in others if other and other != branch), None)
