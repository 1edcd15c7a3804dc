"""Brings back what commands did, from the bot's replies, after the store was lost or restored."""

import json
from dataclasses import replace
from functools import partial

from sqlalchemy.ext.asyncio import AsyncConnection

from bot.github import comments, issues
from bot.github.comments import last_edit
from bot.github.errors import NotFound, TransientRefusal
from bot.parsing import parse
from bot.report import replies
from bot.store import commanded_rules, plans, trains
from bot.store.command_posts import CommandPost, PostDoubt
from bot.store.copies import issue_copies
from bot.work.commands.handlers import HANDLERS
from bot.work.commands.ordering import require_in_order
from bot.work.commands.rules import declare
from bot.work.context import ProjectContext
from bot.work.failures import CutOff, report_unless_cut_off
from bot.work.plans import updates
from bot.work.receipts import (
    ENDED,
    HELD,
    RELEASED,
    TRANSFERRED,
    UNQUEUE,
    BotComment,
    freeze_entry,
    parse_bot_comment,
    parse_freeze_entry,
    verify_receipt,
)
from bot.work.train import updates as recording
from bot.work.train.commands import new_freeze, store_freezes
from bot.work.triggers.command import CommandContext
from bot.work.triggers.trigger import Accepted, Declined
from bot.work.wakeups import wake_project
from rules.keys import Branch, PullKey, RepoId
from rules.language import commands
from rules.language.commands import Command, is_restriction
from rules.language.comments import ParsedCommand, command_lines, parse_comment
from rules.plans.adoption import adopt_plan, resolve_plan
from rules.plans.parser import parse_plan
from rules.plans.record import ResolvedPlan, queue_group
from rules.train import queueing
from rules.train.causes import Cause, ReasonCode
from rules.train.channel_renames import find_successors, replay_freezes, replay_unfreeze
from rules.train.entries import QueueEntry
from rules.train.events import TrainUpdate
from rules.train.state import BranchHold, Train
from rules.vocabulary import Declaration, RuleKind

_RULES = (
    commands.DeclareCommand
    | commands.ForgetCommand
    | commands.UnholdCommand
    | commands.OverrideCommand
)
_FREEZES = commands.FreezeCommand | commands.UnfreezeCommand
_QUEUE = commands.AddCommand | commands.RetryCommand | commands.CancelCommand
_PLANS = commands.AdoptCommand | commands.RunCommand


async def apply_effect(
    connection: AsyncConnection, command: CommandContext, request: ParsedCommand, outcome: Accepted
) -> str | None:
    """Store a command's effect. Returns what the receipt is to say of it, if it lasts."""
    args, home = request.command, command.context.home
    compares = isinstance(args, _FREEZES | commands.CancelCommand)
    before = await trains.lock(connection, home) if compares else None
    if outcome.effect:
        await outcome.effect(connection)
    if before:
        after = await trains.get(connection, home)
        if isinstance(args, commands.CancelCommand):
            released = json.dumps(
                [(it.repo, it.number) for it in _unlanded_pulls(before) - _unlanded_pulls(after)]
            )
            return UNQUEUE if released == "[]" else f"{UNQUEUE}\n{RELEASED} {released}"
        changed = {each.channel for each in set(before.freezes) ^ set(after.freezes)}
        why = args.why if isinstance(args, commands.FreezeCommand) else None
        return freeze_entry(command.context, command.repo, min(changed), why) if changed else None
    if isinstance(args, _PLANS):
        resolved = (await plans.get(connection, _issue(command))).resolved
        return f"{request.text}\n{resolved.text}" if resolved else None
    if isinstance(args, _QUEUE):
        return UNQUEUE
    return request.text if isinstance(args, _RULES) else None


def _unlanded_pulls(train: Train) -> set[PullKey]:
    return {pull for hold in train.holds for pull in hold.owed}


