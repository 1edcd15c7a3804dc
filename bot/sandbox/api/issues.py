"""Issues, comments, reactions and labels."""

from collections.abc import Iterable
from functools import partial
from typing import TypeVar

from bot.sandbox import events, pulls
from bot.sandbox.refusals import Refusal, invalid, not_found
from bot.sandbox.routing import LONGEST_BODY, Call, Fields, Reply, route
from bot.sandbox.shapes import issues
from bot.sandbox.shapes.accounts import user
from bot.sandbox.state import Account, Comment, Issue, IssueEvent, Json, Label, Reaction

READ, WRITE = "issues|pull_requests:read", "issues|pull_requests:write"
LONGEST_TITLE = 256
LONGEST_LABEL = 50
MOST_COMMENTS = 2500
_REASONS = ("completed", "not_planned", "duplicate", "reopened")

Dated = TypeVar("Dated", bound=Issue | Comment)


def ordered(call: Call, items: Iterable[Dated], direction: str) -> list[Dated]:
    by_update = call.query.get("sort") == "updated"
    return sorted(
        items,
        key=lambda item: (item.updated_at if by_update else item.created_at, item.id),
        reverse=call.query.get("direction", direction) == "desc",
    )


def _since(call: Call, items: Iterable[Dated]) -> list[Dated]:
    since = Fields(call.query).time("since")
    return [item for item in items if since is None or item.updated_at >= since]


def check_may_edit(call: Call, author: Account) -> None:
    is_another = call.caller.is_person and call.actor is not author
    if is_another and not call.repo.grants(call.actor, "write"):
        raise Refusal(403, "Must have write access to repository")


def _title(call: Call) -> str:
    text: str = call.body.text("title", longest=LONGEST_TITLE)
    if not text.strip():
        raise invalid("Issue", "title", "title can't be blank")
    return text


def opening(call: Call) -> Json:
    """The fields with which an issue and a pull request alike begin."""
    return {
        "id": call.hub.next_id(),
        "repo": call.repo,
        "number": call.repo.last_number + 1,
        "user": call.actor,
        "title": _title(call),
        "body": call.body.text("body", None, LONGEST_BODY) or None,
        **dict.fromkeys(("created_at", "updated_at"), call.hub.now()),
    }


def edit(call: Call, issue: Issue) -> None:
    """Change the title, the description and the state, as far as the request names them."""
    wanted: Json = {"title": _title(call)} if "title" in call.body else {}
    if "body" in call.body:
        wanted["body"] = call.body.text("body", None, LONGEST_BODY) or None
    state = call.body.choice("state", ("open", "closed"), None)
    reason = call.body.choice("state_reason", _REASONS, None)
    if state == "open":
        pulls.reopen(call.hub, issue, call.actor)
    changes = {}
    for name, value in wanted.items():
        if value != getattr(issue, name):
            changes[name] = {"from": getattr(issue, name) or ""}
            setattr(issue, name, value)
    if "body" in changes:
        issue.last_edit = call.actor, call.hub.now()
    if changes:
        events.changed(call.hub, issue, "edited", call.actor, changes=changes)
    if state == "closed":
        pulls.close(call.hub, issue, call.actor, reason or "completed")


@route("GET ~/issues", READ)
def list_issues(call: Call) -> Reply:
    labels = set(filter(None, call.query.get("labels", "").lower().split(",")))
    found = [
        issue
        for issue in _since(call, call.repo.issues.values())
        if call.query.get("state", "open") in ("all", issue.state)
        and call.query.get("creator") in (None, issue.user.login)
        and labels <= {label.name.lower() for label in issue.labels}
    ]
    return call.page(ordered(call, found, "desc"), issues.issue)


@route("POST ~/issues", "issues:write", role="read")
def create_issue(call: Call) -> Reply:
    hub, repo = call.hub, call.repo
    if not repo.options["has_issues"]:
        raise Refusal(410, "Issues are disabled for this repo")
    labels = _label_names(call)
    issue = Issue(**opening(call))
    repo.last_number, repo.issues[issue.number] = issue.number, issue
    events.changed(hub, issue, "opened", call.actor)
    _offer_labels(call, issue, labels)
    return Reply(201, issues.issue(issue))


