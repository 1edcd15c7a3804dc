"""Judges a commit's checks. Only a check that is there, finished and green is a pass."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from rules.keys import Branch
from rules.train.candidates import CiStatus, CiVerdict
from rules.train.causes import Cause, CheckNote, ReasonCode
from rules.train.protection import RequiredCheck

PENDING = "pending"
_MISSING = "missing"
_GREEN = ("success", "neutral")
_CANCELLED = ("cancelled", "stale")


@dataclass(frozen=True, slots=True)
class CheckResult:
    """A check run, or a commit status, which has no suite."""

    id: int
    name: str
    result: str
    """`pending`, or GitHub's conclusion."""
    url: str | None = None
    app: int | None = None
    """None for a person's status, or if the App is not known."""
    suite: int | None = None


@dataclass(frozen=True, slots=True)
class CheckSuite:
    """A check suite. For GitHub Actions it is one run of one workflow."""

    id: int
    finished: bool = True
    restarted: bool = False
    """It is being run again, so the results that it holds are old."""
    workflow: int | None = None
    trigger: str = ""
    branch: str | None = None


@dataclass(frozen=True, slots=True)
class CiResults:
    """All check runs, statuses and suites of one commit."""

    reports: tuple[CheckResult, ...] = ()
    suites: tuple[CheckSuite, ...] = ()

    def without_other_runs(self, prefix: str, own: str) -> "CiResults":
        """Without the workflow runs that another candidate started on the same commit."""
        foreign = {
            suite.id
            for suite in self.suites
            if suite.workflow and suite.branch != own and (suite.branch or "").startswith(prefix)
        }
        return CiResults(
            tuple(each for each in self.reports if each.suite not in foreign),
            tuple(each for each in self.suites if each.id not in foreign),
        )


@dataclass(frozen=True, slots=True)
class Deadlines:
    """Which deadlines have passed."""

    start: bool = False
    finish: bool = False


def judge_checks(
    branch: Branch,
    required: Iterable[RequiredCheck],
    results: CiResults,
    may_skip: Collection[str] = (),
    overdue: Deadlines = Deadlines(),
) -> CiVerdict:
    """The verdict of the required checks on one commit."""
    current = _latest_attempts(results)
    found: dict[str, list[CheckNote]] = {"failed": [], "cancelled": [], PENDING: [], _MISSING: []}
    wanted = sorted(required)
    for check in wanted:
        reports = _results_of(check, current)
        if not reports:
            found[_MISSING].append(CheckNote(check.name, _MISSING))
        for report in reports:
            kind, notes = _classify(report, current, may_skip)
            if kind:
                found[kind] += notes

    def verdict(outcome: CiStatus, code: ReasonCode, notes: Sequence[CheckNote]) -> CiVerdict:
        return CiVerdict(outcome, Cause(code, branch, checks=tuple(dict.fromkeys(notes))))

    if found["failed"]:
        return verdict(CiStatus.FAILED, ReasonCode.CHECKS_FAILED, found["failed"])
    if found["cancelled"]:
        return verdict(CiStatus.CANCELLED, ReasonCode.CHECKS_CANCELLED, found["cancelled"])
    # A job that needs other jobs appears only once they have finished.
    running = [each for each in results.suites if each.workflow and not each.finished]
    if found[_MISSING] and (overdue.finish or (overdue.start and not running)):
        return verdict(CiStatus.MISSING, ReasonCode.CHECKS_MISSING, found[_MISSING])
    if found[PENDING] and overdue.finish:
        return verdict(CiStatus.FAILED, ReasonCode.TIMED_OUT, found[PENDING])
    if awaited := found[PENDING] + found[_MISSING]:
        return verdict(CiStatus.PENDING, ReasonCode.CHECKS_PENDING, awaited)
    # A workflow that has no jobs yet may be about to bring another of a required name.
    started = {report.suite for report in results.reports}
    if wanted and not overdue.start and any(each.id not in started for each in running):
        return verdict(CiStatus.PENDING, ReasonCode.CHECKS_PENDING, ())
    return CiVerdict(CiStatus.PASSED)


def _results_of(check: RequiredCheck, current: Sequence[CheckResult]) -> list[CheckResult]:
    """Its check runs and its latest status, from the App that it is pinned to, or from anyone."""
    allowed = [each for each in current if not check.app or each.app == check.app]
    # To GitHub, contexts that differ only in case are one.
    statuses = [it for it in allowed if it.suite is None and it.name.lower() == check.name.lower()]
    latest = sorted(statuses, key=lambda each: each.id)[-1:]
    runs = [each for each in allowed if each.suite is not None]
    return [each for each in runs + latest if each.name == check.name]


def _latest_attempts(results: CiResults) -> list[CheckResult]:
    """The newest attempt of each job. Only the same App, workflow and trigger replace one."""
    suites = {suite.id: suite for suite in results.suites}
    newest_run = {(it.workflow, it.trigger): it for _, it in sorted(suites.items()) if it.workflow}
    latest: dict[object, CheckResult] = {}
    for report in sorted(results.reports, key=lambda each: (each.suite or 0, each.id)):
        suite = suites.get(report.suite or 0)
        source: object = report.suite
        superseded = suite is not None and suite.restarted
        if suite and suite.workflow:
            source = (suite.workflow, suite.trigger)
            newest = newest_run[suite.workflow, suite.trigger]
            superseded |= newest.id != suite.id and not newest.finished
        job = report.name, report.app, source
        latest[job] = replace(report, result=PENDING) if superseded else report
    return list(latest.values())


def _classify(
    report: CheckResult, current: Sequence[CheckResult], may_skip: Collection[str]
) -> tuple[str | None, list[CheckNote]]:
    note = CheckNote(report.name, report.result, report.url)
    if report.result in _GREEN or (report.result == "skipped" and report.name in may_skip):
        return None, []
    if report.result == PENDING:
        return PENDING, [note]
    if report.result in _CANCELLED:
        return "cancelled", [note]
    if report.result != "skipped":
        return "failed", [note]
    # The job before it has the log that explains the skip.
    before = [
        CheckNote(each.name, each.result, each.url)
        for each in current
        if each.suite == report.suite and each.result not in (*_GREEN, PENDING, "skipped")
    ]
    if before and all(each.result in _CANCELLED for each in before):
        return "cancelled", before
    return "failed", [note, *before]


def worst_verdict(verdicts: Iterable[CiVerdict]) -> CiVerdict:
    """The verdict of several repositories: the worst."""
    order = CiStatus.FAILED, CiStatus.CANCELLED, CiStatus.MISSING, CiStatus.PENDING, CiStatus.PASSED
    return min(verdicts, key=lambda it: order.index(it.outcome), default=CiVerdict(CiStatus.PASSED))
