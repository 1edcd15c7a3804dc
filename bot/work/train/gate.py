"""Gathers what the gate decides on, and asks it. The only way to a ref update or a merge call."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

from bot.git.errors import GitError
from bot.github.errors import GitHubError
from bot.report.train import notices
from bot.store import command_posts, commanded_rules, inbox, trains
from bot.store.hints import Delivery
from bot.work.context import ProjectContext, look
from bot.work.failures import set_aside
from bot.work.outages import CutOff
from bot.work.train import moving, waiting
from bot.work.train.answering import READ_LAST
from bot.work.train.facts import touched_by
from bot.work.train.recording import apply
from bot.work.train.run import TrainRun
from rules.checks.snapshot import Snapshot
from rules.keys import PullKey, Sha
from rules.train import landing
from rules.train.causes import Cause, ReasonCode
from rules.train.gate import GateDecision, Proceed, Reject, Stale, may_land
from rules.train.landing import apply_decision
from rules.train.pins import PullFacts, read_pull_facts
from rules.train.questions import AnyLiveQuestion, MayWrite, PullOf, TipOf, Unknown
from rules.train.queueing import Readiness
from rules.train.state import (
    Candidate,
    CandidatePart,
    CiStatus,
    CiVerdict,
    LandingIntent,
    QueueEntry,
)

_PAUSES = (1, 2, 4)
"""Between attempts that GitHub refuses, as it may do for a moment."""
_FAILURES_BEFORE_ALARM = 4


@dataclass(slots=True)
class _Memory:
    snapshot: Snapshot | None = None
    seen: dict[PullKey, PullFacts] = field(default_factory=dict)
    """Of that snapshot."""
    refused: Candidate | None = None
    """The last that was turned away with no change to the queue."""


async def sightings(view: ProjectContext, keys: Iterable[PullKey]) -> dict[PullKey, PullFacts]:
    """What the rules say of those that are open."""
    memory = view.services.cache(_Memory, view.home)
    if memory.snapshot is not view.snapshot:
        memory.snapshot, memory.seen = view.snapshot, {}
    seen = memory.seen
    wanted = [key for key in keys if (pull := view.snapshot.pulls.get(key)) and pull.is_open]
    if new := [key for key in wanted if key not in seen]:
        judged = await view.judge_with_cycles(new)
        found = await view.resolver.decide_each(
            partial(read_pull_facts, view.snapshot), [judged[key] for key in new]
        )
        seen.update(zip(new, found, strict=True))
    return {key: seen[key] for key in wanted}


async def ask_about(shift: TrainRun, entry: QueueEntry, *, cached: bool = True) -> Readiness | None:
    """Where an entry stands. None while that cannot be decided, and it keeps its place."""
    decision, read = await _ask(shift, [entry], None, cached=True)
    if not cached and not isinstance(decision, Stale):
        await shift.facts.read(
            shift.view, (read & shift.facts.cache.answers.keys()) - {*shift.facts.fresh}
        )
        decision, _ = await _ask(shift, [entry], None, cached=True)
    subject = ("entry", entry.id)
    if not isinstance(decision, Stale):
        waiting.end_wait(shift, subject)
        return decision.readiness[entry.id]
    lasting = await waiting.wait(shift, decision, [entry], subject)
    if lasting is None:
        return None
    return Readiness((lasting,), urgent=entry.urgent, changes_config=entry.changes_config)


async def land(shift: TrainRun, candidate: Candidate) -> None:
    """Land the candidate if it may land now, or finish its landing if a ref has moved already.

    Until one has, the gate is asked before every attempt.
    """
    number, pauses = candidate.id, iter(_PAUSES)
    allowed = not landing.find_intent(shift.train, number) and await _last_look(shift, candidate)
    attempted = not allowed
    while intent := landing.find_intent(shift.train, number):
        part = landing.next_part(intent)
        result: Sha | Cause | None = await moving.settle(shift, intent, part, attempted)
        if result is None:
            if shift.lease.failures >= _FAILURES_BEFORE_ALARM:
                await _raise_alarm(shift, intent, part)
            if not (allowed or intent.has_moved or moving.is_under_way(shift, part)):
                allowed, attempted = await _last_look(shift, candidate), False
                if not allowed:
                    return
                continue
            allowed, attempted = False, True
            result = await _attempt(shift, intent, part)
            attempted = not isinstance(result, str)
        if result is None:
            return
        if isinstance(result, Cause) and result.code is ReasonCode.MERGE_REFUSED:
            if pause := next(pauses, None):
                await shift.view.services.clock.sleep(pause)
                continue
            await moving.wait_if_passing(shift, intent, part, result)
        await _record(shift, intent, part, result)


async def _attempt(
    shift: TrainRun, intent: LandingIntent, part: CandidatePart
) -> Sha | Cause | None:
    try:
        return await moving.attempt(shift, intent, part)
    except (GitHubError, GitError):
        await moving.restore_check(shift, intent, part)
        raise
    except Exception as error:
        set_aside(shift.view.services, error, "landing")
    fault = Cause(ReasonCode.BOT_FAULT, part.branch, part.merges[0].pull)
    return await moving.settle(shift, intent, part, True) or fault


async def _record(
    shift: TrainRun, intent: LandingIntent, part: CandidatePart, result: Sha | Cause
) -> None:
    number = intent.candidate.id
    if isinstance(result, Cause):
        await moving.undo(shift, intent, part)
        await shift.change(partial(landing.record_interruption, number=number, cause=result))
    else:
        await shift.change(
            partial(landing.record_move, number=number, branch=part.branch, commit=result)
        )
    shift.facts.forget(TipOf, PullOf)
    await shift.nudge(part.branch.repo, "push")
    shift.come_back(0)


async def _last_look(shift: TrainRun, candidate: Candidate) -> bool:
    """Read again all that the decision rests on, and record the intent if it still holds."""
    entries = shift.train.entries_in(candidate)
    shift.facts.fresh.clear()
    _, read = await _ask(shift, entries, candidate, cached=True)
    heard = await _deliveries(shift)
    again = read
    for last in (False, True):
        await shift.facts.read(shift.view, again)
        rules = await _catch_up(shift)
        entries = shift.train.entries_in(candidate)
        if len(entries) < len(candidate.entries) or rules is None:
            shift.come_back(0)
            return False
        decision, now_read = await _ask(shift, entries, candidate, cached=False)
        # A fact that was asked for only now has been read after those that must be read last.
        late = [it for it in await _deliveries(shift) if it not in heard]
        again = touched_by(late, now_read) | (now_read - read)
        if last or not (again and isinstance(decision, Proceed)):
            break
        again |= {it for it in now_read if type(it) in READ_LAST}
    subject = ("landing", candidate.id)
    if isinstance(decision, Stale):
        await waiting.wait_and_tell(shift, decision, entries, subject)
    else:
        waiting.end_wait(shift, subject)
    if isinstance(decision, Proceed) and rules is not None:
        return await _intend(shift, candidate, decision, rules)
    await _turn_away(shift, candidate, entries, decision)
    return False


async def _catch_up(shift: TrainRun) -> commanded_rules.Version | None:
    """Bring the view and the queue up to the store. Gives the version of the commanded rules."""
    view = shift.view
    async with shift.lease.database.reading() as connection:
        rules = await commanded_rules.version(connection, view.copy.repos)
        shift.train = await trains.get(connection, view.home)
    latest = await look(view.services, view.home)
    if latest is None or latest.copy.repos.keys() != view.copy.repos.keys():
        return None
    shift.view = latest
    return rules


async def _deliveries(shift: TrainRun) -> list[Delivery]:
    """The project's webhooks of which this run has not heard."""
    rows = [*(("refresh", repo) for repo in shift.view.copy.repos), ("train", shift.view.home)]
    own = (await shift.view.services.github.identity()).login
    async with shift.lease.database.reading() as connection:
        found = [it for row in rows for it in await inbox.pending(connection, *row)]
    return [it for it in found if it.hint.sender_login != own]


