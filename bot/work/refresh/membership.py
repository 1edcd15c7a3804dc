"""The `membership` lane: which project each repository belongs to.

It has one row, so that two configs that change at once are always seen together.
"""

from collections.abc import Mapping, Sequence

from bot.parsing import parse_configs
from bot.store.copies import repo_copies
from bot.store.copies.projects import repo_names_in
from bot.store.copies.repo_copies import RepoCopy
from bot.store.work import Lease
from bot.work.wakeups import wake_project
from rules.keys import RepoId
from rules.membership import find_homes

_Fingerprint = frozenset[tuple[RepoId, int, str, bool]]
"""Changes whenever a repository does, or one that its config names."""


class MembershipLane:
    """Assigns repositories to projects, and wakes the projects that have changed."""

    def __init__(self) -> None:
        self._token: int | None = None
        self._fingerprints: dict[RepoId, _Fingerprint] = {}

    async def run(self, lease: Lease) -> None:
        async with lease.database.reading() as connection:
            copies = await repo_copies.in_reach(connection)
        homes = await parse_configs(lambda: find_homes(copy.config for copy in copies))
        named = await parse_configs(lambda: {it.repo.id: repo_names_in(it.config) for it in copies})
        unread = {copy.repo.full_name.lower() for copy in copies if copy.cursors is None}
        # This lane runs again as each of those is read.
        ready = [copy for copy in copies if copy.cursors and unread.isdisjoint(named[copy.repo.id])]
        moved = [copy for copy in ready if copy.home != homes[copy.repo.id]]
        woken = {home for copy in moved for home in (copy.home, homes[copy.repo.id])}
        # A project with several repositories also shows who has not joined, and under what name.
        latest = _fingerprints(ready, copies, named)
        before = self._fingerprints if lease.is_next_after(self._token) else {}
        woken |= {homes[repo] for repo, new in latest.items() if new != before.get(repo)}
        async with lease.transaction() as connection:
            for copy in moved:
                await repo_copies.set_home(connection, copy.repo.id, homes[copy.repo.id])
            for home in sorted(each for each in woken if each is not None):
                await wake_project(connection, home)
        self._token, self._fingerprints = lease.token, latest


def _fingerprints(
    ready: Sequence[RepoCopy], copies: Sequence[RepoCopy], named: Mapping[RepoId, frozenset[str]]
) -> dict[RepoId, _Fingerprint]:
    by_name = {name: copy for copy in copies for name in copy.config.former_names}
    by_name |= {copy.repo.full_name.lower(): copy for copy in copies}
    return {
        copy.repo.id: frozenset(
            (each.repo.id, each.revision, each.repo.full_name, each.repo.private)
            for each in (copy, *(by_name[name] for name in names if name in by_name))
        )
        for copy in ready
        if (names := named[copy.repo.id])
    }
