"""A finished audit. It holds all that a report shows, so that showing it takes no git work."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum

from rules.audit.blame import FileDifference
from rules.audit.comparison import AuditStatus, TargetRow
from rules.audit.mainline import UndoneRevert
from rules.content import Evidence, PresenceState
from rules.keys import Branch, ChangeKey, CommitKey, PullKey, RepoId, Sha
from rules.twins.rejections import ReviewState


class LinkState(StrEnum):
    """How far a change has come towards the target."""

    LANDED = "landed"
    OPEN = "open"
    NOWHERE = "nowhere"
    CLOSED = "closed"
    REJECTED = "rejected"
    """Closed with changes requested."""
    COMPLETED = "completed"
    """Of a needed issue."""


@dataclass(frozen=True, slots=True)
class LinkedChange:
    """A twin of an entry, a need, or a member of its unit."""

    key: ChangeKey
    progress: LinkState
    through: tuple[PullKey, ...] = ()
    """The open pull requests that would bring it, if it is not one itself."""
    review: ReviewState | None = None
    """Of a twin that is open or was rejected."""
    reviewer: str = ""
    review_url: str = ""
    is_included: bool = False
    """It is no twin, but a pull request that the entry `Includes:`."""

    @property
    def is_closed(self) -> bool:
        return self.progress in (LinkState.CLOSED, LinkState.REJECTED)


@dataclass(frozen=True, slots=True)
class AuditNote:
    """Someone's words about a change."""

    by: str
    text: str
    repo: RepoId
    """Where it was written."""


@dataclass(frozen=True, slots=True)
class Remark:
    """A note about no single change. It belongs to the issue in which it was written."""

    number: int
    note: AuditNote


@dataclass(frozen=True, slots=True)
class AuditEntry:
    """A change on the source: a pull request, or a commit that none explains."""

    key: ChangeKey
    commits: tuple[Sha, ...]
    title: str
    author: str
    status: AuditStatus
    state: PresenceState
    evidence: Evidence | None = None
    matches: tuple[Sha, ...] = ()
    files: tuple[str, ...] = ()
    """The differing files that are traced to it."""
    other_version: bool = False
    by_subject: tuple[Sha, ...] = ()
    """Its lacking commits that only a number in their subject ties to the pull request."""
    inverse: Sha | None = None
    """The commit that it reverts, or that reverts it."""
    is_revert: bool = False
    summary: str = ""
    proofs: tuple[str, ...] = ()
    """The `evidence` of its fragments."""
    notes: tuple[AuditNote, ...] = ()
    twins: tuple[LinkedChange, ...] = ()
    needs: tuple[LinkedChange, ...] = ()
    awaited: tuple[PullKey, ...] = ()
    """The open pull requests that would bring it to the target."""
    excuse: AuditNote | None = None
    """Why it is to have no twin, where someone said so."""
    take_with: tuple[LinkedChange, ...] = ()
    has_own_title: bool = False
    """Its title and author are its commit's, as that only names the pull request."""
    landed_at: datetime | None = None
    """When its last commit was committed, in UTC."""
    is_new: bool = False

    @property
    def is_lacking(self) -> bool:
        return self.status is AuditStatus.LACKING

    @property
    def was_taken_out(self) -> bool:
        """Whether the target reverted it. A revert can seem so, as it restores old lines."""
        return self.state is PresenceState.REVERTED and not self.is_revert

    @property
    def is_outstanding(self) -> bool:
        """Whether the target should have it, and no pull request is bringing it."""
        wanted = self.excuse is None and not self.was_taken_out
        return self.is_lacking and wanted and not self.awaited

    @property
    def partial_twins(self) -> list[LinkedChange]:
        """The twins that have landed, and left some of it outstanding."""
        landed = [twin for twin in self.twins if twin.progress is LinkState.LANDED]
        return landed if self.is_outstanding and not self.other_version else []

    @property
    def rejected_twins(self) -> list[LinkedChange]:
        """The twins that reviewers turned down, if none has taken their place."""
        rejected = [twin for twin in self.twins if twin.progress is LinkState.REJECTED]
        return rejected if self.is_outstanding and not self.partial_twins else []

    @property
    def wants_twin(self) -> bool:
        """Whether to port it. What the target took out or turned down is not sent there again."""
        return self.is_outstanding and not (self.partial_twins or self.rejected_twins)


@dataclass(frozen=True, slots=True)
class MentionedPull:
    """A pull request that is not on the source."""

    key: PullKey
    title: str
    author: str
    notes: tuple[AuditNote, ...] = ()
    is_draft: bool = False
    is_queued: bool = False
    twins: tuple[LinkedChange, ...] = ()


class AuditObstacle(StrEnum):
    """Why a repository's branches cannot be compared."""

    NO_SOURCE = "no_source"
    NO_TARGET = "no_target"
    UNRELATED = "unrelated"


