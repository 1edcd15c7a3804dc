"""Which Apps hear of what happens, and what they are told."""

from bot.sandbox.access import holds
from bot.sandbox.hub import Hub
from bot.sandbox.shapes import accounts, issues, repos
from bot.sandbox.state import Account, App, Installation, Issue, Json, Pull, Repo

PERMISSION_TO_HEAR = {
    "check_run": "checks",
    "check_suite": "checks",
    "create": "contents",
    "delete": "contents",
    "issue_comment": "issues",
    "issues": "issues",
    "member": "members",
    "merge_group": "merge_queues",
    "pull_request": "pull_requests",
    "pull_request_review": "pull_requests",
    "push": "contents",
    "repository": "metadata",
    "status": "statuses",
}
WITH_FULL_PULL = {
    "opened",
    "closed",
    "edited",
    "reopened",
    "ready_for_review",
    "converted_to_draft",
}


def emit(
    hub: Hub, name: str, repo: Repo, sender: Account, payload: Json, only: App | None = None
) -> None:
    """`name` is an event, or `event.action`."""
    event, _, action = name.partition(".")
    for installation in hub.installations.values():
        app = installation.app
        if (
            event in app.events
            and only in (None, app)
            and installation.covers(repo)
            and not installation.suspended_at
            and holds(installation.permissions, PERMISSION_TO_HEAR[event], "read")
        ):
            whole = ({"action": action} if action else {}) | payload
            whole["repository"] = repos.repository(repo)
            if repo.owner.type == "Organization":
                whole["organization"] = accounts.organization(repo.owner)
            whole["sender"] = accounts.user(sender)
            whole["installation"] = accounts.ids("Installation", installation.id)
            hub.webhooks.submit(app, event, whole, hub.now())


def emit_installation(
    hub: Hub, name: str, installation: Installation, sender: Account, payload: Json
) -> None:
    """An App hears of its own installations without subscribing."""
    if installation.app.events or installation.app.webhook_url:
        event, _, action = name.partition(".")
        about = {"installation": accounts.installation(installation)}
        whole = {"action": action, **about, **payload, "sender": accounts.user(sender)}
        hub.webhooks.submit(installation.app, event, whole, hub.now())


def changed(hub: Hub, issue: Issue, action: str, sender: Account, **more: object) -> None:
    """Mark an issue or a pull request as updated, and tell of it."""
    issue.updated_at = hub.now()
    # GitHub's description gives labels in full for some actions, and short for others.
    full = action == "labeled" or (isinstance(issue, Pull) and action in WITH_FULL_PULL)
    shape = issues.label if full else issues.short_label
    labels = {"labels": [shape(issue.repo, label) for label in issue.labels]}
    if not isinstance(issue, Pull):
        emit(
            hub,
            f"issues.{action}",
            issue.repo,
            sender,
            {"issue": issues.issue(issue) | labels, **more},
        )
        return
    payload = {"number": issue.number, "pull_request": issues.pull(issue) | labels, **more}
    emit(hub, f"pull_request.{action}", issue.repo, sender, payload)
