"""Merges, cherry-picks, applies patches and writes commits, with no work tree."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.git import output
from bot.git.attributes import NO_ATTRIBUTES, attribute_files, under_attributes
from bot.git.diffs import blobs_of, changed_files, rename_candidates
from bot.git.errors import GitError, MissingGitObject, UnrelatedHistories
from bot.git.output import GitIdentity
from bot.git.repository import SUBMODULE_MODE, GitRepository, encode_lines
from bot.git.runner import EMPTY_TREE, RunOptions, decode, encode
from bot.git.scratch import ScratchObjects
from rules.content import Unreadable
from rules.keys import Sha

_MERGE_TREE = ("merge-tree", "--stdin", "--name-only", "--no-messages")
_FOLLOW_FOLDERS = {"merge.directoryRenames": "true"}
_USUAL_MARKERS = b"\n* !conflict-marker-size\n"
"""So that whoever reads a conflict finds its markers."""
_UNREADABLE = re.compile(r"(?i)(?:unable to read|could not fetch)[a-z ]{0,40} ([0-9a-f]{40})")
_NOT_IN_NAMES = re.compile(r"[<>\n\0]")


@dataclass(frozen=True, slots=True)
class PatchRejected:
    """A patch that does not apply, with git's reason."""

    stderr: str


async def apply_patch(repository: GitRepository, tree: Sha, patch: bytes) -> Sha | PatchRejected:
    """The patched tree. Only a throwaway index is written, whatever paths the patch names."""
    if not patch.strip():
        return tree
    await _fetch_patched_files(repository, tree, patch)
    with TemporaryDirectory(prefix="merge-train-") as folder:
        options = RunOptions(environment={"GIT_INDEX_FILE": str(Path(folder) / "index")})
        await repository.run("read-tree", tree, options=options)
        applied = await repository.try_run(
            "apply", "--cached", "--whitespace=nowarn", stdin=patch, options=options
        )
        if applied.status:
            return PatchRejected(applied.stderr.partition("\n")[0].removeprefix("error: "))
        return (await repository.run("write-tree", "--missing-ok", options=options)).text


async def _fetch_patched_files(repository: GitRepository, tree: Sha, patch: bytes) -> None:
    # Reversed, the patch lists each file under the name that it has before a rename.
    listed = await repository.try_run("apply", "--reverse", "--numstat", "-z", stdin=patch)
    paths = [row.split("\t", 2)[-1] for row in decode(listed.data).split("\0")]
    inside = [path for path in paths if not {"", ".", ".."} & set(path.split("/"))]
    entries = await repository.entries([(tree, path) for path in inside])
    await repository.fetch_blobs(entry.object_id for entry in entries if entry)


@dataclass(frozen=True, slots=True)
class CleanMerge:
    """A merge without conflicts."""

    tree: Sha


@dataclass(frozen=True, slots=True)
class MergeConflict:
    """A merge in which these files conflict."""

    files: tuple[str, ...]
    marked_tree: Sha
    """Holds conflict markers. Only for looking at the files that did merge; never commit it."""


MergeResult = CleanMerge | MergeConflict | Unreadable


@dataclass(frozen=True, slots=True)
class ThreeWayMerge:
    """Apply to `ours` what happened between `base` and `theirs`. No base: an empty one."""

    ours: Sha
    theirs: Sha
    base: Sha | None


async def merge(
    repository: GitRepository,
    ours: Sha,
    theirs: Sha,
    base: Sha | None = None,
    *,
    follow_folders: bool = False,
    attributes: Sha | None = None,
) -> CleanMerge | MergeConflict:
    """Merge two commits as `git merge` would, or as if `base` were their only merge base.

    The `.gitattributes` of `ours` apply. Where that holds some of a pull request, give its target
    as `attributes`.
    """
    await repository.require_commits(filter(None, [ours, theirs, base]))
    attributes = attributes or ours
    if base:
        way = ThreeWayMerge(ours, theirs, base)
        return _require_readable(*await merge_each(repository, [way], follow_folders, attributes))
    found = await repository.try_run("merge-base", "--all", ours, theirs)
    if found.status:
        raise found.failure(UnrelatedHistories if found.status == 1 else GitError)
    ways = [ThreeWayMerge(ours, theirs, each) for each in found.text.split()]
    await _fetch_changed_on_both_sides(repository, ways)
    files = await _merge_attributes(repository, attributes)
    while True:
        (result,) = await _merge_trees(repository, [f"{ours} {theirs}"], RunOptions(), files)
        # Several bases are first merged with each other, which may read yet other blobs.
        gaps = [result] if isinstance(result, Unreadable) else []
        if not await _fetch_for_renames(repository, ways, gaps):
            return _require_readable(result)


