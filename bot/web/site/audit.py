"""Builds a channel's audit page, and its backlog on the project's page."""

import asyncio
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from bot.report.audit.blocks import as_markdown
from bot.report.audit.document import audit_blocks
from bot.report.site import documents, labels
from bot.store import audits
from bot.store.copies.projects import ProjectCopy
from bot.web.site.pulls import PullStates
from bot.web.site.refs import RefBuilder, fields_of, load_ref_builder
from bot.web.site.visits import Site, SiteError
from rules.audit.record import Audit, AuditEntry, RepoAudit
from rules.twins.findings import TwinMissing


def lacking_entries(audit: Audit) -> list[AuditEntry]:
    return [entry for part in audit.parts for entry in part.lacking]


def build_backlog(
    channel: str, target: str, latest: audits.StoredAudit | None, states: PullStates
) -> documents.SiteBacklog:
    builder, still_open = states.builder, tuple(_without_twins(channel, target, states))
    if latest is None or latest.audit.target != target:
        return documents.SiteBacklog(False, still_open)
    audit = _without_former_repos(latest.audit, builder)
    landed = (
        documents.SiteBacklogChange(
            **_entry_fields(entry, builder),
            landed=True,
            twin=_twin_state(entry),
            twins=builder.refs(entry.awaited),
        )
        for entry in lacking_entries(audit)
    )
    complete = not any(part.obstacle for part in audit.parts)
    return documents.SiteBacklog(complete, (*landed, *still_open))


def _without_twins(
    channel: str, target: str, states: PullStates
) -> Iterator[documents.SiteBacklogChange]:
    for key, pull in sorted(states.builder.names.snapshot.pulls.items()):
        verdict = states.verdict(key)
        findings = verdict.findings if verdict and channel in verdict.channels else ()
        if any(
            (finding.code, finding.channel) == (TwinMissing.code, target) for finding in findings
        ):
            named = fields_of(states.builder.ref(key))
            yield documents.SiteBacklogChange(
                **named, author=pull.author, landed=False, twin="missing", twins=()
            )


def _twin_state(entry: AuditEntry) -> str:
    if entry.awaited:
        return "open"
    if entry.wants_twin:
        return "missing"
    return "reverted" if entry.was_taken_out else "not_wanted"


def _entry_fields(entry: AuditEntry, builder: RefBuilder) -> dict[str, Any]:
    return fields_of(builder.ref(entry.key)) | {"title": entry.title, "author": entry.author}


def _without_former_repos(audit: Audit, builder: RefBuilder) -> Audit:
    """Drop the repositories that have left the project since the audit was made."""
    left = audit.places.keys() - builder.project.repos.keys()
    return replace(audit.without(left), withheld=()) if left else audit


async def load_audit(site: Site, copy: ProjectCopy, channel: str) -> documents.SiteAudit:
    target = copy.membership.channel(channel).promotes_to
    if target is None:
        raise SiteError
    async with site.services.database.reading() as connection:
        latest = (await audits.latest(connection, copy.project.home)).get(channel)
        if latest is None or latest.audit.target != target:
            raise SiteError(404, labels.NO_AUDIT_YET)
        entries = [entry for part in latest.audit.parts for entry in part.entries]
        named = [key for it in entries for key in (it.key, *(twin.key for twin in it.twins))]
        builder = await load_ref_builder(site, connection, copy, [*named, *latest.audit.plan])
    return await asyncio.to_thread(_document, latest, builder)


def _document(latest: audits.StoredAudit, builder: RefBuilder) -> documents.SiteAudit:
    audit = _without_former_repos(latest.audit, builder)
    return documents.SiteAudit(
        channel=audit.source,
        promotes_to=audit.target,
        changed_at=latest.changed_at,
        comparisons=tuple(_comparison(part, builder) for part in audit.parts),
        steps=builder.refs(audit.plan),
        report=as_markdown(audit_blocks(audit)),
    )


def _comparison(part: RepoAudit, builder: RefBuilder) -> documents.SiteComparison:
    changes = tuple(
        documents.SiteAuditChange(
            **_entry_fields(entry, builder),
            state=entry.state.value,
            evidence=entry.evidence.value if entry.evidence else None,
            lacking=entry.is_lacking,
            commits=entry.commits,
            twins=builder.refs(twin.key for twin in entry.twins),
        )
        for entry in part.entries
    )
    files = tuple(
        documents.SiteFile(each.path, bool(each.expected), each.ahead, each.behind)
        for each in part.differences
    )
    obstacle = part.obstacle.value if part.obstacle else None
    repo = builder.names.repo(part.repo)
    return documents.SiteComparison(
        repo, part.source or None, part.target or None, obstacle, changes, files
    )
