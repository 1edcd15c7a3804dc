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
from bot.work.train import refusals
from bot.work.train.faults import contained
from bot.work.train.first_push import first_push, stand_in
from bot.work.train.run import TrainRun
from rules.keys import Branch, Sha
from rules.train import builds
from rules.train.causes import Cause, ReasonCode
from rules.train.events import TrainUpdate
from rules.train.landing import providers_first
from rules.train.state import Candidate, CandidatePart, CiStatus, CiVerdict


def refusal_cause(refused: PushRefused, branch: Branch) -> Cause:
    code = (
        ReasonCode.WORKFLOWS_REFUSED
        if refused.reason is PushRefusalReason.WORKFLOWS
        else ReasonCode.PUSH_REFUSED
    )
    return Cause(code, branch, detail=refused.message)


async def push_patiently(
    shift: TrainRun, branch: Branch, new: Sha, expected: Sha | None, *, rewind: bool = False
) -> PushRefused | None:
    """Like `push`, but a denial of access raises until it has lasted."""
    mirror, ref = shift.view.resolver.mirror(branch.repo), f"refs/heads/{branch.name}"
    await shift.lease.renew()
    refused = await push(mirror, ref, new, expected, rewind=rewind)
    if refused and refused.reason is PushRefusalReason.DENIED:
        refusals.wait_out(shift, branch.repo, "push", refused.message)
    else:
        refusals.succeeded(shift, branch.repo, "push")
    return refused


async def push_new(shift: TrainRun) -> None:
    for candidate in builds.find_unpushed(shift.train, shift.targets):
        fault = builds.bot_fault_verdict(shift.train, candidate)
        async with contained(shift, "candidate", partial(_fail, shift, candidate, fault)):
            await _push(shift, candidate)


async def _fail(shift: TrainRun, candidate: Candidate, verdict: CiVerdict) -> None:
    await shift.change(partial(builds.record_verdict, number=candidate.id, verdict=verdict))
    shift.come_back(0)


async def _push(shift: TrainRun, candidate: Candidate) -> None:
    # Providers go first, so that CI in the others finds them under the same name.
    order = providers_first(shift.train.entries_in(candidate))
    parts = list(candidate.changes)
    parts.sort(key=lambda part: order.index(part.branch) if part.branch in order else -1)
    if taken := _name_in_the_way(shift, candidate, parts):
        await _wait_for_name(shift, candidate, taken)
        return
    for part in parts:
        try:
            refused = await _push_part(shift, candidate, part)
        except MissingGitObject as error:
            await _lacks_object(shift, candidate, part, error.object_id)
            return
        await shift.nudge(part.branch.repo, "push")
        if refused and refused.reason is PushRefusalReason.NAME_CLASH:
            return  # The refresh will show which branch it is.
        if refused:
            cause = refusal_cause(refused, part.branch)
            await _fail(shift, candidate, CiVerdict(CiStatus.FAILED, cause))
            return
    now = shift.view.services.clock.now()
    await shift.change(lambda train: builds.record_push(train, candidate.id, now))
    shift.come_back(0)


async def _lacks_object(
    shift: TrainRun, candidate: Candidate, part: CandidatePart, missing: Sha
) -> None:
    if missing in (part.base, *part.tested_commits):  # Built in a mirror that is not this one.
        await shift.change(lambda train: TrainUpdate(train.without_candidates([candidate])))
        shift.come_back(0)
    else:  # Building it again would not bring that.
        cause = Cause(ReasonCode.UNREADABLE, part.branch, commit=missing)
        await _fail(shift, candidate, CiVerdict(CiStatus.FAILED, cause))


async def _push_part(
    shift: TrainRun, candidate: Candidate, part: CandidatePart
) -> PushRefused | None:
    mirror = shift.view.resolver.mirror(part.branch.repo)
    commits = part.tested_commits
    if len(commits) < len(candidate.names):
        # CI in another repository may look here under the second name too.
        commits += (await stand_in(mirror, part.commit, part.commit),)
    for name, commit in zip(candidate.names, commits, strict=True):
        if refused := await _push_branch(shift, candidate, part, name, commit):
            return refused
    return None


async def _push_branch(
    shift: TrainRun, candidate: Candidate, part: CandidatePart, name: str, commit: Sha
) -> PushRefused | None:
    mirror, ref = shift.view.resolver.mirror(part.branch.repo), f"refs/heads/{name}"
    branch = Branch(part.branch.repo, name)

    async def push_all(expected: Sha | None) -> PushRefused | None:
        first = await first_push(mirror, candidate, part, commit, exists=expected is not None)
        for each in filter(None, [first, commit]):
            if refused := await push_patiently(shift, branch, each, expected, rewind=True):
                return refused
            expected = each
        return None

    refused = await push_all(None)
    if refused is None or refused.reason is not PushRefusalReason.MOVED:
        return refused
    left_over = (await mirror.remote_refs(ref)).get(ref)
    return None if left_over == commit else await push_all(left_over)


async def vouch(shift: TrainRun, part: CandidatePart) -> None:
    """Protection may want the bot's own check on the commit that lands."""
    slot = PostedKey(part.branch.repo, part.commit, check_name(part.branch.name))
    content = CheckContent("success", *notices.candidate_check())
    await post_check(shift.view, shift.lease, slot, content)


def _name_in_the_way(
    shift: TrainRun, candidate: Candidate, parts: list[CandidatePart]
) -> Branch | None:
    """Git cannot have both `a` and `a/b`."""
    repos = {part.branch.repo for part in parts}
    mine = tuple(f"{name}/" for name in candidate.names)
    return next(
        (
            branch
            for branch in shift.view.snapshot.tips
            if branch.repo in repos
            and (candidate.name.startswith(f"{branch.name}/") or branch.name.startswith(mine))
        ),
        None,
    )


async def _wait_for_name(shift: TrainRun, candidate: Candidate, taken: Branch) -> None:
    cause = Cause(ReasonCode.NAME_TAKEN, taken)
    if candidate.verdict.cause == cause:
        return
    for entry in shift.train.entries_in(candidate)[:1]:
        pull = entry.members[0].pull
        body = notices.still_waiting(cause, shift.view.names(pull.repo))
        await shift.say_once(f"name-{entry.id}", pull, body)
    verdict = replace(candidate.verdict, cause=cause)
    await shift.change(lambda train: builds.record_verdict(train, candidate.id, verdict))
