"""Compares a branch's fragments before and after a change, to find the problems it brings."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from propcache import cached_property  # Unlike that of Python 3.11, it locks no other thread out.

from rules.content import FileChange, TreeEntry
from rules.facts import decide_each
from rules.fragments.folders import FragmentFolder, FragmentLookup
from rules.fragments.formats import Fragment
from rules.fragments.problems import FragmentCode, as_warning, file_problem
from rules.fragments.trees import SYMLINK
from rules.problems import Problem, ProblemLevel


@dataclass(frozen=True)
class FragmentDiff:
    """The fragments that a change adds, edits, renames, restores and deletes."""

    before: FragmentFolder
    after: FragmentFolder
    sound: FragmentFolder
    """The base as it was before any frozen fragment was tampered with."""
    files: Sequence[FileChange]
    outside: FragmentLookup
    deleted_entry: Callable[[str], TreeEntry | None]
    """A file that the base has deleted, as it last was."""

    @cached_property
    def paths(self) -> frozenset[str]:
        """Every file that the change touches, fragment or not."""
        return frozenset(file.path for file in self.files)

    @cached_property
    def touched(self) -> list[str]:
        """The fragments that the merge would really alter."""
        before, after = decide_each(lambda folder: folder.entries, (self.before, self.after))
        return sorted(
            path for path in self.paths if _content(before.get(path)) != _content(after.get(path))
        )

    @cached_property
    def _examined(self) -> list[dict[str, Fragment]]:
        affected = set(self.touched)
        if self.before.format != self.after.format:
            affected.update(self.after.entries)
        elif affected:
            affected.update(path for path, e in self.after.entries.items() if e.mode == SYMLINK)
        return decide_each(
            lambda folder: folder.examine(affected & folder.entries.keys(), self.outside),
            (self.before, self.after),
        )

    @property
    def old(self) -> dict[str, Fragment]:
        return self._examined[0]

    @property
    def new(self) -> dict[str, Fragment]:
        return self._examined[1]

    @cached_property
    def deleted(self) -> list[Fragment]:
        return [self.old[path] for path in self.touched if path not in self.new]

    @cached_property
    def renamed(self) -> dict[str, str]:
        """The new path of each deleted fragment that lives on under another name."""
        fresh = [self.new[path] for path in self.touched if path not in self.old]
        return find_renamed(
            {it.path: traits_of(self.before.entries[it.path], it) for it in self.deleted},
            {it.path: traits_of(self.after.entries[it.path], it) for it in fresh},
        )

    @cached_property
    def restored(self) -> frozenset[str]:
        """The deleted fragments that are put back byte for byte.

        A valid one whose deletion was allowed, by a release or an override, is new again.
        """
        fresh = [path for path in self.touched if path not in self.old]
        invalid = [path for path in fresh if not self.new[path].is_valid]
        former = dict(zip(invalid, decide_each(self.deleted_entry, invalid), strict=True))
        return frozenset(
            path
            for path in fresh
            if _content(former.get(path)) == _content(self.after.entries[path])
            or (self._restores(path) and not self.after.format.is_consumed)
        )

    @cached_property
    def added(self) -> list[Fragment]:
        """The new fragments, valid or not. An old one under a new name, or put back, is not."""
        known = {*self.old, *self.renamed.values(), *self.restored}
        return [self.new[path] for path in self.touched if path not in known]

    @property
    def paths_without_repairs(self) -> list[str]:
        others = [path for path in self.paths if not self.after.format.covers(path)]
        successors = set(self.renamed.values())
        return others + [path for path in self.touched if not self._repairs(path, successors)]

    def _repairs(self, path: str, successors: set[str]) -> bool:
        if path in self.restored:
            return True
        if path in self.new and not self.new[path].is_valid:
            return False
        if path in self.old:
            return not self.old[path].is_valid or self._restores(path)
        return path in successors

    def _restores(self, path: str) -> bool:
        now = _content(self.after.entries.get(path))
        return now is not None and now == _content(self.sound.entries.get(path))

    def validity_faults(self) -> Iterator[Problem]:
        touched = set(self.touched)
        for path, fragment in self.new.items():
            known = set(map(_identity, self.old[path].faults)) if path in self.old else ()
            for fault in fragment.faults:
                if path in self.restored and fault.blocks:
                    yield replace(fault, level=ProblemLevel.RESTORED)
                elif _identity(fault) not in known:
                    yield fault
                elif path in touched:
                    yield replace(fault, level=ProblemLevel.INHERITED) if fault.blocks else fault

    def frozen_faults(self) -> Iterator[Problem]:
        created = {file.path for file in self.files if file.old_blob is None}
        consumed = self.after.format.is_consumed
        for path in self.touched:
            if path not in self.old or not self.old[path].is_valid:
                continue
            problem = partial(file_problem, path=path, found=self.old[path].id)
            if path not in self.new:
                if not consumed:
                    yield problem(FragmentCode.DELETED)
                elif path not in self.renamed:
                    yield as_warning(problem(FragmentCode.DROPPED))
            elif path in created:
                yield problem(FragmentCode.TAKEN)
            elif not consumed and not self._restores(path):
                yield problem(FragmentCode.EDITED, line=self._first_difference(path))

    def _first_difference(self, path: str) -> int:
        old, new = (
            content.split(b"\n") if isinstance(content, bytes) else []
            for folder in (self.before, self.after)
            for content in [folder.tree.content(folder.entries[path])]
        )
        pairs = enumerate(zip(old, new, strict=False), start=1)
        return next((line for line, (was, now) in pairs if was != now), 1)


def _content(entry: TreeEntry | None) -> tuple[str, bool] | None:
    """What identifies a file's content. The executable bit does not matter to a release."""
    return None if entry is None else (entry.object_id, entry.mode == SYMLINK)


def _identity(fault: Problem) -> tuple[str, str, str]:
    """What identifies a problem, whichever line it has moved to."""
    return fault.code, fault.key, fault.found


def traits_of(entry: TreeEntry, fragment: Fragment) -> tuple[str, ...]:
    """What a renamed fragment can be recognized by, the surest first."""
    return entry.object_id, fragment.id, fragment.summary


def find_renamed(
    deleted: Mapping[str, Sequence[str]], added: Mapping[str, Sequence[str]]
) -> dict[str, str]:
    """The new path of each deleted fragment that lives on. Both give the traits of each path."""
    successors: dict[str, str] = {}
    for rank in range(3):
        taken = set(successors.values())
        waiting: dict[str, list[str]] = {}
        for path, traits in added.items():
            if path not in taken:
                waiting.setdefault(traits[rank], []).append(path)
        for path, traits in deleted.items():
            if traits[rank] and path not in successors and waiting.get(traits[rank]):
                successors[path] = waiting[traits[rank]].pop()
    return successors
