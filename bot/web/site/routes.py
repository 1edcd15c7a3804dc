"""The site's routes: each page, and the same as JSON under `/api`."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import fields
from functools import partial

from aiohttp import web

from bot.report.site import labels
from bot.report.site.documents import SiteHistory, SiteProjects
from bot.report.site.filters import ProjectFilters, match_choice
from bot.store import locks as audit_locks
from bot.store import train_history
from bot.store.copies.projects import ProjectCopy
from bot.web.site import audit, login, overview, pulls, train
from bot.web.site.figures import FiguresPage
from bot.web.site.listing import ProjectListing
from bot.web.site.refs import load_ref_builder, project_summary
from bot.web.site.visits import ASSETS, Site, SiteError, Visit, asset
from bot.work.services import Services
from rules.keys import PullKey, RepoId
from rules.language.dates import parse_date
from rules.train.events import EventKind

EVENTS_ON_A_PAGE = 50
_PROJECT = "/projects/{owner}/{home}"
_NUMBER = "[0-9]{1,18}"
_Route = Callable[[Visit], Awaitable[web.Response]]


def add_site(app: web.Application, services: Services) -> None:
    site = Site(services)
    projects: _Route = partial(_projects, ProjectListing(site))
    in_both_forms: dict[str, _Route] = {
        "/projects": projects,
        _PROJECT: _project,
        f"{_PROJECT}/pulls/{{repo}}/{{number:{_NUMBER}}}": _pull,
        f"{_PROJECT}/plans/{{repo}}/{{number:{_NUMBER}}}": _plan,
        f"{_PROJECT}/audit/{{channel}}": _audit,
        f"{_PROJECT}/history": _history,
        f"{_PROJECT}/figures": FiguresPage(services.database),
    }
    routes: dict[str, _Route] = {
        "/": projects,
        **{
            f"{form}{path}{slash}": route
            for form in ("", "/api")
            for path, route in in_both_forms.items()
            for slash in ("", "/")
        },
        f"/api{_PROJECT}/history/{{event:{_NUMBER}}}/locks/{{repo}}": _lock,
        "/login": login.start_sign_in,
        "/login/callback": login.finish_sign_in,
        "/static/{name}": _asset,
        "/projects/{rest:.*}": _not_found,
        "/api/{rest:.*}": _not_found,
    }
    for path, route in routes.items():
        app.router.add_get(path, site.handler(route))
    app.router.add_post("/logout", site.handler(login.sign_out))


async def _projects(listing: ProjectListing, visit: Visit) -> web.Response:
    copies, complete = await visit.site.access.visible_projects(visit.visitor)
    visible = [await listing.row(copy) for copy in copies]
    return await visit.reply(SiteProjects(tuple(visible), complete), "projects")


async def _project(visit: Visit) -> web.Response:
    whole = await overview.cached_overview(visit.site, await visit.project())
    written = ProjectFilters(
        *(visit.request.query.get(field.name, "") for field in fields(ProjectFilters))
    )
    filters = written.normalize(whole)
    return await visit.reply(filters.apply(whole), "project", project=whole, filters=filters)


async def _pull(visit: Visit) -> web.Response:
    copy = await visit.project()
    document = await pulls.load_pull(visit.site, copy, _pull_key(visit, copy))
    return await visit.reply(document, "pull", project=project_summary(visit.site, copy))


async def _plan(visit: Visit) -> web.Response:
    copy = await visit.project()
    document = await overview.load_plan(visit.site, copy, _pull_key(visit, copy))
    return await visit.reply(document, "plan", project=project_summary(visit.site, copy))


def _pull_key(visit: Visit, copy: ProjectCopy) -> PullKey:
    return PullKey(_repo(visit, copy), int(visit.request.match_info["number"]))


def _repo(visit: Visit, copy: ProjectCopy) -> RepoId:
    """The repository in the URL, by key or by name, so that links outlive a change of the key."""
    written = visit.request.match_info["repo"]
    repo = copy.membership.resolve(written, copy.project.home)
    if repo is None or repo not in copy.repos:
        raise SiteError
    return repo


async def _history(visit: Visit) -> web.Response:
    copy, query = await visit.project(), visit.request.query
    before, kind = query.get("before", "").strip(), query.get("kind", "").strip().lower()
    if before and not re.fullmatch(_NUMBER, before):
        raise SiteError(400, labels.BAD_BEFORE)
    kind = match_choice("kind", kind, list(EventKind))
    async with visit.services.database.reading() as connection:
        records = await train_history.list_events(
            connection,
            copy.project.home,
            kinds=[EventKind(kind)] if kind else (),
            before=int(before) if before else None,
            limit=EVENTS_ON_A_PAGE + 1,
        )
        shown = dict(list(records.items())[:EVENTS_ON_A_PAGE])
        named = [key for record in shown.values() for key in record.pulls]
        builder = await load_ref_builder(visit.site, connection, copy, named)
    following = min(shown) if len(records) > len(shown) else None
    document = SiteHistory(train.history_events(shown, builder), following)
    return await visit.reply(
        document, "history", project=project_summary(visit.site, copy), kind=kind
    )


async def _lock(visit: Visit) -> web.Response:
    copy, named = await visit.project(), visit.request.match_info
    async with visit.services.database.reading() as connection:
        locks = await audit_locks.of_landings(connection, [int(named["event"])])
    repo, branch = _repo(visit, copy), visit.request.query.get("branch")
    for lock in locks:
        if lock.branch.repo == repo and branch in (None, lock.branch.name):
            name = labels.lock_file_name(copy.project.aliases[repo], lock.branch.name, lock.commit)
            response = visit.send(lock.content.encode())
            response.headers["Content-Disposition"] = f'inline; filename="{name}"'
            return response
    raise SiteError


async def _audit(visit: Visit) -> web.Response:
    site, copy, channel = visit.site, await visit.project(), visit.request.match_info["channel"]
    if channel not in copy.project.channels:
        raise SiteError
    written = visit.request.query.get("since", "").strip()
    if (since := parse_date(written)) is None and written:
        raise SiteError(400, labels.BAD_SINCE)
    read = partial(audit.load_audit, site, copy, channel, since)
    document = await site.documents.get(copy, f"audit of {channel} {written}", read)
    return await visit.reply(document, "audit", project=project_summary(site, copy), day=written)


async def _asset(visit: Visit) -> web.Response:
    name = visit.request.match_info["name"]
    if name not in ASSETS:
        raise SiteError
    response = visit.send(asset(name), ASSETS[name])
    response.headers["Cache-Control"] = "public, max-age=31536000, immutable"
    return response


async def _not_found(visit: Visit) -> web.Response:
    raise SiteError
