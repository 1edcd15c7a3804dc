"""Check runs, check suites, workflow runs and commit statuses."""

from functools import partial
from urllib.parse import quote

from bot.sandbox import checks
from bot.sandbox.refusals import Refusal, invalid
from bot.sandbox.routing import Call, Fields, Reply, route
from bot.sandbox.shapes import checks as shapes
from bot.sandbox.shapes.repos import repository
from bot.sandbox.state import App, CheckRun, Json, Status, Suite

MOST_OUTPUT_BYTES = 65535
MOST_ANNOTATIONS = 50
MOST_ACTIONS = 3
MOST_STATUSES_OF_A_CONTEXT = 1000
ACTION_LIMITS = {"label": 20, "identifier": 20, "description": 40}


def _writer(call: Call, suite: Suite | None = None) -> App:
    app = call.caller.app
    if app is None:
        raise Refusal(403, "You must authenticate via a GitHub App.")
    if suite and suite.app is not app:
        raise Refusal(403, f"Invalid app_id `{app.id}` - check run can only be modified by its App")
    return app


def _full_sha(call: Call, given: str) -> str:
    if call.commit(given) != given:
        raise Refusal(422, f"No commit found for SHA: {given}")
    return given


def _within_bytes(given: Fields, name: str, required: bool = True) -> str | None:
    """The documented limit says characters, but GitHub counts bytes."""
    text: str | None = given.text(name) if required else given.text(name, None)
    if text and len(text.encode()) > MOST_OUTPUT_BYTES:
        reason = f"{name} exceeds a maximum bytesize of {MOST_OUTPUT_BYTES}"
        raise invalid("CheckRun", name, reason)
    return text


def _at_most(given: Fields, name: str, most: int) -> list[Fields]:
    items = given.each(name, dict)
    if len(items) > most:
        reason = f"No more than {most} items are allowed; {len(items)} were supplied."
        raise Refusal(422, f"Invalid request.\n\n{reason}")
    return [Fields(item) for item in items]


def _annotation(given: Fields) -> Json:
    lines = {name: given.get(name, int) for name in ("start_line", "end_line")}
    columns = {name: given.get(name, int, None) for name in ("start_column", "end_column")}
    spans_lines = lines["start_line"] != lines["end_line"]
    if lines["end_line"] < lines["start_line"] or (spans_lines and any(columns.values())):
        raise invalid("CheckRun", "annotations")
    return {
        "path": given.text("path"),
        **lines,
        **columns,
        "annotation_level": given.choice("annotation_level", ("notice", "warning", "failure")),
        "title": given.text("title", None, 255),
        "message": _within_bytes(given, "message"),
        "raw_details": _within_bytes(given, "raw_details", required=False),
    }


def _changes(call: Call, run: CheckRun | None) -> Json:
    """The fields that the request sets. All are checked before any is changed."""
    body = call.body
    changes = {key: body.text(key, None) for key in ("name", "details_url", "external_id")}
    changes |= {key: body.time(key) for key in ("started_at", "completed_at")}
    changes["status"] = body.choice("status", ("queued", "in_progress", "completed"), None)
    changes["conclusion"] = body.choice("conclusion", shapes.WORST_FIRST, None)
    if changes["conclusion"]:
        changes["status"] = "completed"
        changes["completed_at"] = changes["completed_at"] or call.hub.now()
    elif run and run.conclusion:
        # A completed run stays so, and GitHub does not say that it ignored the status.
        changes["status"] = None
    elif changes["status"] == "completed" or changes["completed_at"]:
        raise Refusal(422, 'Invalid request.\n\n"conclusion" wasn\'t supplied.')
    if "output" in body:
        output = Fields(body.get("output", dict))
        changes["output"] = {
            "title": output.text("title", run.output.get("title")) if run else output.text("title"),
            "summary": _within_bytes(output, "summary"),
            "text": _within_bytes(output, "text", required=False),
        }
        added = map(_annotation, _at_most(output, "annotations", MOST_ANNOTATIONS))
        changes["annotations"] = [*(run.annotations if run else []), *added]
    if "actions" in body:
        changes["actions"] = [
            {name: action.text(name, longest=most) for name, most in ACTION_LIMITS.items()}
            for action in _at_most(body, "actions", MOST_ACTIONS)
        ]
    return {name: value for name, value in changes.items() if value is not None}


@route("POST ~/check-runs", "checks:write")
def create_run(call: Call) -> Reply:
    hub, app, sha = call.hub, _writer(call), _full_sha(call, call.body.text("head_sha"))
    given = {"name": call.body.text("name"), "started_at": hub.now()} | _changes(call, None)
    run = CheckRun(hub.next_id(), checks.suite_of(hub, call.repo, app, sha), **given)
    checks.add_run(hub, run)
    return Reply(201, shapes.check_run(run))


def _run(call: Call) -> CheckRun:
    return call.find(call.repo.check_runs, "check_run_id")


@route("PATCH ~/check-runs/{check_run_id}", "checks:write")
def update_run(call: Call) -> Json:
    run = _run(call)
    _writer(call, run.suite)
    changes = _changes(call, run)
    for name, value in changes.items():
        setattr(run, name, value)
    if "conclusion" in changes:
        checks.announce_completion(call.hub, run)
    return shapes.check_run(run)


@route("GET ~/check-runs/{check_run_id}", "checks:read")
def get_run(call: Call) -> Json:
    return shapes.check_run(_run(call))


@route("GET ~/check-runs/{check_run_id}/annotations", "checks:read")
def list_annotations(call: Call) -> Reply:
    blobs = f"{call.repo.html_url}/blob/{_run(call).suite.sha}"
    return call.page(
        _run(call).annotations, lambda each: each | {"blob_href": f"{blobs}/{quote(each['path'])}"}
    )


