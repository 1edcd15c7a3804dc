"""Turns a commander's request into entries with pinned heads. Plans queue their steps here too."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from bot.github import activity
from bot.report.replies import description_edited, unreviewed_workflows
from bot.report.train import replies
from bot.store import trains
from bot.work.commands.call import CommandContext, Declined
from bot.work.commands.heads import saw_base, saw_description, saw_head
from bot.work.commands.workflows import has_outsiders_workflows, is_approved
from bot.work.train.gate import sightings
from bot.work.train.policies import read_policy
from rules.checks.merge_order import merge_order, units_of
from rules.checks.verdicts import PullVerdict
from rules.config.settings import EnforcementMode
from rules.keys import PullKey
from rules.language.commands import Priority
from rules.train.causes import Cause, ReasonCode
from rules.train.gate import find_setup_problems
from rules.train.pins import find_rule_waits, is_on_branch, is_urgent, pin_unit, with_needs
from rules.train.state import QueuedPull, QueueEntry, Train

MOST_ENTRIES = 1000


@dataclass(frozen=True, slots=True)
class EnqueueOptions:
    with_needs: bool = False
    priority: Priority = Priority.NORMAL
    hotfix: bool = False
    trial: bool = False
    group: str | None = None
    """Names a plan. Its units keep the order given, and are first tried as one candidate."""
    head: str | None = None
    """The head that the commander named, for the pull request on which they wrote."""


async def entries_for(
    call: CommandContext, keys: Sequence[PullKey], wish: EnqueueOptions
) -> list[QueueEntry]:
    """One entry for each unit of these open pull requests, leaving out what has landed.

    Raises `Declined` with the cause and the cure. Queue the result with `queueing.add`.
    """
    view = call.view
    if view.snapshot.membership.config.mode is EnforcementMode.REPORT:
        raise Declined(replies.declined([Cause(ReasonCode.REPORT_MODE)], call.names))
    judged = await view.judge_with_cycles(keys)
    async with call.lease.database.reading() as connection:
        train = await trains.get(connection, view.home)
    units = _units(judged, keys, wish, train)
    if len(train.entries) + len(units) > MOST_ENTRIES:
        raise Declined(replies.queue_is_full(MOST_ENTRIES))
    wanted = [key for unit in units for key in unit]
    await call.require_write(key.repo for key in wanted)
    seen = await sightings(view, wanted)
    entries = []
    for unit in units:
        members = pin_unit([seen[key] for key in unit])
        if all(is_on_branch(member, seen[member.pull]) for member in members):
            continue
        members = tuple([await _admitted(call, it, judged[it.pull], wish) for it in members])
        entry = QueueEntry(
            id=0,
            members=members,
            channel=_channel(call, [judged[key] for key in unit]),
            by=call.post.author,
            at=view.services.clock.now(),
            priority=wish.priority,
            hotfix=wish.hotfix,
            trial=wish.trial,
            group=wish.group,
            waits=tuple(
                it for key in unit for it in find_rule_waits(judged[key]) if not wish.trial
            ),
            urgent=is_urgent([seen[key] for key in unit]),
        )
        entries.append(entry)
    if set(wanted) - set(keys):  # Any of their descriptions may be what brought the others.
        for pull in (judged[key].pull for key in wanted):
            if not await saw_description(call, pull):
                raise Declined(description_edited(pull, call.names))
    await _require_way(call, entries)
    return entries


def _units(
    judged: Mapping[PullKey, PullVerdict],
    keys: Sequence[PullKey],
    wish: EnqueueOptions,
    train: Train,
) -> list[tuple[PullKey, ...]]:
    by_member = units_of(judged)
    units = asked = list(dict.fromkeys(by_member[key] for key in keys))
    if wish.with_needs:
        # A need that is queued keeps its place, unless it must pass a freeze now.
        kept = {
            key
            for entry in train.entries
            if not (entry.trial or wish.trial) and (entry.hotfix or not wish.hotfix)
            for key in entry.pulls
        }
        needed = with_needs(judged, keys) - kept
        units = [it for it in merge_order(judged) if it in asked or needed.intersection(it)]
    return [tuple(key for unit in units for key in unit)] if wish.trial else units


def _channel(call: CommandContext, unit: Sequence[PullVerdict]) -> str:
    """One that all of the unit is in. A shared branch is in several."""
    project = call.view.snapshot.project
    for name in project.channels:
        if all(name in judgement.channels for judgement in unit):
            return name
    stray = next((each for each in unit if not each.channels), None)
    if stray is None:
        raise Declined(replies.several_channels([each.key for each in unit], call.names))
    raise Declined(
        replies.declined([Cause(ReasonCode.NO_CHANNEL, stray.target, stray.key)], call.names)
    )


async def _admitted(
    call: CommandContext, member: QueuedPull, judgement: PullVerdict, wish: EnqueueOptions
) -> QueuedPull:
    """With what the gate must know of the command. Declines what the command does not cover."""
    view, pull, here = call.view, judgement.pull, judgement.key == call.here
    closed = await activity.close_times(view.resolver.api(pull.key.repo), pull.key.number)
    if not (await saw_head(call, pull, wish.head) and await saw_base(call, pull)):
        raise Declined(replies.unseen_head(pull, here, call.names))
    # Neither a trial nor a branch that requires no approval waits for a review.
    named = here and wish.head
    needs_approval = not named and await has_outsiders_workflows(view, pull, judgement.target)
    if needs_approval and not await is_approved(view, pull):
        again = "try" if wish.trial else "add"
        raise Declined(unreviewed_workflows(pull, call.names, again if here else None))
    return replace(member, times_closed=len(closed), needs_approval=needs_approval)


async def _require_way(call: CommandContext, entries: Sequence[QueueEntry]) -> None:
    view = call.view
    branches = sorted({branch for entry in entries for branch in entry.branches})
    policies = {branch: await read_policy(view, branch) for branch in branches}
    causes = [
        cause
        for entry in entries
        for member in entry.members
        for cause in find_setup_problems(
            entry,
            member,
            view.snapshot.pulls[member.pull],
            policies[member.branch],
            view.copy.repos[member.pull.repo].merge_methods,
        )
    ]
    if causes:
        raise Declined(replies.declined(list(dict.fromkeys(causes)), call.names))
