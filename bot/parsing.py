"""Parses what users wrote in threads, as a text within the limits can take seconds.

On the event loop, that would hold up every webhook and lease. Each kind of work has its own few
threads: a command never waits behind a huge config, and only one of those is in memory at a time.
"""

import asyncio
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar, TypeVarTuple

from rules.parse_cache import text_size

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")

_LONG_BYTES = 64 * 1024
_SWITCH_INTERVAL_SECONDS = 0.0002

_SHORT = ThreadPoolExecutor(2, "parse-short")
_LONG = ThreadPoolExecutor(1, "parse-long")
_CONFIGS = ThreadPoolExecutor(2, "parse-configs")
_FILES = ThreadPoolExecutor(2, "parse-files")


def shorten_gil_switch_interval() -> None:
    """The loop gives up the GIL at each system call, and would wait 5 ms to get it back."""
    sys.setswitchinterval(_SWITCH_INTERVAL_SECONDS)


async def parse(parser: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
    """Run a parser on a text, which is one of its arguments."""
    threads = _LONG if text_size(*arguments) > _LONG_BYTES else _SHORT
    return await asyncio.get_running_loop().run_in_executor(threads, parser, *arguments)


async def parse_configs(job: Callable[[], Result]) -> Result:
    """Run a job that reads the configs in force. Except after a start, they are remembered."""
    return await asyncio.get_running_loop().run_in_executor(_CONFIGS, job)


async def parse_files(job: Callable[[], Result]) -> Result:
    """Run a job that reads any number of a repository's files."""
    return await asyncio.get_running_loop().run_in_executor(_FILES, job)
