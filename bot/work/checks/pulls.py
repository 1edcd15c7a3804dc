"""Judges pull requests, and posts their checks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from bot.github.checks import CheckButton
from bot.github.rate_limits import WritePriority
from bot.report.checks import check_name, render_pull_check
from bot.store import verdicts
from bot.store.posted import PostedKey
from bot.store.verdicts import RenderedVerdict
from bot.store.work import Lease, wake
from bot.work.checks.approvals import ApprovalWatcher
from bot.work.checks.cache import CheckCache, RecheckPriority
from bot.work.checks.content import check_content, queue_buttons, render_status
from bot.work.checks.policies import PolicyWatcher
from bot.work.checks.queue import QueueReader
from bot.work.context.loader import ProjectContext
from bot.work.failures import GitDown, report_or_raise, report_unless_git_down
from bot.work.posting import confirm_check, post_check
from rules.checks.conclusions import trim_shared_verdicts, worst_verdict
from rules.checks.verdicts import PullVerdict, unjudged_verdict
from rules.content import IsAncestor
from rules.keys import PullKey, Sha
from rules.train.status import PullStatus, derive_status

_VERDICTS_PER_RUN = 50
_WRITES_PER_RUN = 5
_READS_PER_RUN = 10
_SLICE_SECONDS = 5.0


async def judge_statuses(
    context: ProjectContext, lease: Lease, keys: Iterable[PullKey]
) -> dict[PullKey, PullStatus]:
    """For a command: judged now, with reviews and checks as they were last read."""
    judged = await context.judge_with_cycles(keys)
    async with lease.database.reading() as connection:
        queue = await QueueReader().read(connection, context)
        waits = await verdicts.waits_in(connection, context.copy.repos)
    reviewed = await ApprovalWatcher().with_findings(context, lease.database, judged)
    reviewed = await PolicyWatcher().with_findings(context, lease.database, reviewed)
    known = {it.key: (queue.for_check(it), waits.get(it.key)) for it in reviewed}
    return {key: derive_status(*it, queue, known.get) for key, it in known.items()}


async def judge_stale_pulls(context: ProjectContext, lease: Lease, cache: CheckCache) -> None:
    now = lease.clock.monotonic()
    for pull in (*cache.approvals.outdated(context, now), *cache.policies.outdated(context, now)):
        cache.invalidate_commit(pull.key.repo, pull.head, RecheckPriority.MAY_TURN_BLOCKED)
    cache.record(await _judge(context, lease, cache, cache.next_to_judge(_VERDICTS_PER_RUN)))


async def post_pull_checks(context: ProjectContext, lease: Lease, cache: CheckCache) -> None:
    done: dict[PullKey, RenderedVerdict] = {}
    written, writer = 0, _CheckWriter(context, lease, cache)
    for key in cache.next_to_post():
        try:
            written += await writer.post_pull(key, done)
        except Exception as error:
            report_or_raise(error, "check")
            cache.record([unjudged_verdict(context.snapshot, key)])
            written += await writer.post_pull(key, done)
        if written >= _WRITES_PER_RUN:
            break
    if done:
        async with lease.transaction() as connection:
            await verdicts.put_pulls(connection, done)
    for key in done:
        del cache.unposted[key]
        cache.stale_comments.add(key)
    for key in done:
        await _follow_up(context, lease, cache, key)


async def read_waits(context: ProjectContext, lease: Lease, cache: CheckCache) -> bool:
    """Reads the reviews and checks that may have changed, of a few. True if more are due."""
    end, due = lease.clock.monotonic() + _SLICE_SECONDS, cache.waits.next_to_read
    for key in due(context, lease.clock.monotonic())[:_READS_PER_RUN]:
        verdict = cache.verdict(key)
        if verdict and await cache.waits.read(context, lease.database, verdict):
            cache.repost([key], RecheckPriority.LOW)
        if lease.clock.monotonic() > end:
            break
    return bool(due(context, lease.clock.monotonic()))


async def _follow_up(
    context: ProjectContext, lease: Lease, cache: CheckCache, key: PullKey
) -> None:
    """GitHub tells the gate that a merge is blocked while the check is, and nobody when it ends."""
    if (verdict := cache.verdict(key)) is None:
        return
    before = cache.note_posted(verdict)
    turned_green = before and before.verdict.blockers and not verdict.blockers
    if turned_green and cache.queue.waits_in_queue(verdict) is not None:
        async with lease.transaction() as connection:
            await wake(connection, "train", context.home)


async def post_merge_groups(context: ProjectContext, lease: Lease, cache: CheckCache) -> None:
    """A commit of GitHub's own queue holds its pull request, and those of the groups ahead."""
    groups, writer = context.copy.merge_groups, _CheckWriter(context, lease, cache)
    for group in groups:
        if (group.base.repo, group.commit) in cache.postponed_checks:
            continue
        rivals = [other for other in groups if other.base == group.base]
        asked = [IsAncestor(group.base.repo, other.commit, group.commit) for other in rivals]
        try:
            held = await context.resolver.decide_each(lambda it, facts: facts[it], asked)
        except GitDown as outage:
            if group.pull in context.snapshot.pulls:
                stand_in = unjudged_verdict(context.snapshot, group.pull, outage.repo)
                await writer.post(group.commit, group.base.name, [stand_in])
            continue
        keys = [other.pull for other, within in zip(rivals, held, strict=True) if within]
        still_open = [key for key in keys if (pull := context.snapshot.pull(key)) and pull.is_open]
        judged = list(filter(None, map(cache.verdict, still_open)))
        if group.pull in still_open and len(judged) == len(still_open):
            await writer.post(group.commit, group.base.name, judged)


