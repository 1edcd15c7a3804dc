"""Posts replies and status comments, which wait for the checks that they explain."""

import logging

from bot.github.rate_limits import WritePriority
from bot.report.checks import closing_comment, status_comment
from bot.store import checks, outbox, posted, verdicts
from bot.store.posted import PostedKey
from bot.store.work import Lease
from bot.work.checks.cache import CheckCache
from bot.work.context import ProjectContext
from bot.work.failures import set_aside
from bot.work.posting import keep_comment, send
from rules.checks.verdicts import NotJudged, PullVerdict, unjudged_verdict
from rules.keys import PullKey
from rules.train.freezes import Frozen

_WRITTEN_AT_ONCE = 5
_MESSAGES_IN_VIEW = 1000
_MOST_REFUSALS = 300
"""About a day of sweeps."""
_STATUS = "status"
_log = logging.getLogger(__name__)


async def send_messages(view: ProjectContext, lease: Lease, board: CheckCache) -> bool:
    """True if more can be sent now. A thread whose letter must wait gets none after it."""
    waiting, clock = board.postponed_messages, view.services.clock
    async with lease.database.reading() as connection:
        most = _MESSAGES_IN_VIEW if waiting else _WRITTEN_AT_ONCE + 1
        unsent = await outbox.unsent(connection, view.copy.repos, most)
    ready = [each for each in unsent if (each.message.repo, each.message.to) not in waiting]
    for entry in ready[:_WRITTEN_AT_ONCE]:
        thread = entry.message.repo, entry.message.to
        if waiting.refusals[thread] >= _MOST_REFUSALS:
            _log.error(
                "GitHub keeps refusing the comment %s, so it is dropped", entry.message.marker
            )
            async with lease.transaction() as connection:
                await outbox.mark_sent(connection, entry, clock.now())
            del waiting.refusals[thread]
        elif thread not in waiting:
            await waiting.attempt(thread, send(view, lease, entry), WritePriority.REPLY, clock)
    return len(ready) > _WRITTEN_AT_ONCE


async def update_some(view: ProjectContext, lease: Lease, board: CheckCache) -> None:
    written = 0
    for key in sorted(board.uncommented):
        # One that is being judged or posted again comes back here afterwards.
        own = None if key in board.unposted else board.judgement(key)
        if own is not None:
            write = _update(view, lease, board, own)
            try:
                written += await board.postponed_comments.attempt(
                    key, write, WritePriority.REST, view.services.clock
                )
            except Exception as error:
                set_aside(view.services, error, "check")
                if not any(isinstance(each, NotJudged) for each in own.findings):
                    board.record([unjudged_verdict(view.snapshot, key)])
        board.uncommented.discard(key)
        if written >= _WRITTEN_AT_ONCE:
            break


async def close_some(view: ProjectContext, lease: Lease, board: CheckCache) -> None:
    """A status comment must not go on saying that a merged pull request is blocked."""
    for key in sorted(board.ended)[:_WRITTEN_AT_ONCE]:
        pull = view.snapshot.pulls.get(key)
        if pull is None or not pull.is_open:
            write = _close(view, lease, board, key)
            await board.postponed_comments.attempt(
                key, write, WritePriority.REST, view.services.clock
            )
        board.ended.discard(key)


async def _update(view: ProjectContext, lease: Lease, board: CheckCache, own: PullVerdict) -> bool:
    key, names = own.key, view.names(own.key.repo)
    shown = list(board.sections.get(key, {}).values())
    return await keep_comment(
        view,
        lease,
        key.repo,
        key.number,
        _STATUS,
        status_comment(own, names, shown),
        # Neither an outage nor a freeze must mail everyone who has a pull request open.
        create=bool(shown) or any(not isinstance(it, NotJudged | Frozen) for it in own.findings),
        rest_url=names.page(key),
    )


async def _close(view: ProjectContext, lease: Lease, board: CheckCache, key: PullKey) -> None:
    shown = list(board.sections.get(key, {}).values())
    if pull := view.snapshot.pulls.get(key):
        body = closing_comment(pull, shown)
        await keep_comment(view, lease, key.repo, key.number, _STATUS, body, create=False)
    async with lease.transaction() as connection:
        await verdicts.drop_pull(connection, key)
        await checks.drop_sections(connection, key, shown)
        await posted.forget(connection, PostedKey(key.repo, f"#{key.number}", _STATUS))
