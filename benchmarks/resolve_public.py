"""Whether `resolve` gives the tree that a real project gave, where it resolved a merge's conflict.

Run `python -m benchmarks.resolve_public PATH-OR-URL`. Each merge on the default branch whose
parents conflict is met again in three ways, with only the branch's history to go by:

- `same`: its parents are merged.
- `swapped`: they are merged the other way round.
- `shifted`: the first parent has gained a line at the top of each conflicted text file, so no
  version of the file is one that the project ever had. The truth is its tree with those lines.

A merge that also changed a file in which there was no conflict cannot give the same tree, as
`resolve` leaves such files alone. There, only the conflicted files are compared.
It exits with 1 if any result differs.
"""

import asyncio
import sys
from collections import Counter
from collections.abc import Sequence

from bot.git.diffs import LARGEST_TEXT
from bot.git.errors import MissingGitObject, UnrelatedHistories
from bot.git.merges import MergeConflict, commit_tree, merge
from bot.git.output import GitCommit
from bot.git.repository import GitRepository
from bot.git.runner import Git
from bot.git.sources import open_source
from bot.git.trees import edit_tree, write_blob
from bot.query.cache import RepoHistory
from bot.query.resolutions import ConflictResolver, Unresolved, find_merges
from rules.conflicts import parse_conflicts
from rules.content import TreeEntry
from rules.keys import Sha

_LINE = b"A line that only this side has\n"
_MARGIN = 4
_WRONG = "differs"


async def _contents(repository: GitRepository, sha: Sha, path: str) -> tuple[str, bytes] | None:
    (entry,) = await repository.entries([(sha, path)])
    found = entry and (await repository.blobs([entry.object_id], LARGEST_TEXT))[0]
    return (entry.mode, found) if entry and isinstance(found, bytes) else None


async def _shiftable(repository: GitRepository, made: GitCommit, found: MergeConflict) -> list[str]:
    """The text files that begin alike everywhere, so that a new first line adds no conflict."""
    paths = []
    for path in found.files:
        commits = (found.marked_tree, made.sha, *made.parents)
        versions = [await _contents(repository, sha, path) for sha in commits]
        tops = {it and tuple(it[1].splitlines()[:_MARGIN]) for it in versions}
        if versions[0] and parse_conflicts(versions[0][1]) and len(tops) == 1:
            paths.append(path)
    return paths


async def _shifted(repository: GitRepository, sha: Sha, paths: Sequence[str]) -> Sha:
    edits = {}
    for path in paths:
        version = await _contents(repository, sha, path)
        assert version
        edits[path] = TreeEntry(path, version[0], await write_blob(repository, _LINE + version[1]))
    return await edit_tree(repository, sha, edits)


async def _try(
    repository: GitRepository,
    history: RepoHistory,
    made: GitCommit,
    sides: Sequence[Sha],
    truth: Sha,
) -> str:
    ours, theirs = sides
    conflict = await merge(repository, ours, theirs)
    assert isinstance(conflict, MergeConflict)
    merges = await find_merges(repository, history, made.sha, ours, conflict.files)
    found = await ConflictResolver(repository, ours, theirs, conflict).resolve(merges)
    if isinstance(found, Unresolved):
        return "not resolved"
    if found.tree == truth:
        return "the same tree"
    listed = await repository.run("diff-tree", "-r", "--name-only", "-z", found.tree, truth)
    is_right = set(listed.text.split("\0")).isdisjoint(conflict.files)
    return "the same conflicted files" if is_right else _WRONG


async def _measure(where: str) -> int:
    results: dict[str, Counter[str]] = {it: Counter() for it in ("same", "swapped", "shifted")}
    async with open_source(Git(), where) as source:
        repository, history, unread = source.repository, RepoHistory(), 0
        (tip,) = await source.resolve([source.default_branch or "HEAD"])
        assert tip
        listed = await repository.run("rev-list", "--merges", "--max-parents=2", tip)
        merges = await repository.commits(listed.text.split())
        for made in merges:
            first, second = made.parents
            try:
                found = await merge(repository, first, second)
            except (MissingGitObject, UnrelatedHistories):
                unread += 1
                continue
            if not isinstance(found, MergeConflict):
                continue
            ways = {"same": ((first, second), made.tree), "swapped": ((second, first), made.tree)}
            if paths := await _shiftable(repository, made, found):
                tree = await _shifted(repository, first, paths)
                moved = await commit_tree(repository, tree, [first], "Shift", made.author)
                ways["shifted"] = (moved, second), await _shifted(repository, made.sha, paths)
            for way, (sides, truth) in ways.items():
                result = await _try(repository, history, made, sides, truth)
                results[way][result] += 1
                if not result.startswith("the same"):
                    print(f"{made.sha[:8]}, {way}: {result}")
    print(f"{len(merges):,} merges up to {tip[:8]}, of which {unread:,} cannot be made again")
    for way, counts in results.items():
        print(f"{way}: {counts.total():,} conflicts: {dict(counts.most_common())}")
    return int(any(counts[_WRONG] for counts in results.values()))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.exit(asyncio.run(_measure(sys.argv[1])))
