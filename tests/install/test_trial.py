"""`doctor --trial`, against a sandbox that is given other habits than GitHub is believed to have."""

import asyncio
import json
import os
import signal
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from inline_snapshot import snapshot

from bot.clock import Clock
from bot.sandbox import merging, pulls, pushes
from bot.sandbox.api import checks as checks_api
from bot.sandbox.api import refs as refs_api
from bot.sandbox.driver import Repository
from bot.work.doctor import beliefs, trial
from bot.work.doctor.scratch_repo import TrialRefused
from bot.work.settings import load_settings
from tests.public import surface
from tests.public.test_surface import TRIAL_JSON


class NoWaiting(Clock):
    skipped = 0.0

    def monotonic(self):
        return super().monotonic() + self.skipped

    async def sleep(self, seconds):
        self.skipped += seconds


def environment(sandbox):
    return sandbox.env | {"MERGE_TRAIN_WRITE_SPACING": "0"}


@pytest.fixture
def run(sandbox, monkeypatch):
    async def run_trial(*only, name="acme/scratch"):
        if only:
            monkeypatch.setattr(
                trial, "TRIALS", {it: beliefs.TRIALS[it] for it in map(trial.Belief, only)}
            )
        settings = load_settings(environment(sandbox))
        return await trial.run_trial(settings, name, NoWaiting(), lambda _: None)

    return run_trial


@pytest.fixture
async def scratch(sandbox):
    return await sandbox.maintainer.create_repo("scratch")


def results(report):
    return [it.result.value for it in report.beliefs]


async def test_every_belief_holds_in_an_empty_repository_and_a_second_trial_may_follow(
    sandbox, run
):
    made = await sandbox.maintainer.request("POST", "/orgs/acme/repos", {"name": "scratch"})
    repo = Repository(sandbox.maintainer, made["id"], made["full_name"])
    report = await run()
    assert [it.message for it in report.beliefs if it.result != "held"] == []
    assert len(report.beliefs) == len(trial.Belief)
    assert report.left == snapshot(
        [
            "The branch merge-train-trial/start is left, as GitHub keeps a repository's first branch.",
            "GitHub cannot delete pull requests, so #1, #2, #3, #4 and #5 stay.",
        ]
    )
    assert (list(await repo.branches()), await repo.pulls()) == (["merge-train-trial/start"], [])
    assert results(await run("lease")) == ["held"]


def forgets_the_lease(sandbox, monkeypatch):
    """It tells the second push that the branch is wherever the lease says."""
    seen = []

    async def pretend():
        repo = next(iter(sandbox.hub.repos.values()))
        branch = next(it for it in repo.branches if it.endswith("/lease"))
        repo.write_ref(f"refs/heads/{branch}", seen[0])

    push = beliefs.ScratchRepo.try_move

    async def try_move(self, branch, new, expected):
        if new and expected:
            seen.append(expected)
            await push(self, f"{branch}-objects", expected, None)
            await pretend()
        return await push(self, branch, new, expected)

    monkeypatch.setattr(beliefs.ScratchRepo, "try_move", try_move)


def shows_old_tips(sandbox, monkeypatch):
    sandbox.lag.reads("/git/", times=None, after="receive-pack")


def logs_no_pusher(sandbox, monkeypatch):
    shown = refs_api._activity
    monkeypatch.setattr(refs_api, "_activity", lambda it: shown(it) | {"actor": None})


def ignores_edits_of_checks(sandbox, monkeypatch):
    changes = checks_api._changes
    monkeypatch.setattr(checks_api, "_changes", lambda call, run: {} if run else changes(call, run))


def closes_former_children(sandbox, monkeypatch):
    def close_all(hub, repo, branch, new, arrived, actor):
        for pull in list(repo.open_pulls.values()) if new is None else ():
            pulls.close(hub, pull, actor)

    monkeypatch.setattr(pushes, "_update_pulls_into", close_all)


