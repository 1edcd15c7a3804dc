r"""Builds small git repositories quickly, by writing their objects without running git.

repo = Repo(tmp_path / "app")
base = repo.commit("main", {"a.py": "one\n"})
head = repo.commit("topic", {"a.py": "two\n", "old.py": None}, on="main")
repo.pull(7, head)
"""

import os
import subprocess
import zlib
from dataclasses import dataclass
from hashlib import sha1
from pathlib import Path

from bot.git.repository import GitRepository
from bot.git.runner import Git

GIT_ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "LC_ALL": "C",
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_AUTHOR_NAME": "contributor",
    "GIT_AUTHOR_EMAIL": "contributor@example.com",
    "GIT_COMMITTER_NAME": "maintainer",
    "GIT_COMMITTER_EMAIL": "maintainer@example.com",
}
_CONFIG = "[core]\nbare = true\n[uploadpack]\nallowFilter = true\nallowAnySHA1InWant = true\n"


@dataclass(frozen=True)
class File:
    """Content with a mode: 100755, 120000 for a link, or 160000 for a submodule's commit id."""

    content: str | bytes
    mode: str = "100644"


def numbered(name: str, count: int = 30, **changed: str | None) -> str:
    """A file of distinct lines. `l3="text"` replaces line 3, and `l3=None` drops it."""
    lines = (changed.get(f"l{n}", f"{name} line {n}") for n in range(1, count + 1))
    return "".join(f"{line}\n" for line in lines if line is not None)


class Repo:
    """A bare repository whose default branch is `main`. The same steps give the same ids."""

    def __init__(self, path: Path) -> None:
        self.path = path
        for folder in ("objects/pack", "refs/heads"):
            (path / folder).mkdir(parents=True)
        (path / "HEAD").write_text("ref: refs/heads/main\n")
        (path / "config").write_text(_CONFIG)
        self._files: dict[str, dict[str, File]] = {}
        self._parents: dict[str, list[str]] = {}
        self._branches: dict[str, str] = {}
        self._ids: dict[File, str] = {}

    @property
    def url(self) -> str:
        return self.path.as_uri()

    def open(self) -> GitRepository:
        return GitRepository(Git(), self.path)

    def git(self, *arguments: str, stdin: str = "") -> str:
        command = ["git", "--git-dir", str(self.path), *arguments]
        done = subprocess.run(
            command, input=stdin, env=GIT_ENVIRONMENT, capture_output=True, text=True, check=True
        )
        return done.stdout.strip()

    def __getitem__(self, revision: str) -> str:
        """The commit of a branch that was made here. An id stands for itself."""
        return revision if revision in self._files else self._branches[revision]

    def files(self, revision: str) -> dict[str, File]:
        return dict(self._files[self[revision]])

    def commit(self, branch, files=None, message="Change files", *, on=None, merging=()) -> str:
        """Commit on `on`, else on the branch, else as a root. None deletes a file.

        `merging` only adds parents: the content is the first parent's, with `files`.
        """
        first = self[on] if on else self._branches.get(branch)
        content = self.files(first) if first else {}
        for path, value in (files or {}).items():
            if value is None:
                del content[path]
            else:
                content[path] = value if isinstance(value, File) else File(value)
        parents = [*filter(None, [first]), *(self[each] for each in merging)]
        when = f"{1_700_000_000 + 60 * len(self._files)} +0000"
        lines = [
            f"tree {self._tree(content)}",
            *(f"parent {parent}" for parent in parents),
            f"author contributor <contributor@example.com> {when}",
            f"committer maintainer <maintainer@example.com> {when}",
            f"\n{message}\n",
        ]
        sha = self._write("commit", "\n".join(lines).encode())
        self._files[sha], self._parents[sha] = content, parents
        return self.branch(branch, sha)

    def changes(self, old: str, new: str) -> dict[str, File | None]:
        """The `files` that turn one commit's content into another's, whole files at a time."""
        before, after = self.files(old), self.files(new)
        return {p: after.get(p) for p in sorted(before | after) if before.get(p) != after.get(p)}

    def pick(self, branch: str, commit: str, message: str = "Pick") -> str:
        """Commit the files that `commit` changed, as it left them."""
        return self.commit(branch, self.changes(self._parents[self[commit]][0], commit), message)

    def revert(self, branch: str, commit: str, message: str = "Revert") -> str:
        """Commit the files that `commit` changed, as it found them."""
        return self.commit(branch, self.changes(commit, self._parents[self[commit]][0]), message)

    def branch(self, name: str, revision: str) -> str:
        """Create or move a branch, in any direction."""
        self._branches[name] = self.ref(f"refs/heads/{name}", revision)
        return self._branches[name]

    def pull(self, number: int, revision: str) -> str:
        return self.ref(f"refs/pull/{number}/head", revision)

    def ref(self, name: str, revision: str) -> str:
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(f"{self[revision]}\n")
        return self[revision]

    def blob(self, revision: str, path: str) -> str:
        return self._blob(self.files(revision)[path])

    def lose(self, sha: str) -> None:
        """Delete an object, as a partial clone lacks some."""
        (self.path / "objects" / sha[:2] / sha[2:]).unlink()

    def _blob(self, file: File) -> str:
        if file not in self._ids:
            data = file.content.encode() if isinstance(file.content, str) else file.content
            self._ids[file] = data.decode() if file.mode == "160000" else self._write("blob", data)
        return self._ids[file]

    def _tree(self, files: dict[str, File]) -> str:
        entries, folders = {}, {}
        for path, file in files.items():
            name, slash, rest = path.partition("/")
            if slash:
                folders.setdefault(name, {})[rest] = file
            else:
                entries[os.fsencode(name)] = file.mode, self._blob(file)
        for name, inside in folders.items():
            entries[os.fsencode(name) + b"/"] = "40000", self._tree(inside)
        rows = (
            b"%s %s\0%s" % (mode.encode(), name.rstrip(b"/"), bytes.fromhex(sha))
            for name, (mode, sha) in sorted(entries.items())
        )
        return self._write("tree", b"".join(rows))

    def _write(self, kind: str, content: bytes) -> str:
        whole = b"%s %d\0%s" % (kind.encode(), len(content), content)
        sha = sha1(whole).hexdigest()
        file = self.path / "objects" / sha[:2] / sha[2:]
        if not file.exists():
            file.parent.mkdir(exist_ok=True)
            file.write_bytes(zlib.compress(whole, 1))
        return sha
