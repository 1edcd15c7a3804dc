"""Runs a labelling, or a press of the check's button, as the command `/merge-train`."""

from dataclasses import replace
from typing import NoReturn

from bot.report.train import labels as words
from bot.store import command_log
from bot.store.command_posts import PostState
from bot.work.commands.ordering import require_in_order
from bot.work.train.enqueue import EnqueueOptions, load_train, queue_here
from bot.work.triggers.command import CommandContext
from bot.work.triggers.trigger import Accepted, Declined
from rules.config.settings import EnforcementMode
from rules.language.commands import Command
from rules.rulebook.questions import Access


async def queue_without_comment(command: CommandContext, args: Command) -> Accepted:
    await _require_standing(command)
    is_label = command.post.kind == "label"
    try:
        await require_in_order(command, args)
        accepted = await queue_here(command, EnqueueOptions())
    except Declined as declined:
        raise Declined(words.label_declined(declined.reply)) if is_label else declined from None
    return replace(accepted, reply=words.label_accepted(accepted.reply)) if is_label else accepted


async def _require_standing(command: CommandContext) -> None:
    """Declines what is no request at all, with as few words as will do."""
    post, resolver = command.post, command.context.resolver
    if post.state is PostState.ANSWERED or post.author == await resolver.login():
        raise Declined("")
    if post.state is PostState.OUT_OF_REACH:
        reports = command.snapshot.membership.config.mode is EnforcementMode.REPORT
        queued = (await load_train(command)).entries_with(command.thread)
        raise Declined("" if reports or queued else words.TOO_OLD)
    if not command.is_by_named_app:
        if post.author.endswith("[bot]"):
            await _decline_once(command, words.app_not_named(post.author))
        if await resolver.access_now(post.author, post.repo) is not Access.WRITE:
            await _decline_once(
                command, words.no_access(post.author, command.thread, command.names)
            )
    if command.pull is None or not command.pull.is_open:
        raise Declined(words.NOT_OPEN)


async def _decline_once(command: CommandContext, reply: str) -> NoReturn:
    async with command.lease.database.reading() as connection:
        told = await command_log.was_told(connection, command.post, reply)
    raise Declined("" if told else reply)