@route("POST ~/check-runs/{check_run_id}/rerequest", "checks:write")
def rerequest_run(call: Call) -> Reply:
    """From a person, this is the Re-run button."""
    run = _run(call)
    if call.caller.app:
        _writer(call, run.suite)
    if not run.conclusion:
        raise Refusal(422, "This check run is not yet completed")
    checks.rerequest(call.hub, run.suite, run, call.actor)
    return Reply(201, {})


def _suites(call: Call) -> list[Suite]:
    return [suite for suites in call.repo.suites.values() for suite in suites]


def _suite(call: Call) -> Suite:
    return call.find({suite.id: suite for suite in _suites(call)}, "check_suite_id")


def _suites_of_ref(call: Call) -> list[Suite]:
    suites = call.repo.suites.get(call.commit(call.args["ref"]), [])
    return [suite for suite in suites if call.query.get("app_id") in (None, str(suite.app.id))]


def _page_of_runs(call: Call, suites: list[Suite]) -> Reply:
    """`latest` is judged within each suite, so a name can still come more than once."""
    found = [
        run
        for suite in suites
        for run in (suite.runs if call.query.get("filter") == "all" else suite.latest)
        if call.query.get("check_name") in (None, run.name)
        and call.query.get("status") in (None, run.status)
    ]
    return call.page(sorted(found, key=lambda run: -run.id), shapes.check_run, "check_runs")


@route("GET ~/commits/{ref}/check-runs", "checks:read")
def list_runs_of_ref(call: Call) -> Reply:
    return _page_of_runs(call, _suites_of_ref(call))


@route("GET ~/check-suites/{check_suite_id}/check-runs", "checks:read")
def list_runs_of_suite(call: Call) -> Reply:
    return _page_of_runs(call, [_suite(call)])


def _whole_suite(suite: Suite) -> Json:
    return shapes.suite(suite) | {"repository": repository(suite.repo)}


@route("GET ~/commits/{ref}/check-suites", "checks:read")
def list_suites(call: Call) -> Reply:
    return call.page(_suites_of_ref(call), _whole_suite, "check_suites")


@route("GET ~/check-suites/{check_suite_id}", "checks:read")
def get_suite(call: Call) -> Json:
    return _whole_suite(_suite(call))


@route("POST ~/check-suites/{check_suite_id}/rerequest", "checks:write")
def rerequest_suite(call: Call) -> Reply:
    suite = _suite(call)
    if call.caller.app:
        _writer(call, suite)
    checks.rerequest(call.hub, suite, None, call.actor)
    return Reply(201, {})


@route("GET ~/actions/runs", "actions:read")
def list_workflow_runs(call: Call) -> Reply:
    query = call.query
    found = [
        suite
        for suite in _suites(call)
        if suite.workflow_run
        and query.get("head_sha") in (None, suite.sha)
        and query.get("branch") in (None, suite.branch)
        and query.get("event") in (None, suite.workflow_run.event)
        and query.get("check_suite_id") in (None, str(suite.id))
        and query.get("status") in (None, *shapes.progress(suite).values())
    ]
    return call.page(sorted(found, key=lambda s: -s.id), shapes.workflow_run, "workflow_runs")


def _workflow_suite(call: Call) -> Suite:
    return call.find({s.workflow_run.id: s for s in _suites(call) if s.workflow_run}, "run_id")


@route("GET ~/actions/runs/{run_id}", "actions:read")
def get_workflow_run(call: Call) -> Json:
    return shapes.workflow_run(_workflow_suite(call))


@route("POST ~/actions/runs/{run_id}/rerun", "actions:write")
def rerun_workflow(call: Call) -> Reply:
    suite = _workflow_suite(call)
    if shapes.progress(suite)["status"] != "completed":
        raise Refusal(403, "This workflow is already running")
    checks.rerequest(call.hub, suite, None, call.actor)
    return Reply(201, {})


@route("POST ~/statuses/{sha}", "statuses:write")
def create_status(call: Call) -> Reply:
    hub, body, sha = call.hub, call.body, _full_sha(call, call.args["sha"])
    status = Status(
        hub.next_id(),
        call.actor,
        body.text("context", "default"),
        body.choice("state", ("error", "failure", "pending", "success")),
        body.text("description", None, 140),
        body.text("target_url", None),
        hub.now(),
        call.caller.app.id if call.caller.app else None,
    )
    earlier = sum(each.context == status.context for each in call.repo.statuses.get(sha, []))
    if earlier >= MOST_STATUSES_OF_A_CONTEXT:
        reason = "This SHA and context has reached the maximum number of statuses."
        raise invalid("Status", "context", reason)
    checks.add_status(hub, call.repo, sha, status)
    return Reply(201, shapes.status(call.repo, sha, status))


@route("GET ~/commits/{ref}/statuses", "statuses:read")
def list_statuses(call: Call) -> Reply:
    sha = call.commit(call.args["ref"], 404)
    return call.page(call.repo.statuses.get(sha, [])[::-1], partial(shapes.status, call.repo, sha))


@route("GET ~/commits/{ref}/status", "statuses:read")
def get_combined_status(call: Call) -> Reply:
    repo, sha = call.repo, call.commit(call.args["ref"], 404)
    latest = list({each.context.lower(): each for each in repo.statuses.get(sha, [])}.values())
    states = {status.state for status in latest}
    state = "success" if states == {"success"} else "pending"
    reply = call.page(latest, partial(shapes.short_status, repo, sha), "statuses")
    reply.body |= {
        "state": "failure" if states & {"error", "failure"} else state,
        "sha": sha,
        "repository": repository(repo),
        "commit_url": f"{repo.url}/commits/{sha}",
        "url": f"{repo.url}/commits/{sha}/status",
    }
    return reply
