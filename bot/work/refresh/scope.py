"""Turns webhook hints into what a refresh must read. Order and repeats make no difference."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from bot.github.apps import App
from bot.store.command_posts import PostKey
from bot.store.copies.repo_copies import RepoCopy
from bot.store.hints import CI_EVENTS, DELETED, Delivery, WebhookHint
from bot.work.refresh.post_versions import versions_from_webhooks
from rules.encoding import text_digest
from rules.keys import Sha
from rules.train.ci import PENDING
from rules.train.queue_label import QUEUE_LABEL, queued_by_button

_ISSUE_STATE_ACTIONS = ("closed", "reopened", "deleted", "transferred", "created")
"""The last is that of a refresh that the bot asks for itself."""
_LONGEST_NAME = 500
_PRESS_ID_DIGITS = 14
"""In hexadecimal. The id then fits the store's column, and the marker of a reply."""


@dataclass(slots=True)
class RefreshScope:
    """What one refresh must read, and what its webhooks reported."""

    sweep: bool = False
    installations: set[int] = field(default_factory=set)
    """Those that may have gained or lost this repository."""
    repository: bool = False
    branches: bool = False
    pushes: set[tuple[str, Sha | None]] = field(default_factory=set)
    """Each branch with the tip that was announced for it, or with None if it was deleted."""
    comments: set[int] = field(default_factory=set)
    pulls: set[int] = field(default_factory=set)
    heads: dict[int, set[Sha]] = field(default_factory=dict)
    """The new heads that were announced for each pull request."""
    reviewed_pulls: set[int] = field(default_factory=set)
    issues: set[int] = field(default_factory=set)
    issue_states: set[int] = field(default_factory=set)
    """The issues that may have been closed, reopened or removed."""
    labelled: dict[int, bool] = field(default_factory=dict)
    """Where the queueing label was announced to have changed, and whether it is on."""
    added_labels: set[tuple[int, str]] = field(default_factory=set)
    """By number, each label that was announced, in lower case."""
    # The rest is known only from webhooks.
    pushers: dict[tuple[str, Sha], str] = field(default_factory=dict)
    edited_posts: set[PostKey] = field(default_factory=set)
    """Those that held no command, before or after."""
    commands: dict[PostKey, list[Delivery]] = field(default_factory=dict)
    """The deliveries of each post that may hold a command. They wait until it is stored."""
    presses: dict[int, int] = field(default_factory=dict)
    """The pull request that each press of a button is for, by the id of its post."""
    edited_after_merge: set[int] = field(default_factory=set)
    reruns: set[Sha] = field(default_factory=set)
    ci_reports: dict[tuple[Sha, str], tuple[str, str]] = field(default_factory=dict)
    """By commit and name, CI's latest result and its delivery. A suite has no name."""
    ci_or_reviews: bool = False
    access: bool = False


def scope_of(deliveries: Sequence[Delivery], copy: RepoCopy, app: App) -> RefreshScope:
    scope = RefreshScope()
    for delivery in deliveries:
        hint = delivery.hint
        if hint.installation_id and hint.installation_id != copy.installation:
            scope.installations.add(hint.installation_id)
        if hint.repository_name not in (None, copy.repo.full_name):
            scope.repository = True
        _add_hint(scope, delivery.event, hint, app)
        if delivery.event in CI_EVENTS and hint.head_sha and hint.app_id != app.id:
            name = (hint.check_name or "").lower()[:_LONGEST_NAME]
            is_over = hint.action in (None, "completed")  # A run that is asked for again is not.
            result = hint.check_result if is_over and hint.check_result else PENDING
            scope.ci_reports[hint.head_sha, name] = result, delivery.guid
        if hint.action == "labeled" and hint.number and hint.label:
            scope.added_labels.add((hint.number, hint.label.lower()))
        if hint.app_id == app.id and (number := queued_by_button(hint.button or "")):
            press = int(text_digest(delivery.guid)[:_PRESS_ID_DIGITS], 16)
            scope.presses[press], scope.commands["button", press] = number, [delivery]
    for post, versions in versions_from_webhooks(deliveries, app.login).items():
        if versions.texts:
            scope.commands[post] = versions.deliveries
            scope.edited_posts.discard(post)
            if post[0] == "comment":
                scope.comments.add(post[1])
            else:
                scope.reviewed_pulls.add(versions.number)
    return scope


def _add_hint(scope: RefreshScope, event: str, hint: WebhookHint, app: App) -> None:
    match event:
        case "push" if hint.ref and hint.ref.startswith("refs/heads/"):
            branch = hint.ref.removeprefix("refs/heads/")
            if hint.head_sha:
                scope.pushes.add((branch, None if hint.head_sha == DELETED else hint.head_sha))
            else:
                scope.branches = True
            if hint.head_sha and hint.sender_login:
                scope.pushers[branch, hint.head_sha] = hint.sender_login
        case "merge_group":
            scope.branches = True
        case "check_run" | "check_suite" | "status":
            if hint.app_id != app.id:
                scope.ci_or_reviews = True
            elif hint.action == "rerequested" and hint.head_sha:
                scope.reruns.add(hint.head_sha)
        case "repository":
            scope.repository = True
        case "member" | "team" | "team_add":
            # These come only if an operator adds the organization's Members permission.
            scope.access = True
        case _:
            _add_thread_hint(scope, event, hint, app)


def _add_thread_hint(scope: RefreshScope, event: str, hint: WebhookHint, app: App) -> None:
    """Adds an event on a pull request or an issue."""
    match event:
        case "pull_request" if hint.number:
            scope.pulls.add(hint.number)
            if hint.action in ("opened", "synchronize") and hint.head_sha:
                scope.heads.setdefault(hint.number, set()).add(hint.head_sha)
            if hint.body_edited and hint.merged:
                scope.edited_after_merge.add(hint.number)
            if (hint.label or "").lower() == QUEUE_LABEL and hint.sender_login != app.login:
                scope.labelled[hint.number] = hint.action == "labeled"
        case "pull_request_review":
            scope.ci_or_reviews = True
            if hint.body_edited and hint.review_id:
                scope.edited_posts.add(("review", hint.review_id))
            elif hint.number:
                scope.reviewed_pulls.add(hint.number)
        case "issue_comment" if hint.comment_id and hint.sender_login != app.login:
            if hint.action == "created":
                scope.comments.add(hint.comment_id)
            elif hint.action == "edited":
                scope.edited_posts.add(("comment", hint.comment_id))
        case "issues" if hint.number:
            scope.issues.add(hint.number)
            scope.issue_states |= {hint.number} if hint.action in _ISSUE_STATE_ACTIONS else set()
