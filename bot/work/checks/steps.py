"""The steps of a project's checks that come before and after those of its pull requests."""

from bot.store import checks, ci_reports, command_posts, posted, verdicts
from bot.store.work import Lease
from bot.work.checks import comments, pulls, tips
from bot.work.checks.cache import CheckCache
from bot.work.context.loader import ProjectContext
from rules.keys import PullKey


async def mark_stale(context: ProjectContext, lease: Lease, cache: CheckCache) -> ProjectContext:
    """Marks what must be judged or posted again. Gives the context, which a re-run reloads."""
    async with lease.database.reading() as connection:
        reruns = await command_posts.pending_reruns(connection, context.copy.repos)
        written = await checks.sections_in(connection, context.copy.repos)
        reports = await ci_reports.in_repos(connection, context.copy.repos)
    if reruns:
        context = await context.reload(afresh=True) or context
    cache.advance(context.snapshot)
    async with lease.database.reading() as connection:
        cache.set_queue(await cache.queue_reader.read(connection, context))
    if cache.epoch != context.copy.epoch:
        await _start_over(context, lease, cache)
    cache.waits.advance(context, reports, lease.clock.monotonic())
    cache.resume(lease.clock.monotonic())
    for rerun in reruns:
        async with lease.transaction() as connection:
            for slot in await posted.checks_in(connection, [rerun.repo]):
                if slot.on == rerun.commit:
                    await posted.forget(connection, slot)
            await command_posts.finish_rerun(connection, rerun)
            cache.invalidate_commit(rerun.repo, rerun.commit)
    keys = written.keys() | cache.sections.keys()
    rewritten = {key for key in keys if written.get(key) != cache.sections.get(key)}
    cache.repost(rewritten)
    cache.ended |= (rewritten & written.keys()) - {pull.key for pull in context.snapshot.open_pulls}
    cache.sections = written
    cursors = {repo: it.cursors for repo, it in context.copy.repos.items() if it.cursors}
    quiet = {PullKey(repo, number) for repo, it in cursors.items() for number in it.quiet_pulls}
    cache.repost(cache.quiet - quiet)
    cache.quiet = quiet
    return context


async def post_comments_and_tips(context: ProjectContext, lease: Lease, cache: CheckCache) -> bool:
    """Does a little of the least urgent work. True if any work on checks is left."""
    unread = await pulls.read_waits(context, lease, cache)
    await comments.update_status_comments(context, lease, cache)
    await comments.close_status_comments(context, lease, cache)
    stale_tips = tips.stale_tips(context, cache)
    if stale_tips:
        await tips.post_tip_check(context, lease, cache, stale_tips[0])
    left = (cache.stale, cache.unposted, cache.stale_comments, cache.ended)
    return any((unread, stale_tips[1:], *left))


async def _start_over(context: ProjectContext, lease: Lease, cache: CheckCache) -> None:
    """On each sweep: judge everything again, and drop the digests of commits that are past."""
    snapshot, repos = context.snapshot, context.copy.repos
    cache.invalidate_all()
    live = {(pull.key.repo, pull.head) for pull in snapshot.open_pulls}
    live |= {(branch.repo, commit) for branch, commit in snapshot.tips.items()}
    cache.postponed_checks.sweep(live.__contains__)
    cache.postponed_comments.sweep()
    async with lease.database.reading() as connection:
        judged = await verdicts.pull_keys_in(connection, repos)
        slots = await posted.checks_in(connection, repos)
        if cache.epoch is None:
            cache.waits.adopt(await verdicts.waits_in(connection, repos))
    if cache.unconfirmed is None:
        cache.unconfirmed = set(slots)
    cache.ended |= judged - {pull.key for pull in snapshot.open_pulls}
    if past := [slot for slot in slots if (slot.repo, slot.on) not in live]:
        async with lease.transaction() as connection:
            for slot in past:
                await posted.forget(connection, slot)
    cache.epoch = context.copy.epoch
