"""The stored state of one plan, and who has edited it. New fields need defaults."""

from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum

from rules.encoding import text_digest
from rules.keys import Branch, ChangeKey, PullKey, RepoId, Sha
from rules.plans.plan import FENCE, Plan
from rules.rulebook.rule import Rule
from rules.vocabulary import RuleKind


class PlanPhase(StrEnum):
    """How far a whole plan has come. The values are public JSON, so they never change."""

    UNREADABLE = "unreadable"
    PROPOSED = "proposed"
    ADOPTED = "adopted"
    RUNNING = "running"
    LANDED = "landed"
    """Its checklist is not signed off yet."""
    COMPLETE = "complete"
    CLOSED = "closed"


@dataclass(frozen=True, slots=True)
class ResolvedStep:
    """A step whose reference is resolved."""

    key: ChangeKey
    head: str | None = None
    note: str = ""


@dataclass(frozen=True, slots=True)
class ResolvedPlan:
    """A plan with every reference resolved."""

    text: str
    """Its block as `plan_to_yaml` writes it, which changes only when its meaning does."""
    channel: str
    by: str
    steps: tuple[ResolvedStep, ...] = ()
    rules: tuple[Rule, ...] = ()
    """Its exclusions too."""
    checklist: tuple[str, ...] = ()
    repos: frozenset[RepoId] = frozenset()
    """Where one must be able to write to adopt it, run it or end it."""
    drafted: bool = False
    """It came from a draft, so the issue holds no block."""

    @property
    def keys(self) -> tuple[ChangeKey, ...]:
        return tuple(step.key for step in self.steps)

    def checklist_item(self, name: str) -> str | None:
        """The item that `sign-off NAME` means: by its text, its number, or its first words."""
        wanted = name.casefold().rstrip(".")
        for item in self.checklist:
            if item.casefold().rstrip(".") == wanted:
                return item
        numbered = {str(number): item for number, item in enumerate(self.checklist, 1)}
        if wanted.isdigit():
            return numbered.get(wanted)
        openings = (f"{wanted} ", f"{wanted}:")
        matches = [item for item in self.checklist if item.casefold().startswith(openings)]
        return matches[0] if len(matches) == 1 else None


@dataclass(frozen=True, slots=True)
class LandedCommit:
    """A branch's commit and tree once the plan has landed there."""

    branch: Branch
    commit: Sha
    tree: Sha


@dataclass(frozen=True, slots=True)
class PlanResult:
    """The commits that hold every step of a landed plan."""

    parts: tuple[LandedCommit, ...]
    at: datetime

    @property
    def identity(self) -> str:
        """A digest of the commits, to which sign-offs are bound."""
        return text_digest(" ".join(f"{part.branch.repo}@{part.commit}" for part in self.parts))


@dataclass(frozen=True, slots=True)
class ChecklistSignOff:
    """Someone's sign-off of one checklist item, for one `PlanResult.identity`."""

    item: str
    result: str
    by: str


@dataclass(frozen=True, slots=True)
class BlockVersion:
    """A version of the issue's block, and when the bot first read it."""

    digest: str
    at: datetime


@dataclass(frozen=True, slots=True)
class PendingClose:
    """A superseded pull request to close, and the changes that replace it."""

    pull: PullKey
    successors: tuple[ChangeKey, ...]


@dataclass(frozen=True, slots=True)
class PlanRecord:
    """All that is stored about one issue's plan."""

    resolved: ResolvedPlan | None = None
    """What was last adopted."""
    draft: Plan | None = None
    seen: BlockVersion | None = None
    result: PlanResult | None = None
    signatures: tuple[ChecklistSignOff, ...] = ()
    complete: bool = False
    closed: bool = False
    """Its issue was closed by someone who may end it."""
    closing: tuple[PendingClose, ...] = ()
    """Superseded pull requests that the bot is about to close, or may just have closed."""
    retired: frozenset[PullKey] = frozenset()
    """Those that it has closed. One that is reopened stays open."""

    @property
    def binding(self) -> tuple[Rule, ...]:
        """The rules in force. A finished plan drops its holds, and its other rules stay true."""
        rules = self.resolved.rules if self.resolved else ()
        over = self.complete or self.closed
        return tuple(rule for rule in rules if not (over and rule.kind is RuleKind.HOLD))

    def signer(self, item: str) -> str | None:
        wanted = (item, self.result.identity) if self.result else None
        return next((it.by for it in self.signatures if (it.item, it.result) == wanted), None)

    @property
    def unsigned(self) -> list[str]:
        items = self.resolved.checklist if self.resolved else ()
        return [item for item in items if self.signer(item) is None]


def queue_group(issue: PullKey) -> str:
    """The `group` of the plan's entries in the queue."""
    return f"plan-{issue.repo}-{issue.number}"


NO_PLAN = ""
"""The version of every text that cannot hold a block."""


def version_of(body: str) -> str:
    return text_digest(body) if FENCE in body.lower() else NO_PLAN


@dataclass(frozen=True, slots=True)
class EditHistory:
    """Who has edited a plan's text. Webhooks tell in any order, and a lost one leaves a gap."""

    editors: frozenset[str] = frozenset()
    ends: tuple[str, ...] = (NO_PLAN,)
    """Versions that no known edit started from."""
    starts: tuple[str, ...] = ()
    """Versions that an edit started from, and that no known edit wrote."""

    def with_edit(self, by: str, before: str, after: str) -> "EditHistory":
        if before == after:
            return self
        ends, starts = [*self.ends, after], [*self.starts, before]
        for version in (before, after):
            if version in ends and version in starts:
                ends.remove(version)
                starts.remove(version)
        return EditHistory(self.editors | {by}, tuple(ends), tuple(starts))

    def with_adoption(self, body: str) -> "EditHistory":
        """Forget the gaps before this text, as whoever adopts it answers for all of it."""
        return replace(self, ends=(version_of(body),), starts=())

    def accounts_for(self, body: str) -> bool:
        """Whether nobody but the editors can have written this text."""
        return self.ends == (version_of(body),) and not self.starts
