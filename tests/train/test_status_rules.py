"""Which state and which headline reason follow from what is known."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest

from rules.checks.blocks import WipTitle
from rules.checks.units import InUnit, Unit
from rules.checks.verdicts import PullVerdict
from rules.keys import Branch, PullKey
from rules.pulls import Pull, PullState
from rules.train.causes import Cause, CheckNote, ReasonCode
from rules.train.departures import Departure
from rules.train.freezes import ActiveFreezes
from rules.train.head_waits import HeadWaits
from rules.train.queue_view import QueueView
from rules.train.state import BranchHold, Freeze, QueuePause
from rules.train.status import derive_status

MAIN, KEY, MATE, NOW = Branch(1, "main"), PullKey(1, 1), PullKey(1, 2), datetime.now(UTC)
PULL = Pull(KEY, "It", "ann", "", PullState.OPEN, "head", Branch(1, "it"), MAIN, "base")
UNIT = InUnit(unit=Unit((KEY, MATE), (), (), ()), about=(MATE,))
APPROVAL = Cause(ReasonCode.APPROVALS, pull=KEY, count=1)
RUNNING = Cause(ReasonCode.PR_CHECKS, MAIN, KEY, checks=(CheckNote("ci", "pending"),))
RED = replace(RUNNING, checks=(CheckNote("ci", "failure"),))
FROZEN = QueueView(ActiveFreezes((Freeze("main", "bob", "", NOW),)))
PAUSE = QueuePause(MAIN, "tip", RED, frozenset())


def left(code, branch=MAIN, **more):
    departure = Departure(((KEY, "head"),), Cause(code, branch, KEY), NOW)
    return QueueView(departures={KEY: departure}, **more)


def status(*causes, findings=(), queue=QueueView(), read="head", mate=(), **pull):  # noqa: B008
    verdict = queue.for_check(PullVerdict(replace(PULL, **pull), MAIN, ("main",), findings))
    other = PullVerdict(replace(PULL, key=MATE), MAIN, ("main",), (UNIT,))
    known = {MATE: (other, None if mate is None else HeadWaits("head", MAIN, mate))}
    waits = HeadWaits(read, MAIN, causes, scopes=frozenset(["docs"]))
    found = derive_status(verdict, waits, queue, known.get)
    return found.state, getattr(found.lead, "code", None), found.needs_person


CASES = {
    "nothing": (status(), "ready", None, False),
    "read for an older head": (status(read="older"), "unchecked", None, False),
    "unreadable": (status(Cause(ReasonCode.UNKNOWN)), "waiting", "unknown", False),
    "running": (status(RUNNING), "waiting", "pr_checks", False),
    "a person's turn leads": (status(RUNNING, APPROVAL), "waiting", "approvals", True),
    "red leads": (status(APPROVAL, RED), "failing", "pr_checks", True),
    "frozen": (status(APPROVAL, queue=FROZEN), "waiting", "frozen", False),
    "red and frozen": (status(RED, queue=FROZEN), "failing", "pr_checks", True),
    "held": (status(APPROVAL, findings=(WipTitle(),)), "held", WipTitle.code, False),
    "a draft": (status(RED, draft=True), "draft", None, False),
    "paused": (status(queue=QueueView(pauses=(PAUSE,))), "waiting", "paused", False),
    "paused in another scope": (
        status(queue=QueueView(pauses=(replace(PAUSE, scopes=frozenset(["api"])),))),
        *("ready", None, False),
    ),
    "half of a landing holds its branch": (
        status(queue=QueueView(holds=(BranchHold(frozenset([MAIN]), frozenset([MATE])),))),
        *("waiting", "held", False),
    ),
    "blamed": (status(queue=left(ReasonCode.TIMED_OUT)), "failing", "failed_in_train", True),
    "blamed, and a copy of its head is queued": (
        status(queue=left(ReasonCode.TIMED_OUT, heads=frozenset([(MAIN, "head")]))),
        *("ready", None, False),
    ),
    "left for a conflict": (status(queue=left(ReasonCode.CONFLICT)), "failing", "conflict", True),
    "a conflict with its former base": (
        status(queue=left(ReasonCode.CONFLICT, Branch(1, "beta"))),
        *("ready", None, False),
    ),
    "queued": (status(RED, queue=QueueView(queued={(KEY, "head"): ()})), "queued", None, False),
    "queued, and the gate waits": (
        status(queue=QueueView(queued={(KEY, "head"): (APPROVAL,)})),
        *("queued", "approvals", True),
    ),
    "a unit": (status(findings=(UNIT,)), "ready_together", "unit", False),
    "its mate waits": (status(findings=(UNIT,), mate=(RUNNING,)), "waiting", None, False),
    "its mate is unread": (status(findings=(UNIT,), mate=None), "unchecked", "unit", False),
}


@pytest.mark.parametrize("case", CASES)
def test_the_state_its_reason_and_whether_it_needs_a_person(case):
    found, *wanted = CASES[case]
    assert list(found) == wanted
