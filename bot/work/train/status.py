"""The train's section of each queued pull request's status comment."""

from dataclasses import replace

from bot.report.train.status import FALLBACK_STATUS, render_position
from bot.store import checks
from bot.work.context import ProjectContext
from bot.work.failures import report_or_raise
from bot.work.train.run import TrainRun
from bot.work.train.updates import SECTION, update_train
from rules.keys import PullKey
from rules.train.events import TrainUpdate
from rules.train.positions import QueuePosition, list_positions


async def update_status_sections(run: TrainRun) -> None:
    context, wanted = run.context, dict[PullKey, list[str]]()
    found = list_positions(run.train, run.targets)
    for place in found:
        for pull in sorted(place.entry.pulls):
            wanted.setdefault(pull, []).append(_section(context, place, pull))
    async with run.lease.database.reading() as connection:
        shown = await checks.sections_in(connection, context.copy.repos)
    texts = {pull: "\n\n".join(parts) for pull, parts in wanted.items()}
    changed = {key: it for key, it in texts.items() if shown.get(key, {}).get(SECTION) != it}
    stamped = tuple(sorted(run.targets.items(), key=lambda each: each[0]))
    if not changed and stamped == run.train.targets:
        return
    async with run.lease.transaction() as connection:
        update = await update_train(
            connection, context, lambda it: TrainUpdate(replace(it, targets=stamped))
        )
        for pull, markdown in changed.items():
            if update.train.entries_with(pull):  # It may have been cancelled meanwhile.
                await checks.put_section(connection, context.home, pull, SECTION, markdown)


def _section(context: ProjectContext, place: QueuePosition, pull: PullKey) -> str:
    try:
        return render_position(place, pull, context.names(pull.repo))
    except Exception as error:
        report_or_raise(error, "status")
        return FALLBACK_STATUS
