"""What a protected branch asks for, said briefly, and as GitHub's two APIs take it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bot.sandbox.state import Json

QUEUE = {
    "check_response_timeout_minutes": 60,
    "grouping_strategy": "ALLGREEN",
    "max_entries_to_build": 1,
    "max_entries_to_merge": 1,
    "merge_method": "MERGE",
    "min_entries_to_merge": 1,
    "min_entries_to_merge_wait_minutes": 0,
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Requirements:
    """The checks and reviews that a protected branch requires."""

    checks: Sequence[str] = ()
    strict: bool = False
    approvals: int | None = None
    """With a number, even 0, changes must come through a pull request."""
    code_owners: bool = False
    dismiss_stale: bool = False
    last_push_approval: bool = False
    linear: bool = False

    @property
    def _wants_pull(self) -> bool:
        review_rules = (self.code_owners, self.dismiss_stale, self.last_push_approval)
        return self.approvals is not None or any(review_rules)

    def classic(self, bypass: Sequence[str], pushers: Sequence[str] | None) -> Json:
        reviews = {
            "required_approving_review_count": self.approvals or 0,
            "require_code_owner_reviews": self.code_owners,
            "dismiss_stale_reviews": self.dismiss_stale,
            "require_last_push_approval": self.last_push_approval,
            **({"bypass_pull_request_allowances": _actors(bypass)} if bypass else {}),
        }
        checks = {"strict": self.strict, "contexts": list(self.checks)}
        return {
            "required_status_checks": checks if self.checks else None,
            "required_pull_request_reviews": reviews if self._wants_pull else None,
            "restrictions": None if pushers is None else _actors(pushers),
            "required_linear_history": self.linear,
        }

    def rules(self, more: Sequence[str] | Mapping[str, Json]) -> list[Json]:
        kinds = ["deletion", "non_fast_forward", *more, *["required_linear_history"] * self.linear]
        rules: dict[str, Json] = {kind: QUEUE if kind == "merge_queue" else {} for kind in kinds}
        if isinstance(more, Mapping):
            rules |= more
        if self.checks:
            rules["required_status_checks"] = {
                "strict_required_status_checks_policy": self.strict,
                "required_status_checks": [{"context": name} for name in self.checks],
            }
        if self._wants_pull:
            rules["pull_request"] = {
                "required_approving_review_count": self.approvals or 0,
                "require_code_owner_review": self.code_owners,
                "dismiss_stale_reviews_on_push": self.dismiss_stale,
                "require_last_push_approval": self.last_push_approval,
                "required_review_thread_resolution": False,
            }
        return [
            {"type": kind} | ({"parameters": given} if given else {})
            for kind, given in rules.items()
        ]


def _actors(logins: Sequence[str]) -> Json:
    return {
        "users": [login for login in logins if not login.endswith("[bot]")],
        "teams": [],
        "apps": [login.removesuffix("[bot]") for login in logins if login.endswith("[bot]")],
    }
