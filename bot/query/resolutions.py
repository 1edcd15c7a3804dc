"""Resolves a conflict as people have resolved the same one before, or not at all.

This is `git rerere` with a branch's history as its record: an earlier merge is made again, and
where it has the same conflict, what was committed there is taken.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from bot.git.diffs import LARGEST_TEXT
from bot.git.errors import MissingGitObject, UnrelatedHistories
from bot.git.merges import MergeConflict, merge
from bot.git.repository import GitRepository
from bot.git.trees import edit_tree, merge_texts, write_blob
from bot.query.cache import RepoHistory
from rules.conflicts import ConflictedText, HunkKey, keeps_markers, parse_conflicts
from rules.content import TreeEntry
from rules.keys import Sha

MOST_MERGES = 100
_PLAIN_MODES = ("100644", "100755")


@dataclass(frozen=True, slots=True)
class EarlierMerge:
    """A merge or a pick that someone has made, and that may have had the conflict."""

    ours: Sha
    theirs: Sha
    base: Sha | None
    """None: their merge base."""
    result: Sha
    commit: Sha
    """The commit that holds it on its branch."""


@dataclass(frozen=True, slots=True)
class SharedChange:
    """A change that each side has in a form of its own."""

    forms: tuple[tuple[Sha, Sha], ...]
    """The start and the head of each."""
    commit: Sha


@dataclass(frozen=True, slots=True)
class Resolution:
    """The merged tree, and the commits that its conflicts' resolutions come from."""

    tree: Sha
    commits: tuple[Sha, ...]


@dataclass(frozen=True, slots=True)
class Unresolved:
    """The files whose conflict nobody has resolved. None at all: a folder was moved."""

    files: tuple[str, ...]


@dataclass(slots=True)
class _File:
    """One conflicted file, and what has been found for it."""

    path: str
    sides: tuple[TreeEntry | None, ...]
    base: TreeEntry | None
    mode: str
    text: ConflictedText | None
    known: dict[HunkKey, bytes] = field(default_factory=dict)


async def find_merges(
    repository: GitRepository, history: RepoHistory, branch: Sha, since: Sha, paths: Sequence[str]
) -> list[EarlierMerge]:
    """The branch's own merges in which both sides had changed one of the files, newest first."""
    await history.load(repository, [branch, since])
    graph = history.graph
    own = graph.listed(graph.ancestors(branch) & ~graph.ancestors(since))
    merges = [
        (sha, *parents, base)
        for sha in reversed(list(own))
        if len(parents := graph.parents(sha)) == 2 and (base := graph.merge_base(*parents))
    ]
    places = [(sha, path) for _, *three in merges for path in paths for sha in three]
    entries = dict(zip(places, await repository.entries(places), strict=True))
    return [
        EarlierMerge(three[0], three[1], None, sha, sha)
        for sha, *three in merges
        if any(_may_conflict(*(entries[each, path] for each in three)) for path in paths)
    ][:MOST_MERGES]


def _may_conflict(ours: TreeEntry | None, theirs: TreeEntry | None, base: TreeEntry | None) -> bool:
    """A file that the base lacks may have been renamed."""
    return ours != theirs and (base is None or base not in (ours, theirs))


