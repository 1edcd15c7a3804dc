"""What the sandbox remembers."""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from bot.sandbox.history import History

Json = dict[str, Any]
ROLES = ("none", "read", "triage", "write", "maintain", "admin")
HEADS = "refs/heads/"
MESSAGE_OPTIONS = {
    "squash_merge_commit_title": ("COMMIT_OR_PR_TITLE", "PR_TITLE"),
    "squash_merge_commit_message": ("COMMIT_MESSAGES", "PR_BODY", "BLANK"),
    "merge_commit_title": ("MERGE_MESSAGE", "PR_TITLE"),
    "merge_commit_message": ("PR_TITLE", "PR_BODY", "BLANK"),
}
"""Each with its default first."""


@dataclass(slots=True)
class Site:
    """The sandbox's web and API addresses."""

    web: str = ""
    api: str = ""


@dataclass(eq=False, slots=True)
class Account:
    """A user, a bot or an organization."""

    site: Site
    id: int
    login: str
    type: str
    created_at: datetime
    members: dict[str, str] = field(default_factory=dict)
    """In an organization, each member's role in all of its repositories."""

    @property
    def email(self) -> str:
        return f"{self.id}+{self.login}@users.noreply.example.com"

    def is_run_by(self, person: "Account") -> bool:
        return person is self or self.members.get(person.login) == "admin"


@dataclass(eq=False, slots=True)
class App:
    """A registered GitHub App."""

    id: int
    slug: str
    name: str
    owner: Account
    bot: Account
    permissions: dict[str, str]
    events: list[str]
    client_secret: str = field(repr=False)
    webhook_secret: str = field(repr=False)
    webhook_url: str | None = None
    webhook_content_type: str = "json"
    homepage: str = "https://example.com"
    callback_urls: list[str] = field(default_factory=list)
    setup_url: str | None = None

    @property
    def client_id(self) -> str:
        return f"Iv23li{self.id:014d}"


@dataclass(eq=False, slots=True)
class Installation:
    """An App's installation on one account."""

    id: int
    app: App
    account: Account
    permissions: dict[str, str]
    created_at: datetime
    selected: set[int] | None = None
    """Repository ids; None for all of the account's."""
    suspended_at: datetime | None = None
    suspended_by: Account | None = None
    updated_at: datetime | None = None
    """When its repositories were last chosen."""

    def covers(self, repo: "Repo") -> bool:
        return repo.owner is self.account and (self.selected is None or repo.id in self.selected)


@dataclass(eq=False, slots=True)
class Caller:
    """Who a credential speaks for: nobody, a person, an App, an installation, or a person
    through an App."""

    account: Account | None = None
    app: App | None = None
    installation: Installation | None = None
    permissions: dict[str, str] = field(default_factory=dict)
    only: set[int] | None = None
    expires_at: datetime | None = None

    @property
    def is_person(self) -> bool:
        return self.account is not None and self.account.type == "User"

    @property
    def name(self) -> str:
        if self.account:
            return self.account.login
        return f"{self.app.slug}[jwt]" if self.app else "anonymous"


@dataclass(eq=False, slots=True)
class Label:
    """A label of a repository."""

    id: int
    name: str
    color: str = "ededed"
    description: str | None = None


@dataclass(eq=False, slots=True)
class Reaction:
    """An emoji reaction."""

    id: int
    user: Account
    content: str
    created_at: datetime


@dataclass(eq=False, slots=True)
class Comment:
    """A comment on an issue or a pull request."""

    id: int
    issue: "Issue"
    user: Account
    app: App | None
    body: str
    created_at: datetime
    updated_at: datetime
    reactions: list[Reaction] = field(default_factory=list)
    last_edit: tuple[Account, datetime] | None = None


@dataclass(eq=False, slots=True)
class Review:
    """A review of a pull request."""

    id: int
    user: Account
    state: str
    body: str
    commit: str
    submitted_at: datetime
    installation: Installation | None = None
    """Of the App that wrote it."""
    last_edit: tuple[Account, datetime] | None = None


