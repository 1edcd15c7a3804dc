"""Talks to a child process without the event loop's own support for that.

uvloop starts a child with `fork`, which copies the server's page tables, and makes it fault on each
page that it writes next. `Popen` uses `vfork`, whose cost does not grow with the server.
"""

import asyncio
import os
from subprocess import Popen
from typing import IO

_CHUNK = 1 << 16


async def communicate(process: Popen[bytes], given: bytes = b"") -> tuple[bytes, bytes]:
    """Its output and its errors, once it has ended."""
    _, data, errors = await asyncio.gather(
        _write(process.stdin, given), _read(process.stdout), _read(process.stderr)
    )
    if process.poll() is None:
        await asyncio.to_thread(process.wait)
    return data, errors


async def _read(pipe: IO[bytes] | None) -> bytes:
    if pipe is None:
        return b""
    loop, ready, chunks = asyncio.get_running_loop(), asyncio.Event(), []
    with pipe:
        os.set_blocking(pipe.fileno(), False)
        loop.add_reader(pipe.fileno(), ready.set)
        try:
            while True:
                try:
                    chunks.append(os.read(pipe.fileno(), _CHUNK))
                except BlockingIOError:
                    ready.clear()
                    await ready.wait()
                    continue
                if not chunks[-1]:
                    return b"".join(chunks)
        finally:
            loop.remove_reader(pipe.fileno())


async def _write(pipe: IO[bytes] | None, given: bytes) -> None:
    if pipe is None:
        return
    loop, ready, rest = asyncio.get_running_loop(), asyncio.Event(), memoryview(given)
    with pipe:
        os.set_blocking(pipe.fileno(), False)
        try:
            while rest:
                try:
                    rest = rest[os.write(pipe.fileno(), rest) :]
                except BlockingIOError:
                    ready.clear()
                    loop.add_writer(pipe.fileno(), ready.set)
                    await ready.wait()
        except BrokenPipeError:
            pass  # It has ended, and its status says why.
        finally:
            loop.remove_writer(pipe.fileno())
