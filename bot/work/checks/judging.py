"""Verdicts for a reply, which must say what the checks say."""

from collections.abc import Iterable

from bot.store import trains
from bot.work.checks.approvals import Approvals
from bot.work.context import ProjectContext
from rules.checks.verdicts import PullVerdict
from rules.keys import PullKey
from rules.train.freezes import active_freezes


async def as_checked(view: ProjectContext, keys: Iterable[PullKey]) -> dict[PullKey, PullVerdict]:
    """As `judge_with_cycles`, with what freezes and approvals add to a check."""
    judged = await view.judge_with_cycles(keys)
    async with view.services.database.reading() as connection:
        freezes = active_freezes(await trains.get_if_frozen(connection, view.home))
    reviewed = await Approvals().added_to(view, list(judged.values()))
    return {it.key: it.with_findings(*freezes.findings(it)) for it in reviewed}
