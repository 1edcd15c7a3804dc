"""A failed unit is run again as `retries` says, or once where the failure is in doubt."""

from dataclasses import replace

import pytest
from inline_snapshot import snapshot

from rules.train.candidates import CiStatus
from rules.train.causes import CheckNote, ReasonCode
from rules.train.ci_history import RUNS_KEPT, FlakyCheck, find_flaky_checks
from rules.train.events import EventKind
from rules.train.retries import record_passes_on_heads
from tests.support.replies import stable
from tests.train.fake_project import APP, GREEN, LIB, FakeProject, red
from tests.train.stories import add_ci, builds, ci_finishes, config, one_repo, queue, state


def project_with(size=1, slots=4, checks=("ci",), **target):
    return FakeProject(size, slots=slots, checks=frozenset(checks), **target)


def fail(project, at=0, verdict=None, on_heads=()):
    project.settle()
    candidate = project.running[at]
    project.answer(candidate, verdict or red(APP))
    project.keep(record_passes_on_heads(project.train, candidate.id, frozenset(on_heads)))
    project.settle()


def holding(project, *entries):
    project.settle()
    return next(it for it in project.running if it.entries == entries)


def dropped(project):
    return [number for numbers, _ in project.happened(EventKind.DROPPED) for number in numbers]


def flake_once(project):
    project.add()
    fail(project, on_heads=["ci"])
    project.drain()


@pytest.mark.parametrize("retries", [0, 1, 3])
@pytest.mark.parametrize("code", [ReasonCode.CHECKS_FAILED, ReasonCode.TIMED_OUT])
def test_a_unit_gets_exactly_the_runs_that_are_set_though_the_branch_moves(retries, code):
    project = project_with(retries=retries)
    project.add()
    for _ in range(retries + 1):
        assert project.testing() == [[1]]
        project.push(APP)
        fail(project, verdict=red(APP, code=code), on_heads=["ci"])
    assert project.happened(EventKind.DROPPED) == [([1], code)]
    assert project.train.recent_results == "x"


def test_the_stored_failure_does_not_stand_in_for_a_retry():
    project = project_with(retries=2)
    project.add(bad=True)
    assert project.drain() == 3


def test_what_ci_did_not_cause_and_a_trial_are_not_run_again():
    project = project_with(retries=2)
    project.add()
    fail(project, verdict=red(APP, code=ReasonCode.PUSH_REFUSED))
    project.add(trial=True)
    fail(project)
    assert (project.train.entries, project.happened(EventKind.RETRIED)) == ((), [])


@pytest.mark.parametrize(
    ("failed", "on_heads", "flaked", "retried"),
    [
        pytest.param(["ci"], [], False, False, id="no reason"),
        pytest.param(["ci"], ["ci"], False, True, id="passed on its head"),
        pytest.param(["ci"], [], True, True, id="flaked lately"),
        pytest.param(["lint"], [], True, False, id="another check flaked"),
        pytest.param(["ci", "lint"], ["ci"], False, False, id="one of two is in no doubt"),
        pytest.param(["ci", "lint"], ["lint"], True, True, id="a reason for each"),
        pytest.param(["ci", "setup"], ["ci"], False, True, id="a job that is not required"),
    ],
)
def test_by_default_only_a_failure_in_doubt_gets_one_more_run(failed, on_heads, flaked, retried):
    project = project_with(checks=["ci", "lint"])
    if flaked:
        flake_once(project)
    project.add()
    cause = replace(red(APP).cause, checks=tuple(map(CheckNote, failed)))
    for _ in range(1 + retried):
        assert not dropped(project)
        fail(project, verdict=replace(red(APP), cause=cause), on_heads=on_heads)
    assert dropped(project)


def test_a_flaky_batch_blames_nobody():
    project = project_with(size=4, slots=1)
    pulls = {project.add() for _ in range(4)}
    fail(project, on_heads=["ci"])
    project.drain()
    assert (project.landed(), project.train.recent_results) == (pulls, "....")


@pytest.mark.parametrize("retries", [0, 2])
def test_a_batch_s_failure_is_its_last_unit_s_first_run_once_the_others_have_landed(retries):
    project = project_with(size=2, slots=1, retries=retries)
    first, _ = project.add(), project.add()
    fail(project)
    assert (project.testing(), dropped(project)) == ([[1]], [])
    project.answer(holding(project, 1))
    for _ in range(retries):
        assert project.testing() == [[2]]
        fail(project)
    assert (project.testing(), dropped(project), project.landed()) == ([], [2], {first})


