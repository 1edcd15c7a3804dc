"""Keeps each candidate's verdict current, and opens the combined pull requests that one needs."""

from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from bot.github import pulls
from bot.github.errors import Forbidden, InvalidRequest, NotFound, PermanentlyForbidden
from bot.report.train import notices
from bot.work.failures import report_or_raise
from bot.work.train import waiting
from bot.work.train.facts import POLL_SECONDS
from bot.work.train.run import TrainRun, isolate_fault
from rules.train import builds
from rules.train.candidates import Candidate, CiStatus, CiVerdict
from rules.train.causes import FAILED_IN_CI, Cause, ReasonCode
from rules.train.events import TrainUpdate
from rules.train.gate import Stale
from rules.train.questions import CombinedPull, ResultsOn, UnknownFact
from rules.train.retries import record_passes_on_heads
from rules.train.state import Train
from rules.train.verdicts import find_combined_parts, find_passes_on_heads, judge_candidate_ci
from rules.train.workflow_triggers import blame_filters

PROBE_AGAIN_AFTER = timedelta(minutes=30)


async def update_ci_verdicts(run: TrainRun) -> None:
    await run.change(_without_old_probes, run.now())
    for candidate in run.train.candidates:
        cause = candidate.verdict.cause if candidate.verdict.outcome is CiStatus.FAILED else None
        settled = candidate.reused or (cause is not None and cause.code not in FAILED_IN_CI)
        known = all(part.branch in run.snapshot.tips for part in candidate.open_parts)
        if candidate.pushed_at and known and not settled:
            async with run.deferring_outage():
                await _read_verdict(run, candidate)
    for candidate in run.train.candidates:
        if candidate.failed_checks and candidate.entries and not candidate.passed_on_heads:
            await _read_heads(run, candidate)


async def _read_heads(run: TrainRun, failed: Candidate) -> None:
    """Notes which failed checks passed on the unit's own heads, as that earns it a retry."""
    entry = run.train.entry(failed.entries[-1])
    if entry is None or entry.trial or entry.failures or not entry.branches <= run.targets.keys():
        return
    async with isolate_fault(run, "unit"):
        found = await run.decide_if_known(lambda it, facts: find_passes_on_heads(it, failed, facts))
        await run.change(record_passes_on_heads, failed.id, found or frozenset())


async def _read_verdict(run: TrainRun, candidate: Candidate) -> None:
    subject = ("verdict", candidate.id)
    try:
        verdict = await _verdict_of(run, candidate)
        if verdict.awaits_approval:
            verdict = await _open_combined(run, candidate) or await _verdict_of(run, candidate)
    except UnknownFact as gap:  # The last verdict may no longer hold, so it must blame nobody.
        entries = run.train.entries_in(candidate)
        await waiting.wait_and_comment(run, Stale(unknown=gap.unknown), entries, subject)
        return
    except Exception as error:
        report_or_raise(error, "unit")
        part = candidate.open_parts[0]
        pull = next((merge.pull for merge in part.merges), None)
        verdict = CiVerdict(CiStatus.FAILED, Cause(ReasonCode.BOT_FAULT, part.branch, pull))
    waiting.end_wait(run, subject)
    await run.change(builds.record_verdict, number=candidate.id, verdict=verdict, at=run.now())


async def _verdict_of(run: TrainRun, candidate: Candidate) -> CiVerdict:
    verdict = await run.decide(lambda given, facts: judge_candidate_ci(given, candidate, facts))
    if verdict.cause and verdict.cause.code is ReasonCode.CHECKS_MISSING:
        blame = partial(blame_filters, verdict.cause, candidate)
        verdict = replace(verdict, cause=await run.context.resolver.decide(blame))
    poll_at = run.lease.clock.monotonic() + POLL_SECONDS
    for part in candidate.moving_parts:
        for commit in {part.commit, *part.tested_commits}:
            run.facts.cache.expires.setdefault(ResultsOn(part.branch.repo, commit), poll_at)
    return verdict


async def _open_combined(run: TrainRun, candidate: Candidate) -> CiVerdict | None:
    """Open those that are missing. Gives a verdict if GitHub refuses one."""
    for part in await run.decide(lambda given, facts: find_combined_parts(given, candidate, facts)):
        question, repo = CombinedPull(part.branch, candidate.name, part.commit), part.branch.repo
        if run.facts.fresh.get(question, True):
            continue
        title, body = notices.combined_pull(part, run.context.names(repo))
        await run.lease.renew()
        api, base = run.api(repo), part.branch.name
        try:
            made = await pulls.create(api, title=title, body=body, head=candidate.name, base=base)
        except (Forbidden, InvalidRequest, NotFound) as error:
            if "already exists" in error.reason:  # The list lags behind it.
                run.run_again_in(waiting.WAIT_SECONDS)
                continue
            if not isinstance(error, PermanentlyForbidden | InvalidRequest):
                run.raise_unless_refusal_lasts(repo, "combined pull request", error.reason)
            refusal = Cause(ReasonCode.MERGE_REFUSED, part.branch, detail=error.reason)
            return CiVerdict(CiStatus.FAILED, refusal)
        run.clear_refusal(repo, "combined pull request")
        run.facts.fresh[question] = made.pull
    return None


def _without_old_probes(train: Train, now: datetime) -> TrainUpdate:
    """A runner may be fixed with no push, so a broken tip is tested again now and then."""
    paused = {pause.branch for pause in train.pauses}
    old = [
        each
        for each in train.candidates
        if each.probe
        and each.parts[0].branch in paused
        and each.verdict.outcome is not CiStatus.PENDING
        and each.pushed_at is not None
        and each.pushed_at <= now - PROBE_AGAIN_AFTER
    ]
    return TrainUpdate(train.without_candidates(old))
