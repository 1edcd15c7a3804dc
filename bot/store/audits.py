"""Stores each channel's latest audit, the issues that show one, and people's notes."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import date, datetime

from sqlalchemy import BigInteger, Column, Date, Integer, Table, Text, select, type_coerce
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.copies.repo_copies import is_long_gone
from bot.store.database import upsert
from bot.store.tables import (
    JsonColumn,
    SafeText,
    UtcDateTime,
    at_pull,
    metadata,
    prune_when,
    pull_table,
)
from rules.audit.record import Audit, AuditNote, Remark
from rules.keys import ChangeKey, CommitKey, PullKey, RepoId

_AUDIT = JsonColumn(Audit)


@dataclass(frozen=True, slots=True)
class StoredAudit:
    """A channel's latest audit."""

    audit: Audit
    changed_at: datetime


@dataclass(frozen=True, slots=True)
class StorableAudit:
    """An audit as the store would give it back, and its JSON."""

    audit: Audit
    text: str


@dataclass(frozen=True, slots=True)
class AuditIssue:
    """An issue that shows a channel's audit."""

    repo: RepoId
    number: int
    channel: str
    port: str | None = None
    """Names the comment that asked for the missing twins, until they have been ordered."""
    since: date | None = None
    """From which day a change is shown as new. None: since the last release."""

    @property
    def key(self) -> PullKey:
        return PullKey(self.repo, self.number)


audits = Table(
    "audits",
    metadata,
    Column("home", BigInteger, primary_key=True),
    Column("channel", Text, primary_key=True),
    Column("audit", _AUDIT, nullable=False),
    Column("changed_at", UtcDateTime, nullable=False),
)
audit_issues = Table(
    "audit_issues",
    metadata,
    Column("repo", BigInteger, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("channel", Text, nullable=False),
    Column("port", Text),
    Column("since", Date),
)
audit_remarks = pull_table(
    "audit_remarks",
    Column("position", Integer, primary_key=True),
    Column("author", Text, nullable=False),
    Column("words", SafeText, nullable=False),
)
audit_notes = Table(
    "audit_notes",
    metadata,
    Column("repo", BigInteger, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("sha", Text, primary_key=True),
    Column("author", Text, nullable=False),
    Column("words", SafeText, nullable=False),
    Column("written_in", BigInteger, nullable=False),
)
prune_when(audits, lambda now: is_long_gone(audits.c.home, now))


async def latest(connection: AsyncConnection, home: RepoId) -> dict[str, StoredAudit]:
    """The audits, by the channel that promotes. They hold private repositories' titles too."""
    query = select(audits).where(audits.c.home == home).order_by(audits.c.channel)
    rows = await connection.execute(query)
    return {row.channel: StoredAudit(row.audit, row.changed_at) for row in rows}


def make_storable(audit: Audit) -> StorableAudit:
    """Replaces any bytes that are not text. Git's paths and names may hold some."""
    text = _AUDIT.codec.write(audit)
    return StorableAudit(_AUDIT.codec.read(text) if "\ufffd" in text else audit, text)


async def find_changed(
    connection: AsyncConnection, home: RepoId, found: Mapping[str, StorableAudit]
) -> dict[str, str | None]:
    """The JSON of each channel's audit that is not stored yet. None where one is to go.

    Texts are compared, as parsing a long audit takes longer than writing it.
    """
    query = select(audits.c.channel, type_coerce(audits.c.audit, Text)).where(audits.c.home == home)
    stored = {row[0]: row[1] for row in await connection.execute(query)}
    texts = dict.fromkeys(stored) | {channel: each.text for channel, each in found.items()}
    return {channel: text for channel, text in texts.items() if text != stored.get(channel)}


async def put(
    connection: AsyncConnection, home: RepoId, texts: Mapping[str, str | None], now: datetime
) -> None:
    """Store what `find_changed` found."""
    for channel, text in texts.items():
        row = {"home": home, "channel": channel}
        await connection.execute(audits.delete().filter_by(**row))
        if text is not None:
            insert = audits.insert().values(audit=type_coerce(text, Text), changed_at=now, **row)
            await connection.execute(insert)


async def show_in(
    connection: AsyncConnection, issue: PullKey, channel: str, since: date | None
) -> None:
    row = {"repo": issue.repo, "number": issue.number, "channel": channel, "since": since}
    await upsert(connection, audit_issues, row)


async def stop_showing(connection: AsyncConnection, issue: AuditIssue) -> None:
    await connection.execute(audit_issues.delete().filter_by(repo=issue.repo, number=issue.number))
    await connection.execute(audit_remarks.delete().where(at_pull(audit_remarks, issue.key)))


async def request_twins(connection: AsyncConnection, issue: AuditIssue, marker: str) -> None:
    update = audit_issues.update().filter_by(repo=issue.repo, number=issue.number)
    await connection.execute(update.values(port=marker))


async def clear_twin_request(connection: AsyncConnection, issue: AuditIssue) -> None:
    """Clear the issue's request, unless a newer one came since `issue` was read."""
    update = audit_issues.update().filter_by(repo=issue.repo, number=issue.number, port=issue.port)
    await connection.execute(update.values(port=None))


async def issues_in(connection: AsyncConnection, repos: Collection[RepoId]) -> list[AuditIssue]:
    query = select(audit_issues).where(audit_issues.c.repo.in_(repos))
    rows = await connection.execute(query.order_by(audit_issues.c.repo, audit_issues.c.number))
    return [AuditIssue(*row) for row in rows]


async def set_note(connection: AsyncConnection, key: ChangeKey, note: AuditNote | None) -> None:
    """Replace the change's one note. None deletes it."""
    number, sha = (key.number, "") if isinstance(key, PullKey) else (0, key.sha)
    about = {"repo": key.repo, "number": number, "sha": sha}
    if note is None:
        await connection.execute(audit_notes.delete().filter_by(**about))
    else:
        values = {"author": note.by, "words": note.text, "written_in": note.repo}
        await upsert(connection, audit_notes, about | values)


async def notes_in(
    connection: AsyncConnection, repos: Collection[RepoId]
) -> dict[ChangeKey, AuditNote]:
    notes: dict[ChangeKey, AuditNote] = {}
    for row in await connection.execute(select(audit_notes).where(audit_notes.c.repo.in_(repos))):
        key = CommitKey(row.repo, row.sha) if row.sha else PullKey(row.repo, row.number)
        notes[key] = AuditNote(row.author, row.words, row.written_in)
    return notes


async def add_remark(connection: AsyncConnection, issue: PullKey, remark: Remark) -> None:
    about = {"repo": issue.repo, "number": issue.number, "position": remark.number}
    await upsert(
        connection, audit_remarks, about | {"author": remark.note.by, "words": remark.note.text}
    )


async def remove_remark(connection: AsyncConnection, issue: PullKey, number: int) -> None:
    of_issue = audit_remarks.delete().where(at_pull(audit_remarks, issue))
    await connection.execute(of_issue.filter_by(position=number))


async def remarks_in(connection: AsyncConnection, issue: PullKey) -> tuple[Remark, ...]:
    query = select(audit_remarks).where(at_pull(audit_remarks, issue))
    rows = await connection.execute(query.order_by(audit_remarks.c.position))
    return tuple(Remark(it.position, AuditNote(it.author, it.words, it.repo)) for it in rows)
