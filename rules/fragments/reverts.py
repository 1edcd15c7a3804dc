"""Recognizes a change that takes back an earlier one together with its fragment."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import chain, takewhile

from rules.content import (
    AddedWith,
    Addition,
    BlobBytes,
    Change,
    CommitsBetween,
    FileChange,
    TooLarge,
    Unreadable,
)
from rules.facts import Facts, decide_each
from rules.fragments.diff import FragmentDiff
from rules.fragments.trees import MAX_BYTES, SUBMODULE, MissingObject
from rules.keys import RepoId, Sha
from rules.presence.edits import significant_lines

_SAYS_REVERT = re.compile(r"\A(?i:revert)\b|^This reverts commit [0-9a-f]{7}", re.MULTILINE)
_MOST_FRAGMENTS = 20


@dataclass(frozen=True, slots=True)
class _Lines:
    """What a change gains and loses. A file that has no lines counts as one."""

    added: frozenset[bytes]
    removed: frozenset[bytes]

    def taken_back_by(self, later: "_Lines") -> int:
        return len(self.added & later.removed) + len(self.removed & later.added)


def _together(files: Collection[tuple[str, _Lines]]) -> _Lines:
    added = frozenset(line for _, it in files for line in it.added)
    return _Lines(added, frozenset(line for _, it in files for line in it.removed))


def find_reverted(facts: Facts, diff: FragmentDiff, change: Change, tip: Sha) -> frozenset[str]:
    """The deleted fragments whose changes it takes back, and the files where it does only that."""
    gone = [it.path for it in diff.deleted if it.is_valid and it.path not in diff.renamed]
    additions = facts.all(AddedWith(change.repo, tip, path) for path in gone[:_MOST_FRAGMENTS])
    if not any(each.files for each in additions):
        return frozenset()

    def read(files: Iterable[FileChange]) -> list[tuple[str, _Lines]]:
        code = [file for file in files if not diff.before.format.covers(file.path)]
        return decide_each(lambda file: (file.path, _lines(facts, change.repo, file)), code)

    own = read(diff.files)
    whole = _together(own)

    def is_within_change(files: Iterable[FileChange]) -> bool:
        return diff.paths >= {file.path for file in files}

    def taken_back(added: Addition) -> list[tuple[str, _Lines]]:
        """A rebase lands a change as several commits, and only one of them adds the fragment."""
        beside = [
            *takewhile(is_within_change, added.before),
            *takewhile(is_within_change, added.after),
        ]
        for files in decide_each(read, ([*chain(added.files, *beside)], added.files)):
            lines = _together(files)
            # Later work may have rewritten some of its lines.
            if 2 * lines.taken_back_by(whole) > len(lines.added) + len(lines.removed):
                return files
        return []

    undone = {
        path: it for path, it in zip(gone, decide_each(taken_back, additions), strict=False) if it
    }
    files = list(chain.from_iterable(undone.values()))
    earlier, paths = _together(files), {path for path, _ in files}
    touching = {
        path: it
        for path, it in own
        if earlier.taken_back_by(it) or (path in paths and not (it.added or it.removed))
    }
    exact = {
        path
        for path, it in touching.items()
        if it.added <= earlier.removed and it.removed <= earlier.added
    }
    # Resolving a revert's conflict can change other lines, but only in the change's own files.
    resolved = (touching.keys() & paths) - exact
    is_resolved = bool(resolved) and _says_revert(facts, change, tip)
    return frozenset({*undone, *exact, *(resolved if is_resolved else ())})


def _says_revert(facts: Facts, change: Change, tip: Sha) -> bool:
    commits = facts[CommitsBetween(change.repo, tip, change.head)]
    if isinstance(commits, Unreadable):
        raise MissingObject(commits.object_id)
    return any(_SAYS_REVERT.search(commit.message) for commit in commits)


def _lines(facts: Facts, repo: RepoId, file: FileChange) -> _Lines:
    def read(version: tuple[Sha | None, str | None]) -> Counter[bytes]:
        blob, mode = version
        if blob is None:
            return Counter()
        content = b"" if mode == SUBMODULE else facts[BlobBytes(repo, blob, MAX_BYTES)]
        if isinstance(content, Unreadable):
            raise MissingObject(content.object_id)
        if isinstance(content, TooLarge) or not content or b"\0" in content:
            return Counter([blob.encode()])
        return Counter(content.split(b"\n"))

    old, new = decide_each(read, [(file.old_blob, file.old_mode), (file.new_blob, file.new_mode)])
    return _Lines(significant_lines(new - old), significant_lines(old - new))
