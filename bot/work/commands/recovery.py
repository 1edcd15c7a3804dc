"""Brings back what commands did, from the bot's replies, after the store was lost or restored."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from sqlalchemy.ext.asyncio import AsyncConnection

from bot.github import comments, issues
from bot.github.errors import NotFound, TransientRefusal
from bot.parsing import parse
from bot.report import replies
from bot.store import plans, trains
from bot.store.command_posts import CommandPost, PostState
from bot.store.copies import issue_copies
from bot.work import receipts
from bot.work.commands.handlers import HANDLERS
from bot.work.commands.ordering import require_in_order
from bot.work.commands.overrides import end_replaced_override, forget_override
from bot.work.commands.rules import declare, forget
from bot.work.context.loader import ProjectContext
from bot.work.failures import GitDown, report_unless_git_down
from bot.work.plans.updates import update_plan
from bot.work.releases.restoring import restore_release
from bot.work.train.commands import new_freeze, store_freezes
from bot.work.train.failure_receipts import FAILED, QUEUED_AGAIN, restore_failure
from bot.work.train.updates import TrainChange, update_and_wake_train
from bot.work.triggers.command import CommandContext
from bot.work.triggers.trigger import Accepted, Declined
from bot.work.twins.targets import add_channel
from rules.keys import Branch, PullKey, RepoId
from rules.language import commands
from rules.language.commands import Command, is_restriction
from rules.language.comments import ParsedCommand, command_lines, parse_comment
from rules.plans.adoption import adopt_plan, resolve_plan
from rules.plans.parser import parse_plan
from rules.plans.record import ResolvedPlan, queue_group
from rules.project import branches_of
from rules.train import queueing
from rules.train.causes import Cause, ReasonCode
from rules.train.channel_renames import find_successors, replay_freezes, replay_unfreeze
from rules.train.entries import QueueEntry
from rules.train.events import TrainUpdate
from rules.train.state import BranchHold, Train
from rules.train.untested import pause_in_case
from rules.vocabulary import Declaration, RuleKind

_DECLARATIONS = commands.DeclareCommand | commands.ForgetCommand | commands.UnholdCommand
_RULES = _DECLARATIONS | commands.OverrideCommand | commands.ForgetOverrideCommand
_FREEZES = commands.FreezeCommand | commands.UnfreezeCommand
_QUEUE = (
    commands.AddCommand | commands.ForceCommand | commands.RetryCommand | commands.CancelCommand
)
_AUDITS = commands.AuditCommand | commands.NoteCommand
_PLANS = commands.AdoptCommand | commands.RunCommand
_ANSWERED_LATER = (
    *(commands.PortCommand, commands.SyncCommand, commands.RevertCommand),
    *(commands.ResolveCommand, commands.RotateCommand),
)
"""The twins lane answers these once it has done the work."""


async def apply_effect(
    connection: AsyncConnection, command: CommandContext, request: ParsedCommand, outcome: Accepted
) -> str | None:
    """Store a command's effect. Returns what the receipt is to say of it, if it lasts."""
    args, context, home = request.command, command.context, command.context.home
    compares = isinstance(args, _FREEZES | commands.CancelCommand)
    before = await trains.lock(connection, home) if compares else None
    if outcome.effect:
        await outcome.effect(connection)
    if before:
        after = await trains.get(connection, home)
        if isinstance(args, commands.CancelCommand):
            released = _unlanded_pulls(before) - _unlanded_pulls(after)
            keys = json.dumps([(it.repo, it.number) for it in released])
            return receipts.UNQUEUE + (f"\n{receipts.RELEASED} {keys}" if released else "")
        changed = {each.channel for each in set(before.freezes) ^ set(after.freezes)}
        why = args.why if isinstance(args, commands.FreezeCommand) else None
        return receipts.freeze_entry(context, command.repo, min(changed), why) if changed else None
    meaning = f"\n{outcome.meaning}" if outcome.meaning else ""
    if isinstance(args, _PLANS):
        resolved = (await plans.get(connection, command.thread)).resolved
        return f"{request.text}{meaning}\n{resolved.text}" if resolved else None
    if isinstance(args, _QUEUE):
        return receipts.UNQUEUE + meaning
    return request.text + meaning if isinstance(args, _RULES | _AUDITS) else None


