"""Runs, in turn, the jobs of a project that must not overtake each other.

Commands come first, as they change verdicts. A check that may turn red goes before any reply, so
that nobody reads of a hold while the merge button is still green. Each run is short.
"""

from dataclasses import dataclass, field

from bot.github.errors import Unavailable
from bot.store.work import Lease
from bot.work.checks import pulls, steps
from bot.work.checks.cache import CheckCache, RecheckPriority
from bot.work.commands.ordering import UnreadSince
from bot.work.commands.pending import is_recovering, run_commands
from bot.work.context.loader import ProjectLoader
from bot.work.locations import LocationsLane
from bot.work.outbox import OutboxSender
from bot.work.per_project import PerProject
from bot.work.queue_labels import LabelKeeper
from bot.work.train.policy_queue import PolicyQueue
from bot.work.twins.lane import TwinsLane
from rules.keys import RepoId

FREEZE_FIRST_SECONDS = 10.0
"""A freeze turns every check to blocked. After this long, replies go out in between."""
_LASTING_FAILURES = 3


@dataclass(slots=True)
class _Memory:
    token: int | None = None
    """The last run's fencing token."""
    unread_since: UnreadSince = field(default_factory=dict)
    checks: CheckCache = field(default_factory=CheckCache)
    outbox: OutboxSender = field(default_factory=OutboxSender)
    labels: LabelKeeper = field(default_factory=LabelKeeper)
    policies: PolicyQueue = field(default_factory=PolicyQueue)
    freezing_since: float | None = None

    def holds_replies_back(self, now: float) -> bool:
        urgency = self.checks.urgency
        if urgency is not RecheckPriority.FROZEN:
            self.freezing_since = None
            return urgency is RecheckPriority.MAY_TURN_BLOCKED
        self.freezing_since = self.freezing_since or now
        return now - self.freezing_since < FREEZE_FIRST_SECONDS


class ProjectLane:
    """Runs commands, posts checks, sends the outbox, and then wakes the lanes that can wait."""

    def __init__(self, projects: ProjectLoader, twins: TwinsLane, locations: LocationsLane) -> None:
        self._projects, self._twins, self._locations = projects, twins, locations
        self._memory = PerProject(_Memory)
        self._unfinished: dict[RepoId, _Memory] = {}
        """Projects with work left. If the LRU cache dropped one, it would start over for ever."""

    async def run(self, lease: Lease) -> float | None:
        memory = self._unfinished.pop(lease.key, None) or self._memory[lease.key]
        if not lease.is_next_after(memory.token):  # Another replica may have posted anything since.
            memory.checks.epoch = memory.outbox.epoch = None
        memory.token = lease.token
        again_in = await self._run_jobs(lease, memory)
        if again_in is not None:
            self._unfinished[lease.key] = memory
        return again_in

    async def _run_jobs(self, lease: Lease, memory: _Memory) -> float | None:
        checks, outbox = memory.checks, memory.outbox
        if (loaded := await self._projects.load(lease.key)) is None:
            return None
        try:
            context, commands_in = await run_commands(loaded, lease, memory.unread_since)
        except Unavailable:
            if lease.failures >= _LASTING_FAILURES:  # Else nobody learns why nothing lands.
                await outbox.send(loaded, lease)
            raise
        if context is None:
            return None
        if commands_in is not None and await is_recovering(context, lease):
            return commands_in  # No check may turn green while what blocks it is yet to come back.

        context = await steps.mark_stale(context, lease, checks)
        outbox.resume(context.copy.epoch, lease.clock.monotonic())
        await pulls.judge_stale_pulls(context, lease, checks)
        await pulls.post_pull_checks(context, lease, checks)
        if memory.holds_replies_back(lease.clock.monotonic()):
            return 0
        messages_left = await outbox.send(context, lease)
        messages_left |= await memory.labels.remove_spent(context, lease)
        if checks.urgency < RecheckPriority.LOW:
            return 0
        await pulls.post_merge_groups(context, lease, checks)
        policies_in = None
        if commands_in is None:  # A command that waits may be a hold, or be about the queue.
            policies_in = await memory.policies.run(context, lease, checks.verdict)
        if messages_left or await steps.post_comments_and_tips(context, lease, checks):
            return 0
        await memory.labels.create_missing(context, lease)
        if commands_in != 0:
            await self._twins.wake_if_needed(context, lease)
            await self._locations.wake_if_outdated(context, lease)
        now = lease.clock.monotonic()
        waits = (
            commands_in,
            policies_in,
            checks.resumes_in(now),
            outbox.postponed.next_in(now),
            memory.labels.postponed.next_in(now),
        )
        return min((wait for wait in waits if wait is not None), default=None)
