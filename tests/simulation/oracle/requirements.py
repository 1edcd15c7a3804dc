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

    @staticmethod
    def of_config(text):
        checks = re.search(r"required_checks: \[(.*?)\]", text)[1].split(", ")
        return Requirements(int(re.search(r"approvals: (\d+)", text)[1]), frozenset(checks))

    def __or__(self, other):
        """What meets both."""
        approvals = max(self.approvals, other.approvals)
        return Requirements(approvals, self.checks | other.checks, self.pinned | other.pinned)

    def __and__(self, other):
        """What both ask for."""
        approvals = min(self.approvals, other.approvals)
        return Requirements(approvals, self.checks & other.checks, self.pinned & other.pinned)
