"""Records a landing's locks, publishes each as a check run on its commit, and links to them."""

from sqlalchemy.ext.asyncio import AsyncConnection

from bot.github import checks
from bot.github.checks import CheckContent
from bot.report.locks import LOCK_CHECK, render_lock_check, render_lock_links
from bot.store import locks, train_history
from bot.store.locks import LandingLock
from bot.store.work import Lease, wake
from bot.work.context.loader import ProjectContext, ProjectLoader
from bot.work.posting import REFUSALS, raise_unless_permanent
from bot.work.triggers.command import CommandContext
from rules.checks.tips import channel_branches
from rules.locks.lock import landing_lock, serialize_lock
from rules.train.events import EventKind, TrainEvent

_LOCKS_PER_RUN = 5


async def record_locks(
    connection: AsyncConnection, context: ProjectContext, event: TrainEvent, number: int
) -> None:
    """Stores a landing's locks in its event's transaction, so that no landing lacks them."""
    if event.kind is not EventKind.LANDED or event.candidate is None:
        return
    names = context.names(None)
    for part in event.candidate.parts:
        repo = part.branch.repo
        content = serialize_lock(landing_lock(part, f"{names.url(repo)}.git", names.repo(repo)))
        await locks.record(connection, LandingLock(number, part.branch, part.commit, content))
    await wake(connection, "locks", context.home)


class LocksLane:
    """Publishes each landing's lock as a check run."""

    def __init__(self, projects: ProjectLoader) -> None:
        self._projects = projects

    async def run(self, lease: Lease) -> float | None:
        context = await self._projects.load(lease.key)
        if context is None:
            return None
        async with lease.database.reading() as connection:
            waiting = await locks.unpublished(connection, context.copy.repos, _LOCKS_PER_RUN + 1)
        for lock in waiting[:_LOCKS_PER_RUN]:
            try:
                url = await _publish(context, lease, lock)
            except REFUSALS as error:
                raise_unless_permanent(error, "a lock's check run")
                url = None
            async with lease.transaction() as connection:
                await locks.mark_published(connection, lock, url)
        return 0 if waiting[_LOCKS_PER_RUN:] else None


async def _publish(context: ProjectContext, lease: Lease, lock: LandingLock) -> str | None:
    api, mark = context.resolver.api(lock.branch.repo), f"landing-{lock.event}"
    app = (await context.resolver.app()).id
    # An earlier try may have been cut short after GitHub took it.
    runs = await checks.list_runs(api, lock.commit, name=LOCK_CHECK, app=app, attempts="all")
    if posted := next((each for each in runs if each.external_id == mark), None):
        return posted.html_url
    await lease.renew()
    repo_url = context.names(None).url(lock.branch.repo)
    content = CheckContent("success", *render_lock_check(lock.content, repo_url))
    return (await checks.create(api, LOCK_CHECK, lock.commit, content, mark)).html_url


async def render_status(command: CommandContext) -> str:
    """The locks of this pull request's landing, else the latest of each channel's branch."""
    context, names = command.context, command.names
    async with command.lease.database.reading() as connection:
        events = command.pull_key and await train_history.list_events(
            connection, context.home, pull=command.pull_key, kinds=[EventKind.LANDED], limit=1
        )
        found = await locks.of_landings(connection, list(events or ()))
        for branch in () if found else channel_branches(context.snapshot):
            found += filter(None, [await locks.latest_on(connection, branch)])
    shown = [(it.branch, it.commit, it.url) for it in found if names.may_show(it.branch.repo)]
    return render_lock_links(shown, names, own=bool(events))
