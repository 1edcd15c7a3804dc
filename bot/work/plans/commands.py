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
from rules.language.commands import Adopt, Cancel, DraftPlan, Run, SignOff
from rules.plans.adopting import adopted, resolve
from rules.plans.drafting import draft_plan
from rules.plans.plan import Plan
from rules.plans.progress import StepState, locate_steps
from rules.plans.record import Record, Signature, Terms, digest, group_of
from rules.plans.writing import plan_yaml
from rules.rulebook.rule import RuleIndex
from rules.train import queueing
from rules.train.batching import goes_whole
from rules.train.events import Update
from rules.train.places import places
from rules.train.state import Entry, Train

_ROOM_FOR_A_DRAFT = GITHUB_TEXT_BYTES - 1000


def _issue(call: CommandContext) -> PullKey:
    return PullKey(call.post.repo, call.post.number)


async def _load(call: CommandContext) -> tuple[IssueCopy, Record]:
    async with call.lease.database.reading() as connection:
        copy = await issue_copies.get(connection, call.post.repo, call.post.number)
        record = await plans.get(connection, _issue(call))
    if call.post.is_pull or copy is None or not copy.is_open:
        raise Declined(replies.only_in_an_open_issue())
    return copy, record


def _accept(call: CommandContext, reply: str, how: Callable[[Record], Record]) -> Accepted:
    return Accepted(reply, lambda c: keeping.change(c, call.view, _issue(call), how))


async def draft(call: CommandContext, asked: DraftPlan) -> Accepted:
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


async def adopt(call: CommandContext, asked: Adopt) -> Accepted:
    copy, record = await _load(call)
    terms = await _terms(call, copy, record, record.draft)
    store_terms = await _adoption(call, copy, terms)

    async def store(connection: AsyncConnection) -> None:
        await store_terms(connection)
        # Asking again brings back a comment that someone deleted or edited.
        await posted.forget(connection, PostedKey(copy.repo, f"#{copy.number}", COMMENT))
        await wake(connection, "plans", call.view.home)

    return Accepted(replies.adopted(terms), store)


async def run(call: CommandContext, asked: Run) -> Accepted:
    copy, record = await _load(call)
    issue, terms = _issue(call), await _terms(call, copy, record, None)
    view = _bound_by(await with_steps(call.view, terms), issue, adopted(record, terms))
    bound = replace(call, view=view)
    steps = await view.resolver.decide(partial(locate_steps, terms, view.snapshot))
    pulls = [pull for step in steps for pull in step.pulls]
    left_out = [step for step in steps if step.state in (StepState.MOVED, StepState.MISSING)]
    moved = {step.key for step in left_out if step.state is StepState.MOVED}
    entries = await entries_for(bound, pulls, EnqueueOptions(group=group_of(issue)))
    # A unit would bring a member along at a head that the plan does not want.
    barred = [entry for entry in entries if not entry.pulls.isdisjoint(moved)]
    entries = [entry for entry in entries if entry not in barred]
    queued = await train.queue(bound, entries) if entries else Accepted("")
    wanted = {pull for entry in entries for pull in entry.pulls}
    store_terms = await _adoption(call, copy, terms)

    async def store(connection: AsyncConnection) -> None:
        await store_terms(connection)
        rest = partial(keeping.unqueue, issue=issue, by=call.post.author, keeping=wanted)
        await command(connection, view, rest)
        if queued.effect:
            await queued.effect(connection)

    return Accepted(replies.running(queued.reply, left_out, barred, bound.names), store)


async def _adoption(
    call: CommandContext, copy: IssueCopy, terms: Terms
) -> Callable[[AsyncConnection], Awaitable[None]]:
    """Parses the issue now, so that no transaction waits for that."""
    block = await authority.block_of(call.view, copy)

    async def store(connection: AsyncConnection) -> None:
        if block.plan:
            await plans.vouch(connection, _issue(call), copy.body)
        await keeping.change(
            connection, call.view, _issue(call), partial(adopted, terms=terms), call.post.author
        )

    return store


