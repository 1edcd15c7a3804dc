"""The train's section of each queued pull request's status comment."""

from dataclasses import replace

from bot.report.train.status import UNWORDED, section
from bot.store import checks
from bot.work.context import ProjectContext
from bot.work.failures import set_aside
from bot.work.train.recording import SECTION, apply
from bot.work.train.run import TrainRun
from rules.keys import PullKey
from rules.train.events import Update
from rules.train.places import Place, places


async def show_places(shift: TrainRun) -> None:
    view, wanted = shift.view, dict[PullKey, list[str]]()
    found = places(shift.train, shift.tracks)
    for place in found:
        for pull in sorted(place.entry.pulls):
            wanted.setdefault(pull, []).append(_section(view, place, pull))
    async with shift.lease.database.reading() as connection:
        shown = await checks.sections_in(connection, view.copy.repos)
    texts = {pull: "\n\n".join(parts) for pull, parts in wanted.items()}
    changed = {key: it for key, it in texts.items() if shown.get(key, {}).get(SECTION) != it}
    stamped = tuple(sorted(shift.tracks.items(), key=lambda each: each[0]))
    if not changed and stamped == shift.train.tracks:
        return
    async with shift.lease.transaction() as connection:
        update = await apply(connection, view, lambda it: Update(replace(it, tracks=stamped)))
        for pull, markdown in changed.items():
            if update.train.entries_with(pull):  # It may have been cancelled meanwhile.
                await checks.put_section(connection, view.home, pull, SECTION, markdown)


def _section(view: ProjectContext, place: Place, pull: PullKey) -> str:
    try:
        return section(place, pull, view.names(pull.repo))
    except Exception as error:
        set_aside(view.services, error, "status")
        return UNWORDED
