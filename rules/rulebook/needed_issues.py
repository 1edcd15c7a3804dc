"""Looks up the issues that rules need."""

from collections.abc import Collection, Mapping

from rules.facts import Facts, decide_each
from rules.issues import IssueFacts, IssueState, NeededIssue
from rules.keys import PullKey, RepoId
from rules.project import Project
from rules.pulls import Pull
from rules.rulebook.questions import Access, AccessOf, FindIssue, FindPull
from rules.rulebook.rule import RuleIndex
from rules.vocabulary import RuleKind


def find_needed_issues(
    index: RuleIndex,
    pulls: Mapping[PullKey, Pull],
    project: Project,
    outside: Collection[RepoId],
    changes: Mapping[PullKey, int],
    facts: Facts,
) -> dict[PullKey, NeededIssue]:
    """`changes` counts how often each issue was reported closed, reopened or removed."""

    def look_up(key: PullKey) -> NeededIssue | None:
        if isinstance(facts[FindPull(key)], Pull):
            return None
        issue = facts[FindIssue(key, changes.get(key, 0))]
        return NeededIssue(issue, _closed_with_right(issue, project, facts))

    needed = {it.target for it in index.rules if it.kind is RuleKind.NEEDS} - pulls.keys()
    keys = (it for it in needed if isinstance(it, PullKey))
    readable = sorted(it for it in keys if it.repo in project.repos or it.repo in outside)
    return {it.issue.key: it for it in decide_each(look_up, readable) if it}


def _closed_with_right(issue: IssueFacts, project: Project, facts: Facts) -> bool:
    """Anyone may close an issue that they opened. For another's, it takes a role there."""
    if issue.state is not IssueState.COMPLETED or not issue.closed_by:
        return False
    # GitHub tells nothing of an App's access, and often nothing of a repository outside.
    hidden = issue.closed_by.endswith("[bot]") or issue.key.repo not in project.repos
    if hidden and issue.closed_by != issue.author:
        return True
    return facts[AccessOf(issue.closed_by, issue.key.repo)] is Access.WRITE
