"""A git object store. Small things are read and written here, as a process for each is slow."""

import hashlib
import os
import subprocess
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

ZERO = "0" * 40
FOLDER = "40000"
SUBMODULE = "160000"
SYMLINK = "120000"


def git_environment() -> dict[str, str]:
    """The host's git settings must not change what the sandbox does."""
    kept = {name: os.environ[name] for name in ("PATH", "GIT_EXEC_PATH") if name in os.environ}
    return kept | {
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_TERMINAL_PROMPT": "0",
        "LC_ALL": "C",
    }


@dataclass(frozen=True, slots=True)
class Signature:
    """A commit's author or committer, with the time."""

    name: str
    email: str
    when: datetime

    @classmethod
    def parse(cls, line: str) -> "Signature":
        name, _, rest = line.partition("<")
        email, _, stamp = rest.partition("> ")
        return cls(name.strip(), email, datetime.fromtimestamp(int(stamp.split()[0]), UTC))

    def __str__(self) -> str:
        return f"{self.name} <{self.email}> {int(self.when.timestamp())} +0000"


@dataclass(frozen=True, slots=True)
class Commit:
    """A parsed git commit."""

    sha: str
    tree: str
    parents: tuple[str, ...]
    author: Signature
    committer: Signature
    message: str

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]


class Entry(NamedTuple):
    """One entry of a git tree."""

    mode: str
    sha: str


class Objects:
    """The objects of one repository and its forks, which share them as on GitHub."""

    def __init__(self, git_dir: Path) -> None:
        self.git_dir = git_dir
        self._commits: dict[str, Commit] = {}
        self._reader: subprocess.Popen[bytes] | None = None

    def close(self) -> None:
        if self._reader:
            self._reader.communicate()
            self._reader = None

    def read(self, sha: str) -> tuple[str, bytes] | None:
        """The kind and content of an object, if there is one."""
        if len(sha) != 40 or sha.strip("0123456789abcdef"):
            return None
        try:
            loose = zlib.decompress(self._path(sha).read_bytes())
        except FileNotFoundError:
            return self._read_packed(sha)
        header, _, content = loose.partition(b"\0")
        return header.split()[0].decode(), content

    def _read_packed(self, sha: str) -> tuple[str, bytes] | None:
        if self._reader is None:
            if not any(self.git_dir.glob("objects/pack/*.idx")):
                return None
            self._reader = subprocess.Popen(
                ["git", f"--git-dir={self.git_dir}", "cat-file", "--batch"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=git_environment(),
            )
        ask, answer = self._reader.stdin, self._reader.stdout
        assert ask
        assert answer
        ask.write(f"{sha}\n".encode())
        ask.flush()
        _, kind, *size = answer.readline().decode().split()
        return (kind, answer.read(int(size[0]) + 1)[:-1]) if size else None

    def _path(self, sha: str) -> Path:
        return Path(f"{self.git_dir}/objects/{sha[:2]}/{sha[2:]}")

    def kind(self, sha: str) -> str | None:
        found = self.read(sha)
        return found[0] if found else None

    def content(self, sha: str) -> bytes:
        found = self.read(sha)
        if found is None:
            raise KeyError(sha)
        return found[1]

    def write(self, kind: str, content: bytes) -> str:
        whole = f"{kind} {len(content)}\0".encode() + content
        sha = hashlib.sha1(whole, usedforsecurity=False).hexdigest()
        path = self._path(sha)
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            draft = self.git_dir / "draft"
            draft.write_bytes(zlib.compress(whole, 1))
            draft.replace(path)
        return sha

    def peel(self, sha: str) -> str:
        """What a tag points at; anything else is itself."""
        while (found := self.read(sha)) and found[0] == "tag":
            sha = found[1][7:47].decode()
        return sha

    def commit(self, sha: str) -> Commit:
        if sha not in self._commits:
            head, _, message = self.content(sha).decode(errors="replace").partition("\n\n")
            fields = [line.partition(" ")[::2] for line in head.split("\n")]
            named = dict(fields)
            self._commits[sha] = Commit(
                sha,
                named["tree"],
                tuple(value for key, value in fields if key == "parent"),
                Signature.parse(named["author"]),
                Signature.parse(named["committer"]),
                message.rstrip("\n"),
            )
        return self._commits[sha]

    def write_commit(
        self, tree: str, parents: list[str], author: Signature, committer: Signature, message: str
    ) -> str:
        lines = [f"tree {tree}", *(f"parent {parent}" for parent in parents)]
        lines += [f"author {author}", f"committer {committer}", "", message.rstrip("\n"), ""]
        return self.write("commit", "\n".join(lines).encode())

    def tree(self, sha: str | None) -> dict[str, Entry]:
        content = self.content(sha) if sha else b""
        entries, start = {}, 0
        while start < len(content):
            end = content.index(b"\0", start)
            mode, _, name = content[start:end].decode(errors="surrogateescape").partition(" ")
            entries[name] = Entry(mode.lstrip("0"), content[end + 1 : end + 21].hex())
            start = end + 21
        return entries

    def find(self, tree: str, path: str) -> Entry | None:
        entry: Entry | None = Entry(FOLDER, tree)
        for name in filter(None, path.split("/")):
            entry = self.tree(entry.sha).get(name) if entry and entry.mode == FOLDER else None
        return entry

    def edit_tree(self, tree: str | None, edits: Mapping[str, Entry | None]) -> str:
        """The tree with these paths set, or removed where None."""
        entries = self.tree(tree)
        below: dict[str, dict[str, Entry | None]] = {}
        for path, entry in edits.items():
            name, slash, rest = path.partition("/")
            if slash:
                below.setdefault(name, {})[rest] = entry
            elif entry:
                entries[name] = entry
            else:
                entries.pop(name, None)
        for name, inner in below.items():
            old = entries.pop(name, None)
            folder = self.edit_tree(_folder(old), inner)
            if self.content(folder):
                entries[name] = Entry(FOLDER, folder)
            elif old and old.mode != FOLDER:
                entries[name] = old
        rows = sorted(
            (name.encode(errors="surrogateescape"), entry) for name, entry in entries.items()
        )
        rows.sort(key=lambda row: row[0] + b"/" * (row[1].mode == FOLDER))
        return self.write(
            "tree",
            b"".join(b"%b %b\0%b" % (e.mode.encode(), n, bytes.fromhex(e.sha)) for n, e in rows),
        )

    def differences(
        self, old: str | None, new: str | None, prefix: str = ""
    ) -> dict[str, tuple[Entry | None, Entry | None]]:
        """Each file that differs between two trees, as it was and as it is."""
        found: dict[str, tuple[Entry | None, Entry | None]] = {}
        if old == new:
            return found
        before, after = self.tree(old), self.tree(new)
        for name in sorted(before.keys() | after.keys()):
            was, now = before.get(name), after.get(name)
            if was == now:
                continue
            found |= self.differences(_folder(was), _folder(now), f"{prefix}{name}/")
            files = (None if _folder(was) else was, None if _folder(now) else now)
            if any(files):
                found[prefix + name] = files
        return found

    def files(self, commit: str) -> dict[str, bytes]:
        everything = self.differences(None, self.commit(commit).tree)
        return {
            path: self.content(entry.sha)
            for path, (_, entry) in everything.items()
            if entry and entry.mode != SUBMODULE
        }


def _folder(entry: Entry | None) -> str | None:
    return entry.sha if entry and entry.mode == FOLDER else None
