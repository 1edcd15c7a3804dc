"""Lists the latest changes of a branch that both channels use, where nothing can differ."""

from collections.abc import Mapping, Sequence

from rules.audit.comparison import AuditStatus
from rules.audit.questions import CommitSummary
from rules.audit.record import AuditEntry
from rules.checks.context import CheckContext
from rules.content import PresenceState
from rules.keys import Branch, ChangeKey, CommitKey, PullKey, Sha

MOST_COMMITS = 100


def latest_entries(
    context: CheckContext,
    branch: Branch,
    latest: Sequence[CommitSummary],
    landed: Mapping[Sha, int | None],
) -> list[AuditEntry]:
    """Oldest first. `landed` has the pull request that each commit is known to have landed."""
    groups: dict[ChangeKey, list[CommitSummary]] = {}
    for commit in latest:
        number = landed.get(commit.sha)
        key = PullKey(branch.repo, number) if number else CommitKey(branch.repo, commit.sha)
        if commit.parents:
            groups.setdefault(key, []).append(commit)
    return [
        AuditEntry(
            key=key,
            commits=tuple(commit.sha for commit in commits),
            title=pull.title if (pull := context.pull(key)) else commits[0].title,
            author=pull.author if pull else commits[0].author,
            status=AuditStatus.ARRIVED,
            state=PresenceState.PRESENT,
            landed_at=commits[-1].committed_at,
        )
        for key, commits in groups.items()
    ]
