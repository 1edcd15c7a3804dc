"""Judges channels' tips, posts their checks, and tells the pusher when one turns red."""

from collections.abc import Sequence
from dataclasses import replace

from bot.github.rate_limits import WritePriority
from bot.report.checks import TIP_CHECK, render_broken_tip_comment, render_tip_check
from bot.report.markdown import truncate
from bot.store import checks, outbox, verdicts
from bot.store.outbox import OutboxMessage
from bot.store.posted import PostedKey
from bot.store.work import Lease
from bot.work.checks.cache import CheckCache
from bot.work.checks.content import check_content, render_verdict
from bot.work.context import old_breakage
from bot.work.context.loader import ProjectContext
from bot.work.context.old_breakage import JudgedTip
from bot.work.failures import report_unless_git_down
from bot.work.freezes import report_breaches
from bot.work.posting import post_check
from rules.checks.fragments import holds_baseline_back
from rules.checks.snapshot import FragmentBaseline, GlobalKey, SnapshotKey
from rules.checks.tips import BrokenUnit, LandedWithoutNeed, TipVerdict, channel_branches
from rules.checks.verdicts import NotJudged
from rules.config.settings import EnforcementMode
from rules.findings import Finding
from rules.keys import Branch


def stale_tips(context: ProjectContext, cache: CheckCache) -> list[Branch]:
    return [branch for branch in channel_branches(context.snapshot) if branch not in cache.tips]


async def post_tip_check(
    context: ProjectContext, lease: Lease, cache: CheckCache, branch: Branch
) -> None:
    """Branches at one commit share its check, so they are judged together."""
    tips = context.snapshot.tips
    same_repo = (it for it in channel_branches(context.snapshot) if it.repo == branch.repo)
    branches = [other for other in same_repo if tips[other] == tips[branch]]
    try:
        judged = await old_breakage.judge_tips(context, lease.database, branches)
        await _post(context, lease, cache, judged)
    except Exception as error:
        finding = NotJudged(git_down=report_unless_git_down(error, "check"))
        read = frozenset[SnapshotKey]({GlobalKey.PROJECT, *branches})
        async with lease.database.reading() as connection:
            known = await checks.breakage_in(connection, [branch.repo])
        judged = [
            JudgedTip(TipVerdict(it, tips[it], (finding,), read), known.get(it)) for it in branches
        ]
        await _post(context, lease, cache, judged)
    await report_breaches(context, lease, cache.queue.freezes.in_force, branches)
    cache.tips.update((each.verdict.branch, each.verdict) for each in judged)


async def _post(
    context: ProjectContext, lease: Lease, cache: CheckCache, tips: Sequence[JudgedTip]
) -> None:
    judged = [each.verdict for each in tips]
    repo, commit = judged[0].branch.repo, judged[0].tip
    names = context.names(repo)
    distinct = dict.fromkeys(finding for each in judged for finding in each.findings)
    findings = sorted(distinct, key=lambda finding: finding.severity)
    pushers = {context.copy.tips[each.branch].pusher for each in judged if each.blockers}
    report = render_tip_check(findings, names, sorted(filter(None, pushers)))
    marker = old_breakage.marker_for(each.breakage for each in tips)
    report = replace(report, summary=truncate(marker + report.summary, names.page()))
    content = check_content(report, findings, names, names.page())
    write = post_check(context, lease, PostedKey(repo, commit, TIP_CHECK), content)
    await cache.postponed_checks.attempt((repo, commit), write, WritePriority.LOW, lease.clock)
    for each in tips:
        await _store(context, lease, each)


async def _store(context: ProjectContext, lease: Lease, tip: JudgedTip) -> None:
    judged, branch, snapshot = tip.verdict, tip.verdict.branch, context.snapshot
    channels = [channel.name for channel in snapshot.project.channels_of(branch)]
    rendered = render_verdict(judged.findings, context.names(None), channels)
    pusher = context.copy.tips[branch].pusher
    blamed = [finding for finding in judged.blockers if not isinstance(finding, NotJudged)]
    enforcing = snapshot.membership.config.mode is EnforcementMode.ENFORCE
    # Between the pushes of one landing a unit is there in part. The train tells if it stays so.
    halfway = any(isinstance(finding, BrokenUnit) for finding in blamed)
    notifies = enforcing and not (halfway and pusher == await context.resolver.login())
    sound = not any(isinstance(f, NotJudged) or holds_baseline_back(f) for f in judged.blockers)
    async with lease.transaction() as connection:
        await verdicts.put_tip(connection, branch, rendered)
        if sound:
            settings = snapshot.membership.fragments(branch.repo)
            await checks.put_baseline(connection, branch, FragmentBaseline(judged.tip, settings))
        if tip.breakage:
            await checks.put_breakage(connection, branch, tip.breakage)
        if not judged.blockers:
            await checks.mark_green(connection, branch)
        elif blamed:
            turned_red = await checks.mark_red(connection, branch) and not tip.was_red
            is_news = turned_red or (halfway and tip.has_grown)
            if is_news and notifies and (message := _notice(context, judged, blamed)):
                await outbox.post_once(connection, context.home, message, may_exist=True)


def _notice(
    context: ProjectContext, judged: TipVerdict, blamed: Sequence[Finding]
) -> OutboxMessage | None:
    """Where nobody has pushed since the installation, a need was lost by a push to its branch."""
    branch, tips, pulls = judged.branch, context.copy.tips, context.snapshot.pulls
    needed = (it.location.branch for it in blamed if isinstance(it, LandedWithoutNeed))
    pushed = next((it for it in (branch, *needed) if it in tips and tips[it].pusher), branch)
    if (pusher := tips[pushed].pusher) is None:
        return None
    body = render_broken_tip_comment(branch, blamed, context.names(branch.repo), pusher, pushed)
    rest = (key for it in blamed if isinstance(it, BrokenUnit) for key in it.unit.members)
    writers = tuple(sorted({pulls[key].author for key in rest if key in pulls} - {pusher}))
    return OutboxMessage(f"tip-{judged.tip}", branch.repo, judged.tip, body, writers=writers)
