"""The train's section of each queued pull request's status comment."""

from dataclasses import replace

from bot.report.train.status import FALLBACK_STATUS, render_position
from bot.store import checks
from bot.work.context import ProjectContext
from bot.work.failures import set_aside
from bot.work.train.recording import SECTION, apply
from bot.work.train.run import TrainRun
from rules.keys import PullKey
from rules.train.events import TrainUpdate
from rules.train.positions import QueuePosition, list_positions


async def show_places(shift: TrainRun) -> None:
    view, wanted = shift.view, dict[PullKey, list[str]]()
    found = list_positions(shift.train, shift.targets)
    for place in found:
        for pull in sorted(place.entry.pulls):
            wanted.setdefault(pull, []).append(_section(view, place, pull))
    async with shift.lease.database.reading() as connection:
        shown = await checks.sections_in(connection, view.copy.repos)
    texts = {pull: "\n\n".join(parts) for pull, parts in wanted.items()}
    changed = {key: it for key, it in texts.items() if shown.get(key, {}).get(SECTION) != it}
    stamped = tuple(sorted(shift.targets.items(), key=lambda each: each[0]))
    if not changed and stamped == shift.train.targets:
        return
    async with shift.lease.transaction() as connection:
        update = await apply(connection, view, lambda it: TrainUpdate(replace(it, targets=stamped)))
        for pull, markdown in changed.items():
            if update.train.entries_with(pull):  # It may have been cancelled meanwhile.
                await checks.put_section(connection, view.home, pull, SECTION, markdown)


def _section(view: ProjectContext, place: QueuePosition, pull: PullKey) -> str:
    try:
        return render_position(place, pull, view.names(pull.repo))
    except Exception as error:
        set_aside(view.services, error, "status")
        return FALLBACK_STATUS
