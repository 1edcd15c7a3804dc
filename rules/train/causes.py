"""Why something waits, failed or left the train."""

from dataclasses import dataclass
from enum import StrEnum

from rules.keys import Branch, ChangeKey, PullKey, RepoId, Sha


class ReasonCode(StrEnum):
    """The kinds of cause. Stored in the history and shown in JSON, so a value never changes."""

    # What was pinned no longer holds.
    HEAD_MOVED = "head_moved"
    RETARGETED = "retargeted"
    RULES_CHANGED = "rules_changed"
    KEYWORDS_CHANGED = "keywords_changed"
    UNIT_CHANGED = "unit_changed"
    CLOSED = "closed"
    NO_CHANNEL = "no_channel"
    CANCELLED = "cancelled"
    REPLACED = "replaced"
    REOPENED = "reopened"
    LABEL_REMOVED = "label_removed"
    ACCESS_LOST = "access_lost"
    POLICY_LAPSED = "policy_lapsed"
    HIDDEN_FILES = "hidden_files"
    # Not ready yet.
    DRAFT = "draft"
    BLOCKED = "blocked"
    NEEDS = "needs"
    APPROVALS = "approvals"
    CHANGES_REQUESTED = "changes_requested"
    CODE_OWNERS = "code_owners"
    FRESH_APPROVAL = "fresh_approval"
    RESOLUTION_UNREVIEWED = "resolution_unreviewed"
    REVIEW_RULE_UNKNOWN = "review_rule_unknown"
    PR_CHECKS = "pr_checks"
    BEHIND = "behind"
    MERGE_BLOCKED = "merge_blocked"
    COMBINED_PULL = "combined_pull"
    SIGN_OFF = "sign_off"
    GAVE_WAY = "gave_way"
    PLAN_EDITED = "plan_edited"
    OVERRIDE_VOID = "override_void"
    OWN_OVERRIDE = "own_override"
    UNKNOWN = "unknown"
    # The project is not set up for it.
    REPORT_MODE = "report_mode"
    CHECKS_UNSET = "checks_unset"
    APPROVALS_UNSET = "approvals_unset"
    MAY_NOT_PUSH = "may_not_push"
    RULE_SKIPPED = "rule_skipped"
    RULE_UNJUDGED = "rule_unjudged"
    METHOD_BARRED = "method_barred"
    OWN_METHOD_BARRED = "own_method_barred"
    NO_TRIGGER = "no_trigger"
    NATIVE_STACK = "native_stack"
    NAME_TAKEN = "name_taken"
    # Its branch is closed to it.
    FROZEN = "frozen"
    HELD = "held"
    PAUSED = "paused"
    UNTESTED = "untested"
    # It may not be forced.
    FORCE_OFF = "force_off"
    NOT_ADMIN = "not_admin"
    FORCE_REFUSED = "force_refused"
    # What people decided.
    FORCED = "forced"
    PASSED_FREEZE = "passed_freeze"
    OVERRIDE = "override"
    RULE = "rule"
    # Building.
    CONFLICT = "conflict"
    CLASH = "clash"
    CANNOT_REBASE = "cannot_rebase"
    CARRIES_REMOVED = "carries_removed"
    NOTHING_TO_MERGE = "nothing_to_merge"
    SUBMODULE = "submodule"
    PATTERN_UNMET = "pattern_unmet"
    UNREADABLE = "unreadable"
    BOT_FAULT = "bot_fault"
    # Testing.
    CHECKS_PENDING = "checks_pending"
    CHECKS_FAILED = "checks_failed"
    CHECKS_MISSING = "checks_missing"
    CHECKS_CANCELLED = "checks_cancelled"
    TIMED_OUT = "timed_out"
    TIP_IN_DOUBT = "tip_in_doubt"
    RETRYING = "retrying"
    BEHIND_RETRY = "behind_retry"
    # Landing.
    TAKES_AWAY = "takes_away"
    UNDOES_REVERT = "undoes_revert"
    BASE_MOVED = "base_moved"
    OVERTOOK = "overtook"
    PUSH_REFUSED = "push_refused"
    WORKFLOWS_REFUSED = "workflows_refused"
    MERGE_REFUSED = "merge_refused"
    TREE_DIFFERS = "tree_differs"
    PARENT_DIFFERS = "parent_differs"


FAILED_IN_CI = (ReasonCode.CHECKS_FAILED, ReasonCode.TIMED_OUT)
"""The only failures that a broken branch can cause, or that a re-run can take back."""


@dataclass(frozen=True, slots=True)
class CheckNote:
    """A check with its result, or a ruleset with one of its rules."""

    name: str
    result: str = ""
    url: str | None = None


@dataclass(frozen=True, slots=True)
class Cause:
    """One reason, with the details that its sentence needs."""

    code: ReasonCode
    branch: Branch | None = None
    pull: PullKey | None = None
    others: tuple[PullKey, ...] = ()
    checks: tuple[CheckNote, ...] = ()
    names: tuple[str, ...] = ()
    """Paths, logins, channels or sign-offs, as the code implies."""
    commit: Sha | None = None
    count: int = 0
    detail: str = ""
    """Someone else's words: a commander's reason, or GitHub's."""
    written_in: RepoId | None = None
    """Where a commander wrote those, which may be private."""
    changes: tuple[ChangeKey, ...] = ()
    """One that would be taken away, and one that cannot do without it."""

    @property
    def check_names(self) -> frozenset[str]:
        return frozenset(check.name for check in self.checks)