def _unlanded_pulls(train: Train) -> set[PullKey]:
    return {pull for hold in train.branch_holds for pull in hold.owed}


async def reconcile_with_replies(
    context: ProjectContext, post: CommandPost, *, begun: bool
) -> CommandPost:
    """The post as it is to be treated, given the bot's replies and reactions to it on GitHub."""
    if post.state is PostState.RECEIPT:
        return post
    api, own = context.resolver.api(post.repo), await context.resolver.login()
    # A press is dated by its delivery, which may be a repeat.
    since = None if post.kind == "button" else post.posted_at
    try:
        listed = await comments.list_on(api, post.number, since=since)
    except NotFound as error:
        if await issues.get(api, post.number):
            raise TransientRefusal.of(error) from None
        listed = []
    answers = [
        await receipts.verify_receipt(api, each, sent)
        for each in listed
        if (sent := receipts.parse_bot_comment(each, own)) and sent.answers == (post.kind, post.id)
        # A port is answered on its own, perhaps before the comment's next command has run.
        if sent.marker.startswith("reply-") or not begun
    ]
    if receipt := next((each.receipt for each in answers if each.receipt), None):
        return _as_receipt(post, receipt.entries_in(post.repo))
    if any(_answers_original(receipts.parse_bot_comment(each, own), post) for each in listed):
        return _as_receipt(post, [])  # That one runs by itself.
    itself = next((it for it in listed if ("comment", it.id) == (post.kind, post.id)), None)
    has_reactions = itself and itself.reaction_count
    given = await comments.reactions_by(api, post.id, own) if has_reactions else set()
    if not (answers or given) or (post.state is PostState.ANSWERED and "+1" not in given):
        return post
    lines = await parse(command_lines, post.body)
    accepted = "+1" in given and post.state is not PostState.EDITED
    if accepted and itself and not (await comments.last_edit(api, itself.node_id)).at:
        unanswered = [] if answers else [f"{receipts.UNANSWERED}\n{line}" for line in lines]
        return _as_receipt(post, [*lines, *unanswered])
    return replace(post, state=PostState.ANSWERED, body="\n".join(lines))


def _as_receipt(post: CommandPost, entries: Sequence[str]) -> CommandPost:
    return replace(post, state=PostState.RECEIPT, body=json.dumps(entries), added=None)


def _answers_original(sent: receipts.BotComment | None, post: CommandPost) -> bool:
    """Whether it answered the post before a transfer, which may give comments new ids."""
    receipt = sent.receipt if sent else None
    if receipt is None or not receipt.was_transferred(post.repo):
        return False
    return (receipt.author, receipt.at) == (post.author, post.posted_at)


async def replay_receipt_entry(command: CommandContext, entry: str) -> Accepted:
    """Runs one entry of a receipt again. It was accepted then, so only a problem gets a reply."""
    line, _, meaning = entry.partition("\n")
    if line.startswith(receipts.TRANSFERRED):
        # Its author's access and its `#1` were those of that place.
        repo, number = map(int, line.split()[1:])
        if repo not in command.context.copy.repos:
            return Accepted("")
        post = replace(command.post, repo=RepoId(repo), number=number)
        command = CommandContext.of(command.context, command.lease, post)
        return await replay_receipt_entry(command, meaning)
    if line == receipts.RELEASE:
        return await restore_release(command, meaning)
    if line == receipts.UNANSWERED:
        was_lost = isinstance(await _parse_line(command, meaning), _ANSWERED_LATER)
        return Accepted(replies.not_restored(meaning, held=False) if was_lost else "")
    args = await _parse_line(command, line)
    try:
        if args is None:
            raise Declined("")
        return await _replay(command, args, meaning)
    except Exception as error:
        if not isinstance(error, Declined):
            report_unless_git_down(error, "command")
    if args is None or is_restriction(args) or isinstance(args, _PLANS):
        return await _hold_for_review(command, args, line)
    return Accepted("")


