"""The gate's look at a candidate: what CI says of it, and what its combined pull requests lack."""

from dataclasses import replace

from rules.facts import Facts
from rules.keys import Sha
from rules.train.approvals import pull_waits
from rules.train.batching import goes_whole
from rules.train.causes import Cause, ReasonCode
from rules.train.ci import Deadlines, judge, together
from rules.train.inputs import GateInput
from rules.train.protection import RequiredCheck
from rules.train.questions import CombinedPull, NotKnown, ResultsOn, known
from rules.train.state import Candidate, CiVerdict, Outcome, Part
from rules.train.testing import PREFIX


def verdict_of(given: GateInput, candidate: Candidate, facts: Facts) -> CiVerdict:
    """What the required checks say now, of its own run or of the one that it reuses."""
    if candidate.reused:
        return _reused_verdict(given, candidate, facts)
    verdict = together(
        _judge_commit(given, replace(candidate, name=name), part, commit, facts)
        for part in candidate.changes
        for name, commit in zip(candidate.names, part.tested_commits, strict=False)
    )
    if verdict.outcome is not Outcome.PASSED:
        return verdict
    waits = [
        _combined_wait(given, candidate, it, facts) for it in combined(given, candidate, facts)
    ]
    if wait := next(filter(None, waits), None):
        return CiVerdict(
            Outcome.FAILED if wait.code is ReasonCode.MERGE_REFUSED else Outcome.PENDING, wait
        )
    return verdict


def combined(given: GateInput, candidate: Candidate, facts: Facts) -> list[Part]:
    """The parts that GitHub's API can merge only as a combined pull request."""
    entries, tips = given.train.entries_in(candidate), given.snapshot.tips
    branches = {branch for entry in entries for branch in entry.branches}
    if not entries or entries[-1].trial or not branches <= tips.keys():
        return []
    if not goes_whole(entries, {branch: given.track(branch, facts) for branch in branches}):
        return []
    return [
        part
        for part in candidate.changes
        if given.policy(part.branch, facts).by_api
        if part.base == tips[part.branch] and not part.is_one_pull
    ]


def _combined_wait(
    given: GateInput, candidate: Candidate, part: Part, facts: Facts
) -> Cause | None:
    """Settled before any repository moves, as it may take a person's approval."""
    pull = known(facts, CombinedPull(part.branch, candidate.name, part.commit))
    if pull is None:
        return Cause(ReasonCode.COMBINED_PULL, part.branch)
    if not pull.is_open or pull.head != part.commit:
        return Cause(ReasonCode.MERGE_REFUSED, part.branch, pull.key)
    # Each member has the approvals that the config asks for. This needs only what GitHub does.
    policy = given.policy(part.branch, facts)
    by_github = replace(policy, reviews=policy.protection.reviews)
    if pull_waits(given, pull, part.branch, by_github, facts):
        return Cause(ReasonCode.COMBINED_PULL, part.branch, pull.key)
    return None


def _reused_verdict(given: GateInput, candidate: Candidate, facts: Facts) -> CiVerdict:
    """A job may have been run again since, or the rules for a check made stricter."""
    run = candidate.verdict.run
    if run is None:
        return CiVerdict(Outcome.PENDING if candidate.changes else Outcome.PASSED)
    earlier, commits = replace(candidate, name=run.name), dict(run.commits)
    try:
        return together(
            _judge_commit(given, earlier, part, commits[part.branch], facts)
            for part in candidate.changes
        )
    except NotKnown:  # No branch holds those commits now, so GitHub may have dropped them.
        return CiVerdict()


def _judge_commit(
    given: GateInput, candidate: Candidate, part: Part, commit: Sha, facts: Facts
) -> CiVerdict:
    policy = given.policy(part.branch, facts)
    # Nothing else stops the rest of a landing, which would pass with no check at all.
    if unset := next((it for it in policy.problems if it.code is ReasonCode.CHECKS_UNSET), None):
        # A silent probe would clear the tip, and so blame the unit that is in doubt.
        return CiVerdict(Outcome.PENDING if candidate.probe else Outcome.SILENT, unset)
    # The verdict is remembered under the checks that it was built for, so those still count.
    dropped = set() if candidate.probe else part.checks - {each.name for each in policy.checks}
    required = policy.checks | {RequiredCheck(name) for name in dropped}
    if not required:
        return CiVerdict(Outcome.PASSED)
    waited = (given.now - (candidate.pushed_at or given.now)).total_seconds()
    overdue = Deadlines(waited >= policy.settings.start_timeout, waited >= policy.settings.timeout)
    results = known(facts, ResultsOn(part.branch.repo, commit))
    results = results.apart_from(f"{PREFIX}/", candidate.name)
    return judge(part.branch, required, results, policy.settings.may_skip, overdue)
