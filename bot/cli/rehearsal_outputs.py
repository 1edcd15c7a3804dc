"""Writes what `rehearse` hands to a builder: a lock, and the composed source as a bundle."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from bot.cli.output import BadInput
from bot.git.bundles import BRANCH, create_bundle
from bot.git.sources import SourceRepository, find_web_url
from bot.report import local_repo as problems
from bot.report import verify as words
from bot.report.markdown import plain
from rules.locks.lock import LockBase, rehearsal_lock, serialize_lock
from rules.rehearsal import Rehearsal


@dataclass(frozen=True, slots=True)
class RehearsalOutputs:
    """The files that `--lock` and `--bundle` ask for."""

    repo: str
    onto: str
    lock_file: str
    bundle_file: str

    def __post_init__(self) -> None:
        both = self.lock_file and self.bundle_file
        if both and Path(self.lock_file).resolve() == Path(self.bundle_file).resolve():
            raise BadInput(plain(words.one_file_for_both(self.lock_file)))

    async def write(self, source: SourceRepository, rehearsal: Rehearsal) -> None:
        """Write the files, unless there was a conflict: a builder would take them for the whole."""
        wanted = [file for file in (self.lock_file, self.bundle_file) if file]
        if rehearsal.conflicts and wanted:
            _print_note(words.not_written(wanted))
            return
        if self.lock_file:
            _save(self.lock_file, (await self._lock(source, rehearsal)).encode())
            _print_note(words.lock_written(self.lock_file))
        if self.bundle_file:
            packed = await create_bundle(source.repository, rehearsal.commit, rehearsal.base)
            _save(self.bundle_file, packed.content)
            _print_note(
                words.bundle_written(self.bundle_file, BRANCH, rehearsal.commit, packed.requires)
            )

    async def _lock(self, source: SourceRepository, rehearsal: Rehearsal) -> str:
        heads: dict[int | None, str] = {}
        for part in (step.part for step in rehearsal.steps):
            if heads.setdefault(part.pr, part.head) != part.head and part.pr:
                raise BadInput(problems.two_heads(part.pr))
        branch = self.onto.strip().removeprefix("refs/heads/").removeprefix("origin/")
        refs = await source.repository.refs()
        is_branch = f"refs/heads/{branch}" in refs or f"refs/remotes/origin/{branch}" in refs
        url = await find_web_url(source.repository.git, self.repo)
        base = LockBase(
            rehearsal.base, f"refs/heads/{branch}" if is_branch else None, url and f"{url}.git"
        )
        return serialize_lock(
            rehearsal_lock(rehearsal, base, url.rpartition("/")[2] if url else "integration")
        )


def _print_note(markdown: str) -> None:
    typer.echo(plain(markdown), err=True)


def _save(file: str, content: bytes) -> None:
    """Write a file atomically, so that a failure leaves the old one."""
    path = Path(file)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() and not path.is_file():
            path.write_bytes(content)  # Such as /dev/stdout, which must not be replaced.
            return
        target = path.resolve()
        with TemporaryDirectory(dir=target.parent, prefix=".merge-train-") as folder:
            draft = Path(folder, "draft")
            draft.write_bytes(content)
            draft.replace(target)
    except OSError as error:
        raise BadInput(plain(words.cannot_write(file, error.strerror))) from None
