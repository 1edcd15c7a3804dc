"""Saves a new App's settings, which GitHub hands over only once."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from bot.cli.output import BadInput


def require_writable(path: Path) -> None:
    """Try the folder before the App is made. The file is not made yet, so no kill leaves it."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if os.path.lexists(path):
            raise BadInput(
                f"{path} exists, and may hold another App's key. Move it, or give another --output."
            )
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise BadInput(f"{path} cannot be made: {error.strerror}. Give another --output.") from None


def save(path: Path, text: str) -> Path:
    """Write a new private file at `path`, or else beside it, or else among the temporary files."""
    spare = f"merge-train-{secrets.token_hex(4)}.env"
    for place in (path, path.with_name(spare)):
        with suppress(OSError):
            return _write_new(place, text)
    return _write_new(Path(tempfile.gettempdir(), spare), text)


def _write_new(path: Path, text: str) -> Path:
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(descriptor)
    except OSError:
        path.unlink()
        raise
    return path