@dataclass(frozen=True, slots=True)
class ConflictResolver:
    """Looks for the resolution of one merge's conflict."""

    repository: GitRepository
    ours: Sha
    theirs: Sha
    conflict: MergeConflict
    base: Sha | None = None
    """None: their merge base."""

    async def resolve(
        self, earlier: Iterable[EarlierMerge], shared: Sequence[SharedChange] = ()
    ) -> Resolution | Unresolved:
        """Every file is resolved, or none is."""
        left = await self._files(self.conflict.files)
        edits: dict[str, TreeEntry | None] = {}
        commits: list[Sha] = []
        for made in earlier:
            if left and await self._replay(made, left, edits):
                commits.append(made.commit)
        for file in list(left.values()) if shared else ():
            if found := await self._take_sides(file, shared):
                edits[file.path] = await self._write(left.pop(file.path), found[0])
                commits += found[1]
        if left or not edits:
            return Unresolved(tuple(left))
        tree = await edit_tree(self.repository, self.conflict.marked_tree, edits)
        return Resolution(tree, tuple(dict.fromkeys(commits)))

    async def _base(self) -> Sha:
        return self.base or (await self.repository.run("merge-base", self.ours, self.theirs)).text

    async def _files(self, paths: Iterable[str]) -> dict[str, _File]:
        files, commits = {}, (self.ours, self.theirs, await self._base(), self.conflict.marked_tree)
        for path in paths:
            *sides, base, marked = await self.repository.entries([(sha, path) for sha in commits])
            # Lines settle nothing where the sides disagree about more than lines.
            plain = len({it.mode for it in sides if it}) == 1
            content = await self._read(marked) if plain else None
            text = parse_conflicts(content) if content else None
            files[path] = _File(path, tuple(sides), base, marked.mode if marked else "", text)
        return files

    async def _replay(
        self, made: EarlierMerge, left: dict[str, _File], edits: dict[str, TreeEntry | None]
    ) -> bool:
        """Moves the files that it resolves from `left` to `edits`. False if it helps with none."""
        try:
            again = await merge(self.repository, made.ours, made.theirs, made.base)
        except (MissingGitObject, UnrelatedHistories):
            return False
        if not isinstance(again, MergeConflict):
            return False
        then = ConflictResolver(self.repository, made.ours, made.theirs, again, made.base)
        helps = False
        for path, old in (await then._files(it for it in again.files if it in left)).items():
            file, before = left[path], len(left[path].known)
            (result,) = await self.repository.entries([(made.result, path)])
            resolved = await self._read(result) if old.text else None
            if old.text and resolved and keeps_markers(old.text, resolved):
                continue
            if _is_same_conflict(file, old):
                edits[path] = result
            elif (text := await self._replay_text(file, old, resolved)) is not None:
                edits[path] = await self._write(file, text)
            helps |= path in edits or len(file.known) > before
            if path in edits:
                del left[path]
        return helps

    async def _replay_text(self, file: _File, old: _File, resolved: bytes | None) -> bytes | None:
        """The file, once all its conflicts are resolved. Until then it collects those that are."""
        if file.text is None or old.text is None or resolved is None:
            return None
        wanted = set(file.text.keys) - file.known.keys()
        if found := old.text.resolutions_in(resolved):
            file.known |= {key: found[key] for key in wanted & found.keys()}
            text = file.text.with_resolutions(file.known)
        elif set(old.text.keys) == wanted:
            # The resolution reaches beyond the conflicts, so it is taken whole or not at all.
            now, before = file.text.with_resolutions(file.known), old.text.with_resolutions({})
            if (merged := await merge_texts(self.repository, now, before, resolved)) is None:
                return None
            text = merged
        else:
            return None
        return text if file.text.is_resolved_in(text) else None

    async def _take_sides(
        self, file: _File, shared: Sequence[SharedChange]
    ) -> tuple[bytes, list[Sha]] | None:
        """Where one side has taken in the other's change and gone on, that side is the resolution.

        Git would see that if the change were in the merge base, so it is put there.
        """
        commit = await self._base()
        base, ours, theirs = await self._versions(file.path, commit, self.ours, self.theirs)
        if file.text is None or base is None or ours is None or theirs is None:
            return None
        commits = []
        for change in shared:
            bases = set()
            for start, head in change.forms:
                old, new = await self._versions(file.path, start, head)
                if old is not None and new is not None:
                    bases.add(await merge_texts(self.repository, base, old, new))
            # Two forms that both fit, and differ, are a difference on purpose.
            if len(fitting := [it for it in bases if it is not None]) != 1 or fitting[0] == base:
                continue
            base = fitting[0]
            commits.append(change.commit)
            text = await merge_texts(self.repository, ours, base, theirs)
            if text is not None and file.text.takes_sides(text):
                return text, commits
        return None

    async def _versions(self, path: str, *commits: Sha) -> list[bytes | None]:
        entries = await self.repository.entries([(sha, path) for sha in commits])
        return [await self._read(it) if it else b"" for it in entries]

    async def _read(self, entry: TreeEntry | None) -> bytes | None:
        if entry is None or entry.mode not in _PLAIN_MODES:
            return None
        (content,) = await self.repository.blobs([entry.object_id], LARGEST_TEXT)
        return content if isinstance(content, bytes) else None

    async def _write(self, file: _File, text: bytes) -> TreeEntry:
        return TreeEntry(file.path, file.mode, await write_blob(self.repository, text))


def _is_same_conflict(file: _File, old: _File) -> bool:
    """Whether the same two versions met, from the same base or with the same outcome."""
    return set(file.sides) == set(old.sides) and (file.base == old.base or file.text == old.text)
