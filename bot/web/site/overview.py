"""Builds a project's page, channel by channel, and the pages of its plans."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from urllib.parse import quote

from sqlalchemy.ext.asyncio import AsyncConnection

from bot.report.site import documents
from bot.report.site.briefing import MOST_RECENT, summarize
from bot.report.site.documents import SitePlan, SitePlanStep, SitePlanSummary
from bot.report.site.labels import OPEN_STATES
from bot.store import audits, plans, site_queries, trains, verdicts
from bot.store.copies.projects import ProjectCopy
from bot.store.train_history import HistoryRecord, list_events
from bot.store.verdicts import RenderedVerdict
from bot.web.site import alerts, audit, refs, train
from bot.web.site.pulls import PullStates
from bot.web.site.refs import RefBuilder, fields_of, load_ref_builder, may_show
from bot.web.site.visits import Site, SiteError
from rules.keys import Branch, PullKey, RepoId
from rules.plans.progress import StepState
from rules.project import Channel
from rules.pulls import Pull
from rules.train.causes import ReasonCode
from rules.train.events import EventKind
from rules.train.policies import is_combined
from rules.train.state import Train


def plan_summary(issue: PullKey, page: plans.RenderedPlan, builder: RefBuilder) -> SitePlanSummary:
    repo = builder.names.repo(issue.repo)
    return SitePlanSummary(
        repo=repo,
        issue=issue.number,
        title=page.title,
        url=builder.names.url(issue.repo, "issues", issue.number),
        page=f"{builder.page}/plans/{quote(repo, safe='')}/{issue.number}",
        channel=page.channel or None,
        phase=page.phase.value,
        step_count=len(page.steps),
        landed_count=sum(step.state is StepState.LANDED for step in page.steps),
    )


async def load_plan(site: Site, copy: ProjectCopy, issue: PullKey) -> SitePlan:
    async with site.services.database.reading() as connection:
        page = (await plans.pages_in(connection, [issue.repo])).get(issue)
        if page is None or not may_show(page.private, copy):
            raise SiteError
        builder = await load_ref_builder(site, connection, copy, [step.key for step in page.steps])
    steps = tuple(
        SitePlanStep(
            **fields_of(builder.ref(step.key)),
            state=step.state.value,
            mates=builder.refs(key for key in step.mates if key != step.key),
            prerequisites=builder.refs(step.follows),
            detail=step.line,
        )
        for step in page.steps
    )
    head = fields_of(plan_summary(issue, page, builder))
    return SitePlan(**head, summary=page.opening, steps=steps, report=page.rest)


_RECENT_KINDS = (EventKind.LANDED, EventKind.PRESENT, EventKind.DROPPED, EventKind.STRANDED)


async def cached_overview(site: Site, copy: ProjectCopy) -> documents.SiteProject:
    return await site.documents.get(copy, "overview", lambda: _load_overview(site, copy))


async def _recent_records(connection: AsyncConnection, home: RepoId) -> dict[int, HistoryRecord]:
    """What landed or left. A unit that was queued afresh has not left, and a trial never lands."""
    latest = await list_events(connection, home, kinds=_RECENT_KINDS, limit=3 * MOST_RECENT)
    real = (
        (number, it)
        for number, it in latest.items()
        if not (it.cause and it.cause.code is ReasonCode.REPLACED)
        and not any(request.trial for request in it.requests)
    )
    return dict(islice(real, MOST_RECENT))


def _recent_merges(
    merged: Iterable[Pull], state: Train, builder: RefBuilder
) -> tuple[documents.SiteMerge, ...]:
    """GitHub may call one merged before the train has recorded its landing."""
    queued = {key for entry in state.entries for key in entry.pulls}
    merges = (
        documents.SiteMerge(
            **fields_of(builder.ref(pull.key)),
            at=pull.merged_at,
            base=pull.base.name,
            channels=tuple(it.name for it in builder.project.channels_of(pull.base)),
        )
        for pull in merged
        if pull.merged_at and pull.key not in queued and not is_combined(pull)
    )
    return tuple(sorted(merges, key=lambda it: (it.at, it.pr), reverse=True)[:MOST_RECENT])


async def _load_overview(site: Site, copy: ProjectCopy) -> documents.SiteProject:
    async with site.services.database.reading() as connection:
        pulls = await site_queries.open_pulls(connection, copy.repos)
        on_pulls = await verdicts.of_pulls(connection, copy.repos)
        on_tips = await verdicts.of_tips(connection, copy.repos)
        state = await trains.get(connection, copy.project.home)
        dropped = await site_queries.dropped_heads(connection, copy.repos)
        audited = await audits.latest(connection, copy.project.home)
        planned = await plans.pages_in(connection, copy.repos)
        recent = await _recent_records(connection, copy.project.home)
        merged = [
            it for repo in copy.repos for it in await site_queries.merged_by_hand(connection, repo)
        ]
        on_pulls = {key: it for key, it in on_pulls.items() if may_show(it.private, copy)}
        on_tips = {key: it for key, it in on_tips.items() if may_show(it.private, copy)}
        said = [*on_pulls.values(), *on_tips.values()]
        wanted = [key for verdict in on_tips.values() for key in refs.changes_named_in(verdict)]
        wanted += [key for entry in state.entries for key in entry.pulls]
        wanted += [it.key for last in audited.values() for it in audit.lacking_entries(last.audit)]
        wanted += [key for record in recent.values() for key in record.pulls]
        builder = await refs.load_ref_builder(site, connection, copy, wanted, pulls + merged, said)
    states = PullStates(builder, on_pulls, train.queue_positions(state), dropped)
    rank = {name: at for at, name in enumerate(OPEN_STATES)}
    rows = sorted(
        map(states.row, pulls), key=lambda it: (rank[it.state], not it.urgent, it.pr, it.repo)
    )
    channels = copy.project.channels
    project = documents.SiteProject(
        **fields_of(refs.project_summary(site, copy)),
        alerts=tuple(alerts.config_alerts(builder)),
        channels=tuple(
            _channel(it, copy, states, state, on_tips, rows, audited.get(it.name))
            for it in channels.values()
        ),
        other_pulls=tuple(row for row in rows if channels.keys().isdisjoint(row.channels)),
        plans=tuple(
            plan_summary(issue, page, builder)
            for issue, page in planned.items()
            if may_show(page.private, copy)
        ),
        recent_events=train.history_events(recent, builder),
        recent_merges=_recent_merges(merged, state, builder),
    )
    return replace(project, summary=summarize(project))


def _channel(
    channel: Channel,
    copy: ProjectCopy,
    states: PullStates,
    state: Train,
    on_tips: Mapping[Branch, RenderedVerdict],
    rows: Sequence[documents.SitePull],
    audited: audits.StoredAudit | None,
) -> documents.SiteChannel:
    builder = states.builder
    branches = [Branch(*pair) for pair in channel.branches.items()]
    existing = {it: on_tips[it] for it in branches if it in on_tips and it in copy.tips}
    target = copy.membership.channel(channel.name).promotes_to
    return documents.SiteChannel(
        name=channel.name,
        promotes_to=target,
        branches=tuple(_tip(branch, copy, builder) for branch in branches),
        alerts=alerts.channel_alerts(channel, state, existing, builder),
        train=tuple(
            train.queue_entry(position, builder)
            for position in states.queue
            if position.entry.channel == channel.name or position.entry.branches.issubset(branches)
        ),
        pulls=tuple(row for row in rows if channel.name in row.channels),
        backlog=audit.build_backlog(channel.name, target, audited, states) if target else None,
        flaky_checks=train.flaky_checks(state, channel, builder),
    )


def _tip(branch: Branch, copy: ProjectCopy, builder: RefBuilder) -> documents.SiteTip:
    tip, names = copy.tips.get(branch), builder.names
    url = names.url(branch.repo, "tree", branch.name)
    return documents.SiteTip(names.repo(branch.repo), branch.name, tip.commit if tip else None, url)
