"""`plan`, `adopt` and `run`, and what `sign-off` and `cancel` mean in an issue."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from datetime import timedelta
from functools import partial

from sqlalchemy.ext.asyncio import AsyncConnection

from bot.parsing import parse
from bot.report.markdown import GITHUB_TEXT_BYTES
from bot.report.plans import replies
from bot.report.replies import too_many_rules
from bot.report.train import replies as train_replies
from bot.store import plans, posted, train_history
from bot.store.copies import issue_copies
from bot.store.posted import PostedKey
from bot.store.work import wake
from bot.work.context.loader import ProjectContext
from bot.work.plans import updates
from bot.work.plans.authority import PlanIssue, affected_repos
from bot.work.plans.lane import COMMENT
from bot.work.plans.progress import ProgressReader, with_step_pulls
from bot.work.train import commands as train
from bot.work.train import enqueue
from bot.work.train.updates import update_and_wake_train
from bot.work.triggers.command import MOST_COMMANDED_RULES, CommandContext
from bot.work.triggers.trigger import Accepted, Declined
from rules.encoding import text_digest
from rules.keys import PullKey, RepoId
from rules.language import commands
from rules.plans.adoption import adopt_plan, resolve_plan
from rules.plans.drafts import draft_plan
from rules.plans.plan import Plan, plan_to_yaml
from rules.plans.progress import StepState, locate_steps
from rules.plans.record import ChecklistSignOff, PlanRecord, ResolvedPlan, queue_group
from rules.rulebook.rule import RuleIndex
from rules.train import queueing
from rules.train.batching import lands_at_once
from rules.train.causes import Cause, ReasonCode
from rules.train.entries import QueueEntry
from rules.train.events import EventKind, TrainEvent, TrainUpdate
from rules.train.positions import list_positions
from rules.train.state import Train

_ROOM_FOR_A_DRAFT = GITHUB_TEXT_BYTES - 1000


async def draft(command: CommandContext, args: commands.PlanCommand) -> Accepted:
    issue, _ = await _load(command)
    block = await issue.read_block()
    if block.plan or block.problems:
        raise Declined(replies.HAS_A_BLOCK)
    membership = command.snapshot.membership
    found = await parse(draft_plan, issue.copy.body, membership, command.repo, args.channel)
    if found.problems:
        raise Declined(replies.unreadable(found.problems))
    if not (found.plan.steps or found.plan.rules or found.plan.exclusions):
        raise Declined(replies.nothing_to_draft(found))
    reply = replies.drafted(found)
    if len(reply.encode()) > _ROOM_FOR_A_DRAFT:  # Nobody should adopt what they cannot see.
        raise Declined(replies.DRAFT_TOO_LONG)
    return _accept(command, reply, lambda record: replace(record, draft=found.plan))


async def adopt(command: CommandContext, args: commands.AdoptCommand) -> Accepted:
    issue, record = await _load(command)
    resolved = await _resolve(command, issue, record, record.draft)
    store_plan = await _adoption(command, issue, resolved)

    async def store(connection: AsyncConnection) -> None:
        await store_plan(connection)
        # Asking again brings back a comment that someone deleted or edited.
        await posted.forget(connection, PostedKey(command.repo, f"#{command.number}", COMMENT))
        await wake(connection, "plans", command.context.home)

    return Accepted(replies.adopted(resolved), store)


async def run(command: CommandContext, args: commands.RunCommand) -> Accepted:
    issue, record = await _load(command)
    key, resolved = issue.key, await _resolve(command, issue, record, None)
    context = await with_step_pulls(command.context, resolved)
    context = _with_plan_rules(context, key, adopt_plan(record, resolved))
    bound = replace(command, context=context)
    steps = await context.resolver.decide(partial(locate_steps, resolved, context.snapshot))
    pulls = [pull for step in steps for pull in step.pulls]
    left_out = [step for step in steps if step.state in (StepState.MOVED, StepState.MISSING)]
    moved = {step.key for step in left_out if step.state is StepState.MOVED}
    options = enqueue.EnqueueOptions(plan=queue_group(key))
    entries = await enqueue.make_entries(bound, pulls, options)
    # A unit would bring a member along at a head that the plan does not want.
    barred = [entry for entry in entries if not entry.pulls.isdisjoint(moved)]
    entries = [entry for entry in entries if entry not in barred]
    queued = await enqueue.accept_entries(bound, entries) if entries else Accepted("")
    wanted = {pull for entry in entries for pull in entry.pulls}
    store_plan = await _adoption(command, issue, resolved)

    async def store(connection: AsyncConnection) -> None:
        await store_plan(connection)
        rest = partial(updates.dequeue_plan, issue=key, by=command.author, keeping=wanted)
        await update_and_wake_train(connection, context, rest)
        if queued.effect:
            await queued.effect(connection)

    reply = replies.running(queued.reply, left_out, barred, bound.names)
    return Accepted(reply, store, queued.meaning)


async def _load(command: CommandContext) -> tuple[PlanIssue, PlanRecord]:
    async with command.lease.database.reading() as connection:
        copy = await issue_copies.get(connection, command.repo, command.number)
        record = await plans.get(connection, command.thread)
    if command.is_pull or copy is None or not copy.is_open:
        raise Declined(replies.ONLY_IN_AN_OPEN_ISSUE)
    return PlanIssue(command.context, command.lease.database, copy), record


def _accept(command: CommandContext, reply: str, how: updates.PlanChange) -> Accepted:
    return Accepted(reply, lambda it: updates.update_plan(it, command.context, command.thread, how))


async def _adoption(
    command: CommandContext, issue: PlanIssue, resolved: ResolvedPlan
) -> Callable[[AsyncConnection], Awaitable[None]]:
    """Parses the issue now, so that no transaction waits for that."""
    block = await issue.read_block()

    async def store(connection: AsyncConnection) -> None:
        if block.plan:
            await plans.mark_text_adopted(connection, issue.key, issue.copy.body)
        how = partial(adopt_plan, resolved=resolved)
        await updates.update_plan(connection, command.context, issue.key, how, command.author)

    return store


async def _resolve(
    command: CommandContext, issue: PlanIssue, record: PlanRecord, drafted: Plan | None
) -> ResolvedPlan:
    """The plan as it stands: the issue's block, else the draft, else what was adopted before."""
    context, block = command.context, await issue.read_block()
    if block.problems:
        raise Declined(replies.unreadable(block.problems))
    plan, resolved = block.plan or drafted, record.resolved
    if plan and not (resolved and resolved.text == plan_to_yaml(plan)):
        unseen = block.plan is not None and not _was_seen(command, record, plan)
        if unseen:
            await _require_trusted(issue, {command.repo})
        deciding = partial(resolve_plan, plan, command.thread, command.author, context.snapshot)
        found = await context.resolver.decide(deciding)
        if not isinstance(found, ResolvedPlan):
            raise Declined(replies.bad_references(found, command.names))
        if unseen:
            await _require_trusted(issue, affected_repos(context, record.resolved, found))
        resolved = replace(found, drafted=block.plan is None)
    if resolved is None:
        raise Declined(replies.no_plan(has_draft=record.draft is not None))
    if resolved.channel not in context.snapshot.project.channels:
        raise Declined(replies.channel_gone(resolved.channel))
    if len(context.stored_rules) - len(record.binding) + len(resolved.rules) > MOST_COMMANDED_RULES:
        raise Declined(too_many_rules(MOST_COMMANDED_RULES))
    await command.require_write(affected_repos(context, record.resolved, resolved))
    return resolved


