"""Builds a project's page, channel by channel, and the pages of its plans."""

from collections.abc import Mapping, Sequence
from urllib.parse import quote

from bot.report.findings import describe_finding
from bot.report.site import documents
from bot.report.site.documents import SitePlan, SitePlanStep, SitePlanSummary
from bot.report.site.labels import OPEN_STATES
from bot.store import audits, plans, site_queries, trains, verdicts
from bot.store.copies.projects import ProjectCopy
from bot.store.verdicts import RenderedVerdict
from bot.web.site import audit, refs, train
from bot.web.site.pulls import PullStates
from bot.web.site.refs import RefBuilder, fields_of, load_ref_builder, may_show
from bot.web.site.visits import Site, SiteError
from rules.checks.files import LiveConfigBroken
from rules.checks.tips import RepoLeftOut
from rules.findings import Finding, Severity
from rules.keys import Branch, PullKey
from rules.plans.progress import StepState
from rules.project import Channel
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


_ATTENTION = ("urgent", "failure", "blocked", "warning")
_OF_THE_PROJECT = (LiveConfigBroken.code, RepoLeftOut.code)


async def load_overview(site: Site, copy: ProjectCopy) -> documents.SiteProject:
    async with site.services.database.reading() as connection:
        pulls = await site_queries.open_pulls(connection, copy.repos)
        on_pulls = await verdicts.of_pulls(connection, copy.repos)
        on_tips = await verdicts.of_tips(connection, copy.repos)
        state = await trains.get(connection, copy.project.home)
        dropped = await site_queries.dropped_heads(connection, copy.repos)
        audited = await audits.latest(connection, copy.project.home)
        planned = await plans.pages_in(connection, copy.repos)
        on_pulls = {key: it for key, it in on_pulls.items() if may_show(it.private, copy)}
        on_tips = {key: it for key, it in on_tips.items() if may_show(it.private, copy)}
        said = [*on_pulls.values(), *on_tips.values()]
        wanted = [key for verdict in on_tips.values() for key in refs.changes_named_in(verdict)]
        wanted += [key for entry in state.entries for key in entry.pulls]
        wanted += [it.key for last in audited.values() for it in audit.lacking_entries(last.audit)]
        builder = await refs.load_ref_builder(site, connection, copy, wanted, pulls, said)
    states = PullStates(builder, on_pulls, train.queue_positions(state), dropped)
    rank = {name: at for at, name in enumerate(OPEN_STATES)}
    rows = sorted(
        map(states.row, pulls), key=lambda it: (rank[it.state], not it.urgent, it.pr, it.repo)
    )
    channels = copy.project.channels
    return documents.SiteProject(
        **fields_of(refs.project_summary(site, copy)),
        alerts=tuple(_config_alerts(copy, builder)),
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
    )


def _config_alerts(copy: ProjectCopy, builder: RefBuilder) -> list[documents.SiteFinding]:
    membership = copy.membership
    found: list[Finding] = [RepoLeftOut(notice=notice) for notice in membership.notices]
    if membership.problems:
        found.insert(0, LiveConfigBroken(problems=membership.problems))
    worded = ((finding, describe_finding(finding, builder.names)) for finding in found)
    return [
        documents.SiteFinding(it.code, it.severity.name.lower(), said.title, said.detail, said.step)
        for it, said in worded
    ]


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
    on_branches = dict.fromkeys(
        said
        for branch in branches
        if branch in on_tips and branch in copy.tips
        for said in on_tips[branch].findings
        if said.channel in ("", channel.name)
        and said.severity is not Severity.NOTE
        and said.code not in _OF_THE_PROJECT
    )
    alerts = [*train.train_alerts(state, channel, builder), *map(builder.finding, on_branches)]
    target = copy.membership.channel(channel.name).promotes_to
    return documents.SiteChannel(
        name=channel.name,
        promotes_to=target,
        branches=tuple(_tip(branch, copy, builder) for branch in branches),
        alerts=tuple(sorted(alerts, key=lambda it: _ATTENTION.index(it.severity))),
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
