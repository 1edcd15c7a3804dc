"""Keeps the queue up to date with what the gate says of each entry."""

from collections.abc import Sequence
from contextlib import suppress

from bot.work.failures import GitDown, report_unless_git_down
from bot.work.train import gate
from bot.work.train.run import TrainRun
from rules.checks.context import CheckContext
from rules.checks.locations import locate
from rules.checks.tips import channel_branches
from rules.facts import Facts
from rules.keys import Branch, PullKey
from rules.train import queueing
from rules.train.entries import QueueEntry
from rules.train.questions import AnyLiveQuestion, PullOf, TipOf


async def update_readiness(run: TrainRun) -> None:
    """Asks the gate about each entry. Only the branches' tips and protection are read afresh."""
    train = run.train
    await run.facts.read(run.context, _likely_outdated(run) - run.facts.fresh.keys())
    channels_of = run.snapshot.project.channels_of
    forced = {it.branch for it in train.pauses if it.forced and channels_of(it.branch)}
    for branch in sorted(forced.union(*(entry.branches for entry in train.entries))):
        if branch in run.snapshot.tips:
            await _read_target(run, branch)
    landing = train.landing_entries
    entries = [it for it in train.entries if it.id <= run.max_entry_id and it.id not in landing]
    try:  # Only to ask git in batches.
        await gate.pull_facts(run, {pull for entry in entries for pull in entry.pulls})
    except Exception as error:
        report_unless_git_down(error, "unit")  # The entry that it concerns will meet it again.
    await _update_entries(run, entries, cached=True)
    async with run.deferring_outage():
        await _release_holds(run)


async def confirm_ready(run: TrainRun, entries: Sequence[QueueEntry]) -> bool:
    """Reads again whether these are ready, before their code reaches CI and its secrets."""
    tested = {each for candidate in run.train.candidates for each in candidate.entries}
    new = [entry for entry in entries if entry.id not in tested]
    await _update_entries(run, new, cached=False)
    return all(run.train.entry(it.id) == it and it.id not in run.undecided for it in new)


async def catch_up_with_landings(run: TrainRun) -> None:
    """Clears `landed_needs` once the stored tips match GitHub's, so that content decides."""
    snapshot = run.snapshot
    needs = {pull for entry in run.train.entries for pull in entry.landed_needs}
    # A squash may show only through the rule that `landed_pulls` has yet to record.
    needs -= {
        it.merge.pull for it in run.train.just_landed if it.merge.first_commit and not it.shown
    }
    for repo in sorted({pull.repo for pull in needs}):
        branches = (it for it in channel_branches(snapshot) if it.repo == repo)
        tips = {TipOf(it): snapshot.tips[it] for it in branches}
        await run.facts.read(run.context, tips)
        if all(run.facts.fresh[question] == tip for question, tip in tips.items()):
            shown = [pull for pull in needs if pull.repo == repo]
            await run.change(queueing.forget_landed_needs, needs=shown)


def _likely_outdated(run: TrainRun) -> set[AnyLiveQuestion]:
    """The queue's tips, and a child that is being retargeted."""
    snapshot, found = run.snapshot, set[AnyLiveQuestion]()
    for member in (member for entry in run.train.entries for member in entry.members):
        pull = snapshot.pulls.get(member.pull)
        if pull is None or member.branch.repo in snapshot.git_down:
            continue
        found.add(TipOf(member.branch))
        parents = snapshot.pulls_by_head_branch.get(pull.base, ())
        if pull.base != member.branch and not any(each.is_open for each in parents):
            found.add(PullOf(pull.key))
    return found


async def _read_target(run: TrainRun, branch: Branch) -> None:
    target = await run.decide_if_known(lambda given, facts: given.target(branch, facts))
    # While protection is unknown, its entries are undecided, and their candidates are kept.
    if target := target or dict(run.train.targets).get(branch):
        run.targets[branch] = target


async def _update_entries(run: TrainRun, entries: Sequence[QueueEntry], cached: bool) -> None:
    found = {entry.id: await gate.check_readiness(run, entry, cached=cached) for entry in entries}
    decided = {entry: readiness for entry, readiness in found.items() if readiness}
    await run.change(queueing.apply_readiness, decided)


async def _release_holds(run: TrainRun) -> None:
    """Lifts the holds whose pull requests have landed another way, by hand or by a successor."""

    def is_settled(key: PullKey, facts: Facts) -> bool:
        context, pull = CheckContext(run.snapshot, facts), run.snapshot.pulls.get(key)
        return pull is not None and all(
            locate(context.within(channel), key).present for channel in context.channels_for(pull)
        )

    owed = sorted({pull for hold in run.train.branch_holds for pull in hold.owed})
    idle = [key for key in owed if not run.train.entries_with(key)]
    with suppress(GitDown):  # The hold stays, and the repository's recovery wakes the lane.
        answers = await run.context.resolver.decide_each(is_settled, idle)
        settled = [key for key, answer in zip(idle, answers, strict=True) if answer]
        await run.change(queueing.release_holds, settled)
