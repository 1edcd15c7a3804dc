"""Pull requests and their reviews."""

from functools import partial

from bot.sandbox import merging, pulls
from bot.sandbox.api.issues import check_may_edit, edit, opening, ordered
from bot.sandbox.protection import merge_violation, metadata_violation
from bot.sandbox.refusals import Refusal, invalid, not_found
from bot.sandbox.routing import LONGEST_BODY, Call, Reply, route
from bot.sandbox.shapes import commits, issues
from bot.sandbox.state import Json, Pull, Repo, Review

READ, WRITE = "pull_requests:read", "pull_requests:write"
MOST_FILES = 3000
MOST_COMMITS = 250
VERDICTS = {"APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED", "COMMENT": "COMMENTED"}


def _all(repo: Repo) -> list[Pull]:
    return [issue for issue in repo.issues.values() if isinstance(issue, Pull)]


@route("GET ~/pulls", READ)
def list_pulls(call: Call) -> Reply:
    head = call.query.get("head", "")
    found = [
        pull
        for pull in _all(call.repo)
        if call.query.get("state", "open") in ("all", pull.state)
        and call.query.get("base") in (None, pull.base_ref)
        # GitHub ignores a `head` that names no owner.
        and (":" not in head or head == f"{pull.head_repo.owner.login}:{pull.head_ref}")
    ]
    direction = "desc" if call.query.get("sort", "created") == "created" else "asc"
    return call.page(ordered(call, found, direction), issues.listed_pull)


@route("GET ~/commits/{commit_sha}/pulls", READ)
def list_pulls_of_commit(call: Call) -> Reply:
    sha, git = call.commit(call.args["commit_sha"]), call.repo.git
    found = [
        pull
        for pull in _all(call.repo)
        if (pull.merged_by or not pull.closed_at)
        and sha
        in (pull.merge_commit, *(c.sha for c in git.between([pull.base_sha], pull.head_sha)))
    ]
    return call.page(found, issues.listed_pull)


def _head(call: Call) -> tuple[Repo, str]:
    owner, _, branch = call.body.text("head").rpartition(":")
    if owner.lower() in ("", call.repo.owner.login.lower()):
        return call.repo, branch
    for repo in call.hub.repos.values():
        if repo.git is call.repo.git and repo.owner.login.lower() == owner.lower():
            return repo, branch
    raise invalid("PullRequest", "head")


@route("POST ~/pulls", WRITE, role="read")
def create_pull(call: Call) -> Reply:
    hub, repo, base = call.hub, call.repo, call.body.text("base")
    head_repo, head = _head(call)
    base_sha, head_sha = pulls.check_comparable(repo, base, head_repo, head)
    pull = Pull(
        **opening(call),
        head_repo=head_repo,
        head_ref=head,
        head_sha=head_sha,
        base_ref=base,
        base_sha=base_sha,
        last_pusher=call.actor,
        draft=call.body.get("draft", bool, False),
    )
    repo.last_number, repo.issues[pull.number] = pull.number, pull
    pulls.publish(hub, pull, "opened", call.actor)
    return Reply(201, issues.pull(pull))


@route("GET ~/pulls/{pull_number}", READ)
def get_pull(call: Call) -> Json:
    """Asking starts the test merge, so the first answer after a change is `mergeable: null`."""
    pull = call.pull
    if pull.mergeability_asked:
        merging.work_out_test_merge(call.hub, pull)
    pull.mergeability_asked = True
    shown = issues.pull(pull)
    if shown["mergeable"] and merge_violation(pull, pull.base_ref, "squash", None):
        shown["mergeable_state"] = "blocked"
    return shown


@route("PATCH ~/pulls/{pull_number}", WRITE, role="read")
def update_pull(call: Call) -> Json:
    pull, base = call.pull, call.body.text("base", call.pull.base_ref)
    check_may_edit(call, pull.user)
    if base != pull.base_ref:
        if pull.closed_at:
            reason = "Cannot change the base branch of a closed pull request."
            raise invalid("PullRequest", "base", reason)
        if pull.stack:
            reason = "Cannot change the base branch because the pull request is part of a stack."
            raise invalid("PullRequest", "base", reason)
        pulls.check_comparable(call.repo, base, pull.head_repo, pull.head_ref)
        pulls.retarget(call.hub, pull, base, call.actor)
    edit(call, pull)
    return issues.pull(pull)


