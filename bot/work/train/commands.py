"""The train's commands."""

from collections.abc import Sequence
from functools import partial

from sqlalchemy.ext.asyncio import AsyncConnection

from bot.report.train import replies
from bot.report.train.status import render_queue
from bot.store import last_seen, train_history, trains
from bot.work.freezes import report_breaches
from bot.work.train import enqueue
from bot.work.train.enqueue import EnqueueOptions, accept_change, load_train
from bot.work.train.updates import TrainChange, update_and_wake_train
from bot.work.triggers.command import CommandContext
from bot.work.triggers.trigger import Accepted, Declined
from rules.checks.tips import channel_branches
from rules.keys import Branch, PullKey
from rules.language import commands
from rules.train import queueing, state
from rules.train.builds import CANDIDATE_PREFIX
from rules.train.candidates import Candidate, CiStatus
from rules.train.events import EventKind, TrainUpdate
from rules.train.positions import list_positions
from rules.train.scheduler import missing_sign_offs
from rules.train.state import Train


async def add(command: CommandContext, args: commands.AddCommand) -> Accepted:
    options = EnqueueOptions(args.with_needs, args.priority, args.hotfix, head=args.head)
    return await enqueue.queue_here(command, options)


async def try_out(command: CommandContext, args: commands.TryCommand) -> Accepted:
    options = EnqueueOptions(args.with_needs, trial=True, head=args.head)
    return await enqueue.queue_here(command, options)


async def retry(command: CommandContext, args: commands.RetryCommand) -> Accepted:
    """The last request again, for the heads that it pinned. A new head needs a new request."""
    key, train = command.open_pull().key, await load_train(command)
    if queued := train.entries_with(key):
        await command.require_write(pull.repo for pull in queued[0].pulls)
        parked = any(pause.parks(queued[0]) for pause in train.pauses)
        reply = replies.retrying(bool(queued[0].stall or parked))
        return accept_change(command, reply, lambda now: queueing.retry(now, queued[0].id))
    async with command.lease.database.reading() as connection:
        home, kinds = command.context.home, [EventKind.QUEUED]
        found = await train_history.list_events(connection, home, pull=key, kinds=kinds, limit=1)
    if not found:
        raise Declined(replies.NEVER_QUEUED)
    (last,) = next(iter(found.values())).requests
    heads = dict(last.heads)
    options = EnqueueOptions(
        priority=last.priority, hotfix=last.hotfix, trial=last.trial, head=args.head
    )
    known = list(filter(None, map(command.context.snapshot.pulls.get, heads)))
    for pull in known:
        named = pull.key == key and args.head
        if pull.is_open and pull.head != heads[pull.key] and not named:
            raise Declined(replies.not_the_same_head(pull, command.names))
    still_open = [pull.key for pull in known if pull.is_open]
    entries = await enqueue.make_entries(command, still_open, options)
    if any(it.channel != last.channel or not it.pulls <= heads.keys() for it in entries):
        raise Declined(replies.NOT_THE_SAME_REQUEST)
    return await enqueue.accept_entries(command, entries)


async def cancel(command: CommandContext, args: commands.CancelCommand) -> Accepted:
    key, train = command.pull_key or command.open_pull().key, await load_train(command)
    entries, repos = train.entries_with(key), command.context.copy.repos.keys()
    # Nobody can write on a pull request that has left the project, so any other stands for it.
    owed = (pull for hold in train.branch_holds for pull in hold.owed)
    out_of_reach = set() if entries else {it for it in owed if it.repo not in repos}
    holds = [hold for hold in train.branch_holds if hold.owed & {key, *out_of_reach}]
    if not entries and not holds:
        raise Declined(replies.NOT_QUEUED)
    branches = {branch for entry in entries for branch in entry.branches}
    branches.update(*(hold.branches for hold in holds))
    await command.require_write({branch.repo for branch in branches} & repos)

    def take_out(now: Train) -> TrainUpdate:
        enqueue.require_not_landing(now, [key])
        release = partial(queueing.release_holds, settled=out_of_reach, by=command.author)
        return queueing.cancel(now, key, command.author).then(release)

    reply = replies.cancelled(entries, train, bool(holds), command.names)
    return accept_change(command, reply, take_out)