async def _terms(
    call: CommandContext, copy: IssueCopy, record: Record, drafted: Plan | None
) -> Terms:
    """The plan as it stands: the issue's block, else the draft, else what was adopted before."""
    view, block = call.view, await authority.block_of(call.view, copy)
    if block.problems:
        raise Declined(replies.unreadable(block.problems))
    plan, terms = block.plan or drafted, record.terms
    if plan and not (terms and terms.text == plan_yaml(plan)):
        unseen = block.plan is not None and not _was_seen(call, record, plan)
        if unseen:
            await _require_trusted(call, copy, {copy.repo})
        deciding = partial(resolve, plan, _issue(call), call.post.author, view.snapshot)
        found = await view.resolver.decide(deciding)
        if not isinstance(found, Terms):
            raise Declined(replies.bad_references(found, call.names))
        if unseen:
            await _require_trusted(call, copy, authority.touched(view, record.terms, found))
        terms = replace(found, drafted=block.plan is None)
    if terms is None:
        raise Declined(replies.no_plan(has_draft=record.draft is not None))
    if terms.channel not in view.snapshot.project.channels:
        raise Declined(replies.channel_gone(terms.channel))
    if len(view.stored_rules) - len(record.binding) + len(terms.rules) > MOST_COMMANDED_RULES:
        raise Declined(too_many_rules(MOST_COMMANDED_RULES))
    await call.require_write(authority.touched(view, record.terms, terms))
    return terms


def _was_seen(call: CommandContext, record: Record, plan: Plan) -> bool:
    """Whether the bot knew this block before the command, so that its author could have too."""
    seen = record.seen
    if seen is None or seen.digest != digest(plan_yaml(plan)):
        return False
    # GitHub gives the comment's time in whole seconds.
    return seen.at < call.post.posted_at + timedelta(seconds=1)


async def _require_trusted(call: CommandContext, copy: IssueCopy, repos: set[RepoId]) -> None:
    """Someone with less access than the commander could change the block just after the command."""
    if not await authority.speaks_for(call.view, copy, repos):
        raise Declined(replies.unseen_block())


def _bound_by(view: ProjectContext, issue: PullKey, record: Record) -> ProjectContext:
    """The train pins a unit's rules, so it must see those that are stored with the entries."""
    gathered = view.snapshot.gathered
    others = (rule for rule in gathered.book.rules if not keeping.is_from(rule, issue))
    gathered = replace(gathered, book=RuleIndex([*others, *record.binding]))
    return replace(view, snapshot=replace(view.snapshot, gathered=gathered))


async def sign_off(call: CommandContext, asked: SignOff) -> Accepted:
    if call.post.is_pull:
        return await train.sign_off(call, asked)
    _, record = await _load(call)
    terms, result = record.terms, record.result
    if terms is None or record.closed:
        raise Declined(replies.nothing_adopted())
    item = terms.checklist_item(asked.name)
    if result is None:
        return await _sign_candidate(call, asked.name, item)
    if item is None:
        raise Declined(replies.no_such_item(asked.name, terms.checklist))
    if signer := record.signer(item):
        raise Declined(replies.signed_already(item, signer))
    newer = result.at.replace(microsecond=0) > call.post.posted_at
    if newer or not await finishing.stands(await with_steps(call.view, terms), terms, result):
        raise Declined(replies.other_commits())
    await call.require_write(authority.touched(call.view, terms))
    signature = Signature(item, result.identity, call.post.author)

    def sign(now: Record) -> Record:
        return replace(now, signatures=(*now.signatures, signature))

    return _accept(call, replies.signed(item, sign(record), call.names), sign)


async def _sign_candidate(call: CommandContext, name: str, item: str | None) -> Accepted:
    now = await train.current(call)
    tracks = dict(now.tracks)
    tested = [
        (it.entry, now.entries_in(it.candidate))
        for it in places(now, tracks)
        if it.candidate and _is_ours(call, it.entry)
    ]
    gates = {gate.casefold() for track in tracks.values() for gate in track.sign_offs}
    if not tested or (item and name.casefold() not in gates):
        raise Declined(replies.not_landed_yet(name))
    # Of a plan that lands in stages, the first is meant.
    first = [entry for entry, held in tested if goes_whole(held, tracks)] or [tested[0][0]]
    return await train.sign_candidate(call, {it for entry in first for it in entry.pulls}, name)


async def cancel(call: CommandContext, asked: Cancel) -> Accepted:
    if call.post.is_pull:
        return await train.cancel(call, asked)
    now = await train.current(call)
    ours = [entry for entry in now.entries if _is_ours(call, entry)]
    entries = [entry for entry in ours if not queueing.is_committed(now, entry)]
    if not entries:
        raise Declined(train_replies.too_late() if ours else train_replies.not_queued())
    await call.require_write(pull.repo for entry in entries for pull in entry.pulls)

    def take_off(now: Train) -> Update:
        train.require_in_time(now, [pull for entry in entries for pull in entry.pulls])
        return keeping.unqueue(now, _issue(call), call.post.author)

    reply = train_replies.cancelled(entries, now, False, call.names)
    return Accepted(reply, lambda connection: command(connection, call.view, take_off))


def _is_ours(call: CommandContext, entry: Entry) -> bool:
    return entry.group == group_of(_issue(call))
