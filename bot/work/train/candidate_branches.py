"""Pushes candidates to GitHub, for CI to test."""

from dataclasses import replace
from functools import partial

from bot.git.errors import MissingGitObject
from bot.git.pushes import PushRefusalReason, PushRefused, push
from bot.github.checks import CheckContent
from bot.report.checks import check_name
from bot.report.train import notices
from bot.store.posted import PostedKey
from bot.work.posting import post_check
from bot.work.train.first_push import first_push, skip_ci_commit
from bot.work.train.run import TrainRun, isolate_fault
from rules.keys import Branch, Sha
from rules.train import builds
from rules.train.candidates import Candidate, CandidatePart, CiStatus, CiVerdict
from rules.train.causes import Cause, ReasonCode
from rules.train.events import TrainUpdate
from rules.train.landing import providers_first


def refusal_cause(refused: PushRefused, branch: Branch) -> Cause:
    code = (
        ReasonCode.WORKFLOWS_REFUSED
        if refused.reason is PushRefusalReason.WORKFLOWS
        else ReasonCode.PUSH_REFUSED
    )
    return Cause(code, branch, detail=refused.message)


async def push_branch(
    run: TrainRun, branch: Branch, new: Sha, expected: Sha | None, *, rewind: bool = False
) -> PushRefused | None:
    """Like `push`, but a denial of access raises until it has lasted."""
    mirror, ref = run.context.resolver.mirror(branch.repo), f"refs/heads/{branch.name}"
    await run.lease.renew()
    refused = await push(mirror, ref, new, expected, rewind=rewind)
    if refused and refused.reason is PushRefusalReason.DENIED:
        run.raise_unless_refusal_lasts(branch.repo, "push", refused.message)
    else:
        run.clear_refusal(branch.repo, "push")
    return refused


async def push_candidates(run: TrainRun) -> None:
    for candidate in builds.find_unpushed(run.train, run.targets):
        fault = builds.bot_fault_verdict(run.train, candidate)
        async with isolate_fault(run, "candidate", partial(_fail, run, candidate, fault)):
            await _push(run, candidate)


async def _fail(run: TrainRun, candidate: Candidate, verdict: CiVerdict) -> None:
    await run.change(partial(builds.record_verdict, number=candidate.id, verdict=verdict))
    run.run_again_in(0)


async def _push(run: TrainRun, candidate: Candidate) -> None:
    # Providers go first, so that CI in the others finds them under the same name.
    order = providers_first(run.train.entries_in(candidate))
    parts = list(candidate.changes)
    parts.sort(key=lambda part: order.index(part.branch) if part.branch in order else -1)
    if taken := _clashing_branch(run, candidate, parts):
        await _wait_for_name(run, candidate, taken)
        return
    for part in parts:
        try:
            refused = await _push_part(run, candidate, part)
        except MissingGitObject as error:
            await _lacks_object(run, candidate, part, error.object_id)
            return
        await run.request_refresh(part.branch.repo, "push")
        if refused and refused.reason is PushRefusalReason.NAME_CLASH:
            return  # The refresh will show which branch it is.
        if refused:
            cause = refusal_cause(refused, part.branch)
            await _fail(run, candidate, CiVerdict(CiStatus.FAILED, cause))
            return
    now = run.lease.clock.now()
    await run.change(lambda train: builds.record_push(train, candidate.id, now))
    run.run_again_in(0)


async def _lacks_object(
    run: TrainRun, candidate: Candidate, part: CandidatePart, missing: Sha
) -> None:
    if missing in (part.base, *part.tested_commits):  # Built in a mirror that is not this one.
        await run.change(lambda train: TrainUpdate(train.without_candidates([candidate])))
        run.run_again_in(0)
    else:  # Building it again would not bring that.
        cause = Cause(ReasonCode.UNREADABLE, part.branch, commit=missing)
        await _fail(run, candidate, CiVerdict(CiStatus.FAILED, cause))


async def _push_part(
    run: TrainRun, candidate: Candidate, part: CandidatePart
) -> PushRefused | None:
    mirror = run.context.resolver.mirror(part.branch.repo)
    commits = part.tested_commits
    if len(commits) < len(candidate.names):
        # CI in another repository may look here under the second name too.
        commits += (await skip_ci_commit(mirror, part.commit, part.commit),)
    for name, commit in zip(candidate.names, commits, strict=True):
        if refused := await _push_candidate_ref(run, candidate, part, name, commit):
            return refused
    return None


async def _push_candidate_ref(
    run: TrainRun, candidate: Candidate, part: CandidatePart, name: str, commit: Sha
) -> PushRefused | None:
    mirror, ref = run.context.resolver.mirror(part.branch.repo), f"refs/heads/{name}"
    branch = Branch(part.branch.repo, name)

    async def push_all(expected: Sha | None) -> PushRefused | None:
        first = await first_push(mirror, candidate, part, commit, exists=expected is not None)
        for each in filter(None, [first, commit]):
            if refused := await push_branch(run, branch, each, expected, rewind=True):
                return refused
            expected = each
        return None

    refused = await push_all(None)
    if refused is None or refused.reason is not PushRefusalReason.MOVED:
        return refused
    left_over = (await mirror.remote_refs(ref)).get(ref)
    return None if left_over == commit else await push_all(left_over)


async def post_passing_check(run: TrainRun, part: CandidatePart) -> None:
    """Protection may want the bot's own check on the commit that lands."""
    slot = PostedKey(part.branch.repo, part.commit, check_name(part.branch.name))
    content = CheckContent("success", *notices.candidate_check())
    await post_check(run.context, run.lease, slot, content)


def _clashing_branch(
    run: TrainRun, candidate: Candidate, parts: list[CandidatePart]
) -> Branch | None:
    """Git cannot have both `a` and `a/b`."""
    repos = {part.branch.repo for part in parts}
    mine = tuple(f"{name}/" for name in candidate.names)
    return next(
        (
            branch
            for branch in run.context.snapshot.tips
            if branch.repo in repos
            and (candidate.name.startswith(f"{branch.name}/") or branch.name.startswith(mine))
        ),
        None,
    )


async def _wait_for_name(run: TrainRun, candidate: Candidate, taken: Branch) -> None:
    cause = Cause(ReasonCode.NAME_TAKEN, taken)
    if candidate.verdict.cause == cause:
        return
    for entry in run.train.entries_in(candidate)[:1]:
        pull = entry.members[0].pull
        body = notices.still_waiting(cause, run.context.names(pull.repo))
        await run.comment_once(f"name-{entry.id}", pull, body)
    verdict = replace(candidate.verdict, cause=cause)
    await run.change(lambda train: builds.record_verdict(train, candidate.id, verdict))