async def _parse_line(command: CommandContext, line: str) -> Command | None:
    scope = command.snapshot.membership.scope(command.repo)
    requests = (await parse(parse_comment, line, scope)).requests
    return requests[0].command if requests else None


async def _replay(command: CommandContext, args: Command, meaning: str) -> Accepted:
    if isinstance(args, _QUEUE | _PLANS) and meaning.startswith((FAILED, QUEUED_AGAIN)):
        return await _replay_with_failure(command, args, meaning)
    if isinstance(args, _QUEUE):
        then = _restrict_branches(command, meaning) if meaning else TrainUpdate
        return await _unqueue(command, then)
    if isinstance(args, commands.PortCommand) and meaning:
        new = Branch(command.repo, meaning)
        return Accepted("", partial(add_channel, context=command.context, new=new))
    if isinstance(args, commands.OverrideCommand):
        return end_replaced_override(command)
    if isinstance(args, commands.ForgetOverrideCommand):
        with suppress(Declined):  # A new store has no override to forget.
            return replace(await forget_override(command, args), reply="")
        return Accepted("")
    if isinstance(args, _PLANS):
        return await _adopt(command, meaning)
    if not isinstance(args, _RULES | _FREEZES | _AUDITS):
        return Accepted("")
    await require_in_order(command, args)
    if isinstance(args, _FREEZES) and meaning:
        return _freeze_or_unfreeze(command, args, meaning)
    if isinstance(args, commands.ForgetCommand):
        merged = [PullKey(*each) for each in json.loads(meaning or "[]")]
        return replace(await forget(command, args, merged), reply="")
    return replace(await HANDLERS[type(args)](command, args), reply="")


def _freeze_or_unfreeze(command: CommandContext, args: _FREEZES, meaning: str) -> Accepted:
    """If no channel has the frozen one's name or branch, any may be it, so all are frozen."""
    context, project, repo = command.context, command.snapshot.project, command.repo
    former, stop = receipts.parse_freeze_entry(repo, meaning)
    if isinstance(args, commands.UnfreezeCommand):
        thaw = partial(replay_unfreeze, former=former, repo=repo, project=project)
        return Accepted("", partial(update_and_wake_train, context=context, change=thaw))
    name, branch = former
    found = [it.name for it in find_successors((name, stop.branch if stop else branch), project)]
    why = args.why if found else replies.restored_freeze_reason(name)
    names, cause = found or list(project.channels), stop and replace(stop, pull=command.pull_key)
    freezes = (new_freeze(command, each, why) for each in names)
    wanted = [replace(each, cause=cause, restored=frozenset([former])) for each in freezes]
    freeze = partial(replay_freezes, wanted=wanted)
    return Accepted("", partial(store_freezes, command, names, freeze))


async def _hold_for_review(command: CommandContext, args: Command | None, line: str) -> Accepted:
    """Holds what a command blocked that cannot be replayed, until a maintainer has looked."""
    declared = args.rules if isinstance(args, commands.DeclareCommand) else ()
    subjects = {rule.subject for rule in declared} or {None}
    if command.pull is None or not command.pull.is_open:
        subjects -= {None}
    if not subjects:
        return Accepted("" if declared else replies.not_restored(line, held=False))
    holds = (Declaration(RuleKind.HOLD, each, why=replies.NOT_RESTORED) for each in subjects)
    try:
        held = await declare(command, commands.DeclareCommand(tuple(holds)))
    except (Declined, GitDown):
        return Accepted(replies.not_restored(line, held=False))
    return replace(held, reply=replies.not_restored(line, held=True))


