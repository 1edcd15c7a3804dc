"""Reads what a port starts from."""

from collections.abc import Sequence

from bot.git.errors import MissingGitObject
from bot.query.cache import GitCache
from bot.work.context import ProjectContext
from rules.content import Change, Unreadable
from rules.presence.commit_range import CommitRange


async def extents(
    view: ProjectContext, changes: Sequence[Change]
) -> list[CommitRange | Unreadable]:
    """The changes are of one repository."""
    repo = changes[0].repo
    with view.services.cache(GitCache, None).history(repo) as history:
        return await history.extents(view.resolver.mirror(repo), changes)


async def extent(view: ProjectContext, change: Change) -> CommitRange:
    (found,) = await extents(view, [change])
    if isinstance(found, Unreadable):
        raise MissingGitObject(found.object_id)
    return found
