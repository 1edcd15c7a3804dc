"""The git processes of the simplest landing: one pull request, from the command to merged.

A whole server runs with git's own trace on. Every git that it starts counts, until it has come to
rest, and so does each that was running when the command came.
Run `python -m benchmarks.landing`. It exits with 1 if the target is missed.
"""

import asyncio
import json
import os
import shlex
import shutil
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.load import SERVE, Server, started
from benchmarks.projects import CONFIG_PATH
from bot.sandbox import Sandbox, run_sandbox

MOST_PROCESSES = 30
LANDINGS = 3
_CONFIG = "train:\n  required_checks: [ci]\n"


class Trace:
    """A `git` for the server's PATH, which records each process."""

    def __init__(self, folder: Path) -> None:
        self._file = folder / "trace"
        file, git = shlex.quote(str(self._file)), shlex.quote(shutil.which("git") or "git")
        (folder / "git").write_text(f'#!/bin/sh\nGIT_TRACE2_EVENT={file} exec {git} "$@"\n')
        (folder / "git").chmod(0o755)
        self.environment = {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}

    def commands(self) -> dict[str, str]:
        """By trace id, which holds a `/` where git has started the process itself."""
        return {each["sid"]: each["argv"][1] for each in self._events("start")}

    def ended(self) -> set[str]:
        return {each["sid"] for each in self._events("atexit")}

    def _events(self, kind: str) -> list[dict[str, str]]:
        events = map(json.loads, self._file.read_text().splitlines())
        return [each for each in events if each["event"] == kind]


async def settle(sandbox: Sandbox, server: Server) -> None:
    while True:
        await sandbox.delivered()
        attempts = sandbox.webhooks.attempts
        await server.drain()
        if sandbox.webhooks.idle and sandbox.webhooks.attempts == attempts:
            return


async def measure(folder: Path) -> int:
    trace, most = Trace(folder), 0
    async with run_sandbox(folder) as sandbox:
        sandbox.ci.add("ci", lambda build: True, branches=["merge-train/*"])
        repo = await sandbox.maintainer.create_repo("app", {CONFIG_PATH: _CONFIG})
        async with started(SERVE, sandbox, folder / "data", trace.environment) as server:
            sandbox.send_webhooks_to(f"{server.url}/webhook")
            for number in range(1, LANDINGS + 1):
                pull = await repo.open_pull(f"Change {number}", {f"{number}.txt": "text\n"})
                await settle(sandbox, server)
                earlier = trace.ended()
                sandbox.ci.hold()
                await pull.comment("/merge-train")
                await settle(sandbox, server)
                sandbox.ci.resume()
                await settle(sandbox, server)
                if not (await pull.get())["merged"]:
                    raise RuntimeError("The pull request has not landed.")
                used = {sid: name for sid, name in trace.commands().items() if sid not in earlier}
                own = Counter(name for sid, name in used.items() if "/" not in sid)
                names = ", ".join(f"{count} {name}" for name, count in own.most_common())
                helpers = len(used) - own.total()
                print(f"Landing {number}: {own.total()} ({names}). Git itself started {helpers}.")
                most = max(most, own.total())
    print(f"At most {most} git processes for a landing (target {MOST_PROCESSES})")
    return most


def main() -> None:
    with TemporaryDirectory() as folder:
        sys.exit(asyncio.run(measure(Path(folder))) > MOST_PROCESSES)


if __name__ == "__main__":
    main()
