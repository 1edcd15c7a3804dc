"""Judges pull requests, and posts their checks."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from bot.github.rate_limits import WritePriority
from bot.report.checks import check_name, render_pull_check
from bot.store import trains, verdicts
from bot.store.posted import PostedKey
from bot.store.verdicts import RenderedVerdict
from bot.store.work import Lease
from bot.work.checks.approvals import ApprovalWatcher
from bot.work.checks.cache import CheckCache, RecheckPriority
from bot.work.checks.content import check_content, render_verdict
from bot.work.context import ProjectContext
from bot.work.failures import CutOff, report_or_raise, report_unless_cut_off
from bot.work.posting import confirm_check, post_check
from rules.checks.conclusions import trim_shared_verdicts, worst_verdict
from rules.checks.verdicts import PullVerdict, unjudged_verdict
from rules.content import IsAncestor
from rules.keys import PullKey, Sha
from rules.train.freezes import active_freezes


async def judge_as_checked(
    context: ProjectContext, lease: Lease, keys: Iterable[PullKey]
) -> dict[PullKey, PullVerdict]:
    """As `judge_with_cycles`, with what freezes and approvals add to a check."""
    judged = await context.judge_with_cycles(keys)
    async with lease.database.reading() as connection:
        freezes = active_freezes(await trains.get_if_frozen(connection, context.home))
    reviewed = await ApprovalWatcher().added_to(context, lease.database, list(judged.values()))
    return {it.key: it.with_findings(*freezes.findings(it)) for it in reviewed}


_VERDICTS_PER_RUN = 50
_WRITES_PER_RUN = 5
_SLICE_SECONDS = 5.0


async def judge_stale_pulls(context: ProjectContext, lease: Lease, cache: CheckCache) -> None:
    for pull in cache.approvals.outdated(context, lease.clock.monotonic()):
        cache.invalidate_commit(pull.key.repo, pull.head, RecheckPriority.MAY_TURN_BLOCKED)
    cache.record(await _judge(context, lease, cache, cache.next_to_judge(_VERDICTS_PER_RUN)))


async def post_pull_checks(context: ProjectContext, lease: Lease, cache: CheckCache) -> None:
    done: dict[PullKey, RenderedVerdict] = {}
    written = 0
    for key in cache.next_to_post():
        try:
            written += await _post(context, lease, cache, key, done)
        except Exception as error:
            report_or_raise(error, "check")
            cache.record([unjudged_verdict(context.snapshot, key)])
            written += await _post(context, lease, cache, key, done)
        if written >= _WRITES_PER_RUN:
            break
    if done:
        async with lease.transaction() as connection:
            await verdicts.put_pulls(connection, done)
    for key in done:
        del cache.unposted[key]
        cache.uncommented.add(key)


async def post_merge_groups(context: ProjectContext, lease: Lease, cache: CheckCache) -> None:
    """A commit of GitHub's own queue holds its pull request, and those of the groups ahead."""
    groups = context.copy.merge_groups
    for group in groups:
        if (group.base.repo, group.commit) in cache.postponed_checks:
            continue
        rivals = [other for other in groups if other.base == group.base]
        asked = [IsAncestor(group.base.repo, other.commit, group.commit) for other in rivals]
        try:
            held = await context.resolver.decide_each(
                lambda question, facts: facts[question], asked
            )
        except CutOff as outage:
            if group.pull in context.snapshot.pulls:
                stand_in = unjudged_verdict(context.snapshot, group.pull, outage.repo)
                await _post_check(context, lease, cache, group.commit, group.base.name, [stand_in])
            continue
        keys = [other.pull for other, within in zip(rivals, held, strict=True) if within]
        still_open = [key for key in keys if (pull := context.snapshot.pull(key)) and pull.is_open]
        judged = list(filter(None, map(cache.judgement, still_open)))
        if group.pull in still_open and len(judged) == len(still_open):
            await _post_check(context, lease, cache, group.commit, group.base.name, judged)


async def _judge(
    context: ProjectContext, lease: Lease, cache: CheckCache, keys: Sequence[PullKey]
) -> list[PullVerdict]:
    try:
        return await cache.approvals.added_to(
            context, lease.database, [*(await context.judge(keys)).values()]
        )
    except Exception as error:
        cut_off = report_unless_cut_off(error, "check")
    if len(keys) == 1:
        return [unjudged_verdict(context.snapshot, keys[0], cut_off)]
    clock, judged = lease.clock, []
    end = clock.monotonic() + _SLICE_SECONDS
    for key in keys:
        judged += await _judge(context, lease, cache, [key])
        if clock.monotonic() > end:
            break  # Each may wait for git to time out. The rest stay stale, for the next slice.
    return judged


def _check_branch(judgement: PullVerdict) -> str:
    """GitHub applies the protection of a native stack's bottom to all of it."""
    return judgement.pull.stack_base or judgement.pull.base.name


def _priority(cache: CheckCache, own: PullVerdict) -> WritePriority:
    """Someone waits for the check of a pull request that was just touched, as for a reply."""
    urgency = cache.unposted[own.key]
    if urgency is RecheckPriority.MAY_TURN_BLOCKED and own.blockers:
        return WritePriority.BLOCKING
    return WritePriority.REST if urgency is RecheckPriority.REST else WritePriority.REPLY


async def _post(
    context: ProjectContext,
    lease: Lease,
    cache: CheckCache,
    key: PullKey,
    done: dict[PullKey, RenderedVerdict],
) -> bool:
    own = cache.judgement(key)
    assert own is not None
    branch = _check_branch(own)
    same_head = filter(None, map(cache.judgement, cache.same_head(key)))
    sharing = [judgement for judgement in same_head if _check_branch(judgement) == branch]
    counted = trim_shared_verdicts(sharing, context.snapshot)
    checked = await _post_check(
        context, lease, cache, own.pull.head, branch, counted, _priority(cache, own)
    )
    said = render_verdict(own.findings, context.names(None), own.channels, own.pull)
    done[key] = replace(said, unit=own.unit, follows=tuple(sorted(own.follows)), head=own.pull.head)
    return checked


async def _post_check(
    context: ProjectContext,
    lease: Lease,
    cache: CheckCache,
    commit: Sha,
    branch: str,
    sharing: Sequence[PullVerdict],
    priority: WritePriority = WritePriority.LANDING,
) -> bool:
    shown = worst_verdict(sharing)
    names = context.names(shown.key.repo)
    report = render_pull_check(
        shown, names, sorted(each.key for each in sharing) if sharing[1:] else ()
    )
    content = check_content(report, shown.findings, names, names.page(shown.key))
    slot = PostedKey(shown.key.repo, commit, check_name(branch))

    async def write() -> bool:
        if cache.unconfirmed and slot in cache.unconfirmed:
            await confirm_check(context, lease, slot, content)
            cache.unconfirmed.remove(slot)
        return await post_check(context, lease, slot, content)

    return await cache.postponed_checks.attempt((slot.repo, commit), write(), priority, lease.clock)
