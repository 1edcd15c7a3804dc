"""Tries each belief about GitHub that a landing rests on, with the calls that a landing makes.

Each has branches of its own, so one that is broken spoils no other.
"""

from collections.abc import Awaitable, Callable

from bot.git import merges
from bot.git.pushes import PushRefusalReason
from bot.github import activity, checks, comments, protection, pulls, refs, repositories, reviews
from bot.github.checks import CheckContent
from bot.github.errors import InvalidRequest, StateConflict
from bot.report import trial as words
from bot.report.trial import Belief
from bot.work.doctor.scratch_repo import NotTried, ScratchRepo
from bot.work.train.landed_pulls import GRACE
from rules.keys import Sha
from rules.pulls import Pull

PATIENCE = GRACE.total_seconds()
_PAUSES = (1, 2, 4)
_SETTLING_SECONDS = 5


class Broken(Exception):
    """GitHub did something else. The message says what."""


async def _push(repo: ScratchRepo) -> None:
    branch, old = await repo.start("push")
    new = await repo.commit(old, "next")
    await repo.move(branch, new, old)

    async def shown() -> bool:
        return await refs.branch_tip(repo.api, branch) == new

    await _wait_until(repo, shown)


async def _lease(repo: ScratchRepo) -> None:
    """The branch is rewound, so that nothing but the lease speaks against the push."""
    branch, base = await repo.start("lease")
    expected = await repo.commit(base, "removed")
    refused = await repo.try_move(branch, await repo.commit(expected, "late"), expected)
    if refused is None:
        raise Broken(words.STALE_PUSH_TAKEN)
    if refused.reason is not PushRefusalReason.MOVED:
        raise Broken(words.refused_otherwise(refused.message))


async def _push_log(repo: ScratchRepo) -> None:
    branch, old = await repo.start("log")
    new = await repo.commit(old, "next")
    await repo.move(branch, new, old)
    wanted = f"refs/heads/{branch}", old, new, repo.app.login

    async def listed() -> bool:
        pushes = await refs.recent_pushes(repo.api)
        return any((it.ref, it.before, it.after, it.actor) == wanted for it in pushes)

    await _wait_until(repo, listed)


async def _check_replaced(repo: ScratchRepo) -> None:
    _, commit = await repo.start("check")

    def content(conclusion: str) -> CheckContent:
        return CheckContent(conclusion, words.TITLE, words.DESCRIPTION)

    async def shows(conclusion: str) -> bool:
        runs = await checks.list_runs(repo.api, commit, name=words.TITLE, app=repo.app.id)
        return [it.conclusion for it in runs] == [conclusion]

    run = await checks.create(repo.api, words.TITLE, commit, content("success"))
    await checks.update(repo.api, run.id, content("action_required"))
    await _wait_until(repo, lambda: shows("action_required"))
    await checks.create(repo.api, words.TITLE, commit, content("success"))
    await _wait_until(repo, lambda: shows("success"))


async def _retarget(repo: ScratchRepo) -> None:
    base, tip = await repo.start("stack")
    below = await repo.commit(tip, "parent")
    parent = await repo.branch("stack-parent", below)
    number, _ = await _propose(repo, "stack-child", parent, below)
    try:
        edited = await pulls.edit(repo.api, number, base=base)
    except InvalidRequest as error:
        raise Broken(words.refused(error.reason)) from None
    if edited.base.ref != base:
        raise Broken(words.CHILD_NOT_MOVED)
    await repo.move(parent, None, below)
    await repo.clock.sleep(_SETTLING_SECONDS)  # GitHub closes pull requests in the background.
    await _wait_for_pull(repo, number, lambda it: it.base.name == base or not it.is_open)
    found = await pulls.get(repo.api, number)
    if not (found and found.pull.is_open):
        raise Broken(words.CHILD_CLOSED)


async def _merged_by_push(repo: ScratchRepo) -> None:
    base, tip = await repo.start("merge")
    number, head = await _propose(repo, "merge-head", base, tip)
    (made,) = await repo.git.commits([head])
    await repo.move(base, await repo.commit_of(made.tree, [tip, head], f"Merge #{number}"), tip)
    await _wait_for_pull(repo, number, lambda it: it.has_merged)


