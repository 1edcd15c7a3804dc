"""What protection or the config asks of a landing."""

import re
from dataclasses import dataclass

CONFIG = ".github/merge-train.yml"


@dataclass(frozen=True)
class Requirements:
    approvals: int = 0
    checks: frozenset[str] = frozenset()
    pinned: frozenset[str] = frozenset()
    """The checks that count only from CI's own App."""
    bars_push: bool = False
    """Protection lets the App land only through a pull request."""

    @staticmethod
    def of_config(text):
        checks = re.search(r"required_checks: \[(.*?)\]", text)[1].split(", ")
        return Requirements(int(re.search(r"approvals: (\d+)", text)[1]), frozenset(checks))

    def __or__(self, other):
        """What meets both."""
        approvals = max(self.approvals, other.approvals)
        checks, pinned = self.checks | other.checks, self.pinned | other.pinned
        return Requirements(approvals, checks, pinned, self.bars_push or other.bars_push)

    def __and__(self, other):
        """What both ask for."""
        approvals = min(self.approvals, other.approvals)
        checks, pinned = self.checks & other.checks, self.pinned & other.pinned
        return Requirements(approvals, checks, pinned, self.bars_push and other.bars_push)
