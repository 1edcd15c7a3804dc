"""`sync`, `revert` and `resolve`. The `port` lane does the work, and gives the reply."""

from collections.abc import Sequence
from dataclasses import replace

from cachetools import LRUCache
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.git.errors import MissingGitObject, UnrelatedHistories
from bot.git.merges import MergeConflict, merge
from bot.report import resolutions, reverts, syncs
from bot.store import plans, twins
from bot.work.plans.progress import ProgressReader, with_step_pulls
from bot.work.triggers.command import CommandContext, resolve_references
from bot.work.triggers.trigger import Accepted, Declined
from bot.work.twins.command import command_marker, seen_heads
from rules.checks.context import CheckContext
from rules.checks.included_commits import synced_branches
from rules.config.settings import EnforcementMode
from rules.facts import Facts
from rules.keys import Branch, ChangeKey, CommitKey, PullKey
from rules.language.commands import ResolveCommand, RevertCommand, SyncCommand
from rules.plans.progress import PlanStatus
from rules.project import Channel
from rules.pulls import Pull
from rules.rulebook.references import ReferenceResolver
from rules.twins.branches import is_own_sync
from rules.twins.requests import RequestKind, TwinRequest
from rules.twins.revert_jobs import landed_members, landed_presence
from rules.twins.syncs import branch_pairs
from rules.vocabulary import Reference


async def sync(command: CommandContext, args: SyncCommand) -> Accepted:
    _require_enforcing(command)
    snapshot, pull = command.snapshot, command.pull
    able = [name for name in snapshot.project.channels if _ahead_of(command, name)]
    own = [it.name for it in _channels_of(command, pull) if it.name in able] if pull else []
    choices = [args.channel] if args.channel else own or able
    if len(choices) != 1 or (source := _ahead_of(command, choices[0])) is None:
        raise Declined(syncs.which_channel(args.channel, able))
    pairs = branch_pairs(source, snapshot.project.channels[choices[0]])
    await command.require_write(branch.repo for branch, _ in pairs)
    tips = [CommitKey(branch.repo, snapshot.tip(branch) or "") for branch, _ in pairs]
    return _accept(
        command, await _request(command, RequestKind.SYNC, tips, source.name, choices[0])
    )


async def revert(command: CommandContext, args: RevertCommand) -> Accepted:
    _require_enforcing(command)
    key = await _subject(command, args.subject)
    snapshot, names = command.snapshot, command.names
    pull = snapshot.pull(key) if key else None
    if pull is None:
        raise Declined(reverts.WHICH_PULL)
    await command.require_write([pull.key.repo])
    channels = _channels_of(command, pull)
    if pull.is_open or not channels:
        raise Declined(reverts.not_landed(pull, names))
    decide = command.context.resolver.decide
    if await decide(lambda facts: synced_branches(CheckContext(snapshot, facts), pull)):
        raise Declined(reverts.is_a_sync(pull.key, names))
    found = await command.context.resolver.decide_each(
        lambda it, facts: (landed_members(CheckContext(snapshot, facts, it), pull.key), it),
        channels,
    )
    members, channel = max(found, key=lambda it: len(it[0]))
    if not members:
        presence = await decide(
            lambda it: landed_presence(CheckContext(snapshot, it, channel), pull.key)
        )
        raise Declined(reverts.not_there(pull, presence, names))
    await command.require_write(member.repo for member in members)
    name = channel.name
    return _accept(
        command, await _request(command, RequestKind.REVERT, members, name, name, args.why)
    )


async def resolve(command: CommandContext, args: ResolveCommand) -> Accepted:
    _require_enforcing(command)
    key, named = await _subject(command, args.subject), args.channel
    snapshot, pull = command.snapshot, command.snapshot.pull(key) if key else None
    may_be_step = key is None or (pull is not None and pull.is_open and not is_own_sync(pull))
    if may_be_step and not named and (requests := await _for_plans(command, key)):
        return _accept(command, *requests)
    if key is None:
        raise Declined(resolutions.WHICH_PULL)
    await command.require_write([key.repo])
    here = await command.context.resolver.decide(
        lambda facts: CheckContext(snapshot, facts).target_branch(key)
    )
    channels = snapshot.project.channels_of(here) if here else []
    if not (here and channels):
        raise Declined(resolutions.no_channel(key, command.names))
    own = channels[0]
    if pull and pull.is_open and named in (None, *(it.name for it in channels)):
        if is_own_sync(pull) and (source := _ahead_of(command, own.name)):
            kind = RequestKind.RESOLVE_SYNC
            return _accept(command, await _request(command, kind, [key], source.name, own.name))
        if named or await _conflicts(command, pull, here):
            return _accept(command, await _for_step(command, [pull.key], here))
    others = [
        it
        for it in snapshot.project.channels.values()
        if it.branch_in(key.repo) not in (None, here)
    ]
    ahead = _ahead_of(command, own.name)
    targets = [it for it in others if it.name == named] if named else [ahead] if ahead else others
    if len(targets) != 1:
        raise Declined(resolutions.which_channel(key, [it.name for it in others], command.names))
    kind = RequestKind.RESOLVE_PORT
    return _accept(command, await _request(command, kind, [key], own.name, targets[0].name))


