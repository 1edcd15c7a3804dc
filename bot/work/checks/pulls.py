"""Judges pull requests, and posts their checks."""

from collections.abc import Sequence
from dataclasses import replace

from bot.github.rate_limits import WritePriority
from bot.report.checks import check_name, render_pull_check
from bot.store import verdicts
from bot.store.posted import PostedKey
from bot.store.verdicts import RenderedVerdict
from bot.store.work import Lease
from bot.work.checks.cache import CheckCache, RecheckPriority
from bot.work.checks.content import check_content, verdict
from bot.work.context import ProjectContext
from bot.work.failures import give_up, set_aside
from bot.work.outages import CutOff
from bot.work.posting import confirm_check, post_check
from rules.checks.conclusions import trim_shared_verdicts, worst_verdict
from rules.checks.verdicts import PullVerdict, unjudged_verdict
from rules.content import IsAncestor
from rules.keys import PullKey, Sha

_JUDGED_AT_ONCE = 50
_WRITTEN_AT_ONCE = 5
_SLICE_SECONDS = 5.0


async def judge_some(view: ProjectContext, board: CheckCache) -> None:
    for pull in board.approvals.outdated(view):
        board.doubt_commit(pull.key.repo, pull.head, RecheckPriority.MAY_TURN_BLOCKED)
    board.record(await _judge(view, board, board.next_to_judge(_JUDGED_AT_ONCE)))


async def post_some(view: ProjectContext, lease: Lease, board: CheckCache) -> None:
    done: dict[PullKey, RenderedVerdict] = {}
    written = 0
    for key in board.next_to_post():
        try:
            written += await _post(view, lease, board, key, done)
        except Exception as error:
            set_aside(view.services, error, "check")
            board.record([unjudged_verdict(view.snapshot, key)])
            written += await _post(view, lease, board, key, done)
        if written >= _WRITTEN_AT_ONCE:
            break
    if done:
        async with lease.transaction() as connection:
            await verdicts.put_pulls(connection, done)
    for key in done:
        del board.unposted[key]
        board.uncommented.add(key)


async def post_merge_groups(view: ProjectContext, lease: Lease, board: CheckCache) -> None:
    """A commit of GitHub's own queue holds its pull request, and those of the groups ahead."""
    groups = view.copy.merge_groups
    for group in groups:
        if (group.base.repo, group.commit) in board.postponed_checks:
            continue
        rivals = [other for other in groups if other.base == group.base]
        asked = [IsAncestor(group.base.repo, other.commit, group.commit) for other in rivals]
        try:
            held = await view.resolver.decide_each(lambda question, facts: facts[question], asked)
        except CutOff as outage:
            if group.pull in view.snapshot.pulls:
                stand_in = unjudged_verdict(view.snapshot, group.pull, outage.repo)
                await _post_check(view, lease, board, group.commit, group.base.name, [stand_in])
            continue
        keys = [other.pull for other, within in zip(rivals, held, strict=True) if within]
        still_open = [key for key in keys if (pull := view.snapshot.pull(key)) and pull.is_open]
        judged = list(filter(None, map(board.judgement, still_open)))
        if group.pull in still_open and len(judged) == len(still_open):
            await _post_check(view, lease, board, group.commit, group.base.name, judged)


async def _judge(
    view: ProjectContext, board: CheckCache, keys: Sequence[PullKey]
) -> list[PullVerdict]:
    try:
        return await board.approvals.added_to(view, [*(await view.judge(keys)).values()])
    except Exception as error:
        cut_off = give_up(view.services, error, "check")
    if len(keys) == 1:
        return [unjudged_verdict(view.snapshot, keys[0], cut_off)]
    clock, judged = view.services.clock, []
    end = clock.monotonic() + _SLICE_SECONDS
    for key in keys:
        judged += await _judge(view, board, [key])
        if clock.monotonic() > end:
            break  # Each may wait for git to time out. The rest stay stale, for the next slice.
    return judged


def _check_branch(judgement: PullVerdict) -> str:
    """GitHub applies the protection of a native stack's bottom to all of it."""
    return judgement.pull.stack_base or judgement.pull.base.name


def _priority(board: CheckCache, own: PullVerdict) -> WritePriority:
    """Someone waits for the check of a pull request that was just touched, as for a reply."""
    haste = board.unposted[own.key]
    if haste is RecheckPriority.MAY_TURN_BLOCKED and own.blockers:
        return WritePriority.BLOCKING
    return WritePriority.REST if haste is RecheckPriority.REST else WritePriority.REPLY


async def _post(
    view: ProjectContext,
    lease: Lease,
    board: CheckCache,
    key: PullKey,
    done: dict[PullKey, RenderedVerdict],
) -> bool:
    own = board.judgement(key)
    assert own is not None
    branch = _check_branch(own)
    same_head = filter(None, map(board.judgement, board.same_head(key)))
    sharing = [judgement for judgement in same_head if _check_branch(judgement) == branch]
    counted = trim_shared_verdicts(sharing, view.snapshot)
    checked = await _post_check(
        view, lease, board, own.pull.head, branch, counted, _priority(board, own)
    )
    said = verdict(own.findings, view.names(None), own.channels, own.pull)
    done[key] = replace(said, unit=own.unit, follows=tuple(sorted(own.follows)), head=own.pull.head)
    return checked


async def _post_check(
    view: ProjectContext,
    lease: Lease,
    board: CheckCache,
    commit: Sha,
    branch: str,
    sharing: Sequence[PullVerdict],
    priority: WritePriority = WritePriority.LANDING,
) -> bool:
    shown = worst_verdict(sharing)
    names = view.names(shown.key.repo)
    report = render_pull_check(
        shown, names, sorted(each.key for each in sharing) if sharing[1:] else ()
    )
    content = check_content(report, shown.findings, names, names.page(shown.key))
    slot = PostedKey(shown.key.repo, commit, check_name(branch))

    async def write() -> bool:
        if board.unconfirmed and slot in board.unconfirmed:
            await confirm_check(view, lease, slot, content)
            board.unconfirmed.remove(slot)
        return await post_check(view, lease, slot, content)

    return await board.postponed_checks.attempt(
        (slot.repo, commit), write(), priority, view.services.clock
    )
