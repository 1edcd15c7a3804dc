"""Gathers what the gate decides on, and asks it. The only way to a ref update or a merge call."""

from collections.abc import Iterable, Sequence
from functools import partial

from bot.git.errors import GitError
from bot.github.errors import GitHubError
from bot.report.train import notices
from bot.store import command_posts, commanded_rules, inbox, trains
from bot.store.hints import Delivery
from bot.work.failures import GitDown, report_or_raise
from bot.work.train import waiting
from bot.work.train.after_landing import find_closing_issues
from bot.work.train.facts import gate_input, load_pull_facts, questions_touched_by
from bot.work.train.github_facts import READ_LAST
from bot.work.train.ref_updates import BranchMove
from bot.work.train.run import TrainRun
from bot.work.train.updates import update_train
from bot.work.wakeups import announce_push
from rules.keys import PullKey, Sha
from rules.train import landing
from rules.train.candidates import Candidate, CiStatus, CiVerdict
from rules.train.causes import Cause, ReasonCode
from rules.train.entries import QueueEntry
from rules.train.events import TrainUpdate
from rules.train.gate import Blocked, GateDecision, Proceed, Stale, may_land
from rules.train.landing import apply_decision
from rules.train.pins import PullFacts
from rules.train.questions import AnyLiveQuestion, MayWrite, PullOf, TipOf, Unknown
from rules.train.queueing import Readiness
from rules.train.state import Train

_PAUSES = (1, 2, 4)
"""Between attempts that GitHub refuses, as it may do for a moment."""
_FAILURES_BEFORE_ALARM = 4


async def pull_facts(run: TrainRun, keys: Iterable[PullKey]) -> dict[PullKey, PullFacts]:
    """What the rules say of those that are open. It is cached while the snapshot stands."""
    snapshot, memory = run.snapshot, run.memory
    if memory.snapshot is not snapshot:
        memory.snapshot, memory.pull_facts = snapshot, {}
    known = memory.pull_facts
    wanted = [key for key in keys if (pull := snapshot.pulls.get(key)) and pull.is_open]
    if new := [key for key in wanted if key not in known]:
        known |= await load_pull_facts(run.context, await run.context.judge_with_cycles(new), new)
    return {key: known[key] for key in wanted}


async def check_readiness(run: TrainRun, entry: QueueEntry, *, cached: bool) -> Readiness | None:
    """Whether an entry is ready. None while that cannot be decided, and it keeps its place."""
    decision, read = await _ask_gate(run, [entry], None, cached=True)
    if not cached and not isinstance(decision, Stale):
        from_cache = (read & run.facts.cache.answers.keys()) - run.facts.fresh.keys()
        await run.facts.read(run.context, from_cache)
        decision, _ = await _ask_gate(run, [entry], None, cached=True)
    if not isinstance(decision, Stale) and decision.readiness[entry.id].present:
        # It may have been merged by hand: a push's webhook may precede its merge's.
        copies = filter(None, map(run.snapshot.pull, entry.pulls))
        still_open: set[AnyLiveQuestion] = {PullOf(it.key) for it in copies if it.is_open}
        await run.facts.read(run.context, still_open - run.facts.fresh.keys())
        decision, _ = await _ask_gate(run, [entry], None, cached=True)
    subject = ("entry", entry.id)
    if not isinstance(decision, Stale):
        waiting.end_wait(run, subject)
        return decision.readiness[entry.id]
    if cause := await waiting.wait(run, decision, [entry], subject):
        return Readiness(
            (cause,), completes_unit=entry.completes_unit, changes_config=entry.changes_config
        )
    return None