@route("GET ~/issues/{issue_number}", READ)
def get_issue(call: Call) -> Json:
    return issues.full_issue(call.issue)


@route("PATCH ~/issues/{issue_number}", WRITE, role="read")
def update_issue(call: Call) -> Json:
    check_may_edit(call, call.issue.user)
    labels = _label_names(call)
    edit(call, call.issue)
    if "labels" in call.body:
        _offer_labels(call, call.issue, labels)
    return issues.issue(call.issue)


def _comment_body(call: Call) -> str:
    body: str = call.body.text("body", longest=LONGEST_BODY)
    if not body.strip():
        raise invalid("IssueComment", "body", "Body cannot be blank")
    return body


def _announce(call: Call, comment: Comment, action: str, **more: object) -> None:
    comment.issue.updated_at = call.hub.now()
    payload = {"issue": issues.issue(comment.issue), "comment": issues.comment(comment), **more}
    events.emit(call.hub, f"issue_comment.{action}", call.repo, call.actor, payload)


@route("GET ~/issues/comments", READ)
def list_repo_comments(call: Call) -> Reply:
    found = _since(call, call.repo.comments.values())
    # Without `sort`, GitHub ignores `direction`.
    return call.page(
        ordered(call, found, "desc") if "sort" in call.query else found, issues.comment
    )


@route("GET ~/issues/{issue_number}/comments", READ)
def list_comments(call: Call) -> Reply:
    return call.page(_since(call, call.issue.comments), issues.comment)


@route("POST ~/issues/{issue_number}/comments", WRITE, role="read")
def create_comment(call: Call) -> Reply:
    issue, body, now = call.issue, _comment_body(call), call.hub.now()
    if len(issue.comments) >= MOST_COMMENTS:
        raise Refusal(
            403, f"Commenting is disabled on issues with more than {MOST_COMMENTS} comments"
        )
    comment = Comment(call.hub.next_id(), issue, call.actor, call.caller.app, body, now, now)
    issue.comments.append(comment)
    call.repo.comments[comment.id] = comment
    _announce(call, comment, "created")
    return Reply(201, issues.comment(comment))


@route("GET ~/issues/comments/{comment_id}", READ)
def get_comment(call: Call) -> Json:
    return issues.comment(call.find(call.repo.comments, "comment_id"))


@route("PATCH ~/issues/comments/{comment_id}", WRITE, role="read")
def update_comment(call: Call) -> Json:
    comment = call.find(call.repo.comments, "comment_id")
    check_may_edit(call, comment.user)
    former, comment.body, comment.updated_at = comment.body, _comment_body(call), call.hub.now()
    comment.last_edit = call.actor, call.hub.now()
    _announce(call, comment, "edited", changes={"body": {"from": former}})
    return issues.comment(comment)


@route("DELETE ~/issues/comments/{comment_id}", WRITE, role="read")
def delete_comment(call: Call) -> None:
    comment = call.find(call.repo.comments, "comment_id")
    check_may_edit(call, comment.user)
    comment.issue.comments.remove(comment)
    del call.repo.comments[comment.id]
    _announce(call, comment, "deleted")


def _reactions(call: Call) -> list[Reaction]:
    if "comment_id" in call.args:
        return call.find(call.repo.comments, "comment_id").reactions
    return call.issue.reactions


@route("GET ~/issues/comments/{comment_id}/reactions", READ)
@route("GET ~/issues/{issue_number}/reactions", READ)
def list_reactions(call: Call) -> Reply:
    found = [each for each in _reactions(call) if call.query.get("content") in (None, each.content)]
    return call.page(found, issues.reaction)


@route("POST ~/issues/comments/{comment_id}/reactions", WRITE, role="read")
@route("POST ~/issues/{issue_number}/reactions", WRITE, role="read")
def create_reaction(call: Call) -> Reply:
    given, content = _reactions(call), call.body.choice("content", issues.REACTIONS)
    for reaction in given:
        if (reaction.user, reaction.content) == (call.actor, content):
            return Reply(200, issues.reaction(reaction))
    given.append(Reaction(call.hub.next_id(), call.actor, content, call.hub.now()))
    return Reply(201, issues.reaction(given[-1]))


