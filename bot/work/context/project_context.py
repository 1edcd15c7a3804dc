"""A snapshot, with the means to decide on it."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from bot.report.names import Names
from bot.store.commanded_rules import StoredRule
from bot.store.copies.projects import ProjectCopy
from bot.work.context.resolver import FactResolver
from rules.checks.merge_order import find_cycles
from rules.checks.snapshot import Snapshot
from rules.checks.tips import TipVerdict, judge_tip
from rules.checks.verdicts import PullVerdict, judge_pull
from rules.keys import Branch, PullKey, RepoId


@dataclass(frozen=True, slots=True)
class ProjectContext:
    """One project as it stood when it was loaded: its snapshot, and a resolver to decide on it."""

    copy: ProjectCopy
    snapshot: Snapshot
    resolver: FactResolver
    stored_rules: Sequence[StoredRule]
    github_url: str
    public_url: str | None
    _load: Callable[[RepoId, bool], Awaitable["ProjectContext | None"]]

    @property
    def home(self) -> RepoId:
        return self.copy.project.home

    def names(self, audience: RepoId | None) -> Names:
        """How to name and link things for the readers of that repository."""
        return Names(self.snapshot, self.github_url, audience, self.public_url)

    async def reload(self, *, afresh: bool = False) -> "ProjectContext | None":
        """The project as it stands now. See `ProjectLoader.load`."""
        return await self._load(self.home, afresh)

    async def judge(self, keys: Iterable[PullKey]) -> dict[PullKey, PullVerdict]:
        """Judges each pull request by itself, so without the cycles that it is part of."""
        judged = await self.resolver.decide_each(partial(judge_pull, self.snapshot), list(keys))
        return {verdict.key: verdict for verdict in judged}

    async def judge_with_cycles(self, keys: Iterable[PullKey]) -> dict[PullKey, PullVerdict]:
        """Judges these, their units, and all in the project that they wait for."""
        judged: dict[PullKey, PullVerdict] = {}
        wanted = set(keys)
        while wanted:
            found = await self.judge(sorted(wanted))
            judged |= found
            reached = {key for each in found.values() for key in (*each.unit, *each.follows)}
            wanted = (reached & self.snapshot.pulls.keys()) - judged.keys()
        cycles = find_cycles(judged)
        return judged | {key: judged[key].with_findings(cycle) for key, cycle in cycles.items()}

    async def judge_tips(self, branches: Sequence[Branch]) -> list[TipVerdict]:
        return await self.resolver.decide_each(partial(judge_tip, self.snapshot), branches)
