"""Lists what someone should act on in an audit."""

from dataclasses import dataclass
from enum import StrEnum

from rules.audit.comparison import AuditStatus
from rules.audit.mainline import UndoneRevert
from rules.audit.record import Audit, AuditEntry, LinkedChange, RepoAudit
from rules.content import PresenceState
from rules.keys import ChangeKey, CommitKey, RepoId


class AuditCode(StrEnum):
    """The kinds of audit finding, the most serious first."""

    NO_PULL_REQUEST = "no_pull_request"
    NOT_COMPARED = "not_compared"
    VANISHED = "vanished"
    SYNC_UNDID = "sync_undid"
    LONE_REVERT = "lone_revert"
    REVERTED_THERE = "reverted_there"
    REJECTED = "rejected"
    PARTIAL_TWIN = "partial_twin"
    PARTIAL = "partial"
    OTHER_VERSION = "other_version"
    SYNC_KEPT = "sync_kept"
    UNTRACED = "untraced"
    UNKNOWN = "unknown"
    LEFT_OUT = "left_out"
    NO_TWIN = "no_twin"


@dataclass(frozen=True, slots=True)
class AuditFinding:
    """One thing to act on, and the change or files that it is about."""

    code: AuditCode
    repo: RepoId
    key: ChangeKey | None = None
    title: str = ""
    files: tuple[str, ...] = ()
    undone: UndoneRevert | None = None
    twins: tuple[LinkedChange, ...] = ()
    """Those that were rejected, or that brought only a part."""


def list_findings(audit: Audit) -> list[AuditFinding]:
    found = [finding for part in audit.parts for finding in _in_part(part, audit.of_channels)]
    found += (AuditFinding(AuditCode.LEFT_OUT, each.key.repo, each.key) for each in audit.left_out)
    order = list(AuditCode)
    return sorted(found, key=lambda finding: order.index(finding.code))


def _in_part(part: RepoAudit, of_channels: bool) -> list[AuditFinding]:
    repo = part.repo
    if part.obstacle:
        return [AuditFinding(AuditCode.NOT_COMPARED, repo)]
    found = [
        AuditFinding(kind, repo, entry.key, entry.title, entry.files, twins=twins)
        for entry in part.entries
        if (kind := _code_of(entry, of_channels))
        for twins in [(*entry.rejected_twins, *entry.partial_twins)]
    ]
    found += (AuditFinding(AuditCode.VANISHED, repo, it.key, it.title) for it in part.vanished)
    for undone in part.undone:
        key = undone.sync_in(repo)
        if undone.reverts:
            found.append(AuditFinding(AuditCode.SYNC_UNDID, repo, key, undone=undone))
        else:
            found.append(AuditFinding(AuditCode.UNKNOWN, repo, key))
    untraced = (each.path for each in part.differences if each.is_untraced)
    return found + [AuditFinding(AuditCode.UNTRACED, repo, files=(path,)) for path in untraced]


def _code_of(entry: AuditEntry, of_channels: bool) -> AuditCode | None:
    """The entry's finding. There is at most one, so that nothing is listed twice."""
    if entry.status is AuditStatus.SYNC:
        return AuditCode.SYNC_KEPT if entry.files else None
    if not entry.is_lacking or entry.excuse is not None:
        return None
    if entry.was_taken_out:
        return AuditCode.REVERTED_THERE
    if entry.awaited:
        return None
    checks = (
        (entry.rejected_twins, AuditCode.REJECTED),
        (entry.partial_twins and entry.state is not PresenceState.UNKNOWN, AuditCode.PARTIAL_TWIN),
        (entry.is_revert, AuditCode.LONE_REVERT),
        (isinstance(entry.key, CommitKey), AuditCode.NO_PULL_REQUEST),
        (entry.other_version, AuditCode.OTHER_VERSION),
        (entry.state is PresenceState.PARTIAL, AuditCode.PARTIAL),
        (entry.state is PresenceState.UNKNOWN, AuditCode.UNKNOWN),
        (of_channels, AuditCode.NO_TWIN),
    )
    return next((kind for applies, kind in checks if applies), None)
