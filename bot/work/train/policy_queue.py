"""Queues what the config's policies ask for: each head once, when it is ready."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from sqlalchemy.ext.asyncio import AsyncConnection

from bot.github import activity, comments, reviews
from bot.github.errors import GitHubError, RateLimited
from bot.report.train import policies as words
from bot.store import outbox, train_history, trains
from bot.store.outbox import OutboxMessage
from bot.store.work import Lease
from bot.work.context.loader import ProjectContext
from bot.work.failures import report_unless_git_down
from bot.work.receipts import UNQUEUE, parse_bot_comment
from bot.work.train.enqueue import EnqueueOptions, accept_entries, make_entries
from bot.work.train.facts import LAG_SECONDS, POLL_SECONDS, FactCache, FactReader, gate_input
from bot.work.triggers.heads import read_pushes
from bot.work.triggers.trigger import Declined, Trigger
from rules.checks.verdicts import PullVerdict
from rules.config.settings import EnforcementMode, Policy
from rules.encoding import text_digest
from rules.globs import matches_name
from rules.keys import PullKey, Sha
from rules.pulls import Pull
from rules.rulebook.questions import Access
from rules.train.events import EventKind
from rules.train.policies import find_queue_policies, is_due
from rules.train.protection import Protection
from rules.train.questions import AnyLiveQuestion, UnknownFact
from rules.train.queueing import is_landing

_UNITS_PER_RUN = 5
_MOST_EVENTS = 1000
_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class _Look:
    """The last look at a unit that was not queued then."""

    news: object
    """Its verdicts, the config, and how often it had been reviewed."""
    epoch: int
    again_at: float | None


class PolicyQueue:
    """Queues one project's units. What it remembers only saves requests."""

    def __init__(self) -> None:
        self._spent: dict[PullKey, Sha] = {}
        self._looks: dict[tuple[PullKey, ...], _Look] = {}
        self._epoch: int | None = None
        self._protection: dict[AnyLiveQuestion, Protection] = {}
        """Read once in a sweep for all that wait for reviews. The gate reads it afresh."""

    async def run(
        self,
        context: ProjectContext,
        lease: Lease,
        verdict_of: Callable[[PullKey], PullVerdict | None],
    ) -> float | None:
        """Gives the seconds until it must run again. The verdicts are those of the checks."""
        membership = context.snapshot.membership
        enforced = membership.config.mode is EnforcementMode.ENFORCE and not membership.problems
        if not (enforced and any(it.queue for it in membership.config.policies)):
            return None
        if self._epoch != context.copy.epoch:
            self._epoch, self._protection = context.copy.epoch, {}
        heads = {pull.key: pull.head for pull in context.snapshot.open_pulls}
        self._spent = {key: head for key, head in self._spent.items() if heads.get(key) == head}
        self._looks = {unit: it for unit, it in self._looks.items() if heads.keys() >= set(unit)}
        judged = filter(None, map(verdict_of, sorted(heads.keys() - self._spent.keys())))
        due = {it.key: it for it in judged if is_due(it)}
        units = dict.fromkeys(tuple(sorted(it.unit)) for it in due.values())
        wanted = [unit for unit in units if due.keys() >= set(unit)]
        looked = 0
        for unit in wanted:
            looked += await self._look(context, lease, [due[key] for key in unit])
            if looked == _UNITS_PER_RUN:
                return 0
        times = [at for unit in wanted if (at := self._looks[unit].again_at) is not None]
        return max(min(times) - lease.clock.monotonic(), 0.0) if times else None

    async def _look(
        self, context: ProjectContext, lease: Lease, verdicts: Sequence[PullVerdict]
    ) -> bool:
        """False if nothing has happened to the unit since the last look."""
        unit, epoch = tuple(it.key for it in verdicts), context.copy.epoch
        news = (
            verdicts,
            context.snapshot.membership.config,
            [_review_count(context, key) for key in unit],
        )
        last, now = self._looks.get(unit), lease.clock.monotonic()
        overdue = last and last.again_at is not None and last.again_at <= now
        if last and (last.news, last.epoch) == (news, epoch) and not overdue:
            return False
        # The API may not yet show the review that a webhook announced.
        again_at = now + LAG_SECONDS if last is None or last.news != news else None
        reader = FactReader(lease.database, FactCache())
        reader.fresh |= self._protection
        try:
            if spent := await _queue_if_ready(context, lease, reader, [it.pull for it in verdicts]):
                self._spent |= {pull.key: pull.head for pull in spent}
                again_at = None
        except RateLimited:
            raise
        except (UnknownFact, GitHubError) as error:
            _log.warning("A policy waits for what the bot cannot read: %r", error)
            again_at = now + POLL_SECONDS
        except Exception as error:
            report_unless_git_down(error, "unit")
        self._protection = {key: it for key, it in reader.fresh.items() if type(it) is Protection}
        self._looks[unit] = _Look(news, epoch, again_at)
        return True


def _review_count(context: ProjectContext, key: PullKey) -> int:
    cursors = context.copy.repos[key.repo].cursors
    return dict(cursors.review_counts).get(key.number, 0) if cursors else 0


