"""Answers an audit's questions from git."""

import re
from array import array
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC
from functools import partial
from itertools import chain
from operator import attrgetter
from typing import Any

from bot.git.diffs import in_batches, in_pairs
from bot.git.errors import MissingGitObject, UnrelatedHistories
from bot.git.merges import MergeConflict, merge
from bot.git.output import GitCommit
from bot.git.repository import SUBMODULE_MODE, GitRepository, encode_lines
from bot.query.cache import GitCache, RepoReader
from bot.query.content import Repositories, content_answerers, git_answerers, one_by_one
from bot.query.diffs import searching
from bot.query.driver import Answerers, Answers, run_decision
from bot.query.presence import answer_presence
from bot.query.reverts import commit_scratch
from rules.audit import questions as q
from rules.audit.comparison import (
    BranchComparison,
    BranchPair,
    compare_branches,
    find_origins,
    find_undone,
    read_mainlines,
)
from rules.content import FileChange, PresenceOn, Unreadable
from rules.facts import Facts
from rules.keys import Sha
from rules.presence.edits import Diff, only_significant
from rules.presence.graph import CommitGraph, CommitSet
from rules.presence.questions import FilesBetween, LinesBetween

_Lines = tuple[Sequence[int], Sequence[int], bool]
_Versions = tuple[str, str, str]

# Only hashes are kept, so no more than this many files' text is in memory at once.
_FILES_AT_ONCE = 200
_COMMITS_AT_ONCE = 2000
_MERGE_BY_GITHUB = re.compile(r"Merge pull request #\d+ from \S+\n\n(.+)")


def audit_answerers(
    repositories: Repositories,
    cache: GitCache | None = None,
    earlier: Answers | None = None,
    progress: Callable[[int], None] = lambda _: None,
) -> Answerers:
    """Commits and files in `earlier` answers are not read again. `progress` counts presences."""
    cache, given = cache or GitCache(), (earlier or {}).items()
    logged = {it.sha: it for asked, log in given if type(asked) is q.CommitLog for it in log}
    # Of the files that differed between the tips, nearly all still differ in the same way.
    spans = {(*it.without, *it.tips) for it, _ in given if type(it) is q.CommitLog}
    diffs = (found for it, found in given if type(it) is q.FileEdits and (it.old, it.new) in spans)
    edited = {(it.path, it.before, it.after): it for edits in diffs for it in edits}
    readings: dict[Any, Any] = {
        PresenceOn: partial(answer_presence, progress=progress),
        q.OnMainline: _on_mainline,
        q.CommitLog: one_by_one(partial(_log, logged)),
        q.LatestCommits: one_by_one(_latest),
        q.FileEdits: partial(_edits, edited),
        q.Remerge: _remerges,
    }
    own = git_answerers(readings, repositories, cache)
    return {**content_answerers(repositories, cache), **own}


async def compare_quickly(
    pair: BranchPair, graph: CommitGraph, steps: CommitSet, answerers: Answerers
) -> BranchComparison:
    """Compare two tips from nothing. `steps` are the source's first parents that the target lacks.

    Searches are mostly Python's work and the rest mostly git's, so one of each goes on at once.
    Two batches of searches would need too much memory.
    """
    known: Answers = {}

    async def read_both(*parts: Callable[[Facts], object]) -> None:
        await in_pairs(lambda decide: run_decision(decide, answerers, known), parts)

    asked = [
        pair.on_target(sha, graph.first_parent(sha) if graph.is_merge(sha) else None)
        for sha in graph.listed(steps)
    ]
    await read_both(lambda facts: facts.all(asked), partial(read_mainlines, pair=pair))
    ours, theirs = read_mainlines(Facts(known), pair)
    await read_both(
        lambda facts: find_undone(facts, pair, ours, theirs),
        lambda facts: find_origins(facts, pair, ours),
    )
    return await run_decision(partial(compare_branches, pair=pair), answerers, known)


async def _log(
    logged: Mapping[Sha, q.CommitSummary], repository: GitRepository, question: q.CommitLog
) -> tuple[q.CommitSummary, ...]:
    await repository.require_commits(question.without)
    gone = await repository.fetch_commits(question.tips)
    revisions = [*(t for t in question.tips if t not in gone), *(f"^{w}" for w in question.without)]
    listed = await repository.run(
        "rev-list", "--topo-order", "--reverse", "--stdin", stdin=encode_lines(revisions)
    )
    shas = listed.text.split()
    new = iter(await _summaries(repository, [sha for sha in shas if sha not in logged]))
    return tuple(logged.get(sha) or next(new) for sha in shas)


async def _latest(
    repository: GitRepository, question: q.LatestCommits
) -> tuple[q.CommitSummary, ...]:
    await repository.require_commits([question.tip])
    options = "--first-parent", "--reverse", f"--max-count={question.count}", "--stdin"
    listed = await repository.run("rev-list", *options, stdin=encode_lines([question.tip]))
    return await _summaries(repository, listed.text.split())


async def _summaries(repository: GitRepository, shas: list[Sha]) -> tuple[q.CommitSummary, ...]:
    found: list[q.CommitSummary] = []
    for start in range(0, len(shas), _COMMITS_AT_ONCE):
        found += map(_summary, await repository.commits(shas[start : start + _COMMITS_AT_ONCE]))
    return tuple(found)


