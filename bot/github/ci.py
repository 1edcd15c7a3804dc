"""Reads all that CI has reported on a commit, and which workflow each report came from."""

import re
from collections.abc import Collection

from pydantic import AliasPath, Field

from bot.github import apps, checks
from bot.github.api import expect_found
from bot.github.client import RepoApi
from bot.github.errors import NotFound, PermanentlyForbidden, TransientRefusal
from bot.github.models import GitHubModel, NestedId
from rules.keys import Sha
from rules.train.ci import PENDING, CheckResult, CheckSuite, CiResults
from rules.train.protection import OWN_CHECK_PREFIXES

_APP_AVATAR = re.compile(r"/in/(\d+)(?:\?|$)")


class _WorkflowRun(GitHubModel):
    check_suite_id: int | None = None
    workflow_id: int
    event: str
    status: str | None
    head_branch: str | None
    run_attempt: int = 1


class _Suite(GitHubModel):
    id: int
    status: str | None
    app: NestedId
    slug: str = Field("", validation_alias=AliasPath("app", "slug"))


async def read_results(repo: RepoApi, commit: Sha) -> CiResults:
    # Suites come last, so that a run which is restarted meanwhile is seen as restarted.
    runs = await checks.list_runs(repo, commit)
    statuses = await checks.list_statuses(repo, commit)
    suites = {each.id: each for each in await _workflow_runs(repo, commit)}
    unfinished = {run.check_suite for run in runs if run.status != "completed"}
    others = (run for run in runs if not run.name.startswith(OWN_CHECK_PREFIXES))
    if any(run.check_suite not in suites for run in others):
        for each in await _suites(repo, commit):
            # Asking for a run again resets its suite, and leaves the run as it was.
            restarted = each.status != "completed" and each.id not in unfinished
            suites.setdefault(each.id, CheckSuite(each.id, each.status == "completed", restarted))
    reports = [
        CheckResult(run.id, run.name, _result(run), run.html_url, run.app, run.check_suite)
        for run in runs
    ]
    creators = {each.creator: each for each in statuses}
    ids = {login: await _app_of(repo, commit, each) for login, each in creators.items()}
    reports += [
        CheckResult(it.id, it.context, it.state, it.target_url, ids[it.creator]) for it in statuses
    ]
    return CiResults(tuple(reports), tuple(suites.values()))


async def are_unchanged(
    repo: RepoApi, commit: Sha, known: CiResults, names: Collection[str]
) -> bool:
    """Whether the checks of these lower-case names are as `known`, in one request as a rule.

    A check is looked for only where it has reported before: among runs, or among statuses.
    """
    reports = [it for it in known.reports if it.name.lower() in names]
    suites = {it.suite for it in reports}
    running = any(it.workflow and not it.finished for it in known.suites)
    if running or any(it.restarted and it.id in suites for it in known.suites):
        return False  # The outcome also rests on how those suites stand.
    missing = set(names) - {it.name.lower() for it in reports}
    now: list[tuple[str, int, str]] = []
    if missing or suites - {None}:
        now += [(it.name, it.id, _result(it)) for it in await checks.list_runs(repo, commit)]
    if missing or None in suites:
        now += [(it.context, it.id, it.state) for it in await checks.list_statuses(repo, commit)]
    found = {it for it in now if it[0].lower() in names}
    return found == {(it.name, it.id, it.result) for it in reports}


async def _app_of(repo: RepoApi, commit: Sha, status: checks.CommitStatus) -> int | None:
    """The App that posted a status. Protection names it by its id, and the status by its login."""
    if not status.creator.endswith("[bot]"):
        return None
    if known := _APP_AVATAR.search(status.avatar):
        return int(known[1])
    suites = await _suites(repo, commit)
    own = next((each.app for each in suites if f"{each.slug}[bot]" == status.creator), None)
    return own or await apps.app_id_of(repo.api, status.creator)


async def _suites(repo: RepoApi, commit: Sha) -> list[_Suite]:
    path = repo.path("commits", commit, "check-suites")
    return await expect_found(repo.api.get_all(path, _Suite, key="check_suites"))


def _result(run: checks.CheckRun) -> str:
    return run.conclusion if run.status == "completed" and run.conclusion else PENDING


async def _workflow_runs(repo: RepoApi, commit: Sha) -> list[CheckSuite]:
    try:
        runs = await repo.api.get_all(
            repo.path("actions/runs"), _WorkflowRun, {"head_sha": commit}, key="workflow_runs"
        )
    except (PermanentlyForbidden, NotFound, TransientRefusal) as error:
        if repo.api.credentials.lacks_permission("actions"):
            return []  # Each suite then stands alone, so no run replaces another's.
        if any(each.slug == "github-actions" for each in await _suites(repo, commit)):
            raise TransientRefusal.of(error) from None
        return []  # Each workflow run has a suite, so there is none, as where Actions is off.
    return [
        CheckSuite(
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
