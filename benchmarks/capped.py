"""Runs a piece of work in a process of its own, under a cap on memory and time. Needs Linux."""

import gc
import multiprocessing
import resource
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection

MOST_SECONDS = 30
MOST_BYTES = 2**30


@dataclass(frozen=True, slots=True)
class Outcome:
    seconds: float
    """Of CPU time, by the thread's clock: under a cap, the process's moves in steps of 4 ms."""
    megabytes: float
    """By which the process grew."""
    said: str = ""
    failure: str = ""


def capped(work: Callable[[], str], warm_up: Callable[[], str] = str) -> Outcome:
    """`warm_up` is not measured. It pays for the pages that a new process copies at first touch."""
    gc.freeze()  # Or the child's first collection would copy every page of the parent.
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_run, args=(work, warm_up, sender))
    child.start()
    sender.close()
    try:
        outcome: Outcome = receiver.recv()
    except EOFError:
        outcome = Outcome(MOST_SECONDS, 0, failure="killed at the cap")
    child.join()
    return outcome


def _run(work: Callable[[], str], warm_up: Callable[[], str], sender: Connection) -> None:
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (MOST_SECONDS, MOST_SECONDS))
    with suppress(Exception):  # Only the work's own failure is reported.
        warm_up()
    start, size = time.thread_time(), _peak_megabytes()
    said = failure = ""
    try:
        said = work()
    except Exception as error:
        failure = type(error).__name__
    sender.send(Outcome(time.thread_time() - start, _peak_megabytes() - size, said, failure))


def _peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
