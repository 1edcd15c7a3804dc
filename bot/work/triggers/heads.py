"""Whether a pull request stood as it does now when a command was written."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from bot.github import activity, pulls
from bot.github.comments import last_edit
from bot.store.copies import pull_copies
from bot.store.inbox import first_received_at
from bot.work.triggers.command import CommandContext
from rules.pulls import Pull
from rules.push_history import WasTip, was_tip

_SECOND = timedelta(seconds=1)
"""GitHub's times are whole seconds."""
_AUTOMATIC = "automatic_base_change_succeeded"
_BASE_CHANGES = ("base_ref_changed", _AUTOMATIC)


@dataclass(frozen=True, slots=True)
class _FirstSeen:
    """By the bot's clock. It settles what GitHub's own times leave open."""

    read: datetime | None
    """When the bot first read this head with this base."""
    head: datetime | None
    """When it first heard of the head, by that reading or by a webhook."""
    command: datetime | None
    """When the command's webhook came."""


async def saw_head(command: CommandContext, pull: Pull, named: str | None = None) -> bool:
    """`named` is the head that the command names for the pull request on which it is written."""
    post, here = command.post, pull.key == command.here
    if here and named:
        if named == pull.head or not pull.head.startswith(named):
            return named == pull.head
        # Two commits can be made to begin with the same digits.
        return await _was_tip(command, pull) is not WasTip.NO
    if here and post.kind == "review":
        return post.seen_head == pull.head
    heard = await _first_seen(command, pull)
    if not (here or _before(heard.read, post.posted_at)) and await _opened_later(command, pull):
        return False
    read_first = here and post.seen_head == pull.head
    heard_first = read_first or _before(heard.head, heard.command or post.posted_at)
    match await _was_tip(command, pull):
        case WasTip.SAME_SECOND:
            return heard_first
        case WasTip.UNKNOWN:
            return heard_first and _before(heard.head, post.posted_at + _SECOND)
        case known:
            return known is WasTip.YES


async def saw_base(command: CommandContext, pull: Pull) -> bool:
    """False if it has been retargeted, closed or reopened since."""
    post, api = command.post, command.context.resolver.api(pull.key.repo)
    own = (await command.context.services.github.identity()).login
    events = await activity.events_since(api, pull.key.number, post.posted_at)
    aimed = [it for it in events if it.event in _BASE_CHANGES]
    if not pull.from_fork:  # A child follows its parent to the branch where it was to land.
        aimed = [it for it in aimed if it.event != _AUTOMATIC and it.actor != own]
    changes = aimed + [it for it in events if it.event in ("closed", "reopened")]
    if not changes:
        return True
    if (aimed and pull.from_fork) or any(it.created_at > post.posted_at for it in changes):
        return False
    heard = await _first_seen(command, pull)
    read_first = pull.key != command.here or post.seen_head == pull.head
    return read_first and _before(heard.read, heard.command)


async def saw_description(command: CommandContext, pull: Pull) -> bool:
    """False if it has been edited in a later second."""
    api = command.context.resolver.api(pull.key.repo)
    found = await pulls.get(api, pull.key.number)
    if found is None:
        return False
    edit = await last_edit(api, found.node_id)
    return edit.at is None or edit.at <= command.post.posted_at


def _before(one: datetime | None, other: datetime | None) -> bool:
    return one is not None and other is not None and one <= other


async def _opened_later(command: CommandContext, pull: Pull) -> bool:
    api = command.context.resolver.api(pull.key.repo)
    return await activity.opened_at(api, pull.key.number) > command.post.posted_at


async def _was_tip(command: CommandContext, pull: Pull) -> WasTip:
    if pull.head_branch is None:
        return WasTip.UNKNOWN
    context = command.context
    api = context.resolver.api(pull.key.repo)
    if pull.fork:
        installation = context.copy.repos[context.home].installation
        assert installation is not None
        api = context.services.github.repo(installation, pull.fork)
    pushes = await activity.pushes_to(api, pull.head_branch)
    return WasTip.UNKNOWN if pushes is None else was_tip(pull.head, command.post.posted_at, pushes)


async def _first_seen(command: CommandContext, pull: Pull) -> _FirstSeen:
    post, key = command.post, pull.key
    async with command.lease.database.reading() as connection:
        copy = await pull_copies.get(connection, key)
        pushed = await first_received_at(
            connection, repository_id=key.repo, number=key.number, head_sha=pull.head
        )
        args = await first_received_at(connection, **{f"{post.kind}_id": post.id})
    same = copy and (copy.pull.head, copy.pull.base) == (pull.head, pull.base)
    read = copy.head_seen_at if copy and same else None
    return _FirstSeen(read, min(filter(None, (read, pushed)), default=None), args)
