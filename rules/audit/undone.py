"""The syncs, on either line, that brought back what that line had reverted."""

from collections.abc import Sequence
from dataclasses import dataclass

from rules.audit.steps import Step
from rules.content import PresenceOn, State, Unreadable
from rules.facts import Facts
from rules.keys import ChangeKey, CommitKey, PullKey, RepoId, Sha
from rules.twins.questions import RevertsUndone


@dataclass(frozen=True, slots=True)
class UndoneRevert:
    sync: Sha
    pr: int | None
    on_source: bool
    commit: Sha
    reverts: tuple[Sha, ...]
    """None of them: git cannot tell, as it lacks the object `commit`."""

    def sync_in(self, repo: RepoId) -> ChangeKey:
        return PullKey(repo, self.pr) if self.pr else CommitKey(repo, self.sync)


def undone_by(
    facts: Facts, repo: RepoId, step: Step, tip: Sha, fragments: tuple[str, ...]
) -> Sequence[tuple[Sha, tuple[Sha, ...]]]:
    """Each commit that the step brought back and that `tip` still has, with its reverts."""
    found = facts[RevertsUndone(repo, step.commit.parents[0], step.sha, step.brought, fragments)]
    if isinstance(found, Unreadable):
        return [(found.object_id, ())]
    now = facts.all(PresenceOn(each.change, tip, False, fragments) for each in found)
    return [
        (each.change.head, each.by)
        for each, presence in zip(found, now, strict=True)
        if presence.state is not State.REVERTED
    ]
