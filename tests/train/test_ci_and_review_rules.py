"""CI, reviews and protection, as tables."""

import pytest

from rules.config.settings import LandingMode, MergeMethod, TrainSettings
from rules.keys import Branch, PullKey
from rules.train.causes import ReasonCode
from rules.train.ci import CheckResult, CheckSuite, CiResults, Deadlines, judge_checks
from rules.train.code_owners import owners_of
from rules.train.protection import (
    Protection,
    ProtectionRule,
    RequiredCheck,
    ReviewRules,
    merge_requirements,
)
from rules.train.reviews import Review, ReviewFacts, find_review_waits

MAIN = Branch(1, "main")
PUSH = CheckSuite(1, workflow=1, trigger="push")
LATE = Deadlines(start=True)


def run(result, suite=1, name="test", number=1, app=15):
    return CheckResult(number, name, result, app=app, suite=suite)


def status(result, number=1, app=None):
    return CheckResult(number, "test", result, app=app)


# fmt: off
CI = {
    "green": ([run("success")], [], {}, "passed"),
    "a green status": ([status("success")], [], {}, "passed"),
    "nothing yet": ([], [], {}, "pending"),
    "only other checks": ([run("success", name="lint")], [], {}, "pending"),
    "an optional check fails": ([run("success"), run("failure", name="lint")], [], {}, "passed"),
    "a run and a status must both pass": ([run("success"), status("error")], [], {}, "failed"),
    "the newer attempt passes": ([run("success", number=2), run("failure")], [], {}, "passed"),
    "the newer attempt fails": ([run("success"), run("failure", number=2)], [], {}, "failed"),
    "the newer attempt is running": ([run("success"), run("pending", number=2)], [], {}, "pending"),
    "restarted, not begun": ([run("success")], [CheckSuite(1, False, restarted=True)], {}, "pending"),
    "a newer run has no jobs yet": ([run("failure")], [PUSH, CheckSuite(2, False, workflow=1, trigger="push")], {}, "pending"),
    "a newer run of the workflow": ([run("failure"), run("success", 2)], [PUSH, CheckSuite(2, workflow=1, trigger="push")], {}, "passed"),
    "two workflows": ([run("failure"), run("success", 2)], [PUSH, CheckSuite(2, workflow=2, trigger="push")], {}, "failed"),
    "two triggers": ([run("failure"), run("success", 2)], [PUSH, CheckSuite(2, workflow=1, trigger="workflow_dispatch")], {}, "failed"),
    "suites of unknown origin": ([run("failure"), run("success", 2)], [], {}, "failed"),
    "another workflow has not begun": ([run("success")], [PUSH, CheckSuite(2, False, workflow=2)], {}, "pending"),
    "skipped": ([run("skipped")], [], {}, "failed"),
    "allowed to skip": ([run("skipped")], [], {"may_skip": ["test"]}, "passed"),
    "never started": ([], [], {"overdue": LATE}, "silent"),
    "its workflow is still at earlier jobs": ([run("pending", name="build")], [CheckSuite(1, False, workflow=1)], {"overdue": LATE}, "pending"),
    "never finished": ([run("pending")], [], {"overdue": Deadlines(True, True)}, "failed"),
    "cancelled": ([run("cancelled")], [], {}, "cancelled"),
    "skipped after a cancellation": ([run("skipped"), run("cancelled", name="build")], [], {}, "cancelled"),
    "a failure outweighs it": ([run("cancelled"), run("failure", 2)], [], {}, "failed"),
}
# fmt: on


@pytest.mark.parametrize(("reports", "suites", "options", "outcome"), CI.values(), ids=CI)
def test_ci(reports, suites, options, outcome):
    results = CiResults(tuple(reports), tuple(suites))
    assert judge_checks(MAIN, [RequiredCheck("test")], results, **options).outcome == outcome


# fmt: off
PINNED = {
    "another App's run": (15, [run("success", app=99)], "pending"),
    "another App's status": (15, [status("success", app=99)], "pending"),
    "a person's status": (15, [status("success")], "pending"),
    "the App's own status": (15, [status("success", app=15)], "passed"),
    "a person covers its failure": (15, [status("failure", app=15), status("success", 2)], "failed"),
    "a person fails what it passed": (15, [run("success"), status("failure", 2)], "passed"),
    "unpinned, the latest counts": (0, [status("failure", app=15), status("success", 2)], "passed"),
    "unpinned, a later failure": (0, [status("success"), status("failure", 2, app=15)], "failed"),
}
# fmt: on


@pytest.mark.parametrize(("app", "reports", "outcome"), PINNED.values(), ids=PINNED)
def test_whose_result_counts(app, reports, outcome):
    assert (
        judge_checks(MAIN, [RequiredCheck("test", app)], CiResults(tuple(reports))).outcome
        == outcome
    )


def test_runs_that_another_candidate_started_on_the_same_commit_do_not_count():
    suites = (CheckSuite(1, workflow=1, branch="merge-train/main/1"),)
    results = CiResults((run("success"),), suites).without_other_runs(
        "merge-train/", "merge-train/main/2"
    )
    assert judge_checks(MAIN, [RequiredCheck("test")], results).outcome == "pending"


def approved(by="reviewer", commit="head"):
    return Review(by, "APPROVED", commit)


