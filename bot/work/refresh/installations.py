"""The `installation` lane: which repositories the App can reach. Its row 0 starts each sweep."""

from dataclasses import replace
from datetime import datetime, timedelta

from sqlalchemy.ext.asyncio import AsyncConnection

from bot.github import apps
from bot.github.apps import Installation, RepositorySummary
from bot.github.client import GitHub
from bot.store import inbox
from bot.store.copies import repo_copies
from bot.store.copies.repo_copies import RepoCopy
from bot.store.work import Lease, wake
from bot.work.refresh.batch import OVERLAP
from bot.work.wakeups import wake_project

_OLDEST_COMMAND = timedelta(days=1)
"""Of older commands that got no answer, a new store takes only what restricts."""
CLOCK_DRIFT = timedelta(minutes=1)


async def run(github: GitHub, sweep_interval: float, lease: Lease) -> float | None:
    async with lease.database.reading() as connection:
        deliveries = await inbox.pending(connection, lease.lane, lease.key)
    if lease.key == 0:
        listed = {each.id for each in await apps.installations(github.app)}
        async with lease.transaction() as connection:
            await inbox.mark_handled(connection, deliveries)
            everyone = listed | await repo_copies.installation_ids(connection)
            await repo_copies.request_installation_sweeps(connection, everyone)
            for each_id in everyone:
                await wake(connection, "installation", each_id)
        return sweep_interval
    if any(each.hint.action == "new_permissions_accepted" for each in deliveries):
        github.installation(lease.key).credentials.discard(None)
    started = lease.clock.now()
    installation, repos = await _list_repositories(github, lease.key)
    async with lease.transaction() as connection:
        await inbox.mark_handled(connection, deliveries)
        await _reconcile(connection, lease.key, installation, repos, started)
        more = await inbox.pending(connection, lease.lane, lease.key, limit=1)
    return 0 if more else None


async def _list_repositories(
    github: GitHub, key: int
) -> tuple[Installation | None, list[RepositorySummary]]:
    """Nothing can be written to an archived repository or by a suspended App, so neither counts."""
    installation = await apps.installation(github.app, key)
    if installation is None or installation.suspended_at is not None:
        github.forget(key)
        return installation, []
    repos = await apps.repositories(github.installation(key))
    return installation, [each for each in repos if not each.archived]


async def _reconcile(
    connection: AsyncConnection,
    key: int,
    installation: Installation | None,
    repos: list[RepositorySummary],
    now: datetime,
) -> None:
    listed_at, sweep = await repo_copies.last_listing(connection, key)
    known = {copy.repo.id: copy for copy in await repo_copies.of_installation(connection, key)}
    listed = {each.id: each.repo for each in repos}
    for repo in sorted(known.keys() | listed.keys()):
        if installation is None or repo not in listed:
            await repo_copies.mark_out_of_reach(connection, known[repo], now)
            await _wake_after_change(connection, known[repo])
        elif repo not in known:
            before = await repo_copies.get(connection, repo)
            since = _commands_since(installation, listed_at, before, now)
            await repo_copies.add(connection, listed[repo], key, since, _unread_since(before))
        elif listed[repo] != known[repo].repo:
            # The default branch changes only together with the config that is read from it.
            details = replace(listed[repo], default_branch=known[repo].repo.default_branch)
            await repo_copies.update_details(connection, details)
            await _wake_after_change(connection, known[repo])
        elif not sweep:
            continue
        await repo_copies.request_sweep(connection, repo)
        await wake(connection, "refresh", repo)
    if installation is None:
        await repo_copies.forget_installation(connection, key)
    else:
        await repo_copies.mark_listed(connection, key, now)


async def _wake_after_change(connection: AsyncConnection, copy: RepoCopy) -> None:
    await wake(connection, "membership", 0)
    if copy.home is not None:
        await wake_project(connection, copy.home)


def _unread_since(before: RepoCopy | None) -> datetime | None:
    if before is None or before.cursors is None:
        return before.unread_since if before else None
    comments, pulls = before.cursors.comments, before.cursors.pulls
    read = min(comments, pulls) - OVERLAP if comments and pulls else before.commands_since
    return max(read, before.commands_since)


def _commands_since(
    installation: Installation, listed_at: datetime | None, before: RepoCopy | None, now: datetime
) -> datetime:
    """When the repository came into reach. GitHub does not say, but each of these was earlier."""
    bounds = [installation.created_at, now - _OLDEST_COMMAND]
    if listed_at is not None:
        bounds.append(listed_at - CLOCK_DRIFT)
    if before is not None:
        bounds.append(before.commands_since)
    if before is not None or installation.repository_selection == "selected":
        bounds.append(installation.updated_at)
    return max(bounds)
