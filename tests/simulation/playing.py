"""Plays a script: the real bot in this process, against the sandbox over HTTP and git."""

import asyncio
import logging
import re
import shutil
import tempfile
import traceback
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy.exc import OperationalError

from bot.git.errors import GitError
from bot.github.errors import GitHubError
from bot.sandbox import Refused, run_sandbox
from bot.store import work
from tests.simulation.admins import Admins
from tests.simulation.builds import Builds
from tests.simulation.coverage import coverage
from tests.simulation.marking import Marking
from tests.simulation.mishaps import Killed, Mishaps, Process
from tests.simulation.oracle.answers import Answers
from tests.simulation.oracle.checks import false_checks
from tests.simulation.oracle.journal import Journal
from tests.simulation.oracle.landings import Landings
from tests.simulation.oracle.proposals import Proposals
from tests.simulation.oracle.releases import Releases
from tests.simulation.oracle.requests import Requests
from tests.simulation.oracle.statuses import disagreements, false_statuses
from tests.simulation.people import People
from tests.simulation.releasing import Releasing
from tests.simulation.replicas import Replicas, new_store
from tests.simulation.script import AT_ONCE, REST, Cue, Step
from tests.simulation.stage import Moot, Stage
from tests.simulation.telling import Telling
from tests.support.clocks import SkippingClock
from tests.support.world import LONGEST_BACKOFF, is_echo

_MOST_EFFECTS = 10_000
_TICK = 0.05
_PAUSES = (2, 4)
"""People give failed work this long, and then go on without it."""
_UNANNOUNCED = ("tighten", "loosen", "take_access", "give_access", "unsuspend")
"""Steps of which only a sweep need tell the bot."""
_MEMORY = "/dev/shm" if Path("/dev/shm").is_dir() else None


@dataclass
class Outcome:
    breaches: list[str]
    story: str
    tally: Counter


class _Restless(Exception):
    pass


class _Surprises(logging.Handler):
    """Errors in the bot's log that no mishap explains."""

    def __init__(self, play):
        super().__init__(logging.ERROR)
        self._play = play

    def emit(self, record):
        play, error = self._play, record.exc_info and record.exc_info[1]
        if play.mishaps.process.dead.is_set() or isinstance(error, Killed):
            return
        play.journal.note(f"    the bot logs: {record.getMessage()} {error!r:.200}")
        outside = isinstance(error, GitHubError | GitError | OperationalError | OSError)
        lagged = any(request.stale for request in play.sandbox.requests)
        if not (outside and (play.mishaps.count or lagged)) or "set aside" in record.getMessage():
            trace = "".join(traceback.format_exception(error, limit=-12)) if error else ""
            play.breaches.append(f"log: {record.getMessage()} {error!r:.100}\n{trace}")


