"""Stores a change to a plan, in one transaction with the rules that follow from it."""

from collections.abc import Callable, Collection
from functools import partial

from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store import commanded_rules, plans
from bot.store.database import current_time
from bot.store.work import wake
from bot.work.context.loader import ProjectContext
from bot.work.train.updates import update_and_wake_train
from bot.work.wakeups import wake_project
from rules.findings import SourceKind
from rules.keys import PullKey
from rules.plans.record import PlanRecord, queue_group
from rules.rulebook.rule import Rule
from rules.train import queueing
from rules.train.events import TrainUpdate
from rules.train.state import Train

PlanChange = Callable[[PlanRecord], PlanRecord]


def is_rule_of_plan(rule: Rule, issue: PullKey) -> bool:
    source = rule.source
    return source.origin is SourceKind.PLAN and PullKey(source.repo, source.number or 0) == issue


async def update_plan(
    connection: AsyncConnection,
    context: ProjectContext,
    issue: PullKey,
    how: PlanChange,
    by: str = "",
) -> PlanRecord:
    """`how` is given the record as it is now, which another lane may just have changed.

    `by` goes on record for the rules and entries that end. With nobody named, it is the bot.
    """
    by = by or "merge-train"
    before = await plans.get_for_update(connection, issue)
    after = how(before)
    if after == before:
        return after
    await plans.put(connection, issue, after)
    if after.binding != before.binding:
        await _store_rules(connection, context, issue, before, after, by)
    if before.resolved and (after.resolved is None or after.closed):
        await update_and_wake_train(connection, context, partial(dequeue_plan, issue=issue, by=by))
    await wake(connection, "plans", context.home)
    await wake(connection, "train", context.home)  # Its steps may have waited for this.
    return after


async def _store_rules(
    connection: AsyncConnection,
    context: ProjectContext,
    issue: PullKey,
    before: PlanRecord,
    after: PlanRecord,
    by: str,
) -> None:
    subjects = {rule.subject.repo for rule in before.binding}
    in_force = await commanded_rules.in_force(connection, subjects)
    stored = [it for it in in_force if is_rule_of_plan(it.rule, issue)]
    wanted, known = set(after.binding), {each.rule for each in stored}
    now = current_time(connection)
    ended = [each.id for each in stored if each.rule not in wanted]
    await commanded_rules.forget(connection, ended, by, now)
    repos = {**context.resolver.outside_repos, **context.snapshot.project.repos}
    names = {repo: found.full_name for repo, found in repos.items()}
    added = (rule for rule in after.binding if rule not in known)
    await commanded_rules.declare(connection, added, names, now)
    await wake_project(connection, context.home)


def dequeue_plan(
    train: Train, issue: PullKey, by: str, keeping: Collection[PullKey] = ()
) -> TrainUpdate:
    """Take the plan's units off the train. A landing that has begun is finished."""
    update = TrainUpdate(train)
    for entry in train.entries:
        if entry.plan == queue_group(issue) and entry.pulls.isdisjoint(keeping):
            update = update.then(partial(queueing.cancel, pull=entry.members[0].pull, by=by))
    return update
