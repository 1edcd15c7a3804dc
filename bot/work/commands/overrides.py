"""Commands that override what the rules find, and take that back."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from sqlalchemy.ext.asyncio import AsyncConnection

from bot.report import decisions, replies
from bot.store import commanded_rules, train_history
from bot.work.checks.pulls import judge_statuses
from bot.work.train.enqueue import decide_now, load_train
from bot.work.triggers.command import CommandContext, resolve_references
from bot.work.triggers.heads import saw_base, saw_head
from bot.work.triggers.trigger import Accepted, Declined
from bot.work.wakeups import wake_project
from rules.checks.snapshot import OverrideRecord
from rules.keys import ChangeKey, PullKey
from rules.language.commands import ForgetOverrideCommand, OverrideCommand
from rules.rulebook.references import ReferenceResolver
from rules.train.events import EventKind, TrainEvent
from rules.train.queueing import is_irreversible
from rules.train.waivers import describe_override, may_waive
from rules.vocabulary import Reference


async def override(command: CommandContext, args: OverrideCommand) -> Accepted:
    pull, by = command.open_pull(), command.author
    if not (await saw_head(command, pull) and await saw_base(command, pull)):
        raise Declined(replies.head_moved(pull, command.names))
    verdict = (await judge_statuses(command.context, command.lease, [pull.key]))[pull.key].verdict
    blockers = [it for it in (replace(f, waived=False) for f in verdict.findings) if it.blocks]
    waived = [finding for finding in blockers if finding.waivable]
    kept = [finding for finding in blockers if not finding.waivable]
    reply = replies.overridden(pull.head, waived, kept, command.names)
    if not waived:
        raise Declined(reply)
    if not await decide_now(command, partial(may_waive, user=by, key=pull.key, findings=waived)):
        raise Declined(decisions.OTHERS_HOLD)
    identities = frozenset(finding.identity for finding in waived)
    record = OverrideRecord(pull.head, pull.base.name, identities, by, args.why)
    cause = describe_override(pull.key, by, args.why, waived)
    event = TrainEvent(EventKind.OVERRIDDEN, cause=cause, by=by, about=(pull.key,))
    return Accepted(reply, partial(_store, command, {pull.key: record}, [event]))


async def forget_override(command: CommandContext, args: ForgetOverrideCommand) -> Accepted:
    snapshot, train = command.snapshot, await load_train(command)
    written: Sequence[Reference | None] = args.subjects or [None]
    keys: list[ChangeKey] = await resolve_references(command, ReferenceResolver.key, written)
    found = {key: it for key, it in snapshot.overrides.items() if key in keys}
    if not found:
        raise Declined(decisions.NO_OVERRIDE)
    await command.require_write({key.repo for key in found} - {command.repo})
    causes = {key: describe_override(key, it.by, it.why, ()) for key, it in found.items()}
    events = [
        TrainEvent(EventKind.FORGOTTEN, cause=cause, by=command.author, about=(key,))
        for key, cause in causes.items()
    ]
    landed = [
        key
        for key in found
        if ((pull := snapshot.pull(key)) and pull.has_merged)
        or any(is_irreversible(train, it) for it in train.entries_with(key))
    ]
    reply = decisions.overrides_forgotten(list(causes.values()), landed, command.names)
    return Accepted(reply, partial(_store, command, _ended(found), events))


def end_replaced_override(command: CommandContext) -> Accepted:
    """For a restored store, whose override has been replaced. The newer one is not given again."""
    found = {key: it for key, it in command.snapshot.overrides.items() if key == command.pull_key}
    return Accepted("", partial(_store, command, _ended(found), ()) if found else None)


def _ended(records: Mapping[PullKey, OverrideRecord]) -> dict[PullKey, OverrideRecord]:
    return {key: replace(it, identities=frozenset()) for key, it in records.items()}


async def _store(
    command: CommandContext,
    records: Mapping[PullKey, OverrideRecord],
    events: Sequence[TrainEvent],
    connection: AsyncConnection,
) -> None:
    for key, record in records.items():
        await commanded_rules.add_override(connection, key, record, command.lease.clock.now())
    for event in events:
        await train_history.record(connection, command.context.home, event, command.at)
    await wake_project(connection, command.context.home)
