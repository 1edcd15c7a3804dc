"""Judges a candidate for the gate: its CI results, and what its combined pull requests lack."""

from dataclasses import replace

from rules.facts import Facts
from rules.keys import Sha
from rules.train.approvals import find_pull_waits
from rules.train.batching import lands_at_once
from rules.train.builds import CANDIDATE_PREFIX
from rules.train.candidates import Candidate, CandidatePart, CiStatus, CiVerdict
from rules.train.causes import Cause, ReasonCode
from rules.train.ci import CiResults, Deadlines, judge_checks, worst_verdict
from rules.train.force import without_ci
from rules.train.gate_input import GateInput
from rules.train.protection import RequiredCheck
from rules.train.questions import CombinedPull, ResultsOn, UnknownFact, require


def judge_candidate_ci(given: GateInput, candidate: Candidate, facts: Facts) -> CiVerdict:
    """What the required checks say now, of its own run or of the one that it reuses."""
    if candidate.reused:
        return _reused_verdict(given, candidate, facts)
    verdict = worst_verdict(
        _judge_commit(given, replace(candidate, name=name), part, commit, facts)
        for part in candidate.moving_parts
        if not part.untested
        for name, commit in zip(candidate.names, part.tested_commits, strict=False)
    )
    if verdict.outcome is not CiStatus.PASSED:
        return verdict
    combined = find_combined_parts(given, candidate, facts)
    waits = [_combined_wait(given, candidate, part, facts) for part in combined]
    if wait := next(filter(None, waits), None):
        refused = wait.code is ReasonCode.MERGE_REFUSED
        return CiVerdict(CiStatus.FAILED if refused else CiStatus.PENDING, wait)
    return verdict


def find_combined_parts(
    given: GateInput, candidate: Candidate, facts: Facts
) -> list[CandidatePart]:
    """The parts that GitHub's API can merge only as a combined pull request."""
    entries, tips = given.train.entries_in(candidate), given.snapshot.tips
    branches = {branch for entry in entries for branch in entry.branches}
    if not entries or entries[-1].trial or not branches <= tips.keys():
        return []
    if not lands_at_once(entries, {branch: given.target(branch, facts) for branch in branches}):
        return []
    return [
        part
        for part in candidate.moving_parts
        if given.requirements(part.branch, facts).by_api
        if part.base == tips[part.branch] and not part.is_one_pull
    ]


def _combined_wait(
    given: GateInput, candidate: Candidate, part: CandidatePart, facts: Facts
) -> Cause | None:
    """What the combined pull request lacks. Settled before any ref moves, as it needs people."""
    pull = require(facts, CombinedPull(part.branch, candidate.name, part.commit))
    if pull is None:
        return Cause(ReasonCode.COMBINED_PULL, part.branch)
    if not pull.is_open or pull.head != part.commit:
        return Cause(ReasonCode.MERGE_REFUSED, part.branch, pull.key)
    # Each member has the approvals that the config asks for. This needs only what GitHub does.
    required = given.requirements(part.branch, facts)
    required = without_ci(required) if part.untested else required
    by_github = replace(required, reviews=required.protection.reviews)
    if find_pull_waits(given, pull, part.branch, by_github, facts):
        return Cause(ReasonCode.COMBINED_PULL, part.branch, pull.key)
    return None


def _reused_verdict(given: GateInput, candidate: Candidate, facts: Facts) -> CiVerdict:
    """Judge the earlier run anew: a job may have been re-run, or the rules made stricter."""
    run = candidate.verdict.run
    if run is None:
        return CiVerdict(CiStatus.PENDING if candidate.moving_parts else CiStatus.PASSED)
    earlier, commits = replace(candidate, name=run.name), dict(run.commits)
    try:
        return worst_verdict(
            _judge_commit(given, earlier, part, commits[part.branch], facts)
            for part in candidate.moving_parts
        )
    except UnknownFact:  # No branch holds those commits now, so GitHub may have dropped them.
        return CiVerdict()


def _judge_commit(
    given: GateInput, candidate: Candidate, part: CandidatePart, commit: Sha, facts: Facts
) -> CiVerdict:
    required = given.requirements(part.branch, facts)
    settings = required.settings
    # Nothing else stops the rest of a landing, which would pass with no check at all.
    if unset := next((it for it in required.problems if it.code is ReasonCode.CHECKS_UNSET), None):
        # A silent probe would clear the tip, and so blame the unit that is in doubt.
        return CiVerdict(CiStatus.PENDING if candidate.probe else CiStatus.MISSING, unset)
    # The verdict is remembered under the checks that it was built for, so those still count.
    dropped = set() if candidate.probe else part.checks - {each.name for each in required.checks}
    checks = required.checks | {RequiredCheck(name) for name in dropped}
    if not checks:
        return CiVerdict(CiStatus.PASSED)
    waited = (given.now - (candidate.pushed_at or given.now)).total_seconds()
    overdue = Deadlines(waited >= settings.start_timeout, waited >= settings.timeout)
    results = require(facts, ResultsOn(part.branch.repo, commit))
    results = results.without_other_runs(f"{CANDIDATE_PREFIX}/", candidate.name)
    return judge_checks(part.branch, checks, results, settings.may_skip, overdue)


def find_passes_on_heads(given: GateInput, failed: Candidate, facts: Facts) -> frozenset[str]:
    """Which of its failed checks passed on each head that its last entry brings to that branch.

    They are read only where that decides on a retry. Results that cannot be read show nothing.
    """
    found = set()
    for branch, name in sorted(failed.failed_checks):
        required = given.requirements(branch, facts)
        merges = (it for part in failed.parts if part.branch == branch for it in part.nonempty)
        heads = [merge.head for merge in merges if merge.entry == failed.entries[-1]]
        checks = [check for check in required.checks if check.name == name]
        if required.settings.retries is None and heads and checks:
            results = facts.all(ResultsOn(branch.repo, head) for head in heads)
            if all(
                isinstance(each, CiResults) and judge_checks(branch, checks, each).checks_passed
                for each in results
            ):
                found.add(name)
    return frozenset(found)
