"""Check runs, their suites, workflow runs and commit statuses."""

from bot.sandbox.shapes import commits
from bot.sandbox.shapes.accounts import app, ids, stamp, user
from bot.sandbox.shapes.issues import minimal_pull
from bot.sandbox.shapes.repos import repository
from bot.sandbox.state import CheckRun, Json, Repo, Status, Suite

WORST_FIRST = (
    "action_required",
    "cancelled",
    "timed_out",
    "failure",
    "success",
    "neutral",
    "skipped",
)


def _pulls(suite: Suite) -> list[Json]:
    """GitHub names no pull request that comes from a fork."""
    return [
        minimal_pull(pull)
        for pull in suite.repo.open_pulls.values()
        if pull.head_sha == suite.sha and pull.head_repo is suite.repo
    ]


def progress(suite: Suite) -> Json:
    runs = suite.latest
    if suite.rerequested or all(run.status == "queued" for run in runs):
        return {"status": "queued", "conclusion": None}
    if any(run.status != "completed" for run in runs):
        return {"status": "in_progress", "conclusion": None}
    worst = min((run.conclusion for run in runs), key=WORST_FIRST.index)
    return {"status": "completed", "conclusion": worst}


def _outline(suite: Suite) -> Json:
    times = [run.completed_at or run.started_at for run in suite.runs]
    return {
        "head_branch": suite.branch,
        "head_sha": suite.sha,
        **progress(suite),
        "pull_requests": _pulls(suite),
        "created_at": stamp(suite.created_at),
        "updated_at": stamp(max(times, default=suite.created_at)),
    }


def short_suite(suite: Suite) -> Json:
    return {
        **ids("CheckSuite", suite.id),
        **_outline(suite),
        "url": f"{suite.repo.url}/check-suites/{suite.id}",
        "before": None,
        "after": suite.sha,
        "app": app(suite.app),
    }


def suite(known: Suite) -> Json:
    return short_suite(known) | {
        "head_commit": commits.simple(known.repo.git.commit(known.sha)),
        "latest_check_runs_count": len(known.latest),
        "check_runs_url": f"{known.repo.url}/check-suites/{known.id}/check-runs",
    }


def check_run(run: CheckRun) -> Json:
    repo = run.suite.repo
    url = f"{repo.url}/check-runs/{run.id}"
    return {
        **ids("CheckRun", run.id),
        "name": run.name,
        "head_sha": run.suite.sha,
        "external_id": run.external_id,
        "url": url,
        "html_url": f"{repo.html_url}/runs/{run.id}",
        "details_url": run.details_url or run.suite.app.homepage,
        "status": run.status,
        "conclusion": run.conclusion,
        "started_at": stamp(run.started_at),
        "completed_at": stamp(run.completed_at),
        "output": {
            **{part: run.output.get(part) for part in ("title", "summary", "text")},
            "annotations_count": len(run.annotations),
            "annotations_url": f"{url}/annotations",
        },
        "check_suite": {"id": run.suite.id},
        "app": app(run.suite.app),
        "pull_requests": _pulls(run.suite),
    }


def workflow_run(known: Suite) -> Json:
    run, repo = known.workflow_run, known.repo
    assert run
    url = f"{repo.url}/actions/runs/{run.id}"
    commit = repo.git.commit(known.sha)
    tails = ("jobs", "logs", "artifacts", "cancel", "rerun")
    return {
        **ids("WorkflowRun", run.id),
        **_outline(known),
        "name": run.name,
        "path": run.path,
        "display_title": commit.subject,
        "event": run.event,
        "run_number": run.number,
        "run_attempt": run.attempt,
        "workflow_id": run.workflow_id,
        "check_suite_id": known.id,
        "actor": user(run.actor),
        "url": url,
        "html_url": f"{repo.html_url}/actions/runs/{run.id}",
        **{f"{tail}_url": f"{url}/{tail}" for tail in tails},
        "check_suite_url": f"{repo.url}/check-suites/{known.id}",
        "workflow_url": f"{repo.url}/actions/workflows/{run.workflow_id}",
        "head_commit": commits.simple(commit),
        "repository": repository(repo),
        "head_repository": repository(repo),
    }


def short_status(repo: Repo, sha: str, known: Status) -> Json:
    return {
        **ids("Status", known.id),
        "url": f"{repo.url}/statuses/{sha}",
        "avatar_url": user(known.creator)["avatar_url"],
        "context": known.context,
        "state": known.state,
        "description": known.description,
        "target_url": known.target_url,
        **dict.fromkeys(("created_at", "updated_at"), stamp(known.created_at)),
    }


def status(repo: Repo, sha: str, known: Status) -> Json:
    return short_status(repo, sha, known) | {"creator": user(known.creator)}
