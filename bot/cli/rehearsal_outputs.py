"""Writes what `rehearse` and `verify` hand to a builder: a lock, and the source as a bundle."""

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
from bot.report.rehearsal import cannot_lock_twice, too_many_picks
from rules.keys import Sha
from rules.locks.lock import MAX_PINS, LockBase, rehearsal_lock, serialize_lock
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
            await write_bundle(source, self.bundle_file, rehearsal.commit, rehearsal.base)

    async def _lock(self, source: SourceRepository, rehearsal: Rehearsal) -> str:
        heads: dict[int | None, str] = {}
        seen = set()
        for step in rehearsal.steps:
            part = step.part
            if heads.setdefault(part.pr, part.head) != part.head and part.pr:
                raise BadInput(problems.two_heads(part.pr))
            if part in seen and step.after != step.before:
                raise BadInput(cannot_lock_twice(part))
            if step.picked and not step.merge_base and len(step.commits) > MAX_PINS:
                raise BadInput(too_many_picks(part, MAX_PINS))
            seen.add(part)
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


async def write_bundle(source: SourceRepository, file: str, commit: Sha, base: Sha) -> None:
    packed = await create_bundle(source.repository, commit, base)
    _save(file, packed.content)
    _print_note(words.bundle_written(file, BRANCH, commit, packed.requires))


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
