"""Pushes candidates to GitHub, for CI to test."""

from dataclasses import replace
from functools import partial

from bot.git.errors import MissingObject
from bot.git.merges import commit_tree
from bot.git.pushing import Refusal, Refused, push
from bot.git.repository import Repository
from bot.github.checks import CheckContent
from bot.report.checks import check_name
from bot.report.train import commits as messages
from bot.report.train import notices
from bot.store.posted import Slot
from bot.work.posting import post_check
from bot.work.train.shift import Shift
from rules.keys import Branch, Sha
from rules.train import testing
from rules.train.causes import Cause, Why
from rules.train.events import Update
from rules.train.landing import providers_first
from rules.train.state import Candidate, Outcome, Part, Verdict


def refusal_cause(refused: Refused, branch: Branch) -> Cause:
    code = Why.WORKFLOWS_REFUSED if refused.reason is Refusal.WORKFLOWS else Why.PUSH_REFUSED
    return Cause(code, branch, detail=refused.message)


async def push_new(shift: Shift) -> None:
    for candidate in testing.to_push(shift.train, shift.tracks):
        async with shift.despite_outage():
            await _push(shift, candidate)


async def _push(shift: Shift, candidate: Candidate) -> None:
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
        except MissingObject:  # Built in a mirror that this process does not have.
            await shift.change(lambda train: Update(train.without_candidates([candidate])))
            shift.come_back(0)
            return
        await shift.nudge(part.branch.repo, "push")
        if refused and refused.reason is Refusal.NAME_CLASH:
            return  # The refresh will show which branch it is.
        if refused:
            verdict = Verdict(Outcome.FAILED, refusal_cause(refused, part.branch))
            await shift.change(partial(testing.tested, number=candidate.id, verdict=verdict))
            shift.come_back(0)
            return
        await vouch(shift, part)
    now = shift.view.services.clock.now()
    await shift.change(lambda train: testing.pushed(train, candidate.id, now))
    shift.come_back(0)


async def _push_part(shift: Shift, candidate: Candidate, part: Part) -> Refused | None:
    mirror, ref = shift.view.oracle.mirror(part.branch.repo), f"refs/heads/{candidate.name}"
    expected = None
    for commit in await _pushes(mirror, part):
        await shift.lease.renew()
        refused = await push(mirror, ref, commit, expected, rewind=True)
        if refused and refused.reason is Refusal.MOVED:
            left_over = (await mirror.remote_refs(ref)).get(ref)
            refused = await push(mirror, ref, commit, left_over, rewind=True)
        if refused:
            return refused
        expected = commit
    return None


async def _pushes(mirror: Repository, part: Part) -> list[Sha]:
    """`[skip ci]` in any commit of a push stops CI, so such commits go in a push of their own."""
    (top,) = await mirror.commits([part.commit])
    log = await mirror.run("log", "--format=%B", f"{part.base}..{part.commit}", "--")
    if not messages.stops_ci(log.text):
        return [part.commit]
    stand_in = await commit_tree(mirror, top.tree, top.parents, messages.stand_in(), top.committer)
    return [stand_in, part.commit]


async def vouch(shift: Shift, part: Part) -> None:
    """Protection may want the bot's own check on the commit that lands."""
    slot = Slot(part.branch.repo, part.commit, check_name(part.branch.name))
    content = CheckContent("success", *notices.candidate_check())
    await post_check(shift.view, shift.lease, slot, content)


def _name_in_the_way(shift: Shift, candidate: Candidate, parts: list[Part]) -> Branch | None:
    """Git cannot have both `a` and `a/b`."""
    repos = {part.branch.repo for part in parts}
    mine = f"{candidate.name}/"
    return next(
        (
            branch
            for branch in shift.view.snapshot.tips
            if branch.repo in repos
            and (candidate.name.startswith(f"{branch.name}/") or branch.name.startswith(mine))
        ),
        None,
    )


async def _wait_for_name(shift: Shift, candidate: Candidate, taken: Branch) -> None:
    cause = Cause(Why.NAME_TAKEN, taken)
    if candidate.verdict.cause == cause:
        return
    for entry in shift.train.entries_in(candidate)[:1]:
        pull = entry.members[0].pull
        body = notices.waiting(cause, shift.view.names(pull.repo))
        await shift.say_once(f"name-{entry.id}", pull, body)
    verdict = replace(candidate.verdict, cause=cause)
    await shift.change(lambda train: testing.tested(train, candidate.id, verdict))
