"""Scopes in the pure train: who is behind whom, and when a run of CI still counts."""

from dataclasses import replace

import pytest

from benchmarks import scopes as benchmark
from rules.config.parser import parse_config
from rules.content import ChangedFiles, ChangedPaths, FileChange, Unreadable
from rules.facts import Facts
from rules.train import landing, queueing
from rules.train.candidates import CandidatePart, PullMerge
from rules.train.causes import ReasonCode
from rules.train.ci_history import find_flaky_checks
from rules.train.events import EventKind
from rules.train.overtaking import run_covers
from rules.train.scheduler import Land
from rules.train.scopes import scopes_of
from tests.train.fake_project import APP, LIB, SCOPES, FakeProject, red


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        (["a/x"], "a"),
        (["a/old", "b/new"], "ab"),
        (["shared/x"], "ab"),
        (["a/x", "README"], ""),
        (["docs/x", "docs/CODEOWNERS"], ""),
        ([".github/merge-train.yml"], ""),
        ([], ""),
    ],
)
def test_the_scopes_of_a_change(paths, expected):
    assert scopes_of(paths, {**SCOPES, "d": ("docs/**", ".github/**")}) == set(expected)


def test_a_scope_is_one_pattern_or_a_list_and_a_bad_one_has_its_line():
    good = parse_config("train:\n  scopes: {docs: docs/, web: [web/, '*.css']}\n").value
    assert good.defaults.train.scopes == {"docs": ("docs/**",), "web": ("web/**", "*.css")}
    (problem,) = parse_config("train:\n  scopes:\n    docs: [../docs]\n").problems
    assert problem.line == 3


LOST = Unreadable("lost")


@pytest.mark.parametrize(
    ("case", "covers"),
    [
        ({}, True),
        ({"differing": []}, True),
        ({"differing": ["b/y", "a/y"]}, False),
        ({"differing": ["README"]}, False),
        ({"differing": ["shared/y"]}, False),
        ({"patterns": {}}, False),
        ({"own": ["a/x", "b/old"]}, False),
        ({"own": ["a/x", "README"]}, False),
        ({"brought": ["b/x"], "shown": ["b/x"]}, False),
        ({"brought": ["a/x", "a/unseen"], "differing": []}, False),
        ({"step": ["a/x", "b/taken back"]}, False),
        *(({name: LOST}, False) for name in ("differing", "shown", "brought", "step", "own")),
    ],
    ids=str,
)
def test_whether_a_run_on_an_earlier_tip_counts(case, covers):
    def paths(name, *usual):
        found = case.get(name, usual)
        return found if found is LOST else frozenset(found)

    own = paths("own", "a/x")
    files = own if own is LOST else tuple(FileChange(it, None, "", None, "") for it in own)

    class Answers(dict):
        def __missing__(self, question):
            return files if isinstance(question, ChangedFiles) else paths("step", "a/x")

    answers = Answers(
        {
            ChangedPaths(1, "new", "tested"): paths("differing", "b/y"),
            ChangedPaths(1, "tested"): paths("shown", "a/x"),
            ChangedPaths(1, "new", "tip"): paths("brought", "a/x"),
        }
    )
    merges = tuple(PullMerge(1, None, "head", commit, "") for commit in ("first", "new"))
    part = CandidatePart(APP, "tip", "new", "", merges, tested_as="tested")
    assert run_covers(part, "tested", case.get("patterns", SCOPES), Facts(answers)) is covers


def queue_of(*folders, bad=(), **options):
    project = FakeProject(**{"scoped": [APP], "slots": 4, "size": 1, **options})
    for number, folder in enumerate(folders, start=1):
        project.files[project.add(bad=number in bad)] = folder
    return project


def run_of(project, *entries):
    project.settle()
    return next(it for it in project.running if it.entries == entries)


def passes(project, *entries):
    project.answer(run_of(project, *entries))
    project.settle()


def test_each_scope_is_a_line_and_a_file_outside_all_joins_them():
    project = queue_of("a", "b", "a", "outside", "b")
    assert project.testing() == [[1], [2], [1, 3], [1, 2, 3, 4], [1, 2, 3, 4, 5]]
    for entries in [(2,), (1, 3), (4, 5)]:
        passes(project, *entries)
    assert (len(project.landed()), project.train.candidate_count) == (5, 5)
    assert [it.cause and it.cause.code for it in project.events if it.kind is EventKind.LANDED] == [
        *(ReasonCode.OVERTOOK, None, None)
    ]


def test_slots_and_batches_count_for_each_scope():
    assert queue_of("a", "a", "b", "a", "b", slots=1, size=2).testing() == [[1, 2], [3, 5]]


def test_a_run_that_has_all_scopes_anyway_takes_a_batch_across_them():
    project = queue_of("outside", "a", "b", "outside", "a", "b", "outside", slots=1, size=5)
    assert project.testing() == [[1, 2, 3, 4, 5]]
    assert queue_of("a", "b", "outside", slots=1, size=5).testing() == [[1], [2]]


