"""Check runs, statuses and scripted CI."""

import asyncio

import pytest

from tests.sandbox.asking import names, refused

NOTE = {
    "path": "a.txt",
    "start_line": 1,
    "end_line": 1,
    "annotation_level": "failure",
    "message": "No",
}
BUTTON = {"label": "Queue", "description": "Queue it", "identifier": "queue"}


@pytest.fixture
def post(sandbox, app):
    async def post(**fields):
        body = {"name": "gate", "head_sha": await app.tip(), **fields}
        return await app.by(sandbox.as_app()).request("POST", "/check-runs", body)

    return post


def output(**parts):
    return {"output": {"title": "Title", "summary": "Summary", **parts}}


@pytest.mark.parametrize(
    "fields",
    [
        output(summary="é" * 32768),
        output(annotations=[NOTE] * 51),
        output(annotations=[NOTE | {"end_line": 2, "start_column": 1}]),
        {"actions": [BUTTON] * 4},
        {"actions": [BUTTON | {"label": "x" * 21}]},
        {"status": "completed"},
        {"conclusion": "stale"},
        {"head_sha": "1" * 40},
    ],
)
async def test_a_check_run_past_a_limit_is_refused(app, post, fields):
    with refused("422"):
        await post(**fields)
    assert await app.checks() == []


async def test_annotations_add_up_and_a_completed_run_stays_so(sandbox, app, post):
    run = await post(conclusion="failure", **output(summary="x" * 65535, annotations=[NOTE] * 50))
    change = {"status": "in_progress", **output(annotations=[NOTE])}
    await app.by(sandbox.as_app()).request("PATCH", f"/check-runs/{run['id']}", change)
    assert (await app.request("GET", f"/check-runs/{run['id']}"))["status"] == "completed"
    assert len(await app.annotations(run)) == 51


async def test_only_its_own_app_writes_a_check_run(sandbox, app):
    with refused("403.*GitHub App"):
        await app.request("POST", "/check-runs", {"name": "x", "head_sha": await app.tip()})
    theirs = sandbox.ci.report(app, await app.tip(), "ci", False).run
    with refused("403"):
        await app.by(sandbox.as_app()).request(
            "PATCH", f"/check-runs/{theirs.id}", {"conclusion": "success"}
        )


async def test_a_rerequest_resets_the_suite_and_not_the_run(sandbox, app, post, heard):
    run = await post(conclusion="failure", actions=[BUTTON])
    suite = f"/check-suites/{run['check_suite']['id']}"
    await app.rerun(run)
    await app.request("POST", f"{suite}/rerequest")
    sandbox.press(app, run, "queue", sandbox.contributor)
    assert names(heard)[-3:] == [
        "check_run.rerequested",
        "check_suite.rerequested",
        "check_run.requested_action",
    ]
    assert (await app.request("GET", suite))["status"] == "queued"
    assert (await app.request("GET", f"{suite}/check-runs"))["check_runs"][0][
        "conclusion"
    ] == "failure"


async def test_latest_is_judged_within_each_suite(sandbox, app):
    sandbox.ci.add("test", lambda build: build.attempt > 1, workflow="unit")
    sandbox.ci.add("test", lambda _: False, workflow="slow")
    sha = await app.commit("main", {"b": "c"})
    slow, unit = (await app.request("GET", "/actions/runs", head_sha=sha))["workflow_runs"]
    await app.request("POST", f"/actions/runs/{unit['id']}/rerun")
    latest = {run["check_suite"]["id"]: run["conclusion"] for run in await app.checks()}
    assert latest == {unit["check_suite_id"]: "success", slow["check_suite_id"]: "failure"}
    assert (await app.request("GET", "/commits/main/check-runs", filter="all"))["total_count"] == 3
    assert (await app.request("GET", "/commits/main/check-suites"))["total_count"] == 2
    assert (await app.request("GET", f"/actions/runs/{unit['id']}"))["run_attempt"] == 2


async def test_the_combined_status_is_pending_when_there_is_none(app):
    async def combined():
        return (await app.request("GET", "/commits/main/status"))["state"]

    assert await combined() == "pending"
    await app.set_status("main", "ci", "error")
    assert await combined() == "failure"
    await app.set_status("main", "ci", "success")
    assert await combined() == "success"
    assert len(await app.request("GET", "/commits/main/statuses")) == 2


async def test_ci_judges_a_pulls_test_merge_and_names_no_forks_pull(sandbox, app, heard):
    sandbox.ci.add("ci", lambda build: not {"x", "y"} <= build.files.keys(), on=["pull_request"])
    start = await app.tip()
    await app.commit("main", {"x": ""})
    pull = await app.by(sandbox.outsider).open_pull("Change", {"y": ""}, start=start, fork=True)
    assert (await pull.check("ci"))["conclusion"] == "failure"
    suite = heard[-1].payload["check_suite"]
    assert (suite["pull_requests"], suite["head_branch"]) == ([], None)


async def test_ci_starts_only_where_it_is_told(sandbox, app):
    sandbox.ci.add("ci", branches=["train/*"], kind="status")
    await app.commit("main", {"a": ""})
    await app.commit("train/1", {"b": ""}, "Quiet [skip ci]")
    await app.commit("train/2", {"c": ""})
    assert [(build.branch, build.conclusion) for build in sandbox.ci.builds] == [
        ("train/2", "success")
    ]
    assert (await app.request("GET", "/commits/train/2/status"))["state"] == "success"


async def test_held_ci_waits_to_be_finished(sandbox, app):
    sandbox.ci.add()
    sandbox.ci.hold()
    build, _ = await asyncio.gather(sandbox.ci.wait_for("ma*"), app.commit("main", {"a": ""}))
    assert (await app.check("main", "ci"))["conclusion"] is None
    build.finish("cancelled")
    assert (await app.check("main", "ci"))["conclusion"] == "cancelled"
    build.rerun()
    assert (await app.check("main", "ci"))["status"] == "queued"
    sandbox.ci.resume()
    assert (await app.check("main", "ci"))["conclusion"] == "success"
