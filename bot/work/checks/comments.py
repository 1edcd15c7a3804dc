"""Keeps each pull request's status comment current, after the check that it explains."""

from bot.github.rate_limits import WritePriority
from bot.report.checks import closing_comment, status_comment
from bot.store import checks, posted, verdicts
from bot.store.posted import PostedKey
from bot.store.work import Lease
from bot.work.checks.cache import CheckCache
from bot.work.context.loader import ProjectContext
from bot.work.failures import report_or_raise
from bot.work.posting import upsert_comment
from rules.checks.blocks import OwnBlock
from rules.checks.verdicts import NotJudged, PullVerdict, unjudged_verdict
from rules.keys import PullKey
from rules.train.freezes import Frozen
from rules.train.policies import PolicyNote
from rules.train.waivers import OverrideLapsed

_WRITES_PER_RUN = 5
_STATUS = "status"
_ONLY_ON_THE_CHECK = NotJudged | Frozen | OwnBlock | PolicyNote | OverrideLapsed
"""No outage, freeze, label or policy must mail everyone who has a pull request open."""


async def update_status_comments(context: ProjectContext, lease: Lease, cache: CheckCache) -> None:
    written, postponed = 0, cache.postponed_comments
    for key in sorted(cache.stale_comments):
        # One that is being judged or posted again comes back here afterwards.
        own = None if key in cache.unposted else cache.verdict(key)
        if own is not None:
            write = _update(context, lease, cache, own)
            try:
                written += await postponed.attempt(key, write, WritePriority.LOW, lease.clock)
            except Exception as error:
                report_or_raise(error, "check")
                if not any(isinstance(each, NotJudged) for each in own.findings):
                    cache.record([unjudged_verdict(context.snapshot, key)])
        cache.stale_comments.discard(key)
        if written >= _WRITES_PER_RUN:
            break


async def close_status_comments(context: ProjectContext, lease: Lease, cache: CheckCache) -> None:
    """A status comment must not go on saying that a merged pull request is blocked."""
    for key in sorted(cache.ended)[:_WRITES_PER_RUN]:
        pull = context.snapshot.pulls.get(key)
        if pull is None or not pull.is_open:
            write = _close(context, lease, cache, key)
            await cache.postponed_comments.attempt(key, write, WritePriority.LOW, lease.clock)
        cache.ended.discard(key)


async def _update(
    context: ProjectContext, lease: Lease, cache: CheckCache, own: PullVerdict
) -> bool:
    key, names = own.key, context.names(own.key.repo)
    shown = list(cache.sections.get(key, {}).values())
    body = status_comment(cache.status(own), names, shown)
    cursors = context.copy.repos[key.repo].cursors
    is_quiet = cursors is not None and key.number in cursors.quiet_pulls
    has_news = any(not isinstance(it, _ONLY_ON_THE_CHECK) for it in own.findings)
    create = bool(shown) or (has_news and not is_quiet)
    return await upsert_comment(
        context, lease, key.repo, key.number, _STATUS, body, create=create, rest_url=names.page(key)
    )


async def _close(context: ProjectContext, lease: Lease, cache: CheckCache, key: PullKey) -> None:
    shown = list(cache.sections.get(key, {}).values())
    if pull := context.snapshot.pulls.get(key):
        body = closing_comment(pull, shown, context.names(key.repo))
        await upsert_comment(context, lease, key.repo, key.number, _STATUS, body, create=False)
    async with lease.transaction() as connection:
        await verdicts.drop_pull(connection, key)
        await checks.drop_sections(connection, key, shown)
        await posted.forget(connection, PostedKey(key.repo, f"#{key.number}", _STATUS))
