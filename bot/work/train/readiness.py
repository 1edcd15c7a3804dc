"""Keeps the queue up to date with what the gate says of each entry."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from bot.work.failures import give_up
from bot.work.outages import CutOff
from bot.work.train import gate
from bot.work.train.run import TrainRun
from rules.checks.context import CheckContext
from rules.checks.locations import locate
from rules.checks.tips import channel_branches
from rules.facts import Facts
from rules.keys import Branch, PullKey
from rules.train import queueing
from rules.train.questions import AnyLiveQuestion, PullOf, TipOf
from rules.train.state import QueueEntry


async def judge_queue(shift: TrainRun) -> None:
    """By cached facts, but for the tips and the protection of the queue's branches."""
    view, train = shift.view, shift.train
    await shift.facts.read(view, _likely_outdated(shift) - shift.facts.fresh.keys())
    for branch in sorted({it for entry in train.entries for it in entry.branches}):
        if branch in view.snapshot.tips:
            await _read_track(shift, branch)
    in_view = [it for it in train.entries if it.id <= shift.newest]
    entries = [it for it in in_view if it.id not in train.landing_entries]
    try:  # Only to ask git in batches.
        await gate.sightings(view, {pull for entry in entries for pull in entry.pulls})
    except Exception as error:
        give_up(view.services, error, "unit")  # The entry that it concerns will meet it again.
    await _judge(shift, entries, cached=True)
    async with shift.despite_outage():
        await _release_holds(shift)


async def confirm(shift: TrainRun, entries: Sequence[QueueEntry]) -> bool:
    """True if these are still ready by facts read in this run, as CI has secrets."""
    tested = {each for candidate in shift.train.candidates for each in candidate.entries}
    new = [entry for entry in entries if entry.id not in tested]
    await _judge(shift, new, cached=False)
    return all(shift.train.entry(it.id) == it and it.id not in shift.undecided for it in new)


async def catch_up_with_landings(shift: TrainRun) -> None:
    """A need that the train has landed is taken on its word only while the copies lag."""
    snapshot = shift.view.snapshot
    needs = {pull for entry in shift.train.entries for pull in entry.landed_needs}
    # A squash may show only through the rule that its arrival has yet to record.
    needs -= {arrival.merge.pull for arrival in shift.train.just_landed if arrival.merge.first}
    for repo in sorted({pull.repo for pull in needs}):
        tips = {
            TipOf(it): snapshot.tips[it] for it in channel_branches(snapshot) if it.repo == repo
        }
        await shift.facts.read(shift.view, tips)
        if all(shift.facts.fresh[question] == tip for question, tip in tips.items()):
            shown = [pull for pull in needs if pull.repo == repo]
            await shift.change(partial(queueing.forget_landed_needs, needs=shown))


def _likely_outdated(shift: TrainRun) -> set[AnyLiveQuestion]:
    """The queue's tips, and a child that is being retargeted."""
    snapshot, found = shift.view.snapshot, set[AnyLiveQuestion]()
    for member in (member for entry in shift.train.entries for member in entry.members):
        pull = snapshot.pulls.get(member.pull)
        if pull is None or member.branch.repo in snapshot.cut_off:
            continue
        found.add(TipOf(member.branch))
        parents = snapshot.pulls_by_head_branch.get(pull.base, ())
        if pull.base != member.branch and not any(each.is_open for each in parents):
            found.add(PullOf(pull.key))
    return found


async def _read_track(shift: TrainRun, branch: Branch) -> None:
    target = await shift.find_out(lambda given, facts: given.target(branch, facts))
    # While protection is unknown, its entries are undecided, and their candidates are kept.
    if target := target or dict(shift.train.targets).get(branch):
        shift.targets[branch] = target


async def _judge(shift: TrainRun, entries: Sequence[QueueEntry], cached: bool) -> None:
    found = {entry.id: await gate.ask_about(shift, entry, cached=cached) for entry in entries}
    standings = {entry: standing for entry, standing in found.items() if standing}
    await shift.change(lambda train: queueing.apply_readiness(train, standings))


async def _release_holds(shift: TrainRun) -> None:
    """What a landing owes may be brought some other way, by hand or by a successor."""
    snapshot = shift.view.snapshot
    owed = sorted({pull for hold in shift.train.holds for pull in hold.owed})

    def is_settled(key: PullKey, facts: Facts) -> bool:
        context, pull = CheckContext(snapshot, facts), snapshot.pulls.get(key)
        return pull is not None and all(
            locate(context.within(channel), key).present for channel in context.channels_for(pull)
        )

    idle = [key for key in owed if not shift.train.entries_with(key)]
    with suppress(CutOff):  # The hold stays, and the repository's recovery wakes the lane.
        answers = await shift.view.resolver.decide_each(is_settled, idle)
        settled = [key for key, answer in zip(idle, answers, strict=True) if answer]
        await shift.change(lambda train: queueing.release_holds(train, settled))