async def _for_plans(command: CommandContext, key: ChangeKey | None) -> list[TwinRequest]:
    """One for each step that conflicts in this issue's plan, or for the named step in any."""
    database, project = command.lease.database, command.snapshot.project
    async with database.reading() as connection:
        records = await plans.records_in(connection, project.repos)
    requests: dict[PullKey, TwinRequest] = {}
    for issue, record in sorted(records.items(), key=lambda it: (it[0] != command.thread, it[0])):
        plan, is_over = record.resolved, record.closed or record.complete
        if is_over or plan is None or plan.channel not in project.channels:
            continue
        if not (key.repo in plan.repos if key else issue == command.thread):
            continue
        reader = ProgressReader(await with_step_pulls(command.context, plan), database, issue, plan)
        status = await reader.with_steps(PlanStatus(record), LRUCache(len(project.repos)))
        for branch, rehearsal in status.rehearsals.items():
            for step in rehearsal.conflicts if rehearsal else ():
                parts = (*step.conflicts_with, step.part)
                keys = [PullKey(branch.repo, it.pr or 0) for it in parts]
                if key in (None, keys[-1]) and keys[-1] not in requests:
                    await command.require_write([branch.repo])
                    requests[keys[-1]] = await _for_step(command, keys, branch)
        if key is None and not requests:
            raise Declined(resolutions.NO_STEP_CONFLICTS)
    return list(requests.values())


async def _for_step(command: CommandContext, keys: list[PullKey], branch: Branch) -> TwinRequest:
    """Its source is a channel that promotes to this one, or else the one that this promotes to."""
    project = command.snapshot.project
    own = project.channels_of(branch)[0]
    behind = (it for it in project.channels.values() if _ahead_of(command, it.name) == own)
    others = filter(None, (*behind, _ahead_of(command, own.name)))
    source = next((it for it in others if it.branch_in(branch.repo) not in (None, branch)), None)
    if source is None:
        raise Declined(resolutions.no_other_channel(keys[-1], command.names))
    return await _request(command, RequestKind.RESOLVE_STEP, keys, source.name, own.name)


async def _conflicts(command: CommandContext, pull: Pull, branch: Branch) -> bool:
    mirror, tip = command.context.resolver.mirror(branch.repo), command.snapshot.tip(branch)
    try:
        return tip is not None and isinstance(await merge(mirror, tip, pull.head), MergeConflict)
    except (MissingGitObject, UnrelatedHistories):
        raise Declined(syncs.UNREADABLE) from None


def _require_enforcing(command: CommandContext) -> None:
    if command.snapshot.membership.config.mode is EnforcementMode.REPORT:
        raise Declined(syncs.REPORT_ONLY)


def _ahead_of(command: CommandContext, channel: str) -> Channel | None:
    """The channel that this one promotes to."""
    snapshot = command.snapshot
    return snapshot.project.channels.get(snapshot.membership.channel(channel).promotes_to or "")


def _channels_of(command: CommandContext, pull: Pull) -> list[Channel]:
    context = CheckContext(command.snapshot, Facts({}))
    return context.project.channels_of(context.target(pull))


async def _subject(command: CommandContext, named: Reference | None) -> ChangeKey | None:
    if named is None:
        return command.pull_key
    (key,) = await resolve_references(command, ReferenceResolver.key, [named])
    if key.repo not in command.snapshot.project.repos:
        raise Declined(resolutions.outside_project(str(named)))
    return key


async def _request(
    command: CommandContext,
    kind: RequestKind,
    changes: Sequence[ChangeKey],
    source: str,
    target: str,
    why: str = "",
) -> TwinRequest:
    copies_commits = kind in (RequestKind.RESOLVE_PORT, RequestKind.RESOLVE_STEP)
    seen = await seen_heads(command, list(changes)) if copies_commits else ()
    marker = await command_marker(command)
    return TwinRequest(
        marker,
        tuple(changes),
        source,
        target,
        command.thread,
        seen,
        kind=kind,
        by=command.author,
        why=why,
    )


def _accept(command: CommandContext, *requests: TwinRequest) -> Accepted:
    async def store(connection: AsyncConnection) -> None:
        for at, request in enumerate(requests):
            numbered = replace(request, marker=f"{request.marker}-{at}")
            await twins.add_request(connection, command.context.home, numbered)

    return Accepted("", store)
