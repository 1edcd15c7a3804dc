"""What goes wrong around the bot. Faults of its own machine strike through `Effects`."""

import asyncio
import errno
import re
import shutil
import sqlite3
from collections import Counter
from contextlib import asynccontextmanager, contextmanager
from random import Random

from sqlalchemy.exc import OperationalError

from bot.effects import Effects
from bot.git.errors import GitTimeout
from bot.work.logs import log_context
from tests.support.world import is_echo

_FILLS_THE_DISK = ("fetch", "merge-tree", "commit-tree", "hash-object", "mktree")
_LANDING = r"git-receive-pack refs/heads/(?!merge-train)|PUT .*/merge$"
_LAND = "train git land"
"""The label of a push to a channel's branch. Only the sandbox can tell that from a candidate's."""
_LONGEST_LAG = 10
_DENIALS = ("Resource not accessible by integration", "Forbidden")
_FATES = ("lose", "repeat", "hold", "deliver")


class Killed(Exception):
    pass


class Process(Effects):
    """One life of the bot. Once it is dead, nothing that it still tries has any effect."""

    def __init__(self, mishaps):
        self.dead = asyncio.Event()
        self.under_way = 0
        self.begun = 0
        self._mishaps = mishaps

    @asynccontextmanager
    async def performing(self, effect):
        lane = (log_context.get(None) or {}).get("lane")
        label, landings = f"{lane} {effect.system} {effect.action}", self._mishaps.landing_pushes
        await self._cue("before", label)
        self._mishaps.strike_disk(effect)
        if label.startswith("train github GET "):
            self._mishaps.journal.note_read(label.split()[-1])
        self.begun += 1
        self.under_way += 1
        try:
            yield
        finally:
            self.under_way -= 1
        if label == "train git push" and self._mishaps.landing_pushes > landings:
            label = _LAND
        await self._cue("after", label)
        self._mishaps.strike_reply(effect, label)

    async def _cue(self, side, label):
        if not self.dead.is_set():
            await self._mishaps.on_cue(side, label)
        if self.dead.is_set():
            raise Killed


