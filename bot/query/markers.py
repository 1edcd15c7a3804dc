"""Finds the conflict markers that a change adds, as `git diff --check` knows markers."""

from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from bot.git.attributes import FILE_NAME, check_attributes, read_files
from bot.git.errors import MissingGitObject
from bot.git.repository import GitRepository
from rules.content import Change, FileChange, FileLine, TreeEntry, Unreadable
from rules.presence.edits import LineEdits, find_conflict_markers, marker_size

_SIZE = "conflict-marker-size"


async def find_markers(
    repository: GitRepository,
    change: Change,
    files: Sequence[FileChange],
    edits: Mapping[str, LineEdits],
) -> tuple[FileLine, ...] | Unreadable:
    """Under the attributes that its merge would leave, so a guide may come with its own."""
    sets = [(path, *it) for path in edits for it in find_conflict_markers(edits[path] or ())]
    if not sets:
        return ()
    paths = list({path: None for path, _, _ in sets})
    above = {str(folder / FILE_NAME) for path in paths for folder in PurePosixPath(path).parents}
    own = {file.path: file for file in files if file.path in above}
    entries = [
        TreeEntry(f.path, f.new_mode, f.new_blob) for f in own.values() if f.new_mode and f.new_blob
    ]
    places = [(change.base or change.head, path) for path in above - own.keys()]
    try:
        found = await read_files(
            repository, [*entries, *filter(None, await repository.entries(places))]
        )
    except MissingGitObject as error:
        return Unreadable(error.object_id)
    values = await check_attributes(repository, found, paths, _SIZE, "diff")
    return tuple(
        FileLine(path, line)
        for path, line, size in sets
        if size == marker_size(values.get((path, _SIZE), ""))
        and values.get((path, "diff")) != "unset"
    )
