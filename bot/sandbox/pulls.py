"""The life of a pull request."""

import re

from bot.sandbox import events
from bot.sandbox.hub import Hub, Trigger
from bot.sandbox.protection import dismisses_stale_reviews
from bot.sandbox.refusals import invalid
from bot.sandbox.shapes import issues
from bot.sandbox.state import Account, Issue, IssueEvent, Pull, Repo, Review

CLOSING = re.compile(r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +#(\d{1,9})\b", re.IGNORECASE)


def check_comparable(repo: Repo, base: str, head_repo: Repo, head: str) -> tuple[str, str]:
    """The tips of base and head, if a pull request may be open between them."""
    base_sha, head_sha = repo.tip(base), None if head_repo.deleted else head_repo.tip(head)
    if base_sha is None:
        raise invalid("PullRequest", "base")
    if head_sha is None:
        raise invalid("PullRequest", "head")
    for other in repo.open_pulls.values():
        if (other.base_ref, other.head_repo, other.head_ref) == (base, head_repo, head):
            label = f"{head_repo.owner.login}:{head}"
            raise invalid("PullRequest", "base", f"A pull request already exists for {label}.")
    shared = repo.git.merge_base(base_sha, head_sha)
    if shared is None:
        raise invalid("PullRequest", "head", f"{head} has no history in common with {base}")
    if shared == head_sha:
        raise invalid("PullRequest", "head", f"No commits between {base} and {head}")
    return base_sha, head_sha


def publish(hub: Hub, pull: Pull, action: str, actor: Account, **more: object) -> None:
    """Make known that the pull request is open, at this head."""
    pull.repo.open_pulls[pull.number] = pull
    pull.mergeability_asked = False
    pull.repo.write_ref(f"refs/pull/{pull.number}/head", pull.head_sha)
    events.changed(hub, pull, action, actor, **more)
    hub.trigger(
        Trigger("pull_request", pull.repo, pull.head_ref, pull.head_sha, actor, pull.base_ref, pull)
    )


def close(hub: Hub, issue: Issue, actor: Account, reason: str = "completed") -> None:
    if issue.closed_at is None:
        issue.closed_at, issue.closed_by = hub.now(), actor
        issue.state_reason = None if isinstance(issue, Pull) else reason
        issue.repo.open_pulls.pop(issue.number, None)
        _note(hub, issue, "closed", actor)
        events.changed(hub, issue, "closed", actor)


def reopen(hub: Hub, issue: Issue, actor: Account) -> None:
    if issue.closed_at is None:
        return
    if not isinstance(issue, Pull):
        issue.closed_at, issue.state_reason = None, "reopened"
        _note(hub, issue, "reopened", actor)
        events.changed(hub, issue, "reopened", actor)
        return
    if issue.merged_by:
        raise invalid("PullRequest", "state", "state cannot be changed. It has been merged.")
    base, head = check_comparable(issue.repo, issue.base_ref, issue.head_repo, issue.head_ref)
    if not issue.repo.git.reaches(head, issue.head_sha):
        reason = f"The {issue.head_ref} branch was force-pushed or recreated."
        raise invalid("PullRequest", "state", f"state cannot be changed. {reason}")
    issue.closed_at, issue.base_sha, issue.head_sha = None, base, head
    _note(hub, issue, "reopened", actor)
    publish(hub, issue, "reopened", actor)


def _note(hub: Hub, issue: Issue, event: str, actor: Account) -> None:
    issue.events.append(IssueEvent(id=hub.next_id(), event=event, actor=actor, at=hub.now()))


def retarget(hub: Hub, pull: Pull, base: str, actor: Account, *, automatic: bool = False) -> None:
    change = {"base": {"ref": {"from": pull.base_ref}, "sha": {"from": pull.base_sha}}}
    fork_point = pull.repo.git.merge_base(pull.base_sha, pull.head_sha)
    pull.base_ref, pull.base_sha = base, pull.repo.branches[base]
    _note(hub, pull, "automatic_base_change_succeeded" if automatic else "base_ref_changed", actor)
    events.changed(hub, pull, "edited", actor, changes=change)
    if pull.repo.git.merge_base(pull.base_sha, pull.head_sha) != fork_point:
        _dismiss_stale(hub, pull, actor)


def follow_head(hub: Hub, pull: Pull, sha: str, actor: Account) -> None:
    before, pull.head_sha, pull.last_pusher = pull.head_sha, sha, actor
    pull.base_sha = pull.repo.tip(pull.base_ref) or pull.base_sha
    publish(hub, pull, "synchronize", actor, before=before, after=sha)
    _dismiss_stale(hub, pull, actor)
    if pull.repo.git.reaches(pull.base_sha, sha):
        close(hub, pull, actor)


def _dismiss_stale(hub: Hub, pull: Pull, actor: Account) -> None:
    if dismisses_stale_reviews(pull.repo, pull.base_ref):
        for review in pull.reviews:
            if review.state == "APPROVED":
                dismiss(hub, pull, review, actor)


def mark_merged(hub: Hub, pull: Pull, commit: str, actor: Account) -> None:
    pull.merged_by, pull.merge_commit = actor, commit
    close(hub, pull, actor)
    if pull.base_ref == pull.repo.default_branch:
        close_mentioned(hub, pull.repo, pull.body or "", actor)


def close_mentioned(hub: Hub, repo: Repo, text: str, actor: Account) -> None:
    for number in CLOSING.findall(text):
        if issue := repo.issues.get(int(number)):
            close(hub, issue, actor)


def announce_review(
    hub: Hub, pull: Pull, review: Review, action: str, actor: Account, **more: object
) -> None:
    pull.updated_at = hub.now()
    shown = issues.listed_pull(pull)
    shown["labels"] = [issues.short_label(pull.repo, label) for label in pull.labels]
    if action == "edited":
        # GitHub's description of this action is older than these fields.
        shown.pop("stack", None)
        for repo in filter(None, (shown["head"]["repo"], shown["base"]["repo"])):
            del repo["has_discussions"]
    payload = {
        **more,
        # Webhooks give the state in lower case, unlike the API.
        "review": issues.review(pull, review) | {"state": review.state.lower()},
        "pull_request": shown,
    }
    events.emit(hub, f"pull_request_review.{action}", pull.repo, actor, payload)


def dismiss(hub: Hub, pull: Pull, review: Review, actor: Account) -> None:
    review.state = "DISMISSED"
    announce_review(hub, pull, review, "dismissed", actor)


def set_draft(hub: Hub, pull: Pull, draft: bool, actor: Account) -> None:
    if pull.draft != draft:
        pull.draft = draft
        events.changed(hub, pull, "converted_to_draft" if draft else "ready_for_review", actor)
