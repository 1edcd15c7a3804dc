"""A finished audit. It holds all that a report shows, so that showing it takes no git work."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

from rules.audit.blame import FileDifference
from rules.audit.comparison import AuditStatus, TargetRow
from rules.audit.mainline import UndoneRevert
from rules.content import Evidence, PresenceState
from rules.keys import Branch, ChangeKey, CommitKey, PullKey, RepoId, Sha


class LinkState(StrEnum):
    """How far a change has come towards the target."""

    LANDED = "landed"
    OPEN = "open"
    NOWHERE = "nowhere"


@dataclass(frozen=True, slots=True)
class LinkedChange:
    """A twin or a need of an entry."""

    key: ChangeKey
    progress: LinkState


@dataclass(frozen=True, slots=True)
class AuditNote:
    """Someone's words about a change."""

    by: str
    text: str
    repo: RepoId
    """Where it was written."""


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

    @property
    def is_lacking(self) -> bool:
        return self.status is AuditStatus.LACKING

    @property
    def was_taken_out(self) -> bool:
        """Whether the target reverted it. A revert can seem so, as it restores old lines."""
        return self.state is PresenceState.REVERTED and not self.is_revert

    @property
    def wants_twin(self) -> bool:
        """Whether to port it. What the target took out on purpose is not sent there again."""
        wanted = self.excuse is None and not self.was_taken_out
        return self.is_lacking and wanted and not self.awaited


@dataclass(frozen=True, slots=True)
class MentionedPull:
    """A pull request that is not on the source."""

    key: PullKey
    title: str
    author: str
    notes: tuple[AuditNote, ...] = ()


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
    queued: tuple[MentionedPull, ...] = ()
    remaining: tuple[str, ...] = ()
    """The files that would still differ once the plan has run."""
    obstacle: AuditObstacle | None = None
    undone: tuple[UndoneRevert, ...] = ()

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
        return replace(
            self,
            parts=tuple(_redacted(part, hidden) for part in self.parts if part.repo not in hidden),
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
        queued=mentions(part.queued),
    )