ONE, OWNERS, LAST = ReviewRules(1), ReviewRules(code_owners=True), ReviewRules(1, last_push=True)
# fmt: off
REVIEWS = {
    "no rules": (ReviewRules(), [], {}, None),
    "none yet": (ONE, [], {}, ReasonCode.APPROVALS),
    "approved": (ONE, [approved()], {}, None),
    "a comment leaves an approval standing": (ONE, [approved(), Review("reviewer", "COMMENTED", "head")], {}, None),
    "one person twice": (ReviewRules(2), [approved(), approved("Reviewer")], {}, ReasonCode.APPROVALS),
    "the author": (ONE, [approved("author")], {}, ReasonCode.APPROVALS),
    "dismissed": (ONE, [approved(), Review("reviewer", "DISMISSED", "head")], {}, ReasonCode.APPROVALS),
    "changes requested": (ReviewRules(), [Review("reviewer", "CHANGES_REQUESTED", "old")], {}, ReasonCode.CHANGES_REQUESTED),
    "and then approved": (ONE, [Review("reviewer", "CHANGES_REQUESTED", "old"), approved()], {}, None),
    "an old approval": (ONE, [approved(commit="old")], {}, None),
    "a stale approval": (ReviewRules(1, dismiss_stale=True), [approved(commit="old")], {}, ReasonCode.FRESH_APPROVAL),
    "approved by the pusher": (LAST, [approved()], {"pusher": "reviewer"}, ReasonCode.FRESH_APPROVAL),
    "approved by another": (LAST, [approved()], {"pusher": "author"}, None),
    "the pusher is unknown": (LAST, [approved()], {}, ReasonCode.REVIEW_RULE_UNKNOWN),
    "not by the owner": (OWNERS, [approved()], {"owners": [("@owner",)]}, ReasonCode.CODE_OWNERS),
    "by the owner": (OWNERS, [approved("Owner")], {"owners": [("@acme/core", "@owner")]}, None),
    "a team that cannot be read": (OWNERS, [approved()], {"owners": [("@acme/core",)]}, ReasonCode.REVIEW_RULE_UNKNOWN),
    "a team's member": (OWNERS, [approved()], {"owners": [("@acme/core",)], "teams": {"@acme/core": {"reviewer"}}}, None),
    "threads": (ReviewRules(resolved_threads=True), [], {"has_threads": True}, ReasonCode.REVIEW_RULE_UNKNOWN),
}
# fmt: on


@pytest.mark.parametrize(("rules", "reviews", "more", "why"), REVIEWS.values(), ids=REVIEWS)
def test_reviews(rules, reviews, more, why):
    waits = find_review_waits(rules, ReviewFacts(PullKey(1, 1), "head", "author", reviews, **more))
    assert [each.code for each in waits] == ([why] if why else [])


CODEOWNERS = b"""\xef\xbb\xbf* @all  # everything\r
*.py @python
/build/ @build
docs/* @docs
logs @logs
/vendor/free
my\\ file @spaces
"""


@pytest.mark.parametrize(
    ("path", "owner"),
    [
        ("README", "@all"),
        ("deep/a.py", "@python"),
        ("build/a/b.py", "@build"),
        ("src/build/a", "@all"),
        ("docs/a.md", "@docs"),
        ("docs/deep/a.md", "@all"),
        ("a/logs/b", "@logs"),
        ("my file", "@spaces"),
        ("vendor/free/a.py", None),
    ],
)
def test_the_last_matching_line_names_the_owners(path, owner):
    assert owners_of(CODEOWNERS, [path]) == ([(owner,)] if owner else [])


def policy(protection=None, allowed=tuple(MergeMethod), **settings):
    return merge_requirements(MAIN, TrainSettings(**settings), protection or Protection(), allowed)


def problems(*arguments, **settings):
    return [each.code for each in policy(*arguments, **settings).problems]


def test_the_config_adds_to_protection_and_never_takes_from_it():
    protection = Protection(
        frozenset(map(RequiredCheck, ["ci", "dco", "merge-train / main"])), ReviewRules(2)
    )
    found = policy(protection, required_checks=("gpu",), pr_checks=("dco",), approvals=1)
    assert sorted(each.name for each in found.checks) == ["ci", "gpu"]
    assert [each.name for each in found.pr_checks] == ["dco"]
    assert found.reviews.approvals == 2


def test_what_cannot_be_known_is_asked_and_never_assumed():
    assert problems() == [ReasonCode.CHECKS_UNSET]
    assert problems(required_checks=()) == []
    assert problems(Protection(readable=False), required_checks=()) == [ReasonCode.APPROVALS_UNSET]


def test_the_method_is_the_first_that_is_allowed():
    linear = Protection(methods=frozenset({MergeMethod.SQUASH, MergeMethod.REBASE}))
    assert policy(linear, ("merge", "rebase")).method is MergeMethod.REBASE
    assert problems(linear, method=MergeMethod.MERGE, required_checks=()) == [
        ReasonCode.METHOD_BARRED
    ]


def test_a_rule_that_bars_pushes_does_not_bar_the_api():
    protection = Protection(barriers=(ProtectionRule("pull_request"),))
    assert problems(protection, required_checks=(), landing=LandingMode.PUSH) == [
        ReasonCode.MAY_NOT_PUSH
    ]
    assert problems(protection, required_checks=(), landing=LandingMode.API) == []
