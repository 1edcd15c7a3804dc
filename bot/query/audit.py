"""Answers an audit's questions from git."""

import re
from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import partial
from typing import Any

from bot.git.diffs import BlobPair, changed_files, line_edits
from bot.git.errors import MissingGitObject, UnrelatedHistories
from bot.git.merges import MergeConflict, commit_tree, merge
from bot.git.repository import SUBMODULE_MODE, GitRepository, encode_lines, retry_if_damaged
from bot.query.cache import GitCache
from bot.query.content import Repositories, content_answerers
from bot.query.driver import Answerer, Answerers, batch_by_repo
from bot.query.reverts import SCRATCH_AUTHOR
from rules.audit.questions import (
    CommitLog,
    CommitSummary,
    FileEdit,
    FileEdits,
    OnMainline,
    Remerge,
    RemergeResult,
)
from rules.content import FileChange, Unreadable
from rules.keys import RepoId

_Lines = tuple[tuple[int, ...], tuple[int, ...]]

# Only hashes are kept, so no more than this many files' text is in memory at once.
_FILES_AT_ONCE = 800
_MERGE_BY_GITHUB = re.compile(r"Merge pull request #\d+ from \S+\n\n(.+)")
_TELLING = re.compile(rb"[A-Za-z0-9\x80-\xff]")


def audit_answerers(repositories: Repositories, memory: GitCache | None = None) -> Answerers:
    remembered = memory or GitCache()

    def by_repository(
        answer: Callable[[GitRepository, Sequence[Any]], Awaitable[Sequence[Any]]],
    ) -> Answerer:
        async def answer_in(repo: RepoId, batch: Sequence[Any]) -> Sequence[Any]:
            return await retry_if_damaged(partial(answer, await repositories(repo), batch))

        return batch_by_repo(answer_in)

    return {
        **content_answerers(repositories, remembered),
        OnMainline: by_repository(partial(_on_mainline, remembered)),
        CommitLog: by_repository(_histories),
        FileEdits: by_repository(_edits),
        Remerge: by_repository(_unaided_merges),
    }


async def _histories(
    repository: GitRepository, questions: Sequence[CommitLog]
) -> list[tuple[CommitSummary, ...]]:
    return [await _history(repository, question) for question in questions]


async def _history(repository: GitRepository, question: CommitLog) -> tuple[CommitSummary, ...]:
    await repository.require_commits(question.without)
    gone = await repository.fetch_commits(question.tips)
    revisions = [*(t for t in question.tips if t not in gone), *(f"^{w}" for w in question.without)]
    listed = await repository.run(
        "rev-list", "--topo-order", "--reverse", "--stdin", stdin=encode_lines(revisions)
    )
    return tuple(
        CommitSummary(each.sha, each.parents, each.author.name, each.subject, _title(each.message))
        for each in await repository.commits(listed.text.split())
    )


def _title(message: str) -> str:
    found = _MERGE_BY_GITHUB.match(message)
    return found[1].strip() if found else ""


async def _on_mainline(
    memory: GitCache, repository: GitRepository, questions: Sequence[OnMainline]
) -> list[bool]:
    with memory.history(questions[0].repo) as history:
        await history.load(repository, (each.tip for each in questions))
    return [history.graph.on_mainline(each.commit, each.tip) for each in questions]


async def _edits(
    repository: GitRepository, questions: Sequence[FileEdits]
) -> list[tuple[FileEdit, ...]]:
    await repository.require_commits(s for each in questions for s in (each.old, each.new) if s)
    changes = await changed_files(repository, [(each.old, each.new) for each in questions])
    pairs = list({_blobs(file): None for files in changes for file in files})
    await repository.fetch_blobs(blob for pair in pairs for blob in pair if blob)
    found: dict[BlobPair, _Lines] = {}
    for start in range(0, len(pairs), _FILES_AT_ONCE):
        batch = pairs[start : start + _FILES_AT_ONCE]
        for pair, edited in zip(batch, await line_edits(repository, batch), strict=True):
            if edited is None or isinstance(edited, Unreadable):
                found[pair] = _hashed(pair[:1]), _hashed(pair[1:])
            else:
                removed = (line for edit in edited for line in edit.removed)
                added = (line for edit in edited for line in edit.added)
                found[pair] = _telling(removed), _telling(added)
    return [tuple(_edit(file, *found[_blobs(file)]) for file in files) for files in changes]


def _blobs(file: FileChange) -> BlobPair:
    return (
        None if file.old_mode == SUBMODULE_MODE else file.old_blob,
        None if file.new_mode == SUBMODULE_MODE else file.new_blob,
    )


def _hashed(values: Iterable[object]) -> tuple[int, ...]:
    return tuple(map(hash, filter(None, values)))


def _telling(text: Iterable[bytes]) -> tuple[int, ...]:
    return tuple(hash(line) for line in text if _TELLING.search(line))


def _edit(file: FileChange, removed: tuple[int, ...], added: tuple[int, ...]) -> FileEdit:
    if SUBMODULE_MODE in (file.old_mode, file.new_mode):
        removed, added = _hashed([file.old_blob]), _hashed([file.new_blob])
    if file.old_mode and file.new_mode and file.old_mode != file.new_mode:
        removed, added = (*removed, hash(file.old_mode)), (*added, hash(file.new_mode))
    before = f"{file.old_mode} {file.old_blob}" if file.old_blob else ""
    after = f"{file.new_mode} {file.new_blob}" if file.new_blob else ""
    return FileEdit(file.path, before, after, removed, added)


async def _unaided_merges(
    repository: GitRepository, questions: Sequence[Remerge]
) -> list[RemergeResult | None]:
    return [await _unaided_merge(repository, question) for question in questions]


async def _unaided_merge(repository: GitRepository, question: Remerge) -> RemergeResult | None:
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
        commit = await commit_tree(
            repository, tree, [commit, theirs], "Unaided merge", SCRATCH_AUTHOR
        )
    return RemergeResult(commit, tuple(conflicts))
