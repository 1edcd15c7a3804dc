"""`force`: what the gate asks of a forced unit, and what becomes of its branch."""

from dataclasses import replace

import pytest

from bot.report.names import Names
from bot.report.train.causes import explain
from rules.checks.verdicts import judge_pull
from rules.config.settings import LandingMode, TrainSettings
from rules.facts import Facts
from rules.releases.readiness import ObstacleKind, TipEvidence, judge_tip_ci
from rules.train import questions as q
from rules.train.blame import follow_forced_tip
from rules.train.candidates import Candidate, CandidatePart, CiStatus, CiVerdict, PullMerge
from rules.train.causes import Cause, ReasonCode
from rules.train.ci import CiResults
from rules.train.entries import QueueEntry
from rules.train.events import EventKind
from rules.train.gate import Blocked, may_land
from rules.train.gate_input import GateInput
from rules.train.pins import pin_unit, read_pull_facts
from rules.train.protection import merge_requirements
from rules.train.queueing import Readiness, apply_readiness
from rules.train.state import Train
from rules.train.untested import pause_in_case
from tests.checks.model import REPO
from tests.train.fake_project import APP, LIB, NOW, FakeProject, red
from tests.train.test_may_land import ALL_IS_WELL, GREEN, IT, MAIN, MODEL, PROTECTION, TIP, Answers

WHY = Cause(ReasonCode.FORCED, names=("root",), detail="CI is down")
FORCED = {"forced": WHY, "hotfix": True}
ENFORCED = replace(
    PROTECTION, checks_for_push=PROTECTION.checks, checks_for_merge=PROTECTION.checks
)
FOR_PULLS = replace(ENFORCED, checks_for_merge=frozenset())
API = {"landing": LandingMode.API}


def decide(facts=(), untested=True, forced=WHY, paused=False, **settings):
    class Given(GateInput):
        def requirements(self, branch, facts):
            protection = facts[q.ProtectionOf(branch)]
            return merge_requirements(branch, TrainSettings(**settings), protection, ["merge"])

    facts = Facts(Answers(ALL_IS_WELL | {q.IsAdmin: True, q.ResultsOn: CiResults()} | dict(facts)))
    known = read_pull_facts(MODEL.snapshot, judge_pull(MODEL.snapshot, IT, facts), facts)
    entry = QueueEntry(1, pin_unit([known]), "main", "root", NOW, place=1, forced=forced)
    merge = PullMerge(1, IT, entry.members[0].head, "c" * 40, "d" * 40)
    part = CandidatePart(MAIN, TIP, merge.commit, merge.tree, (merge,), frozenset(["ci"]))
    candidate = Candidate(1, "merge-train/main/1", (1,), (replace(part, untested=untested),))
    train = pause_in_case(Train((entry,), (candidate,)), [MAIN] * paused, [IT]).train
    given = Given(MODEL.snapshot, train, {IT: known}, NOW, {REPO: ["merge"]}, {})
    found = may_land(given, [entry], candidate, facts)
    return found.cause.code.value if isinstance(found, Blocked) else type(found).__name__


