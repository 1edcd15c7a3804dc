"""Turns someone's request into entries with pinned heads. Plans queue their steps here too."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any, TypeVar

from bot.github import activity
from bot.github.errors import Unavailable
from bot.report.replies import description_edited, keywords_edited, unreviewed_workflows
from bot.report.train import replies
from bot.report.train.labels import removed_since
from bot.store import trains
from bot.work.train.facts import FactCache, FactReader, gate_input, load_pull_facts
from bot.work.train.failure_receipts import queued_again_meaning
from bot.work.train.github_facts import read_keywords, read_protection
from bot.work.train.updates import TrainChange, update_and_wake_train
from bot.work.triggers.heads import (
    has_outsiders_workflows,
    is_approved,
    saw_base,
    saw_description,
    saw_head,
)
from bot.work.triggers.trigger import Accepted, Declined, Trigger
from rules.checks.merge_order import merge_order, units_of
from rules.checks.verdicts import PullVerdict
from rules.config.settings import EnforcementMode
from rules.facts import Facts, Question
from rules.keys import PullKey
from rules.language.commands import Priority
from rules.pulls import Pull
from rules.rulebook.questions import Access
from rules.train import queueing
from rules.train.causes import Cause, ReasonCode
from rules.train.entries import QueuedPull, QueueEntry
from rules.train.events import TrainUpdate
from rules.train.gate import find_setup_problems
from rules.train.messages import NO_KEYWORDS
from rules.train.pins import completes_unit, find_rule_waits, is_on_branch, pin_unit, with_needs
from rules.train.questions import KeywordsIn, ProtectionOf, UnknownFact
from rules.train.queue_label import LabelPin, has_queue_label, label_history, pin_label, removed_by
from rules.train.state import Train

MOST_ENTRIES = 1000
_Result = TypeVar("_Result")
_Verdicts = Mapping[PullKey, PullVerdict]


@dataclass(frozen=True, slots=True)
class EnqueueOptions:
    """How pull requests are to be queued."""

    with_needs: bool = False
    priority: Priority = Priority.NORMAL
    hotfix: bool = False
    trial: bool = False
    plan: str | None = None
    """Names a plan. Its units keep the order given, and are first tried as one candidate."""
    head: str | None = None
    """The head that the author named, for the pull request on which they wrote."""
    by_policy: bool = False
    """Policies ask for it. They judged the present heads and bases, as the gate will again."""
    forced: Cause | None = None


async def queue_here(trigger: Trigger, options: EnqueueOptions) -> Accepted:
    """Queues the pull request on which the request was made."""
    entries = await make_entries(trigger, [trigger.open_pull().key], options)
    return await accept_entries(trigger, entries)


async def make_entries(
    trigger: Trigger, keys: Sequence[PullKey], options: EnqueueOptions
) -> list[QueueEntry]:
    """One entry for each unit of these open pull requests, leaving out what has landed.

    Raises `Declined` with the cause and the fix. Queue the result with `queueing.add`.
    """
    context = trigger.context
    if context.snapshot.membership.config.mode is EnforcementMode.REPORT:
        raise Declined(replies.declined([Cause(ReasonCode.REPORT_MODE)], trigger.names))
    judged = await context.judge_with_cycles(keys)
    train = await load_train(trigger)
    units = _units(judged, keys, options, train)
    if len(train.entries) + len(units) > MOST_ENTRIES:
        raise Declined(replies.queue_is_full(MOST_ENTRIES))
    wanted = [key for unit in units for key in unit]
    await trigger.require_write(key.repo for key in wanted)
    seen = await load_pull_facts(context, judged, wanted)
    entries = []
    for unit in units:
        facts, verdicts = [seen[key] for key in unit], [judged[key] for key in unit]
        members = pin_unit(facts)
        if all(is_on_branch(member, seen[member.pull]) for member in members):
            continue
        members = tuple([await _admit(trigger, it, judged[it.pull], options) for it in members])
        entry = QueueEntry(
            id=0,
            members=members,
            channel=_channel(trigger, verdicts),
            by=trigger.author,
            at=trigger.lease.clock.now(),
            priority=options.priority,
            hotfix=options.hotfix,
            trial=options.trial,
            plan=options.plan,
            by_policy=options.by_policy,
            forced=options.forced,
            waits=() if options.trial else tuple(chain(*map(find_rule_waits, verdicts))),
            completes_unit=completes_unit(facts),
        )
        entries.append(entry)
    if set(wanted) - set(keys):  # Any of their descriptions may be what brought the others.
        for pull in (judged[key].pull for key in wanted):
            if not await saw_description(trigger, pull):
                raise Declined(description_edited(pull, trigger.names))
    await _require_landable(trigger, train, entries)
    return entries


def _units(
    judged: _Verdicts, keys: Sequence[PullKey], options: EnqueueOptions, train: Train
) -> list[tuple[PullKey, ...]]:
    by_member = units_of(judged)
    units = asked = list(dict.fromkeys(by_member[key] for key in keys))
    if options.with_needs:
        # A need that is queued keeps its place, unless it must pass a freeze now.
        kept = {
            key
            for entry in train.entries
            if not (entry.trial or options.trial) and (entry.hotfix or not options.hotfix)
            for key in entry.pulls
        }
        needed = with_needs(judged, keys) - kept
        units = [it for it in merge_order(judged) if it in asked or needed.intersection(it)]
    return [tuple(key for unit in units for key in unit)] if options.trial else units


def _channel(trigger: Trigger, unit: Sequence[PullVerdict]) -> str:
    """One that all of the unit is in. A shared branch is in several."""
    for name in trigger.context.snapshot.project.channels:
        if all(name in verdict.channels for verdict in unit):
            return name
    stray = next((each for each in unit if not each.channels), None)
    if stray is None:
        raise Declined(replies.several_channels([each.key for each in unit], trigger.names))
    cause = Cause(ReasonCode.NO_CHANNEL, stray.target, stray.key)
    raise Declined(replies.declined([cause], trigger.names))


async def _admit(
    trigger: Trigger, member: QueuedPull, verdict: PullVerdict, options: EnqueueOptions
) -> QueuedPull:
    """Adds what the gate must know of the request. Declines what its author has not seen."""
    context, pull, here = trigger.context, verdict.pull, verdict.key == trigger.pull_key
    timeline = await activity.timeline(context.resolver.api(pull.key.repo), pull.key.number)
    if not options.by_policy and not (
        await saw_head(trigger, pull, options.head) and await saw_base(trigger, pull)
    ):
        raise Declined(replies.unseen_head(pull, here and not options.forced, trigger.names))
    history = label_history(timeline.labels)
    label = pin_label(pull, history, trigger.at, trigger.labelling)
    if here and trigger.labelling:  # This reading of the timeline may lag behind the last.
        label = LabelPin(trigger.at, trigger.labelling, has_queue_label(pull))
    if not options.trial and (by := removed_by(history, label, await context.resolver.login())):
        raise Declined(removed_since(pull.key, by, trigger.names))
    # Neither a trial nor a branch that requires no approval waits for a review.
    named = here and options.head
    needs_approval = not named and await has_outsiders_workflows(context, pull, verdict.target)
    if needs_approval and not await is_approved(context, pull):
        again = "try" if options.trial else "add"
        takes_head = here and not options.forced
        raise Declined(unreviewed_workflows(pull, trigger.names, again if takes_head else None))
    if not options.trial:
        member = replace(member, keywords=await _pin_keywords(trigger, pull, options))
    return replace(
        member, times_closed=len(timeline.closed_at), label=label, needs_approval=needs_approval
    )


async def _pin_keywords(trigger: Trigger, pull: Pull, options: EnqueueOptions) -> str:
    """Declines those that an outsider may have added while the request waited to be read."""
    context, repo = trigger.context, pull.key.repo
    keywords = await read_keywords(context, KeywordsIn(repo, pull.title, pull.body))
    if options.by_policy or options.plan or keywords == NO_KEYWORDS:
        return keywords
    trusted = context.snapshot.membership.config.names_app(pull.author) or (
        await context.resolver.access_now(pull.author, repo) is Access.WRITE
    )
    if not (trusted or await saw_description(trigger, pull)):
        raise Declined(keywords_edited(pull, trigger.names))
    return keywords


async def _require_landable(trigger: Trigger, train: Train, entries: Sequence[QueueEntry]) -> None:
    """Declines what the branches' protection or settings would never let land."""
    context, protections = trigger.context, dict[Question[Any], object]()
    for branch in sorted({branch for entry in entries for branch in entry.branches}):
        protections[ProtectionOf(branch)] = await read_protection(context, branch)
    given, facts = gate_input(context, train, {}, trigger.lease.clock.now()), Facts(protections)
    pulls, causes = context.snapshot.pulls, list[Cause]()
    for entry in entries:
        for member in entry.members:
            pull, required = pulls[member.pull], given.requirements(member.branch, facts)
            causes += find_setup_problems(entry, member, pull, required)
    if causes:
        raise Declined(replies.declined(list(dict.fromkeys(causes)), trigger.names))