def test_a_retry_is_not_batched_with_others():
    project = project_with(size=4, slots=1, retries=1)
    flake_once(project)
    project.add()
    project.settle()
    project.add(), project.add()
    fail(project)
    assert project.testing() == [[2]]
    project.add(hotfix=True)
    assert project.testing() == [[5]]


@pytest.mark.parametrize("ahead", [0, 1])
def test_the_runs_behind_a_flake_go_on_and_land(ahead):
    project = project_with(retries=1)
    pulls = {project.add() for _ in range(3 + ahead)}
    project.settle()
    behind = project.running[1 + ahead :]
    fail(project, at=ahead)
    if ahead:
        project.answer(project.running[0])
    project.answer(holding(project, 1 + ahead))
    project.settle()
    assert [it.id for it in project.running] == [it.id for it in behind]
    assert (project.drain(), project.landed()) == (1, pulls)


def test_where_the_commit_itself_must_pass_it_is_made_anew_with_those_behind():
    project = project_with(retries=1, reuses_ci=False)
    flake_once(project)
    project.add(), project.add()
    project.settle()
    old = {it.parts[0].commit for it in project.running}
    fail(project)
    assert project.testing() == [[2], [2, 3]]
    assert old.isdisjoint(it.parts[0].commit for it in project.running)


@pytest.mark.parametrize("verdict", [GREEN, red(APP)], ids=["passes", "fails"])
def test_behind_a_likely_failure_others_are_tested_without_it_but_wait_for_it(verdict):
    project = project_with(retries=1)
    first, second, third = project.add(bad=True), project.add(), project.add()
    project.round()
    assert project.testing() == [[1], [2], [2, 3]]
    project.answer(holding(project, 2, 3))
    project.settle()
    assert not project.landed()
    project.answer(holding(project, 1), verdict)
    project.settle()
    assert project.landed() == ({first} if verdict is GREEN else {second, third})


def test_nobody_is_blamed_while_a_unit_ahead_is_run_again():
    project = project_with(retries=1)
    project.push(APP)
    project.add(bad=True)
    project.round()
    project.conflicts.append({project.add(), *project.on(APP)})
    project.add()
    project.answer(holding(project, 3), red(APP, code=ReasonCode.PUSH_REFUSED))
    project.settle()
    assert not dropped(project)
    project.drain()
    assert sorted(dropped(project)) == [2, 3, 4]


def test_a_retry_that_passed_and_waits_for_a_sign_off_is_built_on_again():
    project = project_with(retries=1, gated=[APP])
    project.add()
    fail(project)
    project.add()
    project.answer(holding(project, 1))
    assert project.testing() == [[1, 2]]


def test_a_tip_that_fails_by_chance_does_not_pause_the_queue():
    project = project_with(slots=1, retries=1)
    project.add(bad=True), project.add(bad=True)
    for _ in range(4):
        project.round()
    assert project.running[0].probe
    fail(project)
    project.drain()
    assert (dropped(project), project.happened(EventKind.PAUSED)) == ([1, 2], [])


def test_a_broken_tip_pauses_the_queue_and_uses_up_nobodys_retries():
    project = project_with(slots=1, retries=1)
    project.broken.add(APP)
    project.add(), project.add(bad=True)
    assert (project.drain(), len(project.train.pauses)) == (6, 1)
    project.broken.clear()
    project.push(APP)
    assert (project.drain(), dropped(project)) == (2, [1, 2])


def test_the_rest_of_a_landing_has_its_own_retries():
    project = project_with(retries=1)
    project.add(LIB, APP)
    fail(project)
    project.answer(project.running[0])
    while not project.train.landings:
        project.step()
    project.move(project.train.landings[0])
    project.push(APP)
    fail(project)
    project.drain()
    assert (project.train.entries, project.happened(EventKind.STRANDED)) == ((), [])


