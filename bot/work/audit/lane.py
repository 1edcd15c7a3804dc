"""Brings a project's audits up to date, in the store and in the issues that show them."""

from dataclasses import dataclass, field, replace
from datetime import UTC, date
from urllib.parse import quote

from sqlalchemy.ext.asyncio import AsyncConnection

from bot.github import issues
from bot.report.audit import replies
from bot.report.audit.document import audit_comment
from bot.report.markdown import GITHUB_TEXT_BYTES
from bot.store import audit_counts, audits, outbox, releases, trains, twins
from bot.store.audits import AuditIssue
from bot.store.copies import issue_copies
from bot.store.outbox import OutboxMessage
from bot.store.work import Lease
from bot.work.audit.cache import AuditCaches
from bot.work.audit.comparison import ChannelAuditor
from bot.work.context.loader import ProjectContext, ProjectLoader
from bot.work.context.reviews import review_counts
from bot.work.per_project import PerProject
from bot.work.posting import upsert_comment
from rules.audit.channels import StoredFacts, promoting_channels
from rules.audit.record import Audit, Remark
from rules.audit.since import Since, mark_new_since
from rules.checks.snapshot import GlobalKey, Snapshot, SnapshotKey
from rules.keys import PullKey, RepoId
from rules.twins.requests import TwinRequest

COMMENT = "audit"
_MARKER_BYTES = 100


@dataclass(slots=True)
class _Memory:
    token: int | None = None
    snapshot: Snapshot | None = None
    epoch: object = None
    facts: StoredFacts | None = None
    reviews: dict[PullKey, int] = field(default_factory=dict)
    read: set[SnapshotKey] = field(default_factory=set)
    audits: dict[str, Audit] = field(default_factory=dict)
    comments: dict[tuple[str, RepoId, date | None, tuple[Remark, ...]], str] = field(
        default_factory=dict
    )
    """By channel, the repository whose readers they are for, and what their issue adds."""
    cleared: bool = False
    """No channel promotes to another, and the store and the issues say so."""


class AuditLane:
    """Recomputes the audits that are stale, and updates their comments."""

    def __init__(self, projects: ProjectLoader) -> None:
        self._projects = projects
        self._memory = PerProject(_Memory)
        self._caches = AuditCaches()

    async def run(self, lease: Lease) -> float | None:
        context = await self._projects.load(lease.key)
        if context is None:
            return None
        memory, has_audits = self._memory[lease.key], bool(promoting_channels(context.snapshot))
        if not lease.is_next_after(memory.token):  # Another replica may have stored anything since.
            memory.snapshot, memory.cleared = None, False
        memory.token = lease.token
        if memory.cleared and not has_audits:
            return None
        memory.cleared = False
        async with lease.database.reading() as connection:
            shown = await audits.issues_in(connection, context.copy.repos)
            copies = [await issue_copies.get(connection, it.repo, it.number) for it in shown]
            remarks = [await audits.remarks_in(connection, it.key) for it in shown]
            written = await audits.notes_in(connection, context.copy.repos)
            released = await _last_releases(connection, context)
            train = await trains.get(connection, context.home)
        # Loaded after the requests were read, so that it holds all that their authors saw.
        context = await self._projects.load(lease.key) or context
        members = (member for entry in train.entries if not entry.trial for member in entry.members)
        facts = StoredFacts(written, [member.pull for member in members], released)
        if _is_stale(memory, context, facts):
            await _recompute(memory, self._caches, context, lease, facts)
            # Old pull requests may have been fetched, and their descriptions may hold rules.
            later = await self._projects.load(lease.key)
            if later and later.snapshot.pulls.keys() - context.snapshot.pulls.keys():
                return 0
        for issue, copy, own in zip(shown, copies, remarks, strict=True):
            if issue.port:
                await _request_ports(memory.audits.get(issue.channel), context, lease, issue)
            if copy.is_open if copy else await _is_open_on_github(context, lease, issue):
                markdown = _comment(memory, context, issue, own)
                await upsert_comment(context, lease, issue.repo, issue.number, COMMENT, markdown)
        memory.cleared = not has_audits
        return None


async def _last_releases(connection: AsyncConnection, context: ProjectContext) -> dict[str, Since]:
    found = {}
    for channel in promoting_channels(context.snapshot):
        if last := await releases.last_release(connection, context.home, channel):
            commits = {part.repo: part.commit for part in last.parts}
            found[channel] = Since(last.tag, last.at.astimezone(UTC).date(), commits)
    return found