def _own_channels(command: CommandContext) -> list[str]:
    snapshot = command.context.snapshot
    pull = command.pull_key and snapshot.pull(command.pull_key)
    return [channel.name for channel in snapshot.project.channels_of(pull.base)] if pull else []


def _former_channels(command: CommandContext) -> list[str]:
    snapshot = command.context.snapshot
    pull = command.pull_key and snapshot.pull(command.pull_key)
    left = snapshot.former_channels.get(command.repo, ())
    return [it.name for it in left if pull and it.branch_in(pull.key.repo) == pull.base]


async def _channel(command: CommandContext, named: str | None) -> str:
    """The one that is named, else that of this pull request, else the only one."""
    project = command.context.snapshot.project
    names = [named] if named else _own_channels(command) or list(project.channels)
    if len(names) > 1:
        raise Declined(replies.which_channel(names))
    channel = project.channels.get(names[0])  # A frozen one may have left the config since.
    await command.require_write(channel.branches if channel else project.repos)
    return names[0]


async def freeze(command: CommandContext, args: commands.FreezeCommand) -> Accepted:
    channel = await _channel(command, args.channel)
    change = partial(queueing.freeze, wanted=new_freeze(command, channel, args.why))
    return Accepted(replies.frozen(channel), partial(store_freezes, command, [channel], change))


def new_freeze(command: CommandContext, channel: str, why: str) -> state.Freeze:
    snapshot, post = command.context.snapshot, command.post
    branches = snapshot.project.channels[channel].branches
    tips = frozenset(filter(None, (snapshot.tip(Branch(*pair)) for pair in branches.items())))
    now = command.lease.clock.now()
    return state.Freeze(channel, post.author, why, now, repo=post.repo, tips=tips)


async def store_freezes(
    command: CommandContext,
    channels: Sequence[str],
    change: TrainChange,
    connection: AsyncConnection,
) -> None:
    """Declines if one of the channels has been renamed since the snapshot was taken."""
    await trains.lock(connection, command.context.home)  # Freezes follow a rename under this lock.
    for channel in channels:
        branches = command.context.snapshot.project.channels[channel].branches
        known = (await last_seen.channels_in(connection, branches)).values()
        if any(channel not in (it.name for it in each.current) for each in known):
            raise Declined(replies.channel_changed(channel))
    await update_and_wake_train(connection, command.context, change)


async def unfreeze(command: CommandContext, args: commands.UnfreezeCommand) -> Accepted:
    frozen = {each.channel: each for each in (await load_train(command)).freezes}
    own = _own_channels(command) or _former_channels(command)
    meant = [name for name in frozen if name in own or not own]
    channel = await _channel(command, args.channel or (meant[0] if len(meant) == 1 else None))
    if channel not in frozen:
        raise Declined(replies.not_frozen(channel))
    branches = channel_branches(command.context.snapshot)
    await report_breaches(command.context, command.lease, [frozen[channel]], branches, command.at)
    thaw = partial(queueing.unfreeze, channel=channel, by=command.author)
    return accept_change(command, replies.unfrozen(channel), thaw)


async def sign_off(command: CommandContext, args: commands.SignOffCommand) -> Accepted:
    return await sign_candidate(command, {command.open_pull().key}, args.name)


async def sign_candidate(command: CommandContext, pulls: set[PullKey], name: str) -> Accepted:
    """Sign the smallest candidate that holds all of these, if the command's author could see it.

    One whose name follows that of the gate need hold only some.
    """
    train = await load_train(command)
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
    if candidate.built_at and candidate.built_at.replace(microsecond=0) > command.at:
        raise Declined(replies.candidate_is_newer(candidate))
    await command.require_write(part.branch.repo for part in candidate.open_parts)
    reply, by = replies.signed(gate, candidate, command.names), command.author
    return accept_change(command, reply, lambda now: queueing.sign_off(now, candidate, gate, by))


def _preference(train: Train, candidate: Candidate) -> tuple[bool, int, int]:
    trial = any(entry.trial for entry in train.entries_in(candidate))
    return trial, len(candidate.entries), -candidate.id


async def render_status(command: CommandContext) -> str:
    """The train's part of the reply to `/merge-train status`. Empty if it has nothing to say."""
    train = await load_train(command)
    return render_queue(train, list_positions(train, dict(train.targets)), command.names)
