"""`/merge-train rotate`. The `port` lane retargets one pull request in each run, and replies.

A retargeting may be repeated after a crash, as one that GitHub already shows counts as done.
"""

from dataclasses import replace
from functools import partial

from bot.git.errors import MissingGitObject
from bot.github import errors, pulls
from bot.report import rotations as words
from bot.store import outbox, rotations, train_history
from bot.store.outbox import OutboxMessage
from bot.store.work import Lease
from bot.work.context.loader import ProjectContext
from bot.work.failures import report_or_raise
from bot.work.train.enqueue import load_train, require_not_landing
from bot.work.triggers.command import CommandContext
from bot.work.triggers.trigger import Accepted, Declined
from bot.work.twins.command import command_marker
from bot.work.twins.original import commit_range
from bot.work.wakeups import request_refresh
from rules.channel_rotation import MoveResult, PullMove, Rotation, find_moves, old_branches
from rules.checks.context import CheckContext
from rules.config.settings import EnforcementMode
from rules.content import Change
from rules.facts import Facts
from rules.keys import Branch, PullKey
from rules.language.commands import RotateCommand
from rules.project import Channel
from rules.pulls import Pull
from rules.train.causes import ReasonCode
from rules.train.events import EventKind
from rules.train.state import Train


async def rotate(command: CommandContext, args: RotateCommand) -> Accepted:
    snapshot, channel = command.snapshot, _channel(command, args)
    if snapshot.membership.config.mode is EnforcementMode.REPORT:
        raise Declined(words.REPORT_ONLY)
    moves = find_moves(snapshot, channel, args.old)
    await command.require_write({it.pull.repo for it in moves} - {command.repo})
    if args.old and not old_branches(snapshot, channel, args.old):
        raise Declined(words.no_old_branch(channel.name, args.old))
    if not moves:
        return Accepted(words.nothing_to_move(channel.name, args.old))
    for branch in (Branch(it.pull.repo, it.new) for it in moves):
        if branch not in snapshot.tips:
            raise Declined(words.no_new_branch(branch, channel.name, command.names))
    train = await load_train(command)
    moves = [await _with_losses(command, train, it) for it in moves]
    require_not_landing(train, [key for it in moves for key in it.queued])
    rotation = Rotation(await command_marker(command), channel.name, command.thread, tuple(moves))
    return Accepted("", partial(rotations.add, home=command.context.home, rotation=rotation))


def _channel(command: CommandContext, args: RotateCommand) -> Channel:
    """The one that is named, else the only one that has left pull requests behind."""
    snapshot, channels = command.snapshot, command.snapshot.project.channels
    if args.channel:
        return channels[args.channel]
    left = [it for it in channels.values() if find_moves(snapshot, it, args.old)]
    choices = left or list(channels.values())
    if len(choices) > 1:
        raise Declined(words.which_channel([it.name for it in choices]))
    return choices[0]


async def _with_losses(command: CommandContext, train: Train, move: PullMove) -> PullMove:
    snapshot, queued = command.snapshot, list[PullKey]()
    context, pull = CheckContext(snapshot, Facts({})), snapshot.pulls[move.pull]
    for each in (it for it in snapshot.open_pulls if _bottom(context, it) == pull):
        entries = train.entries_with(each.key)
        queued += sorted(key for entry in entries for key in entry.pulls)
        if not entries and await _left_with_its_channel(command, each.key):
            queued.append(each.key)
    override = snapshot.overrides.get(move.pull)
    stands = override is not None and (override.head, override.base) == (pull.head, move.old)
    return replace(move, queued=tuple(dict.fromkeys(queued)), overridden=stands)


def _bottom(context: CheckContext, pull: Pull) -> Pull:
    seen = {pull.key}
    while (parent := context.parent(pull)) and parent.key not in seen:
        seen.add(parent.key)
        pull = parent
    return pull


async def _left_with_its_channel(command: CommandContext, key: PullKey) -> bool:
    """The train drops an entry as soon as the config takes its branch out of the channel."""
    home, kinds = command.context.home, (EventKind.QUEUED, EventKind.DROPPED)
    async with command.lease.database.reading() as connection:
        last = await train_history.list_events(connection, home, pull=key, kinds=kinds, limit=1)
    return any(it.cause and it.cause.code is ReasonCode.NO_CHANNEL for it in last.values())


async def move_next_pull(context: ProjectContext, lease: Lease) -> bool:
    """False if no rotation is under way."""
    async with lease.database.reading() as connection:
        found = await rotations.oldest(connection, context.home)
    # Loaded after the rotation was read, so that it has the config that the command saw.
    if found is None or (current := await context.reload()) is None:
        return False
    row, rotation = found
    moves = list(rotation.moves)
    at = next(at for at, it in enumerate(moves) if it.result is None)
    try:
        moves[at] = replace(moves[at], result=await _move(current, lease, rotation, moves[at]))
    except (errors.InvalidRequest, errors.Forbidden) as error:
        moves[at] = replace(moves[at], result=MoveResult.REFUSED, refusal=error.reason)
    except Exception as error:
        report_or_raise(error, "port")
        moves[at] = replace(moves[at], result=MoveResult.FAILED)
    rotation, asked = replace(rotation, moves=tuple(moves)), rotation.reply_to
    async with lease.transaction() as connection:
        await rotations.save(connection, row, rotation)
        if at == len(moves) - 1:
            body = words.reply(rotation, current.names(asked.repo))
            message = OutboxMessage(f"port-{rotation.marker}", asked.repo, asked.number, body)
            await outbox.post_once(connection, context.home, message)
            await rotations.delete(connection, row)
    return True


async def _move(
    context: ProjectContext, lease: Lease, rotation: Rotation, move: PullMove
) -> MoveResult:
    snapshot, key = context.snapshot, move.pull
    channel, new = snapshot.project.channels.get(rotation.channel), Branch(key.repo, move.new)
    if channel is None or channel.branch_in(key.repo) != new or new not in snapshot.tips:
        return MoveResult.PASSED_OVER
    if snapshot.membership.config.mode is EnforcementMode.REPORT:
        return MoveResult.PASSED_OVER
    api = context.resolver.api(key.repo)
    found = await pulls.get(api, key.number)
    if found is None or not found.pull.is_open or found.pull.base.name not in (move.old, move.new):
        return MoveResult.PASSED_OVER
    carries = await _carries_old_commits(context, found.pull, move)
    await lease.renew()
    # In the same edit, so that it is never green there for a policy or for auto-merge.
    body = words.with_hold(found.pull.body) if carries else None
    await pulls.edit(api, key.number, base=move.new, body=body)
    await request_refresh(lease.database, key.repo, "pull_request", key.number)
    return MoveResult.CARRIES_OLD_COMMITS if carries else MoveResult.MOVED


async def _carries_old_commits(context: ProjectContext, pull: Pull, move: PullMove) -> bool:
    """Whether it was branched from a commit that the new branch lacks. In doubt, it was."""
    repo, tips = pull.key.repo, context.snapshot.tips
    old = tips.get(Branch(repo, move.old), pull.base_commit)
    try:
        start = (await commit_range(context, Change(repo, pull.head, old))).start
    except MissingGitObject:
        return True
    mirror = context.resolver.mirror(repo)
    return start is None or not await mirror.is_ancestor(start, tips[Branch(repo, move.new)])
