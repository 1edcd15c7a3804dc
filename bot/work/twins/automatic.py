"""`auto_port`: asks for a port of each pull request that lands."""

from dataclasses import dataclass

from bot.store import ports
from bot.store.work import Lease
from bot.work.context import ProjectContext
from rules.checks.context import CheckContext
from rules.facts import Facts
from rules.keys import PullKey
from rules.membership import Membership
from rules.twins.backlog import wants_twin
from rules.twins.landings import advance, begin, watched
from rules.twins.porting import branch_of
from rules.twins.ports import Request


@dataclass(slots=True)
class _Idle:
    under: Membership | None = None
    """A config that ports nothing, and whose watches have been ended."""


async def ask_for_landed(view: ProjectContext, lease: Lease) -> None:
    snapshot, idle = view.snapshot, view.services.cache(_Idle, view.home)
    if idle.under is snapshot.membership:
        return
    wanted = watched(snapshot)
    async with lease.database.reading() as connection:
        stored = await ports.watches(connection, view.copy.repos)
    for branch, target in sorted(wanted.keys() | stored.keys()):
        source, before = wanted.get((branch, target)), stored.get((branch, target))
        landed, watch = advance(snapshot, branch, before) if source and before else ([], None)
        if source and not before:
            watch = begin(snapshot, branch)
        if watch == before:
            continue
        keys = await _wanting(view, landed, source, target) if source else ()
        async with lease.transaction() as connection:
            await ports.put_watch(connection, branch, target, watch)
            if source and keys:
                marker = f"landed-{branch_of(keys[0], target).name.replace('/', '-')}"
                await ports.ask(connection, view.home, Request(marker, keys, source, target))
    idle.under = None if wanted else snapshot.membership


async def _wanting(
    view: ProjectContext, landed: list[PullKey], source: str, target: str
) -> tuple[PullKey, ...]:
    snapshot, channels = view.snapshot, view.snapshot.project.channels

    def wants(key: PullKey, facts: Facts) -> bool:
        # One that was ported while it was open may have gained commits since.
        if any(
            pull.is_open for pull in snapshot.pulls_by_head_branch.get(branch_of(key, target), ())
        ):
            return True
        context = CheckContext(snapshot, facts, channels[source])
        return wants_twin(context, snapshot.pulls[key], channels[target])

    found = await view.resolver.decide_each(wants, landed)
    return tuple(key for key, wanted in zip(landed, found, strict=True) if wanted)