class Mishaps:
    def __init__(self, sandbox, replicas, journal, script, on_cue):
        self.on_cue, self.journal = on_cue, journal
        self.process = Process(self)
        self.struck = Counter()
        self._sandbox, self._replicas, self._script = sandbox, replicas, script
        self._planned, self._timeouts, self._full_for = [], [], 0
        self._deliveries, self._ended = Counter(), False
        self._lagging, self._moves = {}, 0
        sandbox.webhooks.fate = self._fate
        self.landing_pushes = 0
        sandbox.server.on_arrival.append(self._note_arrival)
        sandbox.server.on_answer.append(self._note_answer)

    async def _note_arrival(self, request):
        if request.refs and re.search(_LANDING, request.line):
            self.landing_pushes += 1
            await self.on_cue("before", _LAND)

    def _note_answer(self, request):
        journal = self.journal
        if re.search(_LANDING, request.line):
            moved = len(journal.moves) > self._moves
            if not moved:
                journal.refusals.append(journal.note(f"    {request.line} fails: {request.status}"))
            at = journal.moves[-1].at if moved else journal.refusals[-1]
            for replica, shows in self._lagging.items():
                self._lagging[replica] = shows or (at - 1 if replica.behind_since else None)
            self._moves = len(journal.moves)
        if request.stale:
            self.struck["stale answers"] += 1
            journal.note_stale(
                request.path, self._lagging[request.stale] or len(journal.moments) - 1
            )

    def _fate(self, delivery):
        """Drawn for each kind of event apart, so that a race elsewhere does not shift it."""
        if self._script.lean and is_echo(delivery):
            return "lose"
        payload = delivery.payload
        repo = payload.get("repository", {}).get("name")
        kind = f"{delivery.name} {repo} {payload['sender']['login']}"
        self._deliveries[kind] += 1
        if self._ended:
            return "deliver"
        random = Random(f"{self._script.seed} {kind} {self._deliveries[kind]}")
        drawn = (random.random() < likelihood for likelihood in (*self._script.fates, 1))
        fate = next(fate for fate, hit in zip(_FATES, drawn, strict=True) if hit)
        self.struck[f"webhooks: {fate}"] += 1
        return fate

    @property
    def count(self):
        """Of the faults that have struck, webhooks aside."""
        return sum(count for name, count in self.tally().items() if name.startswith("faults"))

    def tally(self):
        tally = Counter(self.struck)
        for name, fault in self._planned:
            tally[f"faults: {name}"] += fault.hits
        return tally

    def refusals(self):
        """Proof that the bot has met the faults which only set the stage."""
        names = {(401, False): "their token", (403, True): "a limit", (429, True): "a limit"}
        met = (names.get((it.status, it.injected)) for it in self._sandbox.requests)
        return Counter(f"requests refused for {name}" for name in met if name)

    def end(self):
        self._sandbox.faults.clear()
        self._sandbox.lag.clear()
        self._ended = True
        self._timeouts, self._full_for = [], 0

    async def crash(self):
        self.process.dead.set()
        self._sandbox.send_webhooks_to(None)
        self.struck["faults: crash"] += 1

    async def back_up_store(self):
        self._replicas.back_up_store()

    async def lose_store(self, from_backup=False):
        await self.crash()
        self._replicas.replace_store(from_backup)
        self.journal.store_losses.append(len(self.journal.moments))
        self.struck[f"stores {'restored from a backup' if from_backup else 'lost'}"] += 1

    async def restore_store(self):
        await self.lose_store(from_backup=True)

    async def suspend(self):
        self._sandbox.suspend()
        self.struck["faults: App suspended"] += 1

    async def unsuspend(self):
        self._sandbox.unsuspend()

    async def deny(self, pattern, status, times):
        message = Random(self._script.seed).choice(_DENIALS) if status == 403 else None
        fault = self._sandbox.faults.fail(pattern, status, times=times, message=message)
        self._planned.append(("passing 403 or 404", fault))

    async def refuse_landings(self, status, times):
        """A push has no 405, so it gets a 502 in its place."""
        status = (
            502 if status == 405 and any(map(self._script.may_push, self._script.repos)) else status
        )
        message = {
            405: "Base branch was modified. Review and try the merge again.",
            403: _DENIALS[0],
        }
        fault = self._sandbox.faults.fail(
            _LANDING, status, times=times, message=message.get(status)
        )
        self._planned.append(("landing refused for a while", fault))

    async def lag(self, pattern, times):
        replica = self._sandbox.lag.reads(pattern, times=times, seconds=_LONGEST_LAG)
        self._lagging[replica] = len(self.journal.moments) - 1

    async def lag_after_landing(self, times):
        replica = self._sandbox.lag.reads(times=times, seconds=_LONGEST_LAG, after=_LANDING)
        self._lagging[replica] = None

    async def limit_creations(self, left):
        """All but so many of the hour's creations are spent."""
        limits, now = self._sandbox.rate_limits, self._sandbox.hub.now()
        limits.turn_on(per_hour=5000, points_per_minute=10**6, creations_per_minute=10**6)
        spent = [now.timestamp() - 3300] * (limits.creations[3600] - left)
        limits.usage(self._caller(), now).created = spent
        self.struck["faults: creations used up"] += 1

    def _caller(self):
        callers = self._sandbox.hub.tokens.values()
        return next(it for it in callers if it.installation is self._sandbox.installation)

    async def fail(self, pattern, outcome, times):
        fault = self._sandbox.faults.fail(pattern, outcome, times=times)
        self._planned.append(("5xx or lost connection", fault))

    async def fail_after_effect(self, pattern, outcome, times):
        fault = self._sandbox.faults.fail(pattern, outcome, times=times, after_effect=True)
        self._planned.append(("error after a write", fault))

    async def slow_down(self, pattern, status):
        fault = self._sandbox.faults.fail(pattern, status, retry_after=60)
        self._planned.append(("secondary rate limit", fault))

    async def use_up_quota(self):
        limits = self._sandbox.rate_limits
        limits.turn_on(per_hour=5000, points_per_minute=10**6, creations_per_minute=10**6)
        limits.usage(self._caller(), self._sandbox.hub.now()).used = limits.per_hour
        self.struck["faults: quota used up"] += 1

    async def expire_tokens(self):
        self._sandbox.expire_tokens()
        self.struck["faults: tokens expired"] += 1

    async def wipe_mirrors(self):
        shutil.rmtree(self._replicas.mirrors, ignore_errors=True)
        self.struck["faults: mirrors wiped"] += 1

    async def fill_disk(self, writes):
        self._full_for += writes

    @contextmanager
    def disk_fixed(self):
        """For what the simulation itself must get through."""
        left, self._full_for = self._full_for, 0
        try:
            yield
        finally:
            self._full_for += left

    async def time_out(self, pattern):
        self._timeouts.append(pattern)

    async def lose_webhooks(self, times):
        self._sandbox.webhooks.lose(times=times)

    async def release_webhooks(self):
        self._sandbox.webhooks.restore(shuffle=Random(self._script.seed))

    def strike_disk(self, effect):
        stores = effect.system == "store"
        if self._full_for and (stores or effect.action in _FILLS_THE_DISK):
            self._full_for -= 1
            self.struck["faults: write to a full disk"] += 1
            if stores:
                full = sqlite3.OperationalError("database or disk is full")
                raise OperationalError("COMMIT", None, full)
            raise OSError(errno.ENOSPC, "No space left on device")

    def strike_reply(self, effect, label):
        pattern = next((each for each in self._timeouts if re.search(each, label)), None)
        if pattern and effect.writes:
            self._timeouts.remove(pattern)
            self.struck["faults: timeout after a write"] += 1
            raise GitTimeout("git push took too long") if effect.system == "git" else TimeoutError
