"""After a landing: GitHub must show each pull request as merged, or else as closed and why."""

from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from sqlalchemy.ext.asyncio import AsyncConnection

from bot.github import issues, pulls
from bot.github.errors import Conflict, Forbidden, Invalid, NotFound
from bot.report.train import notices
from bot.store import rules as rule_store
from bot.store import train as trains
from bot.store.copies import pulls as pull_copies
from bot.store.copies import repositories
from bot.store.work import wake
from bot.work.commands.declaring import rules_changed
from bot.work.train.recording import apply
from bot.work.train.shift import Shift
from rules.book.rule import Rule
from rules.checks.ignored import ignored_paths
from rules.checks.scene import Scene
from rules.content import Change, PresenceOn, State
from rules.findings import Origin, Source
from rules.keys import CommitKey, RepoId
from rules.pulls import Pull
from rules.train.events import Update
from rules.train.state import Arrival, Train
from rules.vocabulary import Kind

LABEL = "landed"
GRACE = timedelta(seconds=60)
"""How long GitHub is given to notice that a pull request's commits are on its base."""
_AT_ONCE = 20


async def see_to(shift: Shift) -> None:
    done = 0
    for arrival in shift.train.arrivals:
        if done == _AT_ONCE:
            shift.come_back(0)
            return
        async with shift.despite_outage():
            done += await _see_to(shift, arrival)


async def hand_over(connection: AsyncConnection, ended: RepoId) -> None:
    """A train runs no more. Each arrival goes to that of the project which has its repository."""
    train = await trains.lock(connection, ended)
    await trains.put(connection, ended, replace(train, arrivals=()))
    for arrival in train.arrivals:
        if home := await repositories.home_of(connection, arrival.branch.repo):
            heir = await trains.lock(connection, home)
            await trains.put(connection, home, replace(heir, arrivals=(*heir.arrivals, arrival)))
            await wake(connection, "train", home)


async def _see_to(shift: Shift, arrival: Arrival) -> bool:
    view, key = shift.view, arrival.merge.pull
    found = None
    if key.repo in view.copy.repos:
        found = await pulls.get(view.oracle.api(key.repo), key.number)
    pull = found.pull if found else None
    if pull and pull.is_open and await _may_yet_show_merged(shift, arrival, pull):
        return False
    rule = await _record_for(shift, arrival, pull) if pull else None
    if pull and pull.is_open and not arrival.merge.present:
        await _close(shift, arrival, pull)
    as_asked = pull and pull.head == arrival.merge.head and not _is_retargeted(shift, arrival, pull)
    if pull and as_asked and not (arrival.merge.present or pull.has_merged):
        async with shift.lease.database.transaction() as connection:
            await pull_copies.keep_as_landed(connection, pull)

    def without(train: Train) -> Update:
        return Update(replace(train, arrivals=tuple(it for it in train.arrivals if it != arrival)))

    async with shift.lease.transaction() as connection:
        shift.train = (await apply(connection, view, without)).train
        if rule:
            names = {key.repo: view.copy.repos[key.repo].repo.full_name}
            await rule_store.declare(connection, [rule], names, view.services.clock.now())
            await rules_changed(connection, view.home)
    if pull:
        await shift.nudge(key.repo, "pull_request", key.number)
    return True


def _is_retargeted(shift: Shift, arrival: Arrival, pull: Pull) -> bool:
    """Aimed at another channel now, where it has not landed. A child's old base is no channel's."""
    return pull.base != arrival.branch and bool(shift.view.snapshot.project.channels_of(pull.base))


async def _may_yet_show_merged(shift: Shift, arrival: Arrival, pull: Pull) -> bool:
    left = (arrival.at + GRACE - shift.view.services.clock.now()).total_seconds()
    mirror = shift.view.oracle.mirror(pull.key.repo)
    if left <= 0 or pull.base != arrival.branch:
        return False
    if not await mirror.is_ancestor(pull.head, arrival.merge.commit):
        return False
    shift.come_back(left)
    return True


async def _record_for(shift: Shift, arrival: Arrival, pull: Pull) -> Rule | None:
    """Where content alone would not show the change, as for a squashed child, the record does."""
    view, merge = shift.view, arrival.merge
    if merge.present or merge.first is None or pull.head != merge.head or pull.merge_commit:
        return None
    change = Change(pull.key.repo, merge.head, merge.commit)
    presence = await view.oracle.decide(
        lambda facts: facts[
            PresenceOn(
                change,
                merge.commit,
                False,
                ignored_paths(Scene(view.snapshot, facts), arrival.branch),
            )
        ]
    )
    if presence.state is State.PRESENT:
        return None
    source = Source(Origin.COMMAND, pull.key.repo, pull.key.number, author=arrival.by)
    return Rule(Kind.LANDED_AS, pull.key, CommitKey(pull.key.repo, merge.commit), source)


async def _close(shift: Shift, arrival: Arrival, pull: Pull) -> None:
    view, number = shift.view, pull.key.number
    moved, retargeted = pull.head != arrival.merge.head, _is_retargeted(shift, arrival, pull)
    body = notices.closing(arrival, moved, retargeted, view.names(pull.key.repo))
    await shift.say_once(f"landed-{arrival.merge.commit}", pull.key, body)
    if moved or retargeted:
        return
    api = view.oracle.api(pull.key.repo)
    with suppress(Conflict, Forbidden, Invalid, NotFound):
        await issues.add_labels(api, number, [LABEL])
    with suppress(Conflict, Forbidden, Invalid, NotFound):  # Such as merged a moment ago.
        await pulls.edit(api, number, state="closed")
