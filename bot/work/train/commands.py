"""The train's commands."""

from collections.abc import Sequence
from functools import partial

from sqlalchemy.ext.asyncio import AsyncConnection

from bot.report.train import replies
from bot.report.train.status import render_queue
from bot.store import last_seen, train_history, trains
from bot.work.checks.freezes import report_breaches
from bot.work.commands.call import Accepted, CommandContext, Declined
from bot.work.train.recording import Change, command
from bot.work.train.requests import EnqueueOptions, entries_for
from rules.checks.tips import channel_branches
from rules.keys import Branch, PullKey
from rules.language.commands import (
    AddCommand,
    CancelCommand,
    FreezeCommand,
    RetryCommand,
    SignOffCommand,
    TryCommand,
    UnfreezeCommand,
)
from rules.train import queueing, state
from rules.train.builds import CANDIDATE_PREFIX
from rules.train.events import EventKind, TrainUpdate
from rules.train.positions import list_positions
from rules.train.scheduler import missing_sign_offs
from rules.train.state import Candidate, CiStatus, QueueEntry, Train


async def current(call: CommandContext) -> Train:
    async with call.lease.database.reading() as connection:
        return await trains.get(connection, call.view.home)


def _accept(call: CommandContext, reply: str, change: Change) -> Accepted:
    return Accepted(reply, lambda connection: command(connection, call.view, change))


async def queue(call: CommandContext, entries: Sequence[QueueEntry]) -> Accepted:
    """The reply and the effect that queue these, in this order."""
    train = await current(call)
    if not entries:
        raise Declined(replies.already_on_branch())

    def add_them(now: Train) -> TrainUpdate:
        pulls = [pull for it in entries if not it.trial for pull in it.pulls]
        require_in_time(now, pulls)
        if any(queueing.is_landing(now, it) for pull in pulls for it in now.entries_with(pull)):
            raise Declined(replies.being_landed())
        return queueing.add(now, entries)

    return _accept(call, replies.queued(entries, train, call.names), add_them)


def require_in_time(train: Train, pulls: Sequence[PullKey]) -> None:
    """Asked under the train's lock, as a landing may begin at any moment."""
    if any(queueing.is_committed(train, it) for pull in pulls for it in train.entries_with(pull)):
        raise Declined(replies.too_late())


async def add(call: CommandContext, asked: AddCommand) -> Accepted:
    wish = EnqueueOptions(asked.with_needs, asked.priority, asked.hotfix, head=asked.head)
    return await queue(call, await entries_for(call, [call.open_pull().key], wish))


async def try_out(call: CommandContext, asked: TryCommand) -> Accepted:
    wish = EnqueueOptions(asked.with_needs, trial=True, head=asked.head)
    return await queue(call, await entries_for(call, [call.open_pull().key], wish))


async def retry(call: CommandContext, asked: RetryCommand) -> Accepted:
    """The last request again, for the heads that it pinned. A new head needs a new request."""
    key, train = call.open_pull().key, await current(call)
    if queued := train.entries_with(key):
        await call.require_write(pull.repo for pull in queued[0].pulls)
        parked = any(queued[0].id in pause.parked for pause in train.pauses)
        reply = replies.retrying(bool(queued[0].stall or parked))
        return _accept(call, reply, lambda now: queueing.retry(now, queued[0].id))
    async with call.lease.database.reading() as connection:
        kinds = [EventKind.QUEUED]
        found = await train_history.list_events(
            connection, call.view.home, pull=key, kinds=kinds, limit=1
        )
    if not found:
        raise Declined(replies.never_queued())
    (last,) = next(iter(found.values())).requests
    heads = dict(last.heads)
    wish = EnqueueOptions(
        priority=last.priority, hotfix=last.hotfix, trial=last.trial, head=asked.head
    )
    known = list(filter(None, map(call.view.snapshot.pulls.get, heads)))
    for pull in known:
        named = pull.key == key and asked.head
        if pull.is_open and pull.head != heads[pull.key] and not named:
            raise Declined(replies.not_the_same_head(pull, call.names))
    still_open = [pull.key for pull in known if pull.is_open]
    entries = await entries_for(call, still_open, wish)
    if any(it.channel != last.channel or not it.pulls <= heads.keys() for it in entries):
        raise Declined(replies.not_the_same_request())
    return await queue(call, entries)


async def cancel(call: CommandContext, asked: CancelCommand) -> Accepted:
    key, train = call.here or call.open_pull().key, await current(call)
    entries = train.entries_with(key)
    # Nobody can write on a pull request that has left the project, so any other stands for it.
    owed = (pull for hold in train.holds for pull in hold.owed)
    out_of_reach = set() if entries else {it for it in owed if it.repo not in call.view.copy.repos}
    holds = [hold for hold in train.holds if hold.owed & {key, *out_of_reach}]
    if not entries and not holds:
        raise Declined(replies.not_queued())
    branches = {branch for entry in entries for branch in entry.branches}
    branches.update(*(hold.branches for hold in holds))
    await call.require_write({branch.repo for branch in branches} & call.view.copy.repos.keys())

    def take_out(now: Train) -> TrainUpdate:
        require_in_time(now, [key])
        release = partial(queueing.release_holds, settled=out_of_reach, by=call.post.author)
        return queueing.cancel(now, key, call.post.author).then(release)

    return _accept(call, replies.cancelled(entries, train, bool(holds), call.names), take_out)


