"""One short slice of a project's checks. Commands come first, as they change the verdicts."""

from contextlib import suppress

from bot.github.errors import Unavailable
from bot.store import checks, command_posts, posted, trains, verdicts
from bot.store.command_posts import CommandPost, PostDoubt
from bot.store.work import Lease
from bot.work import locations
from bot.work.checks import comments, pulls, tips
from bot.work.checks.cache import CheckCache, RecheckPriority
from bot.work.commands.dispatch import run_next_command
from bot.work.commands.ordering import has_unread_predecessor, wait_for_joining_repos
from bot.work.context import ProjectContext, load_context
from bot.work.failures import CutOff
from bot.work.services import Services
from bot.work.twins.auto_port import request_auto_ports
from bot.work.twins.cleanup import wake_for_cleanup
from rules.keys import RepoId
from rules.train.freezes import active_freezes

_RECOVERED = (PostDoubt.RECEIPT, PostDoubt.ANSWERED, PostDoubt.OUT_OF_REACH)
_COMMANDS_AT_ONCE = 10
_UNREAD_COMMAND_SECONDS = 5.0
_LASTING_FAILURES = 3


class _Unfinished(dict[RepoId, CheckCache]):
    """Boards with slices to go. Were one dropped between slices, it would start over for ever."""


async def run(services: Services, lease: Lease) -> float | None:
    unfinished = services.cache(_Unfinished, None)
    cache = unfinished.pop(lease.key, None) or services.cache(CheckCache, lease.key)
    again_in = await _slice(services, lease, cache)
    if again_in is not None:
        unfinished[lease.key] = cache
    return again_in


async def _slice(services: Services, lease: Lease, cache: CheckCache) -> float | None:
    if not lease.follows(cache.token):
        cache.epoch = None  # Another replica has run since, and may have posted anything.
    cache.token = lease.token
    context = await load_context(services, lease.key)
    if context is None:
        return None
    try:
        context, commands_in = await _run_commands(context, lease)
    except Unavailable:
        if context and lease.failures >= _LASTING_FAILURES:  # Else nobody learns why nothing lands.
            await comments.send_messages(context, lease, cache)
        raise
    if context is None:
        return None
    if commands_in is not None and (post := await _next_post(context)) and post.doubt in _RECOVERED:
        return commands_in  # A check must not turn green while what blocks it is yet to come back.
    context = await _catch_up(context, lease, cache)
    await pulls.judge_stale_pulls(context, cache)
    await pulls.post_pull_checks(context, lease, cache)
    if cache.urgency is RecheckPriority.MAY_TURN_BLOCKED:
        return 0
    messages_left = await comments.send_messages(context, lease, cache)
    if cache.urgency < RecheckPriority.REST:
        return 0
    await pulls.post_merge_groups(context, lease, cache)
    if messages_left:
        return 0
    await comments.update_status_comments(context, lease, cache)
    await comments.close_status_comments(context, lease, cache)
    stale_tips = tips.stale_tips(context, cache)
    if stale_tips:
        await tips.post_tip_check(context, lease, cache, stale_tips[0])
    left = (stale_tips[1:], cache.stale, cache.unposted, cache.uncommented, cache.ended)
    if any(left) or commands_in == 0:
        return 0
    with suppress(CutOff):  # Its watch stays where it was, so no landing is missed.
        await request_auto_ports(context, lease)
    await wake_for_cleanup(context, lease)
    await locations.wake_if_outdated(context, lease)
    waits = (commands_in, cache.resumes_in(services.clock.monotonic()))
    return min((wait for wait in waits if wait is not None), default=None)


async def _run_commands(
    context: ProjectContext, lease: Lease
) -> tuple[ProjectContext | None, float | None]:
    """The view after them, which is None if the project has ended, and when to run the rest."""
    current: ProjectContext | None = context
    for turn in range(_COMMANDS_AT_ONCE):
        post = await _next_post(context)
        if post is None:
            return current, None
        if turn == 0:
            await wait_for_joining_repos(context)
        if await has_unread_predecessor(context, post):
            return current, _UNREAD_COMMAND_SECONDS
        if await _next_post(context) != post:
            continue  # An older one has been stored meanwhile.
        # Looked at after the post was read, so that the view holds what was stored with it.
        current = await load_context(context.services, context.home)
        if current and post.repo in current.copy.repos:
            await run_next_command(current, lease, post)
            current = await load_context(context.services, context.home)
        if current is None:
            return None, None
        context = current
    return current, 0


async def _next_post(context: ProjectContext) -> CommandPost | None:
    async with context.services.database.reading() as connection:
        return next(
            iter(await command_posts.unhandled(connection, context.copy.repos, limit=1)), None
        )


async def _catch_up(context: ProjectContext, lease: Lease, cache: CheckCache) -> ProjectContext:
    async with lease.database.reading() as connection:
        reruns = await command_posts.pending_reruns(connection, context.copy.repos)
        written = await checks.sections_in(connection, context.copy.repos)
        frozen = await trains.get_if_frozen(connection, context.home)
    if reruns:
        context = await load_context(context.services, context.home, afresh=True) or context
    cache.advance(context.snapshot)
    cache.take_freezes(active_freezes(frozen))
    if cache.epoch != context.copy.epoch:
        await _start_over(context, lease, cache)
    cache.resume(context.services.clock.monotonic())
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
    return context


async def _start_over(context: ProjectContext, lease: Lease, cache: CheckCache) -> None:
    """On each sweep: judge everything again, and drop the digests of commits that are past."""
    snapshot, repos = context.snapshot, context.copy.repos
    cache.invalidate_all()
    live = {(pull.key.repo, pull.head) for pull in snapshot.open_pulls}
    live |= {(branch.repo, commit) for branch, commit in snapshot.tips.items()}
    cache.postponed_checks.sweep(live.__contains__)
    cache.postponed_comments.sweep()
    cache.postponed_messages.sweep()
    async with lease.database.reading() as connection:
        judged = await verdicts.pull_keys_in(connection, repos)
        slots = await posted.checks_in(connection, repos)
    if cache.unconfirmed is None:
        cache.unconfirmed = set(slots)
    cache.ended |= judged - {pull.key for pull in snapshot.open_pulls}
    if past := [slot for slot in slots if (slot.repo, slot.on) not in live]:
        async with lease.transaction() as connection:
            for slot in past:
                await posted.forget(connection, slot)
    cache.epoch = context.copy.epoch