async def land(run: TrainRun, candidate: Candidate) -> None:
    """Land the candidate if it may land now, or finish its landing if a ref has moved already.

    Until one has, the gate is asked before every attempt.
    """
    number, pauses = candidate.id, iter(_PAUSES)
    # The gate's go-ahead is good for one attempt.
    go_ahead = not landing.find_intent(run.train, number) and await _last_look(run, candidate)
    attempted = not go_ahead  # If so, the next part may have landed without our knowing.
    while intent := landing.find_intent(run.train, number):
        move = BranchMove(run, intent, landing.next_part(intent))
        result: Sha | Cause | None = await move.find_landed_commit(attempted)
        if result is None:
            if run.lease.failures >= _FAILURES_BEFORE_ALARM:
                await _warn_of_overdue_landing(run, move)
            if not (go_ahead or intent.has_moved or move.is_merging()):
                go_ahead, attempted = await _last_look(run, candidate), False
                if not go_ahead:
                    return
                continue
            result = await _try_to_move(move)
            go_ahead, attempted = False, not isinstance(result, str)
        if result is None:
            return
        if isinstance(result, Cause) and result.code is ReasonCode.MERGE_REFUSED:
            if pause := next(pauses, None):
                await run.lease.clock.sleep(pause)
                continue
            await move.raise_if_transient(result)
        await _record_result(run, move, result)


async def _warn_of_overdue_landing(run: TrainRun, move: BranchMove) -> None:
    pull, intent = move.part.merges[0].pull, move.intent
    body = notices.landing_overdue(move.part.branch, intent.has_moved, run.context.names(pull.repo))
    await run.comment_once(f"overdue-{intent.candidate.id}", pull, body)


async def _try_to_move(move: BranchMove) -> Sha | Cause | None:
    try:
        return await move.attempt()
    except (GitHubError, GitError):
        await move.restore_check()
        raise
    except Exception as error:
        report_or_raise(error, "landing")
    fault = Cause(ReasonCode.BOT_FAULT, move.part.branch, move.part.merges[0].pull)
    return await move.find_landed_commit() or fault


async def _record_result(run: TrainRun, move: BranchMove, result: Sha | Cause) -> None:
    number, branch = move.intent.candidate.id, move.part.branch
    if isinstance(result, Cause):
        await move.undo()
        await run.change(landing.record_interruption, number=number, cause=result)
    else:
        await run.change(landing.record_move, number=number, branch=branch, commit=result)
    run.facts.forget(TipOf, PullOf)
    if isinstance(result, Cause):
        await run.request_refresh(branch.repo, "push")
    else:
        await announce_push(run.lease.database, branch, result)
    run.run_again_in(0)


async def _last_look(run: TrainRun, candidate: Candidate) -> bool:
    """Read again all that the decision rests on, and record the intent if it still holds."""
    entries = run.train.entries_in(candidate)
    run.facts.fresh.clear()
    _, read = await _ask_gate(run, entries, candidate, cached=True)
    earlier = await _unread_deliveries(run)
    again = read
    for last in (False, True):
        await run.facts.read(run.context, again)
        rules = await _reload(run)
        entries = run.train.entries_in(candidate)
        if len(entries) < len(candidate.entries) or rules is None:
            run.run_again_in(0)
            return False
        decision, now_read = await _ask_gate(run, entries, candidate, cached=False)
        # A fact that was asked for only now has been read after those that must be read last.
        late = [it for it in await _unread_deliveries(run) if it not in earlier]
        again = questions_touched_by(late, now_read) | (now_read - read)
        if last or not (again and isinstance(decision, Proceed)):
            break
        again |= {it for it in now_read if type(it) in READ_LAST}
    subject = ("landing", candidate.id)
    if isinstance(decision, Stale):
        await waiting.wait_and_comment(run, decision, entries, subject)
    else:
        waiting.end_wait(run, subject)
    if isinstance(decision, Proceed) and rules is not None:
        return await _record_intent(run, candidate, decision, rules)
    await _handle_refusal(run, candidate, entries, decision)
    return False


