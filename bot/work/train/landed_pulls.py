"""After a landing: GitHub must show each pull request as merged, or else as closed and why."""

import logging
from dataclasses import replace
from datetime import timedelta
from functools import partial

from sqlalchemy.ext.asyncio import AsyncConnection

from bot.github import issues, pulls
from bot.github.errors import RequestRefused
from bot.report.train import notices
from bot.store import commanded_rules, trains
from bot.store.copies import pull_copies, repo_copies
from bot.store.work import wake
from bot.work.train.run import TrainRun, isolate_fault
from bot.work.train.updates import update_train
from bot.work.wakeups import wake_project
from rules.checks.context import CheckContext, ignored_paths
from rules.content import Change, PresenceOn, PresenceState
from rules.findings import RuleSource, SourceKind
from rules.keys import CommitKey, RepoId
from rules.pulls import Pull
from rules.rulebook.rule import Rule
from rules.train.events import TrainUpdate
from rules.train.state import LandedPull, Train
from rules.vocabulary import RuleKind

LABEL = "landed"
GRACE = timedelta(seconds=60)
"""How long GitHub is given to notice that a pull request's commits are on its base."""
_PULLS_PER_RUN = 20
_REFUSALS_LAST = timedelta(minutes=30)
"""Until then, a refusal to close a pull request may pass, or come from a stale read."""
_AGAIN_SECONDS = 15.0
_log = logging.getLogger(__name__)


async def close_landed_pulls(run: TrainRun) -> None:
    done = 0
    for arrival in run.train.just_landed:
        if done == _PULLS_PER_RUN:
            run.run_again_in(0)
            return
        async with isolate_fault(run, "landed pull request", partial(_give_up, run, arrival)):
            done += await _finish(run, arrival)


async def hand_over(connection: AsyncConnection, ended: RepoId) -> None:
    """A train runs no more. Each arrival goes to that of the project which has its repository."""
    train = await trains.lock(connection, ended)
    await trains.put(connection, ended, replace(train, just_landed=()))
    for arrival in train.just_landed:
        if home := await repo_copies.home_of(connection, arrival.branch.repo):
            heir = await trains.lock(connection, home)
            await trains.put(
                connection, home, replace(heir, just_landed=(*heir.just_landed, arrival))
            )
            await wake(connection, "train", home)


async def _finish(run: TrainRun, arrival: LandedPull) -> bool:
    context, key = run.context, arrival.merge.pull
    found = None
    if key.repo in context.copy.repos:
        found = await pulls.get(context.resolver.api(key.repo), key.number)
    pull = found.pull if found else None
    if pull and pull.is_open and await _may_yet_show_merged(run, arrival, pull):
        return False
    rule = await _landed_as_rule(run, arrival, pull) if pull else None
    if pull and not (arrival.merge.present or arrival.merged):
        try:
            pull = await _close(run, arrival, pull)
        except RequestRefused as error:
            if run.lease.clock.now() < arrival.at + _REFUSALS_LAST:
                run.run_again_in(_AGAIN_SECONDS)
                return False
            await _say_not_closed(run, arrival, error.reason)
    as_asked = pull and pull.head == arrival.merge.head and not _is_retargeted(run, arrival, pull)
    if pull and as_asked and not (arrival.merge.present or arrival.merged or pull.has_merged):
        async with run.lease.database.transaction() as connection:
            await pull_copies.mark_landed(connection, pull)
    async with run.lease.transaction() as connection:
        run.train = (await update_train(connection, context, partial(_without, arrival))).train
        if rule:
            names = {key.repo: context.copy.repos[key.repo].repo.full_name}
            await commanded_rules.declare(connection, [rule], names, run.lease.clock.now())
            await wake_project(connection, context.home)
    if pull:
        await run.request_refresh(key.repo, "pull_request", key.number)
    return True


def _without(arrival: LandedPull, train: Train) -> TrainUpdate:
    return TrainUpdate(
        replace(train, just_landed=tuple(it for it in train.just_landed if it != arrival))
    )


async def _give_up(run: TrainRun, arrival: LandedPull) -> None:
    if arrival.branch.repo in run.context.copy.repos:
        await _say_not_closed(run, arrival, None)
    await run.change(partial(_without, arrival))


async def _say_not_closed(run: TrainRun, arrival: LandedPull, refusal: str | None) -> None:
    pull = arrival.merge.pull
    body = notices.could_not_close(arrival, refusal, run.context.names(pull.repo))
    await run.comment_once(f"open-{arrival.merge.commit}", pull, body)


def _is_retargeted(run: TrainRun, arrival: LandedPull, pull: Pull) -> bool:
    """Aimed at another channel now, where it has not landed. A child's old base is no channel's."""
    return pull.base != arrival.branch and bool(run.context.snapshot.project.channels_of(pull.base))


async def _may_yet_show_merged(run: TrainRun, arrival: LandedPull, pull: Pull) -> bool:
    left = (arrival.at + GRACE - run.lease.clock.now()).total_seconds()
    mirror = run.context.resolver.mirror(pull.key.repo)
    # A read this soon may be stale: it may show a child's old base, or a merged one as open.
    if left <= 0 or _is_retargeted(run, arrival, pull):
        return False
    if arrival.merged and not arrival.merge.present:
        left = min(left, _AGAIN_SECONDS)
    elif not await mirror.is_ancestor(pull.head, arrival.merge.commit):
        return False
    run.run_again_in(left)
    return True


async def _landed_as_rule(run: TrainRun, arrival: LandedPull, pull: Pull) -> Rule | None:
    """Where content alone would not show the change, as for a squashed child, the record does."""
    context, merge = run.context, arrival.merge
    if merge.present or merge.first is None or pull.head != merge.head or pull.merge_commit:
        return None
    change = Change(pull.key.repo, merge.head, merge.commit)
    presence = await context.resolver.decide(
        lambda facts: facts[
            PresenceOn(
                change,
                merge.commit,
                False,
                ignored_paths(CheckContext(context.snapshot, facts), arrival.branch),
            )
        ]
    )
    if presence.state is PresenceState.PRESENT:
        return None
    source = RuleSource(SourceKind.COMMAND, pull.key.repo, pull.key.number, author=arrival.by)
    return Rule(RuleKind.LANDED_AS, pull.key, CommitKey(pull.key.repo, merge.commit), source)


async def _close(run: TrainRun, arrival: LandedPull, pull: Pull) -> Pull:
    """Closes it, unless it has more to bring. Gives it as it is afterwards."""
    context, number = run.context, pull.key.number
    api, names = context.resolver.api(pull.key.repo), context.names(pull.key.repo)
    if pull.is_open:
        moved, retargeted = pull.head != arrival.merge.head, _is_retargeted(run, arrival, pull)
        body = notices.landed_unmerged(arrival, moved, retargeted, names)
        await run.comment_once(f"landed-{arrival.merge.commit}", pull.key, body)
        if moved or retargeted:
            return pull
        try:
            await issues.add_labels(api, number, [LABEL])
        except RequestRefused as error:
            _log.warning("A landed pull request is closed without its label: %s", error)
        pull = (await pulls.edit(api, number, state="closed")).pull
    elif LABEL not in pull.labels:
        return pull
    if pull.merge_commit or pull.head == arrival.merge.head:
        return pull
    # GitHub has no guard on the head, so a push that the read missed has been closed with it.
    body = notices.landed_unmerged(arrival, True, False, names)
    await run.comment_once(f"reopened-{arrival.merge.commit}", pull.key, body)
    return (await pulls.edit(api, number, state="open")).pull
