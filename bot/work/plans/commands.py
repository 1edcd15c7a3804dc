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
from bot.store import plans, posted
from bot.store.copies import issue_copies
from bot.store.copies.issue_copies import IssueCopy
from bot.store.posted import PostedKey
from bot.store.work import wake
from bot.work.commands.call import Accepted, CommandContext, Declined
from bot.work.commands.declaring import MOST_COMMANDED_RULES
from bot.work.context import ProjectContext
from bot.work.plans import authority, finishing, keeping
from bot.work.plans.lane import COMMENT
from bot.work.plans.surveying import with_steps
from bot.work.train import commands as train
from bot.work.train.recording import command
from bot.work.train.requests import EnqueueOptions, entries_for
from rules.keys import PullKey, RepoId
from rules.language.commands import (
    AdoptCommand,
    CancelCommand,
    PlanCommand,
    RunCommand,
    SignOffCommand,
)
from rules.plans.adoption import adopt_plan, resolve_plan
from rules.plans.drafts import draft_plan
from rules.plans.plan import Plan, plan_to_yaml
from rules.plans.progress import StepState, locate_steps
from rules.plans.record import ChecklistSignOff, PlanRecord, ResolvedPlan, digest, queue_group
from rules.rulebook.rule import RuleIndex
from rules.train import queueing
from rules.train.batching import lands_at_once
from rules.train.events import TrainUpdate
from rules.train.positions import list_positions
from rules.train.state import QueueEntry, Train

_ROOM_FOR_A_DRAFT = GITHUB_TEXT_BYTES - 1000


def _issue(call: CommandContext) -> PullKey:
    return PullKey(call.post.repo, call.post.number)


async def _load(call: CommandContext) -> tuple[IssueCopy, PlanRecord]:
    async with call.lease.database.reading() as connection:
        copy = await issue_copies.get(connection, call.post.repo, call.post.number)
        record = await plans.get(connection, _issue(call))
    if call.post.is_pull or copy is None or not copy.is_open:
        raise Declined(replies.only_in_an_open_issue())
    return copy, record


def _accept(call: CommandContext, reply: str, how: Callable[[PlanRecord], PlanRecord]) -> Accepted:
    return Accepted(reply, lambda c: keeping.change(c, call.view, _issue(call), how))


async def draft(call: CommandContext, asked: PlanCommand) -> Accepted:
    copy, _ = await _load(call)
    block = await authority.block_of(call.view, copy)
    if block.plan or block.problems:
        raise Declined(replies.has_a_block())
    found = await parse(
        draft_plan, copy.body, call.view.snapshot.membership, copy.repo, asked.channel
    )
    if found.problems:
        raise Declined(replies.unreadable(found.problems))
    if not (found.plan.steps or found.plan.rules or found.plan.exclusions):
        raise Declined(replies.nothing_to_draft())
    reply = replies.drafted(found)
    if len(reply.encode()) > _ROOM_FOR_A_DRAFT:  # Nobody should adopt what they cannot see.
        raise Declined(replies.draft_too_long())
    return _accept(call, reply, lambda record: replace(record, draft=found.plan))


async def adopt(call: CommandContext, asked: AdoptCommand) -> Accepted:
    copy, record = await _load(call)
    resolved = await _terms(call, copy, record, record.draft)
    store_terms = await _adoption(call, copy, resolved)

    async def store(connection: AsyncConnection) -> None:
        await store_terms(connection)
        # Asking again brings back a comment that someone deleted or edited.
        await posted.forget(connection, PostedKey(copy.repo, f"#{copy.number}", COMMENT))
        await wake(connection, "plans", call.view.home)

    return Accepted(replies.adopted(resolved), store)


async def run(call: CommandContext, asked: RunCommand) -> Accepted:
    copy, record = await _load(call)
    issue, resolved = _issue(call), await _terms(call, copy, record, None)
    view = _bound_by(await with_steps(call.view, resolved), issue, adopt_plan(record, resolved))
    bound = replace(call, view=view)
    steps = await view.resolver.decide(partial(locate_steps, resolved, view.snapshot))
    pulls = [pull for step in steps for pull in step.pulls]
    left_out = [step for step in steps if step.state in (StepState.MOVED, StepState.MISSING)]
    moved = {step.key for step in left_out if step.state is StepState.MOVED}
    entries = await entries_for(bound, pulls, EnqueueOptions(group=queue_group(issue)))
    # A unit would bring a member along at a head that the plan does not want.
    barred = [entry for entry in entries if not entry.pulls.isdisjoint(moved)]
    entries = [entry for entry in entries if entry not in barred]
    queued = await train.queue(bound, entries) if entries else Accepted("")
    wanted = {pull for entry in entries for pull in entry.pulls}
    store_terms = await _adoption(call, copy, resolved)

    async def store(connection: AsyncConnection) -> None:
        await store_terms(connection)
        rest = partial(keeping.unqueue, issue=issue, by=call.post.author, keeping=wanted)
        await command(connection, view, rest)
        if queued.effect:
            await queued.effect(connection)

    return Accepted(replies.running(queued.reply, left_out, barred, bound.names), store)


async def _adoption(
    call: CommandContext, copy: IssueCopy, resolved: ResolvedPlan
) -> Callable[[AsyncConnection], Awaitable[None]]:
    """Parses the issue now, so that no transaction waits for that."""
    block = await authority.block_of(call.view, copy)

    async def store(connection: AsyncConnection) -> None:
        if block.plan:
            await plans.mark_text_adopted(connection, _issue(call), copy.body)
        await keeping.change(
            connection,
            call.view,
            _issue(call),
            partial(adopt_plan, resolved=resolved),
            call.post.author,
        )

    return store