def misses_merges(sandbox, monkeypatch):
    sandbox.faults.miss_indirect_merges = True


def merges_any_head(sandbox, monkeypatch):
    monkeypatch.setattr(merging, "check_mergeable", lambda *_: None)


def squashes_onto_the_fork_point(sandbox, monkeypatch):
    build = merging.build

    def onto_fork_point(hub, pull, onto, request, actor):
        start = pull.repo.git.merge_base(onto, pull.head_sha)
        return build(hub, pull, start, replace(request, title="Its own title"), actor)

    monkeypatch.setattr(merging, "build", onto_fork_point)


def answers_in_another_shape(sandbox, monkeypatch):
    sandbox.faults.fail("GET .*/reviews", 200)


HABITS = {
    "push": shows_old_tips,
    "lease": forgets_the_lease,
    "push_log": logs_no_pusher,
    "check_replaced": ignores_edits_of_checks,
    "retarget": closes_former_children,
    "merged_by_push": misses_merges,
    "head_guard": merges_any_head,
    "squash": squashes_onto_the_fork_point,
    "shapes": answers_in_another_shape,
}


@pytest.mark.parametrize("belief", list(trial.Belief))
async def test_another_habit_is_reported(sandbox, scratch, run, monkeypatch, belief):
    before = await scratch.branches()
    HABITS[belief](sandbox, monkeypatch)
    (tried,) = (await run(belief)).beliefs
    assert tried.result == "broken", tried.message
    assert (
        tried.message.partition("Instead: ")[2]
        == snapshot(
            {
                "push": "the API did not show that within 60 seconds.",
                "lease": "the push was taken.",
                "push_log": "the API did not show that within 60 seconds.",
                "check_replaced": "the API did not show that within 60 seconds.",
                "retarget": "it was closed.",
                "merged_by_push": "the API did not show that within 60 seconds.",
                "head_guard": "it was merged.",
                "squash": "it has another tree, parent and message.",
                "shapes": "GET /repos/acme/scratch/pulls/1/reviews: 200 but the reply: Input should be a valid tuple.",
            }
        )[belief.value]
    )
    assert (await scratch.branches(), await scratch.pulls()) == (before, [])


async def test_a_repository_with_work_in_it_is_refused_untouched(sandbox, run):
    create = sandbox.maintainer.create_repo
    await create("history", {"app.py": "work\n"})
    await (await create("branch")).branch("feature")
    await (await create("issue")).open_issue("A bug")
    await (await create("cut")).branch("merge-train-trial/0/push")
    repo = await create("file")
    row = {"path": "app.py", "mode": "100644", "type": "blob", "content": "work\n"}
    tree = await repo.request("POST", "/git/trees", {"tree": [row]})
    root = await repo.request("POST", "/git/commits", {"message": "All", "tree": tree["sha"]})
    await repo.force_push("main", root["sha"])
    said = []
    for name in ("history", "file", "branch", "issue", "cut", "none"):
        with pytest.raises(TrialRefused) as refused:
            await run(name=f"acme/{name}")
        said.append(str(refused.value).partition(" The trial runs only")[0])
    assert said == snapshot(
        [
            "acme/history has more than one commit, so nothing was done.",
            "acme/file has the file app.py, so nothing was done.",
            "acme/branch has the ref refs/heads/feature, so nothing was done.",
            "acme/issue has the issue or pull request #1, so nothing was done.",
            "Another trial is running in acme/cut, or was cut short. Once it has ended, delete merge-train-trial/0/push, and try again.",
            "The App cannot write to acme/none. Create an empty repository, add it to the App's installation, and give its name as OWNER/NAME.",
        ]
    )
    writes = (it for it in sandbox.requests if it.identity.startswith("merge-train["))
    assert [
        str(it)
        for it in writes
        if "receive-pack" in it.path or ("/repos/" in it.path and it.method != "GET")
    ] == []


