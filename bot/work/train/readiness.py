"""Whether each entry is still what was asked for, and what it waits for."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from bot.work.outages import CutOff
from bot.work.train.reviewing import pull_waits
from bot.work.train.shift import Shift
from bot.work.view import View
from rules.asking import Facts
from rules.checks.scene import Scene
from rules.checks.standing import locate
from rules.config.settings import Method, Mode
from rules.keys import PullKey
from rules.train import queueing
from rules.train.causes import Cause, Why
from rules.train.pinning import Sighting, is_there, rules_in_force, sight, standing_of
from rules.train.protection import Policy
from rules.train.queueing import Standing
from rules.train.state import Entry, EntryId, Member


async def sightings(view: View, keys: Iterable[PullKey]) -> dict[PullKey, Sighting]:
    """Of those that are open."""
    wanted = [key for key in keys if (pull := view.snapshot.pulls.get(key)) and pull.is_open]
    judged = await view.judge_with_cycles(wanted)
    judgements = [judged[key] for key in wanted]
    seen = await view.oracle.decide_each(partial(sight, view.snapshot), judgements)
    return dict(zip(wanted, seen, strict=True))


async def judge_queue(shift: Shift) -> None:
    """Reviews cost requests, so those of a ready entry are read only before it is acted on."""
    landing = shift.train.landing_entries
    waiting = {entry.id for entry in shift.train.entries if entry.place is None}
    in_view = [it for it in shift.train.entries if it.id <= shift.newest]
    await _judge(shift, [it for it in in_view if it.id not in landing], waiting)
    for entry in shift.train.entries:
        for branch in sorted(entry.branches & shift.view.snapshot.tips.keys()):
            await shift.policy(branch)
    await _release_holds(shift)


async def confirm(shift: Shift, entries: Sequence[Entry]) -> bool:
    """True if these were ready, and still are with their reviews read in this run."""
    unread = [entry for entry in entries if entry.id not in shift.reviewed]
    if unread:
        await _judge(shift, unread, _ids(unread))
    return all(shift.train.entry(entry.id) == entry for entry in unread)


def _ids(entries: Iterable[Entry]) -> set[EntryId]:
    return {entry.id for entry in entries}


async def _judge(shift: Shift, entries: Sequence[Entry], in_full: set[EntryId]) -> None:
    snapshot, unresolved_in = shift.view.snapshot, shift.view.oracle.unresolved_in
    if entries and unresolved_in:
        raise CutOff(min(unresolved_in))  # A rule that was pinned would seem to have changed.
    seen = await sightings(shift.view, {pull for entry in entries for pull in entry.pulls})
    in_force, standings = rules_in_force(snapshot), {}
    for entry in entries:
        standing = standing_of(entry, snapshot, seen, in_force)
        if lost := sorted(entry.branches - snapshot.tips.keys()):
            standing = Standing(broken=Cause(Why.NO_CHANNEL, lost[0]))
        elif not (standing.broken or standing.present or entry.final):
            standing = await _by_policy(shift, entry, standing, seen, entry.id in in_full)
        standings[entry.id] = standing
    shift.reviewed |= in_full
    await shift.change(lambda train: queueing.judged(train, standings))


async def _by_policy(
    shift: Shift, entry: Entry, standing: Standing, seen: dict[PullKey, Sighting], in_full: bool
) -> Standing:
    view, waits = shift.view, list(standing.waits)
    if view.snapshot.membership.config.mode is Mode.REPORT:
        waits.append(Cause(Why.REPORT_MODE))
    for member in entry.members:
        policy = await shift.policy(member.branch)
        problems = obstacles_to(view, entry, member, policy)
        if barred := [it for it in problems if it.code in (Why.MAY_NOT_PUSH, Why.NATIVE_STACK)]:
            return Standing(broken=barred[0])
        waits += problems
        if entry.trial or is_there(member, seen[member.pull]):
            continue
        waits += await _submodule_waits(shift, entry, seen[member.pull])
        if in_full:
            waits += await pull_waits(view, seen[member.pull].judgement.pull, member.branch, policy)
    return replace(standing, waits=tuple(dict.fromkeys(waits)))


def obstacles_to(view: View, entry: Entry, member: Member, policy: Policy) -> list[Cause]:
    """What someone must change about the branch or the config before this can go."""
    if entry.trial:
        return [each for each in policy.problems if each.code is Why.CHECKS_UNSET]
    found = list(policy.problems)
    allowed = view.copy.repos[member.pull.repo].merge_methods if policy.by_api else Method
    if member.as_merge and Method.MERGE not in policy.protection.methods.intersection(allowed):
        found.append(Cause(Why.METHOD_BARRED, member.branch, member.pull, detail=Method.MERGE))
    alone = sum(each.branch == member.branch for each in entry.members) == 1 and not entry.group
    if view.snapshot.pulls[member.pull].stack_base and not (policy.by_api and alone):
        found.append(Cause(Why.NATIVE_STACK, member.branch, member.pull))
    return found


async def _submodule_waits(shift: Shift, entry: Entry, seen: Sighting) -> list[Cause]:
    """It must not ride behind a need whose squash will take away the commit that it pins."""
    waits = []
    for key in sorted((seen.providers & seen.judgement.follows) - entry.pulls):
        queued = [it for each in shift.train.entries_with(key) for it in each.members]
        for provider in (member for member in queued if member.pull == key):
            method = (await shift.policy(provider.branch)).method
            if method is not Method.MERGE and not provider.as_merge:
                waits.append(Cause(Why.SUBMODULE, pull=seen.judgement.key, others=(key,)))
    return waits


async def _release_holds(shift: Shift) -> None:
    """What a landing owes may be brought some other way, by hand or by a successor."""
    snapshot = shift.view.snapshot
    owed = sorted({pull for hold in shift.train.holds for pull in hold.owed})

    def is_settled(key: PullKey, facts: Facts) -> bool:
        scene, pull = Scene(snapshot, facts), snapshot.pulls.get(key)
        return pull is None or all(
            locate(scene.within(channel), key).present for channel in scene.channels_for(pull)
        )

    idle = [key for key in owed if not shift.train.entries_with(key)]
    answers = await shift.view.oracle.decide_each(is_settled, idle)
    settled = [key for key, answer in zip(idle, answers, strict=True) if answer]
    await shift.change(lambda train: queueing.release(train, settled))
