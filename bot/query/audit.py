"""Answers an audit's questions from git."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC
from typing import Any

from bot.git.diffs import LineComparer, in_batches
from bot.git.errors import MissingGitObject, UnrelatedHistories
from bot.git.merges import MergeConflict, merge
from bot.git.output import GitCommit
from bot.git.repository import SUBMODULE_MODE, GitRepository, encode_lines
from bot.query.cache import GitCache, RepoReader
from bot.query.content import Repositories, content_answerers, git_answerers, one_by_one
from bot.query.driver import Answerers
from bot.query.presence import diff_answerers
from bot.query.reverts import commit_scratch
from rules.audit import questions as q
from rules.content import FileChange, Unreadable
from rules.keys import Sha
from rules.presence.edits import Diff, only_significant
from rules.presence.questions import FilesBetween, LinesBetween

_Lines = tuple[tuple[int, ...], tuple[int, ...]]

# Only hashes are kept, so no more than this many files' text is in memory at once.
_FILES_AT_ONCE = 400
_MERGE_BY_GITHUB = re.compile(r"Merge pull request #\d+ from \S+\n\n(.+)")


def audit_answerers(repositories: Repositories, cache: GitCache | None = None) -> Answerers:
    cache = cache or GitCache()
    readings: dict[Any, Any] = {
        q.OnMainline: _on_mainline,
        q.CommitLog: one_by_one(_log),
        q.LatestCommits: one_by_one(_latest),
        q.FileEdits: _edits,
        q.Remerge: one_by_one(_remerge),
    }
    own = git_answerers(readings, repositories, cache)
    return {**content_answerers(repositories, cache), **own}


async def _log(repository: GitRepository, question: q.CommitLog) -> tuple[q.CommitSummary, ...]:
    await repository.require_commits(question.without)
    gone = await repository.fetch_commits(question.tips)
    revisions = [*(t for t in question.tips if t not in gone), *(f"^{w}" for w in question.without)]
    listed = await repository.run(
        "rev-list", "--topo-order", "--reverse", "--stdin", stdin=encode_lines(revisions)
    )
    return await _summaries(repository, listed.text.split())


async def _latest(
    repository: GitRepository, question: q.LatestCommits
) -> tuple[q.CommitSummary, ...]:
    await repository.require_commits([question.tip])
    options = "--first-parent", "--reverse", f"--max-count={question.count}", "--stdin"
    listed = await repository.run("rev-list", *options, stdin=encode_lines([question.tip]))
    return await _summaries(repository, listed.text.split())


async def _summaries(repository: GitRepository, shas: list[Sha]) -> tuple[q.CommitSummary, ...]:
    return tuple(
        q.CommitSummary(it.sha, it.parents, it.author.name, it.subject, _title(it), at)
        for it in await repository.commits(shas)
        for at in [it.committer.when.astimezone(UTC)]
    )


def _title(commit: GitCommit) -> str:
    found = _MERGE_BY_GITHUB.match(commit.message)
    return (found and found[1].strip()) or commit.subject


async def _on_mainline(reader: RepoReader, questions: Sequence[q.OnMainline]) -> list[bool]:
    await reader.history.load(reader.repository, (each.tip for each in questions))
    return [reader.history.graph.on_mainline(each.commit, each.tip) for each in questions]


async def _edits(
    reader: RepoReader, questions: Sequence[q.FileEdits]
) -> list[tuple[q.FileEdit, ...]]:
    repository = reader.repository
    await repository.require_commits(s for each in questions for s in (each.old, each.new) if s)
    found: dict[LinesBetween, _Lines] = {}
    async with LineComparer(repository) as comparer:
        ask = diff_answerers(repository, reader.cache, comparer)
        changes = await ask[FilesBetween]([FilesBetween(each.old, each.new) for each in questions])
        pairs = list({_blobs(file): None for files in changes for file in files})
        await repository.fetch_blobs(blob for it in pairs for blob in (it.old, it.new) if blob)

        async def read(batch: Sequence[LinesBetween]) -> None:
            diffs = await ask[LinesBetween](batch)
            found.update(zip(batch, map(_lines, batch, diffs), strict=True))

        await in_batches(read, pairs, _FILES_AT_ONCE)
    return [tuple(_edit(file, *found[_blobs(file)]) for file in files) for files in changes]


def _lines(pair: LinesBetween, diff: Diff | Unreadable) -> _Lines:
    if isinstance(diff, Unreadable) or diff.binary:
        return _hashed([pair.old]), _hashed([pair.new])
    removed = [line for edit in diff.edits for line in edit.removed]
    added = [line for edit in diff.edits for line in edit.added]
    return _hashed(only_significant(removed)), _hashed(only_significant(added))


def _blobs(file: FileChange) -> LinesBetween:
    return LinesBetween(
        None if file.old_mode == SUBMODULE_MODE else file.old_blob,
        None if file.new_mode == SUBMODULE_MODE else file.new_blob,
    )


def _hashed(values: Iterable[object]) -> tuple[int, ...]:
    return tuple(map(hash, filter(None, values)))


def _edit(file: FileChange, removed: tuple[int, ...], added: tuple[int, ...]) -> q.FileEdit:
    if SUBMODULE_MODE in (file.old_mode, file.new_mode):
        removed, added = _hashed([file.old_blob]), _hashed([file.new_blob])
    if file.old_mode and file.new_mode and file.old_mode != file.new_mode:
        removed, added = (*removed, hash(file.old_mode)), (*added, hash(file.new_mode))
    before = f"{file.old_mode} {file.old_blob}" if file.old_blob else ""
    after = f"{file.new_mode} {file.new_blob}" if file.new_blob else ""
    return q.FileEdit(file.path, before, after, removed, added)


async def _remerge(repository: GitRepository, question: q.Remerge) -> q.RemergeResult | None:
    commit = question.ours
    conflicts: list[str] = []
    for theirs in question.theirs:
        try:
            result = await merge(repository, commit, theirs)
        except (MissingGitObject, UnrelatedHistories):
            return None
        if isinstance(result, MergeConflict):
            conflicts += result.files
        tree = result.marked_tree if isinstance(result, MergeConflict) else result.tree
        commit = await commit_scratch(repository, tree, [commit, theirs], "Unaided merge")
    return q.RemergeResult(commit, tuple(conflicts))
