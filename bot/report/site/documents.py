"""The status site's data. The JSON API gives these field for field, and pages render them.

They are a public contract: a field is never removed or retyped, and a new one needs a default.
Codes are plain strings, so that an older `merge-train status` can read a newer server.
"""

from dataclasses import dataclass, field
from datetime import datetime

Markdown = str


@dataclass(frozen=True, slots=True)
class SiteRef:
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
class SiteFinding:
    """A finding of a check, or an alert."""

    code: str
    severity: str
    title: Markdown
    detail: Markdown = ""
    next_step: Markdown = ""
    source: Markdown = ""
    channel: str | None = None
    waived: bool = False
    about: tuple[SiteRef, ...] = ()
    repos: tuple[str, ...] = ()
    """The repositories that an alert is about."""


@dataclass(frozen=True, slots=True)
class SiteLinkedRef(SiteRef):
    """A change with its unit's other members and what must land before it."""

    state: str
    mates: tuple[SiteRef, ...]
    prerequisites: tuple[SiteRef, ...]


@dataclass(frozen=True, slots=True)
class SitePull(SiteLinkedRef):
    """A pull request's row in a list."""

    author: str
    head: str
    base: str
    conclusion: str | None
    headline: Markdown
    urgent: bool
    dropped: bool
    channels: tuple[str, ...]
    reason: str | None = field(default=None, kw_only=True)
    """The code of the finding, or of the train's reason, that the headline words."""
    next_step: Markdown = field(default="", kw_only=True)
    needs_person: bool = field(default=False, kw_only=True)
    """Something is wrong or missing, and stays so until someone acts on this pull request."""


@dataclass(frozen=True, slots=True)
class SiteReason:
    """Why the train waits, or why it did something."""

    code: str
    detail: Markdown


@dataclass(frozen=True, slots=True)
class SiteQueueEntry:
    """A unit on the train."""

    id: int
    stage: str
    pulls: tuple[SiteRef, ...]
    by: str
    at: datetime
    priority: str
    hotfix: bool
    trial: bool
    candidate: str | None
    summary: Markdown
    waits: tuple[SiteReason, ...]
    estimate: datetime | None = None
    forced: bool = False


@dataclass(frozen=True, slots=True)
class SiteFlakyCheck:
    """A check that failed on a tree which also passed, in some of the latest runs."""

    repo: str
    name: str
    flake_count: int
    run_count: int


@dataclass(frozen=True, slots=True)
class SiteTip:
    """The tip of one of a channel's branches."""

    repo: str
    name: str
    commit: str | None
    url: str


@dataclass(frozen=True, slots=True)
class SiteBacklogChange(SiteRef):
    """A change that the channel's `promotes_to` lacks."""

    author: str
    landed: bool
    twin: str
    twins: tuple[SiteRef, ...]


@dataclass(frozen=True, slots=True)
class SiteBacklog:
    """The changes that a channel has yet to promote."""

    complete: bool
    """False until the channels have been compared, or if a repository could not be."""
    changes: tuple[SiteBacklogChange, ...]
    compared: bool = True
    """False while no repository at all has been compared."""


@dataclass(frozen=True, slots=True)
class SiteChannel:
    """A channel with its train and its open pull requests."""

    name: str
    promotes_to: str | None
    branches: tuple[SiteTip, ...]
    alerts: tuple[SiteFinding, ...]
    train: tuple[SiteQueueEntry, ...]
    pulls: tuple[SitePull, ...]
    backlog: SiteBacklog | None
    flaky_checks: tuple[SiteFlakyCheck, ...] = ()


@dataclass(frozen=True, slots=True)
class SiteRepository:
    """One of a project's repositories."""

    key: str
    name: str
    url: str
    private: bool


@dataclass(frozen=True, slots=True)
class SiteAuditLink:
    """The address of a channel's audit."""

    channel: str
    page: str


@dataclass(frozen=True, slots=True)
class SiteStateCount:
    """How many open pull requests one value of the filter `state` leaves."""

    state: str
    count: int


@dataclass(frozen=True, slots=True)
class SiteSummary:
    """The alerts and counts of a whole project, whatever the filters."""

    alerts: tuple[SiteFinding, ...]
    open_count: int
    states: tuple[SiteStateCount, ...]


@dataclass(frozen=True, slots=True)
class SiteProjectSummary:
    """A project's row in the list of projects."""

    name: str
    page: str
    private: bool
    mode: str
    repos: tuple[SiteRepository, ...]
    audits: tuple[SiteAuditLink, ...]
    summary: SiteSummary | None = field(default=None, kw_only=True)


@dataclass(frozen=True, slots=True)
class SiteProjects:
    """The projects that a visitor may see."""

    projects: tuple[SiteProjectSummary, ...]
    complete: bool = True
    """False while GitHub cannot say whether the visitor may see some others."""


@dataclass(frozen=True, slots=True)
class SitePlanSummary:
    """A plan's row on its project's page."""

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
class SitePlanStep(SiteLinkedRef):
    """One step on a plan's page."""

    detail: Markdown