async def merge_each(
    repository: GitRepository,
    ways: Sequence[ThreeWayMerge],
    follow_folders: bool = False,
    attributes: Sha = NO_ATTRIBUTES,
) -> list[MergeResult]:
    """Many independent merges of commits that are already here, in one process.

    With `follow_folders`, a new file goes where its folder has moved. By default, git stops.
    The `.gitattributes` of the commit `attributes` apply to all.
    """
    shas = sorted({sha for way in ways for sha in (way.ours, way.theirs, way.base) if sha})
    commits = map(output.parse_commit, shas, await repository.read(shas))
    trees = {commit.sha: commit.tree for commit in commits}
    # Before 2.40, git cannot be told a merge base. So scratch commits get a history with only that.
    scratch = ScratchObjects()
    requests = {}
    for way in ways:
        root = scratch.commit(trees[way.base] if way.base else EMPTY_TREE)
        requests[way] = " ".join(scratch.commit(trees[sha], root) for sha in (way.ours, way.theirs))
    await _fetch_changed_on_both_sides(repository, ways)
    results: dict[ThreeWayMerge, MergeResult] = {}
    pending, files = list(requests), await _merge_attributes(repository, attributes)
    async with scratch.as_alternate() as alternate:
        options = replace(alternate, config=_FOLLOW_FOLDERS) if follow_folders else alternate
        while pending:
            found = await _merge_trees(
                repository, [requests[way] for way in pending], options, files
            )
            results.update(zip(pending, found, strict=True))
            pending = [way for way in pending if isinstance(results[way], Unreadable)]
            gaps = [each for each in found if isinstance(each, Unreadable)]
            if not await _fetch_for_renames(repository, pending, gaps):
                break
    return [results[way] for way in ways]


async def cherry_pick(
    repository: GitRepository,
    commit: Sha,
    onto: Sha,
    *,
    follow_folders: bool = False,
    attributes: Sha | None = None,
) -> CleanMerge | MergeConflict:
    """The tree that `onto` would have with the commit's change, measured from its first parent."""
    picked, _ = await repository.commits([commit, onto])
    way = ThreeWayMerge(onto, commit, picked.parents[0] if picked.parents else None)
    return _require_readable(
        *await merge_each(repository, [way], follow_folders, attributes or onto)
    )


async def commit_tree(
    repository: GitRepository,
    tree: Sha,
    parents: Sequence[Sha],
    message: str,
    author: GitIdentity,
    committer: GitIdentity | None = None,
) -> Sha:
    """Write a commit. The same arguments give the same id, anywhere."""
    head = [
        f"tree {tree}",
        *(f"parent {parent}" for parent in parents),
        f"author {_signature(author)}",
        f"committer {_signature(committer or author)}",
    ]
    content = encode_lines(head) + encode("\n" + message.replace("\0", "").rstrip("\n") + "\n")
    written = await repository.run("hash-object", "-t", "commit", "-w", "--stdin", stdin=content)
    return written.text


def _signature(person: GitIdentity) -> str:
    name, email = (_NOT_IN_NAMES.sub("", each).strip() for each in (person.name, person.email))
    zone = person.when.strftime("%z")[:5] or "+0000"
    return f"{name or 'unknown'} <{email}> {max(int(person.when.timestamp()), 0)} {zone}"


def _require_readable(result: MergeResult) -> CleanMerge | MergeConflict:
    if isinstance(result, Unreadable):
        raise MissingGitObject(result.object_id)
    return result


async def _merge_attributes(repository: GitRepository, commit: Sha) -> dict[str, bytes]:
    files = await attribute_files(repository, commit)
    return {path: content + _USUAL_MARKERS for path, content in files.items()}


async def _merge_trees(
    repository: GitRepository,
    requests: Sequence[str],
    options: RunOptions,
    attributes: Mapping[str, bytes],
) -> list[MergeResult]:
    results: list[MergeResult] = []
    while rest := requests[len(results) :]:
        async with under_attributes(attributes, options) as under:
            result = await repository.try_run(*_MERGE_TREE, stdin=encode_lines(rest), options=under)
        for clean, tree, files in output.parse_merges(result.data):
            results.append(CleanMerge(tree) if clean else MergeConflict(files, tree))
        if result.status or not result.data:
            # Git stops at the first merge that lacks a blob. The others can still be made.
            if not (gap := _UNREADABLE.search(result.stderr)):
                raise result.failure()
            results.append(Unreadable(gap[1]))
    return results


async def _fetch_changed_on_both_sides(
    repository: GitRepository, ways: Sequence[ThreeWayMerge]
) -> None:
    """Fetch the three versions of each file that both sides changed."""
    if repository.remote is None:
        return
    changes = await changed_files(repository, [(way.base, way.theirs) for way in ways])
    files = [(way.ours, file) for way, each in zip(ways, changes, strict=True) for file in each]
    entries = await repository.entries([(ours, file.path) for ours, file in files])
    wanted = set()
    for (_, file), ours in zip(files, entries, strict=True):
        theirs = (file.old_blob, file.new_blob)
        if ours and ours.mode != SUBMODULE_MODE and ours.object_id not in theirs:
            wanted |= {ours.object_id, *blobs_of([file])}
    await repository.fetch_blobs(wanted)


async def _fetch_for_renames(
    repository: GitRepository, ways: Sequence[ThreeWayMerge], gaps: Sequence[Unreadable]
) -> bool:
    """Fetch all that following renames can read. False if that fills none of the gaps."""
    if repository.remote is None or not gaps:
        return False
    sides = [(way.base, side) for way in ways for side in (way.ours, way.theirs)]
    changes = await changed_files(repository, sides)
    lacked = {gap.object_id for gap in gaps}
    wanted = set(lacked)
    for ours, theirs in zip(changes[::2], changes[1::2], strict=True):
        contested = {file.path for file in ours} & {file.path for file in theirs}
        wanted |= rename_candidates(ours) | rename_candidates(theirs)
        wanted |= blobs_of(file for file in (*ours, *theirs) if file.path in contested)
    return bool(lacked - await repository.fetch_blobs(wanted))
