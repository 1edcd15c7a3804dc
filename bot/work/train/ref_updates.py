"""Moves one branch of a landing, once the gate allows it. Every step can be repeated."""

from contextlib import suppress

from bot.git.errors import GitTimeout, MissingGitObject, RemoteError
from bot.git.pushes import PushRefusalReason
from bot.github import pulls, refs
from bot.github.errors import InvalidRequest, Unavailable
from bot.store import command_posts
from bot.store.work import wake
from bot.work.train import candidate_branches, merge_api
from bot.work.train.github_facts import read_ref
from bot.work.train.run import TrainRun
from rules.keys import Sha
from rules.train.candidates import CandidatePart
from rules.train.causes import Cause, ReasonCode
from rules.train.state import LandingIntent


async def find_landed_commit(
    run: TrainRun, intent: LandingIntent, part: CandidatePart, attempted: bool
) -> Sha | None:
    """The commit that the part has landed as, if it has. Raises if that cannot be read."""
    if part.commit == part.base:
        return part.commit
    if not attempted or part.branch not in run.context.snapshot.tips:
        return None
    if part.branch in intent.by_api:
        return await merge_api.find_merge_commit(run, intent.candidate, part)
    if await _has_landed(run, part, await read_ref(run.context, part.branch)):
        return part.commit
    # The ref cannot tell if someone has rewound it since, and a second push would undo that.
    pushes = await refs.recent_pushes(run.context.resolver.api(part.branch.repo))
    ours = f"refs/heads/{part.branch.name}", part.commit
    return part.commit if any((it.ref, it.after) == ours for it in pushes) else None


def is_merging(run: TrainRun, part: CandidatePart) -> bool:
    """Whether GitHub is merging it in the background, where nothing can stop it."""
    return merge_api.is_pending(run, part)


async def move_branch(
    run: TrainRun, intent: LandingIntent, part: CandidatePart
) -> Sha | Cause | None:
    """The commit that the part landed as, why it cannot land, or None while GitHub is at it."""
    if part.branch not in run.context.snapshot.tips:
        return Cause(ReasonCode.BASE_MOVED, part.branch)
    requirements = await run.decide_if_known(
        lambda given, facts: given.requirements(part.branch, facts)
    )
    if requirements is None:
        raise Unavailable(f"the protection of {part.branch.name}", None, "cannot be read")
    await _retarget(run, intent, part)
    run.memory.facts.moved_from[part.branch] = part.base
    if part.branch in intent.by_api:
        run.memory.restored_checks.pop(part.branch, None)
        return await merge_api.merge(run, intent.candidate, part, requirements)
    if requirements.protection.checks_bind and requirements.requires_own_check:
        await candidate_branches.post_passing_check(run, part)
    try:
        return await _push(run, part)
    except (RemoteError, GitTimeout):
        if await _has_landed(run, part, await read_ref(run.context, part.branch)):
            return part.commit
        raise


async def raise_if_transient(
    run: TrainRun, intent: LandingIntent, part: CandidatePart, refusal: Cause
) -> None:
    """Raises if GitHub's refusal to merge is one that ends by itself."""
    if merge_api.is_transient(refusal):
        await restore_check(run, intent, part)
        raise Unavailable(f"merging into {part.branch.name}", None, refusal.detail)


async def undo(run: TrainRun, intent: LandingIntent, part: CandidatePart) -> None:
    """Take back what was prepared for a move that did not happen."""
    # Another replica may have turned the check green again.
    run.memory.restored_checks.pop(part.branch, None)
    await restore_check(run, intent, part)
    await _retarget(run, intent, part, back=True)


async def restore_check(run: TrainRun, intent: LandingIntent, part: CandidatePart) -> None:
    """The bot's check is turned green for a merge, and must not stay so for the merge button."""
    restored = run.memory.restored_checks
    if part.branch in intent.by_api and restored.get(part.branch) != part.commit:
        heads = [part.commit, *(merge.head for merge in part.merges)]
        async with run.lease.transaction() as connection:
            now = run.lease.clock.now()
            await command_posts.request_reruns(connection, part.branch.repo, heads, now)
            await wake(connection, "checks", run.context.home)
        restored[part.branch] = part.commit


async def _push(run: TrainRun, part: CandidatePart) -> Sha | Cause:
    try:
        refused = await candidate_branches.push_branch(run, part.branch, part.commit, part.base)
    except MissingGitObject:  # It was never pushed, and its mirror is gone. It is built again.
        return Cause(ReasonCode.BASE_MOVED, part.branch)
    if refused is None:
        return part.commit
    tip = await read_ref(run.context, part.branch)
    if tip == part.base and refused.reason not in (
        PushRefusalReason.MOVED,
        PushRefusalReason.NOT_FORWARD,
    ):
        return candidate_branches.refusal_cause(refused, part.branch)
    if await _has_landed(run, part, tip):
        return part.commit
    return Cause(ReasonCode.BASE_MOVED, part.branch, commit=tip)


async def _has_landed(run: TrainRun, part: CandidatePart, tip: Sha | None) -> bool:
    if tip in (None, part.base, part.commit):
        return tip == part.commit
    return await run.context.resolver.mirror(part.branch.repo).is_ancestor(part.commit, tip)


async def _retarget(
    run: TrainRun, intent: LandingIntent, part: CandidatePart, back: bool = False
) -> None:
    """Before the push: anyone may delete a merged branch at once, which closes its children."""
    for child in intent.children:
        if child.branch != part.branch or part.branch.repo not in run.context.copy.repos:
            continue
        api = run.context.resolver.api(child.pull.repo)
        old, new = (part.branch.name, child.base) if back else (child.base, part.branch.name)
        found = await pulls.get(api, child.pull.number)
        # It is set even where it seems to be so already, as the read may lag the last edit.
        if found and found.pull.is_open and found.base.ref in (old, new):
            with suppress(
                InvalidRequest
            ):  # Its twin has that base already, or the old one is gone.
                await pulls.edit(api, child.pull.number, base=new)
            await run.request_refresh(child.pull.repo, "pull_request", child.pull.number)
