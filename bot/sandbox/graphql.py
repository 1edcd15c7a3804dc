"""The one field of GitHub's GraphQL API that is served: whether a review's author can push."""

import re

from bot.sandbox.access import can_see
from bot.sandbox.hub import Hub
from bot.sandbox.protection import by_writer
from bot.sandbox.refusals import Refusal
from bot.sandbox.routing import Fields
from bot.sandbox.shapes.accounts import node_id
from bot.sandbox.state import Caller, Json, Pull

_QUERY = "query($id:ID!){node(id:$id){...onPullRequestReview{authorCanPushToRepository}}}"


def answer(hub: Hub, caller: Caller, body: Fields) -> Json:
    if caller.account is None:
        raise Refusal(401, "Requires authentication")
    if re.sub(r"\s", "", body.text("query")) != _QUERY:
        return {"errors": [{"message": "The sandbox does not serve this query."}]}
    wanted = Fields(body.get("variables", dict)).text("id")
    for repo in hub.repos.values():
        for pull in repo.issues.values() if can_see(hub, caller, repo) else ():
            for review in pull.reviews if isinstance(pull, Pull) else ():
                if node_id("PullRequestReview", review.id) == wanted:
                    return {
                        "data": {"node": {"authorCanPushToRepository": by_writer(repo, review)}}
                    }
    missing = {"type": "NOT_FOUND", "message": f"Could not resolve to a node with id '{wanted}'"}
    return {"data": {"node": None}, "errors": [missing]}