def _own_channels(call: CommandContext) -> list[str]:
    snapshot = call.view.snapshot
    pull = call.here and snapshot.pull(call.here)
    return [channel.name for channel in snapshot.project.channels_of(pull.base)] if pull else []


def _former_channels(call: CommandContext) -> list[str]:
    snapshot = call.view.snapshot
    pull = call.here and snapshot.pull(call.here)
    left = snapshot.former_channels.get(call.post.repo, ())
    return [it.name for it in left if pull and it.branch_in(pull.key.repo) == pull.base]


async def _channel(call: CommandContext, named: str | None) -> str:
    """The one that is named, else that of this pull request, else the only one."""
    project = call.view.snapshot.project
    names = [named] if named else _own_channels(call) or list(project.channels)
    if len(names) > 1:
        raise Declined(replies.which_channel(names))
    channel = project.channels.get(names[0])  # A frozen one may have left the config since.
    await call.require_write(channel.branches if channel else project.repos)
    return names[0]


async def freeze(call: CommandContext, asked: FreezeCommand) -> Accepted:
    channel = await _channel(call, asked.channel)
    change = partial(queueing.freeze, wanted=new_freeze(call, channel, asked.why))
    return Accepted(replies.frozen(channel), partial(store_freezes, call, [channel], change))


def new_freeze(call: CommandContext, channel: str, why: str) -> state.Freeze:
    view, post = call.view, call.post
    branches = view.snapshot.project.channels[channel].branches
    tips = frozenset(filter(None, (view.snapshot.tip(Branch(*pair)) for pair in branches.items())))
    now = view.services.clock.now()
    return state.Freeze(channel, post.author, why, now, repo=post.repo, tips=tips)


async def store_freezes(
    call: CommandContext, channels: Sequence[str], change: Change, connection: AsyncConnection
) -> None:
    """Declines if one of the channels has been renamed since the view was taken."""
    await trains.lock(connection, call.view.home)  # Freezes follow a rename under this lock.
    for channel in channels:
        branches = call.view.snapshot.project.channels[channel].branches
        known = (await last_seen.channels_in(connection, branches)).values()
        if any(channel not in (it.name for it in each.current) for each in known):
            raise Declined(replies.channel_changed(channel))
    await command(connection, call.view, change)


async def unfreeze(call: CommandContext, asked: UnfreezeCommand) -> Accepted:
    frozen = {each.channel: each for each in (await current(call)).freezes}
    own = _own_channels(call) or _former_channels(call)
    meant = [name for name in frozen if name in own or not own]
    channel = await _channel(call, asked.channel or (meant[0] if len(meant) == 1 else None))
    if channel not in frozen:
        raise Declined(replies.not_frozen(channel))
    branches = channel_branches(call.view.snapshot)
    await report_breaches(call.view, call.lease, [frozen[channel]], branches, call.post.posted_at)
    thaw = partial(queueing.unfreeze, channel=channel, by=call.post.author)
    return _accept(call, replies.unfrozen(channel), thaw)


async def sign_off(call: CommandContext, asked: SignOffCommand) -> Accepted:
    return await sign_candidate(call, {call.open_pull().key}, asked.name)


async def sign_candidate(call: CommandContext, pulls: set[PullKey], name: str) -> Accepted:
    """Sign the smallest candidate that holds all of these, if the commander could see it.

    One whose name follows that of the gate need hold only some.
    """
    train = await current(call)
    name, named, rest = name.partition(f" {CANDIDATE_PREFIX}/")
    tested = (named + rest).strip()
    holding = [
        each
        for each in train.candidates
        if each.verdict.outcome in (CiStatus.PENDING, CiStatus.PASSED)
        and all(part.branch in dict(train.targets) for part in each.open_parts)
        and (each.name == tested and each.pulls & pulls if tested else each.pulls >= pulls)
    ]
    if tested and not holding:
        raise Declined(replies.candidate_is_gone(tested))
    candidate = min(holding, key=partial(_preference, train), default=None)
    lacking = missing_sign_offs(train, candidate, dict(train.targets)) if candidate else frozenset()
    gate = next((each for each in lacking if each.casefold() == name.casefold()), None)
    if candidate is None or gate is None:
        raise Declined(replies.nothing_to_sign(name, sorted(lacking)))
    if candidate.built_at and candidate.built_at.replace(microsecond=0) > call.post.posted_at:
        raise Declined(replies.candidate_is_newer(candidate))
    await call.require_write(part.branch.repo for part in candidate.open_parts)

    def sign(now: Train) -> TrainUpdate:
        return queueing.sign_off(now, candidate, gate, call.post.author)

    return _accept(call, replies.signed(gate, candidate, call.names), sign)


def _preference(train: Train, candidate: Candidate) -> tuple[bool, int, int]:
    trial = any(entry.trial for entry in train.entries_in(candidate))
    return trial, len(candidate.entries), -candidate.id


async def status(call: CommandContext) -> str:
    """The train's part of the reply to `/merge-train status`. Empty if it has nothing to say."""
    train = await current(call)
    return render_queue(train, list_positions(train, dict(train.targets)), call.names)