async def reconcile_with_replies(
    context: ProjectContext, post: CommandPost, *, begun: bool
) -> CommandPost:
    """The post as it is to be treated, given what the bot has said or done about it on GitHub."""
    if post.doubt is PostDoubt.RECEIPT:
        return post
    api, own = context.resolver.api(post.repo), await context.resolver.login()
    try:
        listed = await comments.list_on(api, post.number, since=post.posted_at)
    except NotFound as error:
        if await issues.get(api, post.number):
            raise TransientRefusal.of(error) from None
        listed = []
    answers = [
        await verify_receipt(api, each, sent)
        for each in listed
        if (sent := parse_bot_comment(each, own)) and sent.answers == (post.kind, post.id)
        # A port is answered on its own, perhaps before the comment's next command has run.
        if sent.marker.startswith("reply-") or not begun
    ]
    if receipt := next((each.receipt for each in answers if each.receipt), None):
        entries = receipt.entries_in(post.repo)
        return replace(post, doubt=PostDoubt.RECEIPT, body=json.dumps(entries), added=None)
    if any(_answers_original(parse_bot_comment(each, own), post) for each in listed):
        return replace(
            post, doubt=PostDoubt.RECEIPT, body="[]", added=None
        )  # That one runs by itself.
    itself = next((it for it in listed if ("comment", it.id) == (post.kind, post.id)), None)
    given = (
        await comments.reactions_by(api, post.id, own)
        if itself and itself.reaction_count
        else set()
    )
    if post.doubt is PostDoubt.ANSWERED and "+1" not in given:
        return post
    if not (answers or given):
        return post
    lines = await parse(command_lines, post.body)
    accepted = "+1" in given and post.doubt is not PostDoubt.EDITED
    if accepted and itself and not (await last_edit(api, itself.node_id)).at:
        return replace(post, doubt=PostDoubt.RECEIPT, body=json.dumps(lines), added=None)
    return replace(post, doubt=PostDoubt.ANSWERED, body="\n".join(lines))


def _answers_original(sent: BotComment | None, post: CommandPost) -> bool:
    """Whether it answered the post before a transfer, which may give comments new ids."""
    receipt = sent.receipt if sent else None
    if receipt is None or not receipt.was_transferred(post.repo):
        return False
    return (receipt.author, receipt.at) == (post.author, post.posted_at)


async def replay_receipt_entry(command: CommandContext, entry: str) -> Accepted:
    """One entry of a receipt. It was accepted then, and says nothing unless something is amiss."""
    line, _, meaning = entry.partition("\n")
    if line.startswith(TRANSFERRED):  # Its author's access and its `#1` were those of that place.
        repo, number = map(int, line.split()[1:])
        if repo not in command.context.copy.repos:
            return Accepted("")
        post = replace(command.post, repo=RepoId(repo), number=number)
        return await replay_receipt_entry(
            CommandContext.of(command.context, command.lease, post), meaning
        )
    scope = command.context.snapshot.membership.scope(command.repo)
    requests = (await parse(parse_comment, line, scope)).requests
    args = requests[0].command if requests else None
    try:
        if args is None:
            raise Declined("")
        return await _replay(command, args, meaning)
    except Exception as error:
        if not isinstance(error, Declined):
            report_unless_cut_off(error, "command")
    if args is None or is_restriction(args) or isinstance(args, _PLANS):
        return await _hold_for_review(command, args, line)
    return Accepted("")


async def _replay(command: CommandContext, args: Command, meaning: str) -> Accepted:
    if isinstance(args, _QUEUE):
        return await _unqueue(
            command, _hold_or_release(command, meaning) if meaning else TrainUpdate
        )
    if isinstance(args, commands.OverrideCommand):
        return _end_override(command)
    if isinstance(args, _PLANS):
        return await _adopt(command, meaning)
    if not isinstance(args, _RULES | _FREEZES):
        return Accepted("")
    await require_in_order(command, args)
    if isinstance(args, _FREEZES) and meaning:
        return _freeze_or_unfreeze(command, args, meaning)
    return replace(await HANDLERS[type(args)](command, args), reply="")


def _freeze_or_unfreeze(command: CommandContext, args: _FREEZES, meaning: str) -> Accepted:
    """If no channel has the frozen one's name or branch, any may be it, so all are frozen."""
    project, repo = command.context.snapshot.project, command.repo
    then, stop = parse_freeze_entry(repo, meaning)
    if isinstance(args, commands.UnfreezeCommand):
        thaw = partial(replay_unfreeze, former=then, repo=repo, project=project)
        return Accepted(
            "", partial(recording.update_and_wake_train, context=command.context, change=thaw)
        )
    found = [
        it.name for it in find_successors((then[0], stop.branch if stop else then[1]), project)
    ]
    why = args.why if found else replies.restored_freeze_reason(then[0])
    names, cause = found or list(project.channels), stop and replace(stop, pull=command.here)
    wanted = [
        replace(new_freeze(command, name, why), cause=cause, restored=frozenset([then]))
        for name in names
    ]
    return Accepted(
        "", partial(store_freezes, command, names, partial(replay_freezes, wanted=wanted))
    )