class _Play:
    def __init__(self, script, sandbox, clock, replicas):
        self.script, self.sandbox, self.clock = script, sandbox, clock
        self.journal = Journal(sandbox.hub)
        stage = Stage(sandbox, self.journal, clock, script)
        self.builds, self._threads = Builds(stage), stage.threads
        self.admins = Admins(stage, self.builds)
        users = People(stage, self.builds), Telling(stage), Marking(stage), Releasing(stage)
        self.people = *users, self.admins, self.builds
        self.mishaps = None
        self.breaches, self.tally = [], Counter()
        self.replicas = replicas
        self._armed = []
        self._faults_overcome = self._stale_overcome = 0
        self._is_owed_a_sweep = False

    async def run(self):
        await self.admins.set_up()
        self.builds.set_up()
        self.journal.note("three repositories")
        for step in self.script.opening:
            await self._perform(step)
        self.clock.skip(5)
        self.mishaps = Mishaps(self.sandbox, self.replicas, self.journal, self.script, self._on_cue)
        self.sandbox.webhooks.observers[:] = [self.journal.overhear]
        with _logging_to(_Surprises(self)):
            await self._start()
            try:
                await self._tell()
                for examiner in (Requests, Landings, Answers, Proposals, Releases):
                    self.breaches += examiner(self.journal, self.script).breaches()
                await self._spoil_a_head()
            except _Restless:
                self.breaches.append("liveness: the bot does not come to rest")
            finally:
                self.mishaps.process.dead.set()
                await self.replicas.kill()

    async def _tell(self):
        await self._rest()
        for at, step in enumerate(self.script.steps):
            if isinstance(step.when, Cue):
                self._armed.append([step, step.when.count])
                continue
            if step.when == REST and at:
                await self._rest()
            await self._perform(step)
        await self._rest()
        self.journal.note("from now on, CI is prompt")
        was_busy = bool(self.sandbox.ci.pending)
        self.sandbox.ci.resume()
        if was_busy:
            await self._rest()
        if self.journal.unapproved_combinations():
            await self._perform(Step("approve_combinations"))
            await self._rest()
        self.journal.note("all mishaps end")
        self._armed.clear()
        self.mishaps.end()
        await self.mishaps.release_webhooks()
        await self.recover()

    async def _spoil_a_head(self):
        """Once the story is judged: CI fails on a ready head, runs again, and it turns draft."""
        rows = await self.replicas.open_pulls()
        ready = (it for it in sorted(rows) if rows[it]["state"].startswith("ready"))
        # Off the channels, nothing requires `ci`.
        ref = next((it for it in ready if it in self._threads and rows[it]["channels"]), None)
        if ref is None or "ci" not in self.script.checks:
            return
        pull, ci = self._threads[ref], self.sandbox.ci
        kind = "status" if self.script.pinned else "actions"
        ci.hold()
        red = ci.report(pull.repo, rows[ref]["head"], "ci", False, kind=kind, event="pull_request")
        await self._expect(ref, "failing")
        red.rerun()
        await self._expect(ref, "waiting")
        self.sandbox.set_draft(pull, True)
        await self._expect(ref, "draft")

    async def _expect(self, ref, state):
        self.journal.note(f"{ref} should now be {state}")
        await self._rest()
        if (found := (await self.replicas.open_pulls())[ref]["state"]) != state:
            self.breaches.append(f"status: {ref} is {found}, and not {state}")

    async def _perform(self, step):
        actor = next(it for it in (*self.people, self.mishaps, self) if hasattr(it, step.verb))
        cue = "" if step.when in (REST, AT_ONCE) else f"[{step.when}] "
        line = f"{cue}{step.verb} {' '.join(map(str, step.args))}"
        try:
            await getattr(actor, step.verb)(*step.args)
        except (Moot, Refused):
            self.journal.note(f"({line}: moot)")
            return
        self.journal.note(line)
        self._is_owed_a_sweep |= step.verb in _UNANNOUNCED
        if actor in self.people:
            self.tally[f"steps: {step.verb}"] += 1
            self.tally["steps that cut into the bot's work"] += bool(cue)

    async def wait(self):
        """Cues that follow are armed only once the bot has rested."""

    async def pass_time(self, seconds):
        self.clock.skip(seconds)

    async def _on_cue(self, side, label):
        for waiting in list(self._armed):
            step = waiting[0]
            if step.when.side == side and re.match(step.when.pattern, label):
                waiting[1] -= 1
                if not waiting[1]:
                    self._armed.remove(waiting)
                    await self._perform(step)

    async def _start(self):
        """A start sweeps, which makes up for every webhook that was lost before."""
        self.mishaps.process = Process(self.mishaps)
        armed, self._armed = self._armed, []
        with self.mishaps.disk_fixed():
            await self.replicas.start(self.mishaps.process)
        self._armed = armed
        self.sandbox.webhooks.log.clear()

    async def _settle(self):
        """Whenever the bot only waits, as between two tries, time jumps ahead."""
        while True:
            process = self.mishaps.process
            quiet = asyncio.create_task(self._quiet())
            death = asyncio.create_task(process.dead.wait())
            try:
                while not (quiet.done() or death.done()):
                    begun = process.begun
                    await asyncio.wait([quiet, death], timeout=_TICK, return_when="FIRST_COMPLETED")
                    if process.begun > _MOST_EFFECTS or self.clock.monotonic() > self._deadline:
                        raise _Restless
                    if not (quiet.done() or process.under_way) and process.begun == begun:
                        self.clock.skip(1)
            finally:
                death.cancel()
                quiet.cancel()
                await asyncio.gather(quiet, return_exceptions=True)
            if not process.dead.is_set():
                return quiet.result()
            await self.replicas.kill()
            self.journal.starts.append(self.journal.note("the bot starts again"))
            await self._start()

    async def _quiet(self):
        """True unless failed work waits for another try."""
        webhooks = self.sandbox.webhooks
        while True:
            await self.sandbox.delivered()
            before = webhooks.attempts, self.mishaps.process.begun
            await self.replicas.quiet()
            async with self.replicas.database.reading() as connection:
                failing = await work.count_failing(connection)
            if webhooks.idle and before == (webhooks.attempts, self.mishaps.process.begun):
                return not failing

    @property
    def _has_missed_a_webhook(self):
        """A stale answer to the read that a webhook caused comes to the same."""
        lost = any(it.status != "OK" and not is_echo(it) for it in self.sandbox.webhooks.log)
        return lost or self._is_owed_a_sweep or len(self.journal.stale) > self._stale_overcome

    async def _rest(self):
        self._deadline = self.clock.monotonic() + 1000
        for pause in (*_PAUSES, None):
            if await self._settle():
                break
            if pause is None:
                return False
            self.clock.skip(pause)
        self.replicas.take_turns()
        self.journal.rests.append(self.journal.note("    the bot rests"))
        if self.mishaps.count == self._faults_overcome:
            found = await self._compare()
            self.breaches += (f"{it}\n(at {self.journal.rests[-1]})" for it in found)
        return True

    async def _compare(self):
        """What the bot shows must agree. It must be true, unless a webhook has yet to reach it."""
        begun, seen = self.mishaps.process.begun, (self.journal, self.script)
        informed = not (self._has_missed_a_webhook or self.sandbox.webhooks.held)
        found = [*false_checks(*seen), *Requests(*seen).false_labels()] if informed else []
        self.tally["times that every check was compared"] += informed
        rows = await self.replicas.open_pulls()
        if self.mishaps.process.begun != begun:
            return found  # A timer has ended the rest.
        self.tally.update(f"status: {it['state']}, {it['reason']}" for it in rows.values())
        found += disagreements(self.journal, rows)
        return [*found, *false_statuses(*seen, rows)] if informed else found

    async def recover(self):
        """Let back-offs run out. Only a lost webhook earns a sweep, which would hide stale checks."""
        await self._rest()
        for _ in range(30):
            faults = self.mishaps.count
            if self._has_missed_a_webhook:
                self.sandbox.webhooks.log.clear()
                self._stale_overcome, self._is_owed_a_sweep = len(self.journal.stale), False
                self.journal.note("a sweep")
                with self.mishaps.disk_fixed():
                    async with self.replicas.database.transaction() as connection:
                        await work.wake(connection, "installation", 0)
            self.clock.skip(LONGEST_BACKOFF)
            if await self._rest() and self.mishaps.count == faults:
                self._faults_overcome = faults
                await self._rest()
                return
        raise _Restless


@contextmanager
def _logging_to(handler):
    logger = logging.getLogger("bot")
    logger.addHandler(handler)
    logger.propagate = False
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.propagate = True


async def _play(script, folder):
    clock = SkippingClock(script.seed)
    async with new_store(script, folder) as store, run_sandbox(folder, now=clock.now) as sandbox:
        play = _Play(script, sandbox, clock, Replicas(script, sandbox, clock, folder, store))
        await play.run()
    breaches = [*(f"sandbox: {crash!r}" for crash in sandbox.hub.crashes), *play.breaches]
    tally = play.tally + play.mishaps.tally() + play.mishaps.refusals()
    story = "\n".join([f"Seed {script.seed}: {script.settings}", *play.journal.lines])
    tally.update(coverage(script, play.journal))  # Unlike `+`, this keeps a count of 0.
    return Outcome(breaches, story, tally)


def play(script):
    folder = Path(tempfile.mkdtemp(prefix="simulation-", dir=_MEMORY))
    try:
        with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
            return runner.run(_play(script, folder))
    finally:
        shutil.rmtree(folder, ignore_errors=True)
