"""Moves the branches. Every step can be repeated, so a crash anywhere is finished forwards."""

from contextlib import suppress
from functools import partial

from bot.git.errors import MissingObject, RemoteError, TimedOut
from bot.git.pushing import Refusal, push
from bot.github import pulls, refs
from bot.github.errors import Invalid
from bot.report.train import notices
from bot.store import received
from bot.store import rules as rule_store
from bot.work.train import by_api, candidates, last_look, readiness
from bot.work.train.recording import apply
from bot.work.train.shift import Shift
from bot.work.view import View, look
from rules.keys import Sha
from rules.train import landing, testing
from rules.train.causes import Cause, Why
from rules.train.events import Update
from rules.train.losses import loss_by
from rules.train.state import Candidate, Child, Landing, Outcome, Part, Train, Verdict
from rules.train.steps import Land, next_step

_FAILURES_BEFORE_ALARM = 4


async def begin(shift: Shift, candidate: Candidate) -> None:
    """Look at everything once more, record the intent, and land."""
    view, entries = shift.view, shift.train.entries_in(candidate)
    async with shift.lease.database.reading() as connection:
        if await received.unhandled(connection, view.copy.repos, limit=1):
            return  # The lane is woken once it has run.
        rules = await rule_store.version(connection, view.copy.repos)
    if not await readiness.confirm(shift, entries):
        shift.come_back(0)
        return
    if candidate.reused and not await candidates.reused_pass_holds(shift, candidate):
        await shift.change(partial(testing.withdrawn, candidate=candidate))
        shift.come_back(0)
        return
    if not await last_look.all_is_current(shift, entries):
        return
    shift.come_back(0)
    latest = await look(view.services, view.home)
    if latest is None or _rules_of(latest) != _rules_of(view):
        return
    # Only now, as what needs a change can land in another repository without moving this base.
    loss = await view.oracle.decide(
        partial(loss_by, candidate, shift.train.landings, view.snapshot)
    )
    if loss:
        failed = Verdict(Outcome.FAILED, loss)
        await shift.change(partial(testing.tested, number=candidate.id, verdict=failed))
        return

    def intend(train: Train) -> Update:
        if next_step(train, shift.tracks) != Land(candidate):
            return Update(train)
        merged = (it.branch for it in candidate.open_parts if shift.policies[it.branch].by_api)
        return landing.intend(train, candidate, _children(shift, candidate), frozenset(merged))

    async with shift.lease.transaction() as connection:
        waiting = await received.unhandled(connection, view.copy.repos, limit=1)
        if waiting or rules != await rule_store.version(connection, view.copy.repos):
            return
        shift.train = (await apply(connection, view, intend)).train
    await finish(shift, candidate.id, resumed=False)


def _rules_of(view: View) -> object:
    snapshot = view.snapshot
    return snapshot.membership, snapshot.gathered.book.rules, snapshot.waivers


def _children(shift: Shift, candidate: Candidate) -> tuple[Child, ...]:
    snapshot = shift.view.snapshot
    parents = {
        pull.head_branch: part.branch
        for part in candidate.parts
        for pull in (snapshot.pulls[merge.pull] for merge in part.merges)
        if pull.head_branch and not pull.from_fork
        if not snapshot.project.channels_of(pull.head_branch)
        if pull.head_branch.name != snapshot.project.repos[pull.key.repo].default_branch
    }
    members = {merge.pull: part.branch for part in candidate.parts for merge in part.merges}
    return tuple(
        Child(pull.key, pull.base.name, branch)
        for pull in snapshot.open_pulls
        if (branch := members.get(pull.key) or parents.get(pull.base)) and branch != pull.base
        if not pull.stack_base  # GitHub moves a native stack itself.
    )


