"""A whole project, channel by channel."""

from collections.abc import Mapping, Sequence

from bot.report.findings import describe_finding
from bot.report.site import documents
from bot.report.site.labels import OPEN_STATES
from bot.store import audits, plans, site_queries, trains, verdicts
from bot.store.copies.projects import ProjectCopy
from bot.store.verdicts import RenderedVerdict
from bot.web.site import audit, plan, train
from bot.web.site.naming import Namer, fields_of, keys_in, listing, may_tell, namer_for
from bot.web.site.pulls import Board
from bot.web.site.visits import Site
from rules.checks.files import LiveConfigBroken
from rules.checks.tips import RepoLeftOut
from rules.findings import Finding, Severity
from rules.keys import Branch
from rules.project import Channel
from rules.train.state import Train

_ATTENTION = ("urgent", "failure", "blocked", "warning")
_OF_THE_PROJECT = (LiveConfigBroken.code, RepoLeftOut.code)


async def overview(site: Site, copy: ProjectCopy) -> documents.Project:
    async with site.services.database.reading() as connection:
        pulls = await site_queries.open_pulls(connection, copy.repos)
        on_pulls = await verdicts.of_pulls(connection, copy.repos)
        on_tips = await verdicts.of_tips(connection, copy.repos)
        state = await trains.get(connection, copy.project.home)
        dropped = await site_queries.dropped_heads(connection, copy.repos)
        audited = await audits.latest(connection, copy.project.home)
        planned = await plans.pages_in(connection, copy.repos)
        on_pulls = {key: it for key, it in on_pulls.items() if may_tell(it.private, copy)}
        on_tips = {key: it for key, it in on_tips.items() if may_tell(it.private, copy)}
        said = [*on_pulls.values(), *on_tips.values()]
        wanted = [key for verdict in on_tips.values() for key in keys_in(verdict)]
        wanted += [key for entry in state.entries for key in entry.pulls]
        wanted += [it.key for last in audited.values() for it in audit.lacking(last.audit)]
        namer = await namer_for(site, connection, copy, wanted, pulls, said)
    board = Board(namer, on_pulls, train.queue(state), dropped)
    rank = {name: at for at, name in enumerate(OPEN_STATES)}
    rows = sorted(
        map(board.row, pulls), key=lambda it: (rank[it.state], not it.urgent, it.pr, it.repo)
    )
    channels = copy.project.channels
    return documents.Project(
        **fields_of(listing(site, copy)),
        alerts=tuple(_config_alerts(copy, namer)),
        channels=tuple(
            _channel(it, copy, board, state, on_tips, rows, audited.get(it.name))
            for it in channels.values()
        ),
        other_pulls=tuple(row for row in rows if channels.keys().isdisjoint(row.channels)),
        plans=tuple(
            plan.summary(issue, page, namer)
            for issue, page in planned.items()
            if may_tell(page.private, copy)
        ),
    )


def _config_alerts(copy: ProjectCopy, namer: Namer) -> list[documents.Finding]:
    membership = copy.membership
    found: list[Finding] = [RepoLeftOut(notice=notice) for notice in membership.notices]
    if membership.problems:
        found.insert(0, LiveConfigBroken(problems=membership.problems))
    worded = ((finding, describe_finding(finding, namer.names)) for finding in found)
    return [
        documents.Finding(it.code, it.severity.name.lower(), said.title, said.detail, said.step)
        for it, said in worded
    ]


def _channel(
    channel: Channel,
    copy: ProjectCopy,
    board: Board,
    state: Train,
    on_tips: Mapping[Branch, RenderedVerdict],
    rows: Sequence[documents.Pull],
    audited: audits.StoredAudit | None,
) -> documents.Channel:
    namer = board.namer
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
    alerts = [*train.alerts(state, channel, namer), *map(namer.finding, on_branches)]
    onward = copy.membership.channel(channel.name).promotes_to
    return documents.Channel(
        name=channel.name,
        promotes_to=onward,
        branches=tuple(_tip(branch, copy, namer) for branch in branches),
        alerts=tuple(sorted(alerts, key=lambda it: _ATTENTION.index(it.severity))),
        train=tuple(
            train.entry(place, namer)
            for place in board.queue
            if place.entry.channel == channel.name or place.entry.branches.issubset(branches)
        ),
        pulls=tuple(row for row in rows if channel.name in row.channels),
        backlog=audit.backlog(channel.name, onward, audited, board) if onward else None,
    )


def _tip(branch: Branch, copy: ProjectCopy, namer: Namer) -> documents.Tip:
    tip, names = copy.tips.get(branch), namer.names
    url = names.url(branch.repo, "tree", branch.name)
    return documents.Tip(names.repo(branch.repo), branch.name, tip.commit if tip else None, url)