async def _hold_for_review(command: CommandContext, args: Command | None, line: str) -> Accepted:
    """What it blocked is held until a maintainer has looked."""
    here = command.context.snapshot.pull(command.here) if command.here else None
    declared = args.rules if isinstance(args, commands.DeclareCommand) else ()
    subjects = {rule.subject for rule in declared} or {None}
    if here is None or not here.is_open:
        subjects -= {None}
    if not subjects:
        return Accepted("" if declared else replies.not_restored(line, held=False))
    holds = (Declaration(RuleKind.HOLD, each, why=replies.NOT_RESTORED) for each in subjects)
    try:
        held = await declare(command, commands.DeclareCommand(tuple(holds)))
    except (Declined, CutOff):
        return Accepted(replies.not_restored(line, held=False))
    return replace(held, reply=replies.not_restored(line, held=True))


async def _unqueue(command: CommandContext, then: recording.TrainChange) -> Accepted:
    """The stored request is older than something that has happened to it since."""

    def outdated(train: Train) -> list[QueueEntry]:
        return [
            entry
            for entry in train.entries
            if _issue(command) in entry.pulls or entry.group == queue_group(_issue(command))
            if not queueing.is_committed(train, entry)
        ]

    def drop(train: Train) -> TrainUpdate:
        update, cause = TrainUpdate(train), Cause(ReasonCode.CANCELLED, pull=command.here)
        for entry in outdated(train):
            update = update.then(
                partial(queueing.drop, entry=entry, cause=cause, by=command.author)
            )
        return update.then(then)

    async with command.lease.database.reading() as connection:
        leaves = outdated(await trains.get(connection, command.context.home))
    effect = partial(recording.update_and_wake_train, context=command.context, change=drop)
    return Accepted(replies.UNQUEUED_BY_RESTORE if leaves else "", effect)


def _hold_or_release(command: CommandContext, meaning: str) -> recording.TrainChange:
    """The hold after a landing that stopped halfway. The train ends it if the rest has landed."""
    word, _, value = meaning.partition(" ")
    snapshot, key = command.context.snapshot, _issue(command)

    def hold(train: Train) -> TrainUpdate:
        name, repos = json.loads(value)
        pull, channels = snapshot.pull(key), snapshot.project.channels
        if pull is None or pull.has_merged or key in _unlanded_pulls(train):
            return TrainUpdate(train)
        meant = [channels[name]] if name in channels else snapshot.project.channels_of(pull.base)
        pairs = (pair for channel in meant for pair in channel.branches.items())
        branches = frozenset(Branch(*pair) for pair in pairs if pair[0] in repos)
        return TrainUpdate(
            replace(train, holds=(*train.holds, BranchHold(branches, frozenset([key]))))
        )

    def release(train: Train) -> TrainUpdate:
        settled = (PullKey(*each) for each in json.loads(value))
        return queueing.release_holds(train, settled, command.author)

    return hold if word == HELD else release


def _end_override(command: CommandContext) -> Accepted:
    """The stored one had been replaced. The newer one is not given again."""
    key, context = command.here, command.context
    stored = context.snapshot.overrides.get(key) if key else None
    if key is None or stored is None:
        return Accepted("")

    async def store(connection: AsyncConnection) -> None:
        spent = replace(stored, identities=frozenset())
        await commanded_rules.add_override(connection, key, spent, command.lease.clock.now())
        await wake_project(connection, context.home)

    return Accepted("", store)


async def _adopt(command: CommandContext, text: str) -> Accepted:
    context, issue = command.context, _issue(command)
    async with command.lease.database.reading() as connection:
        copy = await issue_copies.get(connection, issue.repo, issue.number)
    if copy is None or not copy.is_open:
        return Accepted("")
    if text == ENDED:
        return Accepted(
            "",
            lambda it: updates.update_plan(it, context, issue, partial(adopt_plan, resolved=None)),
        )
    scope = context.snapshot.membership.scope(issue.repo)
    plan = (await parse(parse_plan, f"```merge-train\n{text}```", scope)).plan
    if plan is None:
        raise Declined("")
    found = await context.resolver.decide(
        partial(resolve_plan, plan, issue, command.author, context.snapshot)
    )
    if not isinstance(found, ResolvedPlan):
        raise Declined("")
    resolved = replace(found, drafted=(await parse(parse_plan, copy.body, scope)).plan is None)
    how = partial(adopt_plan, resolved=resolved)
    return Accepted("", lambda it: updates.update_plan(it, context, issue, how, command.author))


def _issue(command: CommandContext) -> PullKey:
    return PullKey(command.repo, command.number)
