"""Runs a labelling, or a press of the check's button, as the command `/merge-train`."""

from dataclasses import replace
from datetime import timedelta
from typing import NoReturn

from bot.github import activity
from bot.report.train import labels as words
from bot.store import command_log
from bot.store.command_posts import PostState
from bot.work.commands.ordering import is_restricted_since, require_in_order, unit_of
from bot.work.train.enqueue import EnqueueOptions, accept_entries, load_train, make_entries
from bot.work.triggers.command import CommandContext
from bot.work.triggers.heads import read_pushes
from bot.work.triggers.trigger import Accepted, Declined
from rules.config.settings import EnforcementMode
from rules.language.commands import Command
from rules.rulebook.questions import Access
from rules.train.queue_label import LabelPin, label_history, removed_by
from rules.train.queueing import with_options_kept

_SECOND = timedelta(seconds=1)


async def queue_without_comment(command: CommandContext, args: Command) -> Accepted:
    await _require_standing(command)
    is_label = command.post.kind == "label"
    try:
        await require_in_order(command, args)
        entries = await make_entries(command, [command.thread], EnqueueOptions())
        if not is_label and await _was_head_cancelled(command, args):
            raise Declined(words.PRESSED_AFTER_CANCEL)
        train = await load_train(command)
        accepted = await accept_entries(command, [with_options_kept(train, it) for it in entries])
    except Declined as declined:
        raise Declined(words.label_declined(declined.reply)) if is_label else declined from None
    return replace(accepted, reply=words.label_accepted(accepted.reply)) if is_label else accepted


async def _was_head_cancelled(command: CommandContext, args: Command) -> bool:
    """GitHub does not date a press, so it may be older than any cancel since the head came."""
    resolver, pull = command.context.resolver, command.open_pull()
    pushed = [it.at for it in await read_pushes(command.context, pull) if it.after == pull.head]
    since = min(pushed, default=None) or await activity.opened_at(
        resolver.api(command.repo), command.number
    )
    for key in sorted(await unit_of(command)):
        history = label_history(
            (await activity.timeline(resolver.api(key.repo), key.number)).labels
        )
        if removed_by(history, LabelPin(since), await resolver.login()):
            return True
    return await is_restricted_since(command, args, since - _SECOND)


async def _require_standing(command: CommandContext) -> None:
    """Declines what is no request at all, with as few words as will do."""
    post, resolver = command.post, command.context.resolver
    if post.state is PostState.ANSWERED or post.author == await resolver.login():
        raise Declined("")
    if post.state is PostState.OUT_OF_REACH:
        reports = command.snapshot.membership.config.mode is EnforcementMode.REPORT
        raise Declined("" if reports or await _stays_queued(command) else words.TOO_OLD)
    if not command.is_by_named_app:
        if post.author.endswith("[bot]"):
            await _decline_once(command, words.app_not_named(post.author))
        if await resolver.access_now(post.author, post.repo) is not Access.WRITE:
            await _decline_once(
                command, words.no_access(post.author, command.thread, command.names)
            )
    if command.pull is None or not command.pull.is_open:
        raise Declined(words.NOT_OPEN)


async def _stays_queued(command: CommandContext) -> bool:
    """Whether it is queued, and no removal of the label is about to take it out."""
    resolver, key = command.context.resolver, command.thread
    pins = [
        member.label or LabelPin(entry.at.replace(microsecond=0))
        for entry in (await load_train(command)).entries_with(key)
        for member in entry.members
        if member.pull == key and not entry.trial
    ]
    if not pins:
        return False
    history = label_history((await activity.timeline(resolver.api(key.repo), key.number)).labels)
    return not removed_by(history, pins[0], await resolver.login())


async def _decline_once(command: CommandContext, reply: str) -> NoReturn:
    async with command.lease.database.reading() as connection:
        told = await command_log.was_told(connection, command.post, reply)
    raise Declined("" if told else reply)