@dataclass(eq=False, kw_only=True, slots=True)
class IssueEvent:
    """An event in an issue's timeline."""

    id: int
    event: str
    actor: Account
    at: datetime
    label: Label | None = None


@dataclass(eq=False, kw_only=True, slots=True)
class Issue:
    """An issue, or the part that a pull request shares with one."""

    id: int
    repo: "Repo"
    number: int
    user: Account
    title: str
    body: str | None
    created_at: datetime
    updated_at: datetime
    closed_at: datetime | None = None
    closed_by: Account | None = None
    state_reason: str | None = None
    labels: list[Label] = field(default_factory=list)
    assignees: list[Account] = field(default_factory=list)
    comments: list[Comment] = field(default_factory=list)
    reactions: list[Reaction] = field(default_factory=list)
    events: list[IssueEvent] = field(default_factory=list)
    last_edit: tuple[Account, datetime] | None = None

    @property
    def state(self) -> str:
        return "closed" if self.closed_at else "open"


@dataclass(eq=False, kw_only=True, slots=True)
class Pull(Issue):
    """A pull request."""

    head_repo: "Repo"
    head_ref: str
    head_sha: str
    base_ref: str
    base_sha: str
    """As on GitHub, it follows the branch only when the pull request itself changes."""
    last_pusher: Account
    draft: bool = False
    merged_by: Account | None = None
    merge_commit: str | None = None
    reviews: list[Review] = field(default_factory=list)
    stack: "Stack | None" = None
    mergeability_asked: bool = False
    test_merges: dict[tuple[str, str], str | None] = field(default_factory=dict)
    """By base tip and head; None for a conflict."""


@dataclass(eq=False, slots=True)
class Stack:
    """A native stack of pull requests."""

    id: int
    number: int
    base_ref: str
    pulls: list[Pull]
    created_at: datetime


@dataclass(eq=False, slots=True)
class Queued:
    """A place in GitHub's own merge queue."""

    pull: Pull
    head: str
    method: str
    actor: Account
    onto: str = ""
    commit: str = ""
    """Its merge group's, once that is built."""

    @property
    def branch(self) -> str:
        return f"gh-readonly-queue/{self.pull.base_ref}/pr-{self.pull.number}-{self.onto}"


@dataclass(eq=False, slots=True)
class AsyncMerge:
    """A request to merge in the background, and its result."""

    pull: Pull
    asked_at: datetime
    result: Json


@dataclass(eq=False, slots=True)
class Status:
    """A commit status."""

    id: int
    creator: Account
    context: str
    state: str
    description: str | None
    target_url: str | None
    created_at: datetime
    app_id: int | None = None


@dataclass(eq=False, slots=True)
class WorkflowRun:
    """A run of a GitHub Actions workflow."""

    id: int
    workflow_id: int
    name: str
    event: str
    number: int
    actor: Account
    attempt: int = 1

    @property
    def path(self) -> str:
        return f".github/workflows/{self.name}.yml"


@dataclass(eq=False, slots=True)
class Suite:
    """A check suite."""

    id: int
    repo: "Repo"
    app: App
    sha: str
    branch: str | None
    created_at: datetime
    runs: list["CheckRun"] = field(default_factory=list)
    workflow_run: WorkflowRun | None = None
    rerequested: bool = False

    @property
    def latest(self) -> list["CheckRun"]:
        return list({run.name: run for run in self.runs}.values())


@dataclass(eq=False, slots=True)
class CheckRun:
    """A check run."""

    id: int
    suite: Suite
    name: str
    started_at: datetime
    status: str = "queued"
    conclusion: str | None = None
    completed_at: datetime | None = None
    details_url: str | None = None
    external_id: str = ""
    output: Json = field(default_factory=dict)
    annotations: list[Json] = field(default_factory=list)
    actions: list[Json] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Activity:
    """One change of a ref, as the activity API lists it."""

    id: int
    ref: str
    before: str
    after: str
    kind: str
    actor: Account
    at: datetime