def _was_seen(command: CommandContext, record: PlanRecord, plan: Plan) -> bool:
    """Whether the bot knew this block before the command, so that its author could have too."""
    seen = record.seen
    if seen is None or seen.digest != text_digest(plan_to_yaml(plan)):
        return False
    # GitHub gives the comment's time in whole seconds.
    return seen.at < command.at + timedelta(seconds=1)


async def _require_trusted(issue: PlanIssue, repos: set[RepoId]) -> None:
    """Someone with less access than the commander could change the block just after the command."""
    if not await issue.editors_may_write(repos):
        raise Declined(replies.BLOCK_CHANGED)


def _with_plan_rules(context: ProjectContext, issue: PullKey, record: PlanRecord) -> ProjectContext:
    """The train pins a unit's rules, so it must see those that are stored with the entries."""
    rulebook = context.snapshot.rulebook
    others = (rule for rule in rulebook.index.rules if not updates.is_rule_of_plan(rule, issue))
    rulebook = replace(rulebook, index=RuleIndex([*others, *record.binding]))
    return replace(context, snapshot=replace(context.snapshot, rulebook=rulebook))


async def sign_off(command: CommandContext, args: commands.SignOffCommand) -> Accepted:
    if command.is_pull:
        return await train.sign_off(command, args)
    _, record = await _load(command)
    resolved, result = record.resolved, record.result
    if resolved is None or record.closed:
        raise Declined(replies.NOTHING_ADOPTED)
    item = resolved.checklist_item(args.name)
    if result is None:
        return await _sign_candidate(command, args.name, item)
    if item is None:
        raise Declined(replies.no_such_item(args.name, resolved.checklist))
    if signer := record.signer(item):
        raise Declined(replies.signed_already(item, signer))
    if result.at.replace(microsecond=0) > command.at:
        raise Declined(replies.COMMITS_CHANGED)
    context = await with_step_pulls(command.context, resolved)
    reader = ProgressReader(context, command.lease.database, command.thread, resolved)
    if not await reader.result_holds(result):
        raise Declined(replies.COMMITS_CHANGED)
    await command.require_write(affected_repos(command.context, resolved))
    signature = ChecklistSignOff(item, result.identity, command.author)

    def sign(now: PlanRecord) -> PlanRecord:
        return replace(now, signatures=(*now.signatures, signature))

    accepted = _accept(command, replies.signed(item, sign(record), command.names), sign)
    cause = Cause(ReasonCode.SIGN_OFF, names=(item,), written_in=command.repo)
    steps = tuple(it.key for it in resolved.steps if isinstance(it.key, PullKey))
    event = TrainEvent(EventKind.SIGNED_OFF, cause=cause, by=command.author, about=steps)

    async def store(connection: AsyncConnection) -> None:
        assert accepted.effect
        await accepted.effect(connection)
        await train_history.record(connection, command.context.home, event, command.at)

    return replace(accepted, effect=store)


