"""What the gate would have a pull request wait for, if it were queued now."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from rules.checks.verdicts import PullVerdict
from rules.config.settings import TrainSettings
from rules.content import Change, ChangedFiles, Unreadable
from rules.facts import Facts
from rules.keys import Branch, Sha
from rules.policies.actions import Actions
from rules.train.approvals import find_pull_waits
from rules.train.causes import Cause, ReasonCode
from rules.train.ci import PENDING, judge_checks
from rules.train.gate_input import GateInput
from rules.train.github_rules import check_behind
from rules.train.policies import AppliedPolicies, PolicyApplies
from rules.train.protection import MergeRequirements, merge_requirements
from rules.train.questions import ProtectionOf, ResultsOn, Unknown, UnknownFact, require
from rules.train.scopes import scopes_of

_UNFINISHED = (PENDING, "missing")
_NOT_RED = (PENDING, "success", "neutral")


@dataclass(frozen=True, slots=True)
class HeadWaits:
    """The reviews and checks that one head lacks for one branch, as they were last read."""

    head: Sha
    branch: Branch
    causes: tuple[Cause, ...] = ()
    checks: frozenset[str] = frozenset()
    """The names of the required ones, in lower case."""
    scopes: frozenset[str] = frozenset()
    can_queue: bool = False
    """The train is set up for its branch."""
    tip: Sha | None = None
    """The branch's, if a push to it could change the answer."""

    def is_for(self, verdict: PullVerdict) -> bool:
        return (self.head, self.branch) == (verdict.pull.head, verdict.target)

    @property
    def is_unknown(self) -> bool:
        return any(cause.code is ReasonCode.UNKNOWN for cause in self.causes)

    def may_change_with(self, name: str, result: str, finished: Collection[str]) -> bool:
        """Whether CI's report is worth a reading: of many jobs that pass, only the last is.

        A suite's report has no name. `finished` names all that have reported a result.
        """
        if not (name in self.checks if name else self.checks):
            return False
        waits = [it for it in self.causes if it.code is ReasonCode.PR_CHECKS]
        if not waits or result not in _NOT_RED:
            return True
        named = {check.lower() for wait in waits for check in wait.check_names}
        if any(map(is_red, waits)):
            return not name or name in named
        return result != PENDING and (not name or named.issubset(finished))


def is_red(cause: Cause) -> bool:
    """Whether a required check has ended on the head without passing."""
    ended = (check.result not in _UNFINISHED for check in cause.checks)
    return cause.code is ReasonCode.PR_CHECKS and any(ended)


def unknown_waits(verdict: PullVerdict, unknown: Unknown) -> HeadWaits:
    return HeadWaits(verdict.pull.head, verdict.target, (unknown.cause,))


def find_head_waits(given: GateInput, verdict: PullVerdict, facts: Facts) -> HeadWaits:
    """The verdict is that of its check, so it has the notes of its policies."""
    pull, branch = verdict.pull, verdict.target
    if (tip := given.snapshot.tip(branch)) is None:
        return unknown_waits(verdict, Unknown(branch.repo, "git"))
    try:
        required = _requirements(given, verdict, facts)
        causes = [it for it in required.problems if it.code is ReasonCode.APPROVALS_UNSET]
        causes += check_behind(pull.key, pull.head, branch, tip, required, facts)
        causes += find_pull_waits(given, pull, branch, required, facts, verdict)
        causes += _unfinished_on_head(verdict, required, facts)
    except UnknownFact as gap:
        return unknown_waits(verdict, gap.unknown)
    if any(map(is_red, causes)):
        causes = [it for it in causes if it.code is not ReasonCode.PR_CHECKS or is_red(it)]
    follows_tip = required.reviews.code_owners or required.protection.up_to_date or required.scopes
    return HeadWaits(
        pull.head,
        branch,
        tuple(causes),
        frozenset(it.name.lower() for it in required.checks | required.pr_checks),
        _scopes(Change(branch.repo, pull.head, tip), required, facts),
        can_queue=bool(verdict.channels) and not required.problems,
        tip=tip if follows_tip else None,
    )


def approvals_by_policy(verdict: PullVerdict) -> Actions:
    notes = (it for it in verdict.findings if isinstance(it, PolicyApplies))
    return Actions(approvals=next((it.policy for it in notes if "approvals" in it.actions), None))


def _requirements(given: GateInput, verdict: PullVerdict, facts: Facts) -> MergeRequirements:
    branch = verdict.target
    if verdict.channels:
        applied = AppliedPolicies(verdict, approvals_by_policy(verdict))
        return applied.requirements(given.requirements(branch, facts))
    # The train does not land there, so only protection binds.
    protection, methods = require(facts, ProtectionOf(branch)), given.merge_methods[branch.repo]
    return merge_requirements(branch, TrainSettings(), protection, methods)


def _unfinished_on_head(
    verdict: PullVerdict, required: MergeRequirements, facts: Facts
) -> Iterable[Cause]:
    """The checks that the gate judges on candidates count here only if they run on the head too."""
    if not (wanted := required.checks - required.pr_checks):
        return ()
    results = require(facts, ResultsOn(verdict.target.repo, verdict.pull.head))
    reported = {report.name for report in results.reports}
    running = [check for check in wanted if check.name in reported]
    cause = judge_checks(verdict.target, running, results, may_skip=reported).cause
    if cause is None or all(check.result == "missing" for check in cause.checks):
        return ()
    return [replace(cause, code=ReasonCode.PR_CHECKS, pull=verdict.key)]


def _scopes(change: Change, required: MergeRequirements, facts: Facts) -> frozenset[str]:
    files = facts[ChangedFiles(change)] if required.scopes else ()
    paths = () if isinstance(files, Unreadable) else (file.path for file in files)
    return scopes_of(paths, required.scopes)
