"""Finds the config and the name of the repository that `--repo` names."""

from pathlib import Path

from bot.cli.inputs import read_bounded
from bot.cli.output import BadInput
from bot.git.sources import SourceRepository
from bot.report.audit import replies as words
from rules.config.document import MAX_CONFIG_BYTES
from rules.config.parser import parse_config
from rules.config.settings import CONFIG_PATHS, Config


def bare_name(where: str) -> str:
    path = Path(where.strip()).expanduser().resolve()
    return (path.parent if path.name == ".git" else path).name.removesuffix(".git")


async def read_config(opened: SourceRepository, file: str) -> Config:
    if file:
        try:
            content = read_bounded(Path(file), MAX_CONFIG_BYTES)
        except OSError as error:
            raise BadInput(words.no_config(file, error.strerror)) from None
    else:
        file, content = await _committed_config(opened)
    reading = parse_config(content) if content else None
    if reading and reading.problems:
        raise BadInput(words.broken_config(file))
    return reading.value if reading and isinstance(reading.value, Config) else Config()


async def _committed_config(opened: SourceRepository) -> tuple[str, bytes]:
    (tip,) = await opened.resolve([opened.default_branch or ""])
    entries = await opened.repository.entries([(tip, path) for path in CONFIG_PATHS if tip])
    for entry in filter(None, entries):
        (content,) = await opened.repository.blobs([entry.object_id], MAX_CONFIG_BYTES)
        if isinstance(content, bytes):
            return entry.path, content
    return "", b""
