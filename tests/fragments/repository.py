"""Fragments' verdicts on trees held in memory, where a commit is a dict of files."""

import hashlib
import json
from dataclasses import dataclass, field

from rules.config.settings import FragmentFormat, FragmentSettings
from rules.content import (
    AddedWith,
    Addition,
    BlobBytes,
    Change,
    ChangedFiles,
    DeletedFile,
    FileChange,
    FilesMatching,
    FilesUnder,
    TooLarge,
    TreeEntry,
)
from rules.facts import Facts
from rules.fragments.formats import DraftSource
from rules.fragments.verdicts import Component, FragmentTarget, check_branch, check_change
from rules.globs import matches_any

OCCASION = DraftSource("Fix the cache's keys", "contributor", 12)


class Link(str):
    """A symbolic link to this target."""


def as_bytes(content):
    return content if isinstance(content, bytes) else content.encode()


def lil(name="app-1", without=(), **fields):
    """A valid lil fragment, but for what the test changes."""
    valid = {
        "schema": "local-inference-release-change/v1",
        "id": name,
        "category": "fix",
        "summary": f"Fix {name}",
        "models": ["all"],
        "compatibility": "No user action required.",
        "authors": ["contributor"],
    }
    text = json.dumps({k: v for k, v in (valid | fields).items() if k not in without}, indent=2)
    return {f".lil/changes/{name}.json": text + "\n"}


def applied(files, edits):
    """An edit of None deletes the file."""
    return {path: content for path, content in (files | edits).items() if content is not None}


def write(root, files):
    for path, content in files.items():
        place = root / path
        place.parent.mkdir(parents=True, exist_ok=True)
        place.unlink(missing_ok=True)
        if isinstance(content, Link):
            place.symlink_to(content)
        elif content is not None:
            place.write_bytes(as_bytes(content))


class Memory(dict):
    """Answers git's questions."""

    def __init__(self, **commits):
        self.blobs = {}
        self.trees = {
            name: {path: self._store(path, content) for path, content in files.items()}
            for name, files in commits.items()
        }

    def _store(self, path, content):
        blob = hashlib.sha1(as_bytes(content)).hexdigest()
        self.blobs[blob] = as_bytes(content)
        return TreeEntry(path, "120000" if isinstance(content, Link) else "100644", blob)

    def __missing__(self, question):
        match question:
            case FilesUnder(commit=commit, path=top):
                entries = self.trees[commit].values()
                return tuple(e for e in entries if not top or f"{e.path}/".startswith(f"{top}/"))
            case FilesMatching(commit=commit, globs=globs):
                return tuple(e for e in self.trees[commit].values() if matches_any(globs, e.path))
            case AddedWith():
                return Addition()
            case DeletedFile(path=path):
                return self.trees.get("past", {}).get(path)
            case BlobBytes(blob=blob, limit=limit):
                content = self.blobs[blob]
                return TooLarge(len(content)) if len(content) > limit else content
            case ChangedFiles(change=change):
                old, new = self.trees[change.base], self.trees[change.head]
                pairs = {path: (old.get(path), new.get(path)) for path in sorted({*old, *new})}
                return tuple(
                    FileChange(
                        path, a and a.object_id, b and b.object_id, a and a.mode, b and b.mode
                    )
                    for path, (a, b) in pairs.items()
                    if a != b
                )
        raise AssertionError(question)


@dataclass
class Elsewhere:
    """A project in which #404 is no pull request, and `lib` is the only other component."""

    held: set = field(default_factory=lambda: {"lib-1"})

    def is_pull(self, number):
        return number != 404

    def holds(self, fragment_id):
        return fragment_id in self.held if fragment_id.startswith(("app-", "lib-")) else None


def component(format_="lil", **settings):
    return Component(1, "app", FragmentSettings(FragmentFormat(format_), **settings))


def faults_of(files, format_="lil", **settings):
    return check_branch(
        Facts(Memory(tip=files)), component(format_, **settings), "tip", Elsewhere()
    )


def judge(
    base,
    edits,
    format_="lil",
    *,
    required=True,
    since=None,
    sound=None,
    past=None,
    occasion=OCCASION,
    **settings,
):
    """`since` is what the base has gained after the change branched off; `past`, what it deleted."""
    memory = Memory(
        fork=base,
        head=applied(base, edits),
        tip=applied(base, since or {}),
        sound=sound or base,
        past=past or {},
    )
    target = FragmentTarget("tip", required, Elsewhere(), "sound")
    return check_change(
        Facts(memory), component(format_, **settings), Change(1, "head", "fork"), target, occasion
    )


def flaws(faults):
    """Each fault's code, marked `~` if it does not block."""
    return [("" if fault.blocks else "~") + fault.code.value for fault in faults]
