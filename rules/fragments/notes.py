"""Finds the release notes of a range of commits: the fragments that it brought."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from rules.content import FileChange, TreeEntry, Unreadable
from rules.facts import Facts, Question, decide_each, decide_filter
from rules.fragments.diff import find_renamed, traits_of
from rules.fragments.folders import FragmentFolder
from rules.fragments.formats import Fragment
from rules.fragments.trees import CommitTree, MissingObject
from rules.fragments.verdicts import Component
from rules.keys import RepoId, Sha
from rules.problems import ParseError


@dataclass(frozen=True, slots=True)
class FolderCommit:
    """A commit with all its own changes. Those of a merge differ from each of its parents."""

    sha: Sha
    parent: Sha | None
    files: tuple[FileChange, ...]
    is_revert: bool


@dataclass(frozen=True, slots=True)
class FolderHistory(Question[tuple[FolderCommit, ...] | Unreadable]):
    """The commits of `since..until` that change something in these folders, parents first."""

    repo: RepoId
    since: Sha | None
    until: Sha
    folders: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Note:
    """A fragment, as it last was."""

    fragment: Fragment
    consumed_by: Sha | None = None
    """The commit in which the format's own tool took it into a changelog."""


def find_notes(facts: Facts, component: Component, since: Sha | None, until: Sha) -> list[Note]:
    """In order of path. Raises `ParseError` for bad tool settings, and `MissingObject`."""
    folders = [component.folder_at(facts, until)]
    with suppress(ParseError):  # The tool may have been set up within the range.
        folders += [component.folder_at(facts, since)] if since else []
    paths = tuple(sorted({path for each in folders for path in each.format.folders}))
    commits = facts[FolderHistory(component.repo, since, until, paths)]
    if isinstance(commits, Unreadable):
        raise MissingObject(commits.object_id)
    reader = _Reader(facts, component, folders)
    steps = decide_each(reader.read_step, commits)
    added, consumed = _replay(steps, reader)
    final, earlier = folders[0].entries, folders[1].entries if folders[1:] else {}
    found = [(final[path], None) for path in added if path in final] + [*consumed]

    def is_new(entry: TreeEntry) -> bool:
        """One that was put back, or came by a second route, was there at the start."""
        old = earlier.get(entry.path)
        return old is None or (folders[0].format.is_consumed and old.object_id != entry.object_id)

    # One that a reverted release put back is listed once.
    distinct = {(it.path, it.object_id): (it, by) for it, by in reversed(found) if is_new(it)}
    notes = decide_each(lambda it: Note(reader.read(it[0]), it[1]), distinct.values())
    return sorted(notes, key=lambda note: (note.fragment.path, note.fragment.summary))


@dataclass(frozen=True, slots=True)
class _Step:
    """What one commit did to fragments."""

    commit: FolderCommit
    added: Sequence[TreeEntry]
    deleted: Sequence[TreeEntry]
    renamed: dict[str, str]


@dataclass(frozen=True, slots=True)
class _Reader:
    """Reads by the settings at either end of the range, as the folder may have moved."""

    facts: Facts
    component: Component
    folders: Sequence[FragmentFolder]

    def _folder_of(self, path: str) -> FragmentFolder | None:
        covering = (each for each in self.folders if each.format.covers(path))
        return next((each for each in covering if not each.format.misplaced(path)), None)

    def read(self, entry: TreeEntry) -> Fragment:
        return (self._folder_of(entry.path) or self.folders[0]).read(entry)

    def read_step(self, commit: FolderCommit) -> _Step:
        files = [file for file in commit.files if self._folder_of(file.path)]
        added = [
            TreeEntry(it.path, it.new_mode, it.new_blob)
            for it in files
            if it.new_mode and it.new_blob and not it.old_blob
        ]
        deleted = [
            TreeEntry(it.path, it.old_mode, it.old_blob)
            for it in files
            if it.old_mode and it.old_blob and not it.new_blob
        ]
        if not (added and deleted):
            return _Step(commit, added, deleted, {})
        gone, fresh = decide_each(self._traits, (deleted, added))
        renamed = find_renamed(gone, fresh)
        # All empty fragments are alike, and a release may add one as it consumes another.
        empty = {it.path for it in deleted if it.path in renamed and not self.read(it).summary}
        if empty and self.is_release(commit):
            renamed = {old: new for old, new in renamed.items() if old not in empty}
        return _Step(commit, added, deleted, renamed)

    def _traits(self, entries: Sequence[TreeEntry]) -> dict[str, tuple[str, ...]]:
        read = zip(entries, decide_each(self.read, entries), strict=True)
        return {entry.path: traits_of(entry, fragment) for entry, fragment in read}

    def is_release(self, commit: FolderCommit) -> bool:
        """Whether the fragments that it deletes went into a changelog."""
        if commit.is_revert or commit.parent is None:
            return False
        tree = partial(CommitTree, self.facts, self.component.repo)
        try:
            before, after = decide_each(
                self.component.format_in, map(tree, (commit.parent, commit.sha))
            )
        except ParseError:
            before = after = self.folders[0].format
        return after.is_release(before, {file.path for file in commit.files}, True)


def _replay(
    steps: Iterable[_Step], reader: _Reader
) -> tuple[set[str], list[tuple[TreeEntry, Sha]]]:
    """The paths that the range filled with new fragments, and those of them that it consumed."""
    added: set[str] = set()
    removals: list[tuple[TreeEntry, FolderCommit]] = []
    for step in steps:
        moved = {new for old, new in step.renamed.items() if old in added}
        removals += [
            (entry, step.commit)
            for entry in step.deleted
            if entry.path in added and entry.path not in step.renamed
        ]
        # A deleted path stays, as a merge may keep the file. What is left at the end decides.
        added |= moved | ({entry.path for entry in step.added} - set(step.renamed.values()))
    deleting = list({commit.sha: commit for _, commit in removals}.values())
    releases = {commit.sha for commit in decide_filter(reader.is_release, deleting)}
    return added, [(entry, commit.sha) for entry, commit in removals if commit.sha in releases]