async def _queue_if_ready(
    context: ProjectContext, lease: Lease, reader: FactReader, unit: Sequence[Pull]
) -> Sequence[Pull]:
    """Gives the members whose heads have been queued, now or before."""
    keys, now = [pull.key for pull in unit], lease.clock.now()
    async with lease.database.reading() as connection:
        train = await trains.get(connection, context.home)
        if spent := [it for it in unit if await _is_in_history(connection, context, it)]:
            return spent
    if any(is_landing(train, entry) for key in keys for entry in train.entries_with(key)):
        return ()  # An earlier head is landing.
    judged = await context.judge_with_cycles(keys)
    given = gate_input(context, train, {}, now)
    decide = partial(find_queue_policies, given, [judged[key] for key in keys])
    policies, _ = await reader.decide(context, decide)
    if policies is None or all([await _is_dormant(context, it, policies) for it in unit]):
        return ()
    if spent := [it for it in unit if await _is_in_lost_history(context, lease, it)]:
        return spent
    own, first = await context.resolver.login(), keys[0]
    trigger = Trigger(
        context=context,
        lease=lease,
        author=own,
        repo=first.repo,
        number=first.number,
        is_pull=True,
        at=now,
    )
    try:
        return await _queue(trigger, unit, policies)
    except Declined as declined:
        marker = f"policy-{text_digest(declined.reply)}-{first.number}"
        body = words.declined(declined.reply, policies, trigger.names)
        async with lease.transaction() as connection:
            message = OutboxMessage(marker, first.repo, first.number, body)
            await outbox.post_once(connection, context.home, message)
        return ()


async def _queue(
    trigger: Trigger, unit: Sequence[Pull], policies: Sequence[Policy]
) -> Sequence[Pull]:
    """The entry commits with a comment on each member, which outlasts the store."""
    context, keys = trigger.context, [pull.key for pull in unit]
    entries = await make_entries(trigger, keys, EnqueueOptions(by_policy=True))
    if [it.pulls for it in entries] != [set(keys)]:
        return ()  # It is on its branch already, or the unit is not the one that was judged.
    messages, effect = [], None
    for pull in unit:
        there = replace(trigger, repo=pull.key.repo, number=pull.key.number)
        accepted = await accept_entries(there, entries)
        body, effect = words.queued(accepted.reply, policies, there.names), accepted.effect
        messages.append(OutboxMessage(_marker(pull), pull.key.repo, pull.key.number, body))
    assert effect
    async with trigger.lease.transaction() as connection:
        await trains.lock(connection, context.home)
        if spent := [it for it in unit if await _is_in_history(connection, context, it)]:
            return spent
        await effect(connection)
        for message in messages:
            await outbox.post_once(connection, context.home, message)
    return unit


async def _is_dormant(context: ProjectContext, pull: Pull, policies: Sequence[Policy]) -> bool:
    """Whether all that makes it ready is from before the installation, so nobody has asked."""
    cursors, number = context.copy.repos[pull.key.repo].cursors, pull.key.number
    if not (cursors and cursors.installed_at and number in cursors.dormant_pulls):
        return False
    api, since = context.resolver.api(pull.key.repo), cursors.installed_at
    if named := tuple(label for it in policies for label in it.when.labels):
        history = (await activity.timeline(api, number)).labels
        if any(it.added and it.at >= since and matches_name(named, it.label) for it in history):
            return False
    for review in await reviews.list_on(api, number):
        is_new = review.state == "APPROVED" and review.submitted_at and review.submitted_at >= since
        if is_new and await context.resolver.access_now(review.user, pull.key.repo) is Access.WRITE:
            return False
    return True


def _marker(pull: Pull) -> str:
    return f"train-policy-{pull.head}-{pull.key.number}"


async def _is_in_history(connection: AsyncConnection, context: ProjectContext, pull: Pull) -> bool:
    """Whether a policy or anyone else has queued this head to land."""
    found = await train_history.list_events(
        connection, context.home, pull=pull.key, kinds=[EventKind.QUEUED], limit=_MOST_EVENTS
    )
    requests = (it for event in found.values() for it in event.requests if not it.trial)
    return any((pull.key, pull.head) in it.heads for it in requests)


async def _is_in_lost_history(context: ProjectContext, lease: Lease, pull: Pull) -> bool:
    """Whether the bot's comments say that this head was queued, or may have been.

    The store may have been lost or restored. A comment on the queue that it does not know may be
    about any head that had been pushed by then.
    """
    key, own = pull.key, await context.resolver.login()
    listed = await comments.list_on(context.resolver.api(key.repo), key.number)
    posted = {
        sent.marker: comment.created_at
        for comment in listed
        if (sent := parse_bot_comment(comment, own)) and sent.receipt
        if any(it.startswith(UNQUEUE) for it in sent.receipt.commands)
    }
    if _marker(pull) in posted:
        return True
    async with lease.database.reading() as connection:
        known = await outbox.known_markers(connection, key.repo, posted.keys())
        has_history = await train_history.list_events(
            connection, context.home, pull=key, kinds=[EventKind.QUEUED], limit=1
        )
    if has_history:
        pruned = lease.clock.now() - outbox.KEPT
        posted = {it: at for it, at in posted.items() if it not in known and at > pruned}
    if not posted:
        return False
    pushed = [it.at for it in await read_pushes(context, pull) if it.after == pull.head]
    return not pushed or max(posted.values()) >= min(pushed)
