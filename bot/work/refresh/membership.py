"""The `membership` lane: which project each repository belongs to.

It has one row, so that two configs that change at once are always seen together.
"""

from bot.store.copies import repositories
from bot.store.copies.projects import names_in
from bot.store.work import Lease
from bot.work.refresh.storing import wake_project
from bot.work.services import Services
from rules.membership import homes


async def run(services: Services, lease: Lease) -> None:
    async with services.database.reading() as connection:
        copies = await repositories.in_reach(connection)
    found = homes(copy.file for copy in copies)
    unread = {copy.repo.full_name.lower() for copy in copies if copy.cursors is None}
    # This lane runs again as each of those is read.
    ready = [copy for copy in copies if copy.cursors and unread.isdisjoint(names_in(copy.file))]
    moved = [copy for copy in ready if copy.home != found[copy.repo.id]]
    woken = {home for copy in moved for home in (copy.home, found[copy.repo.id])}
    # A project with several repositories also shows who has not joined, and under what name.
    woken |= {found[copy.repo.id] for copy in ready if names_in(copy.file)}
    async with lease.transaction() as connection:
        for copy in moved:
            await repositories.set_home(connection, copy.repo.id, found[copy.repo.id])
        for home in sorted(each for each in woken if each is not None):
            await wake_project(connection, home)
