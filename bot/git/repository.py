"""Reads a bare repository's refs and objects, and fetches what it lacks."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from itertools import islice
from pathlib import Path
from typing import TypeVar

from bot.git import output
from bot.git.errors import DamagedRepository, GitError, MissingGitObject, RemoteError
from bot.git.output import GitCommit, is_sha
from bot.git.remote import PARTIAL_CLONE_CONFIG, Remote
from bot.git.runner import DEFAULT_OPTIONS, TIMEOUT_SECONDS, Git, GitResult, RunOptions, encode
from rules.content import TooLarge, TreeEntry, Unreadable
from rules.keys import Sha

Result = TypeVar("Result")

BRANCHES_REFSPEC = "+refs/heads/*:refs/heads/*"
PULLS_REFSPEC = "+refs/pull/*/head:refs/pull/*/head"
SUBMODULE_MODE = "160000"

_FETCH_SECONDS = 3600.0
_MOST_SEEN = 10_000
_FETCH = ("--quiet", "--no-tags", "--no-write-fetch-head", "--recurse-submodules=no", "--stdin")
_LIST_MISSING = ("rev-list", "--objects", "--missing=print", "--quiet", "--stdin")
_NOT_THERE = re.compile(r"(?:not our ref|unadvertised object) ([0-9a-f]{40})")
_DAMAGE = re.compile(
    r"^(?:fatal|error): (?:not a git repository|bad config|inflate: |packfile |index file "
    r"|non-monotonic index|wrong index |object file .* is empty|(?:loose|packed) object .* corrupt"
    r"|.* is (?:not a GIT|far too short to be a) packfile|unable to read tree"
    r"|Could not read [0-9a-f]{40}|bad (?:tree )?object|.* does not point to a valid object"
    r"|.* line in .*packed-refs|.*\.lock': File exists|.*reference broken)",
    re.MULTILINE,
)


def init_bare(path: Path, *, compressed: bool = True) -> None:
    """Make an empty bare repository, without running git."""
    for folder in ("objects/info", "objects/pack", "refs"):
        (path / folder).mkdir(parents=True, exist_ok=True)
    config = "[core]\nrepositoryformatversion = 1\nbare = true\n"
    (path / "config").write_text(config if compressed else f"{config}looseCompression = 0\n")
    (path / "HEAD").write_text("ref: refs/nothing\n")


def encode_lines(items: Iterable[str]) -> bytes:
    return encode("".join(f"{item}\n" for item in items))


def _as_commit(revision: str) -> str:
    # Bytes that the locale could not decode are part of a name like any others.
    if not revision or not encode(revision).decode(errors="replace").isprintable():
        return ""
    # A search of messages takes all that follows as its pattern.
    return revision if revision.startswith(":/") else f"{revision}^{{commit}}"


def _undamaged(result: GitResult) -> GitResult:
    if _DAMAGE.search(result.stderr):
        raise result.failure(DamagedRepository)
    return result


async def retry_if_damaged(work: Callable[[], Awaitable[Result]]) -> Result:
    """Do the work, and once more if it met a damaged mirror, which has started afresh since."""
    try:
        return await work()
    except DamagedRepository:
        return await work()


class GitRepository:
    """A bare repository. Methods take full ids, but for `resolve`, and fetch what they need."""

    def __init__(self, git: Git, path: Path, remote: Remote | None = None) -> None:
        self.git = git
        self.path = path
        self.remote = remote
        self._fetching = asyncio.Lock()

    async def try_run(
        self,
        *arguments: str,
        stdin: bytes = b"",
        options: RunOptions = DEFAULT_OPTIONS,
        seconds: float = TIMEOUT_SECONDS,
    ) -> GitResult:
        """Run git here. Only damage raises; the caller reads the exit status."""
        async with self._in_use():
            return _undamaged(await self.git.run(self.path, arguments, stdin, options, seconds))

    async def run(
        self, *arguments: str, stdin: bytes = b"", options: RunOptions = DEFAULT_OPTIONS
    ) -> GitResult:
        result = await self.try_run(*arguments, stdin=stdin, options=options)
        if result.status:
            raise result.failure()
        return result

    async def refs(self, prefix: str = "refs/") -> dict[str, Sha]:
        """Local refs by full name, as of the last fetch."""
        form = "--format=%(objectname)%09%(refname)"
        return output.parse_refs((await self.run("for-each-ref", form, "--", prefix)).data)

    def shallow_commits(self) -> set[Sha]:
        """The commits whose parents a shallow clone left out."""
        file = self.path / "shallow"
        return set(file.read_text().split()) if file.exists() else set()

    async def resolve(self, revisions: Sequence[str]) -> list[Sha | None]:
        """The commit that each names here; None if none, or several. Any text is safe."""
        names = map(_as_commit, revisions)
        result = await self.try_run("cat-file", "--batch-check", stdin=encode_lines(names))
        if not result.status:
            return [each and each[0] for each in output.parse_headers(result.data)]
        # Some forms, such as `main@{upstream}`, end git when they name nothing.
        if len(revisions) == 1:
            return [None]
        return [(await self.resolve([each]))[0] for each in revisions]

    async def is_ancestor(self, commit: Sha, of: Sha) -> bool:
        """False too when either is missing."""
        if await self.fetch_commits([commit, of]):
            return False
        if commit in (await self.commits([of]))[0].parents and of not in self.shallow_commits():
            return True  # As in most pushes.
        result = await self.try_run("merge-base", "--is-ancestor", commit, of)
        if result.status > 1:
            raise result.failure()
        return result.status == 0

    async def commits(self, shas: Sequence[Sha]) -> list[GitCommit]:
        found = await self._read_commits(shas)
        if found is None:
            await self.require_commits(shas)
            found = await self.read(shas)
        return [output.parse_commit(sha, each) for sha, each in zip(shas, found, strict=True)]

    async def _read_commits(self, shas: Sequence[Sha]) -> list[bytes] | None:
        """None unless all are here, as they nearly always are."""
        found = await self._contents(list(filter(is_sha, shas)))
        commits = [each[1] for each in found if each and each[0] == "commit"]
        return commits if len(commits) == len(shas) else None

    async def files_under(self, commit: Sha, path: str = "") -> list[TreeEntry]:
        """Every file at or below `path`, with paths from the root."""
        await self.require_commits([commit])
        parts = [part for part in path.split("/") if part not in ("", ".")]
        if ".." in parts or "\0" in path:
            return []
        within = ["/".join(parts)] if parts else []
        listed = await self.run("ls-tree", "-r", "-z", commit, "--", *within)
        return output.parse_listing(listed.data)

    async def entries(self, places: Sequence[tuple[Sha, str]]) -> list[TreeEntry | None]:
        """The file at each path of each commit or tree, which must be here. Needs no blob."""
        wanted = [(f"{sha}:{path.rpartition('/')[0]}", path) for sha, path in places]
        folders = list({folder: None for folder, _ in wanted})
        trees = {
            folder: output.parse_tree(each[1]) if each and each[0] == "tree" else {}
            for folder, each in zip(folders, await self._contents(folders), strict=True)
        }
        found: list[TreeEntry | None] = []
        for folder, path in wanted:
            mode, sha = trees[folder].get(encode(path.rpartition("/")[2]), (b"40000", b""))
            is_folder = mode.lstrip(b"0") == b"40000"
            found.append(None if is_folder else TreeEntry(path, mode.decode(), sha.hex()))
        return found

    async def blobs(self, shas: Sequence[Sha], limit: int) -> list[bytes | TooLarge | Unreadable]:
        """Each blob's content, unless it has more than `limit` bytes."""
        sizes = await self.sizes(shas, "blob")
        if absent := set(shas) - sizes.keys():
            sizes |= await self.sizes(absent - await self.fetch_blobs(absent), "blob")
        small = [sha for sha, size in sizes.items() if size <= limit]
        read = dict(zip(small, await self.read(small), strict=True))
        return [
            read[sha] if sha in read else TooLarge(sizes[sha]) if sha in sizes else Unreadable(sha)
            for sha in shas
        ]

    async def sizes(self, shas: Iterable[Sha], kind: str) -> dict[Sha, int]:
        """The size of each that is here, and is of that type."""
        if not (wanted := sorted(filter(is_sha, set(shas)))):
            return {}
        seen = self.git.readers.get(self.path).seen[kind]
        found = output.parse_headers(await self._cat_file(b"info ", map(encode, wanted)))
        sizes = {each[0]: each[2] for each in found if each and each[1] == kind}
        if len(seen) + len(sizes) > _MOST_SEEN:
            seen.clear()
        seen.difference_update(wanted)
        seen.update(islice(sizes, _MOST_SEEN))
        return sizes

    async def lacking(self, shas: Iterable[Sha], kind: str) -> set[Sha]:
        """Those that are not here, or are of another type. Git is asked only about new ones."""
        if not (wanted := set(shas)):
            return wanted
        async with self._in_use():
            unseen = wanted - self.git.readers.get(self.path).seen[kind]
        return unseen - (await self.sizes(unseen, kind)).keys()

    async def read(self, shas: Sequence[Sha]) -> list[bytes]:
        """The raw content of objects that are known to be here."""
        found = await self._contents(shas)
        if None in found:
            raise MissingGitObject(shas[found.index(None)])
        return [each[1] for each in found if each]

    async def _contents(self, names: Sequence[str]) -> list[tuple[str, bytes] | None]:
        if not names:
            return []
        # A NUL would end the command. No path holds one, and the empty name finds nothing either.
        encoded = [b"" if "\0" in name else encode(name) for name in names]
        return output.parse_contents(await self._cat_file(b"contents ", encoded), encoded)

    async def _cat_file(self, command: bytes, names: Iterable[bytes]) -> bytes:
        async with self._in_use():
            result = _undamaged(await self.git.cat_file(self.path, [command + it for it in names]))
        if result.status:
            raise result.failure()
        return result.data

    async def remote_refs(self, *patterns: str) -> dict[str, Sha]:
        """What the remote's refs are right now. A pattern is a full name, or ends in `*`."""
        heads = ["--heads"] * all(each.startswith("refs/heads/") for each in patterns or [""])
        result = await self.run_remote("ls-remote", "--refs", *heads, "--", "origin", *patterns)
        if result.status:
            raise result.failure(RemoteError)
        # Git also matches a pattern against the ends of names.
        starts = tuple(each[:-1] for each in patterns or ["*"] if each.endswith("*"))
        found = output.parse_refs(result.data)
        return {name: found[name] for name in found if name in patterns or name.startswith(starts)}

    async def fetch_refs(self, *refspecs: str) -> None:
        """Make the local refs equal the remote's: its branches, unless others are named."""

        async def fetch() -> None:
            async with self.fetch_lock():
                await self._fetch(refspecs or [BRANCHES_REFSPEC], (), {})

        await retry_if_damaged(fetch)

    async def fetch_branches(self) -> dict[str, Sha]:
        """Each branch's tip by its bare name, from a fetch that starts after this call."""

        async def fetch() -> dict[str, Sha]:
            async with self.fetch_lock():
                await self._fetch([BRANCHES_REFSPEC], (), {})
                return await self._branches()

        return await retry_if_damaged(fetch)

    async def _branches(self) -> dict[str, Sha]:
        found = await self.refs("refs/heads/")
        return {name.removeprefix("refs/heads/"): sha for name, sha in found.items()}

    async def fetch_commits(self, shas: Iterable[Sha]) -> set[Sha]:
        """Get the commits that are not here yet. Returns those that cannot be had."""
        wanted = set(shas)
        # The branches come too: they tell the remote what need not be sent next time.
        return await retry_if_damaged(
            lambda: self._fetch_missing(wanted, "commit", [BRANCHES_REFSPEC], {})
        )

    async def require_commits(self, shas: Iterable[Sha]) -> None:
        if missing := await self.fetch_commits(shas):
            raise MissingGitObject(min(missing))

    async def fetch_blobs(self, shas: Iterable[Sha]) -> set[Sha]:
        """Get the blobs that are not here yet, in one request. Returns those that cannot be had."""
        config = {"fetch.negotiationAlgorithm": "noop"}
        return await self._fetch_missing(set(shas), "blob", [], config)

    async def fetch_reachable(self, revisions: Iterable[str]) -> set[Sha]:
        """Get every blob that `rev-list` reaches. Returns those that cannot be had."""
        listed = await self.run(*_LIST_MISSING, stdin=encode_lines(revisions))
        return await self.fetch_blobs(re.findall(r"(?m)^\?(\w+)", listed.text))

    async def _fetch_missing(
        self, wanted: set[Sha], kind: str, refspecs: Sequence[str], config: Mapping[str, str]
    ) -> set[Sha]:
        missing = await self.lacking(wanted, kind)
        if not missing or self.remote is None:
            return missing
        async with self.fetch_lock():
            # Whoever held the lock may have fetched them.
            if missing := await self.lacking(missing, kind):
                await self._fetch(refspecs, filter(is_sha, missing), config)
        return await self.lacking(missing, kind)

    async def _fetch(
        self, refspecs: Sequence[str], shas: Iterable[Sha], config: Mapping[str, str]
    ) -> None:
        wanted = set(shas)
        while refspecs or wanted:
            result = await self.run_remote(
                "fetch",
                *_FETCH,
                *["--prune"] * bool(refspecs),
                "--filter=blob:none",
                "origin",
                stdin=encode_lines([*refspecs, *sorted(wanted)]),
                config={**PARTIAL_CLONE_CONFIG, **config},
            )
            if not result.status:
                return
            refused = wanted.intersection(_NOT_THERE.findall(result.stderr))
            if not refused:
                raise result.failure(RemoteError)
            wanted -= refused

    async def run_remote(
        self, *arguments: str, stdin: bytes = b"", config: Mapping[str, str] | None = None
    ) -> GitResult:
        """Like `try_run`, with the remote known as `origin`."""
        if self.remote is None:
            raise GitError(f"git {arguments[0]} needs a remote, and this repository has none")
        seconds = _FETCH_SECONDS if arguments[0] == "fetch" else TIMEOUT_SECONDS
        return await self.remote.run_remote(
            lambda options: self.try_run(*arguments, stdin=stdin, options=options, seconds=seconds),
            config or {},
        )

    def fetch_lock(self) -> AbstractAsyncContextManager[None]:
        """Held while fetching. Reading needs no lock, as git only ever adds objects."""
        return self._fetching

    def _in_use(self) -> AbstractAsyncContextManager[None]:
        """Entered around each use of the repository's files."""
        return nullcontext()
