"""Judges channels' tips, posts their checks, and tells the pusher when one turns red."""

from collections.abc import Sequence

from bot.github.rate_limits import WritePriority
from bot.report.checks import TIP_CHECK, render_broken_tip_comment, render_tip_check
from bot.store import checks, outbox, verdicts
from bot.store.outbox import OutboxMessage
from bot.store.posted import PostedKey
from bot.store.work import Lease
from bot.work.checks.cache import CheckCache
from bot.work.checks.content import check_content, verdict
from bot.work.checks.freezes import report_breaches
from bot.work.context import ProjectContext
from bot.work.failures import give_up
from bot.work.posting import post_check
from rules.checks.fragments import holds_baseline_back
from rules.checks.snapshot import FragmentBaseline, GlobalKey, SnapshotKey
from rules.checks.tips import BrokenUnit, TipVerdict, channel_branches
from rules.checks.verdicts import NotJudged
from rules.config.settings import EnforcementMode
from rules.keys import Branch


def stale_tips(view: ProjectContext, board: CheckCache) -> list[Branch]:
    return [branch for branch in channel_branches(view.snapshot) if branch not in board.tips]


async def post_a_tip(view: ProjectContext, lease: Lease, board: CheckCache, branch: Branch) -> None:
    """Branches at one commit share its check, so they are judged together."""
    tips = view.snapshot.tips
    branches = [
        other
        for other in channel_branches(view.snapshot)
        if (other.repo, tips[other]) == (branch.repo, tips[branch])
    ]
    try:
        judged = await view.judge_tips(branches)
        await _post(view, lease, board, judged)
    except Exception as error:
        finding = NotJudged(cut_off=give_up(view.services, error, "check"))
        read = frozenset[SnapshotKey]({GlobalKey.PROJECT, *branches})
        judged = [TipVerdict(each, tips[each], (finding,), read) for each in branches]
        await _post(view, lease, board, judged)
    await report_breaches(view, lease, board.freezes.in_force, branches)
    board.tips.update((each.branch, each) for each in judged)


async def _post(
    view: ProjectContext, lease: Lease, board: CheckCache, judged: Sequence[TipVerdict]
) -> None:
    repo, commit = judged[0].branch.repo, judged[0].tip
    names = view.names(repo)
    distinct = dict.fromkeys(finding for each in judged for finding in each.findings)
    findings = sorted(distinct, key=lambda finding: finding.severity)
    pushers = {view.copy.tips[each.branch].pusher for each in judged if each.blockers}
    report = render_tip_check(findings, names, sorted(filter(None, pushers)))
    content = check_content(report, findings, names, names.page())
    write = post_check(view, lease, PostedKey(repo, commit, TIP_CHECK), content)
    await board.postponed_checks.attempt(
        (repo, commit), write, WritePriority.REST, view.services.clock
    )
    for each in judged:
        await _store(view, lease, each)


async def _store(view: ProjectContext, lease: Lease, judged: TipVerdict) -> None:
    branch, snapshot = judged.branch, view.snapshot
    channels = [channel.name for channel in snapshot.project.channels_of(branch)]
    said, pusher = (
        verdict(judged.findings, view.names(None), channels),
        view.copy.tips[branch].pusher,
    )
    blamed = [finding for finding in judged.blockers if not isinstance(finding, NotJudged)]
    enforcing = snapshot.membership.config.mode is EnforcementMode.ENFORCE
    # Between the pushes of one landing a unit is there in part. The train tells if it stays so.
    halfway = any(isinstance(finding, BrokenUnit) for finding in blamed)
    tells = enforcing and not (halfway and pusher == (await view.services.github.identity()).login)
    sound = not any(isinstance(f, NotJudged) or holds_baseline_back(f) for f in judged.blockers)
    async with lease.transaction() as connection:
        await verdicts.put_tip(connection, branch, said)
        if sound:
            settings = snapshot.membership.fragments(branch.repo)
            await checks.put_baseline(connection, branch, FragmentBaseline(judged.tip, settings))
        if not judged.blockers:
            await checks.mark_green(connection, branch)
        elif blamed and await checks.mark_red(connection, branch) and pusher and tells:
            body = render_broken_tip_comment(branch, blamed, view.names(branch.repo), pusher)
            message = OutboxMessage(f"tip-{judged.tip}", branch.repo, judged.tip, body)
            await outbox.post_once(connection, view.home, message)
