"""Builds a channel's audit page, and its backlog on the project's page."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from typing import Any

from bot.report.audit.blocks import as_markdown
from bot.report.audit.document import audit_blocks
from bot.report.site import documents, labels
from bot.store import audits
from bot.store.copies import issue_copies
from bot.store.copies.projects import ProjectCopy
from bot.web.site.pulls import PullStates
from bot.web.site.refs import RefBuilder, fields_of, load_ref_builder
from bot.web.site.visits import Site, SiteError
from rules.audit.record import (
    Audit,
    AuditEntry,
    AuditNote,
    LinkedChange,
    MentionedPull,
    Remark,
    RepoAudit,
)
from rules.audit.since import mark_new_since
from rules.keys import ChangeKey
from rules.twins.findings import TwinMissing


def lacking_entries(audit: Audit) -> list[AuditEntry]:
    return [entry for part in audit.parts for entry in part.lacking]


def build_backlog(
    channel: str, target: str, latest: audits.StoredAudit | None, states: PullStates
) -> documents.SiteBacklog:
    builder, still_open = states.builder, tuple(_without_twins(channel, target, states))
    if latest is None or latest.audit.target != target:
        return documents.SiteBacklog(False, still_open, compared=False)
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
    compared = complete or not all(part.obstacle for part in audit.parts)
    return documents.SiteBacklog(complete, (*landed, *still_open), compared)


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
    if entry.is_outstanding:
        return "rejected" if entry.rejected_twins else "partial"
    return "reverted" if entry.was_taken_out else "not_wanted"


def _entry_fields(entry: AuditEntry, builder: RefBuilder) -> dict[str, Any]:
    return fields_of(builder.ref(entry.key)) | {"title": entry.title, "author": entry.author}


def _without_former_repos(audit: Audit, builder: RefBuilder) -> Audit:
    """Drop the repositories that have left the project since the audit was made."""
    left = audit.places.keys() - builder.project.repos.keys()
    return replace(audit.without(left), withheld=()) if left else audit


async def load_audit(
    site: Site, copy: ProjectCopy, channel: str, since: date | None
) -> documents.SiteAudit:
    target = copy.membership.channel(channel).promotes_to
    if target is None:
        raise SiteError
    async with site.services.database.reading() as connection:
        latest = (await audits.latest(connection, copy.project.home)).get(channel)
        if latest is None or latest.audit.target != target:
            raise SiteError(404, labels.NO_AUDIT_YET)
        remarks: list[Remark] = []
        for issue in await audits.issues_in(connection, copy.repos):
            known = await issue_copies.get(connection, issue.repo, issue.number)
            if issue.channel == channel and (known is None or known.is_open):
                remarks += await audits.remarks_in(connection, issue.key)
        builder = await load_ref_builder(site, connection, copy, _named_in(latest.audit))
    audit = replace(latest.audit, remarks=tuple(remarks))
    return await asyncio.to_thread(_document, replace(latest, audit=audit), since, builder)


def _named_in(audit: Audit) -> Iterator[ChangeKey]:
    yield from audit.plan
    for part in audit.all_parts:
        links = [link for it in part.entries for link in (*it.twins, *it.needs, *it.take_with)]
        links += (link for it in part.open for link in it.twins)
        yield from (it.key for rows in (part.entries, part.open, links) for it in rows)
        yield from (key for link in links for key in link.through)


def _document(
    latest: audits.StoredAudit, since: date | None, builder: RefBuilder
) -> documents.SiteAudit:
    audit = mark_new_since(_without_former_repos(latest.audit, builder), since)
    return documents.SiteAudit(
        channel=audit.source,
        promotes_to=audit.target,
        changed_at=latest.changed_at,
        comparisons=tuple(_comparison(part, builder) for part in audit.parts),
        steps=builder.refs(audit.plan),
        report=as_markdown(audit_blocks(audit)),
        shared=tuple(_comparison(part, builder) for part in audit.shared_parts),
        since=audit.since or None,
        remarks=_notes([each.note for each in audit.remarks]),
    )


def _comparison(part: RepoAudit, builder: RefBuilder) -> documents.SiteComparison:
    changes = tuple(
        documents.SiteAuditChange(
            **_entry_fields(entry, builder),
            state=entry.state.value,
            evidence=entry.evidence.value if entry.evidence else None,
            lacking=entry.is_lacking,
            commits=entry.commits,
            twins=builder.refs(twin.key for twin in entry.twins if not twin.is_closed),
            twin_states=_links(entry.twins, builder),
            needs=_links(entry.needs, builder),
            take_with=_links(entry.take_with, builder),
            landed_at=entry.landed_at,
            new=entry.is_new,
            notes=_notes(entry.notes),
        )
        for entry in part.entries
    )
    files = tuple(
        documents.SiteFile(each.path, bool(each.expected), each.ahead, each.behind)
        for each in part.differences
    )
    obstacle = part.obstacle.value if part.obstacle else None
    repo, still_open = builder.names.repo(part.repo), (_open(it, builder) for it in part.open)
    return documents.SiteComparison(
        repo, part.source or None, part.target or None, obstacle, changes, files, tuple(still_open)
    )


def _open(pull: MentionedPull, builder: RefBuilder) -> documents.SiteOpenChange:
    return documents.SiteOpenChange(
        **fields_of(builder.ref(pull.key)),
        author=pull.author,
        draft=pull.is_draft,
        queued=pull.is_queued,
        twin_states=_links(pull.twins, builder),
        notes=_notes(pull.notes),
    )


def _links(
    links: Sequence[LinkedChange], builder: RefBuilder
) -> tuple[documents.SiteRelatedChange, ...]:
    return tuple(
        documents.SiteRelatedChange(
            **fields_of(ref),
            state=link.progress.value,
            through=builder.refs(link.through),
            included=link.is_included,
            review=link.review.value if link.review else None,
            reviewer=link.reviewer or None,
            review_url=link.review_url or None,
        )
        for link in links
        for ref in builder.refs([link.key])
    )


def _notes(notes: Sequence[AuditNote]) -> tuple[documents.SiteNote, ...]:
    return tuple(documents.SiteNote(note.by, note.text) for note in notes)