@dataclass(eq=False, slots=True)
class Repo:
    """A repository with all that it holds."""

    id: int
    owner: Account
    name: str
    path: Path
    git: History
    created_at: datetime
    pushed_at: datetime
    private: bool = False
    default_branch: str = "main"
    description: str | None = None
    parent: "Repo | None" = None
    deleted: bool = False
    options: dict[str, bool] = field(
        default_factory=lambda: {
            "allow_merge_commit": True,
            "allow_squash_merge": True,
            "allow_rebase_merge": True,
            "delete_branch_on_merge": False,
            "archived": False,
            "has_issues": True,
            "has_pull_requests": True,
        }
    )
    message_options: dict[str, str] = field(
        default_factory=lambda: {name: choices[0] for name, choices in MESSAGE_OPTIONS.items()}
    )
    refs: dict[str, str] = field(default_factory=dict)
    collaborators: dict[str, str] = field(default_factory=dict)
    last_number: int = 0
    issues: dict[int, Issue] = field(default_factory=dict)
    open_pulls: dict[int, Pull] = field(default_factory=dict)
    comments: dict[int, Comment] = field(default_factory=dict)
    labels: dict[str, Label] = field(default_factory=dict)
    statuses: dict[str, list[Status]] = field(default_factory=dict)
    suites: dict[str, list[Suite]] = field(default_factory=dict)
    check_runs: dict[int, CheckRun] = field(default_factory=dict)
    activity: list[Activity] = field(default_factory=list)
    protections: dict[str, Json] = field(default_factory=dict)
    rulesets: dict[int, Json] = field(default_factory=dict)
    stacks: dict[int, Stack] = field(default_factory=dict)
    merge_queue: list[Queued] = field(default_factory=list)
    commit_comments: dict[str, list[Json]] = field(default_factory=dict)
    releases: list[Json] = field(default_factory=list)
    async_merges: dict[str, AsyncMerge] = field(default_factory=dict)

    @property
    def full_name(self) -> str:
        return f"{self.owner.login}/{self.name}"

    @property
    def url(self) -> str:
        return f"{self.owner.site.api}/repos/{self.full_name}"

    @property
    def html_url(self) -> str:
        return f"{self.owner.site.web}/{self.full_name}"

    @property
    def branches(self) -> dict[str, str]:
        refs = sorted(self.refs.items())
        return {ref.removeprefix(HEADS): sha for ref, sha in refs if ref.startswith(HEADS)}

    def tip(self, branch: str) -> str | None:
        return self.refs.get(HEADS + branch)

    def resolve(self, name: str) -> str | None:
        """The commit that a branch, a tag, a ref or a full id names."""
        name = self.default_branch if name == "HEAD" else name
        spellings = (prefix + name for prefix in ("", "refs/", HEADS, "refs/tags/"))
        sha = self.git.peel(next((self.refs[ref] for ref in spellings if ref in self.refs), name))
        return sha if self.git.kind(sha) == "commit" else None

    def role(self, account: Account | None) -> str:
        held = ["none" if self.private else "read"]
        if account:
            held.append("admin" if account is self.owner else "none")
            held.append(self.owner.members.get(account.login, "none"))
            held.append(self.collaborators.get(account.login, "none"))
        return max(held, key=ROLES.index)

    def grants(self, account: Account | None, role: str) -> bool:
        return ROLES.index(self.role(account)) >= ROLES.index(role)

    def write_ref(self, ref: str, sha: str | None) -> None:
        """Git reads all refs from one file, so that it never sees half of a change."""
        if sha:
            self.refs[ref] = sha
        else:
            self.refs.pop(ref, None)
        self.save_refs()

    def save_refs(self) -> None:
        lines = "".join(f"{sha} {ref}\n" for ref, sha in self.refs.items())
        for name, text in (
            ("packed-refs", lines),
            ("HEAD", f"ref: {HEADS}{self.default_branch}\n"),
        ):
            draft = self.path / "draft"
            draft.write_text(text, encoding="utf-8")
            draft.replace(self.path / name)
