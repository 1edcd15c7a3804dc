"""Finds where each change is in each channel, for the status site.

No check depends on this, so it has a work row of its own, which runs once the checks have rested.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from bot.report.locations import describe_location
from bot.report.names import Names
from bot.store import locations, work
from bot.store.locations import ChangeLocations, ChannelLocation, RenderedRule
from bot.store.work import Lease
from bot.work.context.loader import ProjectContext, ProjectLoader
from bot.work.failures import report_unless_git_down
from bot.work.per_project import PerProject
from rules.checks.locations import LocatedChange, locate_everywhere
from rules.checks.snapshot import Snapshot, SnapshotKey
from rules.keys import PullKey, RepoId

LANE = "whereabouts"
REST_SECONDS = 2.0
CLOSED_PULLS_KEPT = 100
"""How many of each repository's merged and closed pull requests are followed, newest first."""
_PULLS_PER_RUN = 20


@dataclass(slots=True)
class _Memory:
    token: int | None = None
    epoch: int | None = None
    snapshot: Snapshot | None = None
    announced: Snapshot | None = None
    read: dict[PullKey, frozenset[SnapshotKey]] = field(default_factory=dict)
    """What each answer that still holds was made from."""
    stored: dict[PullKey, ChangeLocations] = field(default_factory=dict)
    wanted: list[PullKey] = field(default_factory=list)


class LocationsLane:
    """Stores where each change is, a few pull requests in each run."""

    def __init__(self, projects: ProjectLoader) -> None:
        self._projects = projects
        self._memory = PerProject(_Memory)

    async def run(self, lease: Lease) -> float | None:
        context = await self._projects.load(lease.key)
        if context is None:
            return None
        memory = self._memory[lease.key]
        if not lease.is_next_after(memory.token):
            memory.stored, memory.epoch = {}, None
        memory.token = lease.token
        await _drop_outdated(context, lease, memory)
        stale = [key for key in memory.wanted if key not in memory.read]
        located, names = await _locate(context, stale[:_PULLS_PER_RUN]), context.names(None)
        rendered = {each.key: _render_locations(each, names) for each in located}
        if changed := {key: new for key, new in rendered.items() if memory.stored.get(key) != new}:
            async with lease.transaction() as connection:
                await locations.put(connection, changed)
        memory.stored |= changed
        memory.read |= {each.key: each.read for each in located}
        return 0 if stale[_PULLS_PER_RUN:] else None

    async def wake_if_outdated(self, context: ProjectContext, lease: Lease) -> None:
        """Asks for a run, if the snapshot has changed since the last time."""
        memory = self._memory[context.home]
        if memory.announced is not context.snapshot:
            async with lease.transaction() as connection:
                await work.wake(connection, LANE, context.home, REST_SECONDS)
            memory.announced = context.snapshot


async def _drop_outdated(context: ProjectContext, lease: Lease, memory: _Memory) -> None:
    snapshot = context.snapshot
    if memory.snapshot is None or memory.epoch != context.copy.epoch:
        memory.read = {}
    elif memory.snapshot is snapshot:
        return
    else:
        changed = snapshot.changes_since(memory.snapshot)
        memory.read = {key: read for key, read in memory.read.items() if read.isdisjoint(changed)}
    wanted = _pulls_to_locate(snapshot)
    async with lease.database.reading() as connection:
        past = await locations.keys_in(connection, context.copy.repos) - set(wanted)
    if past:
        async with lease.transaction() as connection:
            for key in sorted(past):
                await locations.drop(connection, key)
                memory.stored.pop(key, None)
                memory.read.pop(key, None)
    memory.snapshot, memory.epoch, memory.wanted = snapshot, context.copy.epoch, wanted


def _pulls_to_locate(snapshot: Snapshot) -> list[PullKey]:
    """The open ones, then the latest of the others, then any that an open one's rules name."""
    still_open = [pull.key for pull in snapshot.open_pulls]
    ended: defaultdict[RepoId, list[PullKey]] = defaultdict(list)
    for key in sorted(snapshot.pulls.keys() - set(still_open), reverse=True):
        ended[key.repo].append(key)
    latest = [key for keys in ended.values() for key in keys[:CLOSED_PULLS_KEPT]]
    index = snapshot.rulebook.index
    ends = (end for key in still_open for rule in index.about(key) for end in rule.ends)
    named = [end for end in ends if isinstance(end, PullKey) and end in snapshot.pulls]
    return list(dict.fromkeys([*still_open, *latest, *named]))


async def _locate(context: ProjectContext, keys: Sequence[PullKey]) -> list[LocatedChange]:
    locate = partial(locate_everywhere, context.snapshot)
    try:
        return await context.resolver.decide_each(locate, keys)
    except Exception as error:
        report_unless_git_down(error, "search for a change")
    if len(keys) == 1:
        return [LocatedChange(keys[0], {}, frozenset(keys))]
    return [found for key in keys for found in await _locate(context, [key])]


def _render_locations(located: LocatedChange, names: Names) -> ChangeLocations:
    snapshot, key = names.snapshot, located.key
    channels = []
    for channel, found in located.locations.items():
        presence, text = found.presence, describe_location(found, names, subject=names.ref(key))
        evidence = presence.state, presence.evidence, presence.commits
        channels.append(ChannelLocation(channel, found.branch.name, *evidence, text))
    rules = tuple(
        RenderedRule(rule.kind, names.rule(rule), names.reason(rule), names.source(rule.source))
        for rule in snapshot.rulebook.index.about(key)
    )
    head = snapshot.pulls[key].head
    return ChangeLocations(head, tuple(channels), rules, snapshot.project.private_repos)
