"""Finds out where a plan's steps stand, and what merging the rest would give."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from cachetools import LRUCache

from bot.git.errors import MissingGitObject, UnrelatedHistories
from bot.query.landed import PresenceChecker
from bot.query.rehearsal import rehearse
from bot.store import train_history, trains
from bot.store.database import Database
from bot.work.context import ProjectContext
from rules.audit.plan import order_pulls
from rules.checks.context import CheckContext, ignored_paths
from rules.checks.merge_order import units_of
from rules.checks.verdicts import PullVerdict
from rules.keys import Branch, PullKey, Sha
from rules.plans.progress import (
    PlanStatus,
    add_verdicts,
    find_landed_exclusions,
    find_left_behind,
    find_superseded,
    locate_steps,
)
from rules.plans.record import ResolvedPlan, queue_group
from rules.rehearsal import Rehearsal, RehearsedHead
from rules.rulebook.questions import FindPull
from rules.train.causes import Cause, ReasonCode
from rules.train.events import EventKind
from rules.train.positions import list_positions

_QUEUE_EVENTS = (EventKind.QUEUED, EventKind.DROPPED, EventKind.STRANDED)


Rehearsals = LRUCache[tuple[Sha, Sha | None, tuple[RehearsedHead, ...]], Rehearsal]
"""By the tip, the tip of the channel ahead, and the pull requests that were merged."""


async def with_step_pulls(context: ProjectContext, resolved: ResolvedPlan | None) -> ProjectContext:
    """A view that has the plan's old pull requests too."""
    asked = [
        FindPull(key)
        for key in (resolved.keys if resolved else ())
        if isinstance(key, PullKey) and key.repo in context.copy.repos
        if key not in context.snapshot.pulls
    ]
    await context.resolver.decide(lambda facts: facts.all(asked))
    return await context.reload() or context


async def with_progress(
    context: ProjectContext,
    database: Database,
    done: Rehearsals,
    issue: PullKey,
    resolved: ResolvedPlan,
    survey: PlanStatus,
) -> PlanStatus:
    snapshot = context.snapshot
    located = await context.resolver.decide(partial(locate_steps, resolved, snapshot))
    pulls = [pull for step in located for pull in step.pulls]
    judged = await context.judge_with_cycles(pulls)
    async with database.reading() as connection:
        train = await trains.get(connection, context.home)
    failures = await _failures(
        context, database, issue, (it for it in pulls if not train.entries_with(it))
    )
    queue = list_positions(train, dict(train.targets))
    return replace(
        survey,
        steps=tuple(add_verdicts(located, snapshot, resolved.channel, judged, queue, failures)),
        replaced=tuple(await context.resolver.decide(partial(find_superseded, resolved, snapshot))),
        left_behind=await context.resolver.decide(
            partial(find_left_behind, resolved, snapshot, judged.values())
        ),
        landed_exclusions=await context.resolver.decide(
            partial(find_landed_exclusions, resolved, snapshot)
        ),
        rehearsals=await _rehearse_all(context, done, resolved.channel, pulls, judged),
        running=any(entry.group == queue_group(issue) for entry in train.entries),
    )


async def _failures(
    context: ProjectContext, database: Database, issue: PullKey, pulls: Iterable[PullKey]
) -> dict[PullKey, Cause]:
    """Why each left the train, if the plan was the last to queue it."""
    found = {}
    async with database.reading() as connection:
        for pull in pulls:
            latest = await train_history.list_events(
                connection, context.home, pull=pull, kinds=_QUEUE_EVENTS, limit=1
            )
            for record in latest.values():
                ours = any(request.group == queue_group(issue) for request in record.requests)
                if ours and record.cause and record.cause.code is not ReasonCode.CANCELLED:
                    found[pull] = record.cause
    return found


async def _rehearse_all(
    context: ProjectContext,
    done: Rehearsals,
    channel: str,
    pulls: Sequence[PullKey],
    judged: Mapping[PullKey, PullVerdict],
) -> dict[Branch, Rehearsal | None]:
    """In the train's order: as listed, but each with its unit and after what it waits for."""
    units = units_of(judged)
    taken = {member for pull in pulls for member in units[pull]}
    parts: dict[Branch, list[RehearsedHead]] = {}
    for key in filter(taken.__contains__, order_pulls(pulls, judged)):
        parts.setdefault(judged[key].target, []).append(
            RehearsedHead(key.number, judged[key].pull.head)
        )
    return {
        branch: await _rehearse(context, done, channel, branch, tuple(each))
        for branch, each in parts.items()
        if branch in context.snapshot.tips
    }


async def _rehearse(
    context: ProjectContext,
    done: Rehearsals,
    channel: str,
    branch: Branch,
    parts: tuple[RehearsedHead, ...],
) -> Rehearsal | None:
    tip, ahead = context.snapshot.tips[branch], _tip_ahead(context, channel, branch)
    if (tip, ahead, parts) not in done:
        check_context = partial(CheckContext, context.snapshot)
        ignored = await context.resolver.decide(
            lambda facts: ignored_paths(check_context(facts), branch)
        )
        memory = context.resolver.git_cache
        inquiry = PresenceChecker(
            context.resolver.mirror(branch.repo), ignored, branch.repo, memory
        )
        try:
            done[tip, ahead, parts] = await rehearse(inquiry, tip, parts, ahead)
        except (MissingGitObject, UnrelatedHistories):
            return None
    return done[tip, ahead, parts]


def _tip_ahead(context: ProjectContext, channel: str, branch: Branch) -> Sha | None:
    """A channel that promotes to this one may have resolved the same conflicts already."""
    snapshot = context.snapshot
    others = (
        each.branch_in(branch.repo)
        for each in snapshot.project.channels.values()
        if snapshot.membership.channel(each.name).promotes_to == channel
    )
    return next((snapshot.tip(other) for other in others if other and other != branch), None)