async def _terms(
    call: CommandContext, copy: IssueCopy, record: PlanRecord, drafted: Plan | None
) -> ResolvedPlan:
    """The plan as it stands: the issue's block, else the draft, else what was adopted before."""
    view, block = call.view, await authority.block_of(call.view, copy)
    if block.problems:
        raise Declined(replies.unreadable(block.problems))
    plan, resolved = block.plan or drafted, record.resolved
    if plan and not (resolved and resolved.text == plan_to_yaml(plan)):
        unseen = block.plan is not None and not _was_seen(call, record, plan)
        if unseen:
            await _require_trusted(call, copy, {copy.repo})
        deciding = partial(resolve_plan, plan, _issue(call), call.post.author, view.snapshot)
        found = await view.resolver.decide(deciding)
        if not isinstance(found, ResolvedPlan):
            raise Declined(replies.bad_references(found, call.names))
        if unseen:
            await _require_trusted(call, copy, authority.touched(view, record.resolved, found))
        resolved = replace(found, drafted=block.plan is None)
    if resolved is None:
        raise Declined(replies.no_plan(has_draft=record.draft is not None))
    if resolved.channel not in view.snapshot.project.channels:
        raise Declined(replies.channel_gone(resolved.channel))
    if len(view.stored_rules) - len(record.binding) + len(resolved.rules) > MOST_COMMANDED_RULES:
        raise Declined(too_many_rules(MOST_COMMANDED_RULES))
    await call.require_write(authority.touched(view, record.resolved, resolved))
    return resolved


def _was_seen(call: CommandContext, record: PlanRecord, plan: Plan) -> bool:
    """Whether the bot knew this block before the command, so that its author could have too."""
    seen = record.seen
    if seen is None or seen.digest != digest(plan_to_yaml(plan)):
        return False
    # GitHub gives the comment's time in whole seconds.
    return seen.at < call.post.posted_at + timedelta(seconds=1)


async def _require_trusted(call: CommandContext, copy: IssueCopy, repos: set[RepoId]) -> None:
    """Someone with less access than the commander could change the block just after the command."""
    if not await authority.speaks_for(call.view, copy, repos):
        raise Declined(replies.block_changed())


def _bound_by(view: ProjectContext, issue: PullKey, record: PlanRecord) -> ProjectContext:
    """The train pins a unit's rules, so it must see those that are stored with the entries."""
    rulebook = view.snapshot.rulebook
    others = (rule for rule in rulebook.index.rules if not keeping.is_from(rule, issue))
    rulebook = replace(rulebook, index=RuleIndex([*others, *record.binding]))
    return replace(view, snapshot=replace(view.snapshot, rulebook=rulebook))


async def sign_off(call: CommandContext, asked: SignOffCommand) -> Accepted:
    if call.post.is_pull:
        return await train.sign_off(call, asked)
    _, record = await _load(call)
    resolved, result = record.resolved, record.result
    if resolved is None or record.closed:
        raise Declined(replies.nothing_adopted())
    item = resolved.checklist_item(asked.name)
    if result is None:
        return await _sign_candidate(call, asked.name, item)
    if item is None:
        raise Declined(replies.no_such_item(asked.name, resolved.checklist))
    if signer := record.signer(item):
        raise Declined(replies.signed_already(item, signer))
    newer = result.at.replace(microsecond=0) > call.post.posted_at
    if newer or not await finishing.stands(await with_steps(call.view, resolved), resolved, result):
        raise Declined(replies.commits_changed())
    await call.require_write(authority.touched(call.view, resolved))
    signature = ChecklistSignOff(item, result.identity, call.post.author)

    def sign(now: PlanRecord) -> PlanRecord:
        return replace(now, signatures=(*now.signatures, signature))

    return _accept(call, replies.signed(item, sign(record), call.names), sign)


async def _sign_candidate(call: CommandContext, name: str, item: str | None) -> Accepted:
    now = await train.current(call)
    targets = dict(now.targets)
    tested = [
        (it.entry, now.entries_in(it.candidate))
        for it in list_positions(now, targets)
        if it.candidate and _is_ours(call, it.entry)
    ]
    gates = {gate.casefold() for target in targets.values() for gate in target.sign_offs}
    if not tested or (item and name.casefold() not in gates):
        raise Declined(replies.not_landed_yet(name))
    # Of a plan that lands in stages, the first is meant.
    first = [entry for entry, held in tested if lands_at_once(held, targets)] or [tested[0][0]]
    return await train.sign_candidate(call, {it for entry in first for it in entry.pulls}, name)


async def cancel(call: CommandContext, asked: CancelCommand) -> Accepted:
    if call.post.is_pull:
        return await train.cancel(call, asked)
    now = await train.current(call)
    ours = [entry for entry in now.entries if _is_ours(call, entry)]
    entries = [entry for entry in ours if not queueing.is_committed(now, entry)]
    if not entries:
        raise Declined(train_replies.too_late() if ours else train_replies.not_queued())
    await call.require_write(pull.repo for entry in entries for pull in entry.pulls)

    def take_off(now: Train) -> TrainUpdate:
        train.require_in_time(now, [pull for entry in entries for pull in entry.pulls])
        return keeping.unqueue(now, _issue(call), call.post.author)

    reply = train_replies.cancelled(entries, now, False, call.names)
    return Accepted(reply, lambda connection: command(connection, call.view, take_off))


def _is_ours(call: CommandContext, entry: QueueEntry) -> bool:
    return entry.group == queue_group(_issue(call))
