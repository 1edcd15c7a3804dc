"""Overrides, sign-offs and the like are stored as an identity, which must match after an upgrade.

`released/identities.json` was written by the release a977cc5. Never write it again.
"""

import json
from dataclasses import fields
from datetime import UTC, datetime
from enum import StrEnum
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages

import pytest

import rules
from bot.github.checks import CheckAnnotation, CheckButton, CheckContent
from bot.store import last_seen
from bot.work.posting import check_digest
from rules.checks.fragments import FragmentInvalid
from rules.checks.holds import Held
from rules.content import Hunk
from rules.encoding import encode, text_digest
from rules.findings import Finding, RuleSource, SourceKind
from rules.fragments import problems
from rules.keys import Branch, CommitKey, PullKey
from rules.plans import record
from rules.plans.record import version_of
from rules.problems import Problem, ProblemCode
from rules.rulebook.faults import (
    BadReference,
    BadReferenceCause,
    InheritedFault,
    ReferencesNotFollowed,
    UnreadableLine,
)
from rules.rulebook.rule import Rule
from rules.train import pins
from rules.train.candidates import Candidate, CandidatePart
from rules.train.entries import BranchTarget, QueuedPull, QueueEntry
from rules.train.order import stall_digest
from rules.twins.findings import TracedHunk, TracedHunks, TwinDiffers, TwinFragmentMissing
from rules.vocabulary import RuleKind

RELEASED = json.loads((Path(__file__).parent / "released/identities.json").read_text())

ODD = 'it\'s "odd"\\\n\té 🚂 \udcff'
AT = datetime(2026, 3, 1, tzinfo=UTC)
MAIN, BETA, PULL, COMMIT = Branch(1, "main"), Branch(2, "bêta"), PullKey(1, 7), CommitKey(2, "c0")
SOURCE = RuleSource(SourceKind.COMMAND, 1, 7, "a.md", 3, "issuecomment-12", "ann")
HOLD = Rule(RuleKind.HOLD, PULL, None, SOURCE, ODD)
TWINS = Rule(RuleKind.TWINS, COMMIT, PULL, SOURCE, ODD)
BAD = BadReference(written="x#1", flaw=BadReferenceCause.NO_CHANNEL)
PARTS = (
    CandidatePart(BETA, "b", "c", "t2", checks=frozenset({"lint", "ci"})),
    CandidatePart(MAIN, "b", "c", "t1"),
)
CANDIDATE = Candidate(1, "name", (1,), PARTS)
ENTRY = QueueEntry(
    1, (QueuedPull(PULL, "h", MAIN), QueuedPull(PullKey(2, 8), "h", BETA)), "beta", "ann", AT
)
TRACKS = {MAIN: BranchTarget("t1", checks=frozenset({"lint", "ci"})), BETA: BranchTarget("t2")}
HUNKS = TracedHunks(
    (TracedHunk(Hunk("a.py", 3, (ODD,), ("x", "y")), PULL), TracedHunk(Hunk("b", 0), PULL)), 5
)
FAULTS = (problems.file_problem(problems.FragmentCode.BAD_JSON, "a.json", found="é'"),)
CHECK = CheckContent(
    "failure",
    ODD,
    "s",
    "t",
    "u",
    (CheckAnnotation("a", 1, "m"),),
    (CheckButton("l", "d", "i"),) * 2,
)

IDENTITIES = {
    "hold": lambda: Held(rule=HOLD, source=SOURCE, channel="beta", about=(COMMIT, PULL)).identity,
    "bad reference": lambda: BAD.identity,
    "unreadable line": lambda: (
        UnreadableLine(problem=Problem(next(iter(ProblemCode)), 1, RuleKind.NEEDS, ODD)).identity
    ),
    "inherited fault": lambda: InheritedFault(fault=BAD, about=(PULL,)).identity,
    "not followed": lambda: ReferencesNotFollowed(written=("a/b#1",)).identity,
    "fragment": lambda: FragmentInvalid(faults=FAULTS, severity=BAD.severity).identity,
    "twin differs": lambda: (
        TwinDiffers(pull=PULL, there=BETA, siblings=(), missing=HUNKS, extra=TracedHunks()).identity
    ),
    "twin's fragment": lambda: (
        TwinFragmentMissing(pull=PULL, there=BETA, path=ODD, severity=BAD.severity).identity
    ),
    "sign-off": lambda: CANDIDATE.trees_digest,
    "verdict": lambda: CANDIDATE.verdict_key,
    "stall": lambda: stall_digest(ENTRY, TRACKS),
    "queued rule": lambda: pins._identity(TWINS),
    "adapted": lambda: last_seen._statement(TWINS),
    "plan's result": lambda: (
        record.PlanResult((record.LandedCommit(MAIN, "c", "t"),) * 2, AT).identity
    ),
    "plan's text": lambda: text_digest(ODD),
    "plan's issue": lambda: version_of(f"```merge-train\n{ODD}\n```"),
    "check": lambda: check_digest(CHECK),
    "bare check": lambda: check_digest(CheckContent(None, "t", "s")),
}


@pytest.mark.parametrize("name", RELEASED["identities"])
def test_an_identity_is_what_the_release_stored(name):
    assert IDENTITIES[name]() == RELEASED["identities"][name]


def test_every_finding_keeps_the_code_that_overrides_name():
    for module in walk_packages(rules.__path__, "rules."):
        import_module(module.name)
    kinds = [Finding]
    for kind in kinds:
        kinds += kind.__subclasses__()
    assert set(RELEASED["codes"].split()) <= {getattr(kind, "code", None) for kind in kinds}


def test_no_python_name_gets_into_an_identity():
    assert encode(StrEnum("Renamed", {"MEMBER": "value"}).MEMBER) == "'value'"
    for unsafe in (SOURCE, (1, [PULL]), frozenset({"in", "any", "order"})):
        with pytest.raises(TypeError, match="no stored form"):
            encode(unsafe)


def test_the_digest_of_a_check_leaves_out_no_field():
    counts = [len(fields(kind)) for kind in (CheckContent, CheckAnnotation, CheckButton)]
    assert counts == [7, 4, 3], "Add the new field to `digest_of`, wherever it is set."
