"""Follows up on landings: asks for `auto_port`'s twins, and deletes landed twins' branches.

The `port` lane does the deleting, as it stacks twins on those branches.
"""

from contextlib import suppress

from bot.git.pushes import push
from bot.github import pulls
from bot.store import twins
from bot.store.work import Lease, wake
from bot.work.context.loader import ProjectContext
from bot.work.failures import GitDown, report_or_raise
from bot.work.twins.backports import note_landings
from rules.checks.context import CheckContext
from rules.checks.locations import content_presence
from rules.content import PresenceState
from rules.facts import Facts
from rules.keys import Branch, PullKey, Sha
from rules.membership import Membership
from rules.pulls import Pull, PullState
from rules.twins import auto_port
from rules.twins.backlog import wants_twin
from rules.twins.jobs import twin_branch_for
from rules.twins.requests import TwinRequest


class LandingWatcher:
    """Knows which of one project's landings are yet to be followed up."""

    def __init__(self) -> None:
        self._idle_config: Membership | None = None
        """A config that ports nothing, and whose cursors have been deleted."""
        self._noted: object = None
        """Stands for the pull requests and rules whose landings have been noted."""
        self._tried: dict[Branch, tuple[Sha, int | None]] = {}
        """The tips that were dealt with, so that a refusal is not asked for again and again.

        One that met an error comes with the sweep in which it did, and the next one tries again.
        """

    async def wake_if_needed(self, context: ProjectContext, lease: Lease) -> None:
        if self._noted != (state := (context.copy.revisions, context.stored_rules)):
            await note_landings(context, lease)
            self._noted = state
        if self._idle_config is not (membership := context.snapshot.membership):
            with suppress(GitDown):  # Its cursor stays where it was, so no landing is missed.
                is_active = await _request_auto_ports(context, lease)
                self._idle_config = None if is_active else membership
        if self._to_delete(context):
            async with lease.transaction() as connection:
                await wake(connection, twins.LANE, context.home)

    def _to_delete(self, context: ProjectContext) -> dict[Branch, Pull]:
        landed, tried = auto_port.landed_twin_branches(context.snapshot), self._tried
        for branch in tried.keys() - landed.keys():
            del tried[branch]
        return {
            branch: pull
            for branch, pull in landed.items()
            if tried.get(branch) not in ((pull.head, None), (pull.head, context.copy.epoch))
        }

    async def delete_next_branch(self, context: ProjectContext, lease: Lease) -> float | None:
        if not (untried := self._to_delete(context)):
            return None
        branch, twin = next(iter(untried.items()))
        failed_in = None
        try:
            if await _may_delete(context, branch, twin):
                await lease.renew()
                mirror, ref = context.resolver.mirror(branch.repo), f"refs/heads/{branch.name}"
                if not await push(mirror, ref, None, twin.head):
                    async with lease.transaction() as connection:
                        await twins.delete_branch_state(connection, branch)
        except Exception as error:
            report_or_raise(error, "port")
            failed_in = context.copy.epoch
        self._tried[branch] = twin.head, failed_in
        return 0


async def _request_auto_ports(context: ProjectContext, lease: Lease) -> bool:
    """Asks for the twins of what has newly landed. False if the config ports nothing."""
    snapshot = context.snapshot
    wanted = auto_port.auto_ported_branches(snapshot)
    async with lease.database.reading() as connection:
        stored = await twins.load_cursors(connection, context.copy.repos)
    for branch, target in sorted(wanted.keys() | stored.keys()):
        source, before = wanted.get((branch, target)), stored.get((branch, target))
        landed, cursor = list[PullKey](), None
        if source and before:
            found, cursor = auto_port.advance_cursor(snapshot, branch.repo, before)
            landed = [pull.key for pull in found if pull.base == branch]
        elif source:
            cursor = auto_port.start_cursor(snapshot, branch.repo)
        if cursor == before:
            continue
        keys = await _needing_twins(context, landed, source, target) if source else ()
        async with lease.transaction() as connection:
            await twins.put_cursor(connection, branch, target, cursor)
            if source and keys:
                marker = f"landed-{twin_branch_for(keys[0], target).name.replace('/', '-')}"
                request = TwinRequest(marker, keys, source, target)
                await twins.add_request(connection, context.home, request)
    return bool(wanted)


async def _needing_twins(
    context: ProjectContext, landed: list[PullKey], source: str, target: str
) -> tuple[PullKey, ...]:
    snapshot, channels = context.snapshot, context.snapshot.project.channels

    def wants(key: PullKey, facts: Facts) -> bool:
        # One that was ported while it was open may have gained commits since.
        twin_pulls = snapshot.pulls_by_head_branch.get(twin_branch_for(key, target), ())
        if any(pull.is_open for pull in twin_pulls):
            return True
        check_context = CheckContext(snapshot, facts, channels[source])
        return wants_twin(check_context, snapshot.pulls[key], channels[target])

    found = await context.resolver.decide_each(wants, landed)
    return tuple(key for key, wanted in zip(landed, found, strict=True) if wanted)


async def _may_delete(context: ProjectContext, branch: Branch, twin: Pull) -> bool:
    # A recorded landing is someone's word, which may be older than the branch's last commit.
    if twin.state is not PullState.MERGED:
        presence = await context.resolver.decide(
            lambda it: content_presence(CheckContext(context.snapshot, it), twin.key, twin.base)
        )
        if presence.state is not PresenceState.PRESENT:
            return False
    # GitHub closes the pull requests of a deleted branch, so it has the last word on them.
    api, name = context.resolver.api(branch.repo), branch.name
    return not (await pulls.list_open(api, base=name) or await pulls.list_open(api, head=name))
