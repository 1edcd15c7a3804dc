"""The fields of GitHub's GraphQL API that are served, each of one post."""

import re

from bot.sandbox.access import can_see
from bot.sandbox.hub import Hub
from bot.sandbox.protection import by_writer
from bot.sandbox.refusals import Refusal
from bot.sandbox.routing import Fields
from bot.sandbox.shapes.accounts import node_id, stamp
from bot.sandbox.state import Caller, Comment, Json, Pull, Repo, Review

_CAN_PUSH = "query($id:ID!){node(id:$id){...onPullRequestReview{authorCanPushToRepository}}}"
_LAST_EDIT = "query($id:ID!){node(id:$id){...onComment{lastEditedAteditor{login}}}}"


def answer(hub: Hub, caller: Caller, body: Fields) -> Json:
    if caller.account is None:
        raise Refusal(401, "Requires authentication")
    query = re.sub(r"\s", "", body.text("query"))
    if query not in (_CAN_PUSH, _LAST_EDIT):
        return {"errors": [{"message": "The sandbox does not serve this query."}]}
    wanted = Fields(body.get("variables", dict)).text("id")
    for repo in hub.repos.values():
        if can_see(hub, caller, repo) and (post := _post(repo, wanted)):
            return {"data": {"node": _can_push(repo, post) if query == _CAN_PUSH else _edit(post)}}
    missing = {"type": "NOT_FOUND", "message": f"Could not resolve to a node with id '{wanted}'"}
    return {"data": {"node": None}, "errors": [missing]}


def _post(repo: Repo, wanted: str) -> Comment | Review | Pull | None:
    for pull in repo.issues.values():
        if isinstance(pull, Pull) and node_id("PullRequest", pull.id) == wanted:
            return pull
        for review in pull.reviews if isinstance(pull, Pull) else ():
            if node_id("PullRequestReview", review.id) == wanted:
                return review
    comments = repo.comments.values()
    return next((it for it in comments if node_id("IssueComment", it.id) == wanted), None)


def _can_push(repo: Repo, post: Comment | Review | Pull) -> Json:
    return {"authorCanPushToRepository": by_writer(repo, post)} if isinstance(post, Review) else {}


def _edit(post: Comment | Review | Pull) -> Json:
    if post.last_edit is None:
        return {"lastEditedAt": None, "editor": None}
    editor, at = post.last_edit
    return {"lastEditedAt": stamp(at), "editor": {"login": editor.login}}
