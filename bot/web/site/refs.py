"""Turns the store's keys into the names, titles and links that visitors see."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any
from urllib.parse import quote

from sqlalchemy.ext.asyncio import AsyncConnection

from bot.report.names import Names
from bot.report.site import documents
from bot.store.copies import pull_copies
from bot.store.copies.projects import ProjectCopy
from bot.store.verdicts import RenderedFinding, RenderedVerdict
from bot.web.site.visits import Site
from rules.checks.snapshot import Snapshot
from rules.keys import ChangeKey, PullKey, RepoId
from rules.project import Project
from rules.pulls import Pull


@dataclass(frozen=True, slots=True)
class RefBuilder:
    """Builds the references and findings of one project's documents."""

    names: Names
    page: str
    """The project's."""
    api: str

    @property
    def project(self) -> Project:
        return self.names.snapshot.project

    def ref(self, key: ChangeKey) -> documents.SiteRef:
        repo, url = self.names.repo(key.repo), self.names.url_of(key)
        if not isinstance(key, PullKey):
            return documents.SiteRef(repo, None, key.sha, None, url, None)
        pull = self.names.snapshot.pull(key)
        page = f"{self.page}/pulls/{quote(repo, safe='')}/{key.number}" if pull else None
        return documents.SiteRef(repo, key.number, None, pull.title if pull else None, url, page)

    def refs(self, keys: Iterable[ChangeKey]) -> tuple[documents.SiteRef, ...]:
        """The references for keys, without those of repositories that have left the project."""
        return tuple(self.ref(key) for key in keys if self.names.snapshot.repo(key.repo))

    def finding(self, finding: RenderedFinding) -> documents.SiteFinding:
        return documents.SiteFinding(
            code=finding.code,
            severity=finding.severity.name.lower(),
            title=finding.title,
            detail=finding.detail,
            next_step=finding.step,
            source=finding.source,
            channel=finding.channel or None,
            waived=finding.waived,
            about=self.refs(finding.about),
        )


def fields_of(value: Any) -> dict[str, Any]:
    """A dataclass's fields as keyword arguments, to build one document on another."""
    return {field.name: getattr(value, field.name) for field in fields(value)}


def may_show(private: frozenset[RepoId], copy: ProjectCopy) -> bool:
    """False for stored text that names a private repository which has since left the project."""
    return private <= copy.repos.keys()


def changes_named_in(verdict: RenderedVerdict) -> list[ChangeKey]:
    about = (key for finding in verdict.findings for key in finding.about)
    return [*verdict.unit, *verdict.follows, *about]


async def load_ref_builder(
    site: Site,
    connection: AsyncConnection,
    copy: ProjectCopy,
    wanted: Iterable[ChangeKey] = (),
    pulls: Iterable[Pull] = (),
    verdicts: Iterable[RenderedVerdict] = (),
) -> RefBuilder:
    """Load the titles of `pulls` and `wanted`, and the repositories that `verdicts` name."""
    known = {pull.key: pull for pull in pulls}
    missing = defaultdict(set)
    for key in wanted:
        if isinstance(key, PullKey) and key.repo in copy.repos and key not in known:
            missing[key.repo].add(key.number)
    for repo, numbers in missing.items():
        found = await pull_copies.by_number(connection, repo, numbers)
        known |= {each.pull.key: each.pull for each in found.values()}
    outside = {repo.id: repo for verdict in verdicts for repo in verdict.outside}
    snapshot = Snapshot(copy.membership, known, {}, outside_repos=outside)
    settings, page = site.services.settings, project_summary(site, copy).page
    names = Names(snapshot, settings.github_url, None, settings.merge_train_public_url)
    return RefBuilder(names, page, f"{site.root}/api{page.removeprefix(site.root)}")


def project_summary(site: Site, copy: ProjectCopy) -> documents.SiteProjectSummary:
    project, github = copy.project, site.services.settings.github_url
    name = project.repos[project.home].full_name
    repos = tuple(
        documents.SiteRepository(
            project.aliases[repo.id], repo.full_name, f"{github}/{repo.full_name}", repo.private
        )
        for repo in project.repos.values()
    )
    mode = copy.membership.config.mode.value
    page = f"{site.root}/projects/{name}"
    audits = tuple(
        documents.SiteAuditLink(channel, f"{page}/audit/{quote(channel, safe='')}")
        for channel in project.channels
        if copy.membership.channel(channel).promotes_to
    )
    return documents.SiteProjectSummary(
        name, page, bool(project.private_repos), mode, repos, audits
    )
