"""A command may be typed just after the push that brings another repository into the project."""

from bot.store import work
from bot.store.copies.projects import repo_names_in
from bot.work.context import ProjectContext

_READING_LANES = ("installation", "refresh", "membership")
_PAUSE_SECONDS = 0.1
_MOST_PAUSES = 50


async def let_repositories_join(view: ProjectContext) -> None:
    """While the config names one that has not joined, wait a little for what is being read."""
    members = {repo.full_name.lower() for repo in view.copy.project.repos.values()}
    if repo_names_in(view.copy.repos[view.home].file) <= members:
        return
    for _ in range(_MOST_PAUSES):
        if not await _is_reading(view):
            return
        await view.services.clock.sleep(_PAUSE_SECONDS)


async def _is_reading(view: ProjectContext) -> bool:
    database = view.services.database
    async with database.reading() as connection:
        return not (await work.count_busy(connection, database)).keys().isdisjoint(_READING_LANES)