async def _intend(
    shift: TrainRun, candidate: Candidate, decision: Proceed, rules: commanded_rules.Version
) -> bool:
    """False if a command has come or run since the gate was asked."""
    view, decided_on = shift.view, shift.train
    children = landing.find_children(candidate, view.snapshot)
    async with shift.lease.transaction() as connection:
        unhandled = await command_posts.unhandled(connection, view.copy.repos)
        if (
            await trains.lock(connection, view.home) != decided_on
            or await commanded_rules.version(connection, view.copy.repos) != rules
            or any(shift.facts.fresh.get(MayWrite(it.repo, it.author), True) for it in unhandled)
        ):
            shift.come_back(0)
            return False
        change = partial(apply_decision, candidate=candidate, decision=decision, children=children)
        shift.train = (await apply(connection, view, change)).train
    return True


async def _turn_away(
    shift: TrainRun, candidate: Candidate, entries: Sequence[QueueEntry], decision: GateDecision
) -> None:
    """Act on anything but a go-ahead. An intent that has moved nothing is taken back."""
    if intent := landing.find_intent(shift.train, candidate.id):
        part = landing.next_part(intent)
        if isinstance(decision, Stale):
            await moving.restore_check(shift, intent, part)
            return
        # What the gate has just seen may be the last attempt, taking effect late.
        if await moving.settle(shift, intent, part, True):
            shift.leave_undecided(entries, 0)
            return
        await moving.undo(shift, intent, part)
    if isinstance(decision, Stale):
        return
    before, memory = shift.train, shift.view.services.cache(_Memory, shift.view.home)
    await shift.change(partial(apply_decision, candidate=candidate, decision=decision))
    if shift.train == before and memory.refused == candidate:
        shift.leave_undecided(entries, waiting.WAIT_SECONDS)
    else:
        shift.come_back(0)
    memory.refused = candidate if shift.train == before else None


async def _ask(
    shift: TrainRun, entries: Sequence[QueueEntry], candidate: Candidate | None, *, cached: bool
) -> tuple[GateDecision, set[AnyLiveQuestion]]:
    """A fault or an outage ends this one decision, and no other."""
    view = shift.view
    async with shift.despite_outage():
        try:
            seen = await sightings(view, (it.pull for entry in entries for it in entry.members))
            decide = partial(may_land, shift.gate_input(seen), entries, candidate)
            return await shift.facts.decide(view, decide, cached=cached)
        except CutOff as outage:
            return Stale(unknown=Unknown(outage.repo, "git")), set()
        except Exception as error:
            set_aside(view.services, error, "unit")
        first = entries[0].members[0]
        fault = Cause(ReasonCode.BOT_FAULT, first.branch, first.pull)
        if candidate:
            return Reject({}, fault, CiVerdict(CiStatus.FAILED, fault)), set()
        return Reject({entries[0].id: Readiness(broken=fault)}, fault), set()
    return Stale(unknown=Unknown(None, "git")), set()


async def _raise_alarm(shift: TrainRun, intent: LandingIntent, part: CandidatePart) -> None:
    pull = part.merges[0].pull
    body = notices.landing_overdue(part.branch, intent.has_moved, shift.view.names(pull.repo))
    await shift.say_once(f"overdue-{intent.candidate.id}", pull, body)