async def decide_now(trigger: Trigger, decide: Callable[..., _Result]) -> _Result:
    """Runs one of the gate's checks, with its `given` and `facts` read afresh from GitHub."""
    context, lease = trigger.context, trigger.lease
    given = gate_input(context, await load_train(trigger), {}, lease.clock.now())
    reader = FactReader(lease.database, FactCache())
    try:
        result, _ = await reader.decide(context, lambda facts: decide(given=given, facts=facts))
    except UnknownFact as gap:  # The command runs again later.
        raise Unavailable(gap.unknown.what, None, "cannot be read") from None
    return result


async def load_train(trigger: Trigger) -> Train:
    async with trigger.lease.database.reading() as connection:
        return await trains.get(connection, trigger.context.home)


async def accept_entries(trigger: Trigger, entries: Sequence[QueueEntry]) -> Accepted:
    """The reply and the effect that queue these, in this order."""
    train = await load_train(trigger)
    if not entries:
        raise Declined(replies.ALREADY_ON_BRANCH)

    def add_them(now: Train) -> TrainUpdate:
        pulls = [pull for it in entries if not it.trial for pull in it.pulls]
        require_not_landing(now, pulls)
        if any(queueing.is_landing(now, it) for pull in pulls for it in now.entries_with(pull)):
            raise Declined(replies.BEING_LANDED)
        return queueing.add(now, entries)

    async with trigger.lease.database.reading() as connection:
        to_land = [pull for it in entries if not it.trial for pull in it.pulls]
        meaning = await queued_again_meaning(connection, to_land)
    accepted = accept_change(trigger, replies.queued(entries, train, trigger.names), add_them)
    return replace(accepted, meaning=meaning)


def require_not_landing(train: Train, pulls: Sequence[PullKey]) -> None:
    """Asked under the train's lock, as a landing may begin at any moment."""
    if any(
        queueing.is_irreversible(train, it) for pull in pulls for it in train.entries_with(pull)
    ):
        raise Declined(replies.TOO_LATE)


def accept_change(trigger: Trigger, reply: str, change: TrainChange) -> Accepted:
    return Accepted(reply, partial(update_and_wake_train, context=trigger.context, change=change))
