"""Reads what a port starts from."""

from collections.abc import Sequence

from bot.git.errors import MissingGitObject
from bot.query.memory import GitMemory
from bot.work.context import ProjectContext
from rules.content import Change, Unreadable
from rules.presence.extent import Extent


async def extents(view: ProjectContext, changes: Sequence[Change]) -> list[Extent | Unreadable]:
    """The changes are of one repository."""
    repo = changes[0].repo
    with view.services.cache(GitMemory, None).history(repo) as history:
        return await history.extents(view.resolver.mirror(repo), changes)


async def extent(view: ProjectContext, change: Change) -> Extent:
    (found,) = await extents(view, [change])
    if isinstance(found, Unreadable):
        raise MissingGitObject(found.object_id)
    return found
