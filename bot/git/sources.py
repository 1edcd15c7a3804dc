"""Opens a repository that someone names by path or URL, without ever changing it.

All work happens in a temporary repository, which borrows a path's objects or fetches a URL's.
"""

import os
import re
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from shutil import copyfile
from tempfile import TemporaryDirectory

from bot.git.errors import NotARepository, RemoteError
from bot.git.output import is_sha
from bot.git.remote import Remote
from bot.git.repository import BRANCHES_REFSPEC, PULLS_REFSPEC, GitRepository, init_bare
from bot.git.runner import Git, RunOptions, without_credentials
from rules.keys import Sha

_NAME = r"([\w.-]+/[\w.-]+?)(?:\.git)?/?"
_OVER_HTTP = re.compile(rf"(https?://[^/\s]+)/{_NAME}")
_OVER_SSH = re.compile(rf"(?:ssh://|[\w.-]+@)([\w.-]+)(?::\d+/|[:/]){_NAME}")
_URL = re.compile(r"(https?|ssh|git|file)://|[\w.-]+@[\w.-]+:")
_PULL = re.compile(r"refs/pull/([1-9][0-9]{0,9})/head")
_TAGS_REFSPEC = "+refs/tags/*:refs/tags/*"
# Only refs and settings are read in a clone, so it does not matter who owns it.
_ANY_OWNER = {"safe.directory": "*"}


async def find_web_url(git: Git, where: str) -> str | None:
    """Find `https://host/owner/name`, from the URL itself or from a clone's `origin`."""
    address = where.strip()
    if "://" not in address and not _OVER_SSH.fullmatch(address):
        options = RunOptions(_ANY_OWNER, folder=Path(address).expanduser())  # noqa: ASYNC240
        origin = await git.run(None, ["config", "--get", "remote.origin.url"], options=options)
        address = origin.text
    address = without_credentials(address)
    if found := _OVER_HTTP.fullmatch(address):
        return f"{found[1]}/{found[2]}"
    if found := _OVER_SSH.fullmatch(address):
        return f"https://{found[1]}/{found[2]}"
    return None


@dataclass(frozen=True, slots=True)
class SourceRepository:
    """A repository that someone named, opened through a temporary one."""

    repository: GitRepository
    """Has the source's objects and refs. Whatever is written to it goes when it is closed."""
    default_branch: str | None
    _names: GitRepository

    async def resolve(self, revisions: Sequence[str]) -> list[Sha | None]:
        """The commit that each names. A clone's `origin/beta` also answers to `beta`."""
        await self.repository.fetch_commits(filter(is_sha, revisions))
        found = await self._names.resolve([*revisions, *(f"origin/{each}" for each in revisions)])
        return [own or theirs for own, theirs in zip(found, found[len(revisions) :], strict=False)]

    async def default_tip(self) -> Sha | None:
        return (await self.resolve([self.default_branch]))[0] if self.default_branch else None

    async def pulls(self) -> dict[int, Sha]:
        """Each pull request's head, in order of number."""
        refs = await self.repository.refs("refs/pull/")
        found = ((_PULL.fullmatch(name), sha) for name, sha in refs.items())
        return dict(sorted((int(name[1]), sha) for name, sha in found if name))


class _BorrowedRepository(GitRepository):
    """Reads a clone's objects. If its remote is out of reach, what it lacks is simply missing."""

    async def fetch_commits(self, shas: Iterable[Sha]) -> set[Sha]:
        return await self.lacking(shas, "commit")

    async def fetch_blobs(self, shas: Iterable[Sha]) -> set[Sha]:
        wanted = set(shas)
        try:
            return await super().fetch_blobs(wanted)
        except RemoteError:
            self.remote = None
            return await super().fetch_blobs(wanted)


@asynccontextmanager
async def open_source(git: Git, where: str) -> AsyncIterator[SourceRepository]:
    with TemporaryDirectory(prefix="merge-train-") as folder:
        init_bare(Path(folder), compressed=False)  # What trial merges write is thrown away.
        opening = _fetch if _URL.match(where) else _borrow
        try:
            yield await opening(git, Path(folder), where)
        finally:
            git.readers.close(Path(folder))


async def _fetch(git: Git, work: Path, url: str) -> SourceRepository:
    repository = GitRepository(git, work, Remote(url, as_user=True))
    await repository.fetch_refs(BRANCHES_REFSPEC, _TAGS_REFSPEC, PULLS_REFSPEC)
    listed = await repository.run_remote("ls-remote", "--symref", "origin", "HEAD")
    names = re.findall(r"^ref: refs/heads/(\S+)\tHEAD$", listed.text, re.MULTILINE)
    default = await _first_existing(repository, [*names, "main", "master"])
    if default:
        await repository.run("symbolic-ref", "HEAD", f"refs/heads/{default}")
    return SourceRepository(repository, default, repository)


async def _borrow(git: Git, work: Path, where: str) -> SourceRepository:
    path = _folder(where)
    query = ["--absolute-git-dir", "--is-bare-repository", "--show-object-format"]
    query += ["--path-format=absolute", "--git-common-dir"]
    found = await git.run(None, ["rev-parse", *query], options=RunOptions(_ANY_OWNER, folder=path))
    if found.status or len(facts := os.fsdecode(found.data).split("\n")[:-1]) != 4:
        raise NotARepository("is not a git repository")
    own, bare, hashes, common = facts
    if hashes != "sha1":
        raise NotARepository(f"uses {hashes} object ids, which GitHub does not")
    origin = GitRepository(git, Path(own))
    (work / "objects/info/alternates").write_bytes(os.fsencode(f"{common}/objects\n"))
    refs = await origin.try_run("for-each-ref", "--format=%(objectname) %(refname)")
    (work / "packed-refs").write_bytes(refs.data)
    with suppress(FileNotFoundError):
        copyfile(Path(common, "shallow"), work / "shallow")
    # In a work tree, HEAD is merely what someone has checked out.
    usual = ["HEAD", "main", "master"] if bare == "true" else ["main", "master", "HEAD"]
    default = await _first_existing(origin, ["origin/HEAD", *usual])
    return SourceRepository(
        _BorrowedRepository(git, work, await _promisor(origin)), default, origin
    )


def _folder(where: str) -> Path:
    path = Path(os.path.expanduser(where))  # noqa: PTH111 (pathlib's raises on an unknown user)
    try:
        if where and path.is_dir() and os.access(path, os.X_OK):
            return path.absolute()
    except (OSError, ValueError):
        pass
    raise NotARepository("is not a folder that can be read")


async def _first_existing(repository: GitRepository, names: Sequence[str]) -> str | None:
    found = await repository.resolve(names)
    return next((name for name, sha in zip(names, found, strict=True) if sha), None)


async def _promisor(origin: GitRepository) -> Remote | None:
    """Where a partial clone gets the blobs that it lacks."""
    listed = await origin.try_run("config", "-z", "--get-regexp", r"^remote\..*\.(url|promisor)$")
    entries = os.fsdecode(listed.data).split("\0")
    settings = dict(entry.partition("\n")[::2] for entry in entries)
    for key, url in settings.items():
        if key.endswith(".url") and settings.get(f"{key.removesuffix('url')}promisor") == "true":
            return Remote(url, as_user=True)
    return None
