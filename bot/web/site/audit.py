"""The latest audit of a channel, whole, and as the backlog on the project's page."""

import asyncio
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from bot.report.audit.blocks import as_markdown
from bot.report.audit.document import audit_blocks
from bot.report.site import documents, labels
from bot.store import audits
from bot.store.copies.projects import ProjectCopy
from bot.web.site.naming import Namer, fields_of, namer_for
from bot.web.site.pulls import Board
from bot.web.site.visits import Refusal, Site
from rules.audit.record import Audit, AuditEntry, RepoAudit
from rules.twins.findings import TwinMissing


def lacking(audit: Audit) -> list[AuditEntry]:
    return [entry for part in audit.parts for entry in part.lacking]


def backlog(
    channel: str, onward: str, latest: audits.StoredAudit | None, board: Board
) -> documents.Backlog:
    namer, still_open = board.namer, tuple(_without_twins(channel, onward, board))
    if latest is None or latest.audit.target != onward:
        return documents.Backlog(False, still_open)
    audit = _of_members(latest.audit, namer)
    landed = (
        documents.Owed(
            **_named(entry, namer), landed=True, twin=_twin(entry), twins=namer.refs(entry.awaited)
        )
        for entry in lacking(audit)
    )
    complete = not any(part.obstacle for part in audit.parts)
    return documents.Backlog(complete, (*landed, *still_open))


def _without_twins(channel: str, onward: str, board: Board) -> Iterator[documents.Owed]:
    for key, pull in sorted(board.namer.names.snapshot.pulls.items()):
        verdict = board.verdict(key)
        findings = verdict.findings if verdict and channel in verdict.channels else ()
        if any((said.code, said.channel) == (TwinMissing.code, onward) for said in findings):
            named = fields_of(board.namer.ref(key))
            yield documents.Owed(
                **named, author=pull.author, landed=False, twin="missing", twins=()
            )


def _twin(entry: AuditEntry) -> str:
    if entry.awaited:
        return "open"
    if entry.wants_twin:
        return "missing"
    return "reverted" if entry.was_taken_out else "not_wanted"


def _named(entry: AuditEntry, namer: Namer) -> dict[str, Any]:
    return fields_of(namer.ref(entry.key)) | {"title": entry.title, "author": entry.author}


def _of_members(audit: Audit, namer: Namer) -> Audit:
    """A repository may have left since it was made."""
    left = audit.places.keys() - namer.project.repos.keys()
    return replace(audit.without(left), withheld=()) if left else audit


async def whole(site: Site, copy: ProjectCopy, channel: str) -> documents.Audit:
    onward = copy.membership.channel(channel).promotes_to
    if onward is None:
        raise Refusal
    async with site.services.database.reading() as connection:
        latest = (await audits.latest(connection, copy.project.home)).get(channel)
        if latest is None or latest.audit.target != onward:
            raise Refusal(404, labels.NO_AUDIT_YET)
        entries = [entry for part in latest.audit.parts for entry in part.entries]
        named = [key for it in entries for key in (it.key, *(twin.key for twin in it.twins))]
        namer = await namer_for(site, connection, copy, [*named, *latest.audit.plan])
    return await asyncio.to_thread(_document, latest, namer)


def _document(latest: audits.StoredAudit, namer: Namer) -> documents.Audit:
    audit = _of_members(latest.audit, namer)
    return documents.Audit(
        channel=audit.source,
        promotes_to=audit.target,
        changed_at=latest.changed_at,
        comparisons=tuple(_comparison(part, namer) for part in audit.parts),
        steps=namer.refs(audit.plan),
        report=as_markdown(audit_blocks(audit)),
    )


def _comparison(part: RepoAudit, namer: Namer) -> documents.Comparison:
    changes = tuple(
        documents.Compared(
            **_named(entry, namer),
            state=entry.state.value,
            evidence=entry.evidence.value if entry.evidence else None,
            lacking=entry.is_lacking,
            commits=entry.commits,
            twins=namer.refs(twin.key for twin in entry.twins),
        )
        for entry in part.entries
    )
    files = tuple(
        documents.File(each.path, bool(each.expected), each.ahead, each.behind)
        for each in part.differences
    )
    obstacle = part.obstacle.value if part.obstacle else None
    repo = namer.names.repo(part.repo)
    return documents.Comparison(
        repo, part.source or None, part.target or None, obstacle, changes, files
    )