async def _judge(
    context: ProjectContext, lease: Lease, cache: CheckCache, keys: Sequence[PullKey]
) -> list[PullVerdict]:
    try:
        found = await context.judge(keys)
        reviewed = await cache.approvals.with_findings(context, lease.database, found)
        return await cache.policies.with_findings(context, lease.database, reviewed)
    except Exception as error:
        git_down = report_unless_git_down(error, "check")
    if len(keys) == 1:
        return [unjudged_verdict(context.snapshot, keys[0], git_down)]
    clock, judged = lease.clock, []
    end = clock.monotonic() + _SLICE_SECONDS
    for key in keys:
        judged += await _judge(context, lease, cache, [key])
        if clock.monotonic() > end:
            break  # Each may wait for git to time out. The rest stay stale, for the next slice.
    return judged


def _check_branch(verdict: PullVerdict) -> str:
    """GitHub applies the protection of a native stack's bottom to all of it."""
    return verdict.pull.stack_base or verdict.pull.base.name


@dataclass(frozen=True, slots=True)
class _CheckWriter:
    context: ProjectContext
    lease: Lease
    cache: CheckCache

    async def post_pull(self, key: PullKey, done: dict[PullKey, RenderedVerdict]) -> bool:
        own = self.cache.verdict(key)
        assert own is not None
        branch, head = _check_branch(own), own.pull.head
        same_head = filter(None, map(self.cache.verdict, self.cache.same_head(key)))
        sharing = [verdict for verdict in same_head if _check_branch(verdict) == branch]
        counted = trim_shared_verdicts(sharing, self.context.snapshot)
        buttons = queue_buttons(sharing, self.context.snapshot.membership.config.mode)
        read = await self._read_first(own)
        wrote = await self.post(head, branch, counted, self._priority(own), buttons)
        waits = self.cache.waits
        waits.note_posted(self.context, own, wrote)
        done[key] = render_status(
            self.cache.status(own), waits.found.get(key), self.context.names(None)
        )
        return wrote or read

    async def _read_first(self, own: PullVerdict) -> bool:
        """Reads a new head's reviews and checks, to write once. No check that blocks waits."""
        unread = not own.blockers and self.cache.waits.is_unread(own)
        if unread:
            await self.cache.waits.read(self.context, self.lease.database, own)
        return unread

    async def post(
        self,
        commit: Sha,
        branch: str,
        sharing: Sequence[PullVerdict],
        priority: WritePriority = WritePriority.LANDING,
        buttons: Sequence[CheckButton] = (),
    ) -> bool:
        """Posts the worst of the verdicts that share a commit. False if it needed no request."""
        context, lease, cache, shown = self.context, self.lease, self.cache, worst_verdict(sharing)
        repo, keys = shown.key.repo, sorted(each.key for each in sharing)
        names, slot = context.names(repo), PostedKey(repo, commit, check_name(branch))
        report = render_pull_check(cache.status(shown), names, keys if keys[1:] else ())
        content = check_content(report, shown.findings, names, names.page(shown.key))
        content = replace(content, buttons=buttons)

        async def write() -> bool:
            if cache.unconfirmed and slot in cache.unconfirmed:
                await confirm_check(context, lease, slot, content)
                cache.unconfirmed.remove(slot)
            return await post_check(context, lease, slot, content)

        return await cache.postponed_checks.attempt((repo, commit), write(), priority, lease.clock)

    def _priority(self, own: PullVerdict) -> WritePriority:
        """Someone waits for the check of a pull request that was just touched, as for a reply."""
        urgency = self.cache.unposted[own.key]
        if urgency <= RecheckPriority.FROZEN and own.blockers:
            return WritePriority.BLOCKING
        return WritePriority.LOW if urgency is RecheckPriority.LOW else WritePriority.REPLY
