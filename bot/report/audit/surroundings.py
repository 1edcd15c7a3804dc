"""Renders an audit's sections beyond the difference: remarks, and what is new, open or shared."""

from bot.report.audit.blocks import Block, Bullets, Heading, TableBlock
from bot.report.audit.links import links, with_notes
from bot.report.audit.references import commit, ref, repo_name
from bot.report.markdown import code, counted, text
from rules.audit.record import Audit, AuditEntry, LinkState, RepoAudit
from rules.audit.shared import MOST_COMMITS

_LATEST_SHOWN = 10
_LONGEST_REMARK = 1000


def remarks_section(audit: Audit) -> list[Block]:
    items = [
        f"*Remark {it.number} by {text(it.note.by)}:* {text(it.note.text, _LONGEST_REMARK)}"
        for it in audit.remarks
    ]
    items += (
        with_notes([f"{ref(audit, it.key)} {text(it.title, 120)}"], it.notes)
        for part in audit.all_parts
        for it in part.noted
    )
    return [Heading(2, "Remarks"), Bullets(items)] if items else []


def new_section(audit: Audit) -> list[Block]:
    if not audit.since:
        return []
    new = [(part, it) for part in audit.all_parts for it in _listed(part) if it.is_new]
    if not new:
        return [f"None of the changes below is new since {code(audit.since)}."]
    rows = [
        (ref(audit, it.key), _day(it), _standing(audit, part, it), text(it.title, 120))
        for part, it in new
    ]
    header = ("Change", "Landed", f"On {code(audit.target)}", "Title")
    blocks: list[Block] = [Heading(2, f"New since {code(audit.since)}"), TableBlock(header, rows)]
    if any(_may_have_more(part) for part in audit.parts):
        most = counted(MOST_COMMITS, "commit")
        blocks.append(f"Of the history that both lines have, only the last {most} were read.")
    return blocks


def _listed(part: RepoAudit) -> tuple[AuditEntry, ...]:
    return *part.common, *part.entries


def _may_have_more(part: RepoAudit) -> bool:
    read = sum(len(it.commits) for it in _listed(part))
    return read >= MOST_COMMITS and _listed(part)[0].is_new


def _day(entry: AuditEntry) -> str:
    return entry.landed_at.date().isoformat() if entry.landed_at else ""


def _standing(audit: Audit, part: RepoAudit, entry: AuditEntry) -> str:
    if entry.is_lacking:
        return "lacking"
    if entry in part.common:
        return "in its history"
    return "shared branch" if part.source_name == part.target_name else "makes no difference"


def open_section(audit: Audit) -> list[Block]:
    rows = [
        (
            ref(audit, it.key),
            text(it.author, 40),
            "queued" if it.is_queued else "draft" if it.is_draft else "open",
            links(audit, it.twins),
            with_notes([text(it.title, 120)], it.notes),
        )
        for part in audit.all_parts
        for it in part.open
    ]
    table = TableBlock(("Pull request", "Author", "State", "Twins", "Title"), rows)
    title = f"Still open for {code(audit.source)}"
    return [Heading(2, title), table.without_empty_columns()] if rows else []


def shared_section(audit: Audit) -> list[Block]:
    if not audit.shared:
        return []
    tips = {part.repo: part.source for part in audit.shared_parts if part.source}
    branches = [
        f"{repo_name(audit, it.repo)}: {code(it.name)}"
        + (f", at {commit(audit, it.repo, tips[it.repo])}" if it.repo in tips else "")
        for it in audit.shared
    ]
    blocks: list[Block] = [Heading(2, "Shared branches"), "Both channels use these."]
    blocks.append(Bullets(branches))
    for part in audit.shared_parts:
        blocks += _shared_changes(audit, part)
    return blocks


def _shared_changes(audit: Audit, part: RepoAudit) -> list[Block]:
    """The new ones, else the latest, and any older one that calls for attention."""
    entries = part.entries
    recent = [it for it in entries if it.is_new] if audit.since else entries[-_LATEST_SHOWN:]
    rows = [
        (
            ref(audit, it.key),
            _day(it),
            text(it.author, 40),
            links(audit, it.needs),
            links(audit, it.take_with),
            with_notes([text(it.title, 120)], it.notes),
        )
        for it in entries
        if it in recent
        or it.notes
        or any(
            link.progress not in (LinkState.LANDED, LinkState.COMPLETED)
            for link in (*it.needs, *it.take_with)
        )
    ]
    if not rows:
        return []
    header = ("Change", "Landed", "Author", "Needs", "Take with", "Summary")
    blocks: list[Block] = [
        Heading(3, f"Latest changes in {repo_name(audit, part.repo)}"),
        TableBlock(header, rows).without_empty_columns(),
    ]
    if entries[0].is_new and sum(len(it.commits) for it in entries) >= MOST_COMMITS:
        blocks.append(f"Only the last {counted(MOST_COMMITS, 'commit')} were read.")
    return blocks
