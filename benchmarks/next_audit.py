"""The server's audit after one more commit lands, beside its first.

Run `python -m benchmarks.next_audit`. It exits with 1 if a commit on either line costs more than a
tenth of the first audit of 4,000 commits. The audit runs alone, once the other lanes are quiet.
"""

import asyncio
import gc
import sys
from collections.abc import Mapping
from time import perf_counter

from benchmarks import promoting
from benchmarks.backlog import PATIENCE, filled
from bot.store import audits, work
from bot.store.work import Lease
from bot.web.server import running_bot
from bot.work.lanes import Lane, make_lanes
from bot.work.services import Services

COMMITS = 4000
LARGEST_SHARE = 0.1


class HeldAudit:
    """The bot's lanes, of which the audit works only while it is being timed."""

    def __init__(self) -> None:
        self.is_timed = False
        self.seconds = 0.0

    def lanes(self, services: Services) -> Mapping[str, Lane]:
        lanes = make_lanes(services)

        async def audit(lease: Lease) -> float | None:
            if not self.is_timed:
                return None
            start = perf_counter()
            again = await lanes["audit"](lease)
            self.seconds += perf_counter() - start
            return again

        return {**lanes, "audit": audit}


async def measure(commits: int) -> bool:
    held = HeldAudit()
    async with (
        filled(promoting.with_commits, commits) as subject,
        running_bot(subject.settings, lanes=held.lanes) as bot,
    ):
        (backlog,), database = subject.backlogs, bot.services.database
        repo, home = backlog.ahead, backlog.home.id
        gc.collect()
        gc.freeze()  # As `serve` does, and so that no collection walks the sandbox.

        async def audit(side: str, tip: str) -> float:
            held.seconds = 0
            for held.is_timed, lane, key in ((False, "installation", 0), (True, "audit", home)):
                async with database.transaction() as connection:
                    await work.wake(connection, lane, key)
                await asyncio.wait_for(bot.quiet(), PATIENCE)
            held.is_timed = False
            async with database.reading() as connection:
                parts = (await audits.latest(connection, home))["beta"].audit.parts
            if tip not in (getattr(part, side) for part in parts):
                raise SystemExit("The audit is not of the new tip.")
            return held.seconds

        async with database.transaction() as connection:
            await connection.execute(audits.audits.delete())
        first, met = await audit("source", await repo.tip("beta")), True
        print(f"The first audit of {commits:,} commits: {first:.2f} s")
        for branch, side in (("beta", "source"), ("main", "target")):
            tip = await repo.commit(branch, {"package7/module7.py": f"Rewritten on {branch}\n"})
            seconds = await audit(side, tip)
            met &= seconds <= first * LARGEST_SHARE
            print(
                f"After one more on {branch}: {seconds:.2f} s, {seconds / first:.2f} of the first, "
                f"at most {LARGEST_SHARE} wanted"
            )
    return met


if __name__ == "__main__":
    sys.exit(not asyncio.run(measure(int(sys.argv[1]) if sys.argv[1:] else COMMITS)))