async def _head_guard(repo: ScratchRepo) -> None:
    base, tip = await repo.start("guard")
    seen = await repo.commit(tip, "seen")
    number, _ = await _propose(repo, "guard-head", base, seen)
    method = next(iter((await repositories.get(repo.api)).merge_methods), "merge")
    try:
        await _merge(repo, number, seen, method)
    except StateConflict as error:
        if error.status != 409:
            raise NotTried(words.refused(error.reason)) from None
    else:
        raise Broken(words.STALE_HEAD_MERGED)


async def _squash(repo: ScratchRepo) -> None:
    if "squash" not in (await repositories.get(repo.api)).merge_methods:
        raise NotTried(words.NO_SQUASH)
    base, start = await repo.start("squash")
    tip = await repo.commit(start, "ahead")
    await repo.move(base, tip, start)
    number, head = await _propose(repo, "squash-head", base, start)
    tested = await merges.merge(repo.git, tip, head)
    assert isinstance(tested, merges.CleanMerge)
    message = f"{words.TITLE}\n\n{words.DESCRIPTION}"
    commit = await _merge(repo, number, head, "squash", message)
    (made,) = await repo.git.commits([commit])
    same = {
        "tree": made.tree == tested.tree,
        "parent": made.parents == (tip,),
        "message": made.message.startswith(message),
    }
    if not all(same.values()):
        raise Broken(words.differs([part for part in same if not same[part]]))
    await _wait_for_pull(repo, number, lambda it: it.merge_commit == commit)


async def _shapes(repo: ScratchRepo) -> None:
    """Makes the reads of the last look that no other belief needs."""
    base, tip = await repo.start("shapes")
    number, head = await _propose(repo, "shapes-head", base, tip)
    await protection.read(repo.api, base, repo.app.id)
    await repositories.permission(repo.api, repo.app.login)
    await pulls.list_open(repo.api, base=base)
    await reviews.list_on(repo.api, number)
    await comments.list_on(repo.api, number)
    await checks.list_statuses(repo.api, head)
    await refs.commit_authors(repo.api, head)
    await pulls.edit(repo.api, number, state="closed")
    await activity.timeline(repo.api, number)


TRIALS: dict[Belief, Callable[[ScratchRepo], Awaitable[None]]] = {
    Belief.PUSH: _push,
    Belief.LEASE: _lease,
    Belief.PUSH_LOG: _push_log,
    Belief.CHECK_REPLACED: _check_replaced,
    Belief.RETARGET: _retarget,
    Belief.MERGED_BY_PUSH: _merged_by_push,
    Belief.HEAD_GUARD: _head_guard,
    Belief.SQUASH: _squash,
    Belief.SHAPES: _shapes,
}


async def _propose(repo: ScratchRepo, name: str, base: str, parent: Sha) -> tuple[int, Sha]:
    head = await repo.commit(parent, name)
    return await repo.open_pull(await repo.branch(name, head), base), head


async def _merge(
    repo: ScratchRepo, number: int, head: Sha, method: str, message: str | None = None
) -> Sha:
    """Like a landing, it asks again after a 405, which GitHub gives for a moment."""
    pauses = iter(_PAUSES)
    while True:
        try:
            commit = await pulls.merge(repo.api, number, head=head, method=method, message=message)
        except StateConflict as error:
            if error.status != 405 or not (pause := next(pauses, None)):
                raise
            await repo.clock.sleep(pause)
        else:
            repo.commits.add(commit)
            return commit


async def _wait_for_pull(repo: ScratchRepo, number: int, holds: Callable[[Pull], bool]) -> None:
    async def shown() -> bool:
        found = await pulls.get(repo.api, number)
        return found is not None and holds(found.pull)

    await _wait_until(repo, shown)


async def _wait_until(repo: ScratchRepo, holds: Callable[[], Awaitable[bool]]) -> None:
    """The API may lag, so a belief is broken only after as long as a landing would wait."""
    end, pause = repo.clock.monotonic() + PATIENCE, 1.0
    while not await holds():
        if (left := end - repo.clock.monotonic()) <= 0:
            raise Broken(words.not_shown(PATIENCE))
        await repo.clock.sleep(min(pause, left))
        pause *= 2
