"""Posts replies and status comments, which wait for the checks that they explain."""

import logging

from bot.github.rate_limits import WritePriority
from bot.report.checks import closing_comment, status_comment
from bot.store import checks, outbox, posted, verdicts
from bot.store.posted import PostedKey
from bot.store.work import Lease
from bot.work.checks.cache import CheckCache
from bot.work.context import ProjectContext
from bot.work.failures import report_or_raise
from bot.work.posting import send_message, upsert_comment
from rules.checks.verdicts import NotJudged, PullVerdict, unjudged_verdict
from rules.keys import PullKey
from rules.train.freezes import Frozen

_WRITES_PER_RUN = 5
_MOST_MESSAGES_READ = 1000
_MOST_REFUSALS = 300
"""About a day of sweeps."""
_STATUS = "status"
_log = logging.getLogger(__name__)


async def send_messages(context: ProjectContext, lease: Lease, cache: CheckCache) -> bool:
    """True if more can be sent now. A thread whose letter must wait gets none after it."""
    waiting, clock = cache.postponed_messages, context.services.clock
    async with lease.database.reading() as connection:
        most = _MOST_MESSAGES_READ if waiting else _WRITES_PER_RUN + 1
        unsent = await outbox.unsent(connection, context.copy.repos, most)
    ready = [each for each in unsent if (each.message.repo, each.message.to) not in waiting]
    for entry in ready[:_WRITES_PER_RUN]:
        thread = entry.message.repo, entry.message.to
        if waiting.refusals[thread] >= _MOST_REFUSALS:
            _log.error(
                "GitHub keeps refusing the comment %s, so it is dropped", entry.message.marker
            )
            async with lease.transaction() as connection:
                await outbox.mark_sent(connection, entry, clock.now())
            del waiting.refusals[thread]
        elif thread not in waiting:
            await waiting.attempt(
                thread, send_message(context, lease, entry), WritePriority.REPLY, clock
            )
    return len(ready) > _WRITES_PER_RUN


async def update_status_comments(context: ProjectContext, lease: Lease, cache: CheckCache) -> None:
    written = 0
    for key in sorted(cache.uncommented):
        # One that is being judged or posted again comes back here afterwards.
        own = None if key in cache.unposted else cache.judgement(key)
        if own is not None:
            write = _update(context, lease, cache, own)
            try:
                written += await cache.postponed_comments.attempt(
                    key, write, WritePriority.REST, context.services.clock
                )
            except Exception as error:
                report_or_raise(context.services, error, "check")
                if not any(isinstance(each, NotJudged) for each in own.findings):
                    cache.record([unjudged_verdict(context.snapshot, key)])
        cache.uncommented.discard(key)
        if written >= _WRITES_PER_RUN:
            break


async def close_status_comments(context: ProjectContext, lease: Lease, cache: CheckCache) -> None:
    """A status comment must not go on saying that a merged pull request is blocked."""
    for key in sorted(cache.ended)[:_WRITES_PER_RUN]:
        pull = context.snapshot.pulls.get(key)
        if pull is None or not pull.is_open:
            write = _close(context, lease, cache, key)
            await cache.postponed_comments.attempt(
                key, write, WritePriority.REST, context.services.clock
            )
        cache.ended.discard(key)


async def _update(
    context: ProjectContext, lease: Lease, cache: CheckCache, own: PullVerdict
) -> bool:
    key, names = own.key, context.names(own.key.repo)
    shown = list(cache.sections.get(key, {}).values())
    return await upsert_comment(
        context,
        lease,
        key.repo,
        key.number,
        _STATUS,
        status_comment(own, names, shown),
        # Neither an outage nor a freeze must mail everyone who has a pull request open.
        create=bool(shown) or any(not isinstance(it, NotJudged | Frozen) for it in own.findings),
        rest_url=names.page(key),
    )


async def _close(context: ProjectContext, lease: Lease, cache: CheckCache, key: PullKey) -> None:
    shown = list(cache.sections.get(key, {}).values())
    if pull := context.snapshot.pulls.get(key):
        body = closing_comment(pull, shown)
        await upsert_comment(context, lease, key.repo, key.number, _STATUS, body, create=False)
    async with lease.transaction() as connection:
        await verdicts.drop_pull(connection, key)
        await checks.drop_sections(connection, key, shown)
        await posted.forget(connection, PostedKey(key.repo, f"#{key.number}", _STATUS))