CASES = {
    "no result of CI": ({}, "Proceed"),
    "no check on its head": ({"pr_checks": ("cla",)}, "Proceed"),
    "after another force": ({"paused": True}, "Proceed"),
    "an admin no more": ({"facts": {q.IsAdmin: False}}, "not_admin"),
    "rights unknown": ({"facts": {q.IsAdmin: q.Unknown()}}, "Stale"),
    "turned off": ({"force": False}, "force_off"),
    "no review": ({"facts": {q.ReviewsOn: ()}}, "approvals"),
    "no sign-off": ({"sign_offs": ("gpu",)}, "sign_off"),
    "push refused": ({"facts": {q.ProtectionOf: FOR_PULLS}}, "force_refused"),
    "merge bypassed": ({"facts": {q.ProtectionOf: FOR_PULLS}, **API}, "Proceed"),
    "merge refused": ({"facts": {q.ProtectionOf: ENFORCED}, **API}, "force_refused"),
    "its head has passed": (
        {"facts": {q.ProtectionOf: ENFORCED, q.ResultsOn: CiResults((GREEN,))}, **API},
        "Proceed",
    ),
    "not forced, yet untested": ({"forced": None}, "Retest"),
    "forced, yet not marked": ({"untested": False}, "Retest"),
    "not forced, on an untested tip": (
        {"forced": None, "untested": False, "paused": True},
        "untested",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_gate(case):
    changed, expected = CASES[case]
    assert decide(**changed) == expected


def force(project, *branches):
    entry = project.add(*branches, **FORCED)
    project.settle()
    (candidate,) = (it for it in project.train.candidates if it.untested)
    assert len(candidate.entries) == 1
    project.answer(candidate, CiVerdict(CiStatus.PASSED))
    project.settle()
    return entry


def probes(project):
    return [it for it in project.train.candidates if it.probe]


def test_it_lands_alone_and_needs_no_slot_and_nothing_else_follows_until_the_tip_has_passed():
    project = FakeProject(slots=1)
    project.add(APP)
    project.settle()
    force(project, LIB, APP)
    force(project, APP)  # The probe has the only slot.
    assert len(project.train.entries) == 1
    assert not any([project.train.verdicts, project.train.runs, project.happened(EventKind.PASSED)])
    project.add(APP, hotfix=True)
    project.settle()
    assert probes(project) == list(project.train.candidates)
    assert len(probes(project)) == len(project.train.entries) == 2
    project.drain()
    assert project.train.entries == project.train.pauses == ()


@pytest.mark.parametrize(
    ("verdict", "untested"),
    [
        (red(APP), False),
        (red(APP, code=ReasonCode.TIMED_OUT), True),
        (red(APP, CiStatus.MISSING, ReasonCode.CHECKS_MISSING), True),
        (red(APP, CiStatus.CANCELLED, ReasonCode.CHECKS_CANCELLED), True),
    ],
)
def test_only_a_real_failure_of_the_tip_lets_a_fix_be_tried(verdict, untested):
    project = FakeProject()
    force(project, APP)
    project.answer(probes(project)[0], verdict)
    project.settle()
    project.add(APP)
    project.settle()
    (pause,) = project.train.pauses
    assert pause.is_untested == untested == all(it.probe for it in project.train.candidates)
    pushed = follow_forced_tip(project.train, pause, "by hand").train
    assert [it.tip for it in pushed.pauses] == (["by hand"] if untested else [])


def test_a_forced_tip_is_released_only_once_its_probe_has_passed():
    required = merge_requirements(MAIN, TrainSettings(), PROTECTION, ["merge"])
    bare = CandidatePart(MAIN, "a", "b", "tree", checks=frozenset(["ci"]))
    landed = replace(bare, merges=(PullMerge(1, IT, "h", "b", "tree"),), untested=True)
    tip = TipEvidence(MAIN, "b", "tree", required, CiResults(), landed)
    assert judge_tip_ci(tip).kind is ObstacleKind.CHECKS_PENDING
    assert judge_tip_ci(replace(tip, probed=replace(bare, tree="older")))
    assert judge_tip_ci(replace(tip, probed=bare)) is None
    pauses = pause_in_case(Train(), [MAIN], [IT]).train.pauses
    assert judge_tip_ci(replace(tip, probed=bare, pauses=pauses)).kind is ObstacleKind.UNTESTED


@pytest.mark.parametrize(
    ("landed", "said"), [(False, "may be untested"), (True, "is **not tested**")]
)
def test_closing_a_forced_pull_request_claims_no_landing(landed, said):
    entry = FakeProject().unit(APP, **FORCED)
    train = pause_in_case(Train((entry,)), [APP] * landed, [IT]).train
    closed = Readiness(drop_cause=Cause(ReasonCode.CLOSED, pull=min(entry.pulls)))
    (pause,) = apply_readiness(train, {entry.id: closed}).train.pauses
    assert pause.is_untested
    assert said in explain(pause.reason, Names(MODEL.snapshot, "https://github.test", REPO))
