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


async def exchange(
    process: Popen[bytes], request: bytes, last: bytes
) -> tuple[bytes | None, bytes]:
    """The reply up to `last` and the errors so far, of a process that stays. None if it has ended.

    It must read the whole request before it replies.
    """
    assert process.stdin
    assert process.stdout
    assert process.stderr
    await _send(process.stdin, request)
    reply, errors = bytearray(), bytearray()
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    pipes = process.stdout.fileno(), process.stderr.fileno()
    try:
        for pipe in pipes:
            os.set_blocking(pipe, False)
            loop.add_reader(pipe, ready.set)
        while True:
            await ready.wait()
            ready.clear()
            is_open = _drain(pipes[0], reply)
            _drain(pipes[1], errors)  # Second, so that no error from before the reply is missed.
            if reply.endswith(last):
                del reply[-len(last) :]
                return bytes(reply), bytes(errors)
            if not is_open:
                return None, bytes(errors)
    finally:
        for pipe in pipes:
            loop.remove_reader(pipe)


def end(process: Popen[bytes]) -> None:
    """Kill it, close its pipes and collect its status."""
    with process:
        process.kill()


def _drain(pipe: int, into: bytearray) -> bool:
    """Take what the pipe holds now. False once it is closed."""
    try:
        while chunk := os.read(pipe, _CHUNK):
            into += chunk
            if len(chunk) < _CHUNK:
                return True
    except BlockingIOError:
        return True
    return False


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
    if pipe is not None:
        with pipe:
            await _send(pipe, given)


async def _send(pipe: IO[bytes], given: bytes) -> None:
    loop, ready, rest = asyncio.get_running_loop(), asyncio.Event(), memoryview(given)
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
