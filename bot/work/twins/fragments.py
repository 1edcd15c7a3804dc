"""Brings over the release fragments that the source fixed after a change had landed."""

import posixpath

from bot.git.diffs import changed_files
from bot.git.repository import GitRepository
from bot.git.trees import edit_tree
from bot.report import twins as words
from bot.work.twins.original import OriginalChange
from rules.content import TreeEntry
from rules.globs import matches_any
from rules.keys import Sha


async def copy_fixed_fragments(
    original: OriginalChange, globs: tuple[str, ...], source: Sha, twin: Sha, is_ours: bool
) -> tuple[Sha, tuple[str, ...]]:
    """The twin's new tip, and the fragments that it changes. A person's own edit of one stands."""
    repository = original.repository
    (files,) = await changed_files(repository, [(original.start, original.head)])
    edits: dict[str, TreeEntry | None] = {}
    for file in (file for file in files if file.new_blob and matches_any(globs, file.path)):
        held, current = await repository.entries([(twin, file.path), (source, file.path)])
        if held is None or not (is_ours or held.object_id == file.new_blob):
            continue
        current = current or await _renamed(repository, globs, source, file.path)
        if current and current != held:
            edits |= {file.path: None, current.path: current}
    if not edits:
        return twin, ()
    fixed = tuple(path for path, entry in edits.items() if entry)
    tree = await edit_tree(repository, twin, edits)
    message = words.fragments_commit_message(original.name)
    return await original.commit(tree, twin, message, original.bot), fixed


async def _renamed(
    repository: GitRepository, globs: tuple[str, ...], source: Sha, path: str
) -> TreeEntry | None:
    """The fragment that took its place. A release deletes fragments too, but adds none."""
    last = await repository.run("rev-list", "-1", source, "--", path)
    if not last.text:
        return None
    (commit,) = await repository.commits([last.text])
    (files,) = await changed_files(repository, [(next(iter(commit.parents), None), commit.sha)])
    fragments = [file for file in files if matches_any(globs, file.path)]
    added = [file.path for file in fragments if not file.old_blob]
    if len(added) != 1 or [file.path for file in fragments if not file.new_blob] != [path]:
        return None
    folder, name = posixpath.split(path)
    if added[0] == posixpath.join(folder, "pre", name):  # A pre-release of Changesets took it.
        return None
    return (await repository.entries([(source, added[0])]))[0]
