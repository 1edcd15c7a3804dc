"""`/merge-train release` judges a channel's tips, and stores them for the lane to tag."""

from dataclasses import replace
from functools import partial

from sqlalchemy.ext.asyncio import AsyncConnection

from bot.report import releases as words
from bot.store import command_log, releases
from bot.store.work import wake
from bot.work.releases.tags import read_tags, tagged_parts
from bot.work.releases.tips import catch_up, find_obstacles, read_tips
from bot.work.triggers.command import CommandContext
from bot.work.triggers.trigger import Accepted, Declined
from rules.config.settings import EVERY_REPO, EnforcementMode
from rules.keys import Branch, RepoId
from rules.language.commands import ReleaseCommand
from rules.project import branches_of
from rules.releases.readiness import Obstacle, ObstacleKind
from rules.releases.record import Release, ReleasePart, ReleaseState
from rules.releases.tags import find_clash, is_valid_tag


async def release(command: CommandContext, args: ReleaseCommand) -> Accepted:
    if command.snapshot.membership.config.mode is EnforcementMode.REPORT:
        raise Declined(words.REPORT_ONLY)
    if not is_valid_tag(args.tag):
        raise Declined(words.bad_tag(args.tag))
    branches = _branches_of(command, args.channel)
    await command.require_write({branch.repo for branch in branches})
    async with command.lease.database.reading() as connection:
        stored = await releases.get(connection, command.context.home, args.tag)
        position = len(await command_log.results_of(connection, command.post))
    marker = f"{command.post.kind}-{command.post.id}-command-{position}"
    if stored and await _stands(command, stored):
        return await _repeat(command, args, stored, marker)
    parts = await _judge(command, args, branches)
    promotes = command.snapshot.membership.channel(args.channel).promotes_to is not None
    asked = command.at, command.author, command.thread, marker
    new = Release(args.tag, args.channel, parts, *asked, prerelease=promotes)
    return Accepted("", partial(_store, command.context.home, new))


def _branches_of(command: CommandContext, channel: str) -> list[Branch]:
    """Declines if the config gives the channel a repository that the bot cannot tag."""
    membership, project = command.snapshot.membership, command.snapshot.project
    named = membership.channel(channel).branches
    left_out = sorted(membership.config.repos.keys() - project.aliases.values())
    if missing := [key for key in left_out if not named or key in named or EVERY_REPO in named]:
        raise Declined(words.repos_left_out(missing))
    branches = sorted(branches_of([project.channels[channel]]))
    if not branches:
        raise Declined(words.no_branches(channel))
    return branches


async def _stands(command: CommandContext, stored: Release) -> bool:
    """False once people have deleted all its tags, which frees the name."""
    return stored.state is ReleaseState.PENDING or bool(await tagged_parts(command.context, stored))


async def _repeat(
    command: CommandContext, args: ReleaseCommand, stored: Release, marker: str
) -> Accepted:
    if stored.channel != args.channel and stored.channel in command.snapshot.project.channels:
        raise Declined(words.tag_of_other_channel(stored))
    if stored.state is ReleaseState.PENDING:
        return Accepted(words.under_way(stored, command.names))
    if stored.state is ReleaseState.PUBLISHED:
        return Accepted(words.released_already(stored, command.names))
    await command.require_write(command.context.copy.repos.keys() & {p.repo for p in stored.parts})
    resumed = replace(stored, state=ReleaseState.PENDING, reply_to=command.thread, marker=marker)
    return Accepted("", partial(_store, command.context.home, resumed))


async def _judge(
    command: CommandContext, args: ReleaseCommand, branches: list[Branch]
) -> tuple[ReleasePart, ...]:
    tips = await read_tips(command.context, branches)
    command = replace(command, context=await catch_up(command, tips))
    obstacles = [Obstacle(ObstacleKind.NO_BRANCH, it) for it in branches if it not in tips]
    obstacles += await find_obstacles(command, tips)
    for branch in branches:
        if clash := find_clash(args.tag, await read_tags(command.context, branch.repo)):
            obstacles.append(Obstacle(ObstacleKind.TAG_TAKEN, branch, detail=clash))
        elif Branch(branch.repo, args.tag) in command.snapshot.tips:
            obstacles.append(Obstacle(ObstacleKind.TAG_IS_BRANCH, branch, detail=args.tag))
    if obstacles:
        raise Declined(words.not_released(args.channel, args.tag, obstacles, command.names))
    return tuple(ReleasePart(branch, tip) for branch, tip in tips.items())


async def _store(home: RepoId, pending: Release, connection: AsyncConnection) -> None:
    await releases.put(connection, home, pending)
    await wake(connection, releases.LANE, home)
