"""Times whole processes: the command line, and the git commands that it is set beside."""

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from time import perf_counter

MERGE_TRAIN = (sys.executable, "-m", "bot")


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    cpu_seconds: float
    """Of the process and all that it started."""
    megabytes: float
    """The peak of the largest of them."""

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s ({self.cpu_seconds:.2f} s of CPU)"


def timed(command: Sequence[object], *, keep: bool = True) -> tuple[Cost, bytes]:
    """What the command costs, and what it prints if that is to be kept."""
    started, output = perf_counter(), subprocess.PIPE if keep else subprocess.DEVNULL
    with subprocess.Popen([*map(str, command)], stdout=output) as process:
        printed = process.stdout.read() if process.stdout else b""
        _, status, usage = os.wait4(process.pid, 0)
    seconds = perf_counter() - started
    # Status 1 is a finding.
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        raise SystemExit(f"Failed: {' '.join(map(str, command))}")
    per_megabyte = 2**20 if sys.platform == "darwin" else 2**10
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / per_megabyte), printed


@contextmanager
def compiled(command: str) -> Iterator[None]:
    """Let the command start from compiled modules, as it does in an installation."""
    with TemporaryDirectory() as folder:
        os.environ.update(PYTHONDONTWRITEBYTECODE="", PYTHONPYCACHEPREFIX=folder)
        timed([*MERGE_TRAIN, command, "--help"])
        yield
