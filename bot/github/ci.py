"""Everything that CI has reported on a commit, and which workflow each report came from."""

from bot.github import checks
from bot.github.client import RepoApi
from bot.github.errors import Forbidden, NotFound
from bot.github.shapes import Shape
from rules.keys import Sha
from rules.train.ci import PENDING, Report, Results, Suite


class _WorkflowRun(Shape):
    check_suite_id: int | None = None
    workflow_id: int
    event: str
    status: str | None
    head_branch: str | None
    run_attempt: int = 1


class _Suite(Shape):
    id: int
    status: str | None


async def results(repo: RepoApi, commit: Sha) -> Results:
    # Suites come last, so that a run which is restarted meanwhile is seen as restarted.
    runs = await checks.list_runs(repo, commit)
    statuses = await checks.list_statuses(repo, commit)
    suites = {each.id: each for each in await _workflow_runs(repo, commit)}
    unfinished = {run.check_suite for run in runs if run.status != "completed"}
    if any(run.check_suite not in suites for run in runs):
        path = repo.path("commits", commit, "check-suites")
        for each in await repo.api.get_all(path, _Suite, key="check_suites"):
            # Asking for a run again resets its suite, and leaves the run as it was.
            restarted = each.status != "completed" and each.id not in unfinished
            suites.setdefault(each.id, Suite(each.id, each.status == "completed", restarted))
    reports = [
        Report(run.id, run.name, _result(run), run.html_url, run.app, run.check_suite)
        for run in runs
    ]
    reports += [Report(each.id, each.context, each.state, each.target_url) for each in statuses]
    return Results(tuple(reports), tuple(suites.values()))


def _result(run: checks.CheckRun) -> str:
    return run.conclusion if run.status == "completed" and run.conclusion else PENDING


async def _workflow_runs(repo: RepoApi, commit: Sha) -> list[Suite]:
    try:
        runs = await repo.api.get_all(
            repo.path("actions/runs"), _WorkflowRun, {"head_sha": commit}, key="workflow_runs"
        )
    except (Forbidden, NotFound):
        return []  # Each suite then stands alone, so no run replaces another's.
    return [
        Suite(
            run.check_suite_id,
            finished=run.status == "completed",
            restarted=run.status != "completed" and run.run_attempt > 1,
            workflow=run.workflow_id,
            trigger=run.event,
            branch=run.head_branch,
        )
        for run in runs
        if run.check_suite_id is not None
    ]