async def finish(shift: Shift, number: int, resumed: bool = True) -> None:
    while intent := landing.landing_of(shift.train, number):
        part = landing.next_part(intent)
        if resumed and shift.lease.failures >= _FAILURES_BEFORE_ALARM:
            await _raise_alarm(shift, intent, part)
        done = resumed and await _was_pushed(shift, part)
        result = part.commit if done else await _move(shift, intent, part)
        if result is None:
            return
        if isinstance(result, Cause):
            await _retarget(shift, intent, part, back=True)
            await shift.change(partial(landing.interrupted, number=number, cause=result))
        else:
            moved = partial(landing.moved, number=number, branch=part.branch, commit=result)
            await shift.change(moved)
        await shift.nudge(part.branch.repo, "push")
        shift.come_back(0)


async def _was_pushed(shift: Shift, part: Part) -> bool:
    """The ref cannot tell if someone has rewound it since, and a second push would undo that."""
    if part.branch not in shift.view.snapshot.tips:
        return False
    pushes = await refs.recent_pushes(shift.view.oracle.api(part.branch.repo))
    return any(
        (it.ref, it.after) == (f"refs/heads/{part.branch.name}", part.commit) for it in pushes
    )


async def _move(shift: Shift, intent: Landing, part: Part) -> Sha | Cause | None:
    """The commit that the part landed as, why it cannot land, or None while GitHub is at it."""
    if part.commit == part.base:
        return part.commit
    if part.branch not in shift.view.snapshot.tips:
        return Cause(Why.BASE_MOVED, part.branch)
    await _retarget(shift, intent, part)
    policy = await shift.policy(part.branch)
    if part.branch in intent.by_api:
        return await by_api.merge(shift, intent.candidate, part, policy)
    if policy.protection.checks_bind:
        await candidates.vouch(shift, part)
    try:
        return await _push(shift, part)
    except (RemoteError, TimedOut):
        if await _has_landed(shift, part, await _read_ref(shift, part)):
            return part.commit
        raise


async def _push(shift: Shift, part: Part) -> Sha | Cause:
    tip = await _read_ref(shift, part)
    if tip == part.base:
        mirror, ref = shift.view.oracle.mirror(part.branch.repo), f"refs/heads/{part.branch.name}"
        await shift.lease.renew()
        try:
            refused = await push(mirror, ref, part.commit, part.base)
        except MissingObject:  # It was never pushed, and its mirror is gone. It is built again.
            return Cause(Why.BASE_MOVED, part.branch)
        if refused is None:
            return part.commit
        tip = await _read_ref(shift, part)
        if tip == part.base and refused.reason not in (Refusal.MOVED, Refusal.NOT_FORWARD):
            return candidates.refusal_cause(refused, part.branch)
    if await _has_landed(shift, part, tip):
        return part.commit
    return Cause(Why.BASE_MOVED, part.branch, commit=tip)


async def _read_ref(shift: Shift, part: Part) -> Sha | None:
    ref = f"refs/heads/{part.branch.name}"
    return (await shift.view.oracle.mirror(part.branch.repo).remote_refs(ref)).get(ref)


async def _has_landed(shift: Shift, part: Part, tip: Sha | None) -> bool:
    if tip in (None, part.base, part.commit):
        return tip == part.commit
    return await shift.view.oracle.mirror(part.branch.repo).is_ancestor(part.commit, tip)


async def _retarget(shift: Shift, intent: Landing, part: Part, back: bool = False) -> None:
    """Before the push: anyone may delete a merged branch at once, which closes its children."""
    for child in intent.children:
        if child.branch != part.branch or part.branch.repo not in shift.view.copy.repos:
            continue
        api = shift.view.oracle.api(child.pull.repo)
        old, new = (part.branch.name, child.base) if back else (child.base, part.branch.name)
        found = await pulls.get(api, child.pull.number)
        if found and found.pull.is_open and found.base.ref == old:
            with suppress(Invalid):  # Its twin has that base already, or the old one is gone.
                await pulls.edit(api, child.pull.number, base=new)
            await shift.nudge(child.pull.repo, "pull_request", child.pull.number)


async def _raise_alarm(shift: Shift, intent: Landing, part: Part) -> None:
    pull = part.merges[0].pull
    body = notices.overdue(part.branch, bool(intent.moved), shift.view.names(pull.repo))
    await shift.say_once(f"overdue-{intent.candidate.id}", pull, body)