async def _reload(run: TrainRun) -> commanded_rules.Version | None:
    """Reloads the snapshot and the queue. Gives the version of the commanded rules."""
    context = run.context
    async with run.lease.database.reading() as connection:
        rules = await commanded_rules.version(connection, context.copy.repos)
        run.train = await trains.get(connection, context.home)
    latest = await context.reload()
    if latest is None or latest.copy.repos.keys() != context.copy.repos.keys():
        return None
    run.context = latest
    return rules


async def _unread_deliveries(run: TrainRun) -> list[Delivery]:
    """The project's webhooks that this run has not applied, but for the bot's own doing."""
    rows = [*(("refresh", repo) for repo in run.context.copy.repos), ("train", run.context.home)]
    own = await run.context.resolver.login()
    async with run.lease.database.reading() as connection:
        found = [it for row in rows for it in await inbox.pending(connection, *row, newest=True)]
    return [it for it in found if it.hint.sender_login != own]


async def _record_intent(
    run: TrainRun, candidate: Candidate, decision: Proceed, rules: commanded_rules.Version
) -> bool:
    """False if a command has come or run since the gate was asked."""
    context, decided_on = run.context, run.train
    children = landing.find_children(candidate, context.snapshot)
    closes = await find_closing_issues(run, candidate)
    async with run.lease.transaction() as connection:
        unhandled = await command_posts.unhandled(connection, context.copy.repos)
        if (
            await trains.lock(connection, context.home) != decided_on
            or await commanded_rules.version(connection, context.copy.repos) != rules
            or any(run.facts.fresh.get(MayWrite(it.repo, it.author), True) for it in unhandled)
        ):
            run.run_again_in(0)
            return False

        def change(train: Train) -> TrainUpdate:
            update = apply_decision(train, candidate, decision, children)
            return update.then(landing.record_closing_issues, candidate.id, closes)

        run.train = (await update_train(connection, context, change)).train
    return True


async def _handle_refusal(
    run: TrainRun, candidate: Candidate, entries: Sequence[QueueEntry], decision: GateDecision
) -> None:
    """Act on anything but a go-ahead. An intent that has moved nothing is taken back."""
    intent = landing.find_intent(run.train, candidate.id)
    move = BranchMove(run, intent, landing.next_part(intent)) if intent else None
    if isinstance(decision, Stale):
        if move:
            await move.restore_check()
        return
    if move:
        # What the gate has just seen may be the last attempt, taking effect late.
        if await move.find_landed_commit():
            run.leave_undecided(entries, 0)
            return
        await move.undo()
    before, memory = run.train, run.memory
    await run.change(apply_decision, candidate=candidate, decision=decision)
    if run.train == before and memory.last_rejected == candidate:
        run.leave_undecided(entries, waiting.WAIT_SECONDS)
    else:
        run.run_again_in(0)
    memory.last_rejected = candidate if run.train == before else None


async def _ask_gate(
    run: TrainRun, entries: Sequence[QueueEntry], candidate: Candidate | None, *, cached: bool
) -> tuple[GateDecision, set[AnyLiveQuestion]]:
    """The decision and the questions that it read. A fault or an outage ends only this one."""
    async with run.deferring_outage():
        try:
            seen = await pull_facts(run, (it.pull for entry in entries for it in entry.members))
            given = gate_input(run.context, run.train, seen, run.now())
            decide = partial(may_land, given, entries, candidate)
            return await run.facts.decide(run.context, decide, cached=cached)
        except GitDown as outage:
            return Stale(unknown=Unknown(outage.repo, "git")), set()
        except Exception as error:
            report_or_raise(error, "unit")
        first = entries[0].members[0]
        fault = Cause(ReasonCode.BOT_FAULT, first.branch, first.pull)
        if candidate:
            return Blocked({}, fault, CiVerdict(CiStatus.FAILED, fault)), set()
        return Blocked({entries[0].id: Readiness(drop_cause=fault)}, fault), set()
    return Stale(unknown=Unknown(None, "git")), set()