@dataclass(frozen=True, slots=True)
class SitePlan(SitePlanSummary):
    """A plan's page."""

    summary: Markdown
    steps: tuple[SitePlanStep, ...]
    report: Markdown


@dataclass(frozen=True, slots=True)
class SiteBranchMove:
    """The commits from and to which a candidate moves one branch."""

    repo: str
    branch: str
    base: str
    commit: str
    tree: str
    url: str
    lock: str | None


@dataclass(frozen=True, slots=True)
class SiteRequest:
    """A unit in an event: who asked for it, and what was waived for it."""

    by: str
    pulls: tuple[SiteRef, ...]
    hotfix: bool
    forced: bool
    waivers: tuple[SiteReason, ...]


@dataclass(frozen=True, slots=True)
class SiteEvent:
    """One event in the train's history."""

    id: int
    kind: str
    at: datetime
    by: str | None
    channel: str | None
    pulls: tuple[SiteRef, ...]
    reason: SiteReason | None
    candidate: str | None
    moves: tuple[SiteBranchMove, ...]
    requests: tuple[SiteRequest, ...] = ()


@dataclass(frozen=True, slots=True)
class SiteMerge(SiteRef):
    """A pull request that was merged without the train."""

    at: datetime
    base: str
    channels: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class SiteProject(SiteProjectSummary):
    """A project's page."""

    alerts: tuple[SiteFinding, ...]
    channels: tuple[SiteChannel, ...]
    other_pulls: tuple[SitePull, ...]
    """Those aimed at a branch of no channel."""
    plans: tuple[SitePlanSummary, ...]
    recent_events: tuple[SiteEvent, ...] = ()
    """What landed or left the train lately, newest first."""
    recent_merges: tuple[SiteMerge, ...] = ()
    """Newest first."""


@dataclass(frozen=True, slots=True)
class SiteHistory:
    """One page of the train's history."""

    events: tuple[SiteEvent, ...]
    next_before: int | None


@dataclass(frozen=True, slots=True)
class SiteLocation:
    """Whether a change is in one channel."""

    channel: str
    branch: str
    state: str
    evidence: str | None
    commits: tuple[str, ...]
    detail: Markdown


@dataclass(frozen=True, slots=True)
class SiteRule:
    """A rule that names a pull request."""

    kind: str
    statement: Markdown
    reason: Markdown
    source: Markdown


@dataclass(frozen=True, slots=True)
class SitePullDetails(SitePull):
    """A pull request's page."""

    findings: tuple[SiteFinding, ...]
    train: tuple[SiteQueueEntry, ...]
    located: bool
    """False while `places` and `rules` are not known for this head."""
    places: tuple[SiteLocation, ...]
    rules: tuple[SiteRule, ...]
    events: tuple[SiteEvent, ...]


@dataclass(frozen=True, slots=True)
class SiteNote:
    """What someone wrote with `/merge-train note`."""

    by: str
    text: str


@dataclass(frozen=True, slots=True)
class SiteRelatedChange(SiteRef):
    """A twin, a need or a unit's member in an audit, with its state in the target channel."""

    state: str
    through: tuple[SiteRef, ...]
    included: bool
    review: str | None
    reviewer: str | None
    review_url: str | None


@dataclass(frozen=True, slots=True)
class SiteOpenChange(SiteRef):
    """A pull request that is open for an audit's channel."""

    author: str
    draft: bool
    queued: bool
    twin_states: tuple[SiteRelatedChange, ...]
    notes: tuple[SiteNote, ...]


@dataclass(frozen=True, slots=True)
class SiteAuditChange(SiteRef):
    """A change in an audit, with its state in the target channel."""

    author: str
    state: str
    evidence: str | None
    lacking: bool
    commits: tuple[str, ...]
    twins: tuple[SiteRef, ...]
    twin_states: tuple[SiteRelatedChange, ...]
    needs: tuple[SiteRelatedChange, ...]
    take_with: tuple[SiteRelatedChange, ...]
    landed_at: datetime | None
    new: bool
    notes: tuple[SiteNote, ...]


@dataclass(frozen=True, slots=True)
class SiteFile:
    """A file that differs between two channels."""

    path: str
    expected: bool
    source_commits: tuple[str, ...]
    target_commits: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class SiteComparison:
    """One repository's part of an audit."""

    repo: str
    source: str | None
    target: str | None
    obstacle: str | None
    changes: tuple[SiteAuditChange, ...]
    files: tuple[SiteFile, ...]
    open: tuple[SiteOpenChange, ...]


@dataclass(frozen=True, slots=True)
class SiteAudit:
    """An audit's page."""

    channel: str
    promotes_to: str
    changed_at: datetime
    comparisons: tuple[SiteComparison, ...]
    steps: tuple[SiteRef, ...]
    report: Markdown
    shared: tuple[SiteComparison, ...]
    since: str | None
    remarks: tuple[SiteNote, ...]
