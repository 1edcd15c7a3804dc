"""What the site knows. The JSON is these, field for field, and every page is drawn from them.

They are a public contract: a field is never removed or retyped, and a new one needs a default.
Codes are plain strings, so that an older `merge-train status` can read a newer server.
"""

from dataclasses import dataclass
from datetime import datetime

Markdown = str


@dataclass(frozen=True, slots=True)
class Ref:
    """A pull request, or else a commit that was pushed without one."""

    repo: str
    pr: int | None
    commit: str | None
    title: str | None
    url: str
    page: str | None

    def __str__(self) -> str:
        return f"{self.repo}#{self.pr}" if self.pr else f"{self.repo}@{(self.commit or '')[:8]}"


@dataclass(frozen=True, slots=True)
class Finding:
    code: str
    severity: str
    title: Markdown
    detail: Markdown = ""
    next_step: Markdown = ""
    source: Markdown = ""
    channel: str | None = None
    waived: bool = False
    about: tuple[Ref, ...] = ()


@dataclass(frozen=True, slots=True)
class Linked(Ref):
    state: str
    mates: tuple[Ref, ...]
    prerequisites: tuple[Ref, ...]


@dataclass(frozen=True, slots=True)
class Pull(Linked):
    author: str
    head: str
    base: str
    conclusion: str | None
    headline: Markdown
    urgent: bool
    dropped: bool
    channels: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Reason:
    code: str
    detail: Markdown


@dataclass(frozen=True, slots=True)
class Entry:
    """A unit on the train."""

    id: int
    stage: str
    pulls: tuple[Ref, ...]
    by: str
    at: datetime
    priority: str
    hotfix: bool
    trial: bool
    candidate: str | None
    summary: Markdown
    waits: tuple[Reason, ...]


@dataclass(frozen=True, slots=True)
class Tip:
    repo: str
    name: str
    commit: str | None
    url: str


@dataclass(frozen=True, slots=True)
class Owed(Ref):
    """A change that the channel's `promotes_to` lacks."""

    author: str
    landed: bool
    twin: str
    twins: tuple[Ref, ...]


@dataclass(frozen=True, slots=True)
class Backlog:
    complete: bool
    """False until the channels have been compared, or if a repository could not be."""
    changes: tuple[Owed, ...]


@dataclass(frozen=True, slots=True)
class Channel:
    name: str
    promotes_to: str | None
    branches: tuple[Tip, ...]
    alerts: tuple[Finding, ...]
    train: tuple[Entry, ...]
    pulls: tuple[Pull, ...]
    backlog: Backlog | None


@dataclass(frozen=True, slots=True)
class Repository:
    key: str
    name: str
    url: str
    private: bool


@dataclass(frozen=True, slots=True)
class AuditLink:
    channel: str
    page: str


@dataclass(frozen=True, slots=True)
class Listing:
    name: str
    page: str
    private: bool
    mode: str
    repos: tuple[Repository, ...]
    audits: tuple[AuditLink, ...]


@dataclass(frozen=True, slots=True)
class Projects:
    projects: tuple[Listing, ...]


@dataclass(frozen=True, slots=True)
class PlanSummary:
    repo: str
    issue: int
    title: str
    url: str
    page: str
    channel: str | None
    phase: str
    step_count: int
    landed_count: int


@dataclass(frozen=True, slots=True)
class Step(Linked):
    detail: Markdown


@dataclass(frozen=True, slots=True)
class Plan(PlanSummary):
    summary: Markdown
    steps: tuple[Step, ...]
    report: Markdown


@dataclass(frozen=True, slots=True)
class Project(Listing):
    alerts: tuple[Finding, ...]
    channels: tuple[Channel, ...]
    other_pulls: tuple[Pull, ...]
    """Those aimed at a branch of no channel."""
    plans: tuple[PlanSummary, ...]


@dataclass(frozen=True, slots=True)
class Move:
    """What a candidate makes of one branch."""

    repo: str
    branch: str
    base: str
    commit: str
    tree: str
    url: str
    lock: str | None


@dataclass(frozen=True, slots=True)
class Event:
    id: int
    kind: str
    at: datetime
    by: str | None
    channel: str | None
    pulls: tuple[Ref, ...]
    reason: Reason | None
    candidate: str | None
    moves: tuple[Move, ...]


@dataclass(frozen=True, slots=True)
class History:
    events: tuple[Event, ...]
    next_before: int | None


@dataclass(frozen=True, slots=True)
class Place:
    channel: str
    branch: str
    state: str
    evidence: str | None
    commits: tuple[str, ...]
    detail: Markdown


@dataclass(frozen=True, slots=True)
class Rule:
    kind: str
    statement: Markdown
    reason: Markdown
    source: Markdown


@dataclass(frozen=True, slots=True)
class PullDetails(Pull):
    findings: tuple[Finding, ...]
    train: tuple[Entry, ...]
    located: bool
    """False while `places` and `rules` are not known for this head."""
    places: tuple[Place, ...]
    rules: tuple[Rule, ...]
    events: tuple[Event, ...]


@dataclass(frozen=True, slots=True)
class Compared(Ref):
    author: str
    state: str
    evidence: str | None
    lacking: bool
    commits: tuple[str, ...]
    twins: tuple[Ref, ...]


@dataclass(frozen=True, slots=True)
class File:
    path: str
    expected: bool
    source_commits: tuple[str, ...]
    target_commits: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Comparison:
    repo: str
    source: str | None
    target: str | None
    obstacle: str | None
    changes: tuple[Compared, ...]
    files: tuple[File, ...]


@dataclass(frozen=True, slots=True)
class Audit:
    channel: str
    promotes_to: str
    changed_at: datetime
    comparisons: tuple[Comparison, ...]
    steps: tuple[Ref, ...]
    report: Markdown
