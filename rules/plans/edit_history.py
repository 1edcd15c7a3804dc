"""Tracks who has edited a plan's issue. Only webhooks tell, and they may be late or lost."""

from dataclasses import dataclass, replace

from rules.plans.plan import FENCE
from rules.plans.record import digest

NO_PLAN = ""
"""The version of every text that cannot hold a block."""


def version_of(body: str) -> str:
    return digest(body) if FENCE in body.lower() else NO_PLAN


@dataclass(frozen=True, slots=True)
class EditHistory:
    """Who has edited a plan's text. Edits may arrive in any order, and a lost one leaves a gap."""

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
