"""Gathers what keeps a channel's tips from being released."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import timedelta

from bot.github import activity, ci
from bot.store import inbox, train_history, trains
from bot.store.copies import tips as tip_copies
from bot.store.database import Database
from bot.work.context.loader import ProjectContext
from bot.work.context.old_breakage import judge_tips
from bot.work.train.github_facts import read_protection, read_ref
from bot.work.triggers.command import CommandContext
from bot.work.wakeups import request_refresh
from rules.keys import Branch, RepoId, Sha
from rules.pulls import WasTip, was_tip
from rules.releases.readiness import (
    Obstacle,
    ObstacleKind,
    TipEvidence,
    find_unfinished_landings,
    judge_tip_ci,
)
from rules.train.candidates import CandidatePart
from rules.train.events import EventKind
from rules.train.protection import merge_requirements

_LANDINGS_READ = 1000
_PAUSE_SECONDS = 0.25
_MOST_PAUSES = 60
_SECOND = timedelta(seconds=1)


async def read_tips(context: ProjectContext, branches: Sequence[Branch]) -> dict[Branch, Sha]:
    """Those of the branches that exist, as they are now."""
    return {branch: tip for branch in branches if (tip := await read_ref(context, branch))}


async def catch_up(command: CommandContext, tips: Mapping[Branch, Sha]) -> ProjectContext:
    """Waits a little for the copies to reach these tips, as a webhook may be late or lost."""
    context, database = command.context, command.lease.database
    for branch in _unread(context, tips):
        await request_refresh(database, branch.repo, "push")
    for _ in range(_MOST_PAUSES):
        if not _unread(context, tips):
            break
        await database.clock.sleep(_PAUSE_SECONDS)
        context = await context.reload() or context
    return context


def _unread(context: ProjectContext, tips: Mapping[Branch, Sha]) -> list[Branch]:
    return [branch for branch, tip in tips.items() if context.snapshot.tip(branch) != tip]


async def read_landings(database: Database, home: RepoId) -> dict[Branch, list[CandidatePart]]:
    """What the train has lately landed on each branch, newest first."""
    async with database.reading() as connection:
        kinds = [EventKind.LANDED]
        events = await train_history.list_events(
            connection, home, kinds=kinds, limit=_LANDINGS_READ
        )
    landed: dict[Branch, list[CandidatePart]] = {}
    for part in (part for event in events.values() for part in event.parts if part.nonempty):
        landed.setdefault(part.branch, []).append(part)
    return landed


async def find_obstacles(command: CommandContext, tips: Mapping[Branch, Sha]) -> list[Obstacle]:
    context, database = command.context, command.lease.database
    async with database.reading() as connection:
        train = await trains.get(connection, context.home)
        resumed = await train_history.list_events(
            connection, context.home, kinds=[EventKind.RESUMED]
        )
    probed = {part.branch: part for event in reversed(resumed.values()) for part in event.parts}
    if unfinished := find_unfinished_landings(train, tips):
        return unfinished
    # With no landing under way in between, two equal readings cannot hold half of one.
    again = await read_tips(context, list(tips))
    landed, unread = await read_landings(database, context.home), _unread(context, tips)
    found: list[Obstacle | None] = []
    for branch, tip in tips.items():
        if again.get(branch) != tip or not await _saw_tip(command, branch, tip):
            found.append(Obstacle(ObstacleKind.MOVED, branch, again.get(branch, tip)))
        elif branch in unread:
            found.append(Obstacle(ObstacleKind.NOT_READ, branch, tip))
        else:
            if (await judge_tips(context, database, [branch]))[0].verdict.blockers:
                found.append(Obstacle(ObstacleKind.TIP_CHECK, branch, tip))
            last = next(iter(landed.get(branch, ())), None)
            evidence = await _read_evidence(context, branch, tip, last)
            evidence = replace(evidence, pauses=train.pauses, probed=probed.get(branch))
            found.append(judge_tip_ci(evidence))
    return [each for each in found if each]


async def _saw_tip(command: CommandContext, branch: Branch, tip: Sha) -> bool:
    """Whether it was the tip when the command was written. The bot's clock settles a doubt."""
    pushes = await activity.pushes_to(command.context.resolver.api(branch.repo), branch)
    answer = was_tip(tip, command.at, pushes or ())
    if answer in (WasTip.YES, WasTip.NO):
        return answer is WasTip.YES
    async with command.lease.database.reading() as connection:
        read = await tip_copies.seen_at(connection, branch, tip)
        announced = await inbox.first_received_at(
            connection, repository_id=branch.repo, ref=f"refs/heads/{branch.name}", head_sha=tip
        )
        received = await command.received_at(connection) or command.at
    latest = received if answer is WasTip.SAME_SECOND else min(received, command.at + _SECOND)
    return any(seen <= latest for seen in (read, announced) if seen)


async def _read_evidence(
    context: ProjectContext, branch: Branch, tip: Sha, landed: CandidatePart | None
) -> TipEvidence:
    repo, resolver = branch.repo, context.resolver
    settings = context.snapshot.membership.train(repo)
    methods = context.copy.repos[repo].merge_methods
    required = merge_requirements(branch, settings, await read_protection(context, branch), methods)
    (commit,) = await resolver.mirror(repo).commits([tip])
    results = await ci.read_results(resolver.api(repo), tip)
    return TipEvidence(branch, tip, commit.tree, required, results, landed)