@route("GET ~/pulls/{pull_number}/commits", READ)
def list_commits(call: Call) -> Reply:
    own = call.repo.git.between([call.pull.base_sha], call.pull.head_sha)
    return call.page(own[:MOST_COMMITS], partial(commits.commit, call.repo))


@route("GET ~/pulls/{pull_number}/files", READ)
def list_files(call: Call) -> Reply:
    git, head = call.repo.git, call.pull.head_sha
    changes = git.changes(git.merge_base(call.pull.base_sha, head), head)
    return call.page(changes[:MOST_FILES], partial(commits.file_change, call.repo, head))


@route("GET ~/pulls/{pull_number}/merge", READ)
def check_merged(call: Call) -> None:
    if not call.pull.merged_by:
        raise not_found()


def merge_request(call: Call) -> merging.MergeRequest:
    return merging.MergeRequest(
        call.body.choice("merge_method", merging.METHODS, "merge"),
        *(call.body.text(name, None) for name in ("sha", "commit_title", "commit_message")),
    )


@route("PUT ~/pulls/{pull_number}/merge", "contents:write")
def merge_pull(call: Call) -> Json:
    hub, pull, request = call.hub, call.pull, merge_request(call)
    if pull.stack:
        raise Refusal(405, "A stacked pull request must be merged with the asynchronous merge API.")
    merging.check_mergeable(hub, pull, pull.base_ref, request, call.caller)
    commit = merging.build(hub, pull, call.repo.branches[pull.base_ref], request, call.actor)
    if violation := metadata_violation(call.repo, pull.base_ref, commit, call.caller):
        raise Refusal(405, violation.summary)
    merging.land(hub, pull, commit, call.actor)
    return {"sha": commit, "merged": True, "message": "Pull Request successfully merged"}


def _review(call: Call) -> Review:
    return call.find({review.id: review for review in call.pull.reviews}, "review_id")


@route("GET ~/pulls/{pull_number}/reviews", READ)
def list_reviews(call: Call) -> Reply:
    return call.page(call.pull.reviews, partial(issues.review, call.pull))


@route("GET ~/pulls/{pull_number}/comments", READ)
def list_review_comments(call: Call) -> Reply:
    """Nobody can comment on a line here, so there are none."""
    return call.page(call.pull.reviews[:0], partial(issues.review, call.pull))


@route("GET ~/pulls/{pull_number}/reviews/{review_id}", READ)
def get_review(call: Call) -> Json:
    return issues.review(call.pull, _review(call))


@route("POST ~/pulls/{pull_number}/reviews", WRITE, role="read")
def create_review(call: Call) -> Json:
    hub, pull = call.hub, call.pull
    state = VERDICTS[call.body.choice("event", VERDICTS)]
    body = call.body.text("body", "", LONGEST_BODY)
    if state != "COMMENTED" and call.actor is pull.user:
        verb = "approve" if state == "APPROVED" else "request changes on"
        raise Refusal(422, f"Review Can not {verb} your own pull request")
    if state != "APPROVED" and not body:
        raise Refusal(422, "Review body is required")
    commit = call.commit(call.body.text("commit_id", pull.head_sha))
    review = Review(
        hub.next_id(), call.actor, state, body, commit, hub.now(), call.caller.installation
    )
    pull.reviews.append(review)
    pulls.announce_review(hub, pull, review, "submitted", call.actor)
    return issues.review(pull, review)


@route("PUT ~/pulls/{pull_number}/reviews/{review_id}", WRITE, role="read")
def update_review(call: Call) -> Json:
    review = _review(call)
    check_may_edit(call, review.user)
    changes = {"body": {"from": review.body}}
    review.body = call.body.text("body", longest=LONGEST_BODY)
    review.last_edit = call.actor, call.hub.now()
    pulls.announce_review(call.hub, call.pull, review, "edited", call.actor, changes=changes)
    return issues.review(call.pull, review)


@route("PUT ~/pulls/{pull_number}/reviews/{review_id}/dismissals", WRITE)
def dismiss_review(call: Call) -> Json:
    review = _review(call)
    if not call.body.text("message") or review.state in ("COMMENTED", "DISMISSED"):
        raise Refusal(422, f"Can not dismiss a {review.state.lower()} pull request review")
    pulls.dismiss(call.hub, call.pull, review, call.actor)
    return issues.review(call.pull, review)
