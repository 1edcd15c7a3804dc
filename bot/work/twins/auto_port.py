"""`auto_port`: asks for a port of each pull request that lands."""

from bot.store import twins
from bot.store.work import Lease
from bot.work.context import ProjectContext
from rules.checks.context import CheckContext
from rules.facts import Facts
from rules.keys import PullKey
from rules.twins.auto_port import advance_cursor, auto_ported_branches, start_cursor
from rules.twins.backlog import wants_twin
from rules.twins.jobs import twin_branch_for
from rules.twins.requests import TwinRequest


async def request_auto_ports(context: ProjectContext, lease: Lease) -> bool:
    """Asks for the twins of what has newly landed. False if the config ports nothing."""
    snapshot = context.snapshot
    wanted = auto_ported_branches(snapshot)
    async with lease.database.reading() as connection:
        stored = await twins.load_cursors(connection, context.copy.repos)
    for branch, target in sorted(wanted.keys() | stored.keys()):
        source, before = wanted.get((branch, target)), stored.get((branch, target))
        landed, watch = (
            advance_cursor(snapshot, branch, before) if source and before else ([], None)
        )
        if source and not before:
            watch = start_cursor(snapshot, branch)
        if watch == before:
            continue
        keys = await _needing_twins(context, landed, source, target) if source else ()
        async with lease.transaction() as connection:
            await twins.put_cursor(connection, branch, target, watch)
            if source and keys:
                marker = f"landed-{twin_branch_for(keys[0], target).name.replace('/', '-')}"
                await twins.add_request(
                    connection, context.home, TwinRequest(marker, keys, source, target)
                )
    return bool(wanted)


async def _needing_twins(
    context: ProjectContext, landed: list[PullKey], source: str, target: str
) -> tuple[PullKey, ...]:
    snapshot, channels = context.snapshot, context.snapshot.project.channels

    def wants(key: PullKey, facts: Facts) -> bool:
        # One that was ported while it was open may have gained commits since.
        if any(
            pull.is_open
            for pull in snapshot.pulls_by_head_branch.get(twin_branch_for(key, target), ())
        ):
            return True
        check_context = CheckContext(snapshot, facts, channels[source])
        return wants_twin(check_context, snapshot.pulls[key], channels[target])

    found = await context.resolver.decide_each(wants, landed)
    return tuple(key for key, wanted in zip(landed, found, strict=True) if wanted)