@route("DELETE ~/issues/comments/{comment_id}/reactions/{reaction_id}", WRITE, role="read")
def delete_reaction(call: Call) -> None:
    own = {each.id: each for each in _reactions(call) if each.user is call.actor}
    _reactions(call).remove(call.find(own, "reaction_id"))


def _label_names(call: Call) -> list[str]:
    body = Fields({"labels": call.json}) if isinstance(call.json, list) else call.body
    given = (
        each if isinstance(each, dict) else {"name": each} for each in body.get("labels", list, [])
    )
    return [Fields(each).text("name", longest=LONGEST_LABEL) for each in given]


def _offer_labels(call: Call, issue: Issue, names: list[str]) -> None:
    """Labels from someone who may not set them are dropped without a word."""
    if not call.caller.is_person or call.repo.grants(call.actor, "triage"):
        _set_labels(call, issue, names)


def _set_labels(call: Call, issue: Issue, names: list[str]) -> list[Json]:
    hub, repo = call.hub, call.repo
    wanted = [repo.labels.setdefault(n.lower(), Label(hub.next_id(), n)) for n in names]
    for label in dict.fromkeys(issue.labels + wanted):
        if (label in wanted) != (label in issue.labels):
            (issue.labels.append if label in wanted else issue.labels.remove)(label)
            action = "labeled" if label in wanted else "unlabeled"
            by, now = call.actor, hub.now()
            noted = IssueEvent(id=hub.next_id(), event=action, actor=by, at=now, label=label)
            issue.events.append(noted)
            events.changed(hub, issue, action, by, label=issues.label(repo, label))
    return [issues.label(repo, label) for label in issue.labels]


@route("POST ~/issues/{issue_number}/assignees", WRITE, role="triage")
def add_assignees(call: Call) -> Reply:
    """Whoever has no role in the repository and no part in the thread is passed over."""
    issue = call.issue
    involved = [issue.user, *(comment.user for comment in issue.comments)]
    for login in call.body.get("assignees", list, []):
        account = call.hub.accounts.get(str(login).lower())
        allowed = account in involved or call.repo.grants(account, "triage")
        if account and allowed and account not in issue.assignees:
            issue.assignees.append(account)
            events.changed(call.hub, issue, "assigned", call.actor, assignee=user(account))
    return Reply(201, issues.issue(issue))


@route("GET ~/issues/{issue_number}/events", READ)
def list_issue_events(call: Call) -> Reply:
    """Only closing, reopening, labels, and changes of base."""
    return call.page(call.issue.events, partial(issues.event, call.repo))


@route("GET ~/issues/{issue_number}/labels", READ)
def list_issue_labels(call: Call) -> Reply:
    return call.page(call.issue.labels, partial(issues.label, call.repo))


@route("POST ~/issues/{issue_number}/labels", WRITE, role="triage")
def add_labels(call: Call) -> list[Json]:
    held = [label.name for label in call.issue.labels]
    return _set_labels(call, call.issue, held + _label_names(call))


@route("PUT ~/issues/{issue_number}/labels", WRITE, role="triage")
def set_labels(call: Call) -> list[Json]:
    return _set_labels(call, call.issue, _label_names(call))


@route("DELETE ~/issues/{issue_number}/labels/{name}", WRITE, role="triage")
def remove_label(call: Call) -> list[Json]:
    held = {label.name.lower() for label in call.issue.labels}
    if call.args["name"].lower() not in held:
        raise not_found("Label does not exist")
    return _set_labels(call, call.issue, list(held - {call.args["name"].lower()}))


@route("GET ~/labels", READ)
def list_labels(call: Call) -> Reply:
    return call.page(list(call.repo.labels.values()), partial(issues.label, call.repo))


@route("POST ~/labels", WRITE)
def create_label(call: Call) -> Reply:
    body, name = call.body, call.body.text("name", longest=LONGEST_LABEL)
    if name.lower() in call.repo.labels:
        error = {"resource": "Label", "field": "name", "code": "already_exists"}
        raise Refusal(422, "Validation Failed", [error])
    color, description = body.text("color", "ededed"), body.text("description", None, 100)
    label = call.repo.labels[name.lower()] = Label(call.hub.next_id(), name, color, description)
    return Reply(201, issues.label(call.repo, label))