def _summary(it: GitCommit) -> q.CommitSummary:
    at = it.committer.when.astimezone(UTC)
    return q.CommitSummary(it.sha, it.parents, it.author.name, it.subject, _title(it), at)


def _title(commit: GitCommit) -> str:
    found = _MERGE_BY_GITHUB.match(commit.message)
    return (found and found[1].strip()) or commit.subject


async def _on_mainline(reader: RepoReader, questions: Sequence[q.OnMainline]) -> list[bool]:
    await reader.history.load(reader.repository, (each.tip for each in questions))
    return [reader.history.graph.on_mainline(each.commit, each.tip) for each in questions]


async def _edits(
    edited: Mapping[_Versions, q.FileEdit], reader: RepoReader, questions: Sequence[q.FileEdits]
) -> list[tuple[q.FileEdit, ...]]:
    repository = reader.repository
    await repository.require_commits(s for each in questions for s in (each.old, each.new) if s)
    found: dict[LinesBetween, _Lines] = {}
    async with searching(reader) as ask:
        changes = await ask[FilesBetween]([FilesBetween(each.old, each.new) for each in questions])
        # File by file, as git stores a file's versions as deltas of each other.
        new = (it for it in chain.from_iterable(changes) if _versions(it) not in edited)
        by_path = sorted(new, key=attrgetter("path"))
        pairs = list(dict.fromkeys(map(_blobs, by_path)))
        await repository.fetch_blobs(blob for it in pairs for blob in (it.old, it.new) if blob)

        async def read(batch: Sequence[LinesBetween]) -> None:
            diffs = await ask[LinesBetween](batch)
            found.update(zip(batch, map(_lines, batch, diffs), strict=True))

        await in_batches(read, pairs, _FILES_AT_ONCE)
    return [
        tuple(edited.get(_versions(it)) or _edit(it, *found[_blobs(it)]) for it in files)
        for files in changes
    ]


def _lines(pair: LinesBetween, diff: Diff | Unreadable) -> _Lines:
    if isinstance(diff, Unreadable) or diff.binary:
        return _hashed([pair.old]), _hashed([pair.new]), isinstance(diff, Unreadable)
    removed, added = diff.removed_lines(), diff.added_lines()
    return _hashed(only_significant(removed)), _hashed(only_significant(added)), False


def _blobs(file: FileChange) -> LinesBetween:
    return LinesBetween(
        None if file.old_mode == SUBMODULE_MODE else file.old_blob,
        None if file.new_mode == SUBMODULE_MODE else file.new_blob,
    )


def _hashed(values: Iterable[object]) -> Sequence[int]:
    """In an array, which takes a fifth of a tuple's memory."""
    return array("q", map(hash, filter(None, values)))


def _edit(
    file: FileChange, removed: Sequence[int], added: Sequence[int], is_unread: bool
) -> q.FileEdit:
    if SUBMODULE_MODE in (file.old_mode, file.new_mode):
        removed, added = _hashed([file.old_blob]), _hashed([file.new_blob])
    if file.old_mode and file.new_mode and file.old_mode != file.new_mode:
        removed, added = (*removed, hash(file.old_mode)), (*added, hash(file.new_mode))
    return q.FileEdit(*_versions(file), removed, added, is_unread)


def _versions(file: FileChange) -> _Versions:
    before = f"{file.old_mode} {file.old_blob}" if file.old_blob else ""
    after = f"{file.new_mode} {file.new_blob}" if file.new_blob else ""
    return file.path, before, after


async def _remerges(
    reader: RepoReader, questions: Sequence[q.Remerge]
) -> list[q.RemergeResult | None]:
    found = {}
    named = (sha for each in questions for sha in (each.ours, *each.theirs))
    missing = await reader.history.load(reader.repository, named)

    async def remerge(batch: Sequence[q.Remerge]) -> None:
        for each in batch:
            if missing.isdisjoint((each.ours, *each.theirs)):
                found[each] = await _remerge(reader, each)

    await in_batches(remerge, questions, 1)
    return list(map(found.get, questions))


async def _remerge(reader: RepoReader, question: q.Remerge) -> q.RemergeResult | None:
    repository, graph = reader.repository, reader.history.graph
    commit, reached = question.ours, graph.ancestors(question.ours)
    conflicts: list[str] = []
    for theirs in question.theirs:
        # Git would walk both lines to find the base, which takes longer than the merge.
        common, reached = reached & graph.ancestors(theirs), reached | graph.ancestors(theirs)
        base = graph.newest(common)
        only_base = base if base and graph.ancestors(base) == common else None
        try:
            result = await merge(repository, commit, theirs, only_base)
        except (MissingGitObject, UnrelatedHistories):
            return None
        if isinstance(result, MergeConflict):
            conflicts += result.files
        tree = result.marked_tree if isinstance(result, MergeConflict) else result.tree
        commit = await commit_scratch(repository, tree, [commit, theirs], "Unaided merge")
    return q.RemergeResult(commit, tuple(conflicts))
