"""What still stands against a unit that has left the train, until it is changed or queued again.

The gate reads none of this, so it never keeps the train from taking the unit again.
"""

from dataclasses import dataclass
from datetime import datetime

from rules.checks.snapshot import Snapshot
from rules.encoding import encode
from rules.findings import Finding, Severity
from rules.keys import PullKey, Sha
from rules.train.causes import FAILED_IN_CI, Cause, ReasonCode

CANNOT_BE_MERGED = (
    *(ReasonCode.CONFLICT, ReasonCode.CANNOT_REBASE, ReasonCode.CARRIES_REMOVED),
    *(ReasonCode.NOTHING_TO_MERGE, ReasonCode.HIDDEN_FILES, ReasonCode.PATTERN_UNMET),
    *(ReasonCode.TAKES_AWAY, ReasonCode.UNDOES_REVERT),
)
"""The train has found something in the unit that must change."""
_REFUSED = (
    *(ReasonCode.PUSH_REFUSED, ReasonCode.WORKFLOWS_REFUSED, ReasonCode.MERGE_REFUSED),
    *(ReasonCode.UNREADABLE, ReasonCode.BOT_FAULT),
)
LASTING = (*FAILED_IN_CI, *CANNOT_BE_MERGED, *_REFUSED)
"""Any other reason to leave, such as a push or `cancel`, says nothing against the unit."""


@dataclass(frozen=True, slots=True)
class Departure:
    """How a unit last left the train."""

    heads: tuple[tuple[PullKey, Sha], ...]
    cause: Cause
    at: datetime

    @property
    def is_blamed(self) -> bool:
        """CI fails a unit out of the train only once it has been tested alone."""
        return self.cause.code in FAILED_IN_CI

    def stands(self, snapshot: Snapshot) -> bool:
        """A push to any member ends it for all, as they were tried together."""
        pulls = ((snapshot.pulls.get(key), head) for key, head in self.heads)
        return self.cause.code in LASTING and all(not it or it.head == head for it, head in pulls)


@dataclass(frozen=True, kw_only=True)
class FailedInTrain(Finding):
    """The head failed CI in the train. Like a freeze, it is added only to the posted check."""

    code = "failed_in_train"
    severity: Severity = Severity.FAILURE
    departure: Departure

    @property
    def identity(self) -> str:
        """An override waives one failure, and not the next one of the same head."""
        return encode((self.code, int(self.departure.at.timestamp() * 1000)))
