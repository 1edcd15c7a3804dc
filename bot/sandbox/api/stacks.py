"""Native stacks, and the asynchronous merge that lands them."""

import itertools
import uuid
from datetime import timedelta

from bot.sandbox import events, merge_queue, merging, pulls, pushes
from bot.sandbox.api.pulls import READ, WRITE, merge_request
from bot.sandbox.protection import queue_settings
from bot.sandbox.refusals import Refusal, invalid, not_found
from bot.sandbox.routing import Call, Reply, route
from bot.sandbox.shapes import accounts, issues
from bot.sandbox.state import HEADS, AsyncMerge, Json, Pull, Stack

RESULT_LIFE = timedelta(hours=24)
ENQUEUED = {"status": "enqueued", "details": {"message": "Pull request is in the merge queue."}}


def _member(pull: Pull, whole: bool) -> Json:
    shown = issues.listed_pull(pull)
    short = {key: shown[key] for key in ("number", "state", "draft", "merged_at")}
    if not whole:
        return short | {"head": {"ref": pull.head_ref, "sha": pull.head_sha}}
    more = {key: shown[key] for key in ("node_id", "title", "user", "html_url")}
    return issues.minimal_pull(pull) | short | more


def _stack(stack: Stack, whole: bool = True) -> Json:
    return {
        **accounts.ids("Stack", stack.id),
        "number": stack.number,
        "url": f"{stack.pulls[0].repo.url}/stacks/{stack.number}",
        "base": {"ref": stack.base_ref},
        "open": any(not pull.closed_at for pull in stack.pulls),
        "created_at": accounts.stamp(stack.created_at),
        "pull_requests": [_member(pull, whole) for pull in stack.pulls],
    }


@route("POST ~/stacks", WRITE)
def create_stack(call: Call) -> Reply:
    hub, repo, numbers = call.hub, call.repo, call.body.each("pull_requests", int)
    members = [repo.open_pulls[number] for number in numbers if number in repo.open_pulls]
    if (
        len(members) != len(numbers)
        or len(members) < 2
        or any(pull.stack or pull.head_repo is not repo for pull in members)
        or any(upper.base_ref != lower.head_ref for lower, upper in itertools.pairwise(members))
    ):
        raise invalid("Stack", "pull_requests", "Each must be open, and based on the one before.")
    repo.last_number += 1
    stack = Stack(hub.next_id(), repo.last_number, members[0].base_ref, members, hub.now())
    repo.stacks[stack.number] = stack
    for pull in members:
        pull.stack = stack
        events.changed(hub, pull, "stacked", call.actor, **issues.stack_place(pull))
    return Reply(201, _stack(stack))


@route("GET ~/stacks", READ)
def list_stacks(call: Call) -> Reply:
    found = [
        stack
        for stack in call.repo.stacks.values()
        if call.query.get("pull_request") in (None, *(str(pull.number) for pull in stack.pulls))
    ]
    return call.page(found, lambda stack: _stack(stack, whole=False))


@route("GET ~/stacks/{stack_number}", READ)
def get_stack(call: Call) -> Json:
    return _stack(call.find(call.repo.stacks, "stack_number"))


def _failed(message: str) -> Json:
    return {"status": "failed", "details": {"message": message}}


def _merged(pull: Pull) -> Json:
    return {"status": "merged", "details": {"message": "Merged.", "sha": pull.merge_commit}}


@route("PUT ~/pulls/{pull_number}/merge-async", "contents:write")
def merge_async(call: Call) -> Reply:
    repo, pull, request = call.repo, call.pull, merge_request(call)
    action = call.body.choice("merge_action", ("default", "direct_merge", "merge_queue"), "default")
    if pull.merged_by:
        return Reply(200, _merged(pull))
    if any(entry.pull is pull for entry in repo.merge_queue):
        return Reply(200, ENQUEUED)
    if pull.closed_at or pull.draft:
        return Reply(400, _failed(f"Pull request is {'closed' if pull.closed_at else 'a draft'}."))
    for earlier in repo.async_merges.values():
        if earlier.pull is pull and earlier.result["status"] == "pending":
            return Reply(409, earlier.result)
    key = str(uuid.uuid4())
    details = {
        "message": "Merge request enqueued.",
        "uuid": key,
        "merge_method": call.body.text("merge_method", "default"),
        "merge_action": action,
        "expected_head_sha": request.sha or pull.head_sha,
        "bypass_rules": call.body.get("bypass_rules", bool, False),
    }
    asked = AsyncMerge(pull, call.hub.now(), {"status": "pending", "details": details})
    repo.async_merges[key] = asked

    def run() -> None:
        try:
            asked.result = _merge(call, details)
        except Refusal as refusal:
            asked.result = _failed(refusal.message)

    call.hub.later(run)
    return Reply(202, asked.result)


@route("GET ~/pulls/{pull_number}/merge-async/{uuid}", "contents:read")
def get_merge_result(call: Call) -> Json:
    asked = call.repo.async_merges.get(call.args["uuid"])
    if not asked or asked.pull is not call.pull or asked.asked_at + RESULT_LIFE < call.hub.now():
        raise not_found()
    return asked.result


def _merge(call: Call, details: Json) -> Json:
    """Merge the pull request with all that is open below it in its stack, or nothing."""
    hub, pull, request = call.hub, call.pull, merge_request(call)
    if details["expected_head_sha"] != pull.head_sha:
        raise Refusal(409, "Head branch was modified. Review and try the merge again.")
    base = pull.stack.base_ref if pull.stack else pull.base_ref
    has_queue = queue_settings(call.repo, base) is not None
    if details["merge_action"] == "merge_queue" or (details["merge_action"], has_queue) == (
        "default",
        True,
    ):
        if pull.stack:
            raise Refusal(405, "The sandbox cannot put a stack in a merge queue.")
        merge_queue.enqueue(hub, pull, call.actor)
        return ENQUEUED
    line = [each for each in pull.stack.pulls if not each.merged_by] if pull.stack else [pull]
    if pull not in line or (tip := call.repo.tip(base)) is None:
        raise Refusal(405, merging.NOT_MERGEABLE)
    landing, rest = line[: line.index(pull) + 1], line[line.index(pull) + 1 :]
    made, below = [], None
    for each in landing:
        asked = request if each is pull else merging.MergeRequest(request.method)
        bypass = details["bypass_rules"] and not pull.stack
        merging.check_mergeable(hub, each, base, asked, call.caller, bypass=bypass)
        tip = merging.build(hub, each, tip, asked, call.actor, below)
        made.append(tip)
        below = each.head_sha
    # One update of the base, so that nobody sees part of the stack on it.
    for each in landing:
        each.merged_by = call.actor
    merging.land(hub, landing[0], made[0], call.actor, tip=tip)
    for each, commit in zip(landing[1:], made[1:], strict=True):
        pulls.mark_merged(hub, each, commit, call.actor)
    _restack(call, [each for each in rest if not each.closed_at], base, pull.head_sha)
    return _merged(pull)


def _restack(call: Call, rest: list[Pull], base: str, below: str) -> None:
    hub, onto = call.hub, call.repo.branches[base]
    if rest:
        pulls.retarget(hub, rest[0], base, call.actor)
    for pull in rest:
        try:
            onto, below = merging.rebase(hub, pull, below, onto), pull.head_sha
        except Refusal:
            return  # A conflict is left to the author.
        pushes.move(hub, call.repo, HEADS + pull.head_ref, onto, call.actor)