def test_a_flake_is_a_failure_on_trees_that_also_passed_and_is_forgotten_in_time():
    project = project_with()
    flake_once(project)
    project.add(bad=True)
    project.drain()
    runs = project.train.runs
    assert find_flaky_checks(runs) == [FlakyCheck(APP, "ci", flakes=1, runs=4)]
    project.train = replace(project.train, runs=runs + runs[-1:] * (RUNS_KEPT - len(runs)))
    project.add()
    project.drain()
    assert (len(project.train.runs), find_flaky_checks(project.train.runs)) == (RUNS_KEPT, [])


def test_a_result_that_is_read_twice_is_one_run():
    project = project_with(gated=[APP])
    project.add()
    candidate = holding(project, 1)
    for verdict in (GREEN, red(APP, CiStatus.PENDING, ReasonCode.CHECKS_PENDING), GREEN):
        project.answer(candidate, verdict)
    assert len(project.train.runs) == 1


async def with_ci_on_heads(world):
    add_ci(world, branches=["*"])
    app = await world.repo("app", config="version: 1\n" + config())
    pull = await app.open_pull("It")
    await world.settle()
    world.sandbox.ci.hold()
    return pull


def reads_of_head(world, head):
    return world.sandbox.app_requests(f"^GET .*/commits/{head}/status")


async def test_a_check_that_passed_on_the_head_gets_a_second_run_and_is_known_as_flaky(world):
    pull = await with_ci_on_heads(world)
    head = (await pull.get())["head"]["sha"]
    await world.settle()
    world.sandbox.requests.clear()  # Its status has read the head already.
    await queue(world, pull)
    assert not reads_of_head(world, head)
    builds(world)[0].finish(False)
    assert stable(await world.status_comment(pull)) == snapshot("""\
**merge-train:** this is queued.

**Train:** being tested as `merge-train/main/2`, first in line.

Run 1 did not pass `ci`. That may be a flake, so it is run again.

It waits for `ci`.

`/merge-train help`\
""")
    assert reads_of_head(world, head)
    await ci_finishes(world)
    first, second = builds(world)
    assert (await state(pull), first.tree) == ("merged", second.tree)
    assert first.sha != second.sha
    assert stable(await world.status_comment(pull)) == snapshot("""\
**merge-train:** this pull request is merged.

**Landed** on `main` as app@<sha>. It passed on a later run, after `ci` had failed on its first.\
""")
    other = await pull.repo.open_pull("Other")
    assert stable(await world.command(other, "/merge-train status")) == snapshot("""\
### The train

Flaky checks, which failed on a tree that also passed:

- `ci` on app's `main`: 1 of the last 2 runs (50.0%)

### Order to merge in: main

At any time: app#2.

### Locks of the latest landings

- app's `main` at app@<sha>: integration.lock.json\
""")


async def test_a_head_that_cannot_be_read_is_no_reason_and_stalls_nothing(world):
    pull = await with_ci_on_heads(world)
    await queue(world, pull)
    world.faults.fail(f"/commits/{(await pull.get())['head']['sha']}/status", 500, times=None)
    builds(world)[0].finish(False)
    assert (await world.reply(pull)).startswith("**Left the train.** [`ci`]")


async def test_retries_are_counted_through_a_crash_and_each_is_a_new_commit(world):
    app = await one_repo(world, retries=2)
    bad, behind = await app.open_pull("Bad", {"bad.txt": "x"}), await app.open_pull("Behind")
    world.sandbox.ci.hold()
    await queue(world, bad, behind)
    builds(world)[0].finish()
    await world.settle()
    await world.restart(crash=True)
    builds(world)[1].finish()
    assert stable(await world.status_comment(behind)) == snapshot("""\
**merge-train:** this is queued.

**Train:** being tested as `merge-train/main/4`, with 1 ahead of it.

It is tested without app#1, which failed and is being run again. If that passes, it lands first, and this is tested on top of it.

It waits for `ci`.

`/merge-train help`\
""")
    await ci_finishes(world)
    assert stable(await world.reply(bad)) == snapshot(
        "**Left the train.** It failed 3 runs. `ci` failed on the test merge for app's `main`. Push a fix and comment `/merge-train`, or `/merge-train retry` if the failure was a flake."
    )
    own = [it.sha for it in builds(world) if it.tree == builds(world)[0].tree]
    assert (len(own), len(set(own)), await state(behind)) == (3, 3, "merged")
