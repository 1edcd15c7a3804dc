"""GitHub's own merge queue. It tests one pull request at a time."""

from bot.sandbox import events, merging, pushes
from bot.sandbox.hub import Hub, Trigger
from bot.sandbox.protection import merge_violation, policies, queue_settings, unmet_checks
from bot.sandbox.refusals import Refusal
from bot.sandbox.shapes import commits
from bot.sandbox.state import HEADS, Account, Pull, Queued, Repo


def enqueue(hub: Hub, pull: Pull, actor: Account) -> Queued:
    repo = pull.repo
    if (settings := queue_settings(repo, pull.base_ref)) is None:
        raise Refusal(405, f"{pull.base_ref} has no merge queue")
    method = settings.get("merge_method", "MERGE").lower()
    if violation := merge_violation(pull, pull.base_ref, method, None, queueing=True):
        raise Refusal(405, violation.summary)
    entry = Queued(pull, pull.head_sha, method, actor)
    repo.merge_queue.append(entry)
    events.changed(hub, pull, "enqueued", actor)
    _advance(hub, repo)
    return entry


def wake(hub: Hub, repo: Repo) -> None:
    if repo.merge_queue:
        hub.later(lambda: _advance(hub, repo))


def _advance(hub: Hub, repo: Repo) -> None:
    fronts = {entry.pull.base_ref: entry for entry in reversed(repo.merge_queue)}
    for base, entry in fronts.items():
        if entry.pull.closed_at or entry.pull.head_sha != entry.head:
            _leave(hub, entry, "MANUAL")
        elif entry.onto != repo.tip(base):
            _destroy(hub, entry, "invalidated")
            _build(hub, entry)
        elif not (unmet := _unmet(entry)):
            merging.land(hub, entry.pull, entry.commit, entry.actor, "merge_queue_merge")
            _leave(hub, entry, "MERGE")
        elif any(line.endswith("failing.") for line in unmet):
            _leave(hub, entry, "CI_FAILURE")


def _unmet(entry: Queued) -> list[str]:
    repo = entry.pull.repo
    return [
        line
        for policy in policies(repo, entry.pull.base_ref, None, merging=True)
        for line in unmet_checks(repo, entry.commit, policy.rules.get("required_status_checks", {}))
    ]


def _build(hub: Hub, entry: Queued) -> None:
    pull, repo = entry.pull, entry.pull.repo
    onto = repo.branches[pull.base_ref]
    try:
        commit = merging.build(hub, pull, onto, merging.MergeRequest(entry.method), entry.actor)
    except Refusal:
        _leave(hub, entry, "MERGE_CONFLICT")
        return
    entry.onto, entry.commit = onto, commit
    pushes.move(hub, repo, HEADS + entry.branch, commit, entry.actor)
    _announce(hub, entry, "checks_requested")
    hub.trigger(Trigger("merge_group", repo, entry.branch, commit, entry.actor, pull.base_ref))


def _announce(hub: Hub, entry: Queued, action: str, **more: str) -> None:
    repo = entry.pull.repo
    group = {
        "head_sha": entry.commit,
        "head_ref": HEADS + entry.branch,
        "base_sha": entry.onto,
        "base_ref": HEADS + entry.pull.base_ref,
        "head_commit": commits.simple(repo.git.commit(entry.commit)),
    }
    events.emit(hub, f"merge_group.{action}", repo, entry.actor, {"merge_group": group, **more})


def _destroy(hub: Hub, entry: Queued, reason: str) -> None:
    if entry.onto:
        _announce(hub, entry, "destroyed", reason=reason)
        pushes.move(hub, entry.pull.repo, HEADS + entry.branch, None, entry.actor)
        entry.onto = ""


def _leave(hub: Hub, entry: Queued, reason: str) -> None:
    entry.pull.repo.merge_queue.remove(entry)
    _destroy(hub, entry, "merged" if reason == "MERGE" else "dequeued")
    events.changed(hub, entry.pull, "dequeued", entry.actor, reason=reason)
    wake(hub, entry.pull.repo)
