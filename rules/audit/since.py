"""Marks the changes of an audit that are new: since a date, or since a release."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date

from rules.audit.record import Audit, AuditEntry, RepoAudit
from rules.content import IsAncestor
from rules.facts import Facts, decide_each
from rules.keys import RepoId, Sha


@dataclass(frozen=True, slots=True)
class Since:
    """The point after which a change is new."""

    name: str
    day: date = date.min
    """In UTC. It decides in each repository that has no commit below."""
    commits: Mapping[RepoId, Sha] | None = None


def mark_new(audit: Audit, since: Since, facts: Facts) -> Audit:
    def entry(old: AuditEntry) -> AuditEntry:
        repo = old.key.repo
        if released := (since.commits or {}).get(repo):
            is_new = not facts[IsAncestor(repo, old.commits[-1], released)]
        else:
            is_new = old.landed_at is not None and old.landed_at.date() >= since.day
        return old if is_new == old.is_new else replace(old, is_new=is_new)

    def part(old: RepoAudit) -> RepoAudit:
        entries, common = (tuple(decide_each(entry, it)) for it in (old.entries, old.common))
        return replace(old, entries=entries, common=common)

    parts, shared = (tuple(decide_each(part, it)) for it in (audit.parts, audit.shared_parts))
    return replace(audit, parts=parts, shared_parts=shared, since=since.name)


def mark_new_since(audit: Audit, day: date | None) -> Audit:
    """By a date, in place of the last release. With none, the audit stays as it is."""
    return mark_new(audit, Since(day.isoformat(), day), Facts({})) if day else audit
