"""Recording check runs and commit statuses, for the API and for scripted CI alike."""

from functools import partial

from bot.sandbox import events, merge_queue
from bot.sandbox.hub import Hub
from bot.sandbox.protection import is_protected
from bot.sandbox.shapes import checks, commits
from bot.sandbox.state import Account, App, CheckRun, Json, Repo, Status, Suite

MOST_RUNS_OF_A_NAME = 1000


def new_suite(hub: Hub, repo: Repo, app: App, sha: str, branch: str | None = None) -> Suite:
    branch = branch or next((name for name, tip in repo.branches.items() if tip == sha), None)
    suite = Suite(hub.next_id(), repo, app, sha, branch, hub.now())
    repo.suites.setdefault(sha, []).append(suite)
    return suite


def suite_of(hub: Hub, repo: Repo, app: App, sha: str) -> Suite:
    """An App has one suite for each commit. Only Actions makes more."""
    known = (s for s in repo.suites.get(sha, []) if s.app is app and not s.workflow_run)
    return next(known, None) or new_suite(hub, repo, app, sha)


def add_run(hub: Hub, run: CheckRun) -> None:
    suite = run.suite
    suite.runs.append(run)
    suite.repo.check_runs[run.id] = run
    suite.rerequested = False
    for old in [other for other in suite.runs if other.name == run.name][:-MOST_RUNS_OF_A_NAME]:
        suite.runs.remove(old)
        del suite.repo.check_runs[old.id]
    announce_run(hub, run, "created", suite.app.bot)
    if run.conclusion:
        announce_completion(hub, run)


def announce_run(hub: Hub, run: CheckRun, action: str, sender: Account, **more: object) -> None:
    shown = checks.check_run(run) | {"check_suite": checks.short_suite(run.suite)}
    only = None if action in ("created", "completed") else run.suite.app
    events.emit(
        hub, f"check_run.{action}", run.suite.repo, sender, {"check_run": shown, **more}, only
    )


def announce_suite(hub: Hub, suite: Suite, action: str, sender: Account) -> None:
    payload: Json = {"check_suite": checks.suite(suite)}
    only = None if action == "completed" else suite.app
    events.emit(hub, f"check_suite.{action}", suite.repo, sender, payload, only)


def announce_completion(hub: Hub, run: CheckRun) -> None:
    suite = run.suite
    suite.rerequested = False
    announce_run(hub, run, "completed", suite.app.bot)
    merge_queue.wake(hub, suite.repo)
    if all(other.conclusion for other in suite.latest):
        announce_suite(hub, suite, "completed", suite.app.bot)


def rerequest(hub: Hub, suite: Suite, run: CheckRun | None, sender: Account) -> None:
    """Ask the App to run one check again, or all. The suite is reset, and its runs left alone."""
    suite.rerequested = True
    if run:
        announce_run(hub, run, "rerequested", sender)
    else:
        announce_suite(hub, suite, "rerequested", sender)
    for listener in hub.on_rerequest:
        hub.later(partial(listener, [run] if run else suite.latest))


def add_status(hub: Hub, repo: Repo, sha: str, status: Status) -> None:
    repo.statuses.setdefault(sha, []).append(status)
    merge_queue.wake(hub, repo)
    shown = checks.short_status(repo, sha, status)
    del shown["node_id"], shown["url"]
    pointer = {"sha": sha, "url": f"{repo.url}/commits/{sha}"}
    payload = shown | {
        "sha": sha,
        "name": repo.full_name,
        "commit": commits.commit(repo, repo.git.commit(sha)),
        "branches": [
            {"name": name, "commit": pointer, "protected": is_protected(repo, name)}
            for name, tip in repo.branches.items()
            if tip == sha
        ][:10],
    }
    events.emit(hub, "status", repo, status.creator, payload)