async def _is_open_on_github(context: ProjectContext, lease: Lease, issue: AuditIssue) -> bool:
    """Copies are disposable, so only GitHub can say that an issue was deleted or moved."""
    if found := await issues.get(context.resolver.api(issue.repo), issue.number):
        return found.state == "open"
    async with lease.transaction() as connection:
        await audits.stop_showing(connection, issue)
    return False


def _is_stale(memory: _Memory, context: ProjectContext, facts: StoredFacts) -> bool:
    """Most wake-ups are for a pull request, or a branch, that no audit is about."""
    snapshot = context.snapshot
    if memory.snapshot is None or (memory.epoch, memory.facts) != (context.copy.epoch, facts):
        return True
    counts = review_counts(context.copy).items()
    if any(key in memory.read and memory.reviews.get(key) != count for key, count in counts):
        return True
    for topic in snapshot.changes_since(memory.snapshot):
        pull = snapshot.pull(topic) if isinstance(topic, PullKey) else None
        if topic in memory.read or (pull and not pull.is_open):
            return True
    memory.snapshot = snapshot
    return False


async def _recompute(
    memory: _Memory, caches: AuditCaches, context: ProjectContext, lease: Lease, facts: StoredFacts
) -> None:
    read: set[SnapshotKey] = {*GlobalKey}
    with caches.of(context.snapshot.membership, promoting_channels(context.snapshot)) as kept:
        written = {
            name: audits.make_storable(await ChannelAuditor(context, facts, it, read).audit(name))
            for name, it in kept.items()
        }
    found = {name: each.audit for name, each in written.items()}
    now = lease.clock.now()
    async with lease.database.reading() as connection:
        changed = await audits.find_changed(connection, context.home, written)
        counts = await audit_counts.find_changed(connection, context.home, found.values(), now)
    if counts or changed:
        async with lease.transaction() as connection:
            await audits.put(connection, context.home, changed, now)
            await audit_counts.put(connection, context.home, counts)
    memory.snapshot, memory.epoch, memory.facts = context.snapshot, context.copy.epoch, facts
    if found != memory.audits:
        memory.comments = {}
    memory.read, memory.audits = read, found
    memory.reviews = review_counts(context.copy)


async def _request_ports(
    audit: Audit | None, context: ProjectContext, lease: Lease, issue: AuditIssue
) -> None:
    assert issue.port
    async with lease.transaction() as connection:
        await audits.clear_twin_request(connection, issue)
        if audit and audit.rejected:
            body = replies.skipped(audit, _hidden(audit, context, issue))
            message = OutboxMessage(f"skipped-{issue.port}", issue.repo, issue.number, body)
            await outbox.post_once(connection, context.home, message)
        if audit and (changes := audit.unported):
            request = TwinRequest(issue.port, changes, audit.source, audit.target, issue.key)
            await twins.add_request(connection, context.home, request)
        elif not (audit and audit.rejected):
            body = replies.nothing_to_port() if audit else replies.channel_gone(issue.channel)
            message = OutboxMessage(f"port-{issue.port}", issue.repo, issue.number, body)
            await outbox.post_once(connection, context.home, message)


def _hidden(audit: Audit, context: ProjectContext, issue: AuditIssue) -> set[RepoId]:
    names = context.names(issue.repo)
    return {repo for repo in audit.places if not names.may_show(repo)}


def _comment(
    memory: _Memory, context: ProjectContext, issue: AuditIssue, remarks: tuple[Remark, ...]
) -> str:
    audit, key = memory.audits.get(issue.channel), (issue.channel, issue.repo, issue.since, remarks)
    if audit is None:
        return replies.channel_gone(issue.channel)
    if key not in memory.comments:
        shown = mark_new_since(audit.without(_hidden(audit, context, issue)), issue.since)
        page, query = context.names(issue.repo).page(), f"?since={issue.since}" * bool(issue.since)
        rest = page and f"{page}/audit/{quote(issue.channel, safe='')}{query}"
        limit = GITHUB_TEXT_BYTES - _MARKER_BYTES
        memory.comments[key] = audit_comment(replace(shown, remarks=remarks), rest, limit)
    return memory.comments[key]