async def test_what_stands_in_the_way_breaks_no_belief_and_no_token_is_shown(sandbox, scratch, run):
    await scratch.update(allow_squash_merge=False)
    sandbox.faults.fail("POST .*/check-runs", 502, message="Bad token ghs_0123456789abcdef")
    report = await run("check_replaced", "squash", "shapes")
    assert results(report) == ["not_tried"] * 3
    assert [it.message.partition("Not tried: ")[2] for it in report.beliefs] == snapshot(
        [
            "POST /repos/acme/scratch/check-runs: 502 Bad token [redacted].",
            "the repository does not allow squash merging. Allow it, and run the trial again.",
            "not every request was made.",
        ]
    )


async def test_a_step_that_hangs_is_given_up(sandbox, scratch, run, monkeypatch):
    async def hang(repo):
        await asyncio.Event().wait()

    timeout = asyncio.timeout

    def at_once_for_a_belief(seconds):
        return timeout(0 if sys._getframe(1).f_code.co_name == "_try" else seconds)

    monkeypatch.setitem(beliefs.TRIALS, trial.Belief.PUSH, hang)
    monkeypatch.setattr(asyncio, "timeout", at_once_for_a_belief)
    (tried,) = (await run("push")).beliefs
    assert tried.message.endswith("Not tried: it took over 180 seconds.")


async def test_a_branch_that_someone_has_used_or_that_will_not_go_is_named(sandbox, scratch, run):
    async def push_to_it():
        (branch,) = set(await scratch.branches()) - {"main"}
        await scratch.commit(branch, {"mine.txt": "work\n"})

    sandbox.faults.before("POST .*/check-runs", push_to_it)
    (left,) = (await run("check_replaced")).left
    assert left.endswith("/check is left, as someone else has used it.")
    await scratch.delete_branch(left.split()[2])

    async def git_goes_down():
        sandbox.faults.fail("receive-pack", times=None)

    sandbox.faults.before("POST .*/check-runs", git_goes_down)
    (left,) = (await run("check_replaced")).left
    assert left.split()[2] in await scratch.branches()
    assert left.endswith("/check may be left. Delete it, which closes its pull request.")


async def test_a_branch_that_someone_has_proposed_stays(sandbox, scratch, run):
    async def propose():
        (branch,) = set(await scratch.branches()) - {"main"}
        await scratch.request("POST", "/pulls", {"title": "Mine", "head": branch, "base": "main"})

    sandbox.faults.before("POST .*/check-runs", propose)
    report = await run("check_replaced")
    assert len(await scratch.pulls()) == 1
    assert report.left[0].endswith("/check is left, as someone else has used it.")


async def test_an_interrupt_cleans_up_and_still_reports(sandbox, scratch):
    async def interrupt():
        process.send_signal(signal.SIGINT)
        await ended.wait()

    ended = asyncio.Event()
    sandbox.faults.before("GET .*/activity", interrupt)
    process = await asyncio.create_subprocess_exec(
        *[sys.executable, "-m", "bot", "doctor", "--trial", "acme/scratch", "--json"],
        env={"PATH": os.environ["PATH"], **environment(sandbox)},
        cwd=Path(__file__).parents[2],
        stdout=asyncio.subprocess.PIPE,
    )
    report = json.loads((await process.communicate())[0])
    ended.set()
    shown = {" ".join(filter(None, it)) for it in surface.printed_json("doctor --trial", report)}
    assert shown == TRIAL_JSON
    assert (process.returncode, report["healthy"], report["left"]) == (1, False, [])
    assert [it["result"] for it in report["beliefs"]] == ["held"] * 2 + ["not_tried"] * 7
    assert report["beliefs"][2] == snapshot(
        {
            "belief": "push_log",
            "result": "not_tried",
            "message": "The activity log lists a push, with its commits and its pusher. Not tried: the trial was interrupted.",
        }
    )
    assert list(await scratch.branches()) == ["main"]
