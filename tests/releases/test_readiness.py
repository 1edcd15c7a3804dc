"""The pure decisions of a release: its tag, and whether a tip is known to be green."""

from dataclasses import replace

import pytest

from rules.config.settings import TrainSettings
from rules.keys import Branch, PullKey
from rules.releases.lock import landings_up_to
from rules.releases.readiness import ObstacleKind as Kind
from rules.releases.readiness import TipEvidence, find_unfinished_landings, judge_tip_ci
from rules.releases.tags import find_clash, in_same_series, is_valid_tag
from rules.train.candidates import CandidatePart, PullMerge
from rules.train.causes import Cause, ReasonCode
from rules.train.ci import CheckResult, CiResults
from rules.train.protection import Protection, merge_requirements
from rules.train.state import BranchHold, LandingIntent, QueuePause, Train
from rules.train.untested import pause_in_case

MAIN, BETA = Branch(1, "main"), Branch(1, "beta")


def landing(number, base="base", commit="tip"):
    merge = PullMerge(1, PullKey(1, number), "head", commit, "tree")
    return CandidatePart(MAIN, base, commit, "tree", (merge,), frozenset(["ci"]))


LANDED = landing(1)
PAUSE = QueuePause(MAIN, "tip", Cause(ReasonCode.CHECKS_FAILED), frozenset())


def tip(result=None, landed=None, checks=("ci",), pauses=()):
    settings = TrainSettings(required_checks=checks)
    required = merge_requirements(MAIN, settings, Protection(), ["merge"])
    results = CiResults((CheckResult(1, "ci", result),) if result else ())
    return TipEvidence(MAIN, "tip", "tree", required, results, landed, pauses)


def untested(closed):
    return pause_in_case(Train(), [MAIN], [PullKey(1, 1)], closed).train.pauses


TIPS = {
    "passed on the tip": (tip("success"), None),
    "none required, on purpose": (tip(checks=()), None),
    "nothing says which": (tip("success", checks=None), Kind.CHECKS_UNSET),
    "never ran": (tip(), Kind.CHECKS_PENDING),
    "running": (tip("pending"), Kind.CHECKS_PENDING),
    "cancelled": (tip("cancelled"), Kind.CHECKS_PENDING),
    "passed as a candidate": (tip(landed=LANDED), None),
    "running again after that": (tip("pending", LANDED), None),
    "failed after that": (tip("failure", LANDED), Kind.CHECKS_FAILED),
    "failed as a bare tip": (tip("success", pauses=[PAUSE]), Kind.CHECKS_FAILED),
    "forced": (tip("success", pauses=untested(closed=False)), Kind.UNTESTED),
    "forced, and closed": (tip("success", pauses=untested(closed=True)), Kind.MAYBE_UNTESTED),
    "an earlier tip failed": (tip("success", pauses=[replace(PAUSE, tip="old")]), None),
    "another tree landed": (tip(landed=replace(LANDED, tree="old")), Kind.CHECKS_PENDING),
    "CI saw another tree": (tip(landed=replace(LANDED, tested_as="old")), Kind.CHECKS_PENDING),
    "nothing was tested": (tip(landed=replace(LANDED, merges=())), Kind.CHECKS_PENDING),
    "more is required now": (tip(landed=LANDED, checks=("ci", "gpu")), Kind.CHECKS_PENDING),
}


@pytest.mark.parametrize(("evidence", "expected"), TIPS.values(), ids=TIPS)
def test_known_green(evidence, expected):
    found = judge_tip_ci(evidence)
    assert (found and found.kind) == expected


@pytest.mark.parametrize(
    "train",
    [
        Train(landings=(LandingIntent(None, (MAIN,)),)),
        Train(branch_holds=(BranchHold(frozenset([MAIN]), frozenset()),)),
    ],
)
def test_an_unfinished_landing_stops_only_its_own_branches(train):
    assert [it.branch for it in find_unfinished_landings(train, [MAIN, BETA])] == [MAIN]


def test_tags():
    valid = ["v1.2.0", "1.0+cu128", "app/v1", "@scope/app@1.0.0", "HEADS", "cafe123"]
    invalid = ["", "-v", "a..b", "v1.", "a.lock", "a//b", "a/.b", "v1/", "a b", "a~1", "é", "@"]
    invalid += ["HEAD", "refs/heads/main", "origin/main", "a" * 40, "v" * 101]
    assert list(filter(is_valid_tag, valid + invalid)) == valid
    clashes = [find_clash(tag, ["v1", "app/v2"]) for tag in ("v1", "v1/x", "app", "v10", "app/v")]
    assert clashes == ["v1", "v1", "app/v2", None, None]
    others = ["v1.2", "v1.2rc1", "1.2", "nightly", "app-v1"]
    assert [it for it in others if in_same_series(it, "v1.3-beta")] == ["v1.2"]


def test_a_lock_goes_back_to_the_last_release_or_to_a_gap():
    a, b, c = landing(1, "0", "a"), landing(2, "a", "b"), landing(3, "b", "c")
    assert landings_up_to("c", None, [c, b, a]) == [a, b, c]
    assert landings_up_to("c", "a", [c, b, a]) == [b, c]
    assert landings_up_to("c", None, [c, a]) == [c]
    assert landings_up_to("c", None, [c, b, landing(3, "0", "a")]) == [b, c]