async def _sign_candidate(command: CommandContext, name: str, item: str | None) -> Accepted:
    now = await enqueue.load_train(command)
    targets = dict(now.targets)
    tested = [
        (it.entry, now.entries_in(it.candidate))
        for it in list_positions(now, targets)
        if it.candidate and _is_from_plan(command, it.entry)
    ]
    gates = {gate.casefold() for target in targets.values() for gate in target.sign_offs}
    if not tested or (item and name.casefold() not in gates):
        raise Declined(replies.not_landed_yet(name))
    # Of a plan that lands in stages, the first is meant.
    first = [entry for entry, held in tested if lands_at_once(held, targets)] or [tested[0][0]]
    return await train.sign_candidate(command, {it for entry in first for it in entry.pulls}, name)


async def cancel(command: CommandContext, args: commands.CancelCommand) -> Accepted:
    if command.is_pull:
        return await train.cancel(command, args)
    now = await enqueue.load_train(command)
    ours = [entry for entry in now.entries if _is_from_plan(command, entry)]
    entries = [entry for entry in ours if not queueing.is_irreversible(now, entry)]
    if not entries:
        raise Declined(train_replies.TOO_LATE if ours else train_replies.NOT_QUEUED)
    await command.require_write(pull.repo for entry in entries for pull in entry.pulls)

    def take_off(now: Train) -> TrainUpdate:
        enqueue.require_not_landing(now, [pull for entry in entries for pull in entry.pulls])
        return updates.dequeue_plan(now, command.thread, command.author)

    reply = train_replies.cancelled(entries, now, False, command.names)
    return Accepted(reply, partial(update_and_wake_train, context=command.context, change=take_off))


def _is_from_plan(command: CommandContext, entry: QueueEntry) -> bool:
    return entry.plan == queue_group(command.thread)