@dataclass(frozen=True, slots=True)
class LeftOut:
    """A pull request that the plan leaves out, as it would not land."""

    key: PullKey
    conflicts: tuple[str, ...] = ()
    """The files in which it conflicts at its turn."""
    waits_for: tuple[PullKey, ...] = ()
    """Others that are left out. With neither, it is a draft, or its own check blocks it."""


@dataclass(frozen=True, slots=True)
class RepoAudit:
    """One repository's share of an audit."""

    repo: RepoId
    source_name: str
    target_name: str
    source: Sha = ""
    target: Sha = ""
    ancestor: bool = False
    entries: tuple[AuditEntry, ...] = ()
    target_rows: tuple[TargetRow, ...] = ()
    differences: tuple[FileDifference, ...] = ()
    vanished: tuple[MentionedPull, ...] = ()
    open: tuple[MentionedPull, ...] = ()
    """Open for the source: those in the queue first, in its order."""
    noted: tuple[MentionedPull, ...] = ()
    """Unmerged pull requests for either branch that have a note, and no row to show it in."""
    remaining: tuple[str, ...] = ()
    """The files that would still differ once the plan has run."""
    obstacle: AuditObstacle | None = None
    undone: tuple[UndoneRevert, ...] = ()
    common: tuple[AuditEntry, ...] = ()
    """The source's latest changes that are in the target's history too."""

    @property
    def lacking(self) -> list[AuditEntry]:
        return [entry for entry in self.entries if entry.is_lacking]


@dataclass(frozen=True, slots=True)
class RepoLabel:
    """A repository's name as references write it, and where its links lead."""

    name: str
    url: str | None = None
    private: bool = False


@dataclass(frozen=True, slots=True)
class Audit:
    """The audit of two channels, or of two revisions as they were typed."""

    source: str
    target: str
    parts: tuple[RepoAudit, ...]
    plan: tuple[ChangeKey, ...]
    places: Mapping[RepoId, RepoLabel] = field(default_factory=dict)
    shared: tuple[Branch, ...] = ()
    """Branches that serve both channels."""
    of_channels: bool = False
    """The rule book was at hand, so twins and needs are known."""
    left_out: tuple[LeftOut, ...] = ()
    withheld: tuple[RepoId, ...] = ()
    shared_parts: tuple[RepoAudit, ...] = ()
    """The latest changes of each shared branch, and what is open for it."""
    since: str = ""
    """The release or the date after which an entry is new."""
    remarks: tuple[Remark, ...] = ()

    @property
    def all_parts(self) -> tuple[RepoAudit, ...]:
        return *self.parts, *self.shared_parts

    @property
    def rejected(self) -> list[AuditEntry]:
        return [entry for part in self.parts for entry in part.entries if entry.rejected_twins]

    @property
    def unported(self) -> tuple[ChangeKey, ...]:
        """What wants a twin. For another version of a pull request, the source's commits."""
        keys: list[ChangeKey] = []
        for entry in (entry for part in self.parts for entry in part.entries if entry.wants_twin):
            commits = (CommitKey(entry.key.repo, sha) for sha in entry.commits)
            keys += commits if entry.other_version else [entry.key]
        return tuple(keys)

    def without(self, hidden: set[RepoId]) -> "Audit":
        """The audit for readers who may not see these repositories. Only names and numbers stay."""

        def visible(parts: tuple[RepoAudit, ...]) -> tuple[RepoAudit, ...]:
            return tuple(_redacted(part, hidden) for part in parts if part.repo not in hidden)

        return replace(
            self,
            parts=visible(self.parts),
            shared_parts=visible(self.shared_parts),
            remarks=tuple(each for each in self.remarks if each.note.repo not in hidden),
            left_out=tuple(each for each in self.left_out if each.key.repo not in hidden),
            shared=tuple(branch for branch in self.shared if branch.repo not in hidden),
            withheld=tuple(part.repo for part in self.parts if part.repo in hidden),
        )


def _redacted(part: RepoAudit, hidden: set[RepoId]) -> RepoAudit:
    """The part without the notes that were written in hidden repositories."""

    def visible(notes: tuple[AuditNote, ...]) -> tuple[AuditNote, ...]:
        return tuple(note for note in notes if note.repo not in hidden)

    def entry(old: AuditEntry) -> AuditEntry:
        secret = old.excuse and old.excuse.repo in hidden
        excuse = AuditNote("", "", part.repo) if secret else old.excuse
        return replace(old, notes=visible(old.notes), excuse=excuse)

    def mentions(old: tuple[MentionedPull, ...]) -> tuple[MentionedPull, ...]:
        return tuple(replace(each, notes=visible(each.notes)) for each in old)

    return replace(
        part,
        entries=tuple(map(entry, part.entries)),
        vanished=mentions(part.vanished),
        open=mentions(part.open),
        noted=tuple(each for each in mentions(part.noted) if each.notes),
    )
