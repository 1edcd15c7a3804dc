"""What a batch of hints asks for. Their order, and any repeats, make no difference."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from bot.github.apps import App
from bot.store.command_posts import PostKey
from bot.store.copies.repo_copies import RepoCopy
from bot.store.hints import Delivery, WebhookHint
from bot.work.refresh.post_versions import versions_from_webhooks
from rules.keys import Sha


@dataclass(slots=True)
class RefreshScope:
    sweep: bool = False
    installations: set[int] = field(default_factory=set)
    """Those that may have gained or lost this repository."""
    repository: bool = False
    branches: bool = False
    comments: set[int] = field(default_factory=set)
    pulls: set[int] = field(default_factory=set)
    heads: dict[int, set[Sha]] = field(default_factory=dict)
    """The new heads that were announced for each pull request."""
    reviews: set[int] = field(default_factory=set)
    issues: set[int] = field(default_factory=set)
    # The rest is what only a webhook tells.
    pushers: dict[tuple[str, Sha], str] = field(default_factory=dict)
    edited_posts: set[PostKey] = field(default_factory=set)
    """Those that held no command, before or after."""
    commands: dict[PostKey, list[Delivery]] = field(default_factory=dict)
    """The deliveries of each post that may hold a command. They wait until it is stored."""
    edited_after_merge: set[int] = field(default_factory=set)
    reruns: set[Sha] = field(default_factory=set)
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
        if note := _BY_EVENT.get(delivery.event):
            note(scope, hint, app)
    for post, versions in versions_from_webhooks(deliveries, app.login).items():
        if versions.texts:
            scope.commands[post] = versions.deliveries
            scope.edited_posts.discard(post)
            if post[0] == "comment":
                scope.comments.add(post[1])
            else:
                scope.reviews.add(versions.number)
    return scope


def _branch(scope: RefreshScope, hint: WebhookHint, app: App) -> None:
    scope.branches = True


def _push(scope: RefreshScope, hint: WebhookHint, app: App) -> None:
    if hint.ref and hint.ref.startswith("refs/heads/"):
        scope.branches = True
        if hint.head_sha and hint.sender_login:
            scope.pushers[hint.ref.removeprefix("refs/heads/"), hint.head_sha] = hint.sender_login


def _pull(scope: RefreshScope, hint: WebhookHint, app: App) -> None:
    if hint.number:
        scope.pulls.add(hint.number)
        if hint.action in ("opened", "synchronize") and hint.head_sha:
            scope.heads.setdefault(hint.number, set()).add(hint.head_sha)
        if hint.body_edited and hint.merged:
            scope.edited_after_merge.add(hint.number)


def _review(scope: RefreshScope, hint: WebhookHint, app: App) -> None:
    scope.ci_or_reviews = True
    if hint.body_edited and hint.review_id:
        scope.edited_posts.add(("review", hint.review_id))
    elif hint.number:
        scope.reviews.add(hint.number)


def _comment(scope: RefreshScope, hint: WebhookHint, app: App) -> None:
    if hint.sender_login == app.login:
        return
    if hint.action == "created" and hint.comment_id:
        scope.comments.add(hint.comment_id)
    elif hint.action == "edited" and hint.comment_id:
        scope.edited_posts.add(("comment", hint.comment_id))


def _issue(scope: RefreshScope, hint: WebhookHint, app: App) -> None:
    if hint.number:
        scope.issues.add(hint.number)


def _check(scope: RefreshScope, hint: WebhookHint, app: App) -> None:
    if hint.app_id != app.id:
        scope.ci_or_reviews = True
    elif hint.action in ("rerequested", "requested_action") and hint.head_sha:
        scope.reruns.add(hint.head_sha)


def _repository(scope: RefreshScope, hint: WebhookHint, app: App) -> None:
    scope.repository = True


def _access(scope: RefreshScope, hint: WebhookHint, app: App) -> None:
    scope.access = True


_BY_EVENT = {
    "push": _push,
    "merge_group": _branch,
    "pull_request": _pull,
    "pull_request_review": _review,
    "issue_comment": _comment,
    "issues": _issue,
    "check_run": _check,
    "check_suite": _check,
    "status": _check,
    "repository": _repository,
    # These need the organization's Members permission, so they come only if an operator adds it.
    "member": _access,
    "team": _access,
    "team_add": _access,
}
