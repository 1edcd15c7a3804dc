"""Whether a pull request stood as it does now when a command was written."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from bot.github import activity, pulls
from bot.github.comments import last_edit
from bot.store.copies import pull_copies
from bot.store.inbox import first_received_at
from bot.work.triggers.trigger import Trigger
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
    request: datetime | None
    """When the command's webhook came."""


async def saw_head(trigger: Trigger, pull: Pull, named: str | None = None) -> bool:
    """`named` is the head that the command names for the pull request on which it is written."""
    here = pull.key == trigger.here
    if here and named:
        if named == pull.head or not pull.head.startswith(named):
            return named == pull.head
        # Two commits can be made to begin with the same digits.
        return await _was_tip(trigger, pull) is not WasTip.NO
    if here and trigger.head_is_exact:
        return trigger.seen_head == pull.head
    heard = await _first_seen(trigger, pull)
    if not (here or _before(heard.read, trigger.at)) and await _opened_later(trigger, pull):
        return False
    read_first = here and trigger.seen_head == pull.head
    heard_first = read_first or _before(heard.head, heard.request or trigger.at)
    match await _was_tip(trigger, pull):
        case WasTip.SAME_SECOND:
            return heard_first
        case WasTip.UNKNOWN:
            return heard_first and _before(heard.head, trigger.at + _SECOND)
        case known:
            return known is WasTip.YES


async def saw_base(trigger: Trigger, pull: Pull) -> bool:
    """False if it has been retargeted, closed or reopened since."""
    api = trigger.context.resolver.api(pull.key.repo)
    own = await trigger.context.resolver.login()
    events = await activity.events_since(api, pull.key.number, trigger.at)
    aimed = [it for it in events if it.event in _BASE_CHANGES]
    if not pull.from_fork:  # A child follows its parent to the branch where it was to land.
        aimed = [it for it in aimed if it.event != _AUTOMATIC and it.actor != own]
    changes = aimed + [it for it in events if it.event in ("closed", "reopened")]
    if not changes:
        return True
    if (aimed and pull.from_fork) or any(it.created_at > trigger.at for it in changes):
        return False
    heard = await _first_seen(trigger, pull)
    read_first = pull.key != trigger.here or trigger.seen_head == pull.head
    return read_first and _before(heard.read, heard.request)


async def saw_description(trigger: Trigger, pull: Pull) -> bool:
    """False if it has been edited in a later second."""
    api = trigger.context.resolver.api(pull.key.repo)
    found = await pulls.get(api, pull.key.number)
    if found is None:
        return False
    edit = await last_edit(api, found.node_id)
    return edit.at is None or edit.at <= trigger.at


def _before(one: datetime | None, other: datetime | None) -> bool:
    return one is not None and other is not None and one <= other


async def _opened_later(trigger: Trigger, pull: Pull) -> bool:
    api = trigger.context.resolver.api(pull.key.repo)
    return await activity.opened_at(api, pull.key.number) > trigger.at


async def _was_tip(trigger: Trigger, pull: Pull) -> WasTip:
    if pull.head_branch is None:
        return WasTip.UNKNOWN
    resolver = trigger.context.resolver
    api = resolver.outside_api(pull.fork) if pull.fork else resolver.api(pull.key.repo)
    pushes = await activity.pushes_to(api, pull.head_branch)
    return WasTip.UNKNOWN if pushes is None else was_tip(pull.head, trigger.at, pushes)


async def _first_seen(trigger: Trigger, pull: Pull) -> _FirstSeen:
    key = pull.key
    async with trigger.lease.database.reading() as connection:
        copy = await pull_copies.get(connection, key)
        pushed = await first_received_at(
            connection, repository_id=key.repo, number=key.number, head_sha=pull.head
        )
        received = await trigger.received_at(connection)
    same = copy and (copy.pull.head, copy.pull.base) == (pull.head, pull.base)
    read = copy.head_seen_at if copy and same else None
    return _FirstSeen(read, min(filter(None, (read, pushed)), default=None), received)