def test_a_need_orders_across_scopes():
    project = queue_of("a")
    project.files[project.add(needs=project.train.entries[0].pulls)] = "b"
    assert project.testing() == [[1], [1, 2]]


@pytest.mark.parametrize(
    ("branches", "options"),
    [([LIB, APP], {"gated": [LIB]}), ([APP, APP], {"batches": False})],
    ids=["a sign-off elsewhere", "a combined pull request"],
)
def test_what_people_approve_is_not_overtaken(branches, options):
    project = queue_of(**options)
    project.add(*branches)
    project.files |= dict.fromkeys(project.train.entries[0].pulls, "a")
    project.files[project.add()] = "b"
    assert project.testing() == [[1, 2], [1, 2, 3]]
    project.push(APP, "c")
    project.settle()
    assert not any(part.tested_as for it in project.train.candidates for part in it.parts)


def test_a_plan_with_a_step_that_needs_a_sign_off_is_not_overtaken():
    project = queue_of(gated=[LIB])
    project.files[project.add(APP, plan="it")] = "a"
    project.add(LIB, plan="it")
    project.files[project.add()] = "b"
    assert project.testing() == [[1, 2], [1, 3]]


@pytest.mark.parametrize("change", [{"scoped": ()}, {"gated": [LIB]}], ids=str)
def test_a_run_on_an_earlier_tip_ends_with_the_right_to_overtake(change):
    project = queue_of("b")
    project.add(LIB, APP)
    project.files |= dict.fromkeys(project.train.entries[1].pulls, "a")
    passes(project, 1)
    kept = run_of(project, 2)
    assert any(part.tested_as for part in kept.parts)
    vars(project).update(change)
    assert run_of(project, 2).id != kept.id


def test_a_branch_takes_one_landing_at_a_time():
    project = queue_of("a", "b")
    for entry in (1, 2):
        run_of(project, entry)
    for candidate in project.running:
        project.answer(candidate)
    assert isinstance(project.step(), Land)
    assert project.step() is None


def test_a_verdict_from_another_tree_is_not_kept_for_reuse():
    project = queue_of("a", "b")
    passes(project, 2)
    before = project.train.verdicts
    project.answer(run_of(project, 1))
    assert project.train.verdicts == before


def test_a_bad_unit_is_blamed_though_the_tip_keeps_moving():
    project = queue_of("a", "b", bad=[1])
    project.answer(run_of(project, 1))
    project.push(APP, "b")
    project.settle()
    assert project.happened(EventKind.DROPPED) == [([1], ReasonCode.CHECKS_FAILED)]


def test_a_flake_counts_though_another_scope_lands_during_the_retry():
    project = queue_of("a", "b", retries=1, checks=frozenset(["ci"]))
    project.answer(run_of(project, 1), red(APP))
    passes(project, 2)
    passes(project, 1)
    assert [it.flakes for it in find_flaky_checks(project.train.runs)] == [1]


def test_units_of_two_scopes_that_conflict_get_an_order():
    project = queue_of("a", "b", "outside")
    project.conflicts.append({it.members[0].pull for it in project.train.entries[:2]})
    project.drain()
    assert project.happened(EventKind.DROPPED) == [([2], ReasonCode.CONFLICT)]


def test_a_candidate_never_brings_back_what_overtook_it_and_was_then_removed():
    project = queue_of("a", "b", "outside")
    project.settle()
    for candidate in project.running[1::-1]:
        project.tips[APP] = "root"
        project.keep(landing.record_intent(project.train, candidate))
        project.move(project.train.landings[0])
    project.drain()
    assert {pull.number for pull in project.landed()} == {1, 3}


def test_landings_in_other_scopes_neither_hide_a_broken_scope_nor_end_its_pause():
    project = queue_of("a", "a", "a", "b", "b", "b", bad=[1, 2], slots=1)
    passes(project, 1)
    passes(project, 4)
    passes(project, 2)
    (probe,) = (it for it in project.running if it.probe)
    project.target["slots"] = 2
    passes(project, 5)
    project.broken.add(APP)
    project.answer(probe)
    project.broken.clear()
    passes(project, 6)
    assert project.happened(EventKind.PAUSED) == [([2, 3], ReasonCode.CHECKS_FAILED)]
    assert (project.testing(), len(project.train.pauses)) == ([], 1)
    project.files[project.add()] = "a"
    passes(project, 7)
    assert not project.train.pauses


def test_scopes_that_the_config_no_longer_has_touch_all():
    project = queue_of("a", "b")
    project.judge()
    stale = replace(project.train.entries[0], scopes=frozenset([(APP, "gone")]))
    project.judge = lambda: None
    project.keep(queueing.retry(project.train.with_entries([stale]), stale.id))
    assert project.testing() == [[1], [1, 2]]


def test_scopes_shorten_the_wait():
    worlds = [benchmark.make_units(10, 0, seed=0, count=40)]
    one_line, scoped = (benchmark.mean_cost(worlds, 4, scoped) for scoped in (False, True))
    assert scoped.wait < 0.6 * one_line.wait
