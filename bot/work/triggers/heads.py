"""Whether a request covers a pull request as it is now: its head, base and workflows."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from bot.github import activity, comments, pulls, reviews
from bot.store.copies import pull_copies
from bot.store.inbox import first_received_at
from bot.work.context.loader import ProjectContext
from bot.work.triggers.trigger import Trigger
from rules.content import Change, ChangedFiles, Unreadable
from rules.keys import Branch
from rules.pulls import BranchPush, Pull, WasTip, was_tip
from rules.rulebook.questions import Access

_WORKFLOWS = ".github/workflows/"
_DECIDING = ("APPROVED", "CHANGES_REQUESTED", "DISMISSED")


async def has_outsiders_workflows(context: ProjectContext, pull: Pull, onto: Branch) -> bool:
    """Whether it brings a change to a workflow by someone without write access."""
    if not pull.from_fork or not await _changes_workflows(context, pull, onto):
        return False
    # Anyone may propose another's fork, so its owner counts as well as the author.
    owner = pull.fork.partition("/")[0]
    return not (owner and all([await _may_write(context, pull, it) for it in {pull.author, owner}]))


async def is_approved(context: ProjectContext, pull: Pull) -> bool:
    """Whether a writer has approved its present head."""
    listed = await reviews.list_on(context.resolver.api(pull.key.repo), pull.key.number)
    latest = {each.user: each for each in listed if each.state in _DECIDING}
    for review in latest.values():
        approves = review.state == "APPROVED" and review.commit_id == pull.head
        if approves and await _may_write(context, pull, review.user):
            return True
    return False


async def _changes_workflows(context: ProjectContext, pull: Pull, onto: Branch) -> bool:
    base = context.snapshot.tips.get(onto, pull.base_commit)
    question = ChangedFiles(Change(pull.key.repo, pull.head, base), merged=True)
    files = await context.resolver.decide(lambda facts: facts[question])
    return isinstance(files, Unreadable) or any(it.path.startswith(_WORKFLOWS) for it in files)


async def _may_write(context: ProjectContext, pull: Pull, user: str) -> bool:
    return await context.resolver.access_now(user, pull.key.repo) is Access.WRITE


_SECOND = timedelta(seconds=1)
"""GitHub's times are whole seconds."""
_AUTOMATIC = "automatic_base_change_succeeded"
_BASE_CHANGES = ("base_ref_changed", _AUTOMATIC)


@dataclass(frozen=True, slots=True)
class _FirstSeen:
    """When the bot learnt of things, by its own clock. It settles what GitHub's leaves open."""

    read: datetime | None
    """When the bot first read this head with this base."""
    head: datetime | None
    """When it first learnt of the head, by that reading or by a webhook."""
    request: datetime | None
    """When the trigger's webhook came."""


async def saw_head(trigger: Trigger, pull: Pull, named: str | None = None) -> bool:
    """`named` is the head that the command names for the pull request on which it is written."""
    here = pull.key == trigger.pull_key
    if here and named:
        if named == pull.head or not pull.head.startswith(named):
            return named == pull.head
        # Two commits can be made to begin with the same digits.
        return await _was_tip(trigger, pull) is not WasTip.NO
    if here and trigger.head_is_exact:
        return trigger.seen_head == pull.head
    seen = await _first_seen(trigger, pull)
    if not (here or _before(seen.read, trigger.at)):
        api = trigger.context.resolver.api(pull.key.repo)
        if await activity.opened_at(api, pull.key.number) > trigger.at:
            return False
    read_first = here and trigger.seen_head == pull.head
    seen_first = read_first or _before(seen.head, seen.request or trigger.at)
    match await _was_tip(trigger, pull):
        case WasTip.SAME_SECOND:
            return seen_first
        case WasTip.UNKNOWN:
            return seen_first and _before(seen.head, trigger.at + _SECOND)
        case known:
            return known is WasTip.YES


async def saw_base(trigger: Trigger, pull: Pull) -> bool:
    """False if it has been retargeted, closed or reopened since."""
    api = trigger.context.resolver.api(pull.key.repo)
    own = await trigger.context.resolver.login()
    events = await activity.events_since(api, pull.key.number, trigger.at)
    retargets = [it for it in events if it.event in _BASE_CHANGES]
    if not pull.from_fork:  # A child follows its parent to the branch where it was to land.
        retargets = [it for it in retargets if it.event != _AUTOMATIC and it.actor != own]
    changes = retargets + [it for it in events if it.event in ("closed", "reopened")]
    if not changes:
        return True
    if (retargets and pull.from_fork) or any(it.created_at > trigger.at for it in changes):
        return False
    seen = await _first_seen(trigger, pull)
    read_first = pull.key != trigger.pull_key or trigger.seen_head == pull.head
    return read_first and _before(seen.read, seen.request)


async def saw_description(trigger: Trigger, pull: Pull) -> bool:
    """False if it has been edited in a later second."""
    api = trigger.context.resolver.api(pull.key.repo)
    found = await pulls.get(api, pull.key.number)
    if found is None:
        return False
    edit = await comments.last_edit(api, found.node_id)
    return edit.at is None or edit.at <= trigger.at


def _before(one: datetime | None, other: datetime | None) -> bool:
    return one is not None and other is not None and one <= other


async def _was_tip(trigger: Trigger, pull: Pull) -> WasTip:
    return was_tip(pull.head, trigger.at, await read_pushes(trigger.context, pull))


async def read_pushes(context: ProjectContext, pull: Pull) -> tuple[BranchPush, ...]:
    """The latest pushes to its branch, newest first. Empty where GitHub does not tell."""
    if pull.head_branch is None:
        return ()
    resolver = context.resolver
    api = resolver.outside_api(pull.fork) if pull.fork else resolver.api(pull.key.repo)
    return tuple(await activity.pushes_to(api, pull.head_branch) or ())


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
