"""The gate as a pure function: what it answers to each fact, and to the lack of each."""

from dataclasses import replace

import pytest

from rules.facts import Facts
from rules.keys import Branch
from rules.train import questions as q
from rules.train.candidates import Candidate, CandidatePart, PullMerge
from rules.train.causes import ReasonCode
from rules.train.ci import CheckResult, CiResults
from rules.train.entries import QueueEntry
from rules.train.gate import Blocked, Proceed, Retest, Stale, may_land
from rules.train.gate_input import GateInput
from rules.train.merge_settings import MergeSettings
from rules.train.pins import pin_unit, read_pull_facts
from rules.train.protection import Protection, RequiredCheck, ReviewRules
from rules.train.reviews import Review
from rules.train.state import Freeze, Train
from tests.checks.model import REPO, Model, key
from tests.train.fake_project import NOW

MAIN, IT = Branch(REPO, "main"), key(1)
MODEL = Model([], numbers=[1])
PULL, TIP = MODEL.snapshot.pulls[IT], MODEL.snapshot.tips[MAIN]
PROTECTION = Protection(frozenset([RequiredCheck("ci", 7)]), ReviewRules(1, resolved_threads=True))
APPROVAL, GREEN = Review("ann", "APPROVED", PULL.head), CheckResult(1, "ci", "success", app=7)
ALL_IS_WELL = {
    q.TipOf: TIP,
    q.PullOf: PULL,
    q.ProtectionOf: PROTECTION,
    q.MergeSettingsOf: MergeSettings(),
    q.ResultsOn: CiResults((GREEN,)),
    q.ReviewsOn: (APPROVAL,),
    **dict.fromkeys((q.MayWrite, q.MayReview), True),
    **dict.fromkeys((q.ConfigChanged, q.HasOpenThreads), False),
    **dict.fromkeys((q.ClosedAt, q.LabelEventsOf, q.UpdatedPulls, q.ChangedPlans), ()),
    **dict.fromkeys((q.UnreadComments, q.UnreadReviews, q.UnhandledCommands), ()),
}


class Answers(dict):
    """By the question, else by its kind, else from git."""

    def __missing__(self, question):
        return self[type(question)] if type(question) in self else MODEL.facts[question]


def decide(changed, freezes=(), **asked):
    """The decision on a candidate of one pull request, and the questions that it read."""
    seen = read_pull_facts(MODEL.snapshot, MODEL.judge_all()[IT], MODEL.facts)
    members = tuple(replace(it, times_closed=0) for it in pin_unit([seen]))
    entry = QueueEntry(1, members, "canonical", "maintainer", NOW, place=1, **asked)
    merge = PullMerge(entry.id, IT, PULL.head, "merged", "tree")
    part = CandidatePart(MAIN, TIP, merge.commit, merge.tree, (merge,), frozenset(["ci"]))
    candidate = Candidate(1, "merge-train/canonical/1", (entry.id,), (part,), pushed_at=NOW)
    train = Train((entry,), (candidate,), freezes=freezes)
    given = GateInput(MODEL.snapshot, train, {IT: seen}, NOW, {REPO: ["merge"]}, {})
    facts = Facts(Answers(ALL_IS_WELL | changed))
    return may_land(given, [entry], candidate, facts), facts.read


def test_it_proceeds_only_while_every_fact_that_it_reads_is_known():
    decision, read = decide({})
    live = [question for question in read if isinstance(question, q.LiveQuestion)]
    assert isinstance(decision, Proceed)
    assert set(map(type, live)) == ALL_IS_WELL.keys()
    for question in live:
        unknown = q.Unknown(REPO, question.subject)
        assert decide({question: unknown})[0] == Stale(unknown=unknown), question


@pytest.mark.parametrize(
    ("question", "answer", "why"),
    [
        (q.ReviewsOn, (), ReasonCode.APPROVALS),
        (q.ReviewsOn, (replace(APPROVAL, state="DISMISSED"),), ReasonCode.APPROVALS),
        (
            q.ReviewsOn,
            (APPROVAL, Review("bob", "CHANGES_REQUESTED", None)),
            ReasonCode.CHANGES_REQUESTED,
        ),
        (q.MayReview, False, ReasonCode.APPROVALS),
        (q.HasOpenThreads, True, ReasonCode.REVIEW_RULE_UNKNOWN),
        (q.MayWrite, False, ReasonCode.ACCESS_LOST),
        (q.ClosedAt, (NOW,), ReasonCode.REOPENED),
        (q.ResultsOn, CiResults((replace(GREEN, result="failure"),)), ReasonCode.CHECKS_FAILED),
        (q.ResultsOn, CiResults((replace(GREEN, app=None),)), ReasonCode.CHECKS_PENDING),
        (q.ProtectionOf, replace(PROTECTION, reviews=ReviewRules(2)), ReasonCode.APPROVALS),
    ],
)
def test_it_rejects(question, answer, why):
    decision, _ = decide({question: answer})
    assert isinstance(decision, Blocked)
    assert decision.cause.code is why


@pytest.mark.parametrize(
    ("question", "answer", "event"),
    [
        (q.TipOf, "other", "push"),
        (q.ConfigChanged, True, "push"),
        (q.PullOf, replace(PULL, head="other"), "pull_request"),
        (q.PullOf, replace(PULL, draft=True), "pull_request"),
        (q.ChangedPlans, (key(5),), "issues"),
        (q.UnreadComments, (q.PendingCommand(REPO, "ann", 9),), "issue_comment"),
        (q.UnreadReviews, (q.PendingCommand(REPO, "ann", 9),), "pull_request_review"),
        (q.UnhandledCommands, (q.PendingCommand(REPO, "ann", 9),), None),
    ],
)
def test_it_says_what_to_read_again(question, answer, event):
    decision, _ = decide({question: answer})
    assert [it.event for it in decision.outdated] == [event]


def test_a_new_required_check_takes_a_new_run():
    stricter = replace(PROTECTION, checks=PROTECTION.checks | {RequiredCheck("audit")})
    assert isinstance(decide({q.ProtectionOf: stricter})[0], Retest)


def test_only_a_hotfix_passes_a_freeze_and_nothing_a_cancel():
    frozen = (Freeze("canonical", "ann", "release", NOW),)
    assert decide({}, frozen)[0].cause.code is ReasonCode.FROZEN
    assert isinstance(decide({}, frozen, hotfix=True)[0], Proceed)
    assert decide({}, hotfix=True, cancelled_by="ann")[0].cause.code is ReasonCode.CANCELLED
