"""One short slice of a project's checks. Commands come first, as they change the verdicts."""

from contextlib import suppress

from bot.github.errors import Unavailable
from bot.store import checks, command_posts, posted, trains, verdicts
from bot.store.command_posts import CommandPost, PostDoubt
from bot.store.work import Lease
from bot.work import locations
from bot.work.checks import comments, pulls, tips
from bot.work.checks.cache import CheckCache, RecheckPriority
from bot.work.commands.joining import let_repositories_join
from bot.work.commands.ordering import comes_too_early
from bot.work.commands.running import run_next
from bot.work.context import ProjectContext, look
from bot.work.outages import CutOff
from bot.work.services import Services
from bot.work.twins.automatic import ask_for_landed
from bot.work.twins.tidying import ask_for_tidying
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
    board = unfinished.pop(lease.key, None) or services.cache(CheckCache, lease.key)
    again_in = await _slice(services, lease, board)
    if again_in is not None:
        unfinished[lease.key] = board
    return again_in


async def _slice(services: Services, lease: Lease, board: CheckCache) -> float | None:
    if not lease.follows(board.token):
        board.epoch = None  # Another replica has run since, and may have posted anything.
    board.token = lease.token
    view = await look(services, lease.key)
    if view is None:
        return None
    try:
        view, commands_in = await _run_commands(view, lease)
    except Unavailable:
        if view and lease.failures >= _LASTING_FAILURES:  # Else nobody learns why nothing lands.
            await comments.send_messages(view, lease, board)
        raise
    if view is None:
        return None
    if commands_in is not None and (post := await _next_post(view)) and post.doubt in _RECOVERED:
        return commands_in  # A check must not turn green while what blocks it is yet to come back.
    view = await _catch_up(view, lease, board)
    await pulls.judge_some(view, board)
    await pulls.post_some(view, lease, board)
    if board.haste is RecheckPriority.MAY_TURN_BLOCKED:
        return 0
    messages_left = await comments.send_messages(view, lease, board)
    if board.haste < RecheckPriority.REST:
        return 0
    await pulls.post_merge_groups(view, lease, board)
    if messages_left:
        return 0
    await comments.update_some(view, lease, board)
    await comments.close_some(view, lease, board)
    stale_tips = tips.stale_tips(view, board)
    if stale_tips:
        await tips.post_a_tip(view, lease, board, stale_tips[0])
    left = (stale_tips[1:], board.stale, board.unposted, board.uncommented, board.ended)
    if any(left) or commands_in == 0:
        return 0
    with suppress(CutOff):  # Its watch stays where it was, so no landing is missed.
        await ask_for_landed(view, lease)
    await ask_for_tidying(view, lease)
    await locations.follow(view, lease)
    waits = (commands_in, board.resumes_in(services.clock.monotonic()))
    return min((wait for wait in waits if wait is not None), default=None)


async def _run_commands(
    view: ProjectContext, lease: Lease
) -> tuple[ProjectContext | None, float | None]:
    """The view after them, which is None if the project has ended, and when to run the rest."""
    current: ProjectContext | None = view
    for turn in range(_COMMANDS_AT_ONCE):
        post = await _next_post(view)
        if post is None:
            return current, None
        if turn == 0:
            await let_repositories_join(view)
        if await comes_too_early(view, post):
            return current, _UNREAD_COMMAND_SECONDS
        if await _next_post(view) != post:
            continue  # An older one has been stored meanwhile.
        # Looked at after the post was read, so that the view holds what was stored with it.
        current = await look(view.services, view.home)
        if current and post.repo in current.copy.repos:
            await run_next(current, lease, post)
            current = await look(view.services, view.home)
        if current is None:
            return None, None
        view = current
    return current, 0


async def _next_post(view: ProjectContext) -> CommandPost | None:
    async with view.services.database.reading() as connection:
        return next(iter(await command_posts.unhandled(connection, view.copy.repos, limit=1)), None)


async def _catch_up(view: ProjectContext, lease: Lease, board: CheckCache) -> ProjectContext:
    async with lease.database.reading() as connection:
        reruns = await command_posts.pending_reruns(connection, view.copy.repos)
        written = await checks.sections_in(connection, view.copy.repos)
        frozen = await trains.get_if_frozen(connection, view.home)
    if reruns:
        view = await look(view.services, view.home, afresh=True) or view
    board.advance(view.snapshot)
    board.take_freezes(active_freezes(frozen))
    if board.epoch != view.copy.epoch:
        await _start_over(view, lease, board)
    board.resume(view.services.clock.monotonic())
    for rerun in reruns:
        async with lease.transaction() as connection:
            for slot in await posted.checks_in(connection, [rerun.repo]):
                if slot.on == rerun.commit:
                    await posted.forget(connection, slot)
            await command_posts.finish_rerun(connection, rerun)
            board.doubt_commit(rerun.repo, rerun.commit)
    keys = written.keys() | board.sections.keys()
    rewritten = {key for key in keys if written.get(key) != board.sections.get(key)}
    board.repost(rewritten)
    board.ended |= (rewritten & written.keys()) - {pull.key for pull in view.snapshot.open_pulls}
    board.sections = written
    return view


async def _start_over(view: ProjectContext, lease: Lease, board: CheckCache) -> None:
    """On each sweep: judge everything again, and drop the digests of commits that are past."""
    snapshot, repos = view.snapshot, view.copy.repos
    board.doubt_everything()
    live = {(pull.key.repo, pull.head) for pull in snapshot.open_pulls}
    live |= {(branch.repo, commit) for branch, commit in snapshot.tips.items()}
    board.postponed_checks.sweep(live.__contains__)
    board.postponed_comments.sweep()
    board.postponed_messages.sweep()
    async with lease.database.reading() as connection:
        judged = await verdicts.pull_keys_in(connection, repos)
        slots = await posted.checks_in(connection, repos)
    if board.unconfirmed is None:
        board.unconfirmed = set(slots)
    board.ended |= judged - {pull.key for pull in snapshot.open_pulls}
    if past := [slot for slot in slots if (slot.repo, slot.on) not in live]:
        async with lease.transaction() as connection:
            for slot in past:
                await posted.forget(connection, slot)
    board.epoch = view.copy.epoch