async def _replay_with_failure(command: CommandContext, args: Command, meaning: str) -> Accepted:
    """The meaning's first line records a failure in the train, or its end."""
    failure, _, rest = meaning.partition("\n")
    replayed = await _replay(command, args, rest)

    async def effect(connection: AsyncConnection) -> None:
        if replayed.effect:
            await replayed.effect(connection)
        await restore_failure(command.context, command.author, failure, connection)

    return replace(replayed, effect=effect)


async def _unqueue(command: CommandContext, then: TrainChange) -> Accepted:
    """Drops the stored entry, which is older than something that has happened to it since."""
    cause, by = Cause(ReasonCode.CANCELLED, pull=command.pull_key), command.author

    def outdated(train: Train) -> list[QueueEntry]:
        return [
            entry
            for entry in train.entries
            if command.thread in entry.pulls or entry.plan == queue_group(command.thread)
            if not queueing.is_irreversible(train, entry)
        ]

    def drop(train: Train) -> TrainUpdate:
        update = TrainUpdate(train)
        for entry in outdated(train):
            update = update.then(partial(queueing.drop, entry=entry, cause=cause, by=by))
        return update.then(then)

    async with command.lease.database.reading() as connection:
        leaves = outdated(await trains.get(connection, command.context.home))
    effect = partial(update_and_wake_train, context=command.context, change=drop)
    return Accepted(replies.UNQUEUED_BY_RESTORE if leaves else "", effect)


def _restrict_branches(command: CommandContext, meaning: str) -> TrainChange:
    """What a landing left: a hold if it stopped halfway, a pause if it was forced.

    The train ends the one if the rest has landed, and the other once the tips have passed.
    """
    word, _, value = meaning.partition(" ")
    snapshot, key = command.snapshot, command.thread

    def hold(train: Train) -> TrainUpdate:
        name, repos = json.loads(value)
        pull, channels = snapshot.pull(key), snapshot.project.channels
        if pull is None or pull.has_merged or key in _unlanded_pulls(train):
            return TrainUpdate(train)
        meant = [channels[name]] if name in channels else snapshot.project.channels_of(pull.base)
        pairs = (pair for channel in meant for pair in channel.branches.items())
        branches = frozenset(Branch(*pair) for pair in pairs if pair[0] in repos)
        holds = (*train.branch_holds, BranchHold(branches, frozenset([key])))
        return TrainUpdate(replace(train, branch_holds=holds))

    def release(train: Train) -> TrainUpdate:
        settled = (PullKey(*each) for each in json.loads(value))
        return queueing.release_holds(train, settled, command.author)

    def pause(train: Train) -> TrainUpdate:
        (name, repos), channels = json.loads(value), snapshot.project.channels
        meant = [channels[name]] if name in channels else channels.values()
        branches = {branch for branch in branches_of(meant) if branch.repo in repos}
        return pause_in_case(train, branches, [key])

    return {receipts.HELD: hold, receipts.UNTESTED: pause}.get(word, release)


async def _adopt(command: CommandContext, text: str) -> Accepted:
    context, issue = command.context, command.thread
    async with command.lease.database.reading() as connection:
        copy = await issue_copies.get(connection, issue.repo, issue.number)
    if copy is None or not copy.is_open:
        return Accepted("")
    if text == receipts.ENDED:
        end = partial(adopt_plan, resolved=None)
        return Accepted("", lambda it: update_plan(it, context, issue, end))
    scope = context.snapshot.membership.scope(issue.repo)
    plan = (await parse(parse_plan, f"```merge-train\n{text}```", scope)).plan
    if plan is None:
        raise Declined("")
    resolve = partial(resolve_plan, plan, issue, command.author, context.snapshot)
    found = await context.resolver.decide(resolve)
    if not isinstance(found, ResolvedPlan):
        raise Declined("")
    resolved = replace(found, drafted=(await parse(parse_plan, copy.body, scope)).plan is None)
    how = partial(adopt_plan, resolved=resolved)
    return Accepted("", lambda it: update_plan(it, context, issue, how, command.author))
