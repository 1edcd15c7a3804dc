"""Finds the reverts that a merge of another branch would undo."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import partial

from cachetools import LRUCache

from bot.git.diffs import changed_files, line_edits
from bot.git.errors import MissingGitObject, UnrelatedHistories
from bot.git.merges import MergeConflict, commit_tree, merge
from bot.git.output import GitIdentity
from bot.git.repository import SUBMODULE_MODE, GitRepository
from bot.query.cache import RepoReader
from bot.query.presence import answer_presence
from rules import content
from rules.keys import Sha
from rules.presence.edits import Diff, significant_lines
from rules.presence.graph import CommitGraph, CommitSet
from rules.presence.history_index import is_ignored
from rules.twins.questions import RevertedChange, RevertsUndone

_NOBODY = GitIdentity("merge-train", "", datetime.fromtimestamp(0, UTC))
_MOST_SHARED = 50
"""Of the commits that both lines have, so many are searched for each file."""
_MOST_DIFFS = 5000
_Diffs = LRUCache[content.FileChange, Diff]
"""A cache, as each sync of a branch is compared with nearly the same commits as the last."""

commit_scratch = partial(commit_tree, author=_NOBODY)
"""Makes a commit that is only there to be compared."""


async def answer_reverts_undone(
    reader: RepoReader, questions: Sequence[RevertsUndone]
) -> list[tuple[RevertedChange, ...] | content.Unreadable]:
    found: list[tuple[RevertedChange, ...] | content.Unreadable] = []
    diffs: _Diffs = LRUCache(_MOST_DIFFS)
    for question in questions:
        try:
            found.append(await _undone(reader, question, diffs))
        except MissingGitObject as error:
            found.append(content.Unreadable(error.object_id))
    return found


async def _undone(
    reader: RepoReader, question: RevertsUndone, diffs: _Diffs
) -> tuple[RevertedChange, ...]:
    repository, history = reader.repository, reader.history
    tip, head, graph = question.tip, question.head, history.graph
    if missing := await history.load(repository, [tip, head, *question.others]):
        raise MissingGitObject(min(missing))
    shared = 0
    for other in question.others:
        shared |= graph.ancestors(other) & graph.ancestors(head)
    if not shared & ~graph.ancestors(tip):
        return ()
    # A head that holds the tip, as each sync of an audit does, already has the merge's files.
    merged = head if graph.is_ancestor(tip, head) else await _trial_merge(reader, tip, head)
    if merged is None:
        return ()
    own = graph.ancestors(tip) & ~shared
    await history.read_touches(repository, own)
    parting = graph.newest(graph.ancestors(tip) & shared)
    files, ahead = await changed_files(repository, [(tip, merged), (parting, tip)])
    code = [file for file in files if not is_ignored(question.ignored, file.path)]
    line = [sha for sha in graph.listed(own) if graph.on_mainline(sha, tip)]
    # What a sync brought is the other line's to take back. What it left out shows in `ahead`.
    syncs = _syncs(graph, own, tip)
    work = [history.touches.files[sha] for sha in line if sha not in syncs]
    paths = await _taken_back(repository, code, [*work, ahead] if syncs else work, diffs)
    suspects = [sha for sha in line if any(f.path in paths for f in history.touches.files[sha])]
    if not suspects:
        return ()
    result = await _trial_merge(reader, tip, head) if merged == head else merged
    assert result
    # What the branch reverted may be older than the lines' parting.
    older = await _touching(repository, graph.first_parent(line[0]), paths)
    candidates = [
        content.Change(question.repo, sha, graph.first_parent(sha) if graph.is_merge(sha) else None)
        for sha in (*older, *suspects)
    ]

    async def on(
        commit: Sha, changes: Sequence[content.Change]
    ) -> dict[content.Change, content.Presence]:
        asked = [content.PresenceOn(change, commit, ignored=question.ignored) for change in changes]
        answers = await answer_presence(reader, asked)
        if any(each.doubt is content.UnknownReason.MISSING_OBJECT for each in answers):
            raise MissingGitObject(commit)
        return dict(zip(changes, answers, strict=True))

    before = await on(tip, candidates)
    reverted = [change for change, presence in before.items() if presence.was_reverted]
    return tuple(
        RevertedChange(change, before[change].commits)
        for change, after in (await on(result, reverted)).items()
        if after.state in (content.PresenceState.PRESENT, content.PresenceState.PARTIAL)
        and after.state is not before[change].state
    )


def _syncs(graph: CommitGraph, own: CommitSet, tip: Sha) -> set[Sha]:
    """The merges among a branch's own commits that brought none of the others."""
    found: set[Sha] = set()
    for sha in filter(graph.is_merge, graph.listed(own)):
        brought = (it for it in graph.parents(sha) if not graph.on_mainline(it, tip))
        if all(it in found or not graph.holds(own, it) for it in brought):
            found.add(sha)
    return found


async def _trial_merge(reader: RepoReader, tip: Sha, head: Sha) -> Sha | None:
    """A commit on top of the tip with all that the merge would give. None: it cannot be merged."""
    try:
        result = await merge(reader.repository, tip, head)
    except UnrelatedHistories:
        return None
    if isinstance(result, MergeConflict):
        return None
    commit = await commit_scratch(reader.repository, result.tree, [tip], "Trial merge")
    await reader.history.load(reader.repository, [commit])
    return commit


async def _taken_back(
    repository: GitRepository,
    merged: Sequence[content.FileChange],
    own: Sequence[Sequence[content.FileChange]],
    known: _Diffs,
) -> set[str]:
    """The files in which the merge takes back a line of the branch's `own` commits, oldest first.

    Most merges take back none, and then no history need be searched.
    """
    names = {file.path: {file} for file in merged}
    pairs: set[tuple[content.FileChange, content.FileChange]] = set()
    for files in reversed(own):
        pairs.update((file, later) for file in files for later in names.get(file.path, ()))
        # A file that it adds may be one that it deletes, renamed.
        added = {later for f in files if not f.old_blob for later in names.get(f.path, ())}
        for file in files:
            if added and not file.new_blob:
                names.setdefault(file.path, set()).update(added)
    diffs = await _diffs(repository, {file for pair in pairs for file in pair}, known)
    return {
        file.path
        for earlier, later in pairs
        if _may_take_back(diffs.get(later), diffs.get(earlier))
        for file in (earlier, later)
    }


async def _diffs(
    repository: GitRepository, files: Iterable[content.FileChange], known: _Diffs
) -> dict[content.FileChange, Diff]:
    """The diffs of those files that are text."""
    plain = [file for file in files if SUBMODULE_MODE not in (file.old_mode, file.new_mode)]
    found = {file: known[file] for file in plain if file in known}
    new = [file for file in plain if file not in found]
    edits = await line_edits(repository, [(file.old_blob, file.new_blob) for file in new])
    read = {f: Diff(each) for f, each in zip(new, edits, strict=True) if isinstance(each, tuple)}
    known.update(read)
    return found | read


def _may_take_back(later: Diff | None, earlier: Diff | None) -> bool:
    if later is None or earlier is None or not significant_lines(earlier.added | earlier.removed):
        return True
    return bool(significant_lines(later.added & earlier.removed | later.removed & earlier.added))


async def _touching(repository: GitRepository, tip: Sha | None, paths: set[str]) -> list[Sha]:
    found: list[Sha] = []
    options = ("--first-parent", "--min-parents=1", f"--max-count={_MOST_SHARED}", "--reverse")
    for path in sorted(paths) if tip else ():
        listed = await repository.run("rev-list", *options, tip or "", "--", path)
        found += listed.text.split()
    return list(dict.fromkeys(found))
